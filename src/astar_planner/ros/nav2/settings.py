"""The node's settings that concern only Nav2's actions."""

from dataclasses import dataclass

from astar_planner.settings import Checked, setting


@dataclass(frozen=True)
class Nav2Settings(Checked):
    """How Nav2's actions are answered."""

    planner_id: str = setting(
        "GridBased", "The planner id that Nav2 may ask for. An empty id is accepted too."
    )
    input_patience: float = setting(
        10.0, "How long an action waits for a map, pose or sensor, in ROS time.", unit="s", low=0
    )
