"""From a treebank's tree to a prepared one, its words still as they are spelt.

`docs/data.md` lists the steps.
"""

import re
from functools import cache, partial
from itertools import compress

from treebench.data.protocols import Protocol
from treebench.data.treebanks.options import Treebank
from treebench.data.trees.tree import TRACE_TAG, Tree, base_label, escape

Cleaned = tuple[str | None, str | None]
"""One tree as a line, with punctuation and without. None where it is left out."""

REMOVED_TAG = "*NULL*"
"""In an annotated line, the tag of a null element that the prepared tree lacks."""

_ESCAPED = re.compile(r"\\([()])")


class Cleaner:
    """One protocol's rules for one treebank."""

    def __init__(self, treebank: Treebank, protocol: Protocol, *, annotated: bool = False) -> None:
        """With `annotated`, trees keep their unary chains, function tags and null elements."""
        self.source = treebank
        self.treebank = treebank = treebank.under(protocol)
        self.protocol = protocol
        self.annotated = annotated
        self.dropped = frozenset(treebank.drop_labels)
        self.marks = frozenset(treebank.punctuation_tags or ())
        self.null_word = re.compile(treebank.null_words) if treebank.null_words else None
        self.word_pattern = re.compile(treebank.word_pattern) if treebank.word_pattern else None
        self.cut = cache(partial(base_label, ends=protocol.label_ends))
        is_exact = protocol.trusts_published_marks and treebank.download is not None
        self._is_mark = cache(
            lambda tag: tag in self.marks or (not is_exact and self.cut(tag) in self.marks)
        )

    def punctuation_tags(self, lines: list[str]) -> frozenset[str]:
        """The tags of marks, as they are written in these cleaned lines."""
        return frozenset(map(self.cut, self.marks))

    def kept(self, tree: Tree) -> tuple[list[bool], list[bool]]:
        """Which tokens stay in a setting with punctuation, and which in one without."""
        with_marks = [tag not in self.dropped for tag in tree.tags]
        if self.null_word:
            is_null = self.null_word.fullmatch
            with_marks = [k and not is_null(w) for k, w in zip(with_marks, tree.words, strict=True)]
        marks = map(self._is_mark, tree.tags)
        without = [k and not is_mark for k, is_mark in zip(with_marks, marks, strict=True)]
        for start, end, label in tree.brackets:
            if label in self.dropped:
                with_marks[start:end] = without[start:end] = [False] * (end - start)
            elif label in self.marks:
                without[start:end] = [False] * (end - start)
        return with_marks, without

    def lines(self, tree: Tree) -> Cleaned:
        with_marks, without = self.kept(tree)
        if not any(with_marks if self.protocol.keeps_bare_punctuation else without):
            return None, None
        shape = self._annotate if self.annotated else self._prepare
        tree = self._relabel(tree) if not self.annotated else tree
        line = str(shape(tree, with_marks))
        if without == with_marks:
            return line, line
        return line, str(shape(tree, without)) if any(without) else None

    def collapse(self, tree: Tree) -> Tree:
        keep_tags = self.protocol.keeps_tags
        if not (self.protocol.repeats_script_faults and tree.has_unary_root()):
            return tree.collapsed(keep_tags=keep_tags)
        # The paper's English script leaves the root out of the chain beneath it.
        below = Tree(tree.words, tree.tags, tree.brackets[1:]).collapsed(keep_tags=keep_tags)
        return Tree(below.words, below.tags, (tree.brackets[0], *below.brackets))

    def _relabel(self, tree: Tree) -> Tree:
        cut, brackets = self.cut, tree.brackets
        if not self.protocol.keeps_annotation:
            brackets = tuple([(start, end, cut(label)) for start, end, label in brackets])
        return Tree(self._words(tree), tuple(map(cut, tree.tags)), brackets)

    def _prepare(self, tree: Tree, kept: list[bool]) -> Tree:
        tree = tree.keeping(kept).unwrapped()
        return self._untwin(tree) if self.protocol.keeps_annotation else self.collapse(tree)

    def _annotate(self, tree: Tree, kept: list[bool]) -> Tree:
        """The outer bracket stays, as only the reader knows whether null elements count."""
        words, tags, brackets = (
            list(self._words(tree)),
            list(map(self.cut, tree.tags)),
            list(tree.brackets),
        )
        shown = list(kept)
        for position in compress(range(len(tree)), self._nulls(tree)):
            if not kept[position]:
                if tags[position] != TRACE_TAG:  # (NP *pro*) has a phrase's label for a tag.
                    brackets.append((position, position + 1, tree.tags[position]))
                words[position], tags[position] = tree.words[position], REMOVED_TAG
                shown[position] = True
        brackets.sort(key=lambda bracket: (bracket[0], -bracket[1]))
        return self._untwin(Tree(tuple(words), tuple(tags), tuple(brackets)).keeping(shown))

    def _nulls(self, tree: Tree) -> list[bool]:
        """The null elements that are part of the sentence, and not of metadata."""
        nulls = [
            tag == TRACE_TAG
            or bool(tag not in self.dropped and self.null_word and self.null_word.fullmatch(word))
            for word, tag in zip(tree.words, tree.tags, strict=True)
        ]
        for start, end, label in tree.brackets:
            if label in self.dropped:
                nulls[start:end] = [False] * (end - start)
        return nulls

    def _untwin(self, tree: Tree) -> Tree:
        """`(N dogs (lemma dog))` is read as a bracket N over a tag N. One of them is enough."""
        if not self.treebank.multiword_leaves:
            return tree
        brackets = [
            (start, end, label)
            for start, end, label in tree.brackets
            if end - start > 1 or self.cut(label) != self.cut(tree.tags[start])
        ]
        return Tree(tree.words, tree.tags, tuple(brackets))

    def _words(self, tree: Tree) -> tuple[str, ...]:
        if self.word_pattern or self.treebank.backslash_escapes:
            return tuple(map(self._word, tree.words))
        return tree.words

    def _word(self, leaf: str) -> str:
        if self.word_pattern and (match := self.word_pattern.fullmatch(leaf)):
            leaf = match[1] or leaf
        return escape(_ESCAPED.sub(r"\1", leaf)) if "\\" in leaf else leaf
