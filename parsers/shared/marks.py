"""Sentences as flat arrays of word numbers, with the marks taken out, for CCL and UPParse."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.punctuation import is_stop, put_back
from treebench.data.trees.tree import NO_LABEL, Sentence, Tree
from treebench.parsers.base import Parser
from treebench.parsers.shared.numbering import UNSEEN
from treebench.support.options import check_options

STOP, SKIPPED = -1, -2
"""A stop mark keeps its two neighbours from linking. A skipped mark leaves no trace."""


class Text(NamedTuple):
    words: NDArray[np.int32]
    after_stop: NDArray[np.bool_]
    bounds: NDArray[np.int64]
    """Sentence i is `words[bounds[i] : bounds[i + 1]]`. It may be empty."""

    def longest(self) -> int:
        return int(np.diff(self.bounds).max(initial=0))


class Marks:
    """Which tokens are not words. Forms are compared in lower case."""

    def __init__(
        self,
        stop_words: Collection[str],
        skipped_words: Collection[str],
        stop_tags: Collection[str],
        has_punctuation: bool,
        has_stops: bool,
    ) -> None:
        self.stop_words = {word.lower() for word in stop_words}
        self.skipped_words = {word.lower() for word in skipped_words}
        self.stop_tags = set(stop_tags)
        # In a setting without punctuation, whatever cleaning left in counts as words.
        self.has_punctuation = has_punctuation
        # Without stops, a stop mark is skipped like any other.
        self.has_stops = has_stops

    def by_form(self, form: str) -> int | None:
        return STOP if form in self.stop_words else SKIPPED if form in self.skipped_words else None

    def of_punctuation(self, form: str, tag: str) -> int | None:
        """`STOP` or `SKIPPED` for a token flagged as punctuation, or None if it is a word."""
        kind = self.by_form(form)
        # The lists decide about ASCII marks, and Unicode about those of other scripts.
        if self._is_stop_by_unicode(form):
            return STOP
        if tag == NO_LABEL:
            # Plain text lacks the stop tags. Keyaki's covers all marks but brackets and quotes.
            return kind or (STOP if self.stop_tags and _separates(form) else SKIPPED)
        if self.has_punctuation:
            return STOP if tag in self.stop_tags else kind or SKIPPED
        return kind

    def need_unicode(self, sentences: Iterable[Sentence]) -> bool:
        """Whether the sentences have a stop mark that neither the lists nor its tag make one."""
        marks = {
            each
            for s in sentences
            for each in compress(zip(s.words, s.tags, strict=True), s.punctuation)
        }
        return any(self._is_stop_by_unicode(w) and tag not in self.stop_tags for w, tag in marks)

    def _is_stop_by_unicode(self, form: str) -> bool:
        is_unlisted = not self.by_form(form) and not form.isascii()
        return self.has_punctuation and is_unlisted and is_stop(form)

    def encode(
        self, sentences: Sequence[Sentence], numbers: dict[str, int], *, add_words: bool = False
    ) -> tuple[Text, NDArray[np.bool_]]:
        """The text, and which of all the tokens are in it. If asked, new words join `numbers`."""
        tokens = list(chain.from_iterable(sentence.words for sentence in sentences))
        code_of = dict.fromkeys(tokens, UNSEEN)
        for token in code_of:
            form = token.lower()
            if kind := self.by_form(form):
                code_of[token] = kind
            elif add_words:
                code_of[token] = numbers.setdefault(form, len(numbers) + 1)
            else:
                code_of[token] = numbers.get(form, UNSEEN)
        codes = np.fromiter(map(code_of.__getitem__, tokens), np.int32, len(tokens))

        flags = chain.from_iterable(sentence.punctuation for sentence in sentences)
        tags = list(chain.from_iterable(sentence.tags for sentence in sentences))
        kind_of = cache(self.of_punctuation)
        for index in compress(range(len(tokens)), flags):
            if kind := kind_of(tokens[index].lower(), tags[index]):
                codes[index] = kind

        is_word = codes >= 0
        words_before = np.concatenate([[0], np.cumsum(is_word)])
        after_stop = np.zeros(words_before[-1] + 1, np.bool_)
        after_stop[words_before[:-1][codes == STOP]] = self.has_stops
        bounds = words_before[np.cumsum([0, *(len(sentence.words) for sentence in sentences)])]
        return Text(codes[is_word], after_stop[:-1], bounds), is_word


@dataclass(eq=False)
class MarkedTextParser(Parser):
    """A parser that reads words between stop marks. Its model's YAML file describes the options."""

    stops: bool
    stop_words: list[str]
    skipped_words: list[str]
    stop_tags: list[str]
    punctuation: bool

    revision = 2  # Stop marks are known in every script.
    postprocessing = "built_in"

    def __post_init__(self) -> None:
        check_options(self, "model.")
        self._marks = Marks(
            self.stop_words, self.skipped_words, self.stop_tags, self.punctuation, self.stops
        )
        self.numbers: dict[str, int] = {}

    def revision_on(self, train: Sequence[Sentence], test: Sequence[Sentence]) -> int:
        is_affected = self._marks.need_unicode([*train, *test])
        return 1 if self.revision == 2 and not is_affected else self.revision


def _separates(form: str) -> bool:
    return all(unicodedata.category(mark) in ("Pd", "Po") and mark not in "\"'" for mark in form)


def with_marks(
    sentences: Sequence[Sentence],
    is_word: NDArray[np.bool_],
    starts: NDArray[np.integer[Any]],
    ends: NDArray[np.integer[Any]],
    bounds: NDArray[np.int64],
) -> list[Tree]:
    """Trees over all tokens, from brackets that count only each sentence's words.

    Sentence i has the brackets from `bounds[i]` to `bounds[i + 1]`, in the order of a `Tree`.
    """
    brackets = tuple(zip(starts.tolist(), ends.tolist(), repeat(NO_LABEL)))
    flags = is_word.tolist()
    trees = []
    offset = 0
    for sentence, (first, last) in zip(sentences, pairwise(bounds.tolist()), strict=True):
        tree = Tree(sentence.words, sentence.tags, brackets[first:last])
        kept = flags[offset : offset + len(sentence.words)]
        offset += len(kept)
        # `put_back` reads only the brackets, which so far count words and not tokens.
        trees.append(tree if all(kept) else put_back(tree, sentence, kept))
    return trees
