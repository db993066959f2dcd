"""From sentences to the numbered words that the grammars generate. Marks are left out."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple, Self

import numpy as np

from treebench.data.trees.punctuation import words_of
from treebench.data.trees.tree import Sentence
from treebench.data.vocabulary import UNKNOWN, mask_digits
from treebench.parsers.lean_pcfg.chart import Bounds
from treebench.parsers.shared.numbering import Ids, Keys

_FEWEST_WITH_ENDING = 10
"""Rare tokens that must share an ending for it to be a class."""


class Text(NamedTuple):
    words: Ids
    bounds: Bounds

    def take(self, sentences: Keys) -> "Text":
        starts = self.bounds[sentences]
        lengths = self.bounds[sentences + 1] - starts
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        tokens = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)
        return Text(self.words[tokens], bounds)


def spelt_words(sentence: Sentence) -> Sequence[str]:
    forms = sentence.forms or sentence.words
    return list(compress(forms, words_of(sentence))) if any(sentence.punctuation) else forms


class Lexicon:
    """Words in lower case with digits as `N`, and classes such as `[-ed]` for the rare ones."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.numbers = {symbol: number for number, symbol in enumerate(symbols)}

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], min_count: int) -> Self:
        words: Counter[str] = Counter()
        for form, count in Counter(chain.from_iterable(sentences)).items():
            words[mask_digits(form)] += count
        endings: Counter[str] = Counter()
        for word, count in words.items():
            if count < min_count:
                endings[_ending(word)] += count
        known = [word for word, count in words.items() if count >= min_count]
        classes = [ending for ending, count in endings.items() if count >= _FEWEST_WITH_ENDING]
        return cls(list(dict.fromkeys([UNKNOWN, *known, *classes])))

    def number(self, form: str) -> int:
        word = mask_digits(form)
        return self.numbers.get(word if word in self.numbers else _ending(word), 0)

    def text(self, sentences: Sequence[Sequence[str]]) -> Text:
        numbers = {form: self.number(form) for form in set(chain.from_iterable(sentences))}
        words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sentences)), np.int32)
        return Text(words, np.cumsum([0, *map(len, sentences)]))


def _ending(word: str) -> str:
    return f"[-{word[-2:]}]"
