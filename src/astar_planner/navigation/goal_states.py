"""The states of the node's own goal. Each carries its status, and what else it needs."""

import math
from dataclasses import dataclass

from astar_planner.errors import PlanningError
from astar_planner.navigation.detours import Outcome
from astar_planner.navigation.status import Status


@dataclass(frozen=True)
class State:
    status: Status


class Awaiting(State):
    """The map, the pose, a transform or a sensor is missing."""


@dataclass(frozen=True)
class Planning(State):
    """There is no path until a search ends."""

    grace: float


class Following(State):
    """The trip has a path."""


@dataclass(frozen=True)
class Waiting(State):
    """An obstacle shuts the way. Any path leads to a stop before it."""

    outcome: Outcome  # what there is besides waiting: a long way round, or an error


@dataclass(frozen=True)
class Looking(State):
    """Only marks that no sensor sees now shut the way. The path leads to a view of them."""

    place: tuple[float, float]
    there_since: float = math.inf


@dataclass(frozen=True)
class Retrying(State):
    """There is no way."""

    error: PlanningError


@dataclass(frozen=True)
class Arrived(State):
    """The robot is at the goal, but not yet at rest."""

    since: float


class Ended(State):
    """The status is the last."""
