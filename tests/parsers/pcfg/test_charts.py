"""The chart algorithms against a list of all derivations, against log space, and each other."""

import math
from collections import Counter
from dataclasses import fields, replace

import pytest
import torch

from tests.helpers import sentence
from tests.parsers.pcfg import oracle
from treebench.parsers.pcfg.decoding import mbr_nodes, mbr_spans
from treebench.parsers.pcfg.factored.inside import FactoredRules
from treebench.parsers.pcfg.inside import DenseRules
from treebench.parsers.pcfg.viterbi import best_derivations

# A low rank goes through one matrix for each span, and a high rank through two.
FACTORED = ["simple", "low rank", "high rank"]
every_kind = pytest.mark.parametrize("kind", ["dense", *FACTORED])


def random_grammar(kind, length, nonterminals, preterminals, *, grammars=2, sharpness=2):
    """The rules and the words of two sentences."""
    generator = torch.Generator().manual_seed(length)

    def scores(*shape):
        return sharpness * torch.randn(shape, generator=generator)

    symbols = nonterminals + preterminals
    root, words = (
        scores(grammars, nonterminals).log_softmax(1),
        -scores(2, length, preterminals).abs(),
    )
    if kind == "dense":
        binary = scores(grammars, nonterminals, symbols**2).softmax(2)
        return DenseRules(root, binary.unflatten(2, (symbols, symbols))), words
    rank = {"simple": nonterminals, "low rank": 2, "high rank": 2 * nonterminals + 1}[kind]
    components = None if kind == "simple" else scores(grammars, nonterminals, rank).softmax(2)
    left, right = scores(2, grammars, rank, symbols).softmax(3)
    return FactoredRules(root, components, left, right), words


def with_gradients(rules, words):
    """Copies that record gradients, and a list of their tensors."""
    tensors = {
        field.name: value.clone().requires_grad_()
        for field in fields(rules)
        if (value := getattr(rules, field.name)) is not None
    }
    words = words.clone().requires_grad_()
    return replace(rules, **tensors), words, [words, *tensors.values()]


def all_derivations(rules, words, index):
    dense, grammar = oracle.as_dense(rules), index % len(rules.root)
    return oracle.derivations(dense.root[grammar], dense.binary[grammar].log(), words[index])


def is_binary_tree(spans, length):
    spans = {(start, end) for start, end, *_ in spans if end - start > 1}
    return len(spans) == length - 1 and sentence("a " * length).tree(spans).is_nested()


@every_kind
@pytest.mark.parametrize("grammars", [1, 2])
@pytest.mark.parametrize(
    ("length", "nonterminals", "preterminals"),
    [(2, 3, 4), (3, 3, 4), (4, 3, 2), (4, 1, 1), (5, 2, 2), (6, 2, 1)],
)
def test_equal_to_listing_all_derivations(kind, length, nonterminals, preterminals, grammars):
    rules, words = random_grammar(kind, length, nonterminals, preterminals, grammars=grammars)
    marginals = rules.marginals(words)
    by_width = {width: marginals.nonterminals(width) for width in range(2, length + 1)}
    by_width[1] = rules.preterminal_marginals(words)
    for index, chosen in enumerate(mbr_nodes(rules, words)):
        listed = all_derivations(rules, words, index)
        trees = math.comb(2 * length - 2, length - 1) // length
        assert len(listed) == trees * nonterminals ** (length - 1) * preterminals**length
        total = sum(math.exp(score) for score, _ in listed)
        assert rules.log_probability(words)[index].item() == pytest.approx(
            math.log(total), abs=1e-5
        )

        of_node, of_span = Counter(), torch.zeros(length + 1, length + 1).numpy()
        for score, nodes in listed:
            for node in nodes:
                of_node[node] += math.exp(score) / total
        for (start, end, symbol), expected in of_node.items():
            actual = by_width[end - start][index, start, symbol].item()
            assert actual == pytest.approx(expected, abs=1e-5)
            of_span[start, end] += expected * (end - start > 1)
        assert marginals.spans[index].numpy() == pytest.approx(of_span, abs=1e-5)

        shapes = {frozenset(node[:2] for node in nodes) for _, nodes in listed}
        worth = {spans: sum(of_span[span] for span in spans) for spans in shapes}
        assert worth[frozenset(node[:2] for node in chosen)] == pytest.approx(max(worth.values()))
        for node in chosen:
            assert of_node[node] == max(of_node[*node[:2], symbol] for symbol in range(4))
        if kind == "dense" and min(nonterminals, preterminals) > 1:  # Otherwise derivations tie.
            assert tuple(best_derivations(rules, words)[index]) == max(listed)[1]


@pytest.mark.parametrize("kind", FACTORED)
@pytest.mark.parametrize("grammars", [1, 2])
@pytest.mark.parametrize("length", [2, 3, 15])
def test_a_factored_grammar_equals_the_dense_one_with_its_rules(kind, grammars, length):
    rules, words, tensors = with_gradients(*random_grammar(kind, length, 4, 5, grammars=grammars))
    seed = torch.tensor([1.0, -2.0])

    def results(rules):
        log_probability = rules.log_probability(words)
        gradients = torch.autograd.grad(log_probability, tensors, seed)
        pairs = rules.pairs(2, torch.tensor([7, 1]))
        return (
            log_probability,
            gradients,
            rules.marginals(words).spans,
            rules.left_children(2),
            pairs,
        )

    torch.testing.assert_close(
        results(rules), results(oracle.as_dense(rules)), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "sharpness"), [("dense", 1), ("dense", 15), ("dense", 300), ("simple", 5)]
)
def test_scaling_loses_nothing_that_log_space_keeps(kind, sharpness):
    rules, words = random_grammar(kind, 12, 4, 5, sharpness=sharpness)
    words.requires_grad_()
    ours = rules.log_probability(words)
    (gradient,) = torch.autograd.grad(ours.sum(), words)
    binary = oracle.as_dense(rules).floored().double().log()
    for index in range(2):
        parts = rules.root[index].double(), binary[index], words[index].double()
        exact = oracle.inside(*parts)
        assert ours[index].item() == pytest.approx(exact.item(), rel=1e-6)
        (expected,) = torch.autograd.grad(exact, words)
        torch.testing.assert_close(gradient[index], expected[index], atol=1e-3, rtol=0)
        if kind == "dense":
            nodes = best_derivations(rules, words.detach())[index]
            assert score_of(nodes, *parts) == pytest.approx(
                oracle.inside(*parts, torch.amax).item()
            )


def score_of(nodes, root, rules, words):
    """The log probability of the derivation that has these nodes."""
    symbols = {
        (start, end): symbol + len(root) * (end - start == 1) for start, end, symbol in nodes
    }
    total = root[symbols[0, len(words)]]
    for start, end, symbol in nodes:
        if end - start == 1:
            total = total + words[start, symbol]
        else:
            (split,) = (
                k for k in range(start, end) if (start, k) in symbols and (k, end) in symbols
            )
            total = total + rules[symbol, symbols[start, split], symbols[split, end]]
    return total.item()


@every_kind
@pytest.mark.parametrize("sharpness", [1, 30, 1000])
def test_120_words_under_a_peaked_grammar(kind, sharpness):
    rules, words = random_grammar(kind, 120, 4, 6, sharpness=sharpness)
    spans = rules.marginals(words).spans
    assert spans.sum((1, 2)).tolist() == pytest.approx([119, 119], rel=1e-3)
    trees = best_derivations(rules, words) if kind == "dense" else []
    assert all(is_binary_tree(tree, 120) for tree in trees + mbr_spans(rules.marginals(words)))

    rules, words, tensors = with_gradients(rules, words)
    result = rules.log_probability(words)
    assert result.isfinite().all()
    gradients = torch.autograd.grad(result.sum(), tensors)
    assert all(gradient.isfinite().all() for gradient in gradients)
    torch.testing.assert_close(gradients[0].sum(2), torch.ones(2, 120), atol=1e-3, rtol=0)


def test_ties_go_to_the_leftmost_split():
    nodes = best_derivations(*random_grammar("dense", 4, 1, 1, sharpness=0))[0]
    assert [node[:2] for node in nodes if node[1] - node[0] > 1] == [(0, 4), (1, 4), (2, 4)]
