"""Reading a language's direction from its text, and the baseline that follows it."""

import random

import pytest

from tests.helpers import load_corpus, make_parser, needs_data, sentence
from treebench.data.trees.tree import Sentence
from treebench.parsers.shared.direction import Evidence, choose_direction


def head_first(count):
    """Two function words begin the sentences, and up to 256 content words end them."""
    nouns = [first + second for first in "abcdefghijklmnop" for second in "abcdefghijklmnop"]
    return [f"{('the', 'A')[n % 2]} {nouns[n // 2]}" for n in range(count)]


def mirrored(lines):
    return [line[::-1] for line in lines]


def test_the_surprisals_are_those_of_the_words_as_spelt_without_marks():
    lines = [f", {line.upper() if n % 3 else line} ." for n, line in enumerate(head_first(512))]
    text = [sentence(line) for line in [*lines, "alone ."]]
    hidden = [Sentence(("[unk]",) * len(s), s.tags, s.punctuation, s.words) for s in text]
    evidence = Evidence.of(hidden)
    assert (evidence.sentences, evidence.first_word_bits, evidence.last_word_bits) == (512, 2, 9)
    assert (evidence.side, evidence.doubt) == ("right", None)


def test_mirrored_text_flips_the_direction_and_the_baseline():
    lines, spans = head_first(512), {}
    for side, text in ("right", lines), ("left", mirrored(lines)):
        parser = make_parser("branch")
        notes = parser.train([sentence(line) for line in text], []).notes
        assert notes["direction"] == side
        assert notes["direction_evidence"]["gap"] == (7 if side == "right" else -7)
        spans[side] = parser.parse([sentence("a b c")])[0].spans()
    assert spans == {"right": [(0, 3), (1, 3)], "left": [(0, 3), (0, 2)]}


def test_a_repeated_heading_counts_once():
    headings = [f"Supplementary figure {number}" for number in range(2000)]
    once, often = (Evidence.of(map(sentence, head_first(512) + headings[:n])) for n in (1, 2000))
    assert once == often


def test_short_fragments_do_not_outvote_whole_sentences():
    whole = [f"{line} {line[::-1]}s" for line in head_first(100)]
    assert Evidence.of(map(sentence, whole + mirrored(head_first(99)))).side == "right"


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("setting", ["len10_nopunct", "len40_nopunct"])
@pytest.mark.parametrize(("dataset", "side"), [("craft", "right"), ("ktb", "left")])
def test_real_text_is_read_rightly_even_if_it_is_mostly_headings(dataset, side, setting):
    corpus = load_corpus(f"dataset={dataset}", f"setting={setting}")
    assert Evidence.of(corpus.train).side == side


def inflected():
    """Head-final with suffixes: the last words are many, but all end alike."""
    rng = random.Random(0)
    stems = [f"{a}{b}" for a in "abcdefgh" for b in "klmnopqr"]
    return [f"{rng.choice(stems)} {rng.choice(stems)}{rng.choice(stems)}di" for _ in range(600)]


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        (head_first(499), "fewer than 500 different sentences"),
        ([], "fewer than 500 different sentences"),
        ([*head_first(512), *mirrored(head_first(512))], "about equally common"),
        (inflected(), "point different ways"),
    ],
)
def test_weak_evidence_is_called_weak_unless_the_direction_is_given(lines, doubt, caplog):
    text = [sentence(line) for line in lines]
    side, notes = choose_direction("left", text)
    assert (side, notes["direction"], notes["direction_given"]) == ("left", "left", True)
    assert "weak" not in caplog.text
    assert doubt in choose_direction("auto", text)[1]["direction_evidence"]["doubt"]
    assert doubt in caplog.text and "model.direction=" in caplog.text
