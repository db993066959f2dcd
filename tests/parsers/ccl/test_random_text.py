"""The compiled CCL against the plain one, on small vocabularies, where ties are common."""

import random

import pytest

from tests.helpers import make_parser, sentence
from tests.parsers.ccl import oracle
from tests.parsers.ccl.views import fast_links, fast_points, plain_points, without_marks
from treebench.support.limits import MAX_PARSE_TOKENS

VOCABULARY_SIZES = [2, 4, 8, 16, 32]


def random_text(rng, words, sentences):
    """Each word has its likely successors, since CCL links little in text without any order."""
    vocabulary = [f"w{number}" for number in range(words)] + [",", ":"]
    successors = {word: rng.choices(vocabulary, k=3) for word in vocabulary}
    lines = []
    for _ in range(sentences):
        line = [rng.choice(vocabulary)]
        for _ in range(rng.randrange(14)):
            line.append(rng.choice(successors[line[-1]] if rng.random() < 0.8 else vocabulary))
        lines.append(line)
    return lines


@pytest.mark.parametrize("seed", range(40))
def test_both_versions_learn_and_parse_alike(seed):
    rng = random.Random(seed)
    top_labels, passes = rng.choice([1, 2, 3, 5, 10, 10]), rng.choice([1, 1, 2])
    lines = random_text(rng, rng.choice(VOCABULARY_SIZES), 120)
    learnt = lines[: rng.choice([10, 40, 80])]

    parser = make_parser("ccl", f"model.top_labels={top_labels}", f"model.passes={passes}")
    parser.train([sentence(" ".join(line)) for line in learnt], [])
    plain = oracle.Lexicon(top_labels)
    for line in learnt * passes:
        plain.learn(*without_marks(line))
    assert fast_points(parser) == plain_points(plain)

    trees = parser.parse([sentence(" ".join(line)) for line in lines])
    for line, tree in zip(lines, trees, strict=True):
        assert tree.words == tuple(line)
        assert tree.is_nested()
        words, stops = without_marks(line)
        if words:
            expected = oracle.Parse(plain, words, stops)
            assert fast_links(parser, line) == set(expected.links)
            assert tree.keeping([token in words for token in line]).spans() == expected.spans


@pytest.mark.parametrize("seed", range(20))
def test_trees_are_nested_up_to_the_longest_sentence(seed):
    rng = random.Random(seed)
    lines = random_text(rng, rng.choice(VOCABULARY_SIZES), 1000)
    words = [word for line in lines for word in without_marks(line)[0]]
    lines += [words[:MAX_PARSE_TOKENS], ["w0"] * MAX_PARSE_TOKENS]
    sentences = [sentence(" ".join(line)) for line in lines]
    parser = make_parser("ccl")
    parser.train(sentences, [])
    for tree, each in zip(parser.parse(sentences), sentences, strict=True):
        assert tree.words == each.words
        assert tree.is_nested()


def test_of_two_crossing_brackets_the_later_is_dropped():
    rng = random.Random(136)
    lines = random_text(rng, rng.choice(VOCABULARY_SIZES), 1000)
    parser = make_parser("ccl")
    parser.train([sentence(" ".join(line)) for line in lines], [])
    plain = oracle.Lexicon()
    for line in lines:
        plain.learn(*without_marks(line))

    example = sentence("w18 w14 w29 w12 w19 w14 w19 w16 w1 w16 w15")
    expected = oracle.Parse(plain, example.words)
    assert {(5, 8), (7, None)} <= {(bracket.start, bracket.end) for bracket in expected.brackets}
    [tree] = parser.parse([example])
    assert tree.spans() == expected.spans
    assert (5, 8) in tree.spans()
    assert tree.is_nested()
