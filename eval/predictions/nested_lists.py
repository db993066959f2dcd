"""Predictions as DIORA writes them: a JSON object a line, whose `tree` is nested lists of words."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from treebench.data.trees.brackets import UNTAGGED
from treebench.data.trees.tree import NO_LABEL, Bracket, Tree, escape
from treebench.support.errors import TreebenchError
from treebench.support.files import place
from treebench.support.limits import MAX_TREE_TOKENS

MAX_LIST_DEPTH = 600
"""The deepest nesting, as Python's JSON reader recurses. No parser's sentence needs so much."""

_START = re.compile(r'\s*(\{\s*"|\[[\s\[{]*")')
_NO_CONTENT = re.compile(r"\s*(#|//|```|$)")
_WORD = re.compile(r"[^\s\ud800-\udfff]+", re.ASCII)


def looks_like_json(first_lines: Iterable[str]) -> bool:
    return bool(_START.match("".join(line for line in first_lines if not _NO_CONTENT.match(line))))


def scan_lists(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[tuple[int, Tree]]:
    """Each tree with its line. A line may also be the lists alone."""
    for number, line in lines:
        if _NO_CONTENT.match(line):
            continue
        try:
            content = json.loads(line)
            tree = _tree(content["tree"] if isinstance(content, dict) else content)
        except json.JSONDecodeError as error:
            cause = f"bad JSON at column {error.colno} ({error.msg}); each tree needs its own line"
        except KeyError:
            cause = "the object has no key 'tree'"
        except RecursionError:
            cause = f"the tree is nested more than {MAX_LIST_DEPTH} deep"
        except ValueError as error:
            cause = str(error)
        else:
            yield number, tree
            continue
        raise TreebenchError(f"{place(path, number)}: {cause}")


def _tree(root: object) -> Tree:
    words: list[str] = []
    brackets: list[Bracket] = []

    def add(node: object, depth: int) -> None:
        if isinstance(node, str) and _WORD.fullmatch(node):
            words.append(escape(node))
            return
        if isinstance(node, dict):
            raise ValueError("this is a list of objects; each tree needs its own line")
        if not (isinstance(node, list) and node):
            raise ValueError(f"{json.dumps(node)[:40]} is neither a word nor a list of them")
        if depth == MAX_LIST_DEPTH:
            raise RecursionError
        index, start = len(brackets), len(words)
        brackets.append((start, start, NO_LABEL))
        for child in node:
            add(child, depth + 1)
        brackets[index] = (start, len(words), NO_LABEL)

    add(root, 0)
    if len(words) > MAX_TREE_TOKENS:
        raise ValueError(f"the tree has more than {MAX_TREE_TOKENS:,} tokens")
    return Tree(tuple(words), (UNTAGGED,) * len(words), tuple(brackets))
