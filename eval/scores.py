"""Unlabelled bracket scores. Counts come first, a sentence at a time, then scores from sums."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum
from typing import NamedTuple

from treebench.data.tree import Span, Tree
from treebench.data.treebank import ProtocolName

RULES = 1
"""The version of the scoring rules: raise it with any change that can move a score."""

METRICS = ("micro", "macro", "evalb")
SHORT = 10
"""The longest sentence in the `len10` scores."""

Scores = dict[str, dict[str, float] | None]
"""F1 in percent by `len10` or `all`, then by metric. None where there is no such sentence."""


class Match(NamedTuple):
    matched: int
    predicted: int
    gold: int

    @property
    def f1(self) -> float:
        """In percent. Predicting nothing is right where there is nothing to find."""
        total = self.predicted + self.gold
        return 200 * self.matched / total if total else 100.0

    @property
    def precision(self) -> float:
        return 100 * self.matched / self.predicted if self.predicted else self.f1

    @property
    def recall(self) -> float:
        return 100 * self.matched / self.gold if self.gold else self.f1


class Counts(NamedTuple):
    """All that one sentence adds to any score."""

    length: int
    inner: Match
    """Spans of two words or more, other than the whole sentence: for `micro` and `macro`."""
    brackets: Match
    """Every bracket above the tags: for `evalb`."""


def match(gold: Sequence[Span], predicted: Sequence[Span]) -> Match:
    """Match spans as multisets."""
    distinct = set(gold)
    if len(distinct) == len(gold):
        matched = len(distinct.intersection(predicted))
    else:
        matched = (Counter(gold) & Counter(predicted)).total()
    return Match(matched, len(predicted), len(gold))


def inner(spans: Iterable[Span], length: int) -> list[Span]:
    return [span for span in spans if 1 < span[1] - span[0] < length]


def predicted_spans(tree: Tree, protocol: ProtocolName) -> list[Span]:
    """The spans of a prediction that a protocol counts."""
    if protocol == "corrected":
        return [span for span in dict.fromkeys(tree.spans()) if span[1] - span[0] > 1]
    return tree.spans()


def count(gold: Tree, predicted: Tree, protocol: ProtocolName) -> Counts:
    return count_spans(gold.spans(), predicted_spans(predicted, protocol), len(gold))


def count_spans(wanted: Sequence[Span], found: Sequence[Span], length: int) -> Counts:
    return Counts(length, match(inner(wanted, length), inner(found, length)), match(wanted, found))


def total(matches: Iterable[Match]) -> Match:
    return Match(*map(sum, zip((0, 0, 0), *matches, strict=True)))


def f1_scores(counts: Sequence[Counts]) -> dict[str, float] | None:
    if not counts:
        return None
    return {
        "micro": total(each.inner for each in counts).f1,
        "macro": fsum(each.inner.f1 for each in counts) / len(counts),
        "evalb": total(each.brackets for each in counts).f1,
    }


def by_length(counts: Sequence[Counts]) -> dict[str, Sequence[Counts]]:
    return {"len10": [each for each in counts if each.length <= SHORT], "all": counts}


def summarise(counts: Sequence[Counts]) -> Scores:
    return {name: f1_scores(part) for name, part in by_length(counts).items()}


def score(gold: Iterable[Tree], predicted: Iterable[Tree], protocol: ProtocolName) -> Scores:
    """Score trees that are known to be over the same tokens."""
    return summarise([count(*pair, protocol) for pair in zip(gold, predicted, strict=True)])


def digest_trees(trees: Iterable[Tree]) -> str:
    """The SHA-256 of the trees as a prepared file, however their own file was laid out."""
    digest = hashlib.sha256()
    for tree in trees:
        digest.update(f"{tree}\n".encode())
    return digest.hexdigest()


def signature(protocol: ProtocolName, setting: str, test_digest: str) -> str:
    """All that a score depends on, apart from the model."""
    return f"protocol:{protocol}|setting:{setting}|test:{test_digest[:12]}|rules:{RULES}"
