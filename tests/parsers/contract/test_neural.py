"""What every neural model must do besides, on a CPU and on a GPU."""

import dataclasses

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.helpers import call, needs_gpu
from tests.parsers.contract.models import (
    awkward_sentences,
    finished,
    models,
    small_config,
    treebank,
)
from treebench.doctor import speed
from treebench.experiment.checked_trees import predict
from treebench.parsers.shared.neural.device import computing
from treebench.parsers.shared.neural.model import Position
from treebench.parsers.shared.neural.parser import NeuralParser
from treebench.parsers.shared.neural.trainer import Trainer

neural = models(lambda kind: issubclass(kind, NeuralParser))

WAITS = {"urnng": 2}
"""The models that may wait for the GPU more than once in a step. URNNG reads its sampled trees."""


def untrained(model, *overrides):
    """An initialised parser, and three training sentences of one length."""
    config = small_config(model, *overrides)
    parser, train = config.build_parser(), config.corpus().train
    parser.initialise(train)
    return parser, [sentence for sentence in train if len(sentence) == 6][:3]


@neural
def test_training_lowers_the_dev_loss_and_reaches_every_parameter(model):
    run, (fresh, _) = finished(model), untrained(model)
    before = fresh.evaluate(run.config.corpus().dev, fresh.validate)["loss"]
    assert run.record.dev["loss"] < before * 0.999
    learnt = dict(run.parser.network.named_parameters())
    unmoved = [
        name
        for name, first in fresh.network.named_parameters()
        if first.requires_grad and torch.equal(first, learnt[name]) and not is_inert(fresh, name)
    ]
    assert not unmoved


def is_inert(parser, name):
    """Whether no loss depends on a parameter, as on a bias that a softmax takes out again."""
    dev = small_config("rbranch").corpus().dev
    before = parser.evaluate(dev, parser.validate)["loss"]
    with torch.no_grad():
        parameter = parser.network.get_parameter(name)
        parameter += torch.linspace(1, 2, parameter.numel()).view_as(parameter)
    return parser.evaluate(dev, parser.validate)["loss"] == pytest.approx(before, rel=1e-6)


@neural
def test_a_protocols_vocabulary_is_known_beside_the_training_sets(model):
    config = small_config(model)
    parser = config.build_parser(dataclasses.replace(config.runtime(), vocabulary=["zebra"]))
    parser.initialise(config.corpus().train)
    assert set(parser.vocabulary.words) == {"zebra", *finished(model).parser.vocabulary.words}


class Products(TorchDispatchMode):
    """Notes the types of the matrices that are multiplied."""

    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        name = function.overloadpacket.__name__
        if name.rstrip("_") in ("mm", "addmm", "bmm", "baddbmm", "_linear_pointwise"):
            self.types.add(arguments[1].dtype)
        return function(*arguments, **(options or {}))


@neural
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_bf16_is_really_used_and_stays_close_to_fp32(model, device):
    losses = {}
    for precision in "fp32", "bf16":
        parser, batch = untrained(model, f"trainer.precision={precision}", f"device={device}")
        with computing(parser.runtime), Products() as products:
            pieces = Trainer(parser).differentiate(batch, Position(0, 0.5))
        losses[precision] = sum(loss.objective.item() for loss in pieces)
        assert (torch.bfloat16 in products.types) == (precision == "bf16")
        gradients = [each.grad for each in parser.network.parameters() if each.grad is not None]
        assert all(each.dtype == torch.float32 and each.isfinite().all() for each in gradients)
    assert losses["bf16"] == pytest.approx(losses["fp32"], rel=0.05)


@neural
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_step_waits_for_the_gpu_once_and_uploads_at_most_twice(model, precision, pretend_gpu):
    parser, batch = untrained(model, "device=cuda", f"trainer.precision={precision}")
    with computing(parser.runtime):
        trainer = Trainer(parser)
        trainer.step(batch, Position(0, 0))  # The first step also sets up the optimisers.
        pretend_gpu.reset()
        trainer.step(batch, Position(0, 0.5))
    counts = pretend_gpu.counts
    assert 1 <= counts.waits.total() <= WAITS.get(model, 1), str(counts)
    assert counts.uploads.total() <= 2, str(counts)


@neural
@needs_gpu
def test_a_run_moves_from_a_gpu_to_a_cpu_and_back(model, tmp_path):
    def trained(device, epochs):
        config = small_config(model, f"device={device}", f"trainer.max_epochs={epochs}")
        parser = config.build_parser(dataclasses.replace(config.runtime(), folder=tmp_path))
        return parser, parser.train(batch, batch[:1])

    _, batch = untrained(model)
    trained("cuda", 1)
    trained("cpu", 2)
    parser, training = trained("cuda", 3)
    assert training.notes["device"] == torch.cuda.get_device_name()
    assert all(each.is_cuda for each in parser.network.parameters())
    sentences = awkward_sentences()[5:10]
    predict(parser, sentences)
    parser.save(tmp_path)
    loaded = small_config(model).build_parser()
    loaded.load(tmp_path)
    predict(loaded, sentences)
    for name, value in parser.network.state_dict().items():
        assert torch.equal(value.cpu(), loaded.network.state_dict()[name])


@neural
@needs_gpu
def test_a_gpu_shows_what_a_cpu_does_beside_the_trees(model):
    run, sentences = finished(model), awkward_sentences()[5:10]
    parser = small_config(model, "device=cuda").build_parser()
    parser.load(run.config.folder / "model")
    for name in "word_surprisals", "syntactic_distances", "span_marginals":
        expected = getattr(run.parser, name)(sentences)
        assert getattr(parser, name)(sentences) == (
            expected and [pytest.approx(row, abs=1e-3) for row in expected]
        )
    # These may be estimated from samples, which a GPU draws differently.
    for name in "sentence_log_probabilities", "perplexity":
        expected = getattr(run.parser, name)(sentences[:1])
        found = getattr(parser, name)(sentences[:1])
        assert found == (expected and pytest.approx(expected, rel=0.5))


@neural
@needs_gpu
@pytest.mark.slow
def test_doctor_finds_its_gradient_right_and_the_same_on_a_gpu(model, monkeypatch):
    monkeypatch.setitem(speed._TIMED_STEPS, "cuda", 1)
    data = ["dataset=custom", f"dataset.root={treebank()}", "setting=len6_punct", "threads=1"]
    result = call("doctor", "--small", f"model={model}", "device=cuda", *data)
    said = " ".join(result.stdout.split())
    assert result.returncode == 0, said
    assert "its gradient agrees with finite differences; the GPU's is within" in said
