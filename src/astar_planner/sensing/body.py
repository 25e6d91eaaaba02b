"""Which returns are the robot itself."""

from astar_planner.maps.grid import Points
from astar_planner.sensing.walls import Flags
from astar_planner.settings import Settings


def on_body(settings: Settings, points: Points) -> Flags:
    """For `(N, 2)` points in the robot's frame."""
    return points[:, 0] ** 2 + points[:, 1] ** 2 <= settings.robot_radius**2


def body_reach(settings: Settings) -> float:
    """How far the body reaches from the robot's frame."""
    return settings.robot_radius
