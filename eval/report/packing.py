"""Trees as `trees.js` reads them: shapes apart from words, and compressed."""

import base64
import gzip
import json
from collections.abc import Sequence

from treebench.data.trees.tree import NO_LABEL, Tree
from treebench.eval.figures.layout import is_right_to_left
from treebench.eval.metrics import METRICS
from treebench.eval.scores import Tally

Confidence = Sequence[int | None]
"""For each bracket of a tree, its probability in percent, or None if the model gives it none."""


def pack_gold(trees: Sequence[Tree], forms: Sequence[Sequence[str]] | None) -> str:
    """Gold trees. The page shows `forms`, the treebank's spelling, and searches both spellings."""
    words = [tree.words for tree in trees]
    return _pack(
        words=forms or words,
        prepared=words if forms else [],
        tags=[tree.tags for tree in trees],
        shapes=[shape(tree) for tree in trees],
        labels=_labels(trees),
        rightToLeft=_right_to_left(forms or words),
    )


def pack_text(trees: Sequence[Tree], confidence: Sequence[Confidence]) -> str:
    words = [tree.words for tree in trees]
    return _pack(
        words=words,
        prepared=[],
        tags=[],
        shapes=[shape(tree) for tree in trees],
        labels=_labels(trees),
        rightToLeft=_right_to_left(words),
        confidence=confidence,
    )


def pack_prediction(trees: Sequence[Tree], counts: Tally) -> str:
    """A run's brackets, and the scorer's counts, so that the page need not score anything."""
    # Some metrics count alike, and differ only in how they add the sentences up.
    matches = {metric.match: counts.matches(metric) for metric in METRICS.values()}
    return _pack(
        shapes=[shape(tree) for tree in trees],
        labels=_labels(trees),
        matches=list(matches.values()),
        metrics={name: list(matches).index(metric.match) for name, metric in METRICS.items()},
    )


def shape(tree: Tree) -> str:
    """The brackets, with a dot for each word: `((..).)`."""
    parts = ["."] * len(tree)
    for start, end, _ in tree.brackets:
        parts[start] = "(" + parts[start]
        parts[end - 1] += ")"
    return "".join(parts)


def _right_to_left(sentences: Sequence[Sequence[str]]) -> list[int]:
    return [index for index, words in enumerate(sentences) if is_right_to_left(words)]


def _labels(trees: Sequence[Tree]) -> list[list[str]]:
    """The labels of each tree's brackets. The list is empty if the parser gives no labels."""
    labels = [[label for _, _, label in tree.brackets] for tree in trees]
    return labels if any(label != NO_LABEL for each in labels for label in each) else []


def _pack(**content: object) -> str:
    """Gzipped JSON in base 64, which also keeps a corpus's text from being read as HTML."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
