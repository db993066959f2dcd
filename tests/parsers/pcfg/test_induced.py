"""Ranking and sampling the rules of a grammar."""

import random
from collections import Counter

import numpy as np
import pytest

from treebench.parsers.shared.grammar import TableGrammar


def toy_grammar():
    """S → S A (0.3) | A S (0.1) | A A (0.4) | s (0.2), and A → a (0.25) | b (0.75)."""
    rules = np.array([[[0, 0.3], [0.1, 0.4]], [[0, 0], [0, 0]]])
    lexicon = np.array([[0.2, 0, 0], [0, 0.25, 0.75]])
    return TableGrammar(["S", "A"], ["s", "a", "b"], np.array([1.0, 0]), rules, lexicon)


def test_likeliest_first_and_nothing_impossible():
    grammar = toy_grammar()
    assert grammar.likeliest_roots(5) == [("S", 1)]
    assert grammar.likeliest_rules(0, 2) == [("A", "A", 0.4), ("S", "A", 0.3)]
    assert len(grammar.likeliest_rules(0, 9)) == 3
    assert grammar.likeliest_rules(1, 9) == []
    assert grammar.likeliest_words(1, 9) == [("b", 0.75), ("a", 0.25)]


def test_derivations_are_drawn_as_often_as_they_are_probable():
    grammar, rng, draws = toy_grammar(), random.Random(0), 4000
    trees = [grammar.sample(rng, longest=3) for _ in range(draws)]
    assert all(tree.is_nested() and len(tree) <= 3 for tree in trees if tree)
    counts = Counter(map(str, trees))
    expected = {
        "(S s)": 0.2,
        "(S (A b) (A a))": 0.4 * 0.75 * 0.25,
        "(S (S (A b) (A b)) (A b))": 0.3 * 0.4 * 0.75**3,
        "(S (A b) (S (A b) (A b)))": 0.1 * 0.4 * 0.75**3,
        "None": 1 - 0.2 - 0.48 - 0.4 * 0.48,
    }
    for tree, probability in expected.items():
        assert counts[tree] / draws == pytest.approx(
            probability, abs=4 * (probability / draws) ** 0.5
        )
