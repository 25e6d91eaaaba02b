"""The settings of the robot's pose and of its sensors."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from astar_planner.settings import MAX_RADIUS, Checked, setting

MAX_SOURCES = 32
ANY_HEIGHT = 10_000.0  # m


@dataclass(frozen=True)
class SensingSettings(Checked):
    """How the pose is found, and what all sensors share. Times are by the wall clock."""

    robot_base_frame: str = setting("base_link", "The frame whose pose is the start.")
    pose_timeout: float = setting(
        2.0, "A pose that has not arrived for this long is lost.", unit="s", low=0.01
    )
    observation_sources: str = setting(
        "scan", "Names of the sensors, with spaces between. Any that you name must be heard."
    )
    scan_timeout: float = setting(
        2.0, "A sensor that is of no use for this long gives no_scan.", unit="s", low=0.01
    )
    obstacle_max_range: float = setting(
        8.0, "Farther returns mark nothing.", unit="m", low=0, high=MAX_RADIUS
    )
    near_range: float = setting(
        1.8, "Every return this near the robot's body counts.", unit="m", low=0, high=MAX_RADIUS
    )
    wall_margin: float = setting(
        0.15,
        "A farther return this near a mapped wall, plus 4 % of its range, is that wall.",
        unit="m",
        low=0,
        high=2,
    )
    mark_lifetime: float = setting(
        20.0, "Age at which a far mark that no trip depends on is forgotten.", unit="s", low=0.01
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.base_frame:
            raise ValueError("robot_base_frame must name a frame")
        names = self.source_names
        if len(names) > MAX_SOURCES:
            raise ValueError(f"observation_sources takes {MAX_SOURCES} names, not {len(names)}")
        if bad := [name for name in names if not re.fullmatch(r"[\w-]+", name, re.ASCII)]:
            raise ValueError(
                f"observation_sources must be names with spaces between them, not {bad[0]!r}"
            )

    @property
    def base_frame(self) -> str:
        """`robot_base_frame` as tf2 reads it, with no leading slash."""
        return self.robot_base_frame.lstrip("/")

    @property
    def source_names(self) -> list[str]:
        return list(dict.fromkeys(self.observation_sources.split()))


@dataclass(frozen=True)
class SourceSettings(Checked):
    """One of `observation_sources`. Heights are above the floor."""

    topic: str = setting("", "The sensor's topic; if empty, the source's name.")
    data_type: str = setting("LaserScan", "Its message.", choices=("LaserScan", "PointCloud2"))
    min_obstacle_height: float = setting(
        0.05, "Lower returns are the floor.", unit="m", low=-ANY_HEIGHT, high=ANY_HEIGHT
    )
    max_obstacle_height: float = setting(
        2.0, "The robot passes under higher returns.", unit="m", low=-ANY_HEIGHT, high=ANY_HEIGHT
    )
    min_global_height: float = setting(
        -ANY_HEIGHT, "Returns below this z in the map's frame are left out too.", unit="m"
    )
    max_global_height: float = setting(ANY_HEIGHT, "And those above this z.", unit="m")
    obstacle_max_range: float = setting(
        0.0, "Its own range; 0 takes the shared one.", unit="m", low=0, high=MAX_RADIUS
    )
    marking: bool = setting(True, "Whether its returns mark obstacles.")
    clearing: bool = setting(True, "Whether seeing through a mark clears it.")
    open_space: str = setting(
        "infinity_only",
        "What a LaserScan gives for open space, besides inf and range_max.",
        # A parameter file would read a plain inf or nan as a number.
        choices=("infinity_only", "not_a_number", "zero", "above_max"),
    )
    sensor_frame: str = setting("", "Where a cloud was seen from, if not from its own frame.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_obstacle_height >= self.max_obstacle_height:
            raise ValueError(
                f"max_obstacle_height must be above min_obstacle_height, "
                f"{self.min_obstacle_height:g}, not {self.max_obstacle_height:g}"
            )

    def on_floor_at(self, z: float) -> "SourceSettings | None":
        """With the global heights among those above the floor. None if no height is left."""
        low = max(self.min_obstacle_height, self.min_global_height - z)
        high = min(self.max_obstacle_height, self.max_global_height - z)
        return _with_heights(self, low, high) if low < high else None


@lru_cache(MAX_SOURCES)
def _with_heights(source: SourceSettings, low: float, high: float) -> SourceSettings:
    return replace(source, min_obstacle_height=low, max_obstacle_height=high)
