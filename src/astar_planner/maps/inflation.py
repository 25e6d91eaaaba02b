"""Cost from the exact distance between a cell's centre and the nearest obstacle's square.

In half cells that distance has whole components, so its square is an integer that indexes a
table of costs. The kernel's loops run along rows, so that they vectorise.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.jit import kernel, unsigned

Costs = NDArray[np.uint8]
Pause = Callable[[int], None]  # is told how many cells were just worked on, and may raise

MAX_COST = 252  # the costliest passable cell
INSCRIBED = 253  # nearer to an obstacle than the robot's radius
LETHAL = 254  # an obstacle
UNKNOWN = 255  # an unknown cell that counts as an obstacle

MAX_REACH = 2048  # cells
ROUNDING = 1e-9  # cells; a distance this near a radius equals it
CACHED = 1 << 18  # cells
BAND = 1 << 25  # cells times the reach, which are inflated between two pauses


def no_pause(_cells: int) -> None:
    """For work that nothing interrupts."""


def checked_reach(radius: float, longest_side: int, cost_radius: float, decay: float) -> int:
    """How many cells away an obstacle still changes the cost. Refuses more than the limit."""
    farthest = max(radius, _costly_radius(radius, cost_radius, decay))
    reach = min(int(farthest + 0.5 + ROUNDING), longest_side)
    if reach > MAX_REACH:
        raise ValueError(
            f"robot_radius and inflation_radius reach {reach:,} cells on this map, "
            f"and the limit is {MAX_REACH:,}: lower them or use a coarser resolution"
        )
    return reach


def _costly_radius(radius: float, cost_radius: float, decay: float) -> float:
    """Further out than this, the cost rounds down to 0."""
    return min(cost_radius, radius + math.log(MAX_COST) / decay) if decay > 0 else cost_radius


class Inflation:
    """The cost around obstacles, for grids up to `longest_side`. All lengths are in cells."""

    def __init__(
        self, radius: float, longest_side: int, cost_radius: float = 0.0, decay: float = 0.0
    ) -> None:
        self.reach = checked_reach(radius, longest_side, cost_radius, decay)
        cost_radius = _costly_radius(radius, cost_radius, decay)
        gaps = np.maximum(2 * np.arange(self.reach + 1) - 1, 0) ** 2
        # The last entry of the table stands for "no obstacle within reach".
        far = int(min(2 * max(radius, cost_radius) + 1, 3 * longest_side) ** 2) + 1
        small = 2 * far < 2**16
        self._squared_gaps = gaps.astype(np.uint16 if small else np.uint32)
        self._row_counts = np.uint8 if small else np.uint16
        self._costs = np.zeros(far + 1, np.uint8)
        _fill_costs(self._costs[:far], float(radius), float(cost_radius), float(decay))

    def apply(self, cells: Costs, pause: Pause = no_pause) -> None:
        """Raise the cost of `cells` around those that are LETHAL or UNKNOWN, in place."""
        width, reach = cells.shape[1], self.reach
        # A band of rows stays in the cache, unless the rows within reach of it would outweigh it.
        rows = min(max(CACHED // width, 4 * reach), BAND // (width * (reach + 8))) + 1
        rows_away = np.empty((min(rows + reach, len(cells)), width), self._row_counts)
        going_up, going_down = np.full((2, width), reach + 1, self._squared_gaps.dtype)
        for end in range(len(cells), 0, -rows):
            band = slice(max(end - rows, 0), end)
            first = max(band.start - reach, 0)
            _count_rows_up(cells[first:end], rows_away, going_up, reach)
            counts = rows_away[band.start - first :]
            _inflate(cells[band], counts, going_down, self._squared_gaps, self._costs)
            pause(cells[band].size * (self.reach // 8 + 1))


@kernel
def _fill_costs(costs: Costs, radius: float, cost_radius: float, decay: float) -> None:
    for squared_half_cells in range(len(costs)):
        distance = math.sqrt(squared_half_cells) / 2
        if distance < radius - ROUNDING:
            costs[squared_half_cells] = INSCRIBED
        elif distance <= cost_radius + ROUNDING:
            costs[squared_half_cells] = int(MAX_COST * math.exp(-decay * max(distance - radius, 0)))


@kernel
def _count_rows_up(cells: Costs, rows_away: NDArray[Any], run: NDArray[Any], reach: int) -> None:
    """Rows back to the last obstacle in the same column."""
    narrow = run.dtype.type  # numba would widen to 64 bits, and fit fewer in a vector
    beyond = narrow(reach + 1)
    for column in range(len(run)):
        run[column] = beyond
    for row in range(len(cells)):
        for column in range(len(run)):
            further = min(narrow(run[column] + 1), beyond)
            run[column] = narrow(0) if cells[row, column] >= LETHAL else further
            rows_away[row, column] = run[column]


@kernel
def _inflate(
    cells: Costs,
    rows_away: NDArray[Any],
    run: NDArray[Any],
    squared_gaps: NDArray[Any],
    costs: Costs,
) -> None:
    """Go down a band of rows. `run` carries the rows to the nearest obstacle from band to band."""
    height, width = cells.shape
    narrow = squared_gaps.dtype.type
    reach = len(squared_gaps) - 1
    beyond, far = narrow(reach + 1), narrow(len(costs) - 1)
    padded = np.full(width + 2 * reach, far)
    vertical = padded[reach:]
    groups = np.zeros((width // 16 + 1, 2), np.uint64)  # of 16 cells, which are passed together
    nearest = np.full(16 * len(groups), far)
    wanted = groups.ravel().view(np.uint8)
    for row in np.arange(height)[::-1]:  # under a descending range, LLVM would not vectorise
        line = cells[row]
        for column in range(width):
            away = min(narrow(run[column] + 1), rows_away[row, column])
            run[column] = away
            gap = narrow(2 * away - 1) if away else narrow(0)
            vertical[column] = nearest[column] = far if away == beyond else narrow(gap * gap)

        # Most of a real map is unknown, and needs no cost.
        for column in range(width):
            wanted[column] = line[column] < LETHAL
        first, end = 0, len(groups)
        while first < end and not groups[first, 0] | groups[first, 1]:
            first += 1
        while first < end and not groups[end - 1, 0] | groups[end - 1, 1]:
            end -= 1

        # The nearest obstacle overall is the best of those in the columns within reach.
        span = nearest[16 * first : min(16 * first + (end - first + 7) // 8 * 128, width)]
        for shift in range(1, reach + 1):
            left, right = padded[16 * first + reach - shift :], padded[16 * first + reach + shift :]
            horizontal = squared_gaps[shift]
            for column in range(len(span)):
                candidate = narrow(min(left[column], right[column]) + horizontal)
                span[column] = min(span[column], candidate)

        # Each cell that is near an obstacle gets its cost in place of its flag.
        for column in range(width):
            wanted[column] &= nearest[column] < far
        for group in range(first, end):
            if groups[group, 0] | groups[group, 1]:
                for column in range(16):
                    at = unsigned(16 * group + column)
                    wanted[at] = costs[nearest[at]]
        for column in range(width):  # apart from the look-ups, this vectorises
            line[column] = max(line[column], wanted[column])
