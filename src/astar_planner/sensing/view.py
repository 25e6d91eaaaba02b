"""What one message of any sensor shows, once it is placed on the grid."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from astar_planner.base.geometry import Points
from astar_planner.sensing.marks import Spans
from astar_planner.sensing.settings import SourceSettings
from astar_planner.sensing.transforms import Transform
from astar_planner.sensing.walls import Flags, Walls


class Context(NamedTuple):
    """All that placing a message takes. Heights are above the floor."""

    walls: Walls
    source: SourceSettings
    reach: float  # m; the source's obstacle_max_range
    place: Callable[[str, float], Transform]  # a frame at a stamp, in the grid's frame
    mount: Transform  # the message's frame in the robot's
    on_body: Callable[[Points], Flags]  # for x and y in the robot's frame
    in_fixed_frame: bool = False  # the message's frame is above the robot's, as odom is
    was_surrounded: bool = False  # what the source's last useful view said


class View(Protocol):
    returns: Spans  # obstacles within the source's heights and range, and off the robot's body
    blindness: str  # why the message is no evidence at all; else empty
    advice: str  # a setting that seems to be wrong; else empty
    looks_ahead: bool  # whether the robot would see a place again before it drove into it
    surrounded: bool  # it has so many returns from fixed things that the next must have some

    def sees_through(self, marks: Spans, own: bool) -> Flags:
        """Which marks it shows to be gone. `own` says that this sensor made them."""


class Observation(Protocol):
    """A sensor's message. `stamp` is in ROS seconds, and 0 means now."""

    @property
    def frame(self) -> str: ...

    @property
    def stamp(self) -> float: ...

    def view(self, context: Context) -> View:
        """Raises TransformError."""
