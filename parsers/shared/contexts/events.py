"""Numbering the yields and contexts of all spans, once, so that EM only indexes arrays.

Sentences of one length form a block, and the spans of a block are rows ordered by width, then
by start. Both kinds of event are known by an integer key, and numbered by the keys' order.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from treebench.parsers.shared.numbering import Ids, Keys, numbers_of

BOUNDARY, UNKNOWN_SYMBOL = 0, 1

_LANES = 32
"""Sentences in a block: enough to fill vector registers, and few enough to stay in cache."""

_SPANS_AT_ONCE = 2_000_000
"""The most spans that are looked up together, so that memory is bounded."""


@dataclass(frozen=True)
class Block:
    length: int
    members: list[int]
    """Indices of its sentences."""
    symbols: Ids
    """[position, sentence]: their codes, with a boundary at each end."""
    yields: Ids
    """[span, sentence], from width 1 up."""
    contexts: Ids
    """[span, sentence], from width 1 up."""
    empty_contexts: Ids
    """[gap, sentence]: the contexts of the spans of width 0."""


class _Table:
    """Sorted keys. The key at index i has the number i + 1."""

    def __init__(self, keys: Keys | None) -> None:
        self.is_growing = keys is None
        self.parts: list[Keys] = [np.empty(0, np.int64) if keys is None else keys]

    def number(self, groups: list[Keys]) -> list[Ids]:
        """Number the keys. While the table grows, a call's keys must exceed all earlier ones."""
        keys = np.concatenate([group.ravel() for group in groups])
        distinct, inverse = np.unique(keys, return_inverse=True)
        if self.is_growing:
            numbers = np.arange(len(distinct)) + 1 + sum(map(len, self.parts))
            self.parts.append(distinct)
        else:
            numbers = numbers_of(distinct, self.parts[0])
        ends = np.cumsum([group.size for group in groups])
        pieces = np.split(numbers.astype(np.int32)[inverse], ends[:-1])
        return [piece.reshape(group.shape) for piece, group in zip(pieces, groups, strict=True)]


@dataclass(frozen=True)
class Events:
    """The symbols, yields and contexts of a training set."""

    symbols: list[str]
    yield_keys: Keys
    context_keys: Keys

    @classmethod
    def collect(cls, sequences: Sequence[Sequence[str]]) -> tuple[Self, list[Block]]:
        symbols = sorted({symbol for sequence in sequences for symbol in sequence})
        yields, contexts = _Table(None), _Table(None)
        blocks = _blocks(sequences, symbols, yields, contexts)
        return cls(symbols, np.concatenate(yields.parts), np.concatenate(contexts.parts)), blocks

    @property
    def base(self) -> int:
        """A context's key is left · base + right, and a yield's is prefix · base + last."""
        return len(self.symbols) + 2

    def look_up(self, sequences: Sequence[Sequence[str]]) -> Iterator[Block]:
        tables = _Table(self.yield_keys), _Table(self.context_keys)
        spans = np.cumsum([len(sequence) ** 2 // 2 for sequence in sequences])
        cuts = np.flatnonzero(np.diff(spans // _SPANS_AT_ONCE)) + 1
        for first, last in pairwise([0, *cuts.tolist(), len(sequences)]):
            yield from _blocks(sequences[first:last], self.symbols, *tables, first)


def _blocks(
    sequences: Sequence[Sequence[str]],
    symbols: list[str],
    yields: _Table,
    contexts: _Table,
    offset: int = 0,
) -> list[Block]:
    codes = {symbol: code for code, symbol in enumerate(symbols, UNKNOWN_SYMBOL + 1)}
    base = len(codes) + 2
    members = defaultdict(list)
    for index, sequence in enumerate(sequences):
        if len(sequence) > 1:
            members[len(sequence)].append(index)
    if not members:
        return []
    padded = {}  # By length: [position, sentence], with a boundary at each end.
    for length in sorted(members):
        rows = [[codes.get(s, UNKNOWN_SYMBOL) for s in sequences[i]] for i in members[length]]
        padded[length] = np.pad(
            np.array(rows, np.int64).T, ((1, 1), (0, 0)), constant_values=BOUNDARY
        )

    context_keys = [
        np.concatenate([text[: n - w + 1] * base + text[w + 1 :] for w in range(n + 1)])
        for n, text in padded.items()
    ]
    context_ids = dict(zip(padded, contexts.number(context_keys), strict=True))

    # A yield is its prefix and one more symbol. Wider prefixes have higher numbers, so keys rise
    # with width. The empty prefix is -1, because 0 is an unseen one.
    yield_ids: dict[int, list[Ids]] = {n: [] for n in padded}
    for width in range(1, max(padded) + 1):
        lengths = [n for n in padded if n >= width]
        keys = [
            (yield_ids[n][-1][:-1].astype(np.int64) if width > 1 else -1) * base
            + padded[n][width:-1]
            for n in lengths
        ]
        for n, ids in zip(lengths, yields.number(keys), strict=True):
            yield_ids[n].append(ids)

    blocks = []
    for n in padded:
        indices = [offset + index for index in members[n]]
        tables = (
            padded[n].astype(np.int32),
            np.concatenate(yield_ids.pop(n)),
            context_ids[n][n + 1 :],
            context_ids[n][: n + 1],
        )
        for first in range(0, len(members[n]), _LANES):
            lanes = slice(first, first + _LANES)
            blocks.append(Block(n, indices[lanes], *(table[:, lanes].copy() for table in tables)))
    return blocks
