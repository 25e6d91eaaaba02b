"""The limits on one plan."""

import copy
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from astar_planner.errors import PlanningError, Reason
from astar_planner.settings import Settings

# A batch of expansions passes between two looks at the clock. Batches start small, for tight
# limits and early endings, and grow to about a millisecond, because each look waits for the GIL.
FIRST_BATCH, LARGEST_BATCH = 1024, 65536
NO_LIMIT = 2**62
QUICK = 1 << 20  # cells; reading so few is too quick to be worth failing a time limit for


class Budget:
    """Counts expansions and time from its creation. All the searches of a plan share one."""

    def __init__(self, settings: Settings, cancel: threading.Event | None = None) -> None:
        self.expansions = 0
        self._spent = 0
        self._settings = settings
        self._cancel = cancel
        self._advice = "raise it" if settings.allow_partial else "raise it, or set allow_partial"
        self._deadline = time.monotonic() + (settings.max_planning_time or math.inf)

    @property
    def most_expansions(self) -> int:
        return min(self._settings.max_iterations or NO_LIMIT, NO_LIMIT)

    @property
    def left(self) -> int:
        return self.most_expansions - self.expansions

    @property
    def batch(self) -> int:
        """Cells to expand before the next look at the clock."""
        return min(FIRST_BATCH + self.expansions // 3, LARGEST_BATCH)

    def next_batch(self) -> tuple[int, int]:
        """Cells to expand before asking again, and the most allowed. Raises at a limit."""
        self.check()
        if self.left <= 0:
            raise self._out_of_iterations()
        return min(self.batch, self.left), self.left

    def count(self, expanded: int) -> None:
        """Add some expansions, or raise if they are more than are left."""
        if expanded > self.left:
            self.expansions = self.most_expansions
            raise self._out_of_iterations()
        self.expansions += expanded

    def _out_of_iterations(self) -> PlanningError:
        limit = f"max_iterations, {self._settings.max_iterations:,} cells"
        return PlanningError(Reason.ITERATION_LIMIT, f"the search reached {limit}: {self._advice}")

    def time_only(self) -> "Budget":
        """A budget for a small search on the side: the same deadline, and no count."""
        side = copy.copy(self)
        side._settings = replace(self._settings, max_iterations=0)
        return side

    def for_searches(self, count: int) -> "Budget":
        """A new budget with time for this many searches at once."""
        seconds = self._settings.max_planning_time * count
        return Budget(replace(self._settings, max_planning_time=seconds), self._cancel)

    def spend(self, cells: int) -> None:
        """Note work outside a search, in cells read, and `check` once it has added up."""
        self._spent += cells
        if self._spent > QUICK:
            self.check()

    def check(self) -> None:
        """Raise if the plan is cancelled or out of time."""
        if self._cancel is not None and self._cancel.is_set():
            raise PlanningError(Reason.CANCELLED, "the plan was cancelled")
        if time.monotonic() > self._deadline:
            raise PlanningError(
                Reason.TIME_LIMIT,
                f"the plan reached max_planning_time, {self._settings.max_planning_time:g} s, "
                f"after {self.expansions:,} cells: {self._advice}",
            )


@contextmanager
def until_a_limit() -> Iterator[None]:
    """Leave a block quietly when its budget runs out. A cancel still raises."""
    try:
        yield
    except PlanningError as error:
        error.raise_if_cancelled()
