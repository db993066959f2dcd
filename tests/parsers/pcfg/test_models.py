"""The networks and the parsers of all six grammars."""

import logging
import math
import random
from dataclasses import replace
from functools import cache

import pytest
import torch

from tests.helpers import make_parser, needs_gpu, sentence, small_overrides
from tests.parsers.pcfg import oracle
from treebench.config import compose
from treebench.data.vocabulary import Vocabulary
from treebench.parsers.pcfg import base
from treebench.parsers.shared.neural.model import Position
from treebench.support.errors import TreebenchError

FACTORED = ["tnpcfg", "rankpcfg", "snpcfg", "scpcfg"]
COMPOUND = ["cpcfg", "scpcfg"]
SHARED = [model for model in oracle.GRAMMARS if model not in COMPOUND]
DECODERS = [
    *((model, "mbr") for model in oracle.GRAMMARS),
    ("npcfg", "viterbi"),
    ("cpcfg", "viterbi"),
]

every_model = pytest.mark.parametrize("model", oracle.GRAMMARS)
every_decoder = pytest.mark.parametrize(("model", "decoder"), DECODERS)
WORDS = "a b c d e f g"


@cache
def small_config(model, *overrides):
    return compose([*small_overrides(model), "device=cpu", "threads=1", *overrides])


def small_parser(model, *overrides):
    parser = small_config(model, *overrides).build_parser()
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


@pytest.mark.parametrize(
    ("model", "words", "count"),
    [
        ("npcfg", 13_235, 6_172_021),
        ("cpcfg", 13_235, 17_833_205),
        ("tnpcfg", 10_002, 4_195_816),
        ("rankpcfg", 10_002, 18_278_566),
        ("snpcfg", 10_002, 14_039_552),
        ("snpcfg model.nonterminals=512", 10_002, 8_534_528),
        ("scpcfg", 10_002, 19_898_770),
        ("scpcfg model.nonterminals=512", 10_002, 17_539_474),
    ],
)
def test_parameter_count(model, words, count):
    parser = make_parser(*model.split())
    parser.vocabulary = Vocabulary(list(map(str, range(words))))
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in parser.build().parameters()) == count


@every_model
@pytest.mark.parametrize(
    ("length", "dtype"),
    [(2, torch.float64), (3, torch.float64), (7, torch.float64), (4, torch.float32)],
)
def test_loss_and_gradients_equal_the_equations(model, length, dtype):
    parser, batch = small_parser(model), random_sentences(length)
    parser.network.to(dtype)
    torch.manual_seed(0)
    expected = with_gradients(
        parser, oracle.loss(model, parser.network, parser.encode(batch).words)
    )
    torch.manual_seed(0)
    torch.testing.assert_close(with_gradients(parser, objective(parser, batch)), expected)


@every_model
def test_a_batch_in_pieces_has_the_same_gradients(model, monkeypatch):
    parser, batch = small_parser(model), random_sentences(5, count=9)
    torch.manual_seed(0)
    expected = with_gradients(parser, objective(parser, batch))
    monkeypatch.setattr(base, "_PIECE_BYTES", 4 * parser.sentence_bytes(5))
    torch.manual_seed(0)
    pieces = list(parser.losses(batch, Position(0, 0)))
    assert [piece.figures["loss"][1] for piece in pieces] == [24, 24, 6]
    actual = with_gradients(parser, sum(piece.objective for piece in pieces))
    torch.testing.assert_close(actual, expected)


def in_both_precisions(parser):
    """For the loss and each parameter's gradient: its value in float32, and in bfloat16."""
    results = []
    for low in False, True:
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=low):
            loss = objective(parser, random_sentences(9))
        results.append(with_gradients(parser, loss))
    assert results[1]["loss"].dtype == torch.float32
    assert results[1]["loss"] != results[0]["loss"]
    return {name: (exact, results[1][name]) for name, exact in results[0].items()}


@pytest.mark.parametrize("model", ["npcfg", "cpcfg"])
def test_bfloat16_is_near_float32(model):
    for name, (exact, low) in in_both_precisions(small_parser(model)).items():
        assert (low - exact).norm() < 0.1 * exact.norm() + 1e-6, name


@pytest.mark.parametrize("model", FACTORED)
def test_bfloat16_is_near_float32_in_a_factored_grammar(model):
    results = in_both_precisions(small_parser(model, "model.symbol_size=64"))
    exact, low = results.pop("loss")
    assert low.item() == pytest.approx(exact.item(), rel=0.01)
    # At first the components are much alike, so the parents' gradients are small differences of
    # large terms. Their errors are small only beside the whole gradient.
    exact, low = (torch.cat([pair[side].flatten() for pair in results.values()]) for side in (0, 1))
    assert (low - exact).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize("model", SHARED)
def test_perplexity_counts_an_end_mark_and_skips_lone_words(model):
    parser, batch = small_parser(model), random_sentences(4, count=5)
    loss = oracle.loss(model, parser.network, parser.encode(batch).words).item()
    assert parser.perplexity([*batch, sentence("a")]) == pytest.approx(math.exp(loss / 5), rel=1e-5)
    *log_probabilities, lone = parser.sentence_log_probabilities([*batch, sentence("a")])
    assert (sum(log_probabilities), lone) == (pytest.approx(-5 * loss), -math.inf)


@pytest.mark.parametrize("model", COMPOUND)
def test_compound_perplexity_is_seeded_and_trees_use_the_mean(model):
    parser, batch = small_parser(model), random_sentences(9, count=20)
    perplexity, trees = parser.perplexity(batch), parser.parse(batch)
    assert parser.perplexity(batch) == perplexity
    parser.runtime = replace(parser.runtime, seed=2)
    assert parser.perplexity(batch) != perplexity
    assert parser.parse(batch) == trees


@pytest.mark.parametrize("model", COMPOUND)
def test_a_compound_bound_does_not_depend_on_other_sentences(model):
    parser, batch = small_parser(model), random_sentences(9, count=40)
    bounds = parser.sentence_log_probabilities(batch)
    assert parser.sentence_log_probabilities(batch[7:8]) == pytest.approx(bounds[7:8])
    assert -sum(bounds) / 400 == pytest.approx(math.log(parser.perplexity(batch)), rel=0.05)


@pytest.mark.parametrize("model", SHARED)
def test_the_grammar_is_built_once_for_a_test_set_and_never_kept(model, monkeypatch):
    parser = small_parser(model)
    test = [each for length in range(1, 7) for each in random_sentences(length)]
    built, rules = [], parser.network.rules
    monkeypatch.setattr(parser.network, "rules", lambda z: built.append(z) or rules(z))
    for calls, method in enumerate((parser.parse, parser.span_marginals, parser.perplexity), 1):
        before = method(test)
        assert len(built) == calls
    with torch.no_grad():
        parser.network.word_output.weight *= 2
    assert parser.perplexity(test) != before


@every_decoder
def test_unseen_words_under_huge_weights(model, decoder):
    parser = small_parser(model, f"model.decoder={decoder}")
    network = parser.network
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if name == "symbols" or name.endswith("_output.weight"):
                parameter *= 1000
    batch = [sentence("a unseen b c never " * 8)]
    assert (oracle.as_dense(network(parser.encode(batch).words).rules).binary == 0).any()
    results = with_gradients(parser, objective(parser, batch))
    assert all(value.isfinite().all() for value in results.values())
    (tree,) = parser.parse(batch)
    assert tree.is_nested()
    assert len(set(tree.spans())) == 39


@pytest.mark.parametrize(("model", "decoder"), [("npcfg", "viterbi"), ("tnpcfg", "mbr")])
def test_the_longest_sentence_allowed_is_parsed(model, decoder):
    parser = small_parser(model, f"model.decoder={decoder}")
    (tree,) = parser.parse(random_sentences(parser.token_limit, count=1))
    assert tree.is_nested()
    assert len(set(tree.spans())) == parser.token_limit - 1


@every_decoder
def test_labels_change_nothing_else(model, decoder):
    batch = [sentence("a"), *random_sentences(2), *random_sentences(8)]
    parser = small_parser(model, f"model.decoder={decoder}")
    bare, induced = parser.parse(batch), parser.induced_trees(batch)
    parser.labels = True
    labelled = parser.parse(batch)
    assert [(t.spans(), t.tags) for t in labelled] == [(t.spans(), t.tags) for t in bare]
    assert [t.brackets for t in labelled] == [t.brackets for t in induced]
    assert {label for tree in bare for *_, label in tree.brackets} == {"X"}
    assert {label for tree in labelled for *_, label in tree.brackets} <= {"N0", "N1", "N2"}
    assert [len(tree.tags) for tree in induced] == [len(each) for each in batch]
    assert {tag for tree in induced for tag in tree.tags} <= {f"T{number}" for number in range(5)}


@every_model
def test_span_marginals_cover_every_span_and_add_up_to_a_tree(model):
    lone, three, five = small_parser(model).span_marginals(
        [sentence("a"), sentence("a b c"), sentence("a b c d e")]
    )
    assert (lone, three.keys(), len(five)) == ({}, {(0, 2), (1, 3), (0, 3)}, 10)
    assert [three[0, 3], three[0, 2] + three[1, 3], sum(five.values())] == pytest.approx([1, 1, 4])


@every_model
def test_the_induced_grammar_is_that_of_the_equations(model):
    parser = small_parser(model)
    network, grammar = parser.network, parser.induced_grammar()
    with torch.no_grad():
        expected = oracle.GRAMMARS[model](network, torch.zeros(network.latent))
    root, rules, lexicon = (part.exp().numpy() for part in expected)
    assert grammar.symbols == ["N0", "N1", "N2", "T0", "T1", "T2", "T3", "T4"]
    assert grammar.root == pytest.approx([*root, 0, 0, 0, 0, 0], abs=1e-6)
    assert grammar.emissions(4) == pytest.approx(lexicon[1], abs=1e-6)
    assert (grammar.likeliest_words(2, 9), grammar.likeliest_rules(3, 9)) == ([], [])
    listed = grammar.likeliest_rules(2, 99)
    assert len(listed) == 64
    for left, right, probability in listed:
        cell = 2, grammar.symbols.index(left), grammar.symbols.index(right)
        assert probability == pytest.approx(rules[cell], abs=1e-6)


def test_curriculum_allows_one_more_word_each_epoch_up_to_the_longest(caplog):
    train = [sentence("a " * length) for length in (2, 30, 31, 40, 41)]

    def used(epoch, *model):
        batches = make_parser(*model).batches(train, epoch, random.Random(0))
        return sorted(index for batch in batches for index in batch)

    with caplog.at_level(logging.INFO, "treebench"):
        assert used(0, "npcfg") == [0, 1]
        assert used(20, "scpcfg") == [0, 1, 2, 3]
    assert "leaves out 3 sentences of more than 30 words (model.curriculum)" in caplog.text
    assert "leaves out 1 sentences of more than 40 words (model.longest)" in caplog.text
    assert used(1, "scpcfg") == [0, 1, 2]
    assert used(0, "npcfg", "model.curriculum=null") == [0, 1, 2, 3, 4]


def test_a_factored_grammar_stops_after_five_epochs_without_a_better_one():
    parser = small_parser("snpcfg")
    history = [{"dev": {"loss": loss}} for loss in (3, 1, 2, 2, 1, 2, 2)]
    assert [parser.is_done(history[:epochs]) for epochs in (1, 6, 7)] == [False, False, True]
    parser.patience = None
    assert not parser.is_done(history)


@pytest.mark.parametrize("model", FACTORED)
def test_a_preset_is_its_model_with_smaller_options(model):
    full, small = (compose([f"model={name}"]) for name in (model, f"{model}_small"))
    assert (small.model_name, small.parser_class) == (model, full.parser_class)
    assert small.build_parser().nonterminals < full.build_parser().nonterminals


@pytest.mark.parametrize(("given", "count"), [("null", 14), ("3", 3)])
def test_preterminals_follow_nonterminals_unless_given(given, count):
    parser = make_parser("npcfg", "model.nonterminals=7", f"model.preterminals={given}")
    parser.initialise([sentence(WORDS)])
    assert len(parser.network.preterminals) == count


@pytest.mark.parametrize(
    ("model", "override"),
    [
        ("cpcfg", "nonterminals=x"),
        ("cpcfg", "decoder=cky"),
        ("cpcfg", "curriculum=1"),
        ("scpcfg", "latent_size=0"),
        ("scpcfg", "decoder=viterbi"),
        ("tnpcfg", "rank=0"),
    ],
)
def test_wrong_options_are_named(model, override):
    with pytest.raises(TreebenchError, match=f"model.{override.partition('=')[0]} must be"):
        make_parser(model, f"model.{override}")


@needs_gpu
@every_decoder
def test_gpu_agrees_with_cpu(model, decoder, monkeypatch):
    def noise(parser, sentences):
        return torch.ones(sentences, parser.network.latent, device=parser.device)

    monkeypatch.setattr(base.GrammarParser, "_noise", noise)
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
