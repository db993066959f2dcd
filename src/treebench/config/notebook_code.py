"""The version of a class that has no source file, such as one defined in a notebook."""

import dis
import inspect
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, NoneType

_PLAIN = str, bytes, int, float, NoneType


def compiled_form(kind: type) -> list[str]:
    """The class's bytecode and constants, with those of the notebook's names that it uses.

    Comments, layout and cell numbers do not count, and neither do data such as lists and arrays.
    """
    return list(_parts(kind, kind.__module__, set()))


def _parts(value: object, module: str, seen: set[int]) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, tuple):
        for each in value:
            yield from _parts(each, module, seen)
    elif isinstance(value, frozenset):
        yield from sorted(part for each in value for part in _parts(each, module, seen))
    elif isinstance(value, CodeType):
        yield from _parts((value.co_code, value.co_names, value.co_consts), module, seen)
    elif isinstance(value, property):
        yield from _parts(value.fget, module, seen)
    elif isinstance(value, cached_property):
        yield from _parts(value.func, module, seen)
    elif hasattr(value, "__wrapped__"):  # A decorated function, a classmethod or a staticmethod.
        yield from _parts(value.__wrapped__, module, seen)
    elif getattr(value, "__module__", None) == module and id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, FunctionType):
            used = tuple(value.__globals__.get(name) for name in _names(value.__code__))
            yield from _parts((value.__code__, value.__defaults__, used), module, seen)
        elif inspect.isclass(value):
            # Python keeps its own facts, such as line numbers, under names like __firstlineno__.
            own = vars(value).items()
            members = [(name, each) for name, each in own if callable(each) or name[:2] != "__"]
            bases = tuple((base.__name__, base) for base in value.__bases__)
            yield from _parts((bases, *members), module, seen)


def _names(code: CodeType) -> Iterator[str]:
    """The global names that the code reads."""
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
