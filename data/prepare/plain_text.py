"""Plain text as trees without structure, cleaned by the same rules as the test set."""

import dataclasses
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from treebench.data.text import read_text
from treebench.data.treebanks.cleaning import Cleaned, Cleaner
from treebench.data.trees.forest import Forest, numbered
from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import NO_LABEL, escape
from treebench.support.errors import TreebenchError
from treebench.support.files import place

_BLOCK_SENTENCES = 10_000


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
    sentences = ((words, tags) for _, words, tags in text if words)
    while block := list(islice(sentences, _BLOCK_SENTENCES)):
        forms, words = numbered([word for words, _ in block for word in words])
        if treebank.text_tags:
            tag_types, tags = numbered([tag for _, tags in block for tag in tags])
        else:
            tag_types, tag_of_form = numbered(list(map(tag_of, forms)))
            tags = tag_of_form[words]
        bounds = np.cumsum([0, *(len(words) for words, _ in block)])
        roots = bounds[:-1], bounds[1:], np.full(len(block), len(tag_types))
        types = list(map(escape, forms)), [*map(escape, tag_types), ""]
        pool += cleaner.clean(Forest(*types, bounds, words, tags, *roots))
    if not pool:
        raise TreebenchError(f"{place(path, 1)}: the file holds no sentence")
    return pool
