"""Sentences as flat arrays of word numbers, with the marks taken out."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treebench.data.tree import NO_LABEL, Sentence
from treebench.parsers.ccl.lexicon import UNSEEN

STOP, SKIPPED = -1, -2
"""A stop mark keeps its two neighbours from linking. A skipped mark leaves no trace."""


class Text(NamedTuple):
    words: NDArray[np.int32]
    after_stop: NDArray[np.bool_]
    bounds: NDArray[np.int64]
    """Sentence i is `words[bounds[i] : bounds[i + 1]]`. It may be empty."""

    def longest(self) -> int:
        return int(np.diff(self.bounds).max(initial=0))


@dataclass(frozen=True)
class Marks:
    """Which tokens are not words. The forms are in lower case."""

    stop_words: Collection[str]
    skipped_words: Collection[str]
    stop_tags: Collection[str]
    has_punctuation: bool
    """Whether the setting has. If not, what the treebank's cleaning left in counts as words."""

    def by_form(self, form: str) -> int | None:
        return STOP if form in self.stop_words else SKIPPED if form in self.skipped_words else None

    def of_punctuation(self, form: str, tag: str) -> int | None:
        """The kind of a token that is flagged as punctuation, unless it is to be read as a word."""
        kind = self.by_form(form)
        if tag == NO_LABEL:
            # Plain text lacks the stop tags. Keyaki's covers all marks but brackets and quotes.
            return kind or (STOP if self.stop_tags and _separates(form) else SKIPPED)
        if self.has_punctuation:
            return STOP if tag in self.stop_tags else kind or SKIPPED
        return kind


def _separates(form: str) -> bool:
    return all(unicodedata.category(mark) in ("Pd", "Po") and mark not in "\"'" for mark in form)


def encode(
    sentences: Sequence[Sentence], marks: Marks, numbers: dict[str, int], *, add_words: bool
) -> tuple[Text, NDArray[np.bool_]]:
    """The text, and which of all the tokens are in it. New words go into `numbers`, if asked."""
    tokens = list(chain.from_iterable(sentence.words for sentence in sentences))
    code_of = dict.fromkeys(tokens, UNSEEN)
    for token in code_of:
        form = token.lower()
        if kind := marks.by_form(form):
            code_of[token] = kind
        elif add_words:
            code_of[token] = numbers.setdefault(form, len(numbers) + 1)
        else:
            code_of[token] = numbers.get(form, UNSEEN)
    codes = np.fromiter(map(code_of.__getitem__, tokens), np.int32, len(tokens))

    flags = chain.from_iterable(sentence.punctuation for sentence in sentences)
    tags = list(chain.from_iterable(sentence.tags for sentence in sentences))
    kind_of = cache(marks.of_punctuation)
    for index in compress(range(len(tokens)), flags):
        if kind := kind_of(tokens[index].lower(), tags[index]):
            codes[index] = kind

    is_word = codes >= 0
    words_before = np.concatenate([[0], np.cumsum(is_word)])
    after_stop = np.zeros(words_before[-1] + 1, np.bool_)
    after_stop[words_before[:-1][codes == STOP]] = True
    bounds = words_before[np.cumsum([0, *(len(sentence.words) for sentence in sentences)])]
    return Text(codes[is_word], after_stop[:-1], bounds), is_word
