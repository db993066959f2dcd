"""Write docs/api.md from the docstrings of the public API. `make docs` runs this."""

import dataclasses
import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import treebench

PAGE = Path(__file__).resolve().parent.parent / "docs" / "api.md"

_OPENING = """\
# API reference

<!-- Written by `make docs`, from the docstrings. -->

These are the names that `treebench` exports. [Python and notebooks](python.md) shows them at work.
[A new model](new-model.md) describes the public modules for neural parsers. All other submodules
may change from one release to the next.
"""


def page() -> str:
    members = [getattr(treebench, name) for name in treebench.__all__]
    functions_first = sorted(members, key=inspect.isclass)
    return _OPENING + "".join(f"\n{part}\n" for each in functions_first for part in _entry(each))


def _entry(member: object) -> Iterator[str]:
    name = member.__name__
    yield f"## {name}"
    if not inspect.isclass(member):
        yield f"`{_call(name, member)}`"
    yield inspect.getdoc(member)
    if not inspect.isclass(member):
        return
    if dataclasses.is_dataclass(member):
        yield "Fields: " + ", ".join(f"`{each.name}`" for each in dataclasses.fields(member)) + "."
    if methods := [line for item in vars(member).items() if (line := _method(*item))]:
        yield "\n".join(methods)


def _method(name: str, member: object) -> str | None:
    """A line of a class's list. A method without a docstring is not public."""
    is_attribute = isinstance(member, property | cached_property)
    if (
        name.startswith("_")
        or not (is_attribute or inspect.isroutine(member))
        or not member.__doc__
    ):
        return None
    called = name if is_attribute else _call(name, inspect.unwrap(member))
    return f"- `{called}`: {' '.join(member.__doc__.split())}"


def _call(name: str, function: object) -> str:
    """The signature without its types."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return name + str(inspect.Signature(parameters)).replace("'", '"')


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
