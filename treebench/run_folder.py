"""A run on disk. `docs/formats.md` describes its files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from treebench.data.errors import TreebenchError
from treebench.data.files import check_format, place, read_lines, write_lines

FORMAT = 1
"""Of `config.yaml`, `data.json`, `metrics.json` and `trial.json`."""


def read_yaml(path: Path) -> dict[str, Any]:
    """One of our YAML files, as plain data: no tag runs code and no `${…}` is expanded."""
    try:
        content = yaml.safe_load("\n".join(line for _, line in read_lines(path)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = place(path, mark.line + 1) if mark else path
        raise TreebenchError(f"{where}: bad YAML ({getattr(error, 'problem', None)})") from None
    check_format(path, content.get("format") if isinstance(content, dict) else None, FORMAT)
    return {key: value for key, value in content.items() if key != "format"}


def write_yaml(path: Path, values: dict[str, Any]) -> None:
    text = yaml.safe_dump({"format": FORMAT, **values}, allow_unicode=True, sort_keys=False)
    write_lines(path, [text.removesuffix("\n")])


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out. The system frees the lock however this one ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise TreebenchError(f"{folder} is busy: another process is running there") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def logged(folder: Path) -> Iterator[None]:
    """Copy the log into `log.txt`, and leave the cause of a failure in `failure.txt`."""
    failure = folder / "failure.txt"
    failure.unlink(missing_ok=True)
    logger = logging.getLogger("treebench")
    handler = logging.FileHandler(folder / "log.txt", encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except Exception as error:
        known = isinstance(error, TreebenchError)
        write_lines(failure, [error if known else f"{type(error).__name__}: {error}"])
        raise
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)
        handler.close()
