"""All that a score depends on, apart from the model."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from treebench.data.protocols import Protocol
from treebench.data.trees.tree import Tree

RULES = 1
"""The version of the scoring rules: raise it with any change that can move a score."""

_DIGITS = 12
_TEXT = re.compile(r"protocol:([^|]*)\|setting:(.*)\|test:([0-9a-f]+)\|rules:(\d+)", re.DOTALL)


@dataclass(frozen=True, order=True)
class Signature:
    """Two scores may be compared if their signatures are equal."""

    protocol: str
    setting: str
    test: str
    """How the digest of the gold trees begins."""
    rules: int = RULES

    def __str__(self) -> str:
        parts = f"protocol:{self.protocol}", f"setting:{self.setting}", f"test:{self.test}"
        return "|".join([*parts, f"rules:{self.rules}"])

    @classmethod
    def of(cls, protocol: Protocol, setting: str, gold: Iterable[Tree]) -> Self:
        return cls(protocol.name, setting, digest_trees(gold))

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _TEXT.fullmatch(text)):
            raise ValueError(f"{text[:80]!r} is not a signature")
        return cls(parts[1], parts[2], parts[3], int(parts[4]))


class TreeDigest:
    """The SHA-256 of trees as a prepared file, however their own file was laid out."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, tree: Tree) -> None:
        self._hash.update(f"{tree}\n".encode())

    def __str__(self) -> str:
        return self._hash.hexdigest()[:_DIGITS]


def digest_trees(trees: Iterable[Tree]) -> str:
    digest = TreeDigest()
    for tree in trees:
        digest.add(tree)
    return str(digest)
