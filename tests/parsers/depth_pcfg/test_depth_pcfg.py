import dataclasses
import math
import random
from collections import Counter

import numpy as np
import pytest

from tests.helpers import load_corpus, make_parser, sentence
from tests.parsers.depth_pcfg import oracle
from treebench.parsers.depth_pcfg import chains as chains_module
from treebench.parsers.depth_pcfg import parser as parser_module
from treebench.parsers.depth_pcfg.chains import add_counts
from treebench.parsers.depth_pcfg.chart import END, START, FlatText, Tables, sample
from treebench.parsers.depth_pcfg.grammar import Grammar
from treebench.parsers.depth_pcfg.vote import constituents, likeliest_categories, vote
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.errors import TreebenchError

TOY = Grammar(
    np.float32([0.8, 0.2]),
    np.float32([[[0.1, 0.3], [0.1, 0.1]], [[0.05, 0.05], [0.1, 0.1]]]),
    np.float32([[0.3, 0.1], [0.2, 0.5]]),
)


def random_grammar(size, words, prior=0.5, seed=0):
    counts = np.zeros(size, np.int64), np.zeros((size, size**2 + words), np.int64)
    return Grammar.draw(*counts, prior, np.random.default_rng(seed))


def drawn(grammar, depth, sentences, count=0):
    seeds = np.random.default_rng(0).integers(2**64, size=(count, len(sentences)), dtype=np.uint64)
    return sample(Tables.of(grammar, depth), FlatText.of(sentences), seeds)


def trained(*overrides, folder=None, train=None):
    small = "model.categories=6", "model.chains=2", "model.iterations=12", "model.spacing=2"
    parser = make_parser("depth_pcfg", *small, *overrides)
    parser.runtime = dataclasses.replace(parser.runtime, folder=folder)
    parser.training = parser.train(train or load_corpus("dataset=demo").train[:80], [])
    return parser


def numbers_in(grammars):
    return [part.tolist() for grammar in grammars for part in grammar]


@pytest.mark.parametrize(
    ("depth", "counts"),
    [(1, [1, 1, 2, 4, 8, 16, 32, 64]), (2, [1, 1, 2, 5, 14, 41, 122, 365]), (3, [132, 428])],
)
def test_the_chart_and_the_oracle_count_the_trees_within_the_bound(depth, counts):
    lengths = range(9 - len(counts), 9)
    assert [len(oracle.allowed_trees(length, depth)) for length in lengths] == counts
    even = Grammar(np.float32([1]), np.float32([[[0.5]]]), np.float32([[0.5]]))
    logs, _ = drawn(even, depth, [[0] * length for length in lengths])
    one_tree = [0.5 ** (2 * length - 1) / even.within_bound(depth)[0] for length in lengths]
    assert np.exp(logs) / one_tree == pytest.approx(counts, rel=1e-5)


@pytest.mark.parametrize(
    ("depth", "within", "total", "marginals"),
    [
        (1, [0.769053, 0.885132], 0.001199563, [0.603941, 0.206591, 0.212324]),
        (2, [0.883732, 0.943072], 0.001630918, [0.456797, 0.315221, 0.260770]),
        (None, [1, 1], 0.001449420, [0.456591, 0.315321, 0.260896]),
    ],
)
def test_the_check_values(depth, within, total, marginals):
    """They were made with 23 rounds of the recurrence, which is not quite its limit."""
    words, spans = [0, 1, 1, 0, 1], [(0, 2), (1, 3), (2, 5)]
    assert oracle.within_bound(TOY, depth, rounds=23) == pytest.approx(within, abs=1e-6)
    assert TOY.within_bound(depth) == pytest.approx(oracle.within_bound(TOY, depth), abs=1e-6)
    (log_probability,), nodes = drawn(TOY, depth, [words], 20_000)
    assert math.exp(log_probability) == pytest.approx(total, rel=1e-4)
    exact, shares = oracle.marginals(TOY, depth, words), constituents(nodes).mean(axis=2)
    assert [exact[span] for span in spans] == pytest.approx(marginals, abs=1e-5)
    assert [shares[span] for span in spans] == pytest.approx(marginals, abs=0.012)


@pytest.mark.parametrize(("size", "depth"), [(3, 1), (15, 2), (16, 3), (17, 2), (33, None)])
def test_probabilities_and_sampled_trees_match_listing_all_trees(size, depth):
    grammar, rng = random_grammar(size, 20 * size), random.Random(size)
    sentences = [rng.choices(range(20 * size), k=length) for length in (7, 1, 2, 6, 3)]
    logs, nodes = drawn(grammar, depth, sentences, 3000)
    by_sentence = np.split(nodes, FlatText.of(sentences).node_bounds()[1:-1], axis=1)
    for words, log, samples in zip(sentences, logs, by_sentence, strict=True):
        exact = oracle.tree_probabilities(grammar, depth, words)
        assert log == pytest.approx(math.log(sum(exact.values())), abs=1e-4)
        found = Counter(
            tuple((start, end) for start, end in tree if end - start > 1)
            for tree in samples[..., [START, END]].tolist()
        )
        assert found.keys() <= exact.keys()
        for tree, probability in exact.items():
            expected = 3000 * probability / math.exp(log)
            assert abs(found[tree] - expected) < 2 + 4.5 * math.sqrt(expected)


@pytest.mark.parametrize("depth", [1, None])
def test_the_counts_of_sampled_trees_match_their_expectation(depth):
    grammar, words, copies = random_grammar(2, 3, prior=2), [2, 0, 1, 0], 20_000
    roots, outcomes = np.zeros(2, np.int64), np.zeros((2, 7), np.int64)
    sentences = [words] * copies
    add_counts(roots, outcomes, FlatText.of(sentences), drawn(grammar, depth, sentences, 1)[1][0])
    expected_roots, expected_outcomes = oracle.expected_counts(grammar, depth, words)
    assert roots / copies == pytest.approx(expected_roots, abs=0.015)
    assert outcomes / copies == pytest.approx(expected_outcomes, abs=0.02)


def test_a_grammar_is_drawn_around_its_counts():
    outcomes, rng = np.array([[0, 9, 0, 2, 0, 30], [5, 0, 0, 0, 1, 0]]), np.random.default_rng(0)
    mean = Grammar.mean([Grammar.draw(np.array([3, 0]), outcomes, 0.2, rng) for _ in range(3000)])
    expected = (outcomes + 0.2) / (outcomes + 0.2).sum(axis=1, keepdims=True)
    assert mean.root == pytest.approx([3.2 / 3.4, 0.2 / 3.4], abs=0.01)
    assert mean.rules == pytest.approx(expected[:, :4].reshape(2, 2, 2), abs=0.01)
    assert mean.lexicon == pytest.approx(expected[:, 4:], abs=0.01)


@pytest.mark.parametrize("depth", [1, 2])
def test_the_probabilities_of_all_sentences_sum_to_one(depth):
    """So the perplexity is a true one. With a single word, a sentence is just a length."""
    grammar = TOY._replace(lexicon=TOY.lexicon.sum(axis=1, keepdims=True))
    logs, _ = drawn(grammar, depth, [[0] * length for length in range(1, 100)])
    assert np.exp(logs).sum() == pytest.approx(1, abs=1e-5)


def as_nodes(*trees):
    leaves = [(at, at + 1) for at in range(4)]
    return np.int16([[(*span, 0, 0) for span in [(0, 4), *tree, *leaves]] for tree in trees])


def test_the_vote_by_hand():
    left, even, right = [(0, 3), (0, 2)], [(0, 2), (2, 4)], [(1, 4), (2, 4)]
    close = as_nodes(left, even, right, right)
    assert vote(close, flatten=False) == ([(0, 1, 4), (1, 2, 4), (2, 3, 4)], {(0, 4), *right})
    assert vote(close, flatten=True)[1] == {(0, 4)}
    assert vote(as_nodes(left, right, right), flatten=True)[1] == {(0, 4), *right}
    assert vote(as_nodes(left, even), flatten=False)[1] == {(0, 4), *even}


def test_labels_are_the_likeliest_for_the_tree():
    grammar, words = random_grammar(3, 4), [3, 0, 1]
    labellings = oracle.labelled_trees(grammar, None, words)
    _, best = max((p, label) for tree, label, p in labellings if (0, 2) in tree)
    assert likeliest_categories(grammar, words, [(0, 2, 3), (0, 1, 2)]) == best


def test_a_chain_depends_on_neither_threads_nor_other_chains(monkeypatch):
    monkeypatch.setattr(chains_module, "_BLOCK", 30)
    both, threaded, alone = trained(), trained("threads=3"), trained("model.chains=1")
    assert list(map(numbers_in, both.grammars)) == list(map(numbers_in, threaded.grammars))
    logs = both.training.notes["log_likelihood_by_chain"]
    assert logs[0] != logs[1]
    rank_of_first = sorted(logs, reverse=True).index(logs[0])
    assert numbers_in(both.grammars[rank_of_first]) == numbers_in(alone.grammars[0])


def test_only_the_likeliest_chains_vote_if_asked():
    test = load_corpus("dataset=demo").test[:20]
    everyone, best = trained(), trained("model.voting_chains=1")
    assert everyone.span_marginals(test) != best.span_marginals(test)
    del everyone.grammars[1]
    assert everyone.span_marginals(test) == best.span_marginals(test)
    with pytest.raises(TreebenchError, match=r"voting_chains must be at most model\.chains, 2"):
        trained("model.voting_chains=3")


@pytest.mark.parametrize(
    ("overrides", "iterations"),
    [
        ([], [8, 10, 12]),
        (["model.kept=2"], [10, 12]),
        (["trainer.max_steps=7"], [4, 6, 7]),
        (["trainer.max_minutes=1e-9"], [1]),
    ],
)
def test_late_grammars_are_kept_wherever_a_budget_ends_the_run(overrides, iterations):
    parser = trained("model.chains=1", *overrides)
    assert parser.training.budget_cut == (iterations[-1] < 12)
    ending_there = [trained("model.chains=1", f"model.iterations={n}") for n in iterations]
    lasts = [each.grammars[0][-1] for each in ending_there]
    assert numbers_in(parser.grammars[0]) == numbers_in(lasts)


def test_a_run_goes_on_from_its_budget_as_if_never_stopped(tmp_path):
    trained("trainer.max_epochs=9", folder=tmp_path)
    longer, whole = trained(folder=tmp_path), trained()
    assert list(map(numbers_in, longer.grammars)) == list(map(numbers_in, whole.grammars))
    assert longer.training.notes == whole.training.notes


def test_it_learns_the_demo_grammar_and_shows_it():
    corpus = load_corpus("dataset=demo")
    options = "model.categories=15", "model.chains=1"
    first, late = (
        trained(*options, f"model.iterations={n}", train=corpus.train[:400]) for n in (2, 100)
    )
    assert late.perplexity(corpus.dev) < 0.6 * first.perplexity(corpus.dev)
    grammar = late.induced_grammar()
    assert grammar.rules.sum((1, 2)) + grammar.lexicon.sum(1) == pytest.approx(1, abs=1e-5)
    (tree,) = late.induced_trees(corpus.test[:1])
    assert {*tree.tags, *(label for *_, label in tree.brackets)} <= set(grammar.symbols)


def test_parsing_in_pieces_changes_no_tree(monkeypatch):
    parser, test = trained("model.samples=3"), load_corpus("dataset=demo").test[:30]
    whole = parser.parse(test)
    monkeypatch.setattr(parser_module, "_NODES_AT_ONCE", 1000)
    assert parser.parse(test) == whole


@pytest.mark.parametrize("prior", [1e-6, 0.2])
def test_a_sentence_at_the_token_limit_stays_in_range(prior):
    parser = trained("model.chains=1", "model.iterations=1", f"model.prior={prior}")
    words = random.Random(0).choices([*parser.numbers, "unseen"], k=parser.token_limit)
    longest = sentence(" ".join(words))
    assert parser.parse([longest])[0].is_nested()
    assert -math.inf < parser.sentence_log_probabilities([longest])[0] < -1000


@pytest.mark.parametrize("damage", [lambda table: table[..., 1:], lambda table: table * np.nan])
def test_a_wrong_lexicon_is_refused_even_under_a_right_checksum(tmp_path, damage):
    parser = trained()
    parser.save(tmp_path)
    with open_model(tmp_path) as (facts, arrays):
        wrong = {**arrays, "lexicon": damage(arrays["lexicon"])}
        save_model(tmp_path, {"words": facts["words"]}, wrong)
    with pytest.raises(TreebenchError, match=r"damaged.*ValueError"):
        parser.load(tmp_path)
