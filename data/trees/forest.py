"""Many trees in flat arrays, so that a treebank is read and cleaned without a loop over tokens.

A method of `Forest` does to every tree what the method of `Tree` with the same name does to one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import count, pairwise
from sys import intern
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import WRAPPERS, Tree, escape
from treebench.support.limits import MAX_DEPTH, MAX_TREE_TOKENS

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_PIECE = re.compile(r"\s*+([^\s)\0]*+)(?:\s++([^\s)\0]{1,9999}+)\s*+\)([\s)]*+))?", re.ASCII)


@dataclass(frozen=True)
class Forest:
    """Tokens are numbered through all the trees. Brackets are in the order in which they open."""

    word_types: Sequence[str]
    label_types: Sequence[str]
    """Tags and phrase labels. Either list of types may hold a string more than once."""
    bounds: Ints
    """Tree i has the tokens from `bounds[i]` to `bounds[i + 1]`. It may have none."""
    words: Ints
    """(token,): indices into `word_types`."""
    tags: Ints
    """(token,): indices into `label_types`."""
    starts: Ints
    ends: Ints
    labels: Ints
    """(bracket,): indices into `label_types`."""

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Forest":
        bounds = np.cumsum([0, *map(len, trees)])
        brackets = [bracket for tree in trees for bracket in tree.brackets]
        offsets = np.repeat(bounds[:-1], [len(tree.brackets) for tree in trees])
        starts, ends = (offsets + np.array([b[side] for b in brackets], np.intp) for side in (0, 1))
        word_types, words = numbered([word for tree in trees for word in tree.words])
        tags = [tag for tree in trees for tag in tree.tags]
        label_types, ids = numbered(tags + [label for _, _, label in brackets])
        tag_ids, labels = np.split(ids, [len(tags)])
        return cls(word_types, label_types, bounds, words, tag_ids, starts, ends, labels)

    @classmethod
    def parse(cls, text: bytes) -> "Forest | None":
        """The trees in UTF-8 text that holds nothing else, and gives each word a tag of its own.

        None for any other text: `scan` reads that, or names its fault.
        """
        before, *pieces = text.split(b"(")
        types, ids = numbered(map(bytes.rstrip, pieces))
        try:
            label_types, word_types, closers = zip(*map(_read_piece, types), strict=True)
        except ValueError:
            return None
        is_leaf = np.array(list(map(bool, word_types)))[ids]
        closes = np.array(closers)[ids]
        depth = np.cumsum(~is_leaf - closes)  # After each piece.
        tokens = np.cumsum(is_leaf)
        bounds = np.concatenate([[0], tokens[depth == 0]])
        if before.strip() or depth[-1] or depth.min() < 0 or depth.max() > MAX_DEPTH:
            return None
        if np.diff(bounds).max() > MAX_TREE_TOKENS:
            return None
        # At each depth, the nth bracket to open is the nth to close.
        opening, closing = np.flatnonzero(~is_leaf), np.repeat(np.arange(len(ids)), closes)
        closed_depth = depth[closing] + np.cumsum(closes)[closing] - np.arange(len(closing))
        ends = np.empty_like(opening)
        ends[_stable_order(depth[opening])] = tokens[closing[_stable_order(closed_depth)]]
        # Labels are far fewer than pieces, and all later steps go through each list of types.
        distinct_labels, label_of_piece = numbered(label_types)
        words = ids[is_leaf]
        tags, labels = label_of_piece[words], label_of_piece[ids[opening]]
        return cls(word_types, distinct_labels, bounds, words, tags, tokens[opening], ends, labels)

    def trees(self) -> Iterator[Tree]:
        words = _objects(self.word_types)[self.words].tolist()
        label_types = _objects(self.label_types)
        tags = label_types[self.tags].tolist()
        offsets = self.bounds[self.owners()]
        spans = (self.starts - offsets).tolist(), (self.ends - offsets).tolist()
        brackets = list(zip(*spans, label_types[self.labels].tolist(), strict=True))
        firsts = np.searchsorted(self.starts, self.bounds).tolist()
        for (start, end), (i, j) in zip(
            pairwise(self.bounds.tolist()), pairwise(firsts), strict=True
        ):
            yield Tree(tuple(words[start:end]), tuple(tags[start:end]), tuple(brackets[i:j]))

    def lines(self) -> list[str]:
        """Each tree as `str` writes it. A tree without tokens gives an empty string."""
        tokens = np.arange(len(self.words))
        # The parts are an opening for each bracket, and a tag, a word and closers for each token.
        parts = np.empty(len(self.starts) + 3 * len(tokens), object)
        openings = _objects(list(map(_opening, self.label_types)))
        parts[np.arange(len(self.starts)) + 3 * self.starts] = openings[self.labels]
        at = 3 * tokens + np.cumsum(np.bincount(self.starts, minlength=len(tokens)))
        parts[at] = _objects(list(map(_tag_opening, self.label_types)))[self.tags]
        parts[at + 1] = _objects(self.word_types)[self.words]
        closes = np.bincount(self.ends - 1, minlength=len(tokens))
        parts[at + 2] = _objects([")" * (n + 1) for n in range(closes.max(initial=0) + 1)])[closes]
        cuts = 3 * self.bounds + np.searchsorted(self.starts, self.bounds)
        flat = parts.tolist()
        return ["".join(flat[start:end])[1:] for start, end in pairwise(cuts.tolist())]

    def templates(self) -> list[str]:
        """`lines` with `%s` for each word, so that `template % words` writes a tree."""
        labels = [label.replace("%", "%%") for label in self.label_types]
        return replace(self, word_types=["%s"], words=0 * self.words, label_types=labels).lines()

    def sentences(self, kept: Mask) -> list[str]:
        """The chosen words of each tree, joined by spaces."""
        words = _objects(self.word_types)[self.words[kept]].tolist()
        bounds = _before(kept)[self.bounds].tolist()
        return [" ".join(words[start:end]) for start, end in pairwise(bounds)]

    def words_where(self, holds: Callable[[str], object]) -> Mask:
        """The tokens whose word passes a test."""
        return np.array(list(map(holds, self.word_types)), bool)[self.words]

    def labels_where(self, holds: Callable[[str], object]) -> tuple[Mask, Mask]:
        """The tokens whose tag, and the brackets whose label, passes a test."""
        passes = np.array(list(map(holds, self.label_types)), bool)
        return passes[self.tags], passes[self.labels]

    def covered_by(self, brackets: Mask) -> Mask:
        """The tokens that lie within any of the chosen brackets."""
        size = len(self.words) + 1
        opened = np.bincount(self.starts[brackets], minlength=size)
        return np.cumsum(opened - np.bincount(self.ends[brackets], minlength=size))[:-1] > 0

    def count_by_tree(self, tokens: Mask) -> Ints:
        return np.diff(_before(tokens)[self.bounds])

    def to_tokens(self, trees: Mask) -> Mask:
        """The tokens of the chosen trees."""
        return np.repeat(trees, np.diff(self.bounds))

    def owners(self) -> Ints:
        """The tree of each bracket."""
        return np.searchsorted(self.bounds, self.starts, "right") - 1

    def is_root(self) -> Mask:
        """Which brackets are the first of their tree."""
        return np.diff(self.owners(), prepend=-1) > 0

    def keeping(self, kept: Mask) -> "Forest":
        before = _before(kept)
        starts, ends = before[self.starts], before[self.ends]
        words, tags, bounds = self.words[kept], self.tags[kept], before[self.bounds]
        forest = replace(self, bounds=bounds, words=words, tags=tags, starts=starts, ends=ends)
        return forest.with_brackets(starts < ends)

    def with_brackets(self, kept: Mask) -> "Forest":
        return replace(
            self, starts=self.starts[kept], ends=self.ends[kept], labels=self.labels[kept]
        )

    def unwrapped(self) -> "Forest":
        _, is_wrapper = self.labels_where(_is_wrapper)
        return self.with_brackets(~(is_wrapper & self._is_unary_root()))

    def collapsed(self, *, keep_tags: bool, spare_root: bool = False) -> "Forest":
        """Collapse unary chains. With `spare_root`, a root over one child stays as it is."""
        spared = self._is_unary_root() & spare_root
        is_top = ~spared & ~(self._repeats_span() & ~np.roll(spared, 1))
        is_wide = self.ends - self.starts > 1
        tags = self.tags.copy()
        if not keep_tags:
            tags[self.starts[is_top & ~is_wide]] = self.labels[is_top & ~is_wide]
        return replace(self, tags=tags).with_brackets(spared | (is_top & is_wide))

    def _repeats_span(self) -> Mask:
        """Which brackets have the span of the bracket before."""
        same_start: Mask = np.diff(self.starts, prepend=-1) == 0
        same_end: Mask = np.diff(self.ends, prepend=-1) == 0
        return same_start & same_end

    def _is_unary_root(self) -> Mask:
        is_unary: Mask = np.roll(self._repeats_span(), -1) | (self.ends - self.starts == 1)
        return self.is_root() & is_unary


@lru_cache(maxsize=1 << 18)
def _read_piece(piece: bytes) -> tuple[str, str, int]:
    """From the text between one `(` and the next: a label, any word, and how many phrases end."""
    if not (match := _PIECE.fullmatch(piece.decode())):
        raise ValueError(piece)
    label, word, closers = match.groups("")
    return intern(label), intern(word), closers.count(")")


def numbered(items: Iterable[Any]) -> tuple[list[Any], Ints]:
    """The distinct items, and the index of each item among those.

    >>> numbered("abac")
    (['a', 'b', 'c'], array([0, 1, 0, 2]))
    """
    numbers: dict[Any, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(numbers.__getitem__, items), np.intp)
    return list(numbers), ids


def _stable_order(depths: Ints) -> Ints:
    return np.argsort(depths.astype(np.int16), kind="stable")  # NumPy sorts 16 bits by radix.


def _before(kept: Mask) -> Ints:
    """For each position, the end included, how many kept tokens stand before it."""
    return np.concatenate([[0], np.cumsum(kept)])


def _objects(strings: Sequence[str]) -> NDArray[np.object_]:
    return np.fromiter(strings, object, len(strings))


_is_wrapper = cache(lambda label: label.upper() in WRAPPERS)
_opening = cache(lambda label: f" ({escape(label)}")
_tag_opening = cache(lambda tag: f" ({escape(tag)} ")
