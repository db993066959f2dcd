"""Recognising what treebench itself has written, where it lies among a user's trees."""

from itertools import islice
from pathlib import Path

from treebench.data.treebanks.options import SPLITS
from treebench.data.trees.lines import words_in
from treebench.data.vocabulary import NUMBER, UNKNOWN
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder, read_lines

STAMP = ".treebench-prepared.json"
"""Lies beside the files of `treebench prepare`."""

_OF_SWEEPS = ("runs.jsonl", "trials.jsonl", "job.json", "*/job.json")
_SAMPLE_LINES = 200


def own_output(folder: Path) -> list[Path]:
    """Those entries of a folder that a run, a sweep, the cache or `treebench prepare` wrote."""
    is_run = (folder / "data.json").is_file() and (folder / "config.yaml").is_file()
    is_sweep = any(any(folder.glob(name)) for name in _OF_SWEEPS)
    if is_run or is_sweep or folder.resolve() == cache_folder().resolve():
        return list(folder.iterdir())
    splits = [folder / split for split in SPLITS]
    return splits if (folder / STAMP).is_file() or _look_prepared(splits) else []


def _look_prepared(paths: list[Path]) -> bool:
    """For files from before there were stamps: lower-cased trees with our own masks in them."""
    try:
        lines = [line for path in paths for _, line in islice(read_lines(path), _SAMPLE_LINES)]
    except TreebenchError:
        return False
    words = {word for line in lines for word in words_in(line)}
    return bool({UNKNOWN, NUMBER} & words) and all(word == word.lower() for word in words)
