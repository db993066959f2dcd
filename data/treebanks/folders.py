"""Looking through a treebank's folders, whatever the letter case of their names."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from treebench.data.treebanks.own_output import own_output
from treebench.support.errors import TreebenchError

log = logging.getLogger(__name__)

POOL = "pool"

Files = dict[str, list[Path]]
"""The tree files of each split, or under `POOL` those that have yet to be split."""

MAX_FOLDER_DEPTH = 100

_NOT_TREES = re.compile(
    r"readme|licen[cs]e|copying|source\.txt|report\.html|thumbs\.db|desktop\.ini|__macosx"
)


def visible(folder: Path) -> list[Path]:
    """The folder's entries, without hidden files such as macOS's `._wsj_0001.mrg`."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if not path.name.startswith(".")]


def by_name(paths: Iterable[Path]) -> dict[str, Path]:
    """The paths by lower-case name without `.gz`, for a treebank whose files have known names."""
    named: dict[str, Path] = {}
    for path in paths:
        other = named.setdefault(path.name.lower().removesuffix(".gz"), path)
        if other != path and not other.samefile(path):
            raise TreebenchError(
                f"{path.parent}: {other.name} and {path.name} are the same part of the treebank; "
                "keep only one"
            )
    return named


def descend(folder: Path, *names: str) -> Path:
    """Follow as much of a usual path as lies below `folder`."""
    for name in names:
        matches = (path for path in visible(folder) if path.name.lower() == name and path.is_dir())
        folder = by_name(matches).get(name, folder)
    return folder


def listed(folder: Path, names: dict[str, list[str]]) -> Files:
    """The files of these names, all of which must be there."""
    wanted = [name for split in names.values() for name in split]
    present = by_name(path for path in visible(folder) if path.name.lower() in wanted)
    if missing := [name for name in wanted if name not in present]:
        others = f" and {len(missing) - 1} more files are" if len(missing) > 1 else " is"
        raise TreebenchError(f"{folder}: {missing[0]}{others} missing")
    return {split: [present[name] for name in names[split]] for split in names}


def holds_trees(path: Path, suffixes: list[str]) -> bool:
    """Whether a name suggests trees. Without `suffixes`, all do but read-mes and the like."""
    if not suffixes:
        return not _NOT_TREES.match(path.name.lower())
    return path.name.lower().removesuffix(".gz").endswith(tuple(s.lower() for s in suffixes))


def distinct(paths: Iterable[Path]) -> list[Path]:
    """The files in order of name, each once however many links lead to it.

    A file keeps its real name where that is among the paths, so that a link does not move it.
    """
    files: dict[Path, Path] = {}
    for path in sorted(paths, key=str):
        if not path.exists():
            raise TreebenchError(f"{path}: this link leads nowhere")
        if path.is_file():
            real = path.resolve()
            files[real] = path if real == path else files.get(real, path)
    return sorted(files.values(), key=str)


def below(place: Path) -> Iterator[Path]:
    """The file itself, or the visible files at any depth in the folder, but for our own output."""
    return _below(place, ())


def _below(place: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    if not place.is_dir():
        yield place
        return
    real = place.resolve()
    if any(parent.is_relative_to(real) for parent in parents):  # A link that leads back up.
        return
    if len(parents) > MAX_FOLDER_DEPTH:
        raise TreebenchError(f"{place}: folders are nested more than {MAX_FOLDER_DEPTH} deep")
    ours = own_output(place) if parents else []
    if ours:
        log.info("%s: skipped as treebench's own output", place)
    for entry in visible(place):
        if entry not in ours:
            yield from _below(entry, (*parents, real))
