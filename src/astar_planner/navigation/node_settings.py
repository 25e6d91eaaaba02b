"""The settings of a running planner, beside those of the search."""

from dataclasses import dataclass

from astar_planner.settings import MAX_RADIUS, Checked, setting


@dataclass(frozen=True)
class NodeSettings(Checked):
    """How goals are followed and scans are read. Times are by the wall clock."""

    robot_base_frame: str = setting("base_link", "The frame whose pose is the start.")
    pose_timeout: float = setting(
        2.0, "A pose that has not arrived for this long is lost.", unit="s", low=0.01
    )
    arrival_tolerance: float = setting(
        0.25, "The robot has arrived this near the path's end.", unit="m", low=0, high=MAX_RADIUS
    )
    max_deviation: float = setting(
        0.5, "Replan when the robot strays this far from the path.", unit="m", low=0
    )
    replan_period: float = setting(
        1.0, "Least time between looks for a cheaper route.", unit="s", low=0
    )
    replan_gain: float = setting(
        0.1, "Share of the remaining cost that a new route must save.", low=0, high=1
    )
    retry_timeout: float = setting(
        30.0, "How long a goal with no way through is tried again.", unit="s", low=0
    )
    scan_timeout: float = setting(
        2.0, "Once scans have been used, this long without one is no_scan.", unit="s", low=0.01
    )
    obstacle_max_range: float = setting(
        8.0, "Farther returns mark nothing.", unit="m", low=0, high=MAX_RADIUS
    )
    wall_margin: float = setting(
        0.15,
        "A return this near a mapped obstacle, plus 2 % of its range, is that obstacle.",
        unit="m",
        low=0,
        high=2,
    )
    mark_lifetime: float = setting(
        20.0, "How long a mark lasts out of the lidar's sight.", unit="s", low=0.01
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.base_frame:
            raise ValueError("robot_base_frame must name a frame")

    @property
    def base_frame(self) -> str:
        """`robot_base_frame` as tf2 reads it, with no leading slash."""
        return self.robot_base_frame.lstrip("/")
