"""A quicker start and exit for the programs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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


def hide_scipy() -> None:
    """Where scipy is installed, numba loads 14 MB of it for algebra that no kernel uses."""
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
