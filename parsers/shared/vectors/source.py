"""What all kinds of word vectors have in common."""

import bz2
import gzip
import importlib
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from treebench.support.errors import TreebenchError

Matrix = NDArray[np.float32]

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
COMPRESSED = (*_OPENERS, ".zip")


@dataclass(frozen=True)
class Source:
    files: Sequence[Path]
    """The files on which the vectors depend."""
    embed: Callable[[Sequence[str]], Matrix]
    """[word, dimension] for one word or more, all different. A word it lacks gets zeros."""


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file, decompressed as its name says. A fault in reading it is one error."""
    try:
        with ExitStack() as stack:
            if path.suffix.lower() != ".zip":
                yield stack.enter_context(_OPENERS.get(path.suffix.lower(), open)(path, "rb"))
                return
            archive = stack.enter_context(zipfile.ZipFile(path))
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            names = [name for name in names if not name.endswith("/")]
            if len(names) != 1:
                raise TreebenchError(
                    f"{path}: the archive holds {len(names)} files; unzip it and name one of them"
                )
            yield stack.enter_context(archive.open(names[0]))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise TreebenchError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def optional_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise TreebenchError(
            f"these word vectors need {name}: pip install '.[vectors]' in treebench's clone"
        ) from None
