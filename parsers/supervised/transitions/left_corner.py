"""The probabilistic left-corner parser of Manning and Carpenter (1997).

The parser holds a corner, which is a finished phrase or a tag, and a stack of goals. A goal is the
rest of a phrase: its label and its latest child. The corner either attaches to the top goal, or
projects a new phrase of which it is the first child. Either way the phrase then closes, and is the
new corner, or it stays open as a goal, and the next word's tag is shifted to be the corner.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Bracket, Sentence, Tree
from treebench.parsers.supervised.base import SupervisedParser, TrainingData
from treebench.parsers.supervised.beam import (
    BELOW,
    KEY,
    LABEL,
    OWN,
    POSITION,
    SENTENCE,
    START,
    Ints,
    Scores,
    System,
    batches,
    pushed_hash,
    search,
)
from treebench.parsers.supervised.counts import (
    TOP,
    Counts,
    count_chains,
    is_tag,
    longest_chain,
    symbol_of,
    tag_symbol,
    under_top,
    witten_bell_weight,
)
from treebench.support.options import Count, NonNegative, Positive

_CORNER, _CHAIN, _PHRASE, _LATEST, _PHRASE_START, _BELOW_KEY = range(OWN, OWN + 6)

ATTACH = TOP
"""Stands where a move would name the phrase that it projects. Nothing projects the root."""


def derivation(tree: Tree) -> list[tuple[str, ...]]:
    """The steps, each with its goal: `shift` and a tag, or `open` or `close`, a corner, and
    `ATTACH` or the projected label."""
    root = under_top(tree)
    goals, uses = {root: (TOP, TOP)}, {}
    for node in root.top_down():
        for index, child in enumerate(node.children):
            goals[child] = (
                (node.label, symbol_of(node.children[index - 1])) if index else goals[node]
            )
            kind = "close" if child is node.children[-1] else "open"
            uses[child] = kind, ATTACH if index else node.label
    steps: list[tuple[str, ...]] = []
    for node in root.bottom_up()[:-1]:
        if not node.children:
            steps.append(("shift", *goals[node], symbol_of(node)))
        steps.append((uses[node][0], *goals[node], symbol_of(node), uses[node][1]))
    return steps


@dataclass
class LeftCorner(SupervisedParser):
    smoothing: NonNegative
    beam: Count
    margin: Positive

    model_title = "Left-corner"
    decoding_options = frozenset({"smoothing", "beam", "margin"})

    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        steps = Counts(step for tree in data.trees for step in derivation(tree))
        return {"steps": steps, "chains": count_chains(data.trees)}

    def _build(self, counts: dict[str, Counts]) -> None:
        self.tables = Tables(counts["steps"], longest_chain(counts["chains"]), self.smoothing)

    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        symbols = self.tables.symbols
        return [
            None if spans is None else [(start, end, symbols[n]) for start, end, n in spans]
            for batch in self.runtime.track(list(batches(sentences, 2 * self.beam)), "parsing")
            for spans in search(Parsing(batch, self.tables), self.beam, self.margin).completed()
        ]


class Distributions:
    """Log probabilities given a few symbols, backing off by forgetting the last of them."""

    def __init__(
        self, counts: dict[tuple[int, ...], int], shape: tuple[int, ...], smoothing: float
    ) -> None:
        """An event is a context and then an outcome. `shape` has the size of each."""
        rows = [np.full(shape[-1], 1 / shape[-1])]
        self._rows_by_context = np.zeros(shape[:-1], np.int32)
        for size in range(len(shape)):
            seen: dict[tuple[int, ...], NDArray[Any]] = defaultdict(lambda: np.zeros(shape[-1]))
            for event, count in counts.items():
                seen[event[:size]][event[-1]] += count
            for context, outcomes in seen.items():
                total = outcomes.sum()
                kept = witten_bell_weight(total, int(np.count_nonzero(outcomes)), smoothing)
                coarser = rows[self._rows_by_context[context].flat[0]]
                self._rows_by_context[context] = len(rows)
                rows.append(kept * outcomes / total + (1 - kept) * coarser)
        with np.errstate(divide="ignore"):
            self._rows = np.log(rows).astype(np.float32)

    def __getitem__(self, context: Any) -> Scores:
        rows: Scores = self._rows[self._rows_by_context[context]]
        return rows


class Tables:
    """Symbols are numbered from `TOP`, with the labels before the tags.

    An outcome of `moves` is the projected label, or 0 to attach, plus `labels` if it closes.
    """

    def __init__(self, steps: Counts, chain: int, smoothing: float) -> None:
        seen = {symbol for step in steps for symbol in step[1:]} - {TOP}
        self.symbols = [TOP, *sorted(seen, key=lambda symbol: (is_tag(symbol), symbol))]
        self.numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        self.chain = chain
        size = len(self.symbols)
        self.labels = labels = size - sum(map(is_tag, seen))
        shifts: dict[tuple[int, ...], int] = {}
        moves: dict[tuple[int, ...], int] = {}
        for (kind, *symbols), count in steps.items():
            phrase, latest, corner, *projected = map(self.numbers.__getitem__, symbols)
            if kind == "shift":
                shifts[phrase, latest, corner - labels] = count
            else:
                moves[corner, phrase, latest, projected[0] + labels * (kind == "close")] = count
        self.moves = Distributions(moves, (size, labels, size, 2 * labels), smoothing)
        shifting = Distributions(shifts, (labels, size, size - labels), smoothing)
        self.shifts = shifting[:, :].transpose(1, 2, 0).copy()
        """(latest child, tag, phrase)."""


class Parsing(System):
    """A stage is a word. The moves are those that open, one to accept, and those that close."""

    columns = OWN + 6
    merges = True

    def __init__(self, sentences: Sequence[Sentence], tables: Tables) -> None:
        super().__init__(sentences)
        self._tables = tables
        self.stages, self.advancing = self.lengths, tables.labels + 1
        self._tags = self.concatenated(
            [np.array([tables.numbers[tag_symbol(tag)] for tag in s.tags]) for s in sentences]
        )

    def start(self) -> Ints:
        """The first tag is shifted already. That has the same probability in every derivation."""
        rows = super().start()
        rows[:, _CORNER], rows[:, _BELOW_KEY] = self._tags[self.starts], rows[:, SENTENCE]
        rows[:, POSITION] += 1
        return rows

    def scores(self, rows: Ints, states: Ints) -> Scores:
        tables, labels = self._tables, self._tables.labels
        chosen = rows[states]
        corner, phrase = chosen[:, _CORNER], chosen[:, _PHRASE]
        moves = tables.moves[corner, phrase, chosen[:, _LATEST]]
        tag = self._tags[chosen[:, POSITION]] - labels
        is_last, is_root = tag < 0, phrase == 0
        shifts = tables.shifts[corner, np.maximum(tag, 0)]  # (state, phrase)
        shifts[:, 0] = shifts[np.arange(len(states)), phrase]
        shifts[is_last] = -np.inf

        scores = np.empty((len(states), 2 * labels + 1), np.float32)
        np.add(moves[:, :labels], shifts, out=scores[:, :labels])
        scores[:, labels] = np.where(is_last & is_root, moves[:, labels], -np.inf)
        scores[:, labels + 1 :] = moves[:, labels:]
        scores[is_root, labels + 1] = -np.inf
        scores[chosen[:, _CHAIN] >= tables.chain, labels + 2 :] = -np.inf
        return scores

    def apply(self, rows: Ints, states: Ints, moves: Ints) -> Ints:
        new = rows[states]
        closes, label = np.divmod(moves, self.advancing)
        new[:, LABEL] = 0

        # A projection that stays open is a new goal.
        pushes = np.flatnonzero((moves > 0) & (moves < self._tables.labels))
        new[pushes, _BELOW_KEY] = _goals_key(new[pushes])
        new[pushes, BELOW], new[pushes, _PHRASE] = states[pushes], label[pushes]
        new[pushes, _PHRASE_START] = new[pushes, START]

        opens = np.flatnonzero(moves < self._tables.labels)
        position = new[opens, POSITION]
        new[opens, _LATEST], new[opens, _CORNER] = new[opens, _CORNER], self._tags[position]
        new[opens, START], new[opens, POSITION] = position, position + 1

        # An attachment that closes finishes the top goal.
        pops = np.flatnonzero(moves == self.advancing)
        label[pops], new[pops, START] = new[pops, _PHRASE], new[pops, _PHRASE_START]
        goal = [BELOW, _PHRASE, _LATEST, _PHRASE_START, _BELOW_KEY]
        new[pops[:, None], goal] = rows[new[pops, BELOW][:, None], goal]

        closing = np.flatnonzero(closes)
        new[closing, _CORNER] = new[closing, LABEL] = label[closing]
        new[:, _CHAIN] = (new[:, _CHAIN] + 1) * (moves > self.advancing)
        new[:, KEY] = pushed_hash(pushed_hash(_goals_key(new), new[:, _CORNER]), new[:, _CHAIN])
        return new


def _goals_key(rows: Ints) -> Ints:
    return pushed_hash(pushed_hash(rows[:, _BELOW_KEY], rows[:, _PHRASE]), rows[:, _LATEST])
