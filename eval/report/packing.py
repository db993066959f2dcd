"""Trees as `report.js` reads them: shapes apart from words, and compressed."""

import base64
import gzip
import json
from collections.abc import Sequence

from treebench.data.tree import NO_LABEL, Tree


def pack_gold(trees: Sequence[Tree]) -> str:
    return _pack(
        words=[tree.words for tree in trees],
        tags=[tree.tags for tree in trees],
        shapes=[shape(tree) for tree in trees],
        labels=[_labels(tree) for tree in trees],
    )


def pack_prediction(trees: Sequence[Tree]) -> str:
    """Its words and tags are the gold ones, and most parsers give no labels."""
    labels = [_labels(tree) for tree in trees]
    is_labelled = any(label != NO_LABEL for each in labels for label in each)
    return _pack(shapes=[shape(tree) for tree in trees], labels=labels if is_labelled else [])


def shape(tree: Tree) -> str:
    """The brackets, with a dot for each word: `((..).)`."""
    parts = ["."] * len(tree)
    for start, end, _ in tree.brackets:
        parts[start] = "(" + parts[start]
        parts[end - 1] += ")"
    return "".join(parts)


def _labels(tree: Tree) -> list[str]:
    return [label for _, _, label in tree.brackets]


def _pack(**content: object) -> str:
    """Base 64 also keeps a corpus's text from ever being read as HTML."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
