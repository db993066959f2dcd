"""Recognising files that treebench itself has written, where a user's trees are expected."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder, read_json

STAMP = ".treebench-prepared.json"
"""The hidden file that `treebench prepare` writes beside its trees."""
STAMP_FORMAT = 1

_SWEEP_FILES = ("runs.jsonl", "trials.jsonl", "job.json", "*/job.json")


def own_output(folder: Path) -> list[Path]:
    """The entries of a folder that a run, a sweep, the cache or `treebench prepare` wrote."""
    is_run = (folder / "data.json").is_file() and (folder / "config.yaml").is_file()
    is_sweep = any(any(folder.glob(name)) for name in _SWEEP_FILES)
    if is_run or is_sweep or folder.resolve() == cache_folder().resolve():
        return list(folder.iterdir())
    return [folder / split for split in ("train", "dev", "test") if (folder / STAMP).is_file()]


def read_stamp(folder: Path) -> dict[str, Any]:
    """The stamp's content. A missing or damaged stamp vouches for no file."""
    with suppress(TreebenchError):
        stamp = read_json(folder / STAMP, STAMP_FORMAT)
        if isinstance(stamp.get("digests"), list) and isinstance(stamp.get("made", {}), dict):
            return stamp
    return {"digests": []}


def prepared_as(path: Path) -> dict[str, Any] | None:
    """The `protocol`, `setting` and `punctuation_tags` of a file that `treebench prepare` wrote.

    None for any other file. The result is empty if the stamp is too old to record them.
    """
    stamp = read_stamp(path.parent)
    if not stamp["digests"] or not path.is_file():
        return None
    from treebench.support.cache import digest_files  # Slow to import, beside scoring a file.

    digest = digest_files([path])
    return dict(stamp.get("made", {}).get(digest, {})) if digest in stamp["digests"] else None
