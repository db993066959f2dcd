"""Shift-reduce parsing with an averaged perceptron and a beam (Zhang and Clark 2009).

Phrases are binarised outwards from their heads. Unlike in the paper, a unary chain is part of the
shift or reduction beneath it, so that all derivations of a sentence have the same length.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from treebench.data.trees.heads import HeadTable
from treebench.data.trees.transforms import bare, linked
from treebench.data.trees.tree import Bracket, Sentence, Tree
from treebench.parsers.base import Training
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.supervised.base import SupervisedParser, TrainingData
from treebench.parsers.supervised.beam import (
    BELOW,
    LABEL,
    OWN,
    POSITION,
    SENTENCE,
    START,
    Ints,
    Scores,
    batches,
    search,
)
from treebench.parsers.supervised.counts import Counts
from treebench.parsers.supervised.perceptron import (
    ClassifiedSystem,
    Learner,
    Perceptron,
    atom,
    compile_templates,
)
from treebench.support.limits import MAX_PARSE_TOKENS
from treebench.support.options import Count

Move = tuple[str, ...]
"""`shift`, or the side of a reduction's head; `part` or `whole`; and the labels, lowest first."""

SHIFT: Move = ("shift", "whole")

_HEAD, _LEFT, _RIGHT, _CATEGORY = range(OWN, OWN + 4)
_PATIENCE = 2

# s0 is the top of the stack, s0l its left child, and q0 the next word. Of a node, c is the
# category, w the head word and t its tag, and n the size; s0a is its first word, and s0z its last.
_NODES = "s0", "s1", "s2", "s3", "s0l", "s0r", "s1l", "s1r"
_WORDS = *_NODES, "q0", "q1", "q2", "q3", "s0a", "s1a", "s0z", "s1z"
TEMPLATES = compile_templates(
    """
    s0c s0c+s0t s0c+s0w s1c+s1t s1c+s1w s2c+s2t s2c+s2w s3c+s3t
    q0t q0w+q0t q1t q1w+q1t q2w+q2t q3t
    s0c+s0lc s0lc+s0lw s0c+s0rc s0rc+s0rw s1c+s1lc s1lc+s1lw s1c+s1rc s1rc+s1rw
    s0w+s1w s0w+s1c s0c+s1w s0c+s1c s0w+q0w s0w+q0t s0c+q0w s0c+q0t
    q0w+q1w q0w+q1t q0t+q1w q0t+q1t s1w+q0w s1w+q0t s1c+q0w s1c+q0t
    s0c+s1c+s2c s0w+s1c+s2c s0c+s1w+s2c s0c+s1c+s2w
    s0c+s1c+q0t s0w+s1c+q0t s0c+s1w+q0t s0c+s1c+q0w s0c+s1c+s2c+q0t
    s0t+s1t+q0t s0c+q0t+q1t q0t+q1t+q2t s0c+s1c+s0t+s1t
    s0zt+q0t s0zw+q0t s0zt+q0w s0zt+q0t+q1t s0c+s0at+s1zt s0c+s0aw+s1c s0c+s1zw s1c+s1at+q0t
    s0c+s1c+s1aw s0c+s0n+s1c+s1n
    """,
    [f"{name}{kind}" for kind in "wt" for name in _WORDS]
    + [f"{name}c" for name in _NODES]
    + ["s0n", "s1n"],
)


def oracle(tree: Tree, heads: HeadTable) -> list[Move]:
    """The moves that build a tree. A head takes its left sisters first."""
    moves: list[Move] = []
    root = linked(tree)
    after = {}  # For each child, the reductions that follow once it is complete.
    for node in root.top_down():
        if len(node.children) > 1:
            head = heads.head(node.label, [child.label for child in node.children])
            for index, child in enumerate(node.children[head:], head):
                reductions = ["right"] * head if index == head else ["left"]
                after[child] = [(side, "part", node.label) for side in reductions]
    for node in root.bottom_up():
        if not node.children:
            moves.append(SHIFT)
        elif len(node.children) == 1:
            moves[-1] += (node.label,)
        else:
            moves[-1] = moves[-1][0], "whole", node.label
        moves += after.get(node, [])
    return moves


@dataclass
class ShiftReduce(SupervisedParser):
    beam: Count
    epochs: Count

    model_title = "Shift-reduce"
    needs_heads = True
    stops_on_dev = True
    longest_piece = MAX_PARSE_TOKENS
    small_options: ClassVar[dict[str, Any]] = {"epochs": 2}

    @property
    def uses_seed(self) -> bool:
        return True

    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        derivations = [oracle(tree, data.heads) for tree in data.trees]
        # With these two moves, any sentence can be finished.
        seen = Counts([SHIFT, ("left", "whole", self._root_label)])
        seen.update(move for derivation in derivations for move in derivation)
        self._build({"moves": seen})
        numbers = {move: number for number, move in enumerate(self.moves.names)}
        live = Perceptron.sized_for(TEMPLATES, len(numbers), seen.total())
        learner = Learner(
            live,
            lambda batch: Parsing(batch, live, self.moves),
            [Sentence.of(tree) for tree in data.trees],
            [[numbers[move] for move in derivation] for derivation in derivations],
            self.beam,
            self.runtime.seed,
        )
        self._fit(learner, data)
        return {"moves": seen}

    def _fit(self, learner: Learner[Sentence], data: TrainingData) -> None:
        """Keep the epoch that is best on the dev trees or, if there are none, the last."""
        dev = data.dev
        trees = [bare(example.annotated) for example in dev]
        sentences = self._tagged(
            [dataclasses.replace(e.sentence, tags=t.tags) for e, t in zip(dev, trees, strict=True)]
        )
        best, scores = None, []
        self._stopped_by = "schedule"
        for epoch in self.runtime.track(range(1, self.epochs + 1), "epochs"):
            self._epochs_run = epoch
            learner.epoch()
            if not dev:
                continue
            self._perceptron = learner.averaged()
            scores.append(_f1(trees, self._brackets(sentences)))
            since_best = len(scores) - 1 - scores.index(max(scores))
            if since_best == 0:
                best = self._perceptron
            elif since_best == _PATIENCE:
                self._stopped_by = "patience"
                break
        self._perceptron = best or learner.averaged()
        self._dev = {"bracket_f1": max(scores)} if scores else {}

    def _report(self, training: Training) -> Training:
        return dataclasses.replace(
            training,
            sentences=training.sentences * self._epochs_run,
            epochs=self._epochs_run,
            stopped_by=self._stopped_by,
            dev=self._dev,
        )

    def _build(self, counts: dict[str, Counts]) -> None:
        self.moves = Moves([move for move, _ in counts["moves"].most_common()])

    def _arrays(self) -> Arrays:
        return self._perceptron.arrays("parser")

    def _load_arrays(self, arrays: Arrays) -> None:
        self._perceptron = Perceptron.from_arrays(TEMPLATES, "parser", arrays)

    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        return [
            self.moves.brackets(steps or [])
            for batch in batches(sentences, self.beam)
            for steps in search(Parsing(batch, self._perceptron, self.moves), self.beam).completed()
        ]


class Moves:
    def __init__(self, names: Sequence[Move]) -> None:
        self.names = names
        self.is_shift = np.array([move[0] == "shift" for move in names])
        self.is_left = np.array([move[0] == "left" for move in names])
        self.categories = np.array([atom(f"{move[1]} {move[2:][-1:]}") for move in names])
        self.is_bare = np.array([move == SHIFT for move in names])
        is_part = np.array([move[1] == "part" for move in names])
        # (whether words are left, how many nodes the stack has: 0 or 1, 2, more; move)
        self.bans = np.zeros((2, 3, len(names)), np.float32)
        self.bans[0, :, self.is_shift] = self.bans[:, 0, ~self.is_shift] = -np.inf
        self.bans[0, 1, is_part] = -np.inf

    def brackets(self, steps: Sequence[tuple[int, int, int]]) -> list[Bracket]:
        return [
            (start, end, label)
            for start, end, number in steps
            if self.names[number - 1][1] == "whole"
            for label in reversed(self.names[number - 1][2:])
        ]


class Parsing(ClassifiedSystem):
    """A state's row describes the node on top of its stack."""

    columns = OWN + 4

    def __init__(self, sentences: Sequence[Sentence], perceptron: Perceptron, moves: Moves) -> None:
        super().__init__(sentences, perceptron)
        self.stages = 2 * self.lengths - 1
        self._moves = moves
        self._words = self.concatenated([np.array(list(map(atom, s.words))) for s in sentences])
        self._tags = self.concatenated([np.array(list(map(atom, s.tags))) for s in sentences])

    def atoms(self, rows: Ints, states: Ints) -> Ints:
        s0 = rows[states]
        s1 = rows[s0[:, BELOW]]
        s2 = rows[s1[:, BELOW]]
        others = s2[:, BELOW], s0[:, _LEFT], s0[:, _RIGHT], s1[:, _LEFT], s1[:, _RIGHT]
        nodes = np.concatenate([[s0, s1, s2], rows[np.array(others)]])  # (node, state, column)
        starts, ends = nodes[:2, :, START], nodes[:2, :, POSITION]
        queue = ends[0] + np.arange(4)[:, None]
        words = np.concatenate([nodes[:, :, _HEAD], queue, starts * (ends > starts), ends - 1])
        sizes = np.frexp(np.minimum(ends - starts, 16))[1]
        atoms = [self._words[words], self._tags[words], nodes[:, :, _CATEGORY], sizes]
        return np.concatenate(atoms).T

    def bans(self, rows: Ints, states: Ints) -> Scores:
        sentences, below = rows[states, SENTENCE], rows[states, BELOW]
        has_words = rows[states, POSITION] < self.ends[sentences]
        depth = np.sign(rows[below, LABEL]) + np.sign(rows[rows[below, BELOW], LABEL])
        bans: Scores = self._moves.bans[has_words.astype(int), depth]
        return bans

    def apply(self, rows: Ints, states: Ints, moves: Ints) -> Ints:
        new = rows[states]
        below, position = new[:, BELOW], new[:, POSITION]
        left = rows[below]
        is_shift = self._moves.is_shift[moves]
        head = np.where(self._moves.is_left[moves], left[:, _HEAD], new[:, _HEAD])
        new[:, _HEAD] = np.where(is_shift, position, head)
        new[:, START] = np.where(is_shift, position, left[:, START])
        new[:, _LEFT], new[:, _RIGHT] = below * ~is_shift, states * ~is_shift
        is_bare = self._moves.is_bare[moves]
        new[:, _CATEGORY] = np.where(is_bare, self._tags[position], self._moves.categories[moves])
        new[:, BELOW] = np.where(is_shift, states, left[:, BELOW])
        new[:, POSITION] += is_shift
        new[:, LABEL] = moves + 1
        return new


def _f1(trees: Sequence[Tree], found: Sequence[list[Bracket] | None]) -> float:
    matched = total = 0
    for tree, brackets in zip(trees, found, strict=True):
        matched += (Counter(tree.brackets) & Counter(brackets)).total()
        total += len(tree.brackets) + len(brackets or ())
    return 200 * matched / max(total, 1)
