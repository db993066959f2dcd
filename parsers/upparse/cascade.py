"""The cascade: each chunker reads the text of the one before, with its chunks as single words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.marks import Text
from treebench.parsers.shared.numbering import Keys, numbers_of
from treebench.parsers.upparse.chunker import (
    END,
    INSIDE,
    PAUSE,
    Kind,
    Rows,
    Table,
    best_states,
    train_chunker,
)

Positions = NDArray[np.int64]

_AS_PSEUDOWORD = 1 << 32
"""Added to a symbol each time that it stands for a chunk, as the paper puts `=` before it."""


@dataclass(frozen=True)
class Stream:
    """The text of one level: words, pseudowords and stops, in one sequence."""

    symbols: Keys
    starts: Positions
    """For each symbol, how many words of the first level lie before it."""

    @classmethod
    def of(cls, text: Text) -> Self:
        stop_before = np.append(np.where(text.after_stop, PAUSE, 0), 0)
        stop_before[text.bounds] = END
        places = np.flatnonzero(stop_before)
        return cls(
            np.insert(text.words.astype(np.int64), places, stop_before[places]),
            np.insert(np.arange(len(text.words)), places, places),
        )

    def has_adjacent_words(self) -> bool:
        is_word = self.symbols >= 0
        return bool((is_word[1:] & is_word[:-1]).any())

    def rows(self, known: Keys) -> Rows:
        return np.where(self.symbols < 0, self.symbols, numbers_of(self.symbols, known))


@dataclass(frozen=True)
class Level:
    symbols: Keys
    """The symbols of its training text, sorted, without the stops."""
    counts: NDArray[np.int64]
    """How often each was in that text."""
    table: Table

    def chunk(self, stream: Stream) -> tuple[Stream, Positions]:
        """The next level's text, and [chunk, (start, end)] over the words of the first level."""
        rows = stream.rows(self.symbols)
        firsts = np.flatnonzero(best_states(self.table, rows) != INSIDE)
        is_chunk = np.diff(firsts, append=len(rows)) > 1
        # A chunk is named after its commonest symbol, and after the rightmost of equals.
        counts = np.pad(self.counts, (1, 2))[rows]
        heads = np.maximum.reduceat(counts * len(rows) + np.arange(len(rows)), firsts) % len(rows)
        above = Stream(stream.symbols[heads] + is_chunk * _AS_PSEUDOWORD, stream.starts[firsts])
        chunks = np.flatnonzero(is_chunk)
        return above, np.stack([above.starts[chunks], above.starts[chunks + 1]], axis=1)


def train_levels(
    stream: Stream, kind: Kind, smoothing: float, tolerance: float
) -> Iterator[tuple[Level, list[float]]]:
    """Each level with its perplexities, until one finds no chunk or none could be found."""
    while stream.has_adjacent_words():
        symbols, counts = np.unique(stream.symbols[stream.symbols >= 0], return_counts=True)
        rows = stream.rows(symbols)
        table, perplexities = train_chunker(rows, len(symbols), kind, smoothing, tolerance)
        level = Level(symbols, counts, table)
        yield level, perplexities
        stream, chunks = level.chunk(stream)
        if not len(chunks):
            return


def find_brackets(levels: Iterable[Level], text: Text) -> tuple[Positions, Positions]:
    """[bracket, (start, end)] within its sentence, and the bounds of each sentence's share."""
    roots = np.stack([text.bounds[:-1], text.bounds[1:]], axis=1)
    found = [roots[np.diff(text.bounds) > 1]]
    stream = Stream.of(text)
    for level in levels:
        stream, chunks = level.chunk(stream)
        found.append(chunks)
    # Sorted by start and then widest first. A chunk over a whole sentence merges with its root.
    size = len(text.words) + 1
    starts, ends = np.concatenate(found).T
    starts, room_after = np.divmod(np.unique(starts * size + (size - ends)), size)
    bounds = np.searchsorted(starts, text.bounds)
    offsets = np.repeat(text.bounds[:-1], np.diff(bounds))
    return np.stack([starts, size - room_after], axis=1) - offsets[:, None], bounds
