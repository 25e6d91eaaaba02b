"""The settings of a robot in a fleet, and of the fleet."""

from dataclasses import dataclass

from astar_planner.settings import Checked, list_setting, setting


@dataclass(frozen=True)
class TrafficSettings(Checked):
    """How the robot shares a floor with others."""

    use_traffic: bool = setting(False, "Drive only on floor that traffic_node has granted.")
    priority: int = setting(0, "The robot with the higher priority goes first.")
    make_way: bool = setting(False, "Let traffic move the robot aside while it has no goal.")
    traffic_margin: float = setting(
        0.1,
        "Margin reserved around the robot for tracking and localisation error.",
        unit="m",
        low=0.02,
        high=2,
    )


@dataclass(frozen=True)
class FleetSettings(Checked):
    """Which robots share the floor."""

    robots: tuple[str, ...] = list_setting(str, "The namespaces of their planners.")

    @property
    def names(self) -> list[str]:
        return [robot_name(namespace) for namespace in self.robots]


def robot_name(namespace: str) -> str:
    return namespace.strip().strip("/") or "/"
