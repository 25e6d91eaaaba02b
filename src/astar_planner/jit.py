"""How kernels are compiled.

Numba renews a cached kernel only when its own file changes, so kernels that call each other,
and the constants that they read, share a file.
"""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:
        warnings.warn(
            "no folder for compiled code is writable, so every start compiles again; "
            "set NUMBA_CACHE_DIR to one that is",
            stacklevel=1,
        )
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of their code."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(forceinline=True, **options)(function))
