"""The small files that a sweep keeps: JSON, a record a line, replaced whole or not at all."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from treebench.sweeps.errors import SweepError

FORMAT = 1
DRIVER_LOCK = ".driver.lock"

Record = TypeVar("Record")


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with partial.open("w", encoding="utf-8", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_records(path: Path, records: Iterable[dict[str, Any]]) -> None:
    lines = (json.dumps({"format": FORMAT, **each}, ensure_ascii=False) for each in records)
    write_text(path, "".join(f"{line}\n" for line in lines))


def read_records(path: Path, build: Callable[..., Record]) -> list[Record]:
    """Each line's fields, passed to `build`. A file that does not exist has none."""
    try:
        lines = path.read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []
    records = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            if (found := fields.pop("format")) > FORMAT:
                raise SweepError(
                    f"{path}:{number}: format {found} is newer than this version reads "
                    f"({FORMAT}); upgrade treebench"
                )
            records.append(build(**fields))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise SweepError(f"{path}:{number}: this record is damaged ({error})") from None
    return records


def is_locked(path: Path) -> bool:
    """Whether some process holds this lock file."""
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        # Someone else's folder, or a read-only copy.
        return False


@contextmanager
def driving(folder: Path) -> Iterator[None]:
    """Be the only process that submits this sweep's jobs."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / DRIVER_LOCK)
    try:
        # Long enough to outlast a look by `is_locked`.
        lock.acquire(timeout=2)
    except Timeout:
        raise SweepError(
            f"{folder}: another process is driving this sweep; `treebench status` shows its jobs"
        ) from None
    try:
        yield
    finally:
        lock.release()
