"""Span potentials and the differentiable posterior, against the enumeration of all derivations."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
import torch

from tests.helpers import binary_trees
from tests.parsers.pcfg.oracle import as_dense, derivations
from treebench import charts
from treebench.pcfg import DenseRules, FactoredRules, Posterior

PARENTS, TAGS, SENTENCES = 2, 2, 2
SYMBOLS = PARENTS + TAGS


@pytest.fixture(params=["dense", "low rank", "simple"])
def kind(request):
    return request.param


def leaves(kind, length, grammars=1):
    """Random logits of the root, the words and the rules, and potentials."""
    torch.manual_seed(length)
    rank = 3 if kind == "low rank" else PARENTS
    rules = {
        "dense": [(PARENTS, SYMBOLS**2)],
        "low rank": [(PARENTS, rank), (rank, SYMBOLS), (rank, SYMBOLS)],
        "simple": [(rank, SYMBOLS)] * 2,
    }[kind]
    shapes = [(SENTENCES, length + 1, length + 1), (SENTENCES, length, TAGS), (grammars, PARENTS)]
    shapes += [(grammars, *shape) for shape in rules]
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def posterior_of(potentials, words, root, *logits):
    tables = [each.softmax(2) for each in logits]
    if len(tables) == 1:
        rules = DenseRules(root.log_softmax(1), tables[0].unflatten(2, (SYMBOLS, SYMBOLS)))
    else:
        rules = FactoredRules(root.log_softmax(1), *[None, *tables][-3:])
    return Posterior(rules, words, potentials)


def enumerated(posterior, sentence):
    """The weight of each derivation, and its spans."""
    rules = as_dense(posterior.rules)
    grammar = sentence % len(rules.root)
    found = derivations(rules.root[grammar], rules.binary[grammar].log(), posterior.words[sentence])
    potentials = posterior.potentials[sentence].tolist()
    for score, nodes in found:
        spans = tuple((start, end) for start, end, _ in nodes if end - start > 1)
        yield math.exp(score + sum(potentials[start][end] for start, end in spans)), spans


def tree_probabilities(posterior, sentence):
    weights = defaultdict(float)
    for weight, spans in enumerated(posterior, sentence):
        weights[spans] += weight
    total = sum(weights.values())
    return total, {spans: weight / total for spans, weight in weights.items()}


@pytest.mark.parametrize("grammars", [1, SENTENCES])
@pytest.mark.parametrize("length", [2, 3, 4])
def test_all_equals_enumeration(kind, length, grammars):
    posterior = posterior_of(*leaves(kind, length, grammars))
    trees = binary_trees(0, length)
    fused = posterior.rules.log_probability(posterior.words, posterior.potentials.detach())
    marginals, of_trees = posterior.marginals(), posterior.log_probability(trees * SENTENCES).exp()
    for sentence in range(SENTENCES):
        total, probabilities = tree_probabilities(posterior, sentence)
        assert posterior.log_partition[sentence].item() == pytest.approx(math.log(total))
        assert fused[sentence].item() == pytest.approx(math.log(total))
        assert of_trees[sentence].tolist() == pytest.approx([probabilities[t] for t in trees])
        expected = torch.zeros_like(marginals[sentence])
        for spans, probability in probabilities.items():
            for span in spans:
                expected[span] += probability
        torch.testing.assert_close(marginals[sentence], expected)
        if kind != "low rank":  # Its derivations also choose components, which these lack.
            shares = [weight / total for weight, _ in enumerated(posterior, sentence)]
            entropy = -sum(share * math.log(share) for share in shares)
            assert posterior.entropy()[sentence].item() == pytest.approx(entropy)


def test_the_fused_gradient_under_potentials_is_the_plain_one(kind):
    potentials, *parameters = leaves(kind, 6)
    plain, fused = (posterior_of(potentials.detach(), *parameters) for _ in range(2))
    totals = plain.log_partition, fused.rules.log_probability(fused.words, fused.potentials)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), parameters) for each in totals))


@pytest.mark.parametrize(
    "result",
    [Posterior.marginals, Posterior.entropy, lambda p: p.log_probability([[(0, 2)], [(1, 3)]])],
)
def test_results_have_the_gradient_of_finite_differences(kind, result):
    inputs = leaves(kind, 3)
    assert torch.autograd.gradcheck(lambda *x: result(posterior_of(*x)), inputs, fast_mode=True)


def test_samples_follow_the_posterior(kind):
    posterior, count = posterior_of(*leaves(kind, 4, SENTENCES)), 500
    samples = posterior.sample(count)
    for sentence in range(SENTENCES):
        drawn = Counter(map(tuple, samples[sentence * count : (sentence + 1) * count]))
        for spans, p in tree_probabilities(posterior, sentence)[1].items():
            assert abs(drawn[spans] - count * p) <= 4 * math.sqrt(count * p * (1 - p)) + 1


@pytest.mark.parametrize("lean", [2, -2])
def test_a_lean_moves_the_trees_and_leaves_a_grammar(kind, lean):
    plain = posterior_of(*leaves(kind, 3))
    leaning = replace(plain, rules=plain.rules.leaning(lean))
    totals = as_dense(leaning.rules).binary.sum((2, 3))
    torch.testing.assert_close(totals, torch.ones_like(totals))
    assert (lean * (leaning.marginals() - plain.marginals())[:, 1, 3] > 0).all()


def test_the_marginals_of_span_scores_are_differentiable():
    scores = torch.randn(2, 5, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda each: charts.marginals(each, [4, 3]), scores)
