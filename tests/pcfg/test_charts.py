"""The chart algorithms against a list of all derivations, and against log space."""

import math
from collections import Counter
from dataclasses import replace

import pytest
import torch

from tests.pcfg import plain
from tests.support import sentence
from treebench.parsers.pcfg.inside import Grammar, log_probability, marginals
from treebench.parsers.pcfg.parser import mbr_trees
from treebench.parsers.pcfg.viterbi import best_derivations


def random_grammar(length, nonterminals, preterminals, *, grammars=2, sharpness=2, seed=0):
    """For two sentences."""
    generator = torch.Generator().manual_seed(seed)

    def scores(*shape):
        return sharpness * torch.randn(shape, generator=generator)

    symbols = nonterminals + preterminals
    rules = scores(grammars, nonterminals, symbols**2).softmax(2).unflatten(2, (symbols, symbols))
    root = scores(grammars, nonterminals).log_softmax(1)
    return Grammar(root, rules, -scores(2, length, preterminals).abs())


def is_binary_tree(nodes, length):
    spans = {(start, end) for start, end, _ in nodes if end - start > 1}
    return len(spans) == length - 1 and sentence("a " * length).tree(spans).is_nested()


@pytest.mark.parametrize("grammars", [1, 2])
@pytest.mark.parametrize(
    ("length", "nonterminals", "preterminals"),
    [(2, 3, 4), (3, 3, 4), (4, 3, 2), (4, 1, 1), (5, 2, 3), (6, 2, 2)],
)
def test_equal_to_listing_all_derivations(length, nonterminals, preterminals, grammars):
    grammar = random_grammar(length, nonterminals, preterminals, grammars=grammars, seed=length)
    for index in range(2):
        listed = plain.derivations(grammar, index)
        trees = math.comb(2 * length - 2, length - 1) // length
        assert len(listed) == trees * nonterminals ** (length - 1) * preterminals**length
        by_nodes = Counter()
        for score, nodes in listed:
            by_nodes[nodes] += math.exp(score)
        total = by_nodes.total()
        assert log_probability(grammar)[index].item() == pytest.approx(math.log(total), abs=1e-5)

        expected = torch.zeros(length + 1, length + 1, nonterminals).numpy()
        for nodes, probability in by_nodes.items():
            for node in nodes:
                expected[node] += probability / total
        assert marginals(grammar)[index].numpy() == pytest.approx(expected, abs=1e-5)

        if nonterminals > 1:  # Otherwise derivations tie.
            assert sorted(best_derivations(grammar)[index]) == sorted(max(listed)[1])
        shapes = {tuple(node[:2] for node in nodes) for nodes in by_nodes}
        worth = {spans: sum(expected[span].sum() for span in spans) for spans in shapes}
        chosen = mbr_trees(grammar)[index]
        assert worth[tuple(node[:2] for node in chosen)] == pytest.approx(max(worth.values()))
        assert all(symbol == expected[start, end].argmax() for start, end, symbol in chosen)


@pytest.mark.parametrize("sharpness", [1, 15, 300])
def test_scaling_loses_nothing_that_log_space_keeps(sharpness):
    grammar = random_grammar(12, 4, 5, sharpness=sharpness)
    words = grammar.words.clone().requires_grad_()
    ours = log_probability(replace(grammar, words=words))
    (gradient,) = torch.autograd.grad(ours.sum(), words)
    rules = grammar.floored_rules().double().log()
    for index, nodes in enumerate(best_derivations(grammar)):
        parts = grammar.root[index].double(), rules[index], words[index].double()
        exact = plain.inside(*parts)
        assert ours[index].item() == pytest.approx(exact.item(), rel=1e-6)
        (expected,) = torch.autograd.grad(exact, words)
        torch.testing.assert_close(gradient[index], expected[index], atol=1e-3, rtol=0)
        assert score_of(nodes, *parts) == pytest.approx(plain.inside(*parts, torch.amax).item())


def score_of(nodes, root, rules, words):
    """The log probability of the best derivation that has these nodes."""
    symbols = {(start, end): symbol for start, end, symbol in nodes}
    below = {}
    for (start, end), symbol in symbols.items():
        below[start, end] = torch.full((rules.shape[1],), -math.inf)
        below[start, end][symbol] = 0
    for start, scores in enumerate(words):
        below[start, start + 1] = torch.cat([torch.full_like(root, -math.inf), scores])
    total = root[symbols[0, len(words)]]
    for (start, end), symbol in symbols.items():
        (split,) = (k for k in range(start, end) if (start, k) in below and (k, end) in below)
        total = total + (rules[symbol] + below[start, split][:, None] + below[split, end]).max()
    return total.item()


@pytest.mark.parametrize("sharpness", [1, 30, 1000])
def test_200_words_under_a_peaked_grammar(sharpness):
    grammar = random_grammar(200, 4, 6, sharpness=sharpness)
    parts = [part.clone().requires_grad_() for part in vars(grammar).values()]
    result = log_probability(Grammar(*parts))
    assert result.isfinite().all()
    gradients = torch.autograd.grad(result.sum(), parts)
    assert all(gradient.isfinite().all() for gradient in gradients)
    # Each word has one preterminal, and each derivation has 199 other nodes.
    torch.testing.assert_close(gradients[2].sum(2), torch.ones(2, 200), atol=1e-3, rtol=0)
    assert marginals(grammar).sum((1, 2, 3)).tolist() == pytest.approx([199, 199], rel=1e-3)
    for decoder in best_derivations, mbr_trees:
        assert all(is_binary_tree(nodes, 200) for nodes in decoder(grammar))


def test_ties_go_to_the_leftmost_split():
    grammar = random_grammar(4, 1, 1, sharpness=0)
    assert best_derivations(grammar)[0] == [(0, 4, 0), (1, 4, 0), (2, 4, 0)]
