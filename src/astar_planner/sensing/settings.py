"""The settings of the robot's pose and of its sensors."""

import re
from dataclasses import dataclass

from astar_planner.settings import MAX_RADIUS, Checked, setting

MAX_SOURCES = 32
ANY_HEIGHT = 10_000.0  # m
REACTION = 0.5  # s from a change in the world to braking: a sweep, its delay, and the follower's


@dataclass(frozen=True)
class SensingSettings(Checked):
    """How the pose is found, and what all sensors share. Times are by the wall clock."""

    robot_base_frame: str = setting("base_link", "The frame whose pose is the start.")
    odom_frame: str = setting("", "The odometry's frame; if empty, it is told from the tree.")
    pose_timeout: float = setting(
        2.0, "A pose that has not arrived for this long is lost.", unit="s", low=0.01
    )
    observation_sources: str = setting(
        "scan", "Names of the sensors, with spaces between. Any that you name must be heard."
    )
    scan_timeout: float = setting(
        2.0, "A sensor that is of no use for this long gives no_scan.", unit="s", low=0.01
    )
    obstacle_max_range: float = setting(8.0, "Farther returns mark nothing.", unit="m", low=0)
    near_range: float = setting(
        1.8,
        "Every return this near the robot's body counts, or within its stopping distance.",
        unit="m",
        low=0,
        high=MAX_RADIUS,
    )
    range_noise: float = setting(
        0.02, "A return this near a mapped wall is that wall.", unit="m", low=0, high=1
    )
    wall_margin: float = setting(
        0.15,
        "A farther return this near a mapped wall, plus 4 % of its range, is that wall.",
        unit="m",
        low=0,
        high=2,
    )
    heading_error: float = setting(
        0.12, "How far the localiser's heading may be off.", unit="rad", low=0, high=0.5
    )
    tilt_error: float = setting(
        0.02, "How far a sensor's pitch or roll may differ from TF's.", unit="rad", low=0, high=0.5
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

    def trusted_range(self, speed: float, braking: float) -> float:
        """How far from its body a robot of that speed must believe every return."""
        return max(self.near_range, speed * REACTION + speed**2 / (2 * braking))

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
    obstacle_min_range: float = setting(0.0, "Nearer returns mark nothing.", unit="m", low=0)
    obstacle_max_range: float = setting(
        0.0, "Its own range; 0 takes the shared one.", unit="m", low=0
    )
    raytrace_min_range: float = setting(0.0, "It clears no nearer mark.", unit="m", low=0)
    raytrace_max_range: float = setting(
        0.0, "It clears no farther mark; 0 is as far as it marks.", unit="m", low=0
    )
    timeout: float = setting(0.0, "Its own scan_timeout; 0 takes the shared one.", unit="s", low=0)
    optional: bool = setting(
        False, "Do without it while nothing publishes it, if another sensor marks."
    )
    marking: bool = setting(True, "Whether its returns mark obstacles.")
    clearing: bool = setting(True, "Whether seeing through a mark clears it.")
    open_space: str = setting(
        "infinity_only",
        "A LaserScan's reading that clears at once, as inf and range_max do.",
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
