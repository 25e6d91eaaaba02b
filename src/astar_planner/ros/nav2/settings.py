"""The node's settings that concern only Nav2's actions."""

from dataclasses import dataclass

from astar_planner.settings import Checked, setting


@dataclass(frozen=True)
class Nav2Settings(Checked):
    """How Nav2's actions are answered."""

    planner_id: str = setting("GridBased", "The id that Nav2 may name. An empty one is taken too.")
    input_patience: float = setting(
        10.0, "ROS time that an answer waits for a map, pose or sensor.", unit="s", low=0
    )
