"""The training loop and its checkpoints, on a sampler that has no torch and no dev set."""

import json
import logging

import numpy as np
import pytest
from safetensors.numpy import save_file

from treebench.parsers.base import Runtime, TrainerOptions
from treebench.parsers.shared.training.checkpoint import load_checkpoint
from treebench.parsers.shared.training.loop import Loop
from treebench.store.run_folder import CHECKPOINT_FILE
from treebench.support.errors import TreebenchError


class RandomWalk(Loop):
    """Six epochs of two steps."""

    def __init__(self, folder=None, dies_at=None, **options):
        super().__init__(Runtime(folder=folder, trainer=TrainerOptions(**options)), 6)
        self.place, self.dies_at, self.updates = np.zeros(4096), dies_at, 0

    def batches(self, epoch, rng):
        return rng.sample(["a", "bcd"], 2)

    def update(self, batch, position, seed):
        if self.progress.steps == self.dies_at:
            raise InterruptedError
        self.updates += 1
        stride = self.schedule(self.progress.history).get("stride", 1)
        self.place = self.place / len(batch) + stride * np.random.default_rng(seed).random(4096)
        return {"mean": (self.place.sum(), 4096)}

    def state(self):
        return {"place": self.place}

    def restore(self, arrays):
        self.place = arrays["place"]


class SlowingWalk(RandomWalk):
    def schedule(self, history):
        return {"stride": 1 - len(history) / self.budget.epochs}


def outcome(walk):
    training = walk.run()
    history = [{**each, "cpu_s": 0, "wall_s": 0} for each in walk.progress.history]
    return walk.place.tolist(), history, training.sentences, training.stopped_by


def stop_part_way(folder):
    with pytest.raises(InterruptedError):
        RandomWalk(folder, dies_at=5, checkpoint_minutes=0).run()
    return folder / CHECKPOINT_FILE


def test_without_a_dev_loss_patience_never_runs_out(tmp_path):
    training = RandomWalk(tmp_path, patience=1).run()
    assert (training.stopped_by, training.steps, training.sentences) == ("schedule", 12, 24)
    assert (training.dev, training.notes) == ({}, {})
    assert len((tmp_path / "history.jsonl").read_text().splitlines()) == 6


def test_a_resumed_run_does_only_what_is_left(tmp_path):
    stop_part_way(tmp_path)
    resumed = RandomWalk(tmp_path)
    assert outcome(resumed) == outcome(RandomWalk())
    assert resumed.updates == 7


@pytest.mark.parametrize(
    ("kind", "shorter", "longer", "updates"),
    [
        (RandomWalk, {"max_epochs": 2}, {"max_epochs": 5}, 6),
        (RandomWalk, {"max_epochs": 2}, {}, 8),
        (RandomWalk, {}, {"max_epochs": 7}, 2),
        (RandomWalk, {"max_epochs": 6}, {}, 0),
        (RandomWalk, {"max_epochs": 2, "max_steps": 3}, {"max_epochs": 5, "max_steps": 3}, 0),
        (RandomWalk, {"max_epochs": 2, "max_steps": 4}, {"max_epochs": 5, "max_steps": 4}, 0),
        (RandomWalk, {"max_epochs": 2, "max_steps": 7}, {"max_epochs": 5, "max_steps": 7}, 3),
        (SlowingWalk, {"max_epochs": 2}, {"max_epochs": 5}, 10),
    ],
)
def test_a_longer_run_goes_on_from_a_shorter_one(kind, shorter, longer, updates, tmp_path):
    kind(tmp_path, **shorter).run()
    extended = kind(tmp_path, **longer)
    assert outcome(extended) == outcome(kind(**longer))
    assert extended.updates == updates


def test_a_checkpoint_past_the_limit_is_refused_and_kept(tmp_path):
    path = stop_part_way(tmp_path)
    with pytest.raises(TreebenchError, match="already past epoch 2"):
        RandomWalk(tmp_path, max_epochs=2).run()
    assert load_checkpoint(path)[1].steps == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:8192] + bytes(4096) + whole[12288:],
        lambda whole: bytes(4096) + whole[4096:],
        lambda whole: whole[:-1],
        lambda whole: b"",
        lambda whole: whole.replace(b'\\"steps\\": 5', b'\\"steps\\": 4'),
        lambda whole: whole.replace(b'\\"format\\": 2', b'\\"format\\": 1'),
    ],
    ids=["hole", "no header", "cut", "empty", "counter", "format"],
)
def test_a_damaged_checkpoint_is_set_aside_and_training_starts_again(
    damage, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("treebench"), "propagate", True)
    path = stop_part_way(tmp_path)
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    again = RandomWalk(tmp_path)
    assert outcome(again) == outcome(RandomWalk())
    assert again.updates == 12
    assert "is damaged, so training starts again" in caplog.text
    assert (tmp_path / "checkpoint.damaged").read_bytes() == damaged


def test_format_1_resumes_and_a_newer_format_is_refused(tmp_path):
    path = stop_part_way(tmp_path)
    arrays, progress = load_checkpoint(path)
    counters = {key: value for key, value in vars(progress).items() if key != "planned_epochs"}
    save_file(arrays, path, {"treebench": json.dumps({"format": 1, "progress": counters})})
    resumed = RandomWalk(tmp_path)
    assert outcome(resumed) == outcome(RandomWalk())
    assert resumed.updates == 7

    save_file(arrays, path, {"treebench": json.dumps({"format": 99})})
    with pytest.raises(TreebenchError, match="upgrade treebench"):
        RandomWalk(tmp_path).run()
