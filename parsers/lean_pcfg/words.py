"""From sentences to the numbered words that the grammars generate. Marks are left out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.punctuation import words_of
from treebench.data.trees.tree import Sentence
from treebench.data.vocabulary import UNKNOWN, mask_digits
from treebench.parsers.shared.numbering import Ids, Keys

_MOST_WORDS = 10_000
"""However long the text, a grammar reads too few sentences to learn about more."""
_FEWEST_IN_CLASS = 10
"""Rare tokens that must share an ending for it to be a class."""
_JOINERS = frozenset("-‐‑/·・'’")
"""These marks stand within a compound, and not at the edge of a phrase."""


class Text(NamedTuple):
    """Sentence i is `words[bounds[i] : bounds[i + 1]]`."""

    words: Ids
    after_mark: NDArray[np.bool_]
    """Whether a mark stands between this word and the one before it."""
    bounds: Keys

    @property
    def sentences(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Keys:
        return np.diff(self.bounds)

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))


class Lexicon:
    """Words in lower case with digits as `N`, and for the rare ones classes such as `[-ed]`.

    It goes by a token's own spelling, and not by the protocol's vocabulary.
    """

    def __init__(self, symbols: Sequence[str]) -> None:
        self.numbers = {symbol: number for number, symbol in enumerate(symbols)}

    @classmethod
    def of(cls, sentences: Iterable[Sentence], min_count: int) -> Self:
        words: Counter[str] = Counter()
        for form, count in Counter(chain.from_iterable(map(spelt_words, sentences))).items():
            words[mask_digits(form)] += count
        known = {word: n for word, n in words.most_common(_MOST_WORDS) if n >= min_count}
        endings: Counter[str] = Counter()
        for word, count in words.items():
            if word not in known:
                endings[_ending(word)] += count
        classes = [name for name, n in endings.most_common(_MOST_WORDS) if n >= _FEWEST_IN_CLASS]
        return cls(list(dict.fromkeys([UNKNOWN, *known, *classes])))

    def number(self, form: str) -> int:
        word = mask_digits(form)
        return self.numbers.get(word if word in self.numbers else _ending(word), 0)

    def text(self, sentences: Sequence[Sentence]) -> Text:
        forms = chain.from_iterable(map(spelt_words, sentences))
        words = np.fromiter(map(cache(self.number), forms), np.int32)
        after_mark = np.fromiter(chain.from_iterable(map(_after_mark, sentences)), np.bool_)
        return Text(words, after_mark, np.cumsum([0, *map(word_count, sentences)]))


def word_count(sentence: Sentence) -> int:
    return sentence.punctuation.count(False) or len(sentence)


def spelt_words(sentence: Sentence) -> Iterable[str]:
    forms = sentence.forms or sentence.words
    return compress(forms, words_of(sentence)) if any(sentence.punctuation) else forms


def _after_mark(sentence: Sentence) -> list[bool]:
    if not any(sentence.punctuation):
        return [False] * len(sentence)
    flags, is_after = [], False
    for form, is_word in zip(sentence.forms or sentence.words, words_of(sentence), strict=True):
        if is_word:
            flags.append(is_after)
        is_after = not is_word and (is_after or form not in _JOINERS)
    return [False, *flags[1:]]


def _ending(word: str) -> str:
    return f"[-{word[-2:]}]"
