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

    robot_base_frame: str = setting("base_link", "The robot's base frame in TF.")
    odom_frame: str = setting("", "The odometry frame. If empty, it is inferred from TF.")
    pose_timeout: float = setting(
        2.0, "Stop with no_pose if the pose is not updated for this long.", unit="s", low=0.01
    )
    observation_sources: str = setting(
        "scan", "Space-separated sensor names. The planner waits for each one that you name."
    )
    scan_timeout: float = setting(
        2.0, "Stop with no_scan if a sensor gives no usable data for this long.", unit="s", low=0.01
    )
    obstacle_max_range: float = setting(
        8.0, "Maximum range at which a sensor marks obstacles.", unit="m", low=0
    )
    near_range: float = setting(
        1.8,
        "Within this of the body, or the stopping distance, one return marks an obstacle.",
        unit="m",
        low=0,
        high=MAX_RADIUS,
    )
    range_noise: float = setting(
        0.02,
        "Range noise: returns this near a mapped wall are not marked.",
        unit="m",
        low=0,
        high=1,
    )
    wall_margin: float = setting(
        0.15,
        "Position error: far returns this near a wall, plus 4 % of range, are not marked.",
        unit="m",
        low=0,
        high=2,
    )
    heading_error: float = setting(
        0.12, "Largest expected error of the localiser's heading.", unit="rad", low=0, high=0.5
    )
    tilt_error: float = setting(
        0.02,
        "Largest expected error of a sensor's pitch or roll in TF.",
        unit="rad",
        low=0,
        high=0.5,
    )
    mark_lifetime: float = setting(
        20.0,
        "Forget distant marks after this long, unless the current path depends on them.",
        unit="s",
        low=0.01,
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

    topic: str = setting("", "The sensor's topic. If empty, the source's name.")
    data_type: str = setting("LaserScan", "The message type.", choices=("LaserScan", "PointCloud2"))
    min_obstacle_height: float = setting(
        0.05,
        "Ignore returns below this height above the floor.",
        unit="m",
        low=-ANY_HEIGHT,
        high=ANY_HEIGHT,
    )
    max_obstacle_height: float = setting(
        2.0,
        "Ignore returns above this height above the floor.",
        unit="m",
        low=-ANY_HEIGHT,
        high=ANY_HEIGHT,
    )
    min_global_height: float = setting(
        -ANY_HEIGHT, "Ignore returns below this z in the map frame.", unit="m"
    )
    max_global_height: float = setting(
        ANY_HEIGHT, "Ignore returns above this z in the map frame.", unit="m"
    )
    obstacle_min_range: float = setting(0.0, "Minimum marking range.", unit="m", low=0)
    obstacle_max_range: float = setting(
        0.0, "Maximum marking range. 0 uses the shared obstacle_max_range.", unit="m", low=0
    )
    raytrace_min_range: float = setting(0.0, "Minimum clearing range.", unit="m", low=0)
    raytrace_max_range: float = setting(
        0.0, "Maximum clearing range. 0 uses the marking range.", unit="m", low=0
    )
    timeout: float = setting(
        0.0, "This sensor's scan_timeout. 0 uses the shared one.", unit="s", low=0
    )
    optional: bool = setting(
        False, "Plan without this sensor while its topic has no publisher, if another one marks."
    )
    marking: bool = setting(True, "Whether this sensor marks obstacles.")
    clearing: bool = setting(True, "Whether this sensor clears the marks that it sees through.")
    open_space: str = setting(
        "infinity_only",
        "What the lidar's driver writes for open space, besides inf and range_max.",
        # A parameter file would read a plain inf or nan as a number.
        choices=("infinity_only", "not_a_number", "zero", "above_max"),
    )
    sensor_frame: str = setting(
        "", "Frame of the sensor's origin, if a cloud arrives in another frame."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_obstacle_height >= self.max_obstacle_height:
            raise ValueError(
                f"max_obstacle_height must be above min_obstacle_height, "
                f"{self.min_obstacle_height:g}, not {self.max_obstacle_height:g}"
            )
