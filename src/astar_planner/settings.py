"""Every setting, declared once. ROS parameters and command-line options come from here."""

import math
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

from astar_planner.footprint import Polygon, checked_footprint

Value = TypeVar("Value", bool, int, float, str)

MAX_RADIUS = 100.0  # m
NEAR_MISS = 0.87  # difflib's likeness of two names; one slip in eight letters leaves this much
MAX_MULTIPLIER = 1000


@dataclass(frozen=True)
class Spec:
    """What a setting means and which values it takes. `low` and `high` are inclusive."""

    description: str
    unit: str = ""
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()
    item: type | None = None  # for a list, the type of its items; the limits hold for each
    parse: Callable[[Any], Any] | None = None  # checks a value that may also be given as text


def setting(
    default: Value,
    description: str,
    *,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: tuple[Value, ...] = (),
) -> Value:
    """Declare a field of a `Checked` dataclass. Its type is the default's."""
    return field(default=default, metadata={"spec": Spec(description, unit, low, high, choices)})


def list_setting(item: type[Value], description: str) -> tuple[Value, ...]:
    """Declare a field that holds any number of values, and by default none."""
    return field(default=(), metadata={"spec": Spec(description, item=item)})


def parsed_setting(parse: Callable[[Any], Any], description: str, *, unit: str) -> Any:
    """Declare a field that ROS and the command line give as text, which is empty by default."""
    return field(default="", metadata={"spec": Spec(description, unit, parse=parse)})


def near_miss(name: str, known: Collection[str]) -> str:
    """The known name with the same prefix that `name` is a slip for; else empty text."""
    prefix, dot, last = name.rpartition(".")
    siblings = [each.rpartition(".")[2] for each in known if each.rpartition(".")[0] == prefix]
    matches = get_close_matches(last.lower().replace("-", "_"), siblings, 1, NEAR_MISS)
    return prefix + dot + matches[0] if matches else ""


_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


def _checked(name: str, value: Any, kind: type, spec: Spec) -> Any:
    accepted, wording = _KINDS[kind]
    fits = isinstance(value, accepted) and isinstance(value, bool) == (kind is bool)
    if not fits:
        raise ValueError(f"{name} must be {wording}, not {value!r}")
    if kind is float and not abs(value) <= sys.float_info.max:
        raise ValueError(f"{name} must be finite, not {value}")
    checked = kind(value)
    if spec.low is not None and checked < spec.low:
        raise ValueError(f"{name} must be at least {spec.low:g}, not {checked}")
    if spec.high is not None and checked > spec.high:
        raise ValueError(f"{name} must be at most {spec.high:g}, not {checked}")
    if spec.choices and checked not in spec.choices:
        choices = ", ".join(map(str, spec.choices))
        raise ValueError(f"{name} must be one of {choices}, not {checked!r}")
    return checked


def _checked_list(name: str, values: Any, item: type, spec: Spec) -> tuple[Any, ...]:
    if values is None:  # how ROS reads `[]` in a parameter file
        return ()
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list, not {values!r}")
    return tuple(_checked(f"each item of {name}", value, item, spec) for value in values)


@dataclass(frozen=True)
class Checked:
    """A group of `setting` fields. A bad value raises a ValueError that names its field."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, spec = getattr(self, each.name), each.metadata["spec"]
            if spec.parse:
                value = spec.parse(value)
            elif spec.item:
                value = _checked_list(each.name, value, spec.item, spec)
            else:
                value = _checked(each.name, value, type(each.default), spec)
            object.__setattr__(self, each.name, value)


@dataclass(frozen=True)
class Settings(Checked):
    """How the planner reads a map and searches it."""

    robot_radius: float = setting(
        0.22,
        "Radius of a round robot, including a safety margin.",
        unit="m",
        low=0,
        high=MAX_RADIUS,
    )
    footprint: Any = parsed_setting(  # noqa: RUF009
        checked_footprint,
        "Polygon in the base frame, as [[x, y], ...]. It replaces robot_radius.",
        unit="m",
    )
    footprint_padding: float = setting(
        0.0, "Safety margin added around the footprint or radius.", unit="m", low=0, high=MAX_RADIUS
    )
    minimum_turning_radius: float = setting(
        0.0,
        "Radius of the tightest turn. 0 allows turning in place.",
        unit="m",
        low=0,
        high=MAX_RADIUS,
    )
    allow_reverse: bool = setting(
        False, "Let a robot with a footprint or a turning radius drive backwards."
    )
    max_speed: float = setting(1.0, "The robot's top speed.", unit="m/s", low=0.01, high=10)
    max_acceleration: float = setting(
        0.5, "The robot's acceleration and braking limit.", unit="m/s²", low=0.01, high=100
    )
    max_turn_rate: float = setting(
        1.0, "The robot's top angular speed.", unit="rad/s", low=0.01, high=10
    )
    inflation_radius: float = setting(
        0.7,
        "Cells within this distance of an obstacle cost extra.",
        unit="m",
        low=0,
        high=MAX_RADIUS,
    )
    cost_scaling_factor: float = setting(
        3.0, "Exponential decay rate of the inflation cost.", unit="1/m", low=0
    )
    cost_travel_multiplier: float = setting(
        2.0,
        "Weight of cell costs against distance. 0 gives the shortest path.",
        low=0,
        high=MAX_MULTIPLIER,
    )
    occupied_threshold: int = setting(
        65, "Map values at or above this are obstacles.", low=1, high=100
    )
    trinary_costmap: bool = setting(
        True, "If false, map values below occupied_threshold are costs, not free space."
    )
    allow_unknown: bool = setting(
        False, "Plan through unknown cells. If false, they are obstacles like any other."
    )
    unknown_cost: int = setting(
        126, "Cost of an unknown cell, with allow_unknown.", low=0, high=252
    )
    heuristic: str = setting(
        "euclidean",
        "The A* heuristic. zero gives Dijkstra's search.",
        choices=("euclidean", "octile", "chebyshev", "manhattan", "zero"),
    )
    heuristic_weight: float = setting(
        1.0,
        "Weighted A*, from 1.1 up. It has no effect once the landmark tables are ready.",
        low=1,
        high=100,
    )
    connectivity: int = setting(8, "Number of neighbours of a cell.", choices=(4, 8))
    landmarks: int = setting(
        16,
        "Number of landmark (ALT) tables, which speed up the search. 0 builds none.",
        low=0,
        high=64,
    )
    tolerance: float = setting(
        0.5, "How far a blocked goal may be moved to free space.", unit="m", low=0, high=MAX_RADIUS
    )
    max_iterations: int = setting(
        20_000_000, "Limit on the cells that one plan expands. 0 is no limit.", low=0
    )
    max_planning_time: float = setting(
        2.0, "Time limit for one plan. 0 is no limit.", unit="s", low=0
    )
    allow_partial: bool = setting(
        False, "At either limit, return the best path so far instead of failing."
    )
    smooth: bool = setting(True, "Smooth the path. If false, it follows the cell centres.")
    lane_deviation: float = setting(
        1.0, "How far a path may leave its lane to pass an obstacle.", unit="m", low=0, high=10
    )
    closed_lanes: tuple[int, ...] = list_setting(int, "The ids of lanes that no trip may enter.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.heuristic == "manhattan" and self.connectivity == 8:
            raise ValueError(
                "heuristic manhattan overestimates with connectivity 8: "
                "choose octile, or set connectivity to 4"
            )

    @property
    def has_headings(self) -> bool:
        """Whether it matters which way the robot faces."""
        return bool(self.footprint or self.minimum_turning_radius)

    @property
    def steering(self) -> tuple[float, bool] | None:
        """What a path must keep to besides being clear. One made for other values is outdated."""
        return (self.minimum_turning_radius, self.allow_reverse) if self.has_headings else None

    @property
    def outline(self) -> Polygon:
        """The robot is all that lies within `padding` of this. A round one's is a single point."""
        return self.footprint or ((0.0, 0.0),)

    @property
    def padding(self) -> float:
        return self.footprint_padding + (0.0 if self.footprint else self.robot_radius)

    @property
    def body_name(self) -> str:
        """The robot, as a message calls it."""
        name = "the footprint" if self.footprint else f"robot_radius {self.robot_radius:g} m"
        padding = self.footprint_padding
        return f"{name} with footprint_padding {padding:g} m" if padding else name

    @property
    def outer_radius(self) -> float:
        """How far the padded robot reaches from its base."""
        return self.padding + max(math.hypot(*point) for point in self.outline)
