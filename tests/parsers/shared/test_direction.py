"""Reading a language's direction from its text, and the baseline that follows it."""

import random

import pytest

from tests.helpers import make_parser, sentence
from treebench.data.trees.tree import Sentence
from treebench.parsers.shared.direction import Evidence, choose_direction


def head_first(count):
    """Two function words begin the sentences, and 64 content words end them."""
    nouns = [first + second for first in "abcdefgh" for second in "klmnopqr"]
    return [f"{('the', 'A')[n % 2]} {nouns[n % 64]}" for n in range(count)]


def mirrored(lines):
    return [line[::-1] for line in lines]


def test_the_entropies_are_those_of_the_words_as_spelt_without_marks():
    lines = [f", {line.upper() if n % 3 else line} ." for n, line in enumerate(head_first(512))]
    text = [sentence(line) for line in [*lines, "alone ."]]
    hidden = [Sentence(("[unk]",) * len(s), s.tags, s.punctuation, s.words) for s in text]
    evidence = Evidence.of(hidden)
    assert (evidence.sentences, evidence.first_word_bits, evidence.last_word_bits) == (512, 1, 6)
    assert (evidence.side, evidence.doubt) == ("right", None)


def test_mirrored_text_flips_the_direction_and_the_baseline():
    lines, spans = head_first(512), {}
    for side, text in ("right", lines), ("left", mirrored(lines)):
        parser = make_parser("branch")
        notes = parser.train([sentence(line) for line in text], []).notes
        assert notes["direction"] == side
        assert notes["direction_evidence"]["gap"] == (5 if side == "right" else -5)
        spans[side] = parser.parse([sentence("a b c")])[0].spans()
    assert spans == {"right": [(0, 3), (1, 3)], "left": [(0, 3), (0, 2)]}


def inflected():
    """Head-final with suffixes: the last words are many, but all end alike."""
    rng = random.Random(0)
    stems = [f"{a}{b}" for a in "abcdefgh" for b in "klmnopqr"]
    return [f"{rng.choice(stems)} {rng.choice(stems)}{rng.choice(stems)}di" for _ in range(600)]


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        (head_first(499), "fewer than 500 sentences"),
        ([], "fewer than 500 sentences"),
        ([*head_first(512), *mirrored(head_first(512))], "about equally predictable"),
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
