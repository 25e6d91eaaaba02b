"""What the planner says about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from astar_planner.errors import Reason
from astar_planner.navigation.transforms import Pose

IDLE, OK, ARRIVED = "idle", "ok", "arrived"
INTERNAL_ERROR = "internal_error"


@dataclass(frozen=True)
class Status:
    """The state of the goal. `message` is one of the names above, or a `Reason`'s value."""

    message: str
    explanation: str
    active: bool = False  # whether a goal is still being followed or tried
    start_source: str = ""
    start: Pose | None = None  # in the map's frame, like `goal`
    goal: Pose | None = None
    figures: Mapping[str, float] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.message not in (IDLE, OK, ARRIVED, Reason.CANCELLED)


@dataclass(frozen=True)
class Note:
    """A warning about one input. Empty text ends the last warning about that `topic`."""

    topic: str
    text: str = ""
    refused: bool = False

    @classmethod
    def refusal(cls, topic: str, why: object) -> "Note":
        return cls(topic, f"{topic} refused: {why}", refused=True)
