"""The page on which to browse the trees of a text that has no gold trees."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from treebench.data.trees.punctuation import looks_like_punctuation
from treebench.data.trees.tree import Tree
from treebench.eval.figures import pens
from treebench.eval.report.packing import Confidence, pack_text
from treebench.eval.report.rendering import render_page

_MOST_PHRASES = 100
_LONGEST_PHRASE = 8
"""A recurring constituent of more tokens is a repeated passage rather than a phrase."""


class Phrase(NamedTuple):
    text: str
    times: int
    sentence: int
    """The number of the first sentence in which the phrase is a constituent."""


def render_text(
    title: str, about: Sequence[str], trees: Sequence[Tree], confidence: Sequence[Confidence]
) -> str:
    """The page. `about` goes under its title. `confidence` is empty if the model gives none."""
    return render_page(
        "text",
        {**pens.CONFIDENCE, "plain": pens.PLAIN},
        {"bands": pens.LEAST_CONFIDENCE},
        title=title,
        about=about,
        has_confidence=bool(confidence),
        phrases=commonest_phrases(trees),
        packs={pack_text(trees, confidence): "pack"},
    )


def commonest_phrases(trees: Sequence[Tree]) -> list[Phrase]:
    """The recurring constituents of two words or more, in lower case.

    Marks at a constituent's edges are no part of its phrase, and whole sentences do not count.
    """
    counts: Counter[str] = Counter()
    first_sentence: dict[str, int] = {}
    for number, tree in enumerate(trees, 1):
        is_word = [not looks_like_punctuation(word) for word in tree.words]
        trimmed = set()
        for start, end in tree.spans():
            if end - start <= _LONGEST_PHRASE and 1 < sum(is_word[start:end]) < sum(is_word):
                words = [position for position in range(start, end) if is_word[position]]
                trimmed.add((words[0], words[-1] + 1))
        for start, end in sorted(trimmed):
            text = " ".join(tree.words[start:end]).lower()
            counts[text] += 1
            first_sentence.setdefault(text, number)
    commonest = counts.most_common(_MOST_PHRASES)
    return [Phrase(text, times, first_sentence[text]) for text, times in commonest if times > 1]
