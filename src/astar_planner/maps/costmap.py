"""The cost of every cell: a map, its overlays and their inflation, kept up to date."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from astar_planner.jit import kernel
from astar_planner.maps.grid import Grid, Points
from astar_planner.maps.inflation import LETHAL, MAX_COST, UNKNOWN, Costs, Inflation
from astar_planner.maps.keepout import keepout_cells
from astar_planner.maps.windows import Window, windows_over, windows_that_differ
from astar_planner.settings import Settings


@dataclass(frozen=True)
class Layers:
    """All that a costmap is made from. `marks` are `(K, 2)` metres in the map's frame."""

    grid: Grid
    settings: Settings
    keepout: Grid | None = None
    marks: Points = field(default_factory=lambda: np.empty((0, 2)))

    def __post_init__(self) -> None:
        if not isinstance(self.grid, Grid):
            raise ValueError(f"the map must be a Grid, not {type(self.grid).__name__}")


class Costmap:
    """`cost[row, column]`: 0 to 252 passable, else INSCRIBED, LETHAL or UNKNOWN."""

    def __init__(self, layers: Layers) -> None:
        grid, settings = layers.grid, layers.settings
        self.layers = layers
        self.radius = settings.robot_radius / grid.resolution  # cells
        self._inflation = Inflation(
            self.radius,
            max(grid.data.shape),
            settings.inflation_radius / grid.resolution,
            settings.cost_scaling_factor * grid.resolution,
        )
        self._keepout = _keepout_cells(layers)
        self._marks = _marked_cells(layers)
        self.cost = self._inflated(Window.whole(grid.data.shape))

    def can_update(self, layers: Layers) -> bool:
        """Whether `layers` keeps the geometry and the settings that give a cell its cost."""
        return layers.grid.same_geometry(self.layers.grid) and all(
            getattr(layers.settings, name) == getattr(self.layers.settings, name)
            for name in _COST_SETTINGS
        )

    def update(self, layers: Layers) -> list[Window]:
        """Redo the cost around what differs. Returns the windows in which it changed."""
        changed = []
        for window in self._reached_by(self._take(layers)):
            outer = window.grown(self._inflation.reach, self.cost.shape)
            cost = self._inflated(outer)[window.within(outer)]
            if not np.array_equal(cost, self.cost[window]):
                self.cost[window] = cost
                changed.append(window)
        return changed

    def without_marks(self) -> Costs:
        """A copy of `cost` as it would be with no scan marks."""
        bare = copy.copy(self)
        bare.cost = self.cost.copy()
        bare.update(replace(self.layers, marks=np.empty((0, 2))))
        return bare.cost

    def occupied(self, window: Window) -> NDArray[np.bool_]:
        """Where the map or a scan shows something solid. Unknown and keepout cells are not."""
        solid = self.layers.grid.data[window] >= self.layers.settings.occupied_threshold
        solid[self._marks_in(window)] = True
        return solid

    def kept_out(self, window: Window) -> NDArray[np.bool_]:
        """Where a keepout zone lies."""
        if self._keepout is None:
            return np.zeros(self.cost[window].shape, np.bool_)
        return self._keepout[window].view(np.bool_)

    def _take(self, layers: Layers) -> list[Window]:
        old, self.layers = self.layers, layers
        edits = []
        if layers.grid is not old.grid:
            edits += windows_that_differ(old.grid.data, layers.grid.data)
        if layers.keepout is not old.keepout:
            before, self._keepout = self._keepout, _keepout_cells(layers)
            if before is None or self._keepout is None:
                edits.append(Window.whole(self.cost.shape))
            else:
                edits += windows_that_differ(before, self._keepout)
        if layers.marks is not old.marks:
            marked, self._marks = self._marks, _marked_cells(layers)
            flipped = np.setxor1d(marked, self._marks, assume_unique=True)
            edits += windows_over(*np.divmod(flipped, layers.grid.width))
        return edits

    def _reached_by(self, edits: list[Window]) -> list[Window]:
        reach, shape = self._inflation.reach, self.cost.shape
        if sum(edit.grown(2 * reach, shape).area for edit in edits) >= self.cost.size:
            return [Window.whole(shape)]
        return [edit.grown(reach, shape) for edit in edits]

    def _inflated(self, window: Window) -> Costs:
        settings = self.layers.settings
        occupancy = self.layers.grid.data
        cost = np.empty(occupancy[window].shape, np.uint8)
        unknown = settings.unknown_cost if settings.allow_unknown else UNKNOWN
        full_terrain = 0 if settings.trinary_costmap else MAX_COST
        _classify(
            occupancy, *window.corner, settings.occupied_threshold, unknown, full_terrain, cost
        )
        if self._keepout is not None:
            cost[self.kept_out(window)] = LETHAL
        cost[self._marks_in(window)] = LETHAL
        self._inflation.apply(cost)
        return cost

    def _marks_in(self, window: Window) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Rows and columns, counted from the window's corner."""
        width = self.layers.grid.width
        first, last = self._marks.searchsorted(
            [window.rows.start * width, window.rows.stop * width]
        )
        rows, columns = np.divmod(self._marks[first:last], width)
        inside = (columns >= window.columns.start) & (columns < window.columns.stop)
        return rows[inside] - window.rows.start, columns[inside] - window.columns.start


_COST_SETTINGS = (
    "robot_radius",
    "inflation_radius",
    "cost_scaling_factor",
    "occupied_threshold",
    "trinary_costmap",
    "allow_unknown",
    "unknown_cost",
)


def _keepout_cells(layers: Layers) -> NDArray[np.int8] | None:
    if layers.keepout is None:
        return None
    covered = keepout_cells(layers.keepout, layers.grid, layers.settings.occupied_threshold)
    covered.flags.writeable = False  # like a grid's data, so one compiled comparison serves both
    return covered


def _marked_cells(layers: Layers) -> NDArray[np.intp]:
    """Sorted flat indices of the cells that hold a mark."""
    grid = layers.grid
    cells = grid.to_cells(layers.marks)
    columns, rows = cells[grid.holds(cells)].astype(np.intp).T
    return np.unique(rows * grid.width + columns)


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
