"""The leaves of lines that `str(tree)` wrote, found without building any tree."""

import re
from collections.abc import Callable

_LEAF = re.compile(r"\(([^ ()]+) ([^ ()]+)\)")
_WORD = re.compile(r" ([^ ()]++)(?=\))")


def leaves_of(line: str) -> list[tuple[str, str]]:
    """Each tag with its word."""
    return _LEAF.findall(line)


def words_in(line: str) -> list[str]:
    return _WORD.findall(line)


def respelt(line: str, spell: Callable[[str], str]) -> str:
    """The line with each word replaced by what `spell` makes of it."""
    parts = _WORD.split(line)
    parts[1::2] = [f" {word}" for word in map(spell, parts[1::2])]
    return "".join(parts)
