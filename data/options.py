"""Checking typed options, so that a wrong value is named before any work starts."""

import dataclasses
import math
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from treebench.data.errors import TreebenchError

_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    NoneType: "null",
}


def _fits(value: object, kind: Any) -> bool:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return value in arguments
    if origin in (Union, UnionType):
        return any(_fits(value, argument) for argument in arguments)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if kind is float:
        return type(value) is int or (isinstance(value, float) and math.isfinite(value))
    return type(value) is kind if kind in _NAMES else True


def _describe(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is list:
        return f"a list, each item {_describe(arguments[0])}"
    return " or ".join(map(_describe, arguments)) if arguments else _NAMES.get(kind, str(kind))


def check_types(options: Any, prefix: str) -> None:
    """Check each field of a dataclass against its annotation. `prefix` is its config group."""
    kinds = get_type_hints(type(options))
    for field in dataclasses.fields(options):
        if field.init:
            value, kind = getattr(options, field.name), kinds[field.name]
            if not _fits(value, kind):
                raise TreebenchError(
                    f"{prefix}{field.name} must be {_describe(kind)}, not {value!r}"
                )


def check_range(
    options: object,
    prefix: str,
    names: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    below: float | None = None,
) -> None:
    """Check the space-separated `names` against bounds. An option that is null passes."""
    for name in names.split():
        value = getattr(options, name)
        if value is None:
            continue
        for words, bound, is_wrong in (
            ("at least", at_least, at_least is not None and value < at_least),
            ("above", above, above is not None and value <= above),
            ("below", below, below is not None and value >= below),
        ):
            if is_wrong:
                raise TreebenchError(f"{prefix}{name} must be {words} {bound}, not {value}")
