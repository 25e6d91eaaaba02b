"""A page that stands in for RViz: click for a goal, and drop or remove boxes."""

import math
import time
from queue import SimpleQueue
from typing import Any

import numpy as np
import viser
from nav_msgs.msg import OccupancyGrid
from numpy.typing import ArrayLike, NDArray
from PIL.ImageColor import getrgb

from astar_planner.cli.drawing import GOAL_COLOUR, PATH_COLOUR, START_COLOUR, map_image
from astar_planner.demo.mission import Mission, Moment
from astar_planner.demo.pictures import BOX_COLOUR, SCAN_COLOUR
from astar_planner.demo.robot import BODY_RADIUS, Box
from astar_planner.demo.simulator import TICK
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN
from astar_planner.ros import messages

SPEED_UP = 3.0  # at most, over real time
MAX_IMAGE_SIDE = 2048  # pixels
FIELD_OF_VIEW = 0.5  # rad
SEND_GOAL, TOGGLE_BOX = "sends a goal", "drops or removes a box"

# From the scale of the costmap topic back to costs. Index -1 is the unknown value.
_COSTS = np.array([0, *np.linspace(1, INSCRIBED - 1, 98), INSCRIBED, LETHAL, UNKNOWN], np.uint8)


class Page:
    """Serves on 127.0.0.1. The scene's origin is the map's centre, since browsers use float32."""

    def __init__(self, mission: Mission, port: int) -> None:
        self._mission, self._grid = mission, mission.places.grid
        self._centre = self._grid.to_world((self._grid.width / 2, self._grid.height / 2))
        self._clicks: SimpleQueue[tuple[str, float, float]] = SimpleQueue()
        self._shown_path: NDArray[np.float64] | None = None

        server = viser.ViserServer(
            host="127.0.0.1", port=port, label="astar_planner", verbose=False
        )
        mission.network.callback(server.stop)
        self.url = f"http://127.0.0.1:{server.get_port()}"
        self._scene = server.scene
        self._look_from_above(server.initial_camera)
        self._add_controls(server.gui)
        self._add_robot()
        self._scene.on_click()(self._on_click)
        self._show_costmap(mission.places.costmap)
        mission.network.node.create_subscription(
            OccupancyGrid, "astar_planner/costmap", self._on_costmap, messages.LATCHED
        )

    def serve(self) -> None:
        """Run the simulation and the page until interrupted."""
        while True:
            due = time.monotonic() + TICK / SPEED_UP
            while not self._clicks.empty():
                self._obey(*self._clicks.get())
            self._mission.simulator.step()
            self._show(self._mission.now())
            self._mission.network.spin_until(lambda: False, due - time.monotonic())

    def _look_from_above(self, camera: viser.InitialCameraConfig) -> None:
        extent = max(self._grid.width / 1.3, self._grid.height) * self._grid.resolution
        height = 0.55 * extent / math.tan(FIELD_OF_VIEW / 2)
        camera.fov, camera.far = FIELD_OF_VIEW, 10 * height
        # Slightly tilted, because straight down leaves the view's rotation undefined.
        camera.position, camera.look_at = (0.0, -0.01 * height, height), (0.0, 0.0, 0.0)

    def _add_controls(self, gui: viser.GuiApi) -> None:
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        self._tool = gui.add_dropdown("A click", (SEND_GOAL, TOGGLE_BOX))
        # Text fields, so that nothing in a status is read as markup.
        self._status: Any = gui.add_text("Status", "", multiline=True, disabled=True)
        self._position: Any = gui.add_text("Robot", "", disabled=True)
        self._boxes: Any = gui.add_text("Boxes", "0", disabled=True)

    def _add_robot(self) -> None:
        self._robot = self._scene.add_frame("/robot", show_axes=False)
        body = _rgb(START_COLOUR)
        self._scene.add_cylinder("/robot/body", BODY_RADIUS, 0.2, body, position=(0, 0, 0.1))
        self._scene.add_box(
            "/robot/nose", (255, 255, 255), (0.16, 0.05, 0.02), position=(0.1, 0, 0.2)
        )
        self._returns = self._scene.add_point_cloud(
            "/scan", np.empty((0, 3)), _rgb(SCAN_COLOUR), point_size=0.06, precision="float32"
        )

    def _on_click(self, click: viser.SceneClickEvent) -> None:
        """Runs on one of viser's threads, so it only posts where the ray meets the floor."""
        origin, direction = np.array(click.ray_origin), np.array(click.ray_direction)
        if origin[2] * direction[2] < 0:
            x, y = (origin - direction * origin[2] / direction[2])[:2] + self._centre
            self._clicks.put((self._tool.value, float(x), float(y)))

    def _obey(self, tool: str, x: float, y: float) -> None:
        mission, robot = self._mission, self._mission.simulator.pose
        position = self._in_scene((x, y), 0.1)
        if tool == SEND_GOAL:
            mission.send_goal((x, y, math.atan2(y - robot[1], x - robot[0])))
            self._scene.add_icosphere("/goal", 0.12, _rgb(GOAL_COLOUR), position=position)
        elif clicked := [box for box in mission.boxes if box.distance((x, y)) < 0.1]:
            mission.remove_box(clicked[0])
            self._scene.remove_by_name(f"/{clicked[0]}")
        elif (box := Box(x, y)).distance(robot[:2]) > 2 * BODY_RADIUS:
            mission.add_box(box)
            size = (box.size, box.size, 0.2)
            self._scene.add_box(f"/{box}", _rgb(BOX_COLOUR), size, position=position)

    def _show(self, moment: Moment) -> None:
        x, y, yaw = moment.pose
        self._robot.position, self._robot.wxyz = self._in_scene((x, y), 0.0), _turn(yaw)
        self._returns.points = self._in_scene(moment.returns(), 0.22)
        self._status.value = str(moment.news)
        self._position.value = f"x {x:.2f} m, y {y:.2f} m"
        self._boxes.value = str(len(moment.boxes))
        if moment.path is not self._shown_path:
            self._shown_path, points = moment.path, self._in_scene(moment.path[:, :2], 0.05)
            segments = np.stack([points[:-1], points[1:]], axis=1)
            self._scene.add_line_segments(
                "/path", segments, _rgb(PATH_COLOUR), thickness=4, thickness_units="screen"
            )

    def _on_costmap(self, message: OccupancyGrid) -> None:
        self._show_costmap(_COSTS[messages.grid_from(message).data])

    def _show_costmap(self, costmap: NDArray[np.uint8]) -> None:
        grid = self._grid
        image = map_image(grid, costmap, step=math.ceil(max(costmap.shape) / MAX_IMAGE_SIDE))
        width, height = grid.width * grid.resolution, grid.height * grid.resolution
        self._scene.add_image(
            "/costmap",
            image,
            width,
            height,
            format="png",
            cast_shadow=False,
            receive_shadow=False,
            wxyz=_turn(grid.origin[2]),
        )

    def _in_scene(self, xy: ArrayLike, z: float) -> NDArray[np.float32]:
        return np.insert(np.subtract(xy, self._centre), 2, z, axis=-1).astype(np.float32)


def _turn(yaw: float) -> tuple[float, float, float, float]:
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)


def _rgb(colour: str) -> tuple[int, int, int]:
    return getrgb(colour)[:3]
