"""Recognising what treebench itself has written, where it lies among a user's trees."""

from pathlib import Path

from treebench.data.treebanks.options import SPLITS
from treebench.support.files import cache_folder

STAMP = ".treebench-prepared.json"
"""Lies beside the files of `treebench prepare`."""

_OF_SWEEPS = ("runs.jsonl", "trials.jsonl", "job.json", "*/job.json")


def own_output(folder: Path) -> list[Path]:
    """The entries of a folder that a run, a sweep, the cache or `treebench prepare` wrote."""
    is_run = (folder / "data.json").is_file() and (folder / "config.yaml").is_file()
    is_sweep = any(any(folder.glob(name)) for name in _OF_SWEEPS)
    if is_run or is_sweep or folder.resolve() == cache_folder().resolve():
        return list(folder.iterdir())
    splits = [folder / split for split in SPLITS]
    return splits if (folder / STAMP).is_file() else []
