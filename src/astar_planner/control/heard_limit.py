"""The planner's speed limit as a follower holds it."""

import math

STALE = 0.5  # s; the planner repeats its limit several times as often


class HeardLimit:
    """There is none until one is heard, so the follower also serves planners that send none."""

    def __init__(self) -> None:
        self._limit, self._heard = math.inf, math.inf

    def hear(self, limit: float, now: float) -> None:
        """A limit that is negative or no number means stop."""
        self._limit, self._heard = limit if limit > 0 else 0.0, now

    def is_stale(self, now: float) -> bool:
        return now - self._heard > STALE

    def at(self, now: float, max_speed: float, braking: float) -> float:
        """Once it is stale, nobody is looking out for the robot, and it brakes to a stop."""
        if not self.is_stale(now):
            return self._limit
        return max(min(self._limit, max_speed) - braking * (now - self._heard - STALE), 0.0)
