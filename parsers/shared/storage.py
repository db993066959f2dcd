"""A saved model: plain data in `model.json` and arrays in `arrays.safetensors`."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from treebench.store import migrate
from treebench.support.errors import TreebenchError, one_line
from treebench.support.files import atomic, read_json, write_json

FORMAT = 2

Arrays = dict[str, NDArray[Any]]


def save_model(folder: Path, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    write_arrays(folder / "arrays.safetensors", arrays)
    write_json(folder / "model.json", with_checksum({"format": FORMAT, **facts}, arrays))


@contextmanager
def open_model(folder: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """What `save_model` wrote. A missing or misshapen part, met inside the block, is one error."""
    facts = read_json(folder / "model.json", FORMAT)
    try:
        arrays = load_file(folder / "arrays.safetensors")
        if not is_intact(facts, arrays):
            raise TreebenchError(
                f"{folder}: the saved model is damaged (it does not match its checksum)"
            )
        yield facts, arrays
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = one_line(f"{type(error).__name__}: {error}")[:200]
        raise TreebenchError(
            f"{folder}: the saved model is damaged, or has other options ({cause})"
        ) from None


def write_arrays(
    path: Path, arrays: Mapping[str, NDArray[Any]], metadata: dict[str, str] | None = None
) -> None:
    """Write a safetensors file whole or not at all. A full disk fails as for any other file."""
    contiguous = {name: np.require(array, None, "C") for name, array in arrays.items()}
    with atomic(path) as partial:
        try:
            save_file(contiguous, partial, metadata)
        except SafetensorError as error:
            # The library gives the system's error number only within its message.
            if number := re.search(r"(?:os error|code:) (\d+)", str(error)):
                raise OSError(int(number[1]), os.strerror(int(number[1])), str(path)) from None
            raise


def with_checksum(facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """The facts, and a `checksum` that covers both them and the arrays."""
    return {**facts, "checksum": _checksum(facts, arrays)}


def is_intact(facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bool:
    """Whether what was read back is what `with_checksum` saw."""
    if migrate.has_no_checksum(facts):
        return True
    covered = {key: value for key, value in facts.items() if key != "checksum"}
    return facts.get("checksum") == _checksum(covered, arrays)


def _checksum(facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(facts).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
