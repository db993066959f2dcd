"""How the tightest loops are compiled.

They work in arrays that Python has made for them, so they can do without numba's reference
counts, which would be updated for every array in every call. The switch for that, `_nrt`, is
private to numba, which is why `pyproject.toml` caps numba's version.
"""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))


def inlined(function: Function) -> Function:
    """As `inner`, for a step so short that passing it arrays would cost more than its work."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, njit(**options)(function))


def kernel(function: Function) -> Function:
    """For a function that Python calls. Its machine code is kept on disk."""
    # numba's cache misses an edit to a callee in another file, but it does go by this name.
    paths = [Path(__file__), *sorted(Path(inspect.getfile(function)).parent.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths))
    function.__qualname__ += "_" + digest.hexdigest()[:12]
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))
