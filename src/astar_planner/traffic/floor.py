"""A piece of floor is convex, and is given by how far it reaches in each of 32 directions.

That suits any robot. The hull of two pieces is their maximum, a margin is an addition, and two
pieces are apart if some direction separates them. All lengths are metres in the map's frame.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import ComplexPoints, as_complex, corners
from astar_planner.base.jit import helper, kernel
from astar_planner.settings import Settings

Floor = NDArray[np.float64]  # (SIDES,)
Floors = NDArray[np.float64]  # (N, SIDES)
Steps = NDArray[np.int64]

SIDES = 32
HALF, QUARTER = SIDES // 2, SIDES // 4
DIRECTIONS = np.exp(2j * np.pi * np.arange(SIDES) / SIDES)
OPPOSITE = np.roll(np.arange(SIDES), HALF)
NO_FLOOR: Floors = np.empty((0, SIDES))

STEP = 0.2  # m that a robot moves in one step of a route, at its fastest corner
BLOCK = 8  # steps whose hull is tested before they are
NO_NEARER = 0.01  # m of approach that still count as none


def reaches(points: ComplexPoints) -> Floors:
    """Each point as a piece of floor."""
    return np.asarray((points[..., None] * DIRECTIONS.conj()).real)


def covered(settings: Settings, poses: ArrayLike) -> Floors:
    """The floor under a robot at each of `(N, 3)` poses."""
    poses = np.asarray(poses)
    outline = as_complex(poses)[:, None] + np.exp(1j * poses[:, 2:]) * corners(settings.outline)
    return np.asarray(reaches(outline).max(axis=1) + settings.padding)


def gaps(floors: Floors, other: Floor) -> NDArray[np.float64]:
    """From each of `floors` to `other`: never more than the truth, and negative if they overlap."""
    return np.asarray(-(floors + other[..., OPPOSITE]).min(axis=-1))


def least_gaps(floors: Floors, others: Floors) -> NDArray[np.float64]:
    """From each of `floors` to the nearest of `others`."""
    return np.asarray(gaps(floors[:, None], others).min(axis=1, initial=np.inf))


def overhang(floors: Floors, body: Floor) -> NDArray[np.float64]:
    """How far `body` sticks out of each of `floors`; not above 0 if it lies within."""
    return np.asarray((body - floors).max(axis=-1))


def holds(floors: Floors, points: ComplexPoints) -> NDArray[np.bool_]:
    """Which points lie on any of `floors`."""
    return _holds(np.ascontiguousarray(floors), np.ascontiguousarray(points), DIRECTIONS)


def middle(floor: Floor) -> complex:
    return complex(floor[0] - floor[HALF], floor[QUARTER] - floor[HALF + QUARTER]) / 2


def outlines(floors: Floors) -> ComplexPoints:
    """The `(N, SIDES)` corners, where each side meets the next."""
    turn = DIRECTIONS[1]
    sideways = (np.roll(floors, -1, axis=-1) - floors * turn.real) / turn.imag
    return np.asarray((floors + 1j * sideways) * DIRECTIONS)


def border(floors: Floors) -> ComplexPoints:
    """The `(K, 2)` ends of the sides that lie inside no other of `floors`, for drawing."""
    corners = outlines(floors)[:, ::2]
    sides = np.stack([corners, np.roll(corners, -1, axis=1)], axis=-1).reshape(-1, 2)
    inside = holds(floors - NO_NEARER, sides.ravel()).reshape(-1, 2)
    return sides[~inside.all(axis=1)]


def blocks_of(route: Floors) -> Floors:
    return np.asarray(np.maximum.reduceat(route, np.arange(0, len(route), BLOCK)))


def least_allowed(gap_now: float) -> float:
    """Robots that stand within each other's margins may part: they only must get no nearer."""
    return min(gap_now - NO_NEARER, 0.0)


@kernel
def shared_stretches(
    a: Floors, a_blocks: Floors, a_place: int, b: Floors, b_blocks: Floors, b_place: int
) -> list[tuple[int, Steps, int, Steps]]:
    """Each run of steps of route `a` that overlap route `b`, from the two places on.

    For `a` and then for `b`, it gives the run's first step, and for each step of the run the
    last step of the other route that it overlaps, or -1.
    """
    found = []
    at_the_places = min(-(a[a_place] + b[b_place][OPPOSITE]).min() - NO_NEARER, 0.0)
    a_until, b_until = np.full(len(a), -1), np.full(len(b), -1)
    near = np.empty(0, np.int64)
    first = -1
    for k in range(a_place, len(a) + 1):
        if k < len(a):
            if k == a_place or k % BLOCK == 0:
                near = _overlapping(a_blocks, k // BLOCK, b_blocks)
            for block in near:
                begin = int(block) * BLOCK
                for m in range(max(begin, b_place), min(begin + BLOCK, len(b))):
                    if _nearer(a, k, b, m, at_the_places if k == a_place or m == b_place else 0.0):
                        a_until[k], b_until[m] = m, k
        if k < len(a) and a_until[k] >= 0:
            first = k if first < 0 else first
        elif first >= 0:
            met = np.flatnonzero(b_until >= 0)
            found.append((first, a_until[first:k], met[0], b_until[met[0] : met[-1] + 1].copy()))
            first, b_until[:] = -1, -1
    return found


@helper
def _overlapping(a: Floors, k: int, b: Floors) -> Steps:
    found, count = np.empty(len(b), np.int64), 0
    for m in range(len(b)):
        found[count] = m
        count += _nearer(a, k, b, m, 0.0)
    return found[:count]


@helper
def _nearer(a: Floors, k: int, b: Floors, m: int, gap: float) -> bool:
    for index in range(SIDES):
        side = index * (QUARTER + 1) % SIDES  # far-flung directions first: one soon separates
        if -(a[k, side] + b[m, (side + HALF) % SIDES]) >= gap:
            return False
    return True


@kernel
def _holds(floors: Floors, points: ComplexPoints, directions: ComplexPoints) -> NDArray[np.bool_]:
    held, point = np.zeros(len(points), np.bool_), np.empty((1, SIDES))
    for index in range(len(points)):
        for side in range(SIDES):
            point[0, side] = (points[index] * directions[side].conjugate()).real
        for k in range(len(floors)):
            if _nearer(floors, k, point, 0, 0.0):
                held[index] = True
                break
    return held


def warm_up_traffic() -> None:
    """Compile or load the kernels, so that no grant waits for one."""
    route = covered(Settings(), np.zeros((2, 3)))
    shared_stretches(route, route, 0, route, route, 0)
    holds(route, np.zeros(1, complex))
