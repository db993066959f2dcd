"""Folders of the cache, each built once and checked whenever it is read."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

from treebench.support.errors import TreebenchError
from treebench.support.files import read_json, write_json
from treebench.support.locks import holding

log = logging.getLogger(__name__)

FORMAT = 2
_DONE = "done.json"

Facts = dict[str, Any]


def digest_files(paths: Iterable[Path]) -> str:
    """A digest of the files' contents, in order, wherever they lie."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def built_once(folder: Path, build: Callable[[Path], Facts]) -> Facts:
    """What `build` returned when it filled the folder. Other processes wait, and then find it done.

    A folder whose files or facts have changed since is filled again.
    """
    if (facts := _intact(folder)) is not None:
        return facts
    with holding(folder / ".lock"):
        if (facts := _intact(folder)) is None:
            if (folder / _DONE).exists():
                log.warning("%s: the cached files are damaged, and will be made again", folder)
            facts = build(folder)
            seal = _seal(folder, facts)
            write_json(folder / _DONE, {"format": FORMAT, "seal": seal, "facts": facts})
        return facts


def cached_lines(path: Path) -> Iterator[str]:
    """The lines of a file that `built_once` has checked already, and so without `read_lines`."""
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from map(str.removesuffix, file, repeat("\n"))


def _intact(folder: Path) -> Facts | None:
    try:
        done = read_json(folder / _DONE, FORMAT)
        return done["facts"] if done["seal"] == _seal(folder, done["facts"]) else None
    except (TreebenchError, KeyError, OSError):
        return None


def _seal(folder: Path, facts: Facts) -> str:
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.is_file() and path.name != _DONE]
    content = json.dumps([[path.name for path in paths], digest_files(paths), facts])
    return hashlib.sha256(content.encode()).hexdigest()
