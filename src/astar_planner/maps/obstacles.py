"""A map and its overlays laid on the same cells, before any inflation."""

import math

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points
from astar_planner.base.jit import kernel
from astar_planner.maps.clearance import RADIUS_SLACK, keeps_clearance
from astar_planner.maps.grid import Grid, Point
from astar_planner.maps.inflation import INSCRIBED, LETHAL, MAX_COST, ROUNDING, UNKNOWN, Costs
from astar_planner.maps.layers import Keepout, Layers, Marks, inscribed_radius
from astar_planner.maps.masks import keepout_cells
from astar_planner.maps.windows import Window
from astar_planner.maps.zones import Zones, painted

Indices = NDArray[np.int64]


class LayeredMap:
    """Which layer holds what in each cell. Obstacles are LETHAL or UNKNOWN in `cost`."""

    cost: Costs

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        self._keepout = keepout_cells(layers)
        self.free = painted(layers, lambda zone: zone.free)  # where lanes do not bind, if anywhere
        self._cells_of = {
            each: _marked_cells(layers.grid, each.points) for each in layers.of_kind(Marks)
        }
        self._marks = self._all_marks()

    @property
    def radius(self) -> float:
        """The robot's, in cells."""
        return inscribed_radius(self.layers.settings) / self.layers.grid.resolution

    def can_update(self, layers: Layers) -> bool:
        """Whether `layers` keeps the geometry and the settings that give a cell its cost."""
        zones = layers.of_kind(Zones)
        alike = layers.grid.same_geometry(self.layers.grid) and zones == self.layers.of_kind(Zones)
        return alike and all(
            getattr(layers.settings, name) == getattr(self.layers.settings, name)
            for name in _COST_SETTINGS + (("max_speed", "cost_travel_multiplier") if zones else ())
        )

    def edge_distance(self, point: Point) -> float:
        """How far inside the map a point is; infinite if the robot may overhang the edge."""
        if self.layers.settings.allow_unknown:
            return math.inf
        (x, y), (height, width) = point, self.cost.shape
        return min(x, y, width - x, height - y)

    def is_clear(self, a: Point, b: Point, spare: float = 0.0) -> bool:
        """Whether the robot, and `spare` more, clears every obstacle and the edge from a to b."""
        radius = self.radius + spare
        inside = min(self.edge_distance(a), self.edge_distance(b)) >= radius - RADIUS_SLACK
        return inside and keeps_clearance(self.cost, a, b, radius)

    def block_edge(self, window: Window, cost: Costs, radius: float) -> None:
        """Block the cells of `cost`, shaped like `window`, that are within `radius` of the edge."""
        depth = 0 if self.layers.settings.allow_unknown else math.ceil(radius - 0.5 - ROUNDING)
        for lines, span, size in zip(
            (cost, cost.T), window, self.layers.grid.data.shape, strict=True
        ):
            for band in (
                lines[: max(depth - span.start, 0)],
                lines[max(size - depth - span.start, 0) :],
            ):
                if band.size:
                    np.maximum(band, INSCRIBED, out=band)

    def mapped(self, window: Window) -> NDArray[np.bool_]:
        """Where the map itself shows an obstacle, be it occupied or unknown."""
        values, settings = self.layers.grid.data[window], self.layers.settings
        if not settings.allow_unknown:
            return values.view(np.uint8) >= settings.occupied_threshold  # -1 reads as 255
        return values >= settings.occupied_threshold

    def marked(self, window: Window, only: Marks | None = None) -> NDArray[np.bool_]:
        """Where a mark lies."""
        marked = np.zeros(self.cost[window].shape, np.bool_)
        marked[self._marks_in(window, only)] = True
        return marked

    def occupied(self, window: Window) -> NDArray[np.bool_]:
        """Where the map or a mark shows something solid. Unknown and keepout cells are not."""
        solid = self.layers.grid.data[window] >= self.layers.settings.occupied_threshold
        solid[self._marks_in(window)] = True
        return solid

    def kept_out(self, window: Window) -> NDArray[np.bool_]:
        """Where a keepout zone lies."""
        if self._keepout is None:
            return np.zeros(self.cost[window].shape, np.bool_)
        return self._keepout[window].view(np.bool_)

    def _take(self, layers: Layers) -> None:
        """Lay the overlays that are new. The geometry is the same as before."""
        old, self.layers = self.layers, layers
        if any(layers.of_kind(kind) != old.of_kind(kind) for kind in (Keepout, Zones)):
            self._keepout = keepout_cells(layers)
        if layers.of_kind(Marks) != old.of_kind(Marks):
            known = self._cells_of
            self._cells_of = {
                each: known[each] if each in known else _marked_cells(layers.grid, each.points)
                for each in layers.of_kind(Marks)
            }
            self._marks = self._all_marks()

    def _all_marks(self) -> Indices:
        """The flat index of each mark's cell, in ascending order."""
        return np.sort(np.concatenate([np.empty(0, np.int64), *self._cells_of.values()]))

    def _marks_in(self, window: Window, only: Marks | None = None) -> tuple[Indices, Indices]:
        """Rows and columns, counted from the window's corner."""
        width = self.layers.grid.width
        marks = np.sort(self._cells_of[only]) if only else self._marks
        first, last = marks.searchsorted([window.rows.start * width, window.rows.stop * width])
        rows, columns = np.divmod(marks[first:last], width)
        inside = (columns >= window.columns.start) & (columns < window.columns.stop)
        return rows[inside] - window.rows.start, columns[inside] - window.columns.start

    def _fill_unmarked(self, window: Window, cost: Costs) -> None:
        """Set `cost`, which is shaped like `window`, from the map and the keepout zones."""
        settings = self.layers.settings
        unknown = settings.unknown_cost if settings.allow_unknown else UNKNOWN
        full_terrain = 0 if settings.trinary_costmap else MAX_COST
        occupancy, threshold = self.layers.grid.data, settings.occupied_threshold
        _classify(occupancy, *window.corner, threshold, unknown, full_terrain, cost)
        if self._keepout is not None:
            np.copyto(cost, LETHAL, where=self.kept_out(window))


class Obstacles(LayeredMap):
    """The obstacles alone, which is all that checking a path needs."""

    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self.cost = np.empty(layers.grid.data.shape, np.uint8)
        self._fill_unmarked(Window.whole(self.cost.shape), self.cost)
        self._mark()

    def update(self, layers: Layers) -> None:
        """Take layers that `can_update` accepts."""
        grid, keepout = self.layers.grid, self._keepout
        self.cost.ravel()[self._marks] = self._beneath_marks
        self._take(layers)
        if layers.grid is not grid or self._keepout is not keepout:
            self._fill_unmarked(Window.whole(self.cost.shape), self.cost)
        self._mark()

    def _mark(self) -> None:
        self._beneath_marks: Costs = self.cost.ravel()[self._marks]
        self.cost.ravel()[self._marks] = LETHAL


_COST_SETTINGS = (
    "robot_radius",
    "footprint",
    "footprint_padding",
    "inflation_radius",
    "cost_scaling_factor",
    "occupied_threshold",
    "trinary_costmap",
    "allow_unknown",
    "unknown_cost",
)


def _marked_cells(grid: Grid, points: Points) -> Indices:
    """The flat index of the cell of each point that is on the grid."""
    with np.errstate(invalid="ignore", over="ignore"):
        x, y = grid.to_cells(points).T
    on_grid = grid.contains(x, y)
    return y[on_grid].astype(np.int64) * grid.width + x[on_grid].astype(np.int64)


@kernel
def _classify(
    occupancy: NDArray[np.int8],
    first_column: int,
    first_row: int,
    threshold: int,
    unknown: int,
    full_terrain: int,
    cost: Costs,
) -> None:
    """Each cell's own cost, before inflation. The casts keep the vectors narrow."""
    for row in range(cost.shape[0]):
        values = occupancy[first_row + row, first_column:]
        for column in range(cost.shape[1]):
            value = values[column]
            terrain = np.uint8(np.uint16(value * full_terrain) // np.uint16(100))
            known = np.uint8(LETHAL) if value >= np.int8(threshold) else terrain
            cost[row, column] = np.uint8(unknown) if value < 0 else known
