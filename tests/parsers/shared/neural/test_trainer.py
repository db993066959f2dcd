"""The trainer's limits, selection and failures, on a model of one parameter."""

import json
import os
import signal

import pytest
import torch

from tests.helpers import sentence
from treebench.parsers.base import Runtime, TrainerOptions
from treebench.parsers.shared.neural.model import Loss, Optimiser
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.training.checkpoint import load_checkpoint
from treebench.support.errors import TreebenchError

SENTENCES = [sentence("a b")] * 4


class Walker(NeuralParser):
    """Each step, of four an epoch, adds the learning rate to its weight. The best weight is 8."""

    epochs = 5

    def __init__(self, folder=None, on_step=lambda weight: 1.0, **options):
        self.runtime = Runtime(folder=folder, trainer=TrainerOptions(**options))
        self.on_step = on_step

    def build(self):
        return torch.nn.ParameterDict({"weight": torch.zeros(())})

    def optimisers(self):
        return [Optimiser(torch.optim.SGD(self.network.parameters(), lr=1), max_norm=2)]

    def batches(self, train, epoch, rng):
        return [[index] for index in range(len(train))]

    def losses(self, batch, position):
        weight = self.network.weight
        yield Loss(-weight * self.on_step(weight.item()), {"weight": (weight.clone(), 1)})

    def validate(self, dev):
        return {"loss": abs(self.network.weight.item() - 8)}

    def decode(self, batch):
        return [each.tree([]) for each in batch]

    def decode_size(self, length):
        return 1

    def fit(self):
        return self.train(SENTENCES, SENTENCES)


def checkpointed_steps(folder):
    return load_checkpoint(folder / "checkpoint.safetensors")[1].steps


@pytest.mark.parametrize(
    ("options", "steps", "stopped_by", "is_cut", "weight"),
    [
        ({}, 20, "schedule", False, 8),
        ({"patience": 2}, 16, "patience", False, 8),
        ({"max_epochs": 1}, 4, "max_epochs", True, 4),
        ({"max_epochs": 7}, 28, "max_epochs", False, 8),
        ({"max_steps": 7}, 7, "max_steps", True, 7),
        ({"max_steps": 4}, 4, "max_steps", True, 4),
        ({"max_minutes": 1e-9}, 1, "max_minutes", True, 1),
    ],
)
def test_limits_stop_training_and_the_best_weights_are_kept(
    options, steps, stopped_by, is_cut, weight
):
    model = Walker(**options)
    training = model.fit()
    assert (training.steps, training.stopped_by, training.budget_cut) == (steps, stopped_by, is_cut)
    assert (training.sentences, training.epochs) == (steps, steps / 4)
    assert model.network.weight.item() == weight
    assert training.dev == {"loss": abs(weight - 8)}


def test_history_has_a_line_for_each_epoch(tmp_path):
    Walker(tmp_path, max_steps=6).fit()
    history = [json.loads(line) for line in (tmp_path / "history.jsonl").read_text().splitlines()]
    assert [(each["epoch"], each["train"], each["dev"]) for each in history] == [
        (1, {"weight": 1.5}, {"loss": 4}),
        (1.5, {"weight": 4.5}, {"loss": 2}),
    ]


def test_clipping_and_the_models_own_schedule():
    model = Walker(on_step=lambda weight: 100.0)
    model.rate_scale = lambda history: 0.5 ** (len(history) + 1)
    model.is_done = lambda history: len(history) == 2
    assert model.fit().stopped_by == "schedule"
    assert model.network.weight.item() == pytest.approx(4 * 1 + 4 * 0.5)


class Averager(Walker):
    def averaging_start(self, history):
        return None if not history else 1 if len(history) < 3 else 3


def test_the_mean_is_validated_and_kept_while_training_goes_on_from_the_latest(tmp_path):
    """The weights are 1 to 20. Their means are over 5-8, 5-12, 13-16 and 13-20."""
    expected = [abs(mean - 8) for mean in (4, 6.5, 8.5, 14.5, 16.5)]
    stopped = Averager(tmp_path)
    validate = stopped.validate
    stopped.validate = lambda dev: (
        (stopped.network.weight == 8.5 and signal.raise_signal(signal.SIGINT)) or validate(dev)
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        stopped.fit()
    signal.signal(signal.SIGINT, before)
    assert checkpointed_steps(tmp_path) == 12
    model = Averager(tmp_path)
    model.fit()
    history = [json.loads(line) for line in (tmp_path / "history.jsonl").read_text().splitlines()]
    assert [each["dev"]["loss"] for each in history] == pytest.approx(expected)
    assert model.network.weight.item() == pytest.approx(8.5)


@pytest.mark.parametrize("max_epochs", [1, 2, 3])
def test_a_longer_run_keeps_the_best_weights_of_the_shorter_one(max_epochs, tmp_path):
    Walker(tmp_path, max_epochs=max_epochs).fit()
    seen = []
    longer = Walker(tmp_path, on_step=lambda weight: seen.append(weight) or 1.0)
    assert longer.fit().stopped_by == "schedule"
    assert seen == list(range(4 * max_epochs, 20))
    assert longer.network.weight.item() == 8


def test_a_schedule_that_reads_the_number_of_epochs_starts_again(tmp_path):
    def annealed(folder, epochs):
        model = Walker(folder, max_epochs=epochs)
        model.rate_scale = lambda history: 1 - len(history) / epochs
        model.fit()
        return model.network.weight.item()

    assert annealed(tmp_path, 2) == 6
    assert annealed(tmp_path, 4) == annealed(None, 4) == 7


def exhaust_memory():
    return torch.empty(1 << 50)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: float("nan"), "the loss is nan after 6 steps.*checkpoint"),
        (exhaust_memory, "out of memory"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_last_good_checkpoint(fault, cause, tmp_path):
    model = Walker(tmp_path, on_step=lambda weight: fault() if weight == 6 else 1.0)
    with pytest.raises(TreebenchError, match=cause):
        model.fit()
    assert checkpointed_steps(tmp_path) == 4
    assert Walker(tmp_path).fit().steps == 20


@pytest.mark.parametrize(
    ("number", "raised"),
    [
        (signal.SIGINT, KeyboardInterrupt),
        (signal.SIGTERM, SystemExit),
        (signal.SIGUSR2, SystemExit),
    ],
)
def test_a_signal_is_put_off_until_the_step_is_done_and_saved(number, raised, tmp_path):
    usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
    before = signal.signal(number, usual)
    model = Walker(
        tmp_path, on_step=lambda weight: (weight == 5 and os.kill(os.getpid(), number)) or 1
    )
    with pytest.raises(raised):
        model.fit()
    assert signal.signal(number, before) == usual
    assert checkpointed_steps(tmp_path) == 6


def test_training_goes_on_if_the_earlier_handler_lets_it(tmp_path):
    """As submitit's does with SIGTERM. The signal comes during validation."""
    model, seen = Walker(tmp_path), []
    before = signal.signal(signal.SIGTERM, lambda *_: seen.append(checkpointed_steps(tmp_path)))
    model.validate = lambda dev: os.kill(os.getpid(), signal.SIGTERM) or {"loss": 0}
    try:
        assert model.fit().steps == 20
    finally:
        signal.signal(signal.SIGTERM, before)
    assert seen == [4, 8, 12, 16, 20]


def test_the_callers_random_state_is_left_alone():
    state = torch.get_rng_state()
    Walker().fit()
    assert torch.equal(state, torch.get_rng_state())
