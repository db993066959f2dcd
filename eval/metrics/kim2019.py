"""The two scores of Kim, Dyer and Rush (2019). A repeated span counts once."""

from collections.abc import Sequence

from treebench.data.trees.tree import Span
from treebench.eval.metrics.base import CorpusF1, Match, SentenceF1


def below_root(spans: Sequence[Span]) -> set[Span]:
    """The spans of two words or more, less the outermost bracket.

    Their code drops only that one bracket, so a second around the whole sentence still counts.
    """
    return {span for span in spans[1:] if span[1] - span[0] > 1}


def match_sets(gold: Sequence[Span], predicted: Sequence[Span], length: int) -> Match | None:
    if length < 2:
        return None
    wanted, found = below_root(gold), below_root(predicted)
    return Match(len(wanted & found), len(found), len(wanted))


KIM2019 = SentenceF1("kim2019", match_sets)
KIM2019_CORPUS = CorpusF1("kim2019_corpus", match_sets)
