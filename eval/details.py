"""What lies behind the six scores: precision, recall, and which gold spans were found."""

from collections import Counter
from collections.abc import Sequence
from math import fsum
from typing import Any, TypeVar

from treebench.data.tree import Span, Tree
from treebench.data.treebank import ProtocolName
from treebench.eval.scores import (
    SHORT,
    Counts,
    Match,
    by_length,
    count_spans,
    predicted_spans,
    total,
)

MEASURES = ("precision", "recall", "f1")
KIM = "kim2019"

Key = TypeVar("Key", str, int)


def kim_match(wanted: Sequence[Span], found: Sequence[Span]) -> Match:
    """Kim, Dyer and Rush (2019) match sets of spans of two words or more, less the outermost.

    Their code drops only that one bracket, so a second around the whole sentence still counts.
    """
    gold = {span for span in wanted[1:] if span[1] - span[0] > 1}
    predicted = {span for span in found[1:] if span[1] - span[0] > 1}
    return Match(len(gold & predicted), len(predicted), len(gold))


class FoundSpans:
    """Which of the gold spans that `micro` counts were predicted."""

    def __init__(self) -> None:
        self._spans: Counter[tuple[str, int, bool]] = Counter()  # Label, width, whether found.

    def add(self, gold: Tree, predicted: Sequence[Span]) -> None:
        length, present = len(gold), set(predicted)
        self._spans.update(
            [
                (label, end - start, (start, end) in present)
                for start, end, label in gold.brackets
                if 1 < end - start < length
            ]
        )

    def summary(self) -> dict[str, Any]:
        """Plain data. Labels are in order of frequency, and widths in order of size."""
        labels: Counter[tuple[str, bool]] = Counter()
        widths: Counter[tuple[int, bool]] = Counter()
        for (label, width, is_found), number in self._spans.items():
            labels[label, is_found] += number
            widths[width, is_found] += number
        return {
            "labels": dict(sorted(_recalls(labels).items(), key=lambda item: -item[1]["gold"])),
            "widths": _recalls(widths),
        }


class Details:
    """Add the sentences one at a time, then ask for the `summary`."""

    def __init__(self, protocol: ProtocolName) -> None:
        self.protocol = protocol
        self._counts: list[Counts] = []
        self._kim: dict[str, list[float]] = {"len10": [], "all": []}
        self._found = FoundSpans()

    def add(self, gold: Tree, predicted: Tree) -> None:
        length = len(gold)
        wanted, found = gold.spans(), predicted_spans(predicted, self.protocol)
        self._counts.append(count_spans(wanted, found, length))
        if length > 1:
            f1 = kim_match(wanted, found).f1
            self._kim["all"].append(f1)
            if length <= SHORT:
                self._kim["len10"].append(f1)
        self._found.add(gold, found)

    def summary(self) -> dict[str, Any]:
        scores = {
            name: _scores(counts, self._kim[name]) if counts else None
            for name, counts in by_length(self._counts).items()
        }
        return scores | self._found.summary()


def _scores(counts: Sequence[Counts], kim: Sequence[float]) -> dict[str, Any]:
    inner = [each.inner for each in counts]
    micro, evalb = total(inner), total(each.brackets for each in counts)
    return {
        "sentences": len(counts),
        "micro": {measure: getattr(micro, measure) for measure in MEASURES},
        "macro": {m: fsum(getattr(each, m) for each in inner) / len(inner) for m in MEASURES},
        "evalb": {measure: getattr(evalb, measure) for measure in MEASURES},
        KIM: {"f1": fsum(kim) / len(kim) if kim else None},
    }


def _recalls(spans: Counter[tuple[Key, bool]]) -> dict[Key, dict[str, float]]:
    recalls = {}
    for key in sorted({key for key, _ in spans}):
        found, gold = spans[key, True], spans[key, True] + spans[key, False]
        recalls[key] = {"gold": gold, "found": found, "recall": 100 * found / gold}
    return recalls
