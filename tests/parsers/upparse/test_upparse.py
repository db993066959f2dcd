import random

import numpy as np
import pytest

from tests.helpers import REFERENCE, load_corpus, make_parser, needs_data, needs_reference, sentence
from tests.parsers.upparse import oracle
from treebench.data.trees.brackets import scan
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.upparse.cascade import Stream, train_levels
from treebench.support.errors import TreebenchError
from treebench.support.files import read_lines

TOY = [
    sentence(text)
    for text in (
        "the dog sees a cat",
        "a cat sees the dog",
        "the cat sleeps",
        "a dog sleeps , the cat runs",
        "the big dog sees the cat",
        "it runs",
    )
]


def trained(sentences, *overrides):
    parser = make_parser("upparse", "setting=len40_punct", *overrides)
    parser.notes = parser.train(sentences, []).notes
    return parser


def spans(parser, text):
    return parser.parse([sentence(text)])[0].spans()


@pytest.mark.parametrize(
    ("kind", "first", "last", "iterations"),
    [
        ("prlg", [14.285298096, 6.041585326, 4.831503316], 3.284183016, [9, 8, 6]),
        ("hmm", [10.530996111, 6.717601132, 5.299665630], 3.771843116, [9, 7, 6]),
    ],
)
def test_the_originals_values(kind, first, last, iterations):
    parser = trained(TOY, f"model.chunker={kind}")
    stream = Stream.of(parser._marks.encode(TOY, parser.numbers)[0])
    _, perplexities = next(train_levels(stream, kind, 0.1, 1e-4))
    assert [*perplexities[:3], perplexities[-1]] == pytest.approx([*first, last], abs=1e-9)
    assert parser.notes["iterations_by_level"] == iterations
    assert spans(parser, "the cat sees a big dog") == [(0, 6), (0, 3), (0, 2), (3, 6)]
    assert spans(parser, "it sleeps , a fox runs") == [(0, 6), (0, 2), (3, 6), (3, 5)]


def random_text(rng, count, phrases):
    return [" ".join(rng.choices(phrases, k=rng.randint(1, 3))).split() for _ in range(count)]


@pytest.mark.parametrize("kind", ["prlg", "hmm"])
@pytest.mark.parametrize("seed", range(4))
def test_the_cascade_equals_listing_all_states(kind, seed):
    rng = random.Random(seed)
    phrases = ["a b", "a c", "d", "e b", "f", "c d", *[","] * (seed % 2)]
    train, test = random_text(rng, 25, phrases), random_text(rng, 40, [*phrases, ",", "new"])
    levels = oracle.train(train, kind, smoothing=0.3, tolerance=1e-3)
    parser = trained(
        [sentence(" ".join(words)) for words in train],
        *(f"model.chunker={kind}", "model.smoothing=0.3", "model.tolerance=0.001"),
    )
    assert parser.notes["iterations_by_level"] == [len(level[2]) for level in levels]
    assert parser.notes["perplexity_by_level"] == pytest.approx([level[2][-1] for level in levels])
    assert len(levels) > 1
    for words, tree in zip(test, parser.parse([sentence(" ".join(w)) for w in test]), strict=True):
        over_words = tree.keeping([word != "," for word in words]).collapsed()
        assert set(over_words.spans()) == oracle.parse(words, levels)


def test_fewer_levels_give_the_lower_brackets():
    assert spans(trained(TOY, "model.levels=1"), "the cat sees a big dog") == [
        (0, 6),
        (0, 2),
        (3, 6),
    ]


def test_a_stop_parts_a_chunk_and_a_skipped_mark_does_not():
    parser = trained(TOY, "model.levels=1")
    assert spans(parser, "the , cat sleeps") == [(0, 4), (2, 4)]
    assert spans(parser, ", the : cat sleeps . .") == [(0, 7), (1, 4)]
    without_stops = trained(TOY, "model.levels=1", "model.stops=false")
    assert spans(without_stops, "the , cat sleeps") == [(0, 4), (0, 3)]


def test_a_word_that_looks_like_a_pseudoword_is_only_a_word():
    parser = trained(TOY)
    assert spans(parser, "=the sees =dog") == spans(parser, "some sees other")


def test_training_needs_two_adjacent_words():
    with pytest.raises(TreebenchError, match="two words side by side"):
        trained([sentence("a , b"), sentence("c"), sentence(".")])


@pytest.mark.parametrize("kind", ["prlg", "hmm"])
def test_the_least_training_text_parses_up_to_the_token_limit(kind):
    parser = trained([sentence("a b")], f"model.chunker={kind}")
    longest = sentence(" ".join(random.Random(0).choices("ab,z", k=parser.token_limit)))
    assert parser.parse([longest])[0].is_nested()


@pytest.mark.parametrize("damage", [lambda table: table[1:], lambda table: table * np.nan])
def test_a_wrong_table_is_refused_even_under_a_right_checksum(tmp_path, damage):
    trained(TOY).save(tmp_path)
    with open_model(tmp_path) as (facts, arrays):
        del facts["checksum"]
        save_model(tmp_path, facts, {**arrays, "1.table": damage(arrays["1.table"])})
    with pytest.raises(TreebenchError, match=r"damaged.*ValueError"):
        make_parser("upparse").load(tmp_path)


@pytest.mark.slow
@needs_data
@needs_reference
@pytest.mark.parametrize(
    ("dataset", "iterations", "first_and_last"),
    [
        ("craft", [99, 48, 26, 29, 14, 8, 10], [403.339, 11.786]),
        ("ktb", [66, 38, 24, 18, 15, 9, 13, 14], [184.119, 10.667]),
    ],
)
def test_the_originals_tree_for_every_sentence(dataset, iterations, first_and_last):
    overrides = f"dataset={dataset}", "setting=len40_punct", "protocol=corrected"
    corpus = load_corpus(*overrides)
    parser = trained(corpus.train, *overrides)
    assert parser.notes["iterations_by_level"] == iterations
    perplexities = parser.notes["perplexity_by_level"]
    assert [perplexities[0], perplexities[-1]] == pytest.approx(first_and_last, abs=1e-3)
    path = REFERENCE / f"upparse-{dataset}-len40_punct.pp.trees.gz"
    theirs = [tree.spans() for _, tree in scan(read_lines(path), path)]
    assert [tree.spans() for tree in parser.parse(corpus.test)] == theirs
