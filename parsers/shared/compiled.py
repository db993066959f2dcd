"""The decorators by which numba compiles the tightest loops.

`inner`, `inlined` and `kernel` are for code that works only in arrays that Python has made for it.
It can do without numba's reference counts, which would be updated for every array in every call.
The switch for that, `_nrt`, is private to numba, which is why `pyproject.toml` caps its version.
"""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite import binding
from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PROCESSOR = binding.get_host_cpu_name() + binding.get_host_cpu_features().flatten()


def cached(*sources: Path, **options: Any) -> Callable[[Function], Function]:
    """`njit` with these options, whose machine code is kept on disk until any of `sources` changes.

    numba names its files after the function, so the name gets a digest of the sources and of the
    processor. Otherwise two kinds of node that compile at once can swap their machine code.
    """
    content = _PROCESSOR.encode() + b"".join(path.read_bytes() for path in sources)

    def compile_later(function: Function) -> Function:
        function.__qualname__ += "_" + hashlib.sha256(content).hexdigest()[:12]
        return cast(Function, njit(cache=True, **options)(function))

    return compile_later


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))


def inlined(function: Function) -> Function:
    """As `inner`, for a step so short that passing it arrays would cost more than its work."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and that may call others in its folder."""
    # By itself, numba's cache misses an edit to a callee in another file.
    sources = Path(__file__), *sorted(Path(inspect.getfile(function)).parent.glob("*.py"))
    return cached(*sources, nogil=True, **_OPTIONS)(function)
