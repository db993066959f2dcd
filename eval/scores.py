"""Unlabelled bracket scores. Counts come first, a sentence at a time, then scores from sums."""

from collections.abc import Iterable, Sequence
from itertools import compress

from treebench.data.protocols import Protocol, find_protocol
from treebench.data.trees.tree import Span, Tree
from treebench.eval.metrics import METRICS
from treebench.eval.metrics.base import Match, Matcher, Metric

SHORT = 10
"""The longest sentence in the `len10` scores."""
LENGTHS = {"len10": f"length ≤ {SHORT}", "all": "all lengths"}

Scores = dict[str, dict[str, float | None] | None]
"""F1 in percent by `len10` or `all`, then by metric. None where no sentence counts."""


class Tally:
    """What each sentence adds to each metric."""

    def __init__(self) -> None:
        self.lengths: list[int] = []
        # Metrics that match spans in the same way share the work.
        self._matches: dict[Matcher, list[Match | None]] = {m.match: [] for m in METRICS.values()}

    def __len__(self) -> int:
        return len(self.lengths)

    def add(self, gold: Sequence[Span], predicted: Sequence[Span], length: int) -> None:
        self.lengths.append(length)
        for match, matches in self._matches.items():
            matches.append(match(gold, predicted, length))

    def matches(self, metric: Metric) -> Sequence[Match | None]:
        """Each sentence's counts, or None for a sentence that this metric leaves out."""
        return self._matches[metric.match]

    def score(self, metric: Metric, measure: str = "f1") -> float | None:
        counted = [match for match in self.matches(metric) if match is not None]
        return metric.score(counted, measure) if counted else None

    def between(self, shortest: int, longest: float) -> "Tally":
        """The tally of only the sentences of these lengths."""
        kept = [shortest <= length <= longest for length in self.lengths]
        part = Tally()
        part.lengths = list(compress(self.lengths, kept))
        part._matches = {key: list(compress(each, kept)) for key, each in self._matches.items()}
        return part

    def by_length(self) -> dict[str, "Tally"]:
        return {"len10": self.between(0, SHORT), "all": self}

    def scores(self) -> Scores:
        return {
            length: {name: part.score(each) for name, each in METRICS.items()} if part else None
            for length, part in self.by_length().items()
        }


def predicted_spans(tree: Tree, protocol: Protocol) -> list[Span]:
    """The spans of a prediction that a protocol counts."""
    if protocol.collapses_predictions:
        return [span for span in dict.fromkeys(tree.spans()) if span[1] - span[0] > 1]
    return tree.spans()


def tally(pairs: Iterable[Sequence[Tree]], protocol: Protocol) -> Tally:
    """Count pairs of a gold tree and a prediction, which are known to be over the same tokens."""
    counts = Tally()
    for gold, predicted in pairs:
        counts.add(gold.spans(), predicted_spans(predicted, protocol), len(gold.words))
    return counts


def score(gold: Iterable[Tree], predicted: Iterable[Tree], protocol: Protocol | str) -> Scores:
    """Score trees that are known to be over the same tokens."""
    return tally(zip(gold, predicted, strict=True), find_protocol(protocol)).scores()
