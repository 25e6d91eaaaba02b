"""The robots that the built-in simulation offers, and the settings that suit each."""

import math
from typing import Any, NamedTuple

BODY_RADIUS = 0.18  # m: 4 cm inside the default robot_radius, to allow for tracking error
PADDING = 0.05  # m, for the same
STEERING_IN_HAND = 1.25  # a car must be able to turn tighter than its path, to get back onto it


class Model(NamedTuple):
    """All within `radius` of a rectangle, which reaches that far from the base. In metres."""

    radius: float = 0.0
    ahead: float = 0.0
    behind: float = 0.0
    aside: float = 0.0
    turning_radius: float = 0.0  # the tightest that its steering allows

    @property
    def reach(self) -> float:
        return self.radius + math.hypot(max(self.ahead, self.behind), self.aside)

    @property
    def outline(self) -> list[tuple[float, float]]:
        if self.radius:
            angles = (math.tau * step / 32 for step in range(32))
            return [(self.radius * math.cos(each), self.radius * math.sin(each)) for each in angles]
        ahead, behind, aside = self.ahead, -self.behind, self.aside
        return [(ahead, aside), (behind, aside), (behind, -aside), (ahead, -aside)]

    @property
    def planner_parameters(self) -> dict[str, Any]:
        if self.radius:
            return {}
        return {
            "footprint": str([list(point) for point in self.outline]),
            "footprint_padding": PADDING,
            "minimum_turning_radius": STEERING_IN_HAND * self.turning_radius,
            "allow_reverse": True,
        }

    @property
    def follower_parameters(self) -> dict[str, Any]:
        return {"minimum_turning_radius": self.turning_radius}


ROUND = Model(BODY_RADIUS)
MODELS = {
    "round": ROUND,
    "long": Model(ahead=0.5, behind=0.5, aside=0.3),
    "car": Model(ahead=0.7, behind=0.2, aside=0.25, turning_radius=0.64),
}
