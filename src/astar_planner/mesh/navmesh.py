"""`NavMesh`: a floor in, exact shortest routes out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, as_complex, as_points, path_length
from astar_planner.base.poses import PoseLike, checked_pose, checked_tolerance
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import LETHAL
from astar_planner.maps.layers import Keepout, Layers
from astar_planner.maps.obstacles import Obstacles
from astar_planner.mesh import floor_plan
from astar_planner.mesh.ends import Ends
from astar_planner.mesh.ground import Cells, Drawing, Ground
from astar_planner.mesh.landmarks import with_landmarks
from astar_planner.mesh.outline import traced
from astar_planner.mesh.polyanya import shortest_path
from astar_planner.mesh.polygons import NONE, POLYGON, TAIL, convex_mesh
from astar_planner.mesh.rings import Rings
from astar_planner.mesh.simplify import simplified
from astar_planner.settings import Settings

TOLERANCE = 0.6  # cells of floor that the outline may give up, for fewer corners
LEAST_GRAIN = 1e-3  # m, of a floor that is given as polygons


@dataclass(eq=False, slots=True)
class MeshRoute:
    points: Points  # (N, 2) the start, each corner, and the goal
    length: float  # m
    goal_offset: float = 0.0  # m that the goal was moved
    way_out: int = 0  # 1 if the first segment leads a parked robot out to the mesh


class NavMesh:
    """Convex polygons that cover the floor on which a robot's circle fits.

    It never changes, and threads may share it. Make one with `from_grid` or `from_polygons`.
    """

    def __init__(
        self, outline: Rings, origin: complex, ground: Ground, radius: float, tolerance: float
    ) -> None:
        """`outline` counts from `origin`, which keeps a map in UTM precise."""
        self.radius, self._tolerance = radius, tolerance
        self._mesh = with_landmarks(convex_mesh(outline))
        self._arrays, self._origin, self._ground = tuple(self._mesh), origin, ground

    @classmethod
    def from_grid(
        cls, grid: Grid, settings: Settings | None = None, keepout: Grid | None = None
    ) -> "NavMesh":
        """For the robot of `settings`, or the circle round its footprint. Costs play no part."""
        overlays = () if keepout is None else (Keepout(keepout),)
        return cls.from_layers(Layers(grid, Settings() if settings is None else settings, overlays))

    @classmethod
    def from_layers(cls, layers: Layers) -> "NavMesh":
        """As `from_grid`, with every overlay that blocks."""
        grid, settings, obstacles = layers.grid, layers.settings, Obstacles(layers)
        radius = settings.outer_radius
        rings = traced(obstacles.cost >= LETHAL, radius / grid.resolution, settings.allow_unknown)
        points, ring = simplified(rings, TOLERANCE)
        outline = Rings(points * (grid.x_axis * grid.resolution), ring)
        return cls(outline, grid.corner, Cells(obstacles), radius, settings.tolerance)

    @classmethod
    def from_polygons(cls, floor: Any, radius: float) -> "NavMesh":
        """`floor` is a shapely or GeoJSON polygon, `[outline, hole, ...]`, or a list of them."""
        settings, floor = Settings(robot_radius=radius), floor_plan.floor_of(floor)
        radius = settings.robot_radius
        points, ring = floor_plan.inset(floor, radius)
        origin = complex(points[0].round(-3)) if len(points) else 0j
        grain = max(2 * floor_plan.TOLERANCE * radius, LEAST_GRAIN)
        outline = Rings(points - origin, ring)
        return cls(outline, origin, Drawing(floor, grain), radius, settings.tolerance)

    @property
    def vertices(self) -> Points:
        """`(V, 2)` metres. Each lies on the outline."""
        return as_points(self._mesh.points + self._origin)

    @property
    def polygons(self) -> list[NDArray[np.int32]]:
        """Each polygon's indices into `vertices`, anticlockwise."""
        return np.split(self._mesh.edges[:, TAIL].copy(), self._mesh.first[1:])[:-1]

    def parts(self) -> NDArray[Any]:
        """The floor that it covers: a shapely polygon for each part that is connected."""
        mesh = self._mesh
        corners = as_points(mesh.points[mesh.edges[:, TAIL]] + self._origin)
        outlines = shapely.linearrings(corners, indices=mesh.edges[:, POLYGON])
        return shapely.get_parts(shapely.coverage_union_all(shapely.polygons(outlines)))

    @property
    def nbytes(self) -> int:
        """All the memory that it holds. It keeps no reference to a grid."""
        return sum(array.nbytes for array in self._mesh) + self._ground.nbytes

    def route(
        self, start: PoseLike, goal: PoseLike, *, tolerance: float | None = None
    ) -> MeshRoute:
        """The shortest path within the mesh, or a PlanningError. Yaws are ignored."""
        tolerance = self._tolerance if tolerance is None else checked_tolerance(tolerance)
        try:  # the usual case, as checking takes longer than many a search
            (x, y), (to_x, to_y) = start, goal
            first, last = complex(x, y), complex(to_x, to_y)
        except (TypeError, ValueError, OverflowError):
            first, last = _checked(start, goal)
        points, length = shortest_path(self._arrays, self._origin, first, last, NONE, NONE)
        if len(points):
            return MeshRoute(points, length)
        return self._route_off_mesh(*_checked(start, goal), tolerance)

    def _route_off_mesh(self, start: complex, goal: complex, tolerance: float) -> MeshRoute:
        origin = self._origin
        first, last = Ends(self._mesh, origin, self._ground, self.radius).find(
            start, goal, tolerance
        )
        if start == last.place:
            return MeshRoute(as_points(np.array([start, start])), 0.0, abs(goal - start))
        points, _ = shortest_path(
            self._arrays, origin, first.on_mesh, last.on_mesh, first.polygon, last.polygon
        )
        path = np.r_[start, as_complex(points), last.place]
        path = path[np.append(True, np.diff(path) != 0)]
        offset = abs(goal - last.place)
        return MeshRoute(as_points(path), path_length(path), offset, int(first.is_way_out))


def _checked(start: PoseLike, goal: PoseLike) -> tuple[complex, complex]:
    return complex(*checked_pose("start", start)[:2]), complex(*checked_pose("goal", goal)[:2])


def warm_up() -> None:
    """Compile or load the mesh's kernels."""
    floor = np.zeros((30, 30), np.int8)
    floor[12:18, 12:18] = 100
    NavMesh.from_grid(Grid(floor, 0.1)).route((0.1, 0.1), (2.5, 2.5))
