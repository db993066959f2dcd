"""Sentences and trees.

A span (start, end) covers tokens start … end − 1, counted from 0, everywhere in treebench.
A tree is a flat list of such spans, so nothing that handles one needs recursion.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress
from typing import Any, Self

Span = tuple[int, int]
Bracket = tuple[int, int, str]
"""Start, end and label."""

NO_LABEL = "X"
TRACE_TAG = "-NONE-"
"""The tag of a null element."""
WRAPPERS = ("", "ROOT", "TOP")
"""Labels of an outer bracket that is no phrase."""

# ASCII, because a no-break or ideographic space may be part of a token.
_SPACE = re.compile(r"\s", re.ASCII)


def escape(token: str) -> str:
    """A token with its brackets spelt out, as they must be inside a tree."""
    return token.replace("(", "-LRB-").replace(")", "-RRB-")


def base_label(label: str, ends: str = "-_=;{") -> str:
    """A label without its function tags. One of which nothing would be left stays whole.

    >>> base_label("NP-SBJ-1"), base_label("-LRB-")
    ('NP', '-LRB-')
    """
    return re.split(f"[{re.escape(ends)}]", label, maxsplit=1)[0] or label


def _writable(text: str) -> str:
    return _SPACE.sub("_", escape(text))


@dataclass(frozen=True, slots=True)
class Tree:
    """Tagged words and the brackets above their tags, in the order in which the brackets open.

    A bracket may cover one word or repeat another's span. A lone word needs no bracket.
    """

    words: tuple[str, ...]
    tags: tuple[str, ...]
    brackets: tuple[Bracket, ...]

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        """The tree on one line: `(S (NP he) (VP runs))`.

        Within a word or label, brackets are escaped and white space becomes `_`.
        """
        labels = [label for _, _, label in self.brackets]
        content = "".join([*self.words, *self.tags, *labels])
        if content.isprintable() and not ("(" in content or ")" in content or " " in content):
            return self._line()
        return Tree(
            tuple(map(_writable, self.words)),
            tuple(map(_writable, self.tags)),
            tuple([(start, end, _writable(label)) for start, end, label in self.brackets]),
        )._line()

    def _repr_svg_(self) -> str:
        """The tree as Jupyter shows it."""
        import nltk  # It takes a second to import.

        return str(nltk.Tree.fromstring(str(self), leaf_pattern=r"[^ ()]+")._repr_svg_())

    def _line(self) -> str:
        parts = [f"({tag} {word})" for tag, word in zip(self.tags, self.words, strict=True)]
        for start, end, label in reversed(self.brackets):
            parts[start] = f"({label} {parts[start]}"
            parts[end - 1] += ")"
        return " ".join(parts)

    def spans(self) -> list[Span]:
        return [(start, end) for start, end, _ in self.brackets]

    def keeping(self, kept: Sequence[bool]) -> "Tree":
        """The tree over the chosen tokens. Brackets left empty go, and those left unary stay."""
        if all(kept):
            return self
        before = list(accumulate(kept, initial=0))
        brackets = [
            (before[start], before[end], label)
            for start, end, label in self.brackets
            if before[start] < before[end]
        ]
        return Tree(
            tuple(compress(self.words, kept)), tuple(compress(self.tags, kept)), tuple(brackets)
        )

    def collapsed(self, *, keep_tags: bool = True) -> "Tree":
        """Each unary chain as one node with the top label, or over one word with the word's tag."""
        tags = list(self.tags)
        brackets = []
        last_start = last_end = -1
        for bracket in self.brackets:
            start, end, label = bracket
            if start == last_start and end == last_end:
                continue
            last_start, last_end = start, end
            if end - start > 1:
                brackets.append(bracket)
            elif not keep_tags:
                tags[start] = label
        return Tree(self.words, tuple(tags), tuple(brackets))

    def unwrapped(self, wrappers: Collection[str] = WRAPPERS) -> "Tree":
        """The tree without an outer bracket or `ROOT` that only wraps a single child."""
        if self.brackets and self.brackets[0][2].upper() in wrappers and self.has_unary_root():
            return Tree(self.words, self.tags, self.brackets[1:])
        return self

    def has_unary_root(self) -> bool:
        if len(self.brackets) > 1:
            return self.brackets[1][:2] == self.brackets[0][:2]
        return len(self.brackets) == len(self.words) == 1

    def is_nested(self) -> bool:
        """Whether the brackets are in order, do not cross, and form one tree over all the words."""
        if not self.brackets:
            return len(self) == 1
        open_ends = [len(self)]
        last_start = 0
        for start, end, _ in self.brackets:
            if not last_start <= start < end <= len(self):
                return False
            while open_ends[-1] <= start:
                open_ends.pop()
            if end > open_ends[-1]:
                return False
            open_ends.append(end)
            last_start = start
        return self.brackets[0][:2] == (0, len(self))


@dataclass(frozen=True, slots=True)
class Sentence:
    """All that a parser may see: words, their tags, and which of them are punctuation."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    punctuation: tuple[bool, ...]
    forms: tuple[str, ...] = field(default=(), compare=False)
    """The tokens as the treebank or the user spells them. Empty if that is not known."""
    data: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Whatever `attach` has added, for a loss to use."""

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def of(cls, tree: Tree, punctuation_tags: Collection[str] = ()) -> Self:
        return cls(tree.words, tree.tags, tuple([tag in punctuation_tags for tag in tree.tags]))

    def attach(self, **data: Any) -> Self:
        """The same sentence with more `data`.

        >>> Sentence(("hi",), ("X",), (False,)).attach(weight=2).data["weight"]
        2
        """
        return replace(self, data={**self.data, **data})

    def keeping(self, kept: Sequence[bool]) -> "Sentence":
        return Sentence(
            tuple(compress(self.words, kept)),
            tuple(compress(self.tags, kept)),
            tuple(compress(self.punctuation, kept)),
            tuple(compress(self.forms, kept)),
        )

    def tree(self, spans: Iterable[Span]) -> Tree:
        """A prediction with these spans, given in any order. A missing root is added.

        >>> sentence = Sentence(("old", "owls", "hoot"), ("JJ", "NNS", "VBP"), (False,) * 3)
        >>> print(sentence.tree([(0, 2)]))
        (X (X (JJ old) (NNS owls)) (VBP hoot))
        """
        return self.labelled_tree((start, end, NO_LABEL) for start, end in spans)

    def labelled_tree(self, brackets: Iterable[Bracket]) -> Tree:
        ordered = sorted(brackets, key=lambda bracket: (bracket[0], -bracket[1]))
        if len(self) > 1 and (not ordered or ordered[0][:2] != (0, len(self))):
            ordered.insert(0, (0, len(self), NO_LABEL))
        return Tree(self.words, self.tags, tuple(ordered))
