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

from astar_planner.base.geometry import Points, as_complex, path_length
from astar_planner.demo.mission import Mission, Moment, PlannerStatus
from astar_planner.demo.pictures import SCAN_COLOUR
from astar_planner.demo.simulator import TICK
from astar_planner.demo.web_server import Order, WebServer
from astar_planner.demo.world import Box, World
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN
from astar_planner.plotting import drawing
from astar_planner.ros import messages
from astar_planner.sensing import from_ros

SPEED_UP = 3.0  # at most, over real time
MAX_IMAGE_SIDE = 2048  # pixels
BOX_REACH = 0.1  # m: a click this near a box means that box

COLOURS = {
    "robot": drawing.START_COLOUR,
    "goal": drawing.GOAL_COLOUR,
    "path": drawing.PATH_COLOUR,
    "wall": drawing.OBSTACLE_COLOUR,
    "near": drawing.TOO_NEAR_COLOUR,
    "unknown": drawing.UNKNOWN_COLOUR,
    "scan": SCAN_COLOUR,
    "box": "#0e9aa7",
    "mark": "#7a3fb5",
}
# The planner's own explanations advise settings, which nobody can change from the page.
FAILURES = {
    "goal_blocked": "The robot does not fit there. Pick a goal on open floor.",
    "goal_outside_map": "That goal is off the map. Pick one on the floor.",
    "start_blocked": "The robot is hemmed in. Remove the boxes beside it.",
    "no_path": "There is no way to that goal. Pick another, or remove a box.",
    "no_progress": "The robot is getting no nearer. Pick another goal, or remove a box.",
    "no_scan": "The lidar is silent, so the robot waits.",
    "no_pose": "The robot's position is not known, so it waits.",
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
        self._goal: Points = np.empty((0, 2))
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
            self._goal = np.empty((0, 2))
            return ""
        x, y = self._grid.to_world(np.array([order.x, order.y]) / self._grid.resolution).tolist()
        if order.action == "box":
            return self._toggle(Box(x, y))
        robot = self._mission.simulator.pose
        self._mission.send_goal((x, y, math.atan2(y - robot[1], x - robot[0])))
        self._goal = np.array([[x, y]])
        return ""

    def _toggle(self, box: Box) -> str:
        mission, place = self._mission, (box.x, box.y)
        if clicked := [each for each in mission.boxes if each.distance(place) < BOX_REACH]:
            mission.remove_box(clicked[0])
            return "Box removed. The planner avoids its place until the lidar sees it empty."
        column, row = np.floor(self._grid.to_cells(place))
        if not self._grid.contains(column, row):
            return "No box: that is off the map."
        if self._grid.data[int(row), int(column)] < 0 or not self._walls.clearance(*place):
            return "No box: that is not open floor."
        if box.distance(mission.simulator.pose[:2]) <= 2 * self._model.reach:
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
        turn = self._grid.origin[2]
        state = {
            "picture": self._pictures,
            "robot": [*self._on_page((x, y))[0], math.degrees(yaw - turn)],
            "position": f"x {x:.2f} m, y {y:.2f} m",
            "goal": self._on_page(self._goal),
            "path": self._on_page(moment.path[:, :2]),
            "scan": self._on_page(moment.returns()),
            "boxes": [
                [*self._on_page((box.x, box.y))[0], -math.degrees(turn), box.size]
                for box in moment.boxes
            ],
            "contacts": self._on_page(self._contacts),
            "status": plain_words(moment.status, moment.path),
        }
        self._server.put_json("/state", state)

    def _on_costmap(self, message: OccupancyGrid) -> None:
        self._show_costmap(_COSTS[from_ros.grid_from(message).data])

    def _show_costmap(self, costmap: NDArray[np.uint8]) -> None:
        picture = _picture(self._grid, costmap, self._mission.places.costmap)
        self._server.documents["/map.png"] = picture, "image/png"
        self._pictures += 1

    def _on_page(self, points: object) -> list[list[float]]:
        cells = self._grid.to_cells(np.reshape(np.asarray(points, float), (-1, 2)))
        return (cells * self._grid.resolution).round(3).tolist()


def plain_words(status: PlannerStatus, path: NDArray[np.float64]) -> tuple[str, str]:
    """The kind of a status, which gives its colour, and a sentence for a newcomer."""
    if status.message == "ok":
        length = path_length(as_complex(path))
        return "driving", f"Driving along a path of {length:.1f} m."
    if status.message == "arrived":
        return "arrived", "Arrived."
    if status.message == "cancelled":
        return "idle", "Stopped. Click or tap the floor to drive on."
    if status.message == "idle":
        return "idle", "Planning." if status.active else "Click or tap the floor to send the robot."
    return "failed", FAILURES.get(status.message, f"The planner failed. {status}")


def _picture(grid: Grid, costmap: NDArray[np.uint8], mapped: NDArray[np.uint8]) -> bytes:
    """A PNG of the costmap, in which obstacles that the `mapped` one lacks stand out."""
    step = math.ceil(max(costmap.shape) / MAX_IMAGE_SIDE)
    image = drawing.map_image(grid, costmap, step=step)
    rows, columns = np.nonzero((costmap == LETHAL) & (mapped < LETHAL))
    image[rows // step, columns // step] = ImageColor.getrgb(COLOURS["mark"])
    file = io.BytesIO()
    Image.fromarray(image).save(file, "png", compress_level=1)
    return file.getvalue()
