"""The events by which a tree is generated, and their smoothed probabilities.

A phrase generates its head child, where its gap goes, and a frame of complements for each side.
Then it generates the modifiers of each side outwards, each with its head word, and `STOP`.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from treebench.parsers.supervised.counts import TOP, Counts, tag_symbol, witten_bell_weight
from treebench.parsers.supervised.grammars.collins.trees import (
    BASE_NP,
    TRACE,
    Phrase,
    treebank_label,
)

Context = tuple[str, ...]

STOP = "STOP"
GAP = "gap"
RARE = ")"
"""Stands for every word that training saw too seldom."""

LEVELS = {
    "root": (0,),
    "head": (1, 2, 3),
    "gap": (2, 3, 4),
    "frame": (3, 4, 5),
    "modifier": (3, 6, 8, 9, 10),
    "word": (1, 2, 6, 7),
}
"""For each kind of event, how much of its context each level of back-off keeps."""

_COMMAS = frozenset({",", ":", "PU"})
_NEIGHBOURS = {tag_symbol("CC"): "CC", **{tag_symbol(tag): "," for tag in _COMMAS}}


class Side(NamedTuple):
    """How far a phrase has come with the modifiers on one side of its head."""

    name: str
    parent: str
    """Its label, with any gap."""
    head: str
    head_word: int
    frame: str
    """The complements and the gap that are still owed."""
    previous: str = ""
    """The kind of the modifier before; in a base NP, its label."""
    previous_word: int = -1
    """Only in a base NP, where the modifier before takes the place of the head."""

    def after(self, label: str, head_word: int, is_complement: bool, has_gap: bool) -> "Side":
        name, parent, head, own_word, frame, _, _ = self
        if is_complement or has_gap:
            frame = _without(frame, complement_kind(label) if is_complement else "", has_gap)
        if parent == BASE_NP:
            return Side(name, parent, head, own_word, frame, label, head_word)
        return Side(name, parent, head, own_word, frame, _NEIGHBOURS.get(label, "other"))


def with_gap(label: str, has_gap: bool) -> str:
    return f"{label} {GAP}" if has_gap else label


def modifier(label: str, tag: str, is_complement: bool, has_gap: bool) -> str:
    return f"{label} {tag} {'C' if is_complement else ''}{'G' if has_gap else ''}"


TRACE_MODIFIER = modifier(TRACE, "", True, True)


@cache
def complement_kind(label: str) -> str:
    kind = treebank_label(label)
    return kind if kind in ("NP", "S", "SBAR", "VP") else "other"


@cache
def _without(frame: str, kind: str, has_gap: bool) -> str:
    return " ".join((Counter(frame.split()) - Counter([kind, GAP * has_gap])).elements())


class TaggedSentence:
    """A sentence's words and tags, and the contexts that are made of them."""

    def __init__(self, words: Sequence[str], tags: Sequence[str]) -> None:
        self.words, self.tags = words, tags
        self._verbs = list(accumulate((tag.startswith("VB") for tag in tags), initial=0))
        self._commas = list(accumulate((tag in _COMMAS for tag in tags), initial=0))

    def head(self, position: int) -> Context:
        return self.tags[position], self.words[position]

    def modifier_context(self, side: Side, edge: int) -> Context:
        """`edge` is how far the phrase reaches on that side so far."""
        name, parent, head, word, frame, previous, previous_word = side
        if parent == BASE_NP:
            word = previous_word if previous else word
            is_head = "" if previous else "head"
            return parent, name, frame, is_head, previous or head, "", "", "", *self.head(word)
        start, end = (edge, word) if name == "left" else (word + 1, edge)
        adjacent = "adjacent" if start == end else ""
        verb = "verb" if self._verbs[end] > self._verbs[start] else ""
        commas = "," * min(self._commas[end] - self._commas[start], 3)
        tag, text = self.tags[word], self.words[word]
        return parent, name, frame, adjacent, head, previous, verb, commas, tag, text

    def word_context(self, label: str, position: int, context: Context) -> Context:
        """The context for the head word of a modifier that was generated in `context`."""
        return self.tags[position], label, context[0], context[1], context[4], *context[-2:]

    def root_events(self, label: str, word: int) -> Iterator[tuple[str, Context, str]]:
        yield "root", (), modifier(label, self.tags[word], False, False)
        yield "word", (self.tags[word], label, TOP, "", "", "", ""), self.words[word]

    def events(self, root: Phrase) -> Iterator[tuple[str, Context, str]]:
        """The kind, context and outcome of all that generates a tree, top down."""
        yield from self.root_events(root.label, root.head_word)
        for phrase in root.phrases():
            parent, word = with_gap(phrase.label, phrase.has_gap), self.head(phrase.head_word)
            head = phrase.children[phrase.head_child]
            sides = {
                "right": phrase.children[phrase.head_child + 1 :],
                "left": phrase.children[: phrase.head_child][::-1],
            }
            yield "head", (parent, *word), head.label
            gap = None
            if phrase.has_gap:
                carriers = (name for name in sides if any(each.has_gap for each in sides[name]))
                gap = "head" if head.has_gap else next(carriers)
                yield "gap", (parent, head.label, *word), gap
            for name, children in sides.items():
                frame = " ".join(
                    sorted(complement_kind(c.label) for c in children if c.is_complement)
                )
                yield "frame", (name, parent, head.label, *word), frame
                side = Side(
                    name, parent, head.label, phrase.head_word, owed_frame(frame, gap == name)
                )
                yield from self._modifier_events(side, head, children)

    def _modifier_events(
        self, side: Side, latest: Phrase, children: Sequence[Phrase]
    ) -> Iterator[tuple[str, Context, str]]:
        for child in [*children, None]:
            context = self.modifier_context(
                side, latest.start if side.name == "left" else latest.end
            )
            if child is None:
                yield "modifier", context, STOP
                return
            label, word, marks = child.label, child.head_word, (child.is_complement, child.has_gap)
            if label == TRACE:
                yield "modifier", context, TRACE_MODIFIER
            else:
                yield "modifier", context, modifier(label, self.tags[word], *marks)
                yield "word", self.word_context(label, word, context), self.words[word]
            side, latest = side.after(label, word, *marks), child


def owed_frame(frame: str, has_gap: bool) -> str:
    return f"{frame} {GAP}".strip() if has_gap else frame


class Distribution:
    """Witten–Bell interpolation over ever longer beginnings of the context."""

    def __init__(
        self, counts: Counts, levels: Sequence[int], smoothing: float, uniform: float = 0
    ) -> None:
        """`uniform` is an outcome's probability beneath the first level. 0: there is no such."""
        self._levels, self._uniform = levels, uniform
        seen: dict[Context, dict[str, int]] = {}
        for event, count in counts.items():
            for size in levels:
                outcomes = seen.setdefault(event[:size], {})
                outcomes[event[-1]] = outcomes.get(event[-1], 0) + count
        self._seen = {}
        for context, outcomes in seen.items():
            total = sum(outcomes.values())
            is_lowest = len(context) == levels[0] and not uniform
            kept = 1 if is_lowest else witten_bell_weight(total, len(outcomes), smoothing)
            self._seen[context] = outcomes, kept / total, 1 - kept

    def outcomes(self, context: Context) -> Mapping[str, int]:
        """The outcomes that have any probability, unless there is a uniform level."""
        lowest = self._seen.get(context[: self._levels[0]])
        return lowest[0] if lowest else {}

    def log_probability(self, context: Context, outcome: str) -> float:
        probability = self._uniform
        for size in self._levels:
            level = self._seen.get(context[:size])
            if level is None:
                break
            probability = level[0].get(outcome, 0) * level[1] + level[2] * probability
            if not probability:
                break
        return math.log(probability) if probability else -math.inf


class Model:
    def __init__(self, counts: Mapping[str, Counts], smoothing: float) -> None:
        self.vocabulary = {event[-1] for event in counts["word"]} | {RARE}
        self.distributions = {
            kind: Distribution(
                counts[kind], levels, smoothing, (kind == "word") / len(self.vocabulary)
            )
            for kind, levels in LEVELS.items()
        }
        self.parents: dict[str, list[str]] = {}
        """For each head child, the labels that it can project."""
        for parent, head in sorted({(event[0], event[-1]) for event in counts["head"]}):
            self.parents.setdefault(head, []).append(parent)
        self.priors = Counts()
        """How often a label has a head word with this tag."""
        for (parent, tag, *_), count in counts["head"].items():
            self.priors[parent, tag] += count

    def text(self, words: Sequence[str], tags: Sequence[str]) -> TaggedSentence:
        return TaggedSentence([word if word in self.vocabulary else RARE for word in words], tags)

    def log_probability(self, root: Phrase, text: TaggedSentence) -> float:
        return sum(
            self.distributions[kind].log_probability(context, outcome)
            for kind, context, outcome in text.events(root)
        )
