"""Which way a language branches, read from its raw text.

Function words are few, and stand at the head's edge of a phrase. So the edge of the sentence at
which the text is more predictable is the side of the heads, and phrases grow away from it.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any, Literal, Self

from treebench.data.trees.tree import Sentence
from treebench.data.vocabulary import mask_digits

log = logging.getLogger(__name__)

Side = Literal["left", "right"]
Choice = Literal["auto", "left", "right"]

_FEWEST_SENTENCES = 500
_LEAST_GAP = 0.5
"""In bits. With fewer sentences or a smaller gap, the evidence is called weak."""


@dataclass(frozen=True)
class Evidence:
    """Entropies in bits. A positive gap speaks for right-branching, and a negative one for left."""

    sentences: int
    first_word_bits: float
    last_word_bits: float
    letter_gap: float
    """A second cue, for languages whose function words are affixes: how much more predictable
    a sentence's first two letters are than any word's, less the same for the last two."""

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> Self:
        texts = [words for words in map(_spelt_words, sentences) if len(words) > 1]
        first, last = (_counted(words[edge] for words in texts) for edge in (0, -1))
        everywhere = _counted(chain.from_iterable(texts))
        at_start = _entropy(everywhere, slice(2)) - _entropy(first, slice(2))
        at_end = _entropy(everywhere, slice(-2, None)) - _entropy(last, slice(-2, None))
        return cls(len(texts), _entropy(first), _entropy(last), at_start - at_end)

    @property
    def gap(self) -> float:
        return self.last_word_bits - self.first_word_bits

    @property
    def side(self) -> Side:
        return "right" if self.gap > 0 else "left"

    @property
    def doubt(self) -> str | None:
        """Why the evidence is weak, if it is."""
        if self.sentences < _FEWEST_SENTENCES:
            return f"it rests on fewer than {_FEWEST_SENTENCES} sentences"
        if abs(self.gap) < _LEAST_GAP:
            return "first and last words are about equally predictable"
        if self.gap * self.letter_gap < 0:
            return "the words and their letters point different ways"
        return None


def choose_direction(choice: Choice, sentences: Sequence[Sentence]) -> tuple[Side, dict[str, Any]]:
    """The user's direction or else the text's, and the notes that a run records. It is logged."""
    evidence = Evidence.of(sentences)
    side = evidence.side if choice == "auto" else choice
    log.info(
        "the text reads as %s-branching: its first words have %.2f bits of entropy, its last %.2f",
        evidence.side,
        evidence.first_word_bits,
        evidence.last_word_bits,
    )
    if choice != "auto":
        log.info("taking it as %s-branching, as model.direction says", side)
    elif evidence.doubt:
        log.warning(
            "the evidence for %s-branching is weak, as %s; if you know the language, pass "
            "model.direction=right (verb before object) or model.direction=left (verb last)",
            side,
            evidence.doubt,
        )
    return side, {
        "direction": side,
        "direction_given": choice != "auto",
        "direction_evidence": {
            **vars(evidence),
            "gap": evidence.gap,
            "side": evidence.side,
            "doubt": evidence.doubt,
        },
    }


def _spelt_words(sentence: Sentence) -> list[str]:
    is_word = (not is_mark for is_mark in sentence.punctuation)
    return list(compress(sentence.forms or sentence.words, is_word))


def _counted(forms: Iterable[str]) -> Counter[str]:
    words: Counter[str] = Counter()
    for form, count in Counter(forms).items():
        words[mask_digits(form)] += count
    return words


def _entropy(words: Counter[str], letters: slice = slice(None)) -> float:
    parts: Counter[str] = Counter()
    for word, count in words.items():
        parts[word[letters]] += count
    total = parts.total()
    return math.fsum(count / total * math.log2(total / count) for count in parts.values())
