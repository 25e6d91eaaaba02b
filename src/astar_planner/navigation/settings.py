"""The settings of a running planner, beside those of the search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from astar_planner.base.care import LOOKAHEAD
from astar_planner.navigation.progress import REST_ANGLE, REST_DISTANCE
from astar_planner.planning.site import Site, SiteSettings
from astar_planner.sensing.settings import REACTION, SensingSettings, SourceSettings
from astar_planner.settings import MAX_RADIUS, Checked, Settings, setting

Group = TypeVar("Group", bound=Checked)


@dataclass(frozen=True)
class GoalSettings(Checked):
    """How a goal is followed. Times are by the wall clock."""

    arrival_tolerance: float = setting(
        0.25,
        "Report arrival within this distance of the path's end.",
        unit="m",
        low=0,
        high=MAX_RADIUS,
    )
    max_deviation: float = setting(
        0.5, "Replan when the robot strays this far from the path.", unit="m", low=0
    )
    lookahead: float = setting(
        LOOKAHEAD,
        "The controller's lookahead. Replan if the line to that point is blocked.",
        unit="m",
        low=0.1,
        high=10,
    )
    replan_period: float = setting(
        1.0, "Minimum time between searches for a cheaper path.", unit="s", low=0
    )
    replan_gain: float = setting(
        0.1, "Fraction of the remaining cost that a new path must save.", low=0, high=1
    )
    obstacle_patience: float = setting(
        8.0, "Minimum wait for an obstacle to leave, before a long detour.", unit="s", low=0
    )
    retry_timeout: float = setting(
        30.0, "How long to retry a goal that has no path, before giving up.", unit="s", low=0
    )
    progress_timeout: float = setting(
        30.0, "Give up if the robot makes no progress for this long. 0 never does.", unit="s", low=0
    )


@dataclass(frozen=True)
class TableSettings(Checked):
    table_memory: float = setting(
        24.0,
        "Memory for landmark tables. Their number is halved to fit, down to 4.",
        unit="MB",
        low=0,
    )


class Scales(NamedTuple):
    """Distances and times that follow from the robot's size, its motion and its stated errors."""

    pose_error: float  # m by which the localiser, and so each mark, may be off
    standoff: float  # m between a waiting robot and the first place that it cannot pass
    short_detour: float  # m that a way round may add, and still be taken at once
    lead_in: float  # m ahead at which a robot beside the path is led back onto it
    rest_time: float  # s in which even the slowest motion would show
    turn_time: float  # s to face the other way

    @classmethod
    def of(cls, robot: Settings, pose_error: float, measured_speed: float) -> "Scales":
        speed, turning = max(robot.max_speed, measured_speed), robot.minimum_turning_radius
        return cls(
            pose_error=pose_error,
            standoff=max(0.6, speed * REACTION + pose_error),
            short_detour=max(4.0, math.tau * (robot.outer_radius + turning)),
            lead_in=max(1.0, speed**2 / (2 * robot.max_acceleration), 2 * turning),
            rest_time=max(
                1.0, 2 * REST_DISTANCE / robot.max_speed, 2 * REST_ANGLE / robot.max_turn_rate
            ),
            turn_time=math.pi / robot.max_turn_rate,
        )


GROUPS = (Settings, TableSettings, SiteSettings, GoalSettings, SensingSettings)


@dataclass(frozen=True)
class Configuration:
    """Every setting of the server. `required` sources were named by the user."""

    planning: Settings = field(default_factory=Settings)
    goal: GoalSettings = field(default_factory=GoalSettings)
    sensing: SensingSettings = field(default_factory=SensingSettings)
    sources: Mapping[str, SourceSettings] = field(
        default_factory=lambda: {"scan": SourceSettings()}
    )
    required: frozenset[str] = frozenset()
    site: Site = field(default_factory=Site)
    tables: TableSettings = field(default_factory=TableSettings)

    @classmethod
    def from_parameters(
        cls, given: Mapping[str, Any], in_use: "Configuration | None" = None
    ) -> "Configuration":
        """From the parameters that a user has set, by their ROS names. Others are ignored."""
        sensing = group_from(SensingSettings, given)
        names = sensing.source_names
        named = {key.partition(".")[0] for key in given if "." in key}
        planning = group_from(Settings, given)
        return cls(
            planning,
            group_from(GoalSettings, given),
            sensing,
            {name: group_from(SourceSettings, given, f"{name}.") for name in names},
            frozenset(names if "observation_sources" in given else named.intersection(names)),
            Site.load(group_from(SiteSettings, given), planning, in_use.site if in_use else None),
            group_from(TableSettings, given),
        )


def group_from(group: type[Group], given: Mapping[str, Any], prefix: str = "") -> Group:
    """A group of settings, from those of `given` that are its own."""
    keys = {each.name: prefix + each.name for each in fields(group)}
    try:
        return group(**{name: given[key] for name, key in keys.items() if key in given})
    except ValueError as error:
        raise ValueError(f"{prefix}{error}") from None
