"""Sentences as flat arrays of word numbers, with the marks taken out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treebench.data.tree import Sentence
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
    all_punctuation: bool
    """Whether every token that the dataset calls punctuation is a mark, whatever its form."""


def encode(
    sentences: Sequence[Sentence], marks: Marks, numbers: dict[str, int], *, add_words: bool
) -> tuple[Text, NDArray[np.bool_]]:
    """The text, and which of all the tokens are in it. New words go into `numbers`, if asked."""
    tokens = list(chain.from_iterable(sentence.words for sentence in sentences))
    code_of = dict.fromkeys(tokens, UNSEEN)
    for token in code_of:
        form = token.lower()
        if form in marks.stop_words:
            code_of[token] = STOP
        elif form in marks.skipped_words:
            code_of[token] = SKIPPED
        elif add_words:
            code_of[token] = numbers.setdefault(form, len(numbers) + 1)
        else:
            code_of[token] = numbers.get(form, UNSEEN)
    codes = np.fromiter(map(code_of.__getitem__, tokens), np.int32, len(tokens))

    if marks.all_punctuation:
        flags = chain.from_iterable(sentence.punctuation for sentence in sentences)
        flagged = np.flatnonzero(np.fromiter(flags, np.bool_, len(tokens)))
        tags = list(chain.from_iterable(sentence.tags for sentence in sentences))
        has_stop_tag = np.array([tags[at] in marks.stop_tags for at in flagged.tolist()], np.bool_)
        codes[flagged] = np.where(has_stop_tag | (codes[flagged] == STOP), STOP, SKIPPED)

    is_word = codes >= 0
    words_before = np.concatenate([[0], np.cumsum(is_word)])
    after_stop = np.zeros(words_before[-1] + 1, np.bool_)
    after_stop[words_before[:-1][codes == STOP]] = True
    bounds = words_before[np.cumsum([0, *map(len, sentences)])]
    return Text(codes[is_word], after_stop[:-1], bounds), is_word
