"""The LR(0) automaton of a grammar, whose states are made only when they are reached."""

from collections import defaultdict
from collections.abc import Iterable

Production = tuple[str, ...]
"""A label and its children."""


class Automaton:
    """Dotted rules that agree up to the dot are one item, so an item is a production's prefix.

    A state is known by its kernel: the items that are past their first child, in rising order.
    State 0 is the start.
    """

    def __init__(self, productions: Iterable[Production], root: str) -> None:
        whole = set(productions)
        self.prefixes = sorted({each[:n] for each in whole for n in range(1, len(each) + 1)})
        self.items = {prefix: number for number, prefix in enumerate(self.prefixes)}
        self.is_finished = [prefix in whole for prefix in self.prefixes]
        self.successors: list[dict[str, int]] = [{} for _ in self.prefixes]
        for number, prefix in enumerate(self.prefixes):
            if len(prefix) > 1:
                self.successors[self.items[prefix[:-1]]][prefix[-1]] = number

        self._begun_by: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for prefix in self.prefixes:
            if len(prefix) == 2:
                self._begun_by[prefix[1]].append((prefix[0], self.items[prefix]))
        corners = {p[0]: self._left_corners(p[0]) for p in self.prefixes if len(p) == 1}
        self._predicted = [
            frozenset(corner for symbol in after for corner in corners.get(symbol, [symbol]))
            for after in self.successors
        ]
        self._root = root
        self.forget()

    def forget(self) -> None:
        """Drop all states but the start."""
        self.kernels: list[tuple[int, ...]] = [(self.items[self._root,],)]
        self._numbers = {self.kernels[0]: 0}
        self._gotos: dict[tuple[int, str], int | None] = {}

    def expected(self, state: int) -> frozenset[str]:
        """The symbols on which the state has a transition."""
        return frozenset().union(*(self._predicted[item] for item in self.kernels[state]))

    def goto(self, state: int, symbol: str) -> int | None:
        if (state, symbol) not in self._gotos:
            expected = self.expected(state)
            items = {item for label, item in self._begun_by[symbol] if label in expected}
            after = (self.successors[item] for item in self.kernels[state])
            kernel = tuple(sorted(items | {each[symbol] for each in after if symbol in each}))
            if kernel and kernel not in self._numbers:
                self._numbers[kernel] = len(self.kernels)
                self.kernels.append(kernel)
            self._gotos[state, symbol] = self._numbers.get(kernel)
        return self._gotos[state, symbol]

    def reductions(self, state: int) -> list[int]:
        return [item for item in self.kernels[state] if self.is_finished[item]]

    def _left_corners(self, label: str) -> set[str]:
        found, waiting = {label}, [label]
        while waiting:
            item = self.items.get((waiting.pop(),))
            if item is not None:
                waiting += self.successors[item].keys() - found
                found.update(self.successors[item])
        return found
