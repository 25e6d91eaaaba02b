"""A quicker start and exit for the programs."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


@contextmanager
def frozen_for_gc() -> Iterator[None]:
    """Keep what is loaded in here from the garbage collector.

    Numba's many objects last as long as the program. Each full collection of them, while they
    load, in mid-run or at exit, would stall every thread for tens of milliseconds.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def give_back_memory() -> None:
    """Python collects cycles by their number, not their size."""
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    """Return freed memory to the system, which glibc would keep."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def use_one_heap() -> None:
    """Call it before any thread starts. Each would get a heap whose end glibc never gives back."""
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
