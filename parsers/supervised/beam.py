"""One beam search for all transition systems, on many sentences at once.

A state is a row of integers. Rows are never changed, and point at each other by their numbers, so
that stacks share what lies beneath their tops.

The search goes in stages, and states compete only within one. Some moves end a stage, as a shift
does in a parser whose stages are the words. The other moves are followed until none is left that
could still reach the beam.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import cached

Ints = NDArray[np.int64]
Scores = NDArray[np.float32]
Item = TypeVar("Item", bound=Sized)

# The columns that every system has. Its own are numbered from OWN.
SENTENCE = 0
PREVIOUS = 1  # The state from which this one was reached,
MOVE = 2  # and by which move.
POSITION = 3  # The next word's index in `System.concatenated`.
LABEL = 4  # What that move completed, or 0 for nothing,
START = 5  # and where that begins.
BELOW = 6  # The state whose top is next on the stack.
KEY = 7  # A hash that is equal for states with the same future.
OWN = 8

NO_STATE = 0
"""The number of a row of zeros."""

_PADDING = 4
_STATES_IN_A_BATCH = 300_000


class System(ABC):
    """The moves that can be made on a batch of sentences."""

    columns: int
    stages: Ints
    """The number of stages that each sentence takes."""
    advancing: int
    """The moves below this number end a stage."""
    merges = False
    """Whether only the best of the states with one `KEY` is kept."""

    def __init__(self, sentences: Sequence[Sized]) -> None:
        self.lengths = np.array([len(sentence) for sentence in sentences])
        self.ends = np.cumsum(self.lengths + _PADDING)
        self.starts = self.ends - self.lengths

    def concatenated(self, values: Sequence[Ints]) -> Ints:
        """Values for the sentences' words, end to end, with zeros around each sentence."""
        padding = np.zeros((_PADDING, *values[0].shape[1:]), np.int64)
        return np.concatenate([*(part for each in values for part in (padding, each)), padding])

    def start(self) -> Ints:
        """A state for each sentence: (sentence, column)."""
        rows = np.zeros((len(self.starts), self.columns), np.int64)
        rows[:, SENTENCE] = rows[:, KEY] = np.arange(len(rows))
        rows[:, POSITION] = rows[:, START] = self.starts
        return rows

    @abstractmethod
    def scores(self, rows: Ints, states: Ints) -> Scores:
        """What each move adds to the score, or minus infinity if it is illegal: (state, move)."""

    @abstractmethod
    def apply(self, rows: Ints, states: Ints, moves: Ints) -> Ints:
        """The rows that the moves lead to. `PREVIOUS` and `MOVE` are left to the caller."""


class Store:
    """All the states of one search."""

    def __init__(self, system: System) -> None:
        self._system = system
        self.rows = np.zeros((1024, system.columns), np.int64)
        self._size = 1
        self.first = self._add(system.start())

    def advance(self, states: Ints, moves: Ints) -> Ints:
        rows = self._system.apply(self.rows, states, moves)
        rows[:, PREVIOUS], rows[:, MOVE] = states, moves
        return self._add(rows)

    def paths(self, states: Ints) -> Ints:
        """The states that lead to each of these, last first, and then zeros: (step, path)."""
        steps = [states]
        while steps[-1].any():
            steps.append(self.rows[steps[-1], PREVIOUS])
        return np.array(steps)

    def _add(self, rows: Ints) -> Ints:
        first, self._size = self._size, self._size + len(rows)
        if self._size > len(self.rows):
            grown = np.empty((3 * self._size, rows.shape[1]), np.int64)
            grown[:first] = self.rows[:first]
            self.rows = grown
        self.rows[first : self._size] = rows
        return np.arange(first, self._size)


@dataclass(frozen=True)
class SearchResult:
    system: System
    store: Store
    best: Ints
    """The best state at the end of each stage, or `NO_STATE`: (stage, sentence)."""
    scores: NDArray[np.float64]

    def final_scores(self) -> list[float]:
        stages = self.system.stages
        return list(self.scores[stages - 1, np.arange(len(stages))].tolist())

    def completed(self) -> list[list[tuple[int, int, int]] | None]:
        """The start, end and `LABEL` of what each best derivation completed, last first."""
        stages = self.system.stages
        paths = self.store.paths(self.best[stages - 1, np.arange(len(stages))])
        found: list[list[tuple[int, int, int]] | None] = []
        for path, first in zip(paths.T, self.system.starts.tolist(), strict=True):
            steps = self.store.rows[path][:, [START, POSITION, LABEL]].tolist()
            spans = [(start - first, end - first, label) for start, end, label in steps if label]
            found.append(spans if path[0] else None)
        return found


def search(system: System, width: int, margin: float = np.inf) -> SearchResult:
    """Keep `width` states for each sentence, none of them more than `margin` below the best."""
    store = Store(system)
    size = len(system.stages)
    best = np.zeros((system.stages.max(), size), np.int64)
    best_scores = np.full(best.shape, -np.inf)
    states, scores = store.first, np.zeros(size)
    no_floor = np.full(size, -np.inf)

    def taken(beam: _Beam, floor: NDArray[np.float64]) -> tuple[Ints, NDArray[np.float64]]:
        kept = (beam.scores >= floor[:, None]) & (beam.scores > -np.inf)
        new, new_scores = store.advance(beam.states[kept], beam.moves[kept]), beam.scores[kept]
        if not system.merges:
            return new, new_scores
        first = np.sort(np.unique(store.rows[new, KEY], return_index=True)[1])
        return new[first], new_scores[first]

    for stage in range(len(best)):
        is_going = system.stages[store.rows[states, SENTENCE]] > stage
        states, scores = states[is_going], scores[is_going]
        arrived = _Beam(size, width)
        while len(states):
            offers = store.rows[states, SENTENCE], states, scores, system.scores(store.rows, states)
            arrived.offer(offers, 0, system.advancing, no_floor)
            if system.advancing == offers[-1].shape[1]:
                break
            # No move of such a system raises a score, so a state below this floor cannot reach the
            # beam.
            floor = np.maximum(arrived.scores[:, -1], arrived.scores[:, 0] - margin)
            staying = _Beam(size, width)
            staying.offer(offers, system.advancing, offers[-1].shape[1], floor)
            states, scores = taken(staying, floor)
        states, scores = taken(arrived, arrived.scores[:, 0] - margin)
        # Each sentence's best state is its first, and so is written last.
        best[stage, store.rows[states[::-1], SENTENCE]] = states[::-1]
        best_scores[stage] = arrived.scores[:, 0]
    return SearchResult(system, store, best, best_scores)


def batches(sentences: Sequence[Item], width: int) -> Iterator[Sequence[Item]]:
    """Runs of sentences whose states fit in memory together."""
    first = tokens = 0
    for number, sentence in enumerate(sentences):
        if tokens and (tokens + len(sentence)) * max(width, 32) > _STATES_IN_A_BATCH:
            yield sentences[first:number]
            first, tokens = number, 0
        tokens += len(sentence)
    if tokens:
        yield sentences[first:]


def pushed_hash(key: Ints, value: Ints) -> Ints:
    """The hash of a stack with one more value on it."""
    product = (key + 1) * 0x2545F4914F6CDD1D + value * 0x1B03738712FAD5C9
    return product ^ (product >> 29)


class _Beam:
    """Each sentence's best moves so far, best first: (sentence, rank)."""

    def __init__(self, size: int, width: int) -> None:
        self.scores = np.full((size, width), -np.inf)
        self.states, self.moves = np.empty((2, size, width), np.int64)

    def offer(
        self,
        offers: tuple[Ints, Ints, NDArray[np.float64], Scores],
        first_move: int,
        last_move: int,
        floors: NDArray[np.float64],
    ) -> None:
        """`offers` has the states' sentences, the states, their scores and their moves' scores."""
        _offer(self.scores, self.states, self.moves, *offers, first_move, last_move, floors)


@cached()
def _offer(
    kept_scores: NDArray[np.float64],
    kept_states: Ints,
    kept_moves: Ints,
    sentences: Ints,
    states: Ints,
    scores: NDArray[np.float64],
    move_scores: Scores,
    first_move: int,
    last_move: int,
    floors: NDArray[np.float64],
) -> None:
    """Sort into a beam the moves that are good enough. In a tie the earlier offer wins."""
    worst = kept_scores.shape[1] - 1
    for index in range(len(states)):
        sentence = sentences[index]
        floor = max(floors[sentence], kept_scores[sentence, worst])
        for move in range(first_move, last_move):
            score = scores[index] + move_scores[index, move]
            if score <= floor:
                continue
            rank = worst
            while rank > 0 and kept_scores[sentence, rank - 1] < score:
                kept_scores[sentence, rank] = kept_scores[sentence, rank - 1]
                kept_states[sentence, rank] = kept_states[sentence, rank - 1]
                kept_moves[sentence, rank] = kept_moves[sentence, rank - 1]
                rank -= 1
            kept_scores[sentence, rank] = score
            kept_states[sentence, rank] = states[index]
            kept_moves[sentence, rank] = move
            floor = max(floor, kept_scores[sentence, worst])
