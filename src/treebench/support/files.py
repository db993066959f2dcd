"""Reading text a line at a time, and writing files whole or not at all."""

import gzip
import json
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import platformdirs

from treebench.support.errors import DamagedFile, TreebenchError
from treebench.support.limits import MAX_LINE_CHARACTERS

STDIN = Path("-")

# What "surrogateescape" makes of bad bytes, and the NULs of UTF-16 read as anything else.
_UNDECODED = re.compile("[\udc80-\udcff\0]")


def cache_folder() -> Path:
    """Where downloads and prepared data are kept."""
    chosen = os.environ.get("TREEBENCH_CACHE")
    return (
        user_path(chosen, "TREEBENCH_CACHE")
        if chosen
        else platformdirs.user_cache_path("treebench")
    )


def user_path(text: object, key: str) -> Path:
    """A path as a user gave it, with `~` expanded."""
    try:
        return Path(str(text)).expanduser()
    except RuntimeError:
        raise TreebenchError(f"{key}: {text} starts at the home of no known user") from None


def shown(path: Path) -> str:
    """A path as short as the working directory allows."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def place(path: Path, line: int) -> str:
    """How every message points at a line."""
    return f"{'standard input' if path == STDIN else path}:{line}"


def _open(path: Path, encoding: str) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, errors="surrogateescape")
    source = sys.stdin.fileno() if path == STDIN else path
    return open(source, encoding=encoding, errors="surrogateescape", closefd=path != STDIN)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Numbered lines without their endings, from a file, a `.gz` file or `-`."""
    number = 0
    cure = "save it as UTF-8, or give its encoding" if encoding == "utf-8" else "give its encoding"
    wrong_encoding = f"not {encoding} text; {cure}"
    try:
        with _open(path, encoding) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                line = line.removesuffix("\n")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise TreebenchError(
                        f"{place(path, number)}: the line is longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters"
                    )
                if _UNDECODED.search(line):
                    raise TreebenchError(f"{place(path, number)}: {wrong_encoding}")
                # Any line may start with a byte order mark, once files have been concatenated.
                yield number, line.removeprefix("\ufeff")
    except UnicodeError:
        raise TreebenchError(f"{place(path, number + 1)}: {wrong_encoding}") from None
    except LookupError:
        raise TreebenchError(f"{path}: there is no text encoding called {encoding!r}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise TreebenchError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def atomic(path: Path, *, is_shared: bool = False) -> Iterator[Path]:
    """A temporary path to write to, which takes the name `path` once it is safely on disk.

    Pass `is_shared` if several processes may write `path` at once.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # With a fixed name, the next attempt overwrites what a killed one left.
    writer = f".{os.getpid()}" if is_shared else ""
    partial = path.with_name(f".{path.name}{writer}.partial")
    try:
        # Some libraries write files that only their owner can read. This one has the usual mode.
        partial.unlink(missing_ok=True)
        partial.touch()
        mode = partial.stat().st_mode
        yield partial
        if partial.stat().st_mode != mode:
            partial.chmod(mode)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A full disk does not say which file it was.
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_lines(path: Path, lines: Iterable[object], *, is_shared: bool = False) -> None:
    """Write each item, as text, on a line of its own."""
    with (
        atomic(path, is_shared=is_shared) as partial,
        # A path that is not UTF-8 may be among the text.
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, content: Any) -> None:
    write_lines(path, [json.dumps(content, ensure_ascii=False, indent=1)])


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """One of our JSON files, all of which carry a format number."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise TreebenchError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise DamagedFile(f"{path}: damaged JSON ({error})") from None
    check_format(path, content.get("format") if isinstance(content, dict) else None, newest_format)
    return dict(content)


def check_format(path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int):
        raise DamagedFile(f"{path}: not written by treebench (it has no format number)")
    if found > newest:
        raise TreebenchError(
            f"{path}: format {found} is newer than this version reads ({newest}); upgrade treebench"
        )
