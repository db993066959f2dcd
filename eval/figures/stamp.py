"""Knowing the pages and figures that treebench wrote, so that it replaces no other file.

Each holds a digest of its own content. One that has been edited since is the user's.
"""

import hashlib
import re
import zlib
from pathlib import Path

from treebench.support.errors import TreebenchError
from treebench.support.files import atomic

BLANK_STAMP = "treebench 0000000000000000"
"""To be put in a file's metadata, before any text of the user's. In a PNG it is `Software`."""

_STAMP = re.compile(rb"treebench [0-9a-f]{16}")


def check_replaceable(path: Path) -> None:
    if not (path.exists() or path.is_symlink()):
        return
    content = path.read_bytes() if path.is_file() else b""
    stamp = _STAMP.search(content)
    if not stamp:
        raise TreebenchError(f"{path} was not written by treebench, so it stays; move or delete it")
    if _stamped(_replaced(content, stamp[0], BLANK_STAMP.encode())) != content:
        raise TreebenchError(f"{path} has been edited, so it stays; move or delete it")


def write_stamped(path: Path, content: bytes) -> None:
    """`content` holds `BLANK_STAMP`."""
    with atomic(path) as partial:
        partial.write_bytes(_stamped(content))


def _stamped(content: bytes) -> bytes:
    stamp = f"treebench {hashlib.sha256(content).hexdigest()[:16]}"
    return _replaced(content, BLANK_STAMP.encode(), stamp.encode())


def _replaced(content: bytes, old: bytes, new: bytes) -> bytes:
    """All stamps are equally long, so the offsets in a PDF stay true."""
    if content.startswith(b"\x89PNG"):
        old, new = _png_chunk(old), _png_chunk(new)
    return content.replace(old, new, 1)


def _png_chunk(stamp: bytes) -> bytes:
    chunk = b"tEXtSoftware\0" + stamp
    return chunk + zlib.crc32(chunk).to_bytes(4, "big")
