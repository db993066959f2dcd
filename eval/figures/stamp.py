"""Recognising the pages and figures that treebench wrote, so that it replaces no other file.

Each has a stamp in its metadata. In a text file, which its user may well edit, the stamp holds a
digest of the content. A file that no longer matches its digest is the user's.
"""

import hashlib
import re
from pathlib import Path

from treebench.support.errors import TreebenchError
from treebench.support.files import atomic

BLANK_STAMP = "treebench 0000000000000000"
"""The stamp that a writer puts in the file's metadata, before any text of the user's."""

_STAMP = re.compile(rb"treebench [0-9a-f]{16}")
_BINARY = (b"%PDF", b"\x89PNG")


def check_replaceable(path: Path) -> None:
    if not (path.exists() or path.is_symlink()):
        return
    content = path.read_bytes() if path.is_file() else b""
    if not _STAMP.search(content):
        raise TreebenchError(f"{path} was not written by treebench, so it stays; move or delete it")
    if _with_digest(content) != content:
        raise TreebenchError(f"{path} has been edited, so it stays; move or delete it")


def write_stamped(path: Path, content: bytes) -> None:
    """Write `content`, which must hold `BLANK_STAMP`."""
    with atomic(path) as partial:
        partial.write_bytes(_with_digest(content))


def _with_digest(content: bytes) -> bytes:
    if content.startswith(_BINARY):
        return content
    digest = hashlib.sha256(_STAMP.sub(BLANK_STAMP.encode(), content, count=1)).hexdigest()
    return _STAMP.sub(f"treebench {digest[:16]}".encode(), content, count=1)
