"""The treebank grammar, with a phrase's children generated one after another.

Smoothing is in the grammar itself. A state of the generation has a unary rule to a state that
remembers less, with the probability that Witten and Bell set aside for what was never seen.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treebench.data.trees.tree import Bracket
from treebench.parsers.supervised.counts import TOP, Counts, is_tag, tag_symbol, witten_bell_weight
from treebench.parsers.supervised.grammars.chart import NO_SYMBOL, Floats, Grammar, Ints, Rule

Labels = tuple[str, ...]


class _State(NamedTuple):
    level: int
    """How many times it has backed off."""
    context: Labels
    """The phrase's label and its ancestors."""
    siblings: Labels
    is_first: bool


class _Level(NamedTuple):
    vertical: int
    horizontal: int | None
    is_bag: bool = False
    """Whether the order of the children is forgotten altogether."""


class MarkovGrammar:
    def __init__(
        self, productions: Counts, vertical: int, horizontal: int | None, smoothing: float
    ) -> None:
        self._vertical = vertical
        self._levels = [_Level(vertical, horizontal)]
        if smoothing:
            self._levels += [_Level(fewer, horizontal) for fewer in range(vertical - 1, 0, -1)]
            if horizontal is None or horizontal > 1:
                self._levels.append(_Level(1, 1))
            self._levels.append(_Level(1, 0, is_bag=True))
        outcomes = self._count(productions)

        children = {self._child(s, child) for s, seen in outcomes.items() for child, _ in seen}
        self._phrases = [(TOP,) * vertical, *sorted(children)]
        states = sorted(outcomes, reverse=True)
        self._numbers = {key: n for n, key in enumerate([*self._phrases, *states])}
        rules = [
            Rule(n, self._numbers[self._state(vertical - len(key), key, (), True)], NO_SYMBOL, 1)
            for n, key in enumerate(self._phrases)
            if not is_tag(key[0])
        ]
        for state in states:
            rules += self._rules(state, outcomes[state], smoothing)
        self.grammar = Grammar(rules, len(self._numbers))

    def best(self, tags: Sequence[str]) -> tuple[list[Bracket], float]:
        """The best derivation's brackets and log probability.

        Where there is none, the fewest phrases that cover the sentence, and minus infinity.
        """
        chart = self.grammar.inside(self._leaves(tags), best=True)
        score = self.grammar.log_probability(chart)
        pieces = [(0, len(tags), 0)] if score > -math.inf else self._fewest_phrases(chart)
        brackets = [
            (start, end, self._phrases[symbol][0])
            for piece in pieces
            for start, end, symbol in self.grammar.derivation(chart, *piece)
            if 0 < symbol < len(self._phrases) and not is_tag(self._phrases[symbol][0])
        ]
        return brackets, score

    def likely(
        self, tags: Sequence[str], threshold: float
    ) -> tuple[set[Bracket], set[Bracket]] | None:
        """What is expected more often than the threshold, or None if there is no parse.

        First the phrases. Then their tails, which reach from any child to the phrase's end.
        """
        posteriors = self.grammar.posteriors(self._leaves(tags))
        if posteriors is None:
            return None
        labels, symbols, first = self._symbols_by_label
        found: tuple[set[Bracket], set[Bracket]] = set(), set()
        for start in range(len(tags)):
            summed = np.add.reduceat(posteriors[start, start + 1 :][:, symbols], first, axis=1)
            for width, group in np.argwhere(summed > threshold).tolist():
                is_tail, label = labels[group]
                found[is_tail].add((start, start + 1 + width, label))
        return found

    @cached_property
    def _symbols_by_label(self) -> tuple[list[tuple[bool, str]], Ints, Ints]:
        """Whether a group is of states, and its label; all their symbols; each group's first."""
        groups = defaultdict(list)
        for key, number in self._numbers.items():
            label = key.context[0] if isinstance(key, _State) else str(key[0])
            if label != TOP and not is_tag(label):
                groups[isinstance(key, _State), label].append(number)
        symbols = np.array([number for group in groups.values() for number in group], np.int64)
        return list(groups), symbols, np.cumsum([0, *map(len, groups.values())])[:-1]

    def _leaves(self, tags: Sequence[str]) -> list[int]:
        return [self._numbers[tag_symbol(tag),] for tag in tags]

    def _state(self, level: int, context: Labels, siblings: Labels, is_first: bool) -> _State:
        vertical, horizontal, is_bag = self._levels[level]
        kept = siblings if horizontal is None else siblings[max(len(siblings) - horizontal, 0) :]
        return _State(level, context[:vertical], kept, is_first and not is_bag)

    def _child(self, state: _State, child: str) -> Labels:
        return (child,) if is_tag(child) else (child, *state.context)[: self._vertical]

    def _count(self, productions: Counts) -> dict[_State, dict[tuple[str, bool], float]]:
        """For each state, the counts of the next child and of whether that is the last."""
        outcomes: dict[_State, dict[tuple[str, bool], float]] = defaultdict(
            lambda: defaultdict(float)
        )
        for production, count in productions.items():
            context, children = production[: self._vertical], production[self._vertical :]
            for number, level in enumerate(self._levels):
                for index, child in enumerate(children):
                    seen = outcomes[self._state(number, context, children[:index], index == 0)]
                    last = 1 / len(children) if level.is_bag else index == len(children) - 1
                    for is_last, share in (True, last), (False, 1 - last):
                        if share:
                            seen[child, is_last] += count * share
        return outcomes

    def _rules(
        self, state: _State, seen: dict[tuple[str, bool], float], smoothing: float
    ) -> list[Rule]:
        level, context, siblings, is_first = state
        numbers, total = self._numbers, sum(seen.values())
        rules, kept = [], 1.0
        if level + 1 < len(self._levels):
            kept = witten_bell_weight(total, len(seen), smoothing)
            coarser = numbers[self._state(level + 1, context, siblings, is_first)]
            rules.append(Rule(numbers[state], coarser, NO_SYMBOL, 1 - kept))
        for (child, is_last), count in seen.items():
            after = self._state(level, context, (*siblings, child), False)
            left, right = numbers[self._child(state, child)], NO_SYMBOL
            if not is_last:
                right = numbers[after]
            rules.append(Rule(numbers[state], left, right, kept * count / total))
        return rules

    def _fewest_phrases(self, chart: Floats) -> list[tuple[int, int, int]]:
        """The fewest phrases that cover the sentence, and the most probable among equals."""
        scores = chart[:, :, 1 : len(self._phrases)]
        best, symbols = scores.max(axis=2), scores.argmax(axis=2) + 1
        covers: list[tuple[int, float, list[tuple[int, int, int]]]] = [(0, 0.0, [])]
        for end in range(1, len(chart) + 1):
            size, cost, start = min(
                (covers[start][0] + 1, covers[start][1] - math.log(best[start, end]), start)
                for start in range(end)
                if best[start, end]
            )
            covers.append((size, cost, [*covers[start][2], (start, end, int(symbols[start, end]))]))
        return covers[-1][2]
