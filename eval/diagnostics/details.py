"""What lies behind the scores: precision, recall, and which gold spans were found."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from treebench.data.protocols import Protocol
from treebench.data.trees.punctuation import tags_mostly_on_marks
from treebench.data.trees.tree import Tree
from treebench.eval.diagnostics.recall import FoundSpans, Key, Recall
from treebench.eval.metrics import MACRO, MEASURES, METRICS
from treebench.eval.scores import Tally, predicted_spans


class Details:
    """Add the sentences one at a time, then ask for the `summary`."""

    def __init__(self, protocol: Protocol, punctuation_tags: Collection[str] = ()) -> None:
        self.protocol = protocol
        self._punctuation_tags = punctuation_tags
        self._tokens: Counter[tuple[str, str]] = Counter()  # Tag and word.
        self._tally = Tally()
        self._found = FoundSpans()

    def add(self, gold: Tree, predicted: Tree) -> None:
        found = predicted_spans(predicted, self.protocol)
        self._tally.add(gold.spans(), found, len(gold.words))
        self._found.add(gold, found)
        self._tokens.update(zip(gold.tags, gold.words, strict=True))

    def summary(self) -> dict[str, Any]:
        """The figures as plain data, which `score --json --details` prints."""
        parts = self._tally.by_length()
        return {
            **{length: _scores(part) if part else None for length, part in parts.items()},
            "labels": _plain(self._found.by_label()),
            "widths": _plain(self._found.by_width()),
            "without_spans": self._without_spans(),
            "tokens": self._tokens.total(),
            "punctuation": self._punctuation(),
        }

    def _without_spans(self) -> dict[str, int]:
        """Count the sentences whose gold tree gives `macro` nothing to find."""
        empty = [match for match in self._tally.matches(MACRO) if match and not match.gold]
        return {"sentences": len(empty), "scored_100": sum(not each.predicted for each in empty)}

    def _punctuation(self) -> int:
        """How many tokens have a tag that is declared as punctuation, or is mostly on marks."""
        marks = tags_mostly_on_marks(self._tokens).union(self._punctuation_tags)
        return sum(count for (tag, _), count in self._tokens.items() if tag in marks)


def _scores(tally: Tally) -> dict[str, Any]:
    scores = {
        name: {measure: tally.score(metric, measure) for measure in MEASURES}
        for name, metric in METRICS.items()
    }
    return {"sentences": len(tally), **scores}


def _plain(recalls: Mapping[Key, Recall]) -> dict[Key, dict[str, float]]:
    return {key: {**each._asdict(), "recall": each.percent} for key, each in recalls.items()}
