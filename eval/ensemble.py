"""Tree averaging (Shayegh et al., ICLR 2024): the binary tree whose spans have the most votes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from treebench.data.trees.tree import NO_LABEL, Sentence, Span, Tree
from treebench.data.vocabulary import UNKNOWN, mask_digits
from treebench.eval.predictions.formats import (
    WILDCARDS,
    PredictionFile,
    Reading,
    Source,
    first_difference,
)
from treebench.eval.predictions.pairing import mismatch, side_by_side
from treebench.eval.upper_bound import binarised

log = logging.getLogger(__name__)

_Chosen: TypeAlias = "tuple[Span, _Chosen, _Chosen] | None"
"""A span, those chosen within it, and those chosen to its left."""


def best_spans(votes: Mapping[Span, int], length: int) -> list[Span]:
    """Spans that do not cross, with the greatest total of votes.

    Any binary tree that holds them is a best one, so spans without a vote need no chart cell. This
    takes length × spans steps where CKY takes length³. In a tie the span that ends later is taken,
    and of two that end together the wider.
    """
    reach = [length] + [0] * length  # The furthest end that is needed from each start.
    for start, end in votes:
        reach[start] = max(reach[start], end)
    # For each end: the start, total and choice of the spans done so far, which start further right.
    ending_at: list[list[tuple[int, int, _Chosen]]] = [[] for _ in range(length + 1)]
    totals = [0] * (length + 1)  # From the present start up to each position.
    chosen: list[_Chosen] = [None] * (length + 1)
    for start in reversed(range(length)):
        totals[start], chosen[start] = 0, None
        for end in range(start + 1, reach[start] + 1):
            total, last = totals[end - 1], None
            for candidate in ending_at[end]:
                if (with_it := totals[candidate[0]] + candidate[1]) >= total:
                    total, last = with_it, candidate
            choice = ((last[0], end), last[2], chosen[last[0]]) if last else chosen[end - 1]
            if (start, end) in votes:
                total += votes[start, end]
                ending_at[end].append((start, total, choice))
                choice = (start, end), choice, None
            totals[end], chosen[end] = total, choice

    spans, waiting = [], [chosen[length]]
    while waiting:
        if choice := waiting.pop():
            spans.append(choice[0])
            waiting += choice[1:]
    return spans


def average(trees: Sequence[Tree], weights: Sequence[int]) -> Tree:
    """Over the first tree's words and tags. A label stays if all the trees agree on it."""
    first = trees[0]
    labelled = [
        {(s, e): label for s, e, label in tree.brackets[::-1] if e - s > 1} for tree in trees
    ]
    votes: dict[Span, int] = {}
    for spans, weight in zip(labelled, weights, strict=True):
        for span in spans if weight else ():
            votes[span] = votes.get(span, 0) + weight
    labels = dict(set.intersection(*(set(spans.items()) for spans in labelled)))
    best = binarised(Sentence.of(first).tree(best_spans(votes, len(first))))
    brackets = tuple([(*span, labels.get(span) or NO_LABEL) for span in best.spans()])
    return Tree(first.words, tuple([tag or NO_LABEL for tag in first.tags]), brackets)


def read_together(files: Sequence[PredictionFile], *, unlabelled: bool = False) -> list[Source]:
    """Read the files so that they give the same words. There is no gold to settle it."""
    if unlabelled:
        for file in files:
            file.readings = [reading for reading in file.readings if not reading.labels]
    options = [_agreeing(reading, files[1:]) for reading in files[0].readings]
    _, readings = min(options, key=lambda option: option[0])
    sample = readings[0].sample
    # Right-branching trees without labels are, to the letter, single words under chains of labels.
    if max(map(len, sample), default=0) == 1 and any(len(tree.brackets) > 1 for tree in sample):
        log.warning(
            "each tree was read as one word under labels; if it has none, pass --unlabelled"
        )
    return [file.source(reading) for file, reading in zip(files, readings, strict=True)]


def _agreeing(first: Reading, others: Sequence[PredictionFile]) -> tuple[int, list[Reading]]:
    """How many sample sentences still differ from `first`'s, and each file's closest reading."""

    def fits(number: int, tree: Tree) -> bool:
        return first_difference(first.sample[number].words, tree.words) is None

    size = len(first.sample)
    readings = [file.best_reading(fits, size) for file in others]
    trees = (each for reading in readings for each in enumerate(reading.sample[:size]))
    return sum(not fits(*each) for each in trees), [first, *readings]


def ensemble(sources: Sequence[Source], weights: Sequence[int]) -> Iterator[Tree]:
    for number, row in enumerate(side_by_side(sources), 1):
        trees = [tree for _, tree in row]
        # Each against all before it: an [unk] in one file must not hide a clash between two others.
        words = trees[0].words
        for index, tree in enumerate(trees):
            if tree.words == words:
                continue
            if first_difference(words, tree.words) is not None:
                seen = [(s, line, t.words) for s, (line, t) in zip(sources, row, strict=True)]
                other = next(x for x in seen if first_difference(x[2], tree.words) is not None)
                raise mismatch(number, seen[index], other)
            words = tuple(map(_more_telling, words, tree.words))
        tags = next((tree.tags for tree in trees if all(tree.tags)), trees[0].tags)
        yield average([Tree(words, tags, trees[0].brackets), *trees[1:]], weights)


def _more_telling(one: str, other: str) -> str:
    is_masked = one.lower() in WILDCARDS or one == mask_digits(other) != other.lower()
    return other if is_masked and other != UNKNOWN else one
