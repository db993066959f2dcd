"""From a treebank's tree to a prepared one, with its words still as they are spelt.

`docs/data.md` lists the steps. `tests/data/oracle.py` takes them for one tree at a time.
"""

import re
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from treebench.data.protocols import CORRECTED, Protocol
from treebench.data.treebanks.options import Treebank
from treebench.data.trees.forest import Forest, Mask
from treebench.data.trees.tree import TRACE_TAG, base_label, escape

REMOVED_TAG = "*NULL*"
"""In an annotated line, the tag of a null element that the prepared tree lacks."""

_ESCAPED = re.compile(r"\\([()])")


class Cleaned(NamedTuple):
    """One sentence after cleaning. Tokens are joined by spaces."""

    line: str
    """The tree as `Forest.templates` writes it, or with its words if it is annotated. Empty if
    cleaning leaves the sentence out."""
    forms: str
    """The tokens of that tree."""
    marks: str
    """The sentence's punctuation, whether or not the tree has it."""
    key: str
    """The words that `corrected` keeps. Splits are drawn by these, so no protocol moves one."""


class Cleaner:
    """One protocol's rules for one treebank."""

    def __init__(
        self, treebank: Treebank, protocol: Protocol, *, punctuation: bool, annotated: bool = False
    ) -> None:
        """With `annotated`, trees keep their unary chains, function tags and null elements."""
        self.source = treebank
        self.treebank = treebank = treebank.under(protocol)
        self.protocol, self.punctuation, self.annotated = protocol, punctuation, annotated
        self.dropped = frozenset(treebank.drop_labels)
        self.marks = marks = frozenset(treebank.punctuation_tags or ())
        self.cut = cut = cache(partial(base_label, ends=protocol.label_ends))
        self.is_mark_tag = cache(lambda tag: tag in marks or cut(tag) in marks)
        null_word = re.compile(treebank.null_words) if treebank.null_words else None
        self.is_null = cache(lambda leaf: bool(null_word and null_word.fullmatch(leaf)))
        self._word_pattern = re.compile(treebank.word_pattern) if treebank.word_pattern else None
        self._word = cache(self._word_in)

        self.reference = self
        """The cleaner whose words are a sentence's `key`."""
        if treebank != self.source.under(CORRECTED) or protocol.label_ends != CORRECTED.label_ends:
            self.reference = type(self)(self.source, CORRECTED, punctuation=False)

    def punctuation_tags(self, lines: list[str]) -> frozenset[str]:
        """The tags of marks, as they are written in these cleaned lines."""
        return frozenset(map(self.cut, self.marks))

    def kept(self, forest: Forest) -> tuple[Mask, Mask]:
        """Which tokens stay in a setting with punctuation, and which in one without."""
        dropped_tags, dropped_phrases = forest.labels_where(self.dropped.__contains__)
        with_marks = ~(dropped_tags | forest.covered_by(dropped_phrases))
        if self.treebank.null_words:
            with_marks &= ~forest.words_where(self.is_null)
        mark_tags, _ = forest.labels_where(self.is_mark_tag)
        _, mark_phrases = forest.labels_where(self.marks.__contains__)
        return with_marks, with_marks & ~mark_tags & ~forest.covered_by(mark_phrases)

    def with_bare_words(self, forest: Forest) -> Forest:
        """Each leaf as the word within it, without any lemma or backslash."""
        if not (self._word_pattern or self.treebank.backslash_escapes):
            return forest
        return replace(forest, word_types=list(map(self._word, forest.word_types)))

    def clean(self, source: Forest) -> list[Cleaned]:
        with_marks, without = self.kept(source)
        if not self.protocol.keeps_bare_punctuation:
            with_marks = with_marks & source.to_tokens(source.count_by_tree(without) > 0)
        kept = with_marks if self.punctuation else without
        forest = self.with_bare_words(source)
        lines = self._annotate(source, kept) if self.annotated else self._prepare(forest, kept)
        keys = forms = forest.sentences(kept)
        reference = self.reference
        in_key = without if reference is self else reference.kept(source)[1]
        if (in_key != kept).any() or reference.treebank.word_pattern != self.treebank.word_pattern:
            keys = reference.with_bare_words(source).sentences(in_key)
        return list(map(Cleaned, lines, forms, forest.sentences(with_marks & ~without), keys))

    def collapse(self, forest: Forest) -> Forest:
        # The paper's English script leaves the root out of the chain beneath it.
        spare_root = self.protocol.repeats_script_faults
        return forest.collapsed(keep_tags=self.protocol.keeps_tags, spare_root=spare_root)

    def _prepare(self, forest: Forest, kept: Mask) -> list[str]:
        if not self.protocol.keeps_annotation:
            forest = replace(forest, label_types=list(map(self.cut, forest.label_types)))
            return self.collapse(forest.keeping(kept).unwrapped()).templates()
        forest = self._cut_tags(forest).keeping(kept).unwrapped()
        return self._without_repeated_tags(forest).templates()

    def _annotate(self, source: Forest, kept: Mask) -> list[str]:
        """The annotated trees. Each keeps its outer bracket until `Corpus.annotated` reads it."""
        is_trace, _ = source.labels_where(TRACE_TAG.__eq__)
        dropped_tags, dropped_phrases = source.labels_where(self.dropped.__contains__)
        is_null = is_trace | (source.words_where(self.is_null) & ~dropped_tags)
        is_null &= ~kept & ~source.covered_by(dropped_phrases)
        is_null &= source.to_tokens(source.count_by_tree(kept) > 0)

        forest = self._cut_tags(self.with_bare_words(source))
        # (NP *pro*) has a phrase's label for a tag, so it becomes (NP (*NULL* *pro*)).
        new = np.flatnonzero(is_null & ~forest.labels_where(TRACE_TAG.__eq__)[0])
        at = np.searchsorted(forest.starts, new, "right")
        forest = Forest(
            [*forest.word_types, *map(escape, source.word_types)],
            [*forest.label_types, REMOVED_TAG],
            forest.bounds,
            np.where(is_null, source.words + len(forest.word_types), forest.words),
            np.where(is_null, len(forest.label_types), forest.tags),
            np.insert(forest.starts, at, new),
            np.insert(forest.ends, at, new + 1),
            np.insert(forest.labels, at, source.tags[new]),
        )
        return self._without_repeated_tags(forest.keeping(kept | is_null)).lines()

    def _cut_tags(self, forest: Forest) -> Forest:
        """Cut the tags of words, and leave the labels of phrases whole."""
        types = forest.label_types
        both = [*types, *map(self.cut, types)]
        return replace(forest, label_types=both, tags=forest.tags + len(types))

    def _without_repeated_tags(self, forest: Forest) -> Forest:
        """`(N dogs (lemma dog))` is read as a bracket N over a tag N. One of them is enough."""
        if not self.treebank.multiword_leaves:
            return forest
        cut = np.array(list(map(self.cut, forest.label_types)), object)
        differs = cut[forest.labels] != cut[forest.tags[forest.starts]]
        return forest.with_brackets(differs | (forest.ends - forest.starts > 1))

    def _word_in(self, leaf: str) -> str:
        if self._word_pattern and (match := self._word_pattern.fullmatch(leaf)):
            leaf = match[1] or leaf
        return escape(_ESCAPED.sub(r"\1", leaf)) if "\\" in leaf else leaf
