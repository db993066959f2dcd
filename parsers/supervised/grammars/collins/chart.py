"""The best tree under Collins's model, by a pruned chart.

A phrase starts as its head child, takes its right modifiers, stops, takes its left ones, and
stops again. An item's score covers all within it but the generation of its own head word.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

from treebench.data.trees.tree import Bracket, Span
from treebench.parsers.supervised.counts import tag_symbol
from treebench.parsers.supervised.grammars.collins.model import (
    GAP,
    STOP,
    TRACE_MODIFIER,
    Model,
    Side,
    TaggedSentence,
    complement_kind,
    modifier,
    owed_frame,
    with_gap,
)
from treebench.parsers.supervised.grammars.collins.trees import TRACE, Phrase

Key = TypeVar("Key")


class _Done(NamedTuple):
    label: str
    has_gap: bool
    head_word: int


class _Item(NamedTuple):
    score: float
    children: "tuple[_Child, ...]"
    head_child: int


class _Child(NamedTuple):
    start: int
    end: int
    what: _Done
    item: _Item
    is_complement: bool


_Growing = dict[tuple[Side, bool], _Item]
"""Unfinished phrases, by how far the side has come and whether the gap is to go to the left."""

_TRACE = _Done(TRACE, True, -1)
_NOTHING = _Item(0, (), 0)


@dataclass(frozen=True)
class Allowed:
    """The phrases that may be built, and their tails: from any child to the phrase's end."""

    phrases: set[Bracket]
    tails: set[Bracket]


class Chart:
    def __init__(
        self, model: Model, text: TaggedSentence, allowed: Allowed | None, margin: float
    ) -> None:
        self._model, self._text, self._allowed, self._margin = model, text, allowed, margin
        self._scores = {k: cache(each.log_probability) for k, each in model.distributions.items()}
        self._prior = cache(self._log_prior)
        self._done: dict[Span, dict[_Done, _Item]] = {}
        self._growing: dict[str, dict[Span, _Growing]] = {"left": {}, "right": {}}
        self._inner = _inner_parts(allowed) if allowed else None

    def best(self) -> tuple[Phrase, float] | None:
        """The tree and its log probability, if any is left."""
        length = len(self._text.words)
        for end in range(1, length + 1):
            for start in reversed(range(end)):
                self._fill(start, end)
        best, best_score = None, -math.inf
        for what, item in self._done.get((0, length), {}).items():
            events = self._text.root_events(what.label, what.head_word)
            score = item.score + sum(self._scores[kind](*event) for kind, *event in events)
            if score > best_score and not what.has_gap:
                best, best_score = _Child(0, length, what, item, False), score
        return (_phrase(best), best_score) if best else None

    def _fill(self, start: int, end: int) -> None:
        inner = self._inner.get((start, end), set()) if self._inner is not None else None
        if inner is not None and not inner and end - start > 1:
            return

        def may_grow(parent: str) -> bool:
            return inner is None or _label(parent) in inner

        def may_end(parent: str) -> bool:
            return not self._allowed or (start, end, _label(parent)) in self._allowed.tails

        right: _Growing = {}
        left: _Growing = {}
        for split in range(start + 1, end):
            self._modify(right, "right", (start, split), (split, end), may_grow)
            self._modify(left, "left", (split, end), (start, split), may_end)
        done: dict[_Done, _Item] = {}
        if end - start == 1:
            done[_Done(tag_symbol(self._text.tags[start]), False, start)] = _NOTHING

        # Unary chains: go round for as long as a round improves on anything.
        new_right, new_left, new_done = self._pruned(right), self._pruned(left), dict(done)
        right, left = dict(new_right), dict(new_left)
        while new_right or new_left or new_done:
            new_right |= _improve(right, self._projected(new_done, start, end, may_grow))
            new_right |= _improve(right, self._with_trace(new_right, end))
            new_left |= _improve(left, self._turned(new_right, end, may_end))
            new_left |= _improve(left, self._with_trace(new_left, start))
            new_done = _improve(done, self._finished(new_left, start, end))
            new_right, new_left = {}, {}
        self._growing["right"][start, end] = self._pruned(right)
        self._growing["left"][start, end] = self._pruned(left)
        self._done[start, end] = self._best_of(
            done, lambda what: (with_gap(what.label, what.has_gap), what.head_word)
        )

    def _modify(
        self, cell: _Growing, name: str, own: Span, other: Span, fits: Callable[[str], bool]
    ) -> None:
        """Let the phrases over `own` take those over `other` as their next modifier."""
        growing, modifiers = self._growing[name].get(own), self._done.get(other)
        if not growing or not modifiers:
            return
        text, score_modifier, score_word = (
            self._text,
            self._scores["modifier"],
            self._scores["word"],
        )
        for (side, gap_left), item in growing.items():
            if not fits(side.parent):
                continue
            context = text.modifier_context(side, own[name == "right"])
            for what, below in modifiers.items():
                label, has_gap, word = what
                is_owed = complement_kind(label) in side.frame.split()
                for is_complement in (False, True)[: 1 + is_owed]:
                    outcome = modifier(label, text.tags[word], is_complement, has_gap)
                    score = score_modifier(context, outcome)
                    if score == -math.inf:
                        continue
                    score += score_word(text.word_context(label, word, context), text.words[word])
                    score += item.score + below.score
                    key = side.after(label, word, is_complement, has_gap), gap_left
                    if key not in cell or score > cell[key].score:
                        child = _Child(*other, what, below, is_complement)
                        cell[key] = _joined(item, name, child, score)

    def _projected(
        self, done: dict[_Done, _Item], start: int, end: int, fits: Callable[[str], bool]
    ) -> Iterator[tuple[tuple[Side, bool], _Item]]:
        for what, item in done.items():
            word = self._text.head(what.head_word)
            children = (_Child(start, end, what, item, False),)
            for parent in filter(fits, self._model.parents.get(what.label, ())):
                score = item.score + self._scores["head"]((parent, *word), what.label)
                gaps = {} if what.has_gap else {"": 0.0}
                if parent.endswith(f" {GAP}"):
                    ways = ["head"] if what.has_gap else ["left", "right"]
                    gaps = {w: self._scores["gap"]((parent, what.label, *word), w) for w in ways}
                for gap, gap_score in gaps.items():
                    sides = self._sides("right", parent, what.label, what.head_word, gap == "right")
                    for side, frame_score in sides:
                        yield (
                            (side, gap == "left"),
                            _Item(score + gap_score + frame_score, children, 0),
                        )

    def _sides(
        self, name: str, parent: str, head: str, head_word: int, has_gap: bool
    ) -> Iterator[tuple[Side, float]]:
        context = name, parent, head, *self._text.head(head_word)
        for frame in self._model.distributions["frame"].outcomes(context):
            side = Side(name, parent, head, head_word, owed_frame(frame, has_gap))
            yield side, self._scores["frame"](context, frame)

    def _with_trace(self, cell: _Growing, edge: int) -> Iterator[tuple[tuple[Side, bool], _Item]]:
        for (side, gap_left), item in cell.items():
            if side.frame.endswith(GAP):
                score = item.score + self._next(side, edge, TRACE_MODIFIER)
                trace = _Child(edge, edge, _TRACE, _NOTHING, True)
                key = side.after(TRACE, -1, True, True), gap_left
                yield key, _joined(item, side.name, trace, score)

    def _turned(
        self, cell: _Growing, end: int, fits: Callable[[str], bool]
    ) -> Iterator[tuple[tuple[Side, bool], _Item]]:
        """Stop on the right, and begin on the left."""
        for (side, gap_left), (score, children, head_child) in cell.items():
            if not side.frame and fits(side.parent):
                score += self._next(side, end, STOP)
                for left, frame_score in self._sides("left", *side[1:4], gap_left):
                    yield (left, False), _Item(score + frame_score, children, head_child)

    def _finished(self, cell: _Growing, start: int, end: int) -> Iterator[tuple[_Done, _Item]]:
        for (side, _), (score, children, head_child) in cell.items():
            label = _label(side.parent)
            if not side.frame and (
                not self._allowed or (start, end, label) in self._allowed.phrases
            ):
                item = _Item(score + self._next(side, start, STOP), children, head_child)
                yield _Done(label, label != side.parent, side.head_word), item

    def _next(self, side: Side, edge: int, outcome: str) -> float:
        return self._scores["modifier"](self._text.modifier_context(side, edge), outcome)

    def _pruned(self, cell: _Growing) -> _Growing:
        return self._best_of(cell, lambda key: (key[0].parent, key[0].head_word))

    def _best_of(
        self, cell: dict[Key, _Item], headed: Callable[[Key], tuple[str, int]]
    ) -> dict[Key, _Item]:
        """The items within the beam. Each is ranked with the prior of its label and head word."""
        merits = [item.score + self._prior(*headed(key)) for key, item in cell.items()]
        floor = max(merits, default=0) - self._margin
        return {
            key: item
            for (key, item), merit in zip(cell.items(), merits, strict=True)
            if merit >= floor or not item.children
        }

    def _log_prior(self, label: str, position: int) -> float:
        tag, word = self._text.head(position)
        emission = self._scores["word"]((tag, ""), word)
        return math.log(self._model.priors[label, tag] + 0.1) + emission


def _label(parent: str) -> str:
    return parent.partition(" ")[0]


def _inner_parts(allowed: Allowed) -> dict[Span, set[str]]:
    """For each span, the labels of which it may be a run of children."""
    starts = defaultdict(list)
    for start, end, label in allowed.tails:
        starts[end, label].append(start)
    parts = defaultdict(set)
    for (last, label), bounds in starts.items():
        for start in bounds:
            for end in [*bounds, last]:
                if start < end:
                    parts[start, end].add(label)
    return parts


def _improve(cell: dict[Key, _Item], offers: Iterator[tuple[Key, _Item]]) -> dict[Key, _Item]:
    """Enter the offers that are better than what is there, and return them."""
    better = {}
    for key, item in offers:
        if item.score > (cell[key].score if key in cell else -math.inf):
            cell[key] = better[key] = item
    return better


def _joined(item: _Item, side: str, child: _Child, score: float) -> _Item:
    if side == "left":
        return _Item(score, (child, *item.children), item.head_child + 1)
    return _Item(score, (*item.children, child), item.head_child)


def _phrase(child: _Child) -> Phrase:
    start, end, (label, has_gap, word), item, is_complement = child
    children = list(map(_phrase, item.children))
    return Phrase(label, start, end, word, children, item.head_child, is_complement, has_gap)
