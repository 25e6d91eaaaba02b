"""How kernels are compiled. They may call each other, and read constants, across files."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from astar_planner.base.jit_cache import KernelCache, remember_source

Function = TypeVar("Function", bound=Callable[..., Any])

unsigned: Any = np.uint64  # numba tests a signed index for wrapping at every use
signed: Any = np.int64  # numba compiles a kernel again for each narrower or constant argument


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need count no references."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = _compiled(function, nogil=True, **options)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of their code."""
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def subroutine(function: Function) -> Function:
    """A helper that is too large to copy into each caller, and that makes no array."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False)


def _compiled(function: Function, **options: Any) -> Function:
    remember_source(function)
    return cast(Function, njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, flat_index)`: hint that an element is needed soon. Any index is safe."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
        builder.call(hint, [address, int32(0), int32(3), int32(1)])  # read, keep, data

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_typing: Any, _bits: Any) -> Any:
    """`count_ones(bits)`: how many are set."""
    return types.int64(types.int64), lambda _context, builder, _, bits: builder.ctpop(bits[0])
