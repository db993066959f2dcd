"""Watching a run shows its figures, and changes nothing of it."""

import json
import struct
from dataclasses import replace
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event

from tests.helpers import call, error_line, small_overrides, succeed, write_bank
from treebench.config import compose
from treebench.store.record import read_record

CALLBACK = "seen = []\ndef log(figures, step):\n    seen.append((step, figures))\n"


def scalars(folder):
    """The tags and steps of a TensorBoard file, whose records are a length, a CRC and an event."""
    [path] = folder.iterdir()
    data = path.read_bytes()
    while data:
        [size] = struct.unpack("<Q", data[:8])
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        yield from ((value.tag, event.step) for value in event.summary.value)


@pytest.mark.parametrize("model", ["prpn", "cpcfg"])
def test_watching_changes_no_weight_stop_or_selection(model, project, monkeypatch):
    write_bank(Path("bank"))
    Path(f"watch_{model}.py").write_text(CALLBACK)
    monkeypatch.syspath_prepend(project)
    command = [*small_overrides(model), "dataset=custom", "dataset.root=bank", "threads=1"]
    command += ["device=cpu", "trainer.max_epochs=3", "trainer.patience=1"]
    watching = [
        "trainer.dev_f1=true",
        "trainer.tensorboard=true",
        f"trainer.callback=watch_{model}.log",
    ]
    succeed("run", *command, "out=a/plain")
    succeed("run", *command, *watching, "out=b/watched")
    folders = plain, watched = Path("a/plain"), Path("b/watched")
    assert len({(each / "model/arrays.safetensors").read_bytes() for each in folders}) == 1
    one, other = map(read_record, folders)
    assert (one.training, one.test, one.group) == (other.training, other.test, other.group)
    assert not (plain / "dev_f1.jsonl").exists()

    lines = list(map(json.loads, (watched / "dev_f1.jsonl").read_text().splitlines()))
    succeed("evaluate", watched, "split=dev", "threads=1", "out=dev")
    best = lines[one.training.notes["best_epoch"] - 1]
    assert best["micro"] == read_record(Path("dev")).test.raw["all"]["micro"]

    seen = __import__(f"watch_{model}").seen
    assert [step for step, f in seen if "step/loss" in f] == [*range(1, one.training.steps + 1)]
    assert [f["dev_f1/micro"] for _, f in seen if "epoch" in f] == [x["micro"] for x in lines]
    assert list(scalars(watched / "tensorboard")) == [(k, step) for step, f in seen for k in f]


def test_the_progress_line_has_the_loss():
    config = compose([*small_overrides("npcfg"), "device=cpu", "trainer.max_epochs=1"])
    shown = []

    def progress(items, description):
        for item in items:
            yield item
            shown.append(str(description))

    parser = config.build_parser(replace(config.runtime(), progress=progress))
    parser.train(config.corpus().train[:20], config.corpus().dev[:5])
    assert len(set(shown)) > 1 and all(line.startswith("epoch 1, loss ") for line in shown)


def test_a_callback_that_does_not_exist_is_named(project):
    result = call("run", *small_overrides("prpn"), "trainer.callback=nobody.log")
    assert "trainer.callback: cannot import nobody.log" in error_line(result)
