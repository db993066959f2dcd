"""Which gold constituents were found, by label and by width."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from treebench.data.protocols import Protocol, find_protocol
from treebench.data.trees.tree import Span, Tree, base_label
from treebench.eval.scores import predicted_spans

Key = TypeVar("Key", str, int)


class Recall(NamedTuple):
    gold: int
    found: int

    @property
    def percent(self) -> float:
        return 100 * self.found / self.gold


class FoundSpans:
    """Counts each gold node of two words or more below the root, as Zhao's xcfg does.

    So each node of a unary chain counts, even a second one over the whole sentence.
    """

    def __init__(self) -> None:
        self._spans: Counter[tuple[str, int, bool]] = Counter()  # Label, width, whether found.

    def add(self, gold: Tree, predicted: Sequence[Span]) -> None:
        present = set(predicted[1:])
        self._spans.update(
            [
                (label, end - start, (start, end) in present)
                for start, end, label in gold.brackets[1:]
                if end - start > 1
            ]
        )

    def by_label(self) -> dict[str, Recall]:
        """The recall of each label, the commonest first."""
        spans = self._spans.items()
        recalls = _recalls((category(label), found, n) for (label, _, found), n in spans)
        return dict(sorted(recalls.items(), key=lambda item: -item[1].gold))

    def by_width(self) -> dict[int, Recall]:
        return _recalls((width, found, n) for (_, width, found), n in self._spans.items())


def category(label: str) -> str:
    """`NP-SBJ-1` is an `NP`. An underscore may be part of a category."""
    return base_label(label, "-=;{")


def label_recall(
    gold: Iterable[Tree], predicted: Iterable[Tree], protocol: Protocol | str
) -> dict[str, float]:
    """The recall of each label in percent, over sentences of all lengths, the commonest first."""
    protocol = find_protocol(protocol)
    found = FoundSpans()
    for wanted, tree in zip(gold, predicted, strict=True):
        found.add(wanted, predicted_spans(tree, protocol))
    return {label: recall.percent for label, recall in found.by_label().items()}


def _recalls(spans: Iterable[tuple[Key, bool, int]]) -> dict[Key, Recall]:
    gold: Counter[Key] = Counter()
    found: Counter[Key] = Counter()
    for key, is_found, number in spans:
        gold[key] += number
        found[key] += number * is_found
    return {key: Recall(gold[key], found[key]) for key in sorted(gold)}
