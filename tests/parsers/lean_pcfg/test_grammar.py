"""The compiled grammar against enumeration."""

import numpy as np
import pytest

from tests.parsers.lean_pcfg import oracle
from treebench.parsers.lean_pcfg.grammar import SENTENCES, Grammar
from treebench.parsers.lean_pcfg.words import Text
from treebench.parsers.shared.charts.compiled_spans import by_span

WORDS, SMOOTHING = 9, 0.5
CROSSING = np.array([0.6, 0.2], np.float32)
sizes = pytest.mark.parametrize(("size", "tags"), [(24, 24), (24, 48), (48, 72)])


def random_grammar(size, tags, rng, skew=4):
    shapes = (size,), (size + tags, 2 * size), (WORDS, tags)
    root, rules, words = (1e-3 + 100 * rng.random(shape) ** skew for shape in shapes)
    return Grammar(root, rules, words.astype(np.float32))


def random_text(lengths, rng, marks=0.3):
    bounds = np.cumsum([0, *lengths])
    after_mark = rng.random(bounds[-1]) < marks
    after_mark[bounds[:-1]] = False
    return Text(rng.integers(WORDS, size=bounds[-1], dtype=np.int32), after_mark, bounds)


def sentences_of(text):
    """Each sentence's words, and the function that gives the marks' weight of a span."""
    words, marks = (np.split(each, text.bounds[1:-1]) for each in text[:2])
    return [(w, oracle.mark_weight(m, CROSSING)) for w, m in zip(words, marks, strict=True)]


@sizes
def test_probabilities_equal_enumerations(size, tags):
    rng = np.random.default_rng(size + tags)
    grammar, text = random_grammar(size, tags, rng), random_text([1, 2, 7, 3, 4, 6, 5], rng)
    tables = oracle.probabilities(grammar, SMOOTHING)
    listed = [oracle.masses(tables, words, lambda *_: 1) for words, _ in sentences_of(text)[1:]]
    expected = [-np.inf, *(np.log(sum(each.values())) for each in listed)]
    assert grammar.log_probabilities(text, SMOOTHING) == pytest.approx(expected, abs=1e-5)


@sizes
def test_marginals_equal_enumerations_with_marks(size, tags):
    rng = np.random.default_rng(size + tags)
    grammar, text = random_grammar(size, tags, rng), random_text([2, 7, 1, 3, 4, 6, 5], rng)
    ends = np.cumsum(text.lengths * (text.lengths + 1) // 2)
    charts = np.split(grammar.marginals(text, SMOOTHING, CROSSING), ends[:-1])
    for (words, weight), chart in zip(sentences_of(text), charts, strict=True):
        tables = oracle.probabilities(grammar, SMOOTHING)
        expected = oracle.marginals(tables, words, weight) if len(words) > 1 else {}
        assert by_span(chart, len(words)) == pytest.approx(dict(expected), rel=1e-4)


@sizes
def test_each_step_moves_the_counts_towards_enumerations(size, tags):
    rng = np.random.default_rng(size + tags)
    grammar, text = random_grammar(size, tags, rng), random_text([2, 6, 3, 4, 5], rng)
    # The rates are high enough for the words' table to be rescaled on the way.
    batches, rates = rng.integers(5, size=(9, 3)), np.array([[0.3, 0.2], *[[0.4, 0.99]] * 8])
    expected, log_probability = Grammar(*(part.astype(np.float64) for part in grammar)), 0
    for batch, (rule_rate, word_rate) in zip(batches, rates, strict=True):
        tables = oracle.probabilities(expected, SMOOTHING)
        chosen = [(sentences_of(text)[number][0], lambda *_: 1) for number in batch]
        log_probability += sum(np.log(sum(oracle.masses(tables, *s).values())) for s in chosen)
        each = zip(*(oracle.counts(tables, *s) for s in chosen), strict=True)
        root, left, right, words = (SENTENCES * np.mean(counts, axis=0) for counts in each)
        expected.root[:] += rule_rate * (root - expected.root)
        expected.rules[:] += rule_rate * (np.hstack([left, right]) - expected.rules)
        expected.words[:] += word_rate * (words - expected.words)
    assert grammar.learn(text, batches, rates, SMOOTHING) == pytest.approx(log_probability)
    for found, wanted in zip(grammar, expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("length", [120, pytest.param(500, marks=pytest.mark.slow)])
def test_a_long_sentence_stays_within_float32(length):
    """Its probability is far below the least float32, and its marks weigh as much as they can."""
    rng = np.random.default_rng(length)
    grammar, text = random_grammar(24, 24, rng, skew=40), random_text([length], rng)
    expected = oracle.log_probability(oracle.probabilities(grammar, SMOOTHING), text.words)
    assert expected < -200
    assert grammar.log_probabilities(text, SMOOTHING)[0] == pytest.approx(expected, abs=1e-2)
    marginals = grammar.marginals(text, SMOOTHING, np.exp(np.float32([-5, -10])))
    assert 0 <= marginals.min() <= marginals.max() < 1.0001
    assert marginals[length:].sum(dtype=np.float64) == pytest.approx(length - 1, rel=1e-4)
