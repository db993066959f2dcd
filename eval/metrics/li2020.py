"""The three scores of Li, Cao, Cai, Jiang and Tu (2020). A repeated span counts each time."""

from collections import Counter
from collections.abc import Iterable, Sequence

from treebench.data.trees.tree import Span
from treebench.eval.metrics.base import CorpusF1, Match, SentenceF1


def inner(spans: Iterable[Span], length: int) -> list[Span]:
    """The spans of two words or more, other than the whole sentence.

    >>> inner([(0, 3), (0, 1), (1, 3)], 3)
    [(1, 3)]
    """
    return [span for span in spans if 1 < span[1] - span[0] < length]


def match_all(gold: Sequence[Span], predicted: Sequence[Span], length: int) -> Match:
    """Every bracket above the tags, matched as multisets."""
    distinct = set(gold)
    # Counting copies is slow, and matters only if both trees repeat a span.
    if len(distinct) < len(gold) and len(set(predicted)) < len(predicted):
        matched = (Counter(gold) & Counter(predicted)).total()
    else:
        matched = len(distinct.intersection(predicted))
    return Match(matched, len(predicted), len(gold))


def match_inner(gold: Sequence[Span], predicted: Sequence[Span], length: int) -> Match:
    return match_all(inner(gold, length), inner(predicted, length), length)


MICRO = CorpusF1("micro", match_inner)
MACRO = SentenceF1("macro", match_inner)
EVALB = CorpusF1("evalb", match_all)
