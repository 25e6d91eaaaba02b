"""A Gazebo world made from a map. The walls are one mesh, which scales to any building."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Pose
from astar_planner.demo.robot import DATA
from astar_planner.demo.world import solid_cells
from astar_planner.maps.grid import Grid

WALL_HEIGHT = 0.6  # m
MAX_BLOCKS = 200_000  # a mesh of 100 MB
# Gazebo renders the lidar in float32, which at UTM coordinates is coarser than the robot.
MAX_DISTANCE = 10_000.0  # m

# A block's top and four sides, as corners of the unit cube, anticlockwise from outside.
_FACES = np.array(
    [
        [(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)],
        [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)],
        [(1, 0, 0), (1, 1, 0), (1, 1, 1), (1, 0, 1)],
        [(1, 1, 0), (0, 1, 0), (0, 1, 1), (1, 1, 1)],
        [(0, 1, 0), (0, 0, 0), (0, 0, 1), (0, 1, 1)],
    ]
)
_TRIANGLES = _FACES[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
_NORMALS = np.cross(_TRIANGLES[:, 1] - _TRIANGLES[:, 0], _TRIANGLES[:, 2] - _TRIANGLES[:, 0])
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def write_world(
    grid: Grid,
    start: Pose,
    folder: Path,
    real_time_factor: float = 1.0,
    others: Mapping[str, Pose] = {},
) -> Path:
    """Write world.sdf and walls.stl into `folder`, and return the path of the first.

    Each of `others` is one more robot, with its topics under its name.
    """
    if np.abs(start[:2]).max() > MAX_DISTANCE:
        raise ValueError(
            f"the robot would start at ({start[0]:.0f}, {start[1]:.0f}), but Gazebo's lidar is "
            f"accurate only within {MAX_DISTANCE:,.0f} m of (0, 0); move the map's origin"
        )
    blocks = wall_blocks(solid_cells(grid))
    if len(blocks) > MAX_BLOCKS:
        raise ValueError(
            f"the map's walls make {len(blocks):,} blocks, and a world holds {MAX_BLOCKS:,}; "
            "crop the map or use a coarser resolution"
        )
    width, height = grid.width * grid.resolution, grid.height * grid.resolution
    values = {
        "physics/real_time_factor": [real_time_factor],
        "model[@name='map']/pose": [*grid.origin[:2], 0, 0, 0, grid.origin[2]],
        ".//link[@name='floor']/pose": [width / 2, height / 2, 0, 0, 0, 0],
        ".//link[@name='floor']//size": [width, height],
    }
    for name, (x, y, yaw) in {"robot": start, **others}.items():
        values[f"model[@name='{name}']/pose"] = [x, y, 0, 0, 0, yaw]
    tree = ElementTree.parse(DATA / "world.sdf")
    world = tree.getroot()[0]
    world.extend([_another(world.findall("model[@name='robot']")[0], name) for name in others])
    for path, numbers in values.items():
        for element in world.iterfind(path):
            element.text = " ".join(str(float(number)) for number in numbers)

    folder.mkdir(parents=True, exist_ok=True)
    if len(blocks):
        (folder / "walls.stl").write_bytes(_stl(blocks * grid.resolution))
    else:  # Gazebo cannot load an empty mesh
        for model in world.iterfind("model[@name='map']"):
            model.remove(model.findall("link[@name='walls']")[0])
    tree.write(folder / "world.sdf", xml_declaration=True)
    return folder / "world.sdf"


def _another(robot: ElementTree.Element, name: str) -> ElementTree.Element:
    robot = deepcopy(robot)
    robot.set("name", name)
    for element in robot.iter():
        if element.tag.endswith("topic"):
            element.text = f"/{name}{element.text}"
    return robot


def wall_blocks(solid: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Rectangles that tile the solid cells: `(N, 4)` left, bottom, right and top, in cells.

    Each row is cut into runs, and equal runs in consecutive rows are joined.
    """
    rows, edges = np.nonzero(np.diff(solid, axis=1, prepend=False, append=False))
    runs = np.column_stack([edges[::2], edges[1::2], rows[::2]])
    runs = runs[np.lexsort(runs.T[::-1])]
    opens = (np.diff(runs, axis=0, prepend=-2) != (0, 0, 1)).any(axis=1)
    first, last = runs[opens], runs[np.roll(opens, -1)]
    return np.column_stack([first[:, 0], first[:, 2], first[:, 1], last[:, 2] + 1])


def _stl(blocks: NDArray[np.floating]) -> bytes:
    """A binary STL file of upright blocks, given as left, bottom, right and top in metres."""
    low = np.insert(blocks[:, :2], 2, 0.0, axis=1)[:, None, None]
    high = np.insert(blocks[:, 2:], 2, WALL_HEIGHT, axis=1)[:, None, None]
    triangles = np.zeros((len(blocks), len(_TRIANGLES)), _STL_TRIANGLE)
    triangles["normal"] = _NORMALS
    triangles["corners"] = np.where(_TRIANGLES, high, low)
    return bytes(80) + triangles.size.to_bytes(4, "little") + triangles.tobytes()
