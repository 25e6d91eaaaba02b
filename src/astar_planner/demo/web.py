"""A page that stands in for RViz: click for a goal, drop or remove boxes, and stop the robot."""

import io
import math
import threading
import time

import numpy as np
from nav_msgs.msg import OccupancyGrid
from numpy.typing import NDArray
from PIL import Image, ImageColor
from std_srvs.srv import Trigger

from astar_planner.base.geometry import Points, Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.demo import plain_words as words
from astar_planner.demo.mission import Mission, Moment
from astar_planner.demo.pictures import OTHER_COLOUR, SCAN_COLOUR
from astar_planner.demo.simulator import TICK
from astar_planner.demo.web_server import Order, WebServer
from astar_planner.demo.world import Box, World
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN
from astar_planner.plotting import drawing
from astar_planner.ros import messages
from astar_planner.sensing import from_ros
from astar_planner.settings import Settings

SPEED_UP = 3.0  # at most, over real time
MAX_IMAGE_SIDE = 2048  # pixels
BOX_REACH = 0.1  # m: a click this near a box means that box
AT_REST = 0.005, 0.01, 0.5  # less than these metres and radians, in these seconds
ROOM = 0.1  # m round a parked robot

COLOURS = {
    "robot": drawing.START_COLOUR,
    "goal": drawing.GOAL_COLOUR,
    "path": drawing.PATH_COLOUR,
    "wall": drawing.OBSTACLE_COLOUR,
    "near": drawing.TOO_NEAR_COLOUR,
    "unknown": drawing.UNKNOWN_COLOUR,
    "scan": SCAN_COLOUR,
    "other": OTHER_COLOUR,
    "box": "#0e9aa7",
    "mark": "#7a3fb5",
}

# From the scale of the costmap topic back to costs. Index -1 is the unknown value.
_COSTS = np.array([0, *np.linspace(1, INSCRIBED - 1, 98), INSCRIBED, LETHAL, UNKNOWN], np.uint8)


class Page:
    """Carries out the page's orders, and tells it what to draw.

    The page works in metres from the map's corner and along its edges: browsers use float32.
    """

    def __init__(self, mission: Mission, port: int) -> None:
        self._mission, self._grid = mission, mission.places.grid
        self._walls = World(self._grid)
        self._goal: Pose | None = None
        self._course: tuple[Polyline, Projection] | None = None
        self._moved = mission.now()
        self._contacts: list[tuple[float, float]] = []
        self._contact_count = self._pictures = 0

        self._server = mission.network.enter_context(WebServer.on_free_port(port))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        size = np.array([self._grid.width, self._grid.height]) * self._grid.resolution
        self._model = mission.places.model
        setup = {"size": size.tolist(), "outline": self._model.outline, "colours": COLOURS}
        self._server.put_json("/setup", setup)
        self._show_costmap(mission.places.costmap)
        self._show(mission.now())
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        mission.network.callback(self._server.shutdown)

        node = mission.network.node
        self._cancel = node.create_client(Trigger, "astar_planner/cancel")
        node.create_subscription(
            OccupancyGrid, "astar_planner/costmap", self._on_costmap, messages.LATCHED
        )

    def serve(self) -> None:
        """Run the simulation and the page until interrupted."""
        while True:
            due = time.monotonic() + TICK / SPEED_UP
            while not self._server.orders.empty():
                order = self._server.orders.get()
                order.reply.set_result(self._obey(order))
            self._mission.simulator.step()
            self._show(self._mission.now())
            self._mission.network.spin_until(lambda: False, due - time.monotonic())

    def _obey(self, order: Order) -> str:
        """Returns what to tell the user, if the status will not say it."""
        if order.action == "stop":
            self._cancel.call_async(Trigger.Request())
            self._goal = None
            return ""
        x, y = self._grid.to_world(np.array([order.x, order.y]) / self._grid.resolution).tolist()
        if order.action == "box":
            return self._toggle(Box(x, y))
        yaw = self._parking_yaw(x, y) if order.yaw is None else order.yaw + self._grid.origin[2]
        self._goal = x, y, yaw
        self._mission.send_goal(self._goal)
        return ""

    def _parking_yaw(self, x: float, y: float) -> float:
        """For a plain click: square to the map, with room, and most nearly away from the robot."""
        robot = self._mission.simulator.pose
        bearing = math.atan2(y - robot[1], x - robot[0])

        def merit(yaw: float) -> tuple[bool, float]:
            return self._walls.gap(self._model, (x, y, yaw)) > ROOM, math.cos(yaw - bearing)

        return max((self._grid.origin[2] + n * math.pi / 2 for n in range(4)), key=merit)

    def _what_is_at(self, x: float, y: float) -> str:
        column, row = np.floor(self._grid.to_cells((x, y))).astype(int)
        if not self._grid.contains(column, row):
            return words.OUTSIDE
        across, up = self._grid.data[row], self._grid.data[:, column]
        # The inside of furniture is unknown too, but it is closed on all sides.
        ways = across[: column + 1], across[column:], up[: row + 1], up[row:]
        if any((way < 0).all() for way in ways):
            return words.OUTSIDE
        if not 0 <= across[column] < Settings.occupied_threshold:
            return words.WALL
        return words.BOX if any(box.distance((x, y)) <= 0 for box in self._mission.boxes) else ""

    def _toggle(self, box: Box) -> str:
        mission, place = self._mission, (box.x, box.y)
        if clicked := [each for each in mission.boxes if each.distance(place) < BOX_REACH]:
            mission.remove_box(clicked[0])
            return "Box removed. The planner avoids its place until the lidar sees it empty."
        if not self._grid.contains(*self._grid.to_cells(place)):
            return "No box: that is off the map."
        if self._what_is_at(*place):
            return "No box: that is not open floor."
        robots = [mission.simulator.pose, *mission.simulator.others.values()]
        if box.distance(np.array(robots)[:, :2]).min() <= 2 * self._model.reach:
            return "No box: that is too near the robot."
        mission.add_box(box)
        return "Box dropped. It is not on the map, so the robot must see it first."

    def _show(self, moment: Moment) -> None:
        x, y, yaw = moment.pose
        if self._mission.simulator.contacts > self._contact_count:
            self._contact_count = self._mission.simulator.contacts
            # One long push against a box is one contact.
            if not self._contacts or math.dist(self._contacts[-1], (x, y)) > self._model.reach:
                self._contacts.append((x, y))
        turn, goal = self._grid.origin[2], self._goal
        ahead, remaining = self._rest_of_path(moment)
        facts = words.Facts(
            remaining,
            math.dist(goal[:2], (x, y)) if goal else 0.0,
            self._is_moving(moment),
            self._what_is_at(*goal[:2]) if goal else "",
            bool(moment.boxes),
            bool(moment.others),
            bool(self._model.turning_radius),
        )
        state = {
            "picture": self._pictures,
            "robot": self._pose_on_page(moment.pose),
            "others": [
                [self._pose_on_page(pose), self._on_page(path[:, :2])]
                for pose, path in moment.others
            ],
            "position": f"x {x:.2f} m, y {y:.2f} m",
            "heading": round(math.degrees(math.remainder(yaw, math.tau))),
            "goal": goal and self._pose_on_page(goal),
            "path": self._on_page(ahead),
            "scan": self._on_page(moment.returns()),
            "boxes": [
                [*self._on_page((box.x, box.y))[0], -math.degrees(turn), box.size]
                for box in moment.boxes
            ],
            "contacts": self._on_page(self._contacts),
            "status": words.plain_words(moment.status, facts),
        }
        self._server.put_json("/state", state)

    def _rest_of_path(self, moment: Moment) -> tuple[Points, float]:
        """What the robot has yet to drive, and its length."""
        if not len(moment.path):
            return np.empty((0, 2)), 0.0
        if self._course and self._course[0].poses is moment.path:
            line, place = self._course
        else:
            line, place = Polyline(moment.path), Projection(0, 0.0, 0.0)
        self._course = line, (place := line.follow(moment.pose[:2], place, 0.5))
        return moment.path[place.segment :, :2], line.length - place.along

    def _is_moving(self, moment: Moment) -> bool:
        (metres, radians, seconds), last = AT_REST, self._moved.pose
        turned = abs(math.remainder(moment.pose[2] - last[2], math.tau))
        if math.dist(moment.pose[:2], last[:2]) > metres or turned > radians:
            self._moved = moment
        return moment.time - self._moved.time < seconds

    def _on_costmap(self, message: OccupancyGrid) -> None:
        self._show_costmap(_COSTS[from_ros.grid_from(message).data])

    def _show_costmap(self, costmap: NDArray[np.uint8]) -> None:
        picture = _picture(self._grid, costmap, self._mission.places.costmap)
        self._server.documents["/map.png"] = picture, "image/png"
        self._pictures += 1

    def _pose_on_page(self, pose: Pose) -> list[float]:
        return [*self._on_page(pose[:2])[0], math.degrees(pose[2] - self._grid.origin[2])]

    def _on_page(self, points: object) -> list[list[float]]:
        cells = self._grid.to_cells(np.reshape(np.asarray(points, float), (-1, 2)))
        return (cells * self._grid.resolution).round(3).tolist()


def _picture(grid: Grid, costmap: NDArray[np.uint8], mapped: NDArray[np.uint8]) -> bytes:
    """A PNG of the costmap, in which obstacles that the `mapped` one lacks stand out."""
    step = math.ceil(max(costmap.shape) / MAX_IMAGE_SIDE)
    image = drawing.map_image(grid, costmap, step=step)
    rows, columns = np.nonzero((costmap == LETHAL) & (mapped < LETHAL))
    image[rows // step, columns // step] = ImageColor.getrgb(COLOURS["mark"])
    file = io.BytesIO()
    Image.fromarray(image).save(file, "png", compress_level=1)
    return file.getvalue()
