"""Plain text as trees without structure, cleaned by the same rules as the test set."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from treebench.data.text import TextSentence, read_text
from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.trees.forest import Forest, numbered
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, escape
from treebench.support.errors import TreebenchError
from treebench.support.files import place

_BLOCK_SENTENCES = 25_000


def clean_text(path: Path, cleaner: Cleaner) -> list[Cleaned]:
    treebank = cleaner.treebank
    mark_tag = (treebank.punctuation_tags or [NO_LABEL])[0]
    penn_marks = frozenset(cleaner.protocol.penn_marks) & cleaner.marks
    # The treebank's pattern for `word-lemma` would cut the text's hyphenated words.
    plain = dataclasses.replace(cleaner.source, word_pattern=None)
    cleaner = Cleaner(
        plain, cleaner.protocol, punctuation=cleaner.punctuation, annotated=cleaner.annotated
    )

    @cache
    def tag_of(form: str) -> str:
        if form in penn_marks:  # `$` is its own tag, and not every protocol takes it for a mark.
            return form
        return mark_tag if looks_like_punctuation(form) else NO_LABEL

    pool = []
    text = read_text(path, treebank.encoding, treebank.text_format, tagged=treebank.text_tags)
    sentences = (sentence for sentence in text if sentence.words)
    while True:
        lengths: list[int] = []
        given_tags: list[str] = []
        forms, words = numbered(chain.from_iterable(_next_block(sentences, lengths, given_tags)))
        if not lengths:
            break
        if treebank.text_tags:
            tag_types, tags = numbered(given_tags)
        else:
            tag_types, tag_of_form = numbered(map(tag_of, forms))
            tags = tag_of_form[words]
        bounds = np.cumsum([0, *lengths])
        roots = bounds[:-1], bounds[1:], np.full(len(lengths), len(tag_types))
        types = list(map(escape, forms)), [*map(escape, tag_types), ""]
        pool += cleaner.clean(Forest(*types, bounds, words, tags, *roots))
    if not pool:
        raise TreebenchError(f"{place(path, 1)}: the file holds no sentence")
    return pool


def _next_block(
    sentences: Iterable[TextSentence], lengths: list[int], tags: list[str]
) -> Iterator[Sequence[str]]:
    """The words of the next block of sentences, whose lengths and tags go into the two lists.

    Words that are numbered and dropped one sentence at a time never leave the processor's cache.
    """
    for sentence in islice(sentences, _BLOCK_SENTENCES):
        lengths.append(len(sentence.words))
        tags += sentence.tags
        yield sentence.words
