"""The networks and the two parsers."""

import logging
import math
import random
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch

from tests.pcfg import plain
from tests.support import make_parser, needs_gpu, sentence, small_overrides
from treebench.data.errors import TreebenchError
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.neural.model import Position
from treebench.parsers.pcfg.inside import log_probability

both = pytest.mark.parametrize("model", ["npcfg", "cpcfg"])
WORDS = "a b c d e f g"


def small_parser(model, *overrides):
    parser = make_parser(model, *small_overrides(model)[1:], *overrides)
    parser.initialise([sentence(WORDS)])
    return parser


def random_sentences(length, count=3):
    rng = random.Random(length)
    return [sentence(" ".join(rng.choices(WORDS.split(), k=length))) for _ in range(count)]


def objective(parser, batch):
    (loss,) = parser.losses(batch, Position(0, 0))
    return loss.objective


def with_gradients(parser, loss):
    names, parameters = zip(*parser.network.named_parameters(), strict=True)
    return {"loss": loss, **dict(zip(names, torch.autograd.grad(loss, parameters), strict=True))}


@pytest.mark.parametrize(("model", "count"), [("npcfg", 6_172_021), ("cpcfg", 17_833_205)])
def test_parameter_count(model, count):
    parser = make_parser(model)
    parser.vocabulary = Vocabulary(list(map(str, range(13_235))))
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in parser.build().parameters()) == count


@both
@pytest.mark.parametrize("length", [2, 3, 4, 9])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_loss_and_gradients_equal_the_equations(model, length, dtype):
    parser, batch = small_parser(model), random_sentences(length)
    parser.network.to(dtype)
    torch.manual_seed(0)
    expected = with_gradients(parser, plain.loss(parser.network, parser.encode(batch).words))
    torch.manual_seed(0)
    torch.testing.assert_close(with_gradients(parser, objective(parser, batch)), expected)


@both
def test_bfloat16_is_near_float32(model):
    parser, batch = small_parser(model), random_sentences(9)
    results = []
    for low in False, True:
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=low):
            loss = objective(parser, batch)
        results.append(with_gradients(parser, loss))
    for name, exact in results[0].items():
        assert (results[1][name] - exact).norm() < 0.1 * exact.norm() + 1e-6, name
    assert results[1]["loss"].dtype == torch.float32
    assert results[1]["loss"] != results[0]["loss"]


def test_perplexity_counts_an_end_mark_and_skips_lone_words():
    parser, batch = small_parser("npcfg"), random_sentences(4, count=70)
    loss = plain.loss(parser.network, parser.encode(batch).words).item()
    assert parser.perplexity([*batch, sentence("a")]) == pytest.approx(math.exp(loss / 5), rel=1e-5)


def test_compound_perplexity_is_seeded_and_trees_use_the_mean():
    parser, batch = small_parser("cpcfg"), random_sentences(9, count=20)
    perplexity, trees = parser.perplexity(batch), parser.parse(batch)
    assert parser.perplexity(batch) == perplexity
    parser.runtime = replace(parser.runtime, seed=2)
    assert parser.perplexity(batch) != perplexity
    assert parser.parse(batch) == trees


@both
@pytest.mark.parametrize("decoder", ["viterbi", "mbr"])
def test_unseen_words_under_huge_weights(model, decoder):
    parser = small_parser(model, f"model.decoder={decoder}")
    network = parser.network
    with torch.no_grad():
        for layer in network.root_output, network.rule_output, network.word_output:
            layer.weight *= 1000
    batch = [sentence("a unseen b c never " * 8)]
    grammar, _ = network(parser.encode(batch).words, sample=False)
    assert (grammar.rules == 0).any()
    assert log_probability(grammar).isfinite().all()
    results = with_gradients(parser, objective(parser, batch))
    assert all(value.isfinite().all() for value in results.values())
    (tree,) = parser.parse(batch)
    assert tree.is_nested()
    assert len(set(tree.spans())) == 39


@pytest.mark.parametrize("decoder", ["viterbi", "mbr"])
def test_labels_change_nothing_else(decoder):
    batch = [sentence("a"), *random_sentences(2), *random_sentences(8)]
    bare = small_parser("npcfg", f"model.decoder={decoder}").parse(batch)
    labelled = small_parser("npcfg", f"model.decoder={decoder}", "model.labels=true").parse(batch)
    assert [(t.spans(), t.tags) for t in labelled] == [(t.spans(), t.tags) for t in bare]
    assert {label for tree in bare for *_, label in tree.brackets} == {"X"}
    assert {label for tree in labelled for *_, label in tree.brackets} <= {"N0", "N1", "N2"}


def test_curriculum_allows_one_more_word_each_epoch(caplog):
    train = [sentence("a " * length) for length in (2, 30, 31, 32, 50)]

    def used(epoch, *overrides):
        batches = make_parser("npcfg", *overrides).batches(train, epoch, random.Random(0))
        return sorted(index for batch in batches for index in batch)

    with caplog.at_level(logging.INFO, "treebench"):
        assert used(0) == [0, 1]
    assert "leaves out 3 sentences of more than 30 words" in caplog.text
    assert used(1) == [0, 1, 2]
    assert used(0, "model.curriculum=null") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("given", "count"), [("null", 14), ("3", 3)])
def test_preterminals_follow_nonterminals_unless_given(given, count):
    parser = make_parser("npcfg", "model.nonterminals=7", f"model.preterminals={given}")
    parser.initialise([sentence(WORDS)])
    assert len(parser.network.preterminals) == count


@pytest.mark.parametrize(
    "override", ["nonterminals=0", "nonterminals=x", "decoder=cky", "curriculum=1", "latent_size=0"]
)
def test_wrong_options_are_named(override):
    with pytest.raises(TreebenchError, match=f"model.{override.partition('=')[0]} must be"):
        make_parser("cpcfg", f"model.{override}")


@both
def test_training_reads_nothing_back_from_the_device(model, monkeypatch):
    """Tensors on the meta device have no values, so reading one, or mixing in the CPU's, fails."""
    network = small_parser(model).network.to("meta")
    # Autocast does not know this device.
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)
    grammar, divergence = network(torch.zeros(3, 6, dtype=torch.long, device="meta"), sample=True)
    (divergence - log_probability(grammar)).sum().backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@needs_gpu
@both
@pytest.mark.parametrize("decoder", ["viterbi", "mbr"])
def test_gpu_agrees_with_cpu(model, decoder, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.ones_like)
    cpu = small_parser(model, f"model.decoder={decoder}")
    gpu = small_parser(model, f"model.decoder={decoder}", "device=cuda")
    batch = [sentence(WORDS), sentence(WORDS[::-1])]
    expected, actual = (with_gradients(each, objective(each, batch)) for each in (cpu, gpu))
    torch.testing.assert_close(actual, expected, check_device=False, atol=1e-3, rtol=1e-2)
    assert gpu.parse(batch) == cpu.parse(batch)
    with torch.autocast("cuda", torch.bfloat16):
        low = objective(gpu, batch)
    assert low.item() == pytest.approx(expected["loss"].item(), rel=0.02)
    assert all(value.isfinite().all() for value in with_gradients(gpu, low).values())
