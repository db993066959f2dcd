"""A saved model: plain data in `model.json` and arrays in `arrays.safetensors`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from treebench.data.errors import TreebenchError
from treebench.data.files import atomic, read_json, write_json

FORMAT = 1

Arrays = dict[str, NDArray[Any]]


def save_model(folder: Path, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    with atomic(folder / "arrays.safetensors") as partial:
        save_file({name: np.require(array, None, "C") for name, array in arrays.items()}, partial)
    write_json(folder / "model.json", {"format": FORMAT, **facts})


@contextmanager
def open_model(folder: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """What `save_model` wrote. A missing or misshapen part, met inside the block, is one error."""
    facts = read_json(folder / "model.json", FORMAT)
    try:
        yield facts, load_file(folder / "arrays.safetensors")
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise TreebenchError(
            f"{folder}: the saved model is damaged, or has other options ({cause})"
        ) from None
