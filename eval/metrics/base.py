"""What a metric is: a way to match one sentence's spans, and a way to add the sentences up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

from treebench.data.trees.tree import Span

MEASURES = ("precision", "recall", "f1")


class Match(NamedTuple):
    """How many spans were matched, predicted and in the gold trees.

    >>> Match(matched=1, predicted=2, gold=3).f1
    40.0
    """

    matched: int
    predicted: int
    gold: int

    @property
    def f1(self) -> float:
        """F1 in percent. Predicting nothing is right where there is nothing to find."""
        total = self.predicted + self.gold
        return 200 * self.matched / total if total else 100.0

    @property
    def precision(self) -> float:
        return 100 * self.matched / self.predicted if self.predicted else self.f1

    @property
    def recall(self) -> float:
        return 100 * self.matched / self.gold if self.gold else self.f1


Matcher = Callable[[Sequence[Span], Sequence[Span], int], Match | None]
"""Gives the `Match` of a sentence's gold spans, predicted spans and length, or None to skip it.

Spans are in the order in which their brackets open, so the root is first.
"""


def total(matches: Iterable[Match]) -> Match:
    return Match(*map(sum, zip((0, 0, 0), *matches, strict=True)))


@dataclass(frozen=True)
class Metric(ABC):
    name: str
    match: Matcher

    @abstractmethod
    def score(self, matches: Sequence[Match], measure: str = "f1") -> float:
        """One of `MEASURES` in percent, for one or more sentences."""

    @abstractmethod
    def fraction(self, match: Match) -> tuple[float, float]:
        """What a sentence adds to the numerator and denominator of F1, for resampling."""


class CorpusF1(Metric):
    """One F1, from the counts of all sentences."""

    def score(self, matches: Sequence[Match], measure: str = "f1") -> float:
        return float(getattr(total(matches), measure))

    def fraction(self, match: Match) -> tuple[float, float]:
        return 200 * match.matched, match.predicted + match.gold


class SentenceF1(Metric):
    """The mean of each sentence's F1."""

    def score(self, matches: Sequence[Match], measure: str = "f1") -> float:
        return fsum([getattr(match, measure) for match in matches]) / len(matches)

    def fraction(self, match: Match) -> tuple[float, float]:
        return match.f1, 1
