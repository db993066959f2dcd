"""Checking typed options, so that a wrong value is named before any work starts."""

import copy
import dataclasses
from functools import cache
from typing import (
    Annotated,
    Any,
    TypeVar,
    get_type_hints,
)

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from treebench.support.errors import TreebenchError

Value = TypeVar("Value")

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]

_STRICT = ConfigDict(strict=True, allow_inf_nan=False)
_PLAIN_WORDS = {
    "Input should": "must",
    "a valid integer": "a whole number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid dictionary": "a mapping of keys to values",
    "a valid ": "a ",
    "greater than or equal to": "at least",
    "greater than": "above",
    "less than or equal to": "at most",
    "less than": "below",
}


def added(default: Value) -> Value:
    """The field of an option that a release did not have.

    `default` must do what the release did. Stored runs lack the key and so get that value, and
    at that value the key is no part of a run's identity.
    """
    return dataclasses.field(
        default_factory=lambda: copy.deepcopy(default), kw_only=True, metadata={"added": default}
    )


def added_options(kind: type) -> dict[str, Any]:
    """The options of a class that are marked `added`, with their defaults."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {field.name: field.metadata["added"] for field in fields if "added" in field.metadata}


def check_options(options: Any, prefix: str) -> None:
    """Check each field of a dataclass against its annotation. `prefix` is its config group."""
    for name, checker in _checkers(options.__class__).items():
        try:
            checker.validate_python(getattr(options, name))
        except ValidationError as error:
            fault = error.errors()[0]
            message = fault["msg"]
            if fault["type"] == "literal_error":
                choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "")
                message = f"must be one of {choices}"
            for theirs, ours in _PLAIN_WORDS.items():
                message = message.replace(theirs, ours)
            item = "each item of " if any(type(step) is int for step in fault["loc"]) else ""
            raise TreebenchError(
                f"{item}{prefix}{name} {message}, not {fault['input']!r}"
            ) from None


@cache
def _checkers(kind: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return {
        field.name: TypeAdapter(hints[field.name], config=_STRICT)
        for field in dataclasses.fields(kind)
        if field.init
    }
