"""Probabilistic GLR parsing (Briscoe and Carroll 1993), normalised as by Inui et al. (1997).

An action depends on the LR(0) state and the next tag. A state that a shift leads to also predicts
that tag. In the other states it is known already, as a reduction does not move past it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Bracket, Sentence, Tree
from treebench.parsers.supervised import beam
from treebench.parsers.supervised.base import SupervisedParser, TrainingData
from treebench.parsers.supervised.beam import Ints, Scores, System, batches, pushed_hash, search
from treebench.parsers.supervised.counts import (
    TOP,
    Counts,
    count_chains,
    count_productions,
    is_tag,
    longest_chain,
    symbol_of,
    tag_symbol,
    under_top,
)
from treebench.parsers.supervised.transitions.automaton import Automaton
from treebench.support.options import Count, NonNegative, Positive

END = tag_symbol(")")
"""The lookahead after the last word."""
SHIFT = -1

_STATE, _CHAIN, _STACK_KEY = range(beam.OWN, beam.OWN + 3)
_MOST_STATES = 30_000
# In a state that training never reached, an item counts this many times more for each child seen.
_LONGER_MATCH = 8.0


def actions(tree: Tree, automaton: Automaton) -> list[tuple[int, str, int]]:
    """The state, the lookahead, and `SHIFT` or the item to reduce by. The last one accepts."""
    lookaheads = [*map(tag_symbol, tree.tags), END]
    stack, steps = [0], []
    for node in under_top(tree).bottom_up():
        if node.children:
            item = automaton.items[node.label, *map(symbol_of, node.children)]
            steps.append((stack[-1], lookaheads[node.end], item))
            del stack[-len(node.children) :]
        else:
            steps.append((stack[-1], lookaheads[node.start], SHIFT))
        stack.append(cast(int, automaton.goto(stack[-1], symbol_of(node))))
    return steps


@dataclass
class ProbabilisticLR(SupervisedParser):
    smoothing: NonNegative
    beam: Count
    margin: Positive

    model_title = "Probabilistic LR"
    decoding_options = frozenset({"smoothing", "beam", "margin"})

    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        productions = count_productions(data.trees, 1)
        automaton = Automaton(productions, TOP)
        seen = Counter(step for tree in data.trees for step in actions(tree, automaton))
        steps = {
            (lookahead, str(action), *map(str, automaton.kernels[state])): count
            for (state, lookahead, action), count in seen.items()
        }
        chains = count_chains(data.trees)
        return {"productions": productions, "actions": Counts(steps), "chains": chains}

    def _build(self, counts: dict[str, Counts]) -> None:
        chain = longest_chain(counts["chains"])
        self.table = ActionTable(counts["productions"], counts["actions"], chain, self.smoothing)

    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        table = self.table
        found: list[list[Bracket] | None] = []
        for batch in self.runtime.track(list(batches(sentences, 2 * self.beam)), "parsing"):
            if len(table.automaton.kernels) > _MOST_STATES:
                table.forget()
            found += [
                None if spans is None else [(s, e, table.symbols[n]) for s, e, n in spans]
                for spans in search(Parsing(batch, table), self.beam, self.margin).completed()
            ]
        return found


class ActionTable:
    """The actions' log probabilities and the gotos, filled in as the search reaches them.

    Symbols are numbered from `TOP`, with the labels before the tags and `END` before the others.
    Move 0 shifts or, at the end, accepts. The other moves are the state's reductions.
    """

    def __init__(self, productions: Counts, steps: Counts, chain: int, smoothing: float) -> None:
        self.automaton = automaton = Automaton(productions, TOP)
        self.chain, self._smoothing = chain, smoothing
        seen = sorted({symbol for production in productions for symbol in production[1:]})
        self._tags = [END, *filter(is_tag, seen)]
        self.symbols = [TOP, *(symbol for symbol in seen if not is_tag(symbol)), *self._tags]
        self.numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        self.labels = len(self.symbols) - len(self._tags)
        self.item_labels = np.array([self.numbers[prefix[0]] for prefix in automaton.prefixes])
        self.item_sizes = np.array([len(prefix) - 1 for prefix in automaton.prefixes])
        self._productions = productions
        self._passing = Counts()  # For each prefix, the phrases that go on beyond it.
        for production, count in productions.items():
            for size in range(1, len(production)):
                self._passing[production[:size]] += count

        self._seen: dict[tuple[int, ...], list[tuple[int, int, int]]] = defaultdict(list)
        # The lookaheads at a reduction to a label, and at a shift, by the symbol on top.
        self._following = np.full((2, len(self.symbols), len(self._tags)), 0.1)
        for (lookahead, action, *items), count in steps.items():
            kernel, tag = tuple(map(int, items)), self.numbers[lookahead] - self.labels
            self._seen[kernel].append((tag, int(action), count))
            if int(action) == SHIFT:
                self._following[1, self._top_symbol(kernel), tag] += count
            else:
                self._following[0, self.item_labels[int(action)], tag] += count

        # A state can reduce only by rules whose children end its stack.
        alike = Counter(production[1:] for production in productions)
        self.moves = 1 + max(sum(alike[each[n:]] for n in range(len(each))) for each in alike)
        self.forget()

    def forget(self) -> None:
        self.automaton.forget()
        self.scores = np.empty((0, len(self._tags), self.moves), np.float32)
        self.reductions = np.empty((0, self.moves), np.int32)
        self._gotos = np.empty((0, len(self.symbols)), np.int32)
        self._filled = 0
        self._fill()

    def goto(self, states: Ints, symbols: Ints) -> NDArray[np.int32]:
        unknown = self._gotos[states, symbols] < 0
        for state, symbol in np.unique(np.c_[states, symbols][unknown], axis=0).tolist():
            self._gotos[state, symbol] = self.automaton.goto(state, self.symbols[symbol]) or 0
        self._fill()
        return self._gotos[states, symbols]

    def _fill(self) -> None:
        size = len(self.automaton.kernels)
        if size > len(self.scores):
            self.scores, self.reductions, self._gotos = (
                np.resize(each, (size + size // 2, *each.shape[1:]))
                for each in (self.scores, self.reductions, self._gotos)
            )
        for state in range(self._filled, size):
            items = [n for n in self.automaton.reductions(state) if self.item_labels[n]]
            self._gotos[state], self.scores[state], self.reductions[state] = -1, -np.inf, 0
            self.reductions[state, 1 : len(items) + 1] = items
            with np.errstate(divide="ignore"):
                self.scores[state, :, : len(items) + 1] = np.log(self._probabilities(state, items))
        self._filled = size

    def _top_symbol(self, kernel: tuple[int, ...]) -> int:
        return self.numbers[self.automaton.prefixes[kernel[0]][-1]]

    def _probabilities(self, state: int, items: list[int]) -> NDArray[np.float64]:
        """(lookahead, move). Unseen pairs back off to P(move | state) P(lookahead | move)."""
        kernel = self.automaton.kernels[state]
        prefixes, top = self.automaton.prefixes, self._top_symbol(kernel)
        counts = np.zeros((len(self._tags), len(items) + 1))
        for tag, action, count in self._seen.get(kernel, ()):
            counts[tag, items.index(action) + 1 if action in items else 0] += count

        expected = self.automaton.expected(state)
        accepts = len(items) < len(self.automaton.reductions(state))
        is_legal = [accepts, *(tag in expected for tag in self._tags[1:])]
        lookaheads = np.vstack(
            [self._following[1, top] * is_legal, self._following[0, self.item_labels[items]]]
        )
        going_on = sum(
            self._passing[prefixes[n]] * _LONGER_MATCH ** min(len(prefixes[n]), 9) for n in kernel
        )
        ending = [
            self._productions[prefixes[n]] * _LONGER_MATCH ** min(len(prefixes[n]), 9)
            for n in items
        ]
        moves = self._smoothed(counts.sum(axis=0), np.array([going_on + accepts, *ending]))
        joint = (moves[:, None] * self._smoothed(counts.T, lookaheads)).T
        probabilities = self._smoothed(counts, joint)
        if state == 0 or top >= self.labels:
            probabilities *= self._smoothed(counts.sum(axis=1), joint.sum(axis=1))[:, None]
        return probabilities

    def _smoothed(
        self, counts: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Witten–Bell along the last axis, backing off to these weights, normalised."""
        total = weights.sum(axis=-1, keepdims=True)
        kinds = (counts > 0).sum(axis=-1, keepdims=True)
        unseen = np.where(kinds, self._smoothing * kinds, 1)
        mixture = counts + unseen * weights / np.where(total, total, 1)
        smoothed: NDArray[np.float64] = mixture / (counts.sum(axis=-1, keepdims=True) + unseen)
        return smoothed


class Parsing(System):
    """A stage is a shift, or the acceptance. A state's row describes the top of its stack."""

    columns = beam.OWN + 3
    advancing = 1
    merges = True

    def __init__(self, sentences: Sequence[Sentence], table: ActionTable) -> None:
        super().__init__(sentences)
        self._table = table
        self.stages = self.lengths + 1
        tags = [np.array([table.numbers[tag_symbol(tag)] for tag in s.tags]) for s in sentences]
        self._lookaheads = self.concatenated([each - table.labels for each in tags])

    def start(self) -> Ints:
        rows = super().start()
        rows[:, _STACK_KEY] = rows[:, beam.SENTENCE]
        return rows

    def scores(self, rows: Ints, states: Ints) -> Scores:
        table, state = self._table, rows[states, _STATE]
        scores: Scores = table.scores[state, self._lookaheads[rows[states, beam.POSITION]]]
        full = np.flatnonzero(rows[states, _CHAIN] >= table.chain)
        is_unary = table.item_sizes[table.reductions[state[full], 1:]] == 1
        scores[full, 1:] = np.where(is_unary, -np.inf, scores[full, 1:])
        return scores

    def apply(self, rows: Ints, states: Ints, moves: Ints) -> Ints:
        table, new = self._table, rows[states]
        is_shift = moves == 0
        item = table.reductions[new[:, _STATE], moves]
        size = table.item_sizes[item] * ~is_shift
        below, start = states.copy(), new[:, beam.POSITION].copy()
        for depth in range(size.max(initial=0)):
            popping = np.flatnonzero(size > depth)
            start[popping], below[popping] = (
                rows[below[popping], beam.START],
                rows[below[popping], beam.BELOW],
            )
        new[:, beam.BELOW], new[:, beam.START] = below, start
        new[:, beam.LABEL] = table.item_labels[item] * ~is_shift
        symbol = np.where(is_shift, self._lookaheads[start] + table.labels, new[:, beam.LABEL])
        new[:, _STATE] = table.goto(rows[below, _STATE], symbol)
        new[:, beam.POSITION] += is_shift
        new[:, _CHAIN] = (new[:, _CHAIN] + 1) * (size == 1)
        new[:, _STACK_KEY] = pushed_hash(rows[below, _STACK_KEY], symbol)
        new[:, beam.KEY] = pushed_hash(new[:, _STACK_KEY], new[:, _CHAIN])
        return new
