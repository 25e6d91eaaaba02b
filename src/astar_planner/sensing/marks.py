"""The obstacles that one sensor has seen, in the grid's frame."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, as_complex
from astar_planner.base.hash_table import new_table, slot_of
from astar_planner.base.jit import helper, kernel
from astar_planner.sensing.transforms import Transform, Vector
from astar_planner.sensing.walls import Flags

# A return or a mark is a row that begins with a place, and the heights between which it was seen.
Spans = NDArray[np.float64]
X, Y, LOW, HIGH = range(4)
WEIGHT, RETURN_COLUMNS = 4, 5  # how far a return can be believed on its own
FIRST_SEEN, LAST_SEEN = 4, 5
RANGE, BEARING = 6, 7  # the farthest that it was seen from, and the last direction
SILENT_SINCE = 8  # since when its place has given no reading; else infinite
DOUBTED_AT = 9  # when another sensor looked through it while its own saw it; else infinite
HAS_TOP = 10  # whether a tilted lidar has seen where it ends
MARK_COLUMNS = 11

SAME_THING = 0.1  # m of height between two sightings in one cell; more, and both are kept
STEADY = 0.45  # s; several messages of any sensor, and longer than a walker takes to pass a place
MAX_MARKS = 100_000


class MarkStore:
    """`rows` holds a mark for each cell and height. `revision` grows when the cells change."""

    def __init__(self) -> None:
        self.rows: Spans = np.empty((0, MARK_COLUMNS))
        self.revision = 0

    @property
    def points(self) -> Points:
        return np.ascontiguousarray(self.rows[:, :2])

    def update(self, gone: Flags, returns: Spans, origin: Vector, cell: float, now: float) -> int:
        """Drop the `gone` marks and add `returns`. Gives the number that did not fit."""
        self.rows, changed = _merge(self.rows, gone, returns, complex(*origin[:2]), cell, now)
        self.revision += changed
        excess = max(len(self.rows) - MAX_MARKS, 0)
        if excess:  # the longest unseen are last
            self.rows = self.rows[:MAX_MARKS]
        return excess

    def drop(self, gone: Flags) -> None:
        if gone.any():
            self.rows = self.rows[~gone]
            self.revision += 1

    def move(self, transform: Transform, which: Flags) -> None:
        if which.any():
            x, y, yaw = transform.pose
            places = as_complex(self.rows[which]) * cmath.rect(1, yaw) + complex(x, y)
            self.rows[which, X], self.rows[which, Y] = places.real, places.imag
            self.revision += 1

    def distances(self, point: tuple[float, ...]) -> NDArray[np.float64]:
        return distances(self.rows, point)


def distances(spans: Spans, point: tuple[float, ...]) -> NDArray[np.float64]:
    return np.sqrt((spans[:, X] - point[0]) ** 2 + (spans[:, Y] - point[1]) ** 2)


@helper
def has_stood(mark: Spans) -> bool:
    return bool(mark[LAST_SEEN] - mark[FIRST_SEEN] >= STEADY)


def near(spans: Spans, others: Spans, distance: float) -> Flags:
    """Which of `spans` are within `distance` of one of the `others`, at any height."""
    others = others[others[:, X].argsort(), :2].copy()
    firsts = others[:, X].searchsorted(spans[:, X] - distance)
    return _near(spans[:, :2].copy(), others, firsts, distance)


@kernel
def _near(points: Points, by_x: Points, firsts: NDArray[np.intp], distance: float) -> Flags:
    found = np.zeros(len(points), np.bool_)
    for index in range(len(points)):
        for other in range(firsts[index], len(by_x)):
            dx, dy = by_x[other, X] - points[index, X], by_x[other, Y] - points[index, Y]
            found[index] = dx * dx + dy * dy <= distance * distance
            if found[index] or dx > distance:
                break
    return found


@helper
def cell_key(x: float, y: float, cells_per_metre: float) -> int:
    """A positive number for the cell that holds a place."""
    return (math.floor(y * cells_per_metre) << 32) + math.floor(x * cells_per_metre) + (1 << 62)


@helper
def _slot(keys: NDArray[np.int64], x: float, y: float, cell: float) -> tuple[int, int]:
    """A cell's key, and its place in a hash table."""
    key = cell_key(x, y, 1 / cell)
    return key, slot_of(keys, key)


@helper
def _index(returns: Spans, cell: float, rows: Spans) -> tuple[NDArray, NDArray, int]:
    """Put one span for each cell into `rows`. Gives the table that finds them, and their count."""
    keys = new_table(len(returns))
    found_at, count = np.empty(len(keys), np.int32), 0
    for index in range(len(returns)):
        key, slot = _slot(keys, returns[index, X], returns[index, Y], cell)
        if keys[slot]:
            row = found_at[slot]
            rows[row, LOW] = min(rows[row, LOW], returns[index, LOW])
            rows[row, HIGH] = max(rows[row, HIGH], returns[index, HIGH])
            rows[row, WEIGHT] = max(rows[row, WEIGHT], returns[index, WEIGHT])
        else:
            keys[slot], found_at[slot] = key, count
            for column in range(RETURN_COLUMNS):
                rows[count, column] = returns[index, column]
            count += 1
    return keys, found_at, count


@kernel
def one_per_cell(returns: Spans, cell: float) -> Spans:
    rows = np.empty((len(returns), RETURN_COLUMNS))
    return rows[: _index(returns, cell, rows)[2]]


@kernel
def _merge(
    marks: Spans, gone: Flags, returns: Spans, origin: complex, cell: float, now: float
) -> tuple[Spans, bool]:
    """The new marks, newest first, and whether they fill other cells than before."""
    rows = np.empty((len(marks) + len(returns), MARK_COLUMNS))
    keys, found_at, fresh = _index(returns, cell, rows)
    for row in range(fresh):
        dx, dy = rows[row, X] - origin.real, rows[row, Y] - origin.imag
        rows[row, RANGE], rows[row, BEARING] = math.sqrt(dx * dx + dy * dy), math.atan2(dy, dx)
        rows[row, FIRST_SEEN] = rows[row, LAST_SEEN] = now
        rows[row, SILENT_SINCE] = rows[row, DOUBTED_AT] = np.inf
        rows[row, HAS_TOP] = False
    known, count, changed = np.zeros(fresh, np.bool_), fresh, False
    for old in range(len(marks)):
        _, slot = _slot(keys, marks[old, X], marks[old, Y], cell)
        if keys[slot]:
            row = found_at[slot]
            known[row] = True
            gap = max(marks[old, LOW] - rows[row, HIGH], rows[row, LOW] - marks[old, HIGH])
            if gap <= SAME_THING:
                rows[row, LOW] = min(rows[row, LOW], marks[old, LOW])
                rows[row, HIGH] = max(rows[row, HIGH], marks[old, HIGH])
                rows[row, RANGE] = max(rows[row, RANGE], marks[old, RANGE])
                rows[row, FIRST_SEEN] = marks[old, FIRST_SEEN]
                rows[row, DOUBTED_AT] = marks[old, DOUBTED_AT]
                continue
        if gone[old]:
            changed |= keys[slot] == 0
        else:
            for column in range(MARK_COLUMNS):
                rows[count, column] = marks[old, column]
            count += 1
    for is_known in known:  # numba's `all` would load scipy
        changed |= not is_known
    return rows[:count], changed
