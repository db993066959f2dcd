"""Trees as `trees.js` reads them: shapes apart from words, and compressed."""

import base64
import gzip
import json
from collections.abc import Sequence

from treebench.data.trees.tree import NO_LABEL, Tree
from treebench.eval.metrics import METRICS
from treebench.eval.scores import Tally


def pack_gold(trees: Sequence[Tree], forms: Sequence[Sequence[str]] | None) -> str:
    """With the treebank's spelling, the prepared words are kept only for searching."""
    words = [tree.words for tree in trees]
    return _pack(
        words=forms or words,
        prepared=words if forms else [],
        tags=[tree.tags for tree in trees],
        shapes=[shape(tree) for tree in trees],
        labels=_labels(trees),
    )


def pack_prediction(trees: Sequence[Tree], counts: Tally) -> str:
    """Its words and tags are the gold ones. The page scores nothing: it gets the counts."""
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


def _labels(trees: Sequence[Tree]) -> list[list[str]]:
    """Empty for a parser that gives none, as most do."""
    labels = [[label for _, _, label in tree.brackets] for tree in trees]
    return labels if any(label != NO_LABEL for each in labels for label in each) else []


def _pack(**content: object) -> str:
    """Base 64 also keeps a corpus's text from ever being read as HTML."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
