import gzip
import math
import random
import threading
from collections import Counter

import numpy as np
import pytest

from tests.helpers import (
    REFERENCE,
    binary_trees,
    load_corpus,
    make_parser,
    needs_data,
    needs_reference,
    sentence,
)
from treebench.parsers.shared.charts import compiled_spans
from treebench.parsers.shared.contexts import events
from treebench.support.errors import TreebenchError

TOY = [sentence(text) for text in ("D N V", "D N V D N", "N V D N", "V")]


def row(length, span):
    return compiled_spans.row(length, span[1] - span[0], span[0])


def random_potentials(length, choices, lanes=3):
    phi = np.random.default_rng(length).choice(choices, (length * (length + 1) // 2, lanes))
    phi[:length] = phi[-1] = 1
    return phi


@pytest.mark.parametrize("length", range(1, 8))
@pytest.mark.parametrize("scale", [1, 1e-120, 1e120], ids=["plain", "underflow", "overflow"])
@pytest.mark.parametrize("widths", ["all", "two"])
def test_inside_outside_equals_enumeration(length, scale, widths):
    """Centring cures a scale that all spans share. Otherwise it takes logarithms."""
    phi = random_potentials(length, np.linspace(0.05, 4, 50))
    if widths == "all":
        phi[length:-1, 1] *= scale
    elif length > 2:
        phi[length : 2 * length - 1, 1] *= scale**2
    marginals, log_partition = compiled_spans.inside_outside(phi, length)
    trees = binary_trees(0, length)
    for lane in range(3):
        scores = np.array([sum(math.log(phi[row(length, s), lane]) for s in t) for t in trees])
        total = np.logaddexp.reduce(scores)
        expected = np.zeros(len(phi))
        expected[:length] = 1
        for tree, score in zip(trees, scores, strict=True):
            expected[[row(length, span) for span in tree]] += math.exp(score - total)
        assert log_partition[lane] == pytest.approx(total)
        np.testing.assert_allclose(marginals[:, lane], expected, rtol=1e-9, atol=1e-100)


@pytest.mark.parametrize("length", range(2, 8))
@pytest.mark.parametrize("choices", [np.linspace(0.05, 4, 500), [0.3, 3.0], [1.0]])
def test_cky_equals_enumeration_with_ties_to_the_left(length, choices):
    log_phi = np.log(random_potentials(length, choices, lanes=8))
    for lane, spans in enumerate(compiled_spans.best_spans(log_phi, length).tolist()):
        best = max(
            binary_trees(0, length),
            key=lambda tree: round(sum(log_phi[row(length, span), lane] for span in tree), 9),
        )
        assert tuple(map(tuple, spans)) == best


@pytest.mark.parametrize(
    ("iterations", "values", "tree"),
    [
        (1, [0.177778, 0.092838, 0.01914793, 0.470040, 0.358704], [(1, 5), (1, 3), (3, 5)]),
        (2, [0.170079, 0.086023, 0.01872745, 0.454407, 0.382231], [(1, 5), (2, 5), (3, 5)]),
        (40, [0.142852, 0.079160, 0.01789155, 0.401905, 0.435165], [(1, 5), (2, 5), (2, 4)]),
    ],
)
def test_the_originals_values(iterations, values, tree):
    parser = make_parser("ccm", f"model.iterations={iterations}")
    parser.train(TOY, [])
    (block,) = parser.events.look_up([TOY[1].tags])
    phi = parser.potentials(block)
    mu, log_z = compiled_spans.inside_outside(phi, 5)
    found = [
        phi[row(5, (0, 2))],
        phi[row(5, (1, 3))],
        np.exp(log_z),
        mu[row(5, (0, 2))],
        mu[row(5, (2, 5))],
    ]
    assert np.ravel(found) == pytest.approx(values, rel=1e-5)
    assert parser.parse([TOY[1]]) == [TOY[1].tree(tree)]


def plain_phi(train, iterations, empty_spans):
    """EM over dictionaries and lists of all trees. Returns φ as a function."""

    def events(tags, i, j):
        return ("yield", tags[i:j]), ("context", tags[i - 1 : i] if i else (), tags[j : j + 1])

    def split_probability(tree):
        return math.prod(1 / (j - i - 1) for i, j in tree)

    def phi(tags, i, j):
        return math.prod((inside[x] + 2) / (outside[x] + 8) for x in events(tags, i, j))

    inside, outside = Counter(), Counter()
    for iteration in range(iterations):
        new_inside, new_outside = Counter(), Counter()
        for tags in (each.tags for each in train if len(each) > 1):
            n = len(tags)
            weights = {
                tree: math.prod(phi(tags, *span) for span in tree)
                if iteration
                else split_probability(tree)
                for tree in binary_trees(0, n)
            }
            for i in range(n + 1):
                for j in range(i + (not empty_spans), n + 1):
                    held = sum(w for tree, w in weights.items() if (i, j) in tree or j - i == 1)
                    for x in events(tags, i, j):
                        new_inside[x] += held / sum(weights.values())
                        new_outside[x] += 1 - held / sum(weights.values())
        inside, outside = new_inside, new_outside
    return phi


@pytest.mark.parametrize(("empty_spans", "threads"), [(True, 1), (False, 3)])
def test_training_equals_plain_em_on_seen_and_unseen_events(empty_spans, threads):
    rng = random.Random(0)
    train = [sentence(" ".join(rng.choices("abc", k=rng.randint(1, 5)))) for _ in range(200)]
    test = [tuple(rng.choices("abcz", k=rng.randint(3, 8))) for _ in range(40)]
    parser = make_parser(
        "ccm", "model.iterations=3", f"model.empty_spans={empty_spans}", f"threads={threads}"
    )
    parser.train(train, [])
    phi = plain_phi(train, 3, empty_spans)
    for block in parser.events.look_up(test):
        n = block.length
        spans = [(i, i + width) for width in range(2, n) for i in range(n - width + 1)]
        expected = [[phi(test[member], *span) for member in block.members] for span in spans]
        np.testing.assert_allclose(parser.potentials(block)[n:-1], expected, rtol=1e-9)


def test_span_marginals_are_the_shares_of_all_trees():
    parser = make_parser("ccm", "model.iterations=2", "model.empty_spans=false")
    parser.train(TOY, [])
    phi = plain_phi(TOY, 2, False)
    for each, found in zip(TOY, parser.span_marginals(TOY), strict=True):
        trees = binary_trees(0, len(each))
        weights = [math.prod(phi(each.tags, *span) for span in tree) for tree in trees]
        expected = Counter()
        for tree, weight in zip(trees, weights, strict=True):
            expected.update(dict.fromkeys(tree, weight / sum(weights)))
        assert found == pytest.approx(dict(expected))


def test_looking_up_in_pieces_changes_no_tree(monkeypatch):
    corpus, parser = load_corpus("dataset=demo"), make_parser("ccm", "model.iterations=2")
    parser.train(corpus.train, [])
    whole = parser.parse(corpus.test)
    monkeypatch.setattr(events, "_SPANS_AT_ONCE", 300)
    assert parser.parse(corpus.test) == whole


def test_a_sentence_at_the_token_limit_is_learnt_and_parsed():
    parser = make_parser("ccm", "model.iterations=1")
    longest = sentence(" ".join(random.Random(0).choices("DNV", k=parser.token_limit)))
    parser.train([*TOY, longest], [])
    assert parser.parse([longest])[0].is_nested()
    assert sum(parser.span_marginals([longest])[0].values()) == pytest.approx(len(longest) - 1)


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (compiled_spans, "inside_outside", MemoryError()),
        (threading.Thread, "start", RuntimeError("can't start new thread")),
    ],
)
def test_threads_without_memory_end_in_a_memory_error(owner, name, error, monkeypatch):
    parser = make_parser("ccm", "threads=2")
    monkeypatch.setattr("treebench.parsers.ccm.parser.compile_charts", lambda: None)

    def fail(*_):
        raise error

    monkeypatch.setattr(owner, name, fail)
    with pytest.raises(MemoryError):
        parser.train(TOY, [])


@pytest.mark.parametrize("option", ["iterations=0", "constituent_count=0", "input=chars"])
def test_wrong_options_are_named(option):
    with pytest.raises(TreebenchError, match=f"model.{option.split('=')[0]} must be"):
        make_parser("ccm", f"model.{option}")


def test_on_words_the_tags_play_no_part():
    corpus = load_corpus("dataset=demo")
    on_words, on_tags = make_parser("ccm", "model.input=words"), make_parser("ccm")
    on_words.train(corpus.train, [])
    on_tags.train([sentence(" ".join(each.words)) for each in corpus.train], [])
    expected = on_tags.parse([sentence(" ".join(each.words)) for each in corpus.test])
    assert [t.brackets for t in on_words.parse(corpus.test)] == [t.brackets for t in expected]


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize(
    ("setting", "expected"),
    [("len10_nopunct", -35045.76), ("len40_nopunct", -570817.29), ("len40_punct", -608496.84)],
)
def test_log_partition_of_keyaki_after_the_first_iteration(setting, expected):
    train = load_corpus(f"data=ktb_{setting}").train
    parser = make_parser("ccm", "model.iterations=1")
    parser.train(train, [])
    blocks = parser.events.look_up(parser.sequences(train))
    total = sum(
        compiled_spans.inside_outside(parser.potentials(b), b.length)[1].sum() for b in blocks
    )
    assert total == pytest.approx(expected, abs=0.006)


@pytest.mark.slow
@needs_data
@needs_reference
def test_keyaki_trees_equal_the_originals():
    corpus = load_corpus("data=ktb_len40_nopunct")
    parser = make_parser("ccm")
    parser.train(corpus.train, [])
    expected = gzip.decompress((REFERENCE / "ccm/acl2020-len40_nopunct.trees.gz").read_bytes())
    assert list(map(str, parser.parse(corpus.test))) == expected.decode().split("\n")[:-1]
