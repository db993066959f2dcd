"""From the arguments of the Python API to the overrides of the command line."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from treebench.support.errors import TreebenchError

AnyPath = str | PathLike[str]
Overrides = Sequence[str] | Mapping[str, Any]

_GROUPS = ("data", "dataset", "model", "setting")


def as_overrides(
    named: Mapping[str, str | None],
    overrides: Overrides,
    root: AnyPath | None = None,
    config_dir: AnyPath | None = None,
) -> list[str]:
    """All that a call has chosen. An argument in `named` that is None is left to its default.

    >>> as_overrides({"model": "ccm", "setting": None}, {"model": {"input": "words"}, "seed": 2})
    ['model=ccm', 'model.input=words', 'seed=2']
    """
    from treebench.config.overrides import search_path

    if isinstance(overrides, str):
        raise TreebenchError(f"overrides must be a dict or a list, such as [{overrides!r}]")
    return [
        *(f"{key}={value}" for key, value in named.items() if value),
        *(_written(overrides) if isinstance(overrides, Mapping) else overrides),
        *_written({} if root is None else {"dataset.root": root}),
        *search_path(None if config_dir is None else Path(config_dir)),
    ]


def _written(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    from treebench.config.overrides import as_value

    for name, value in values.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from _written(value, f"{key}.")
        else:
            is_choice = key.lstrip("+") in _GROUPS
            yield f"{key}={value if is_choice else as_value(_plain(key, value))}"


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(key, each) for each in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):  # A number or an array of numpy's or torch's.
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TreebenchError(f"{key} must be a number, text, a path or a list, not {value!r}")
