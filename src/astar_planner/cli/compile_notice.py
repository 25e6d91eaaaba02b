"""Tells a waiting person what takes so long."""

import sys
from contextlib import AbstractContextManager

from numba.core import event


class _Notice(event.Listener):
    def __init__(self) -> None:
        self._is_due = sys.stderr.isatty()

    def on_start(self, _: event.Event) -> None:
        if self._is_due:
            self._is_due = False
            print("Compiling the planner, this once...", file=sys.stderr, flush=True)

    def on_end(self, _: event.Event) -> None:
        pass


def compile_notice() -> AbstractContextManager[object]:
    """Within it, the first kernel that is not in the cache prints a line to a terminal."""
    listening: AbstractContextManager[object] = event.install_listener("numba:compile", _Notice())
    return listening
