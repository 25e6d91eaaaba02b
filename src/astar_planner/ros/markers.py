"""The start, the goal and the reason for a failure, as RViz shows them."""

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner.navigation.status import Status
from astar_planner.ros.messages import pose_message
from astar_planner.sensing.transforms import Pose

BLUE = ColorRGBA(r=0.1, g=0.4, b=0.9, a=1.0)
GREEN = ColorRGBA(r=0.1, g=0.7, b=0.2, a=1.0)
RED = ColorRGBA(r=0.9, g=0.1, b=0.1, a=1.0)
DISC = Vector3(x=0.2, y=0.2, z=0.02)
ARROW = Vector3(x=0.5, y=0.08, z=0.08)
TEXT = Vector3(z=0.3)
TEXT_HEIGHT = 0.6  # m above the floor


def marker_array(header: Header, status: Status) -> MarkerArray:
    """Always the same three markers. Those with nothing to show are deletions."""

    def marker(
        name: str, shape: int, pose: Pose | None, size: Vector3, colour: ColorRGBA
    ) -> Marker:
        if pose is None:
            return Marker(header=header, ns=name, action=Marker.DELETE)
        place = pose_message(*pose)
        return Marker(header=header, ns=name, type=shape, pose=place, scale=size, color=colour)

    text_at = (status.goal or status.start or (0.0, 0.0, 0.0)) if status.failed else None
    reason = marker("reason", Marker.TEXT_VIEW_FACING, text_at, TEXT, RED)
    reason.text, reason.pose.position.z = status.message, TEXT_HEIGHT
    start = marker("start", Marker.CYLINDER, status.start, DISC, BLUE)
    goal = marker("goal", Marker.ARROW, status.goal, ARROW, RED if status.failed else GREEN)
    return MarkerArray(markers=[start, goal, reason])
