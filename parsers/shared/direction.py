"""Which way a language branches, read from its raw text.

Function words are common, and stand at the head's edge of a phrase. So the edge of the sentence
that has the commoner words is the side of the heads, and phrases grow away from it.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from statistics import median_low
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
    """In bits. A positive gap speaks for right-branching, and a negative one for left."""

    sentences: int
    first_word_bits: float
    """The mean surprisal of a sentence's first word, by the word's frequency in the whole text."""
    last_word_bits: float
    letter_gap: float
    """A second cue, for languages whose function words are affixes: how much more predictable
    a sentence's first two letters are than any word's, less the same for the last two."""

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> Self:
        mask = cache(mask_digits)
        spelt = (tuple(map(mask, _spelt_words(each))) for each in sentences)
        # Headings and other fragments mislead, as they lack function words. They are often repeated
        # and short, so each sentence counts once, and only the longer half shows its edges.
        texts = {words for words in spelt if len(words) > 1}
        median = median_low(map(len, texts)) if texts else 0
        longer = [words for words in texts if len(words) >= median]
        first, last = (Counter(words[edge] for words in longer) for edge in (0, -1))
        everywhere = Counter(chain.from_iterable(texts))
        at_start = _entropy(everywhere, slice(2)) - _entropy(first, slice(2))
        at_end = _entropy(everywhere, slice(-2, None)) - _entropy(last, slice(-2, None))
        first_bits, last_bits = (_mean_surprisal(edge, everywhere) for edge in (first, last))
        return cls(len(texts), first_bits, last_bits, at_start - at_end)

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
            return f"it rests on fewer than {_FEWEST_SENTENCES} different sentences"
        if abs(self.gap) < _LEAST_GAP:
            return "first and last words are about equally common"
        if self.gap * self.letter_gap < 0:
            return "the words and their letters point different ways"
        return None


def choose_direction(choice: Choice, sentences: Sequence[Sentence]) -> tuple[Side, dict[str, Any]]:
    """The user's direction or else the text's, and the notes that a run records. It is logged."""
    evidence = Evidence.of(sentences)
    side = evidence.side if choice == "auto" else choice
    log.info(
        "the text reads as %s-branching: its first words carry %.2f bits each, its last %.2f",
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


def _mean_surprisal(words: Counter[str], text: Counter[str]) -> float:
    count, size = words.total(), text.total()
    return math.fsum(n / count * math.log2(size / text[word]) for word, n in words.items())


def _entropy(words: Counter[str], letters: slice) -> float:
    parts: Counter[str] = Counter()
    for word, count in words.items():
        parts[word[letters]] += count
    return _mean_surprisal(parts, parts)
