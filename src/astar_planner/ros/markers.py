"""The robot, its start and goal, and the status in words, as RViz shows them."""

import math
import textwrap

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner.base.geometry import Points, Pose
from astar_planner.errors import Reason
from astar_planner.navigation.status import WAITING, Status
from astar_planner.ros.first_view import STATUS_HEIGHT, WIDTH, FirstView
from astar_planner.ros.messages import pose_message
from astar_planner.ros.nav2.cost_queries import outline_at
from astar_planner.settings import Settings

BLUE = ColorRGBA(r=0.05, g=0.35, b=0.85, a=1.0)
GREEN = ColorRGBA(r=0.0, g=0.6, b=0.2, a=1.0)
RED = ColorRGBA(r=0.65, g=0.05, b=0.1, a=1.0)
NAVY = ColorRGBA(r=0.0, g=0.15, b=0.45, a=1.0)
OCHRE = ColorRGBA(r=0.55, g=0.33, b=0.0, a=1.0)
SLATE = ColorRGBA(r=0.15, g=0.17, b=0.2, a=1.0)
WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
NAMES = ("start", "goal", "reason", "reason_plate", "robot", "status", "status_plate")
AT_THE_START = (Reason.START_BLOCKED, Reason.START_OUTSIDE_MAP)

# Pixels of the first view.
LETTER_HEIGHT, LETTER_WIDTH = 19, 8
ARROW_LENGTH, LEAST_ROBOT, LINE = 30, 7, 3
STATUS_LINES = 4


def marker_array(
    frame: str, view: FirstView, status: Status, robot: Pose | None, settings: Settings
) -> MarkerArray:
    """Always the same markers. Those with nothing to show are deletions."""
    pixel, shown = view.pixel, {}
    if status.start and status.active:
        dot = Vector3(x=8 * pixel, y=8 * pixel, z=pixel)
        shown["start"] = _marker(Marker.CYLINDER, status.start, dot, BLUE)
    if status.goal:
        arrow = Vector3(x=ARROW_LENGTH * pixel, y=5 * pixel, z=5 * pixel)
        shown["goal"] = _marker(Marker.ARROW, status.goal, arrow, RED if status.failed else GREEN)
    if robot:
        shown["robot"] = _robot(outline_at(settings, robot), robot, pixel)

    words = f"{status.message}: {status.explanation}"
    if status.active:
        words += ". To cancel, click Publish Point and then the map."
    lines = textwrap.wrap(words, WIDTH // LETTER_WIDTH, max_lines=STATUS_LINES)
    colour = RED if status.failed else OCHRE if status.message == WAITING else SLATE
    shown["status"], shown["status_plate"] = _sign(
        "\n".join(lines), (view.x, view.status_y), (WIDTH, STATUS_HEIGHT - 8), pixel, colour
    )
    place = status.start if status.message in AT_THE_START else status.goal
    if status.failed and place:
        size = LETTER_WIDTH * (len(status.message) + 2), LETTER_HEIGHT + 8
        # On the side that the goal's arrow does not point to.
        beside = place[0], place[1] - math.copysign(28 * pixel, math.sin(place[2]))
        shown["reason"], shown["reason_plate"] = _sign(status.message, beside, size, pixel, RED)

    markers = [shown.get(name) or Marker(action=Marker.DELETE) for name in NAMES]
    for name, marker in zip(NAMES, markers, strict=True):
        marker.header, marker.ns = Header(frame_id=frame), name
    return MarkerArray(markers=markers)


def _marker(shape: int, pose: Pose, size: Vector3, colour: ColorRGBA, z: float = 0.0) -> Marker:
    marker = Marker(type=shape, pose=pose_message(*pose), scale=size, color=colour)
    marker.pose.position.z = z
    return marker


def _robot(outline: Points, pose: Pose, pixel: float) -> Marker:
    """The true outline, and a line for the heading that shows on the largest map."""
    corners = outline - pose[:2]
    reach = max(np.hypot(*corners.T).max(), LEAST_ROBOT * pixel)
    nose = 1.5 * reach * np.array([math.cos(pose[2]), math.sin(pose[2])])
    edges = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1).reshape(-1, 2)
    marker = _marker(Marker.LINE_LIST, (*pose[:2], 0.0), Vector3(x=LINE * pixel), NAVY, 5 * pixel)
    marker.points = [Point(x=x, y=y) for x, y in np.vstack([edges, (0, 0), nose]).tolist()]
    return marker


def _sign(
    text: str, at: tuple[float, float], size: tuple[int, int], pixel: float, colour: ColorRGBA
) -> tuple[Marker, Marker]:
    """White words, and the plate that keeps them legible on any map."""
    letters = Vector3(x=LETTER_WIDTH * pixel, z=LETTER_HEIGHT * pixel)  # x spaces the words
    words = _marker(Marker.TEXT_VIEW_FACING, (*at, 0.0), letters, WHITE, 12 * pixel)
    words.text = text
    plate = Vector3(x=size[0] * pixel, y=size[1] * pixel, z=pixel)
    return words, _marker(Marker.CUBE, (*at, 0.0), plate, colour, 10 * pixel)
