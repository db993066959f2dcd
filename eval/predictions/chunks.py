"""Predictions as chunkers write them: a sentence a line, with no bracket around it all."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from treebench.data.trees.brackets import Syntax, scan
from treebench.data.trees.tree import NO_LABEL, Tree
from treebench.support.errors import TreebenchError
from treebench.support.files import place

_TOKEN = re.compile(r"[()]|[^\s()]+", re.ASCII)


def scan_chunks(
    lines: Iterable[tuple[int, str]], path: Path, *, labels: bool
) -> Iterator[tuple[int, Tree]]:
    """Each line's tree, under a root of ours unless one chunk covers the line."""
    syntax, root = Syntax(labels, bare_words=True), NO_LABEL if labels else ""
    for number, line in lines:
        if not line.strip():
            continue
        (_, tree), *others = scan([(number, f"({root} {line})")], path, syntax)
        if others or line.count("(") != line.count(")"):
            raise TreebenchError(f"{place(path, number)}: unbalanced brackets")
        is_covered = tree.has_unary_root()
        yield number, Tree(tree.words, tree.tags, tree.brackets[1:]) if is_covered else tree


def lacks_root(line: str) -> bool:
    """Whether a line has several words or chunks side by side."""
    depth = items = 0
    for token in _TOKEN.findall(line):
        items += depth == 0
        depth += (token == "(") - (token == ")")
    return items > 1 and depth == 0
