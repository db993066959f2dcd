"""From a treebank's tree to a prepared one. `docs/data.md` lists the steps."""

import re
from functools import cache

from treebench.data.brackets import UNTAGGED, Syntax, escape
from treebench.data.tree import Tree
from treebench.data.treebank import ProtocolName, Treebank
from treebench.data.vocabulary import normalise

_LABEL_ENDS = {"acl2020": re.compile("[-_=]"), "corrected": re.compile("[-_=;{]")}
_ESCAPED = re.compile(r"\\([()])")


class Cleaner:
    """One protocol's rules for one treebank."""

    def __init__(self, treebank: Treebank, protocol: ProtocolName) -> None:
        treebank = treebank.under(protocol)
        self.treebank = treebank
        self.is_corrected = protocol == "corrected"
        self.dropped = frozenset(treebank.drop_labels)
        self.marks = frozenset(treebank.punctuation_tags or ())
        self.null_word = re.compile(treebank.null_words) if treebank.null_words else None
        self.word_pattern = re.compile(treebank.word_pattern) if treebank.word_pattern else None
        self.label_end = _LABEL_ENDS[protocol]
        self.cut = cache(self._cut)
        self.syntax = Syntax(
            bare_words=treebank.multiword_leaves,
            escapes=treebank.backslash_escapes,
            may_be_empty=self.dropped,
        )

    def kept(self, tree: Tree) -> tuple[list[bool], list[bool]]:
        """Which tokens stay in a setting with punctuation, and which in one without."""
        with_marks = [tag not in self.dropped for tag in tree.tags]
        if self._is_spared_list(tree):
            return with_marks, with_marks
        if self.null_word:
            is_null = self.null_word.fullmatch
            with_marks = [k and not is_null(w) for k, w in zip(with_marks, tree.words, strict=True)]
        without = [
            k and tag not in self.marks for k, tag in zip(with_marks, tree.tags, strict=True)
        ]
        for start, end, label in tree.brackets:
            if label in self.dropped:
                with_marks[start:end] = without[start:end] = [False] * (end - start)
            elif label in self.marks:
                without[start:end] = [False] * (end - start)
        return with_marks, without

    def clean(self, tree: Tree) -> tuple[Tree | None, Tree | None]:
        """The tree with punctuation and without. None where no word is left."""
        if self.treebank.multiword_leaves:
            tree = _tag_bare_words(tree)
        with_marks, without = self.kept(tree)
        if not any(without if self.is_corrected else with_marks):
            return None, None
        words = tree.words
        if self.word_pattern or self.treebank.backslash_escapes:
            words = tuple(map(self._word, words))
        cut, is_corrected = self.cut, self.is_corrected
        tree = Tree(
            tuple([normalise(word, is_corrected) for word in words]),
            tuple(map(cut, tree.tags)),
            tuple([(start, end, cut(label)) for start, end, label in tree.brackets]),
        )
        return (
            self._collapse(tree.keeping(with_marks).unwrapped()),
            self._collapse(tree.keeping(without).unwrapped()) if any(without) else None,
        )

    def _is_spared_list(self, tree: Tree) -> bool:
        """The paper's Keyaki script keeps a top constituent labelled LST, and its punctuation."""
        is_paper_keyaki = self.treebank.layout == "keyaki" and not self.is_corrected
        return is_paper_keyaki and len(tree.brackets) > 1 and tree.brackets[1][::2] == (0, "LST")

    def _word(self, leaf: str) -> str:
        if self.word_pattern and (match := self.word_pattern.fullmatch(leaf)):
            leaf = match[1] or leaf
        return escape(_ESCAPED.sub(r"\1", leaf))

    def _cut(self, label: str) -> str:
        """`NP-SBJ` becomes `NP`. A label such as `-LRB-`, of which nothing would be left, stays."""
        return self.label_end.split(label, maxsplit=1)[0] or label

    def _collapse(self, tree: Tree) -> Tree:
        if self.is_corrected or self.treebank.layout == "keyaki" or not tree.has_unary_root():
            return tree.collapsed(keep_tags=self.is_corrected)
        # The paper's English script leaves the root out of the chain beneath it.
        below = Tree(tree.words, tree.tags, tree.brackets[1:]).collapsed(keep_tags=False)
        return Tree(below.words, below.tags, (tree.brackets[0], *below.brackets))


def _tag_bare_words(tree: Tree) -> Tree:
    """Give each word of a leaf such as `(person Ada Lovelace)` the leaf's label as its tag."""
    parents = [UNTAGGED] * len(tree)
    for start, end, label in tree.brackets:
        parents[start:end] = [label] * (end - start)
    tags = tuple([tag or parent or "X" for tag, parent in zip(tree.tags, parents, strict=True)])
    return Tree(tree.words, tags, tree.brackets)
