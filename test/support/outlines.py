"""What a path with headings promises, checked with shapely and an exhaustive search."""

import math

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from shapely import affinity

from astar_planner import Grid
from harness import reference


def box(length, width, ahead=0.0):
    """A rectangle whose middle is `ahead` of the base."""
    x, y = length / 2, width / 2
    return [(ahead + x, y), (ahead - x, y), (ahead - x, -y), (ahead + x, -y)]


def floor_plan(width, height, *walls, resolution=0.05):
    """A walled room, with obstacles as shapely shapes or (left, low, right, high), in metres."""
    x, y = np.meshgrid(*(np.arange(round(side / resolution)) + 0.5 for side in (width, height)))
    data = np.full(x.shape, 100, np.int8)
    data[1:-1, 1:-1] = 0
    for wall in walls:
        shape = shapely.box(*wall) if isinstance(wall, tuple) else wall
        data[shapely.contains_xy(shape, x * resolution, y * resolution)] = 100
    return Grid(data, resolution)


def turns(poses):
    return (np.diff(poses[:, 2]) + np.pi) % (2 * np.pi) - np.pi


def steps(poses):
    """Each step as a complex number, seen from the robot half way through it."""
    moved = np.diff(poses[:, 0]) + 1j * np.diff(poses[:, 1])
    return moved * np.exp(-1j * (poses[:-1, 2] + turns(poses) / 2))


def gears(poses):
    """The path's runs: 1 forward, -1 backward, 0 on the spot."""
    each = np.sign(steps(poses).real.round(9)).astype(int)
    return each[np.append(True, np.diff(each) != 0)].tolist() if len(each) else []


def between(poses, count):
    """`count` poses for each step, moving evenly, and the last one."""
    poses = np.array(poses, float)
    poses[1:, 2] = poses[0, 2] + turns(poses).cumsum()
    at = np.arange((len(poses) - 1) * count + 1) / count
    return np.column_stack([np.interp(at, np.arange(len(poses)), column) for column in poses.T])


def placed(footprint, poses):
    """The outline at each pose; a point if there is no footprint."""
    poses = np.atleast_2d(poses)
    if not len(footprint):
        return shapely.points(poses[:, :2])
    corners = np.array(footprint) @ [1, 1j] * np.exp(1j * poses[:, 2:]) + poses[:, :2] @ [[1], [1j]]
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=2))


class World:
    """The obstacles' squares, and what lies beyond the map unless the robot may go there."""

    def __init__(self, grid, settings, mask=None):
        self.footprint = settings.footprint
        self.padding = settings.footprint_padding + (0 if self.footprint else settings.robot_radius)
        mask = reference.obstacle_mask(grid, settings) if mask is None else mask
        rows, columns = mask.nonzero()
        solid = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
        if not settings.allow_unknown:
            inside = shapely.box(0, 0, grid.width, grid.height)
            solid = solid.union(inside.buffer(1000).difference(inside))
        x, y, yaw = grid.origin
        cos, sin = grid.resolution * math.cos(yaw), grid.resolution * math.sin(yaw)
        self.solid = affinity.affine_transform(solid, [cos, -sin, sin, cos, x, y])
        shapely.prepare(self.solid)

    def room(self, poses):
        """Around the padded outline at each pose; 0 or less if it touches."""
        distances = shapely.distance(self.solid, placed(self.footprint, poses))
        return np.nan_to_num(distances, nan=np.inf) - self.padding

    def touches(self, poses, count=10):
        outlines = placed(self.footprint, between(poses, count))
        return shapely.dwithin(self.solid, outlines, self.padding).any()


def assert_drivable(plan, start, goal, settings, world):
    """Clear, feasible, and from the exact start to the exact goal."""
    poses = plan.poses
    assert poses[0, : len(start)].tolist() == list(start)
    if not plan.partial:
        assert poses[-1, 2 : len(goal)].tolist() == list(goal[2:])
        assert math.dist(poses[-1, :2], goal[:2]) == plan.goal_offset <= settings.tolerance + 1e-6
    assert not world.touches(poses[plan.way_out :])
    moves, turned = steps(poses), np.abs(turns(poses))
    assert (np.abs(moves.imag) <= 1e-4 * np.abs(moves) + 1e-8).all(), "it slides sideways"
    assert settings.allow_reverse or (moves.real >= -1e-9).all(), "it reverses"
    assert (turned * settings.minimum_turning_radius <= np.abs(moves) + 1e-8).all(), "too tight"
    assert (turned <= 0.1 + 1e-6).all(), "it has a kink"
    assert math.isclose(np.abs(moves).sum(), plan.length, abs_tol=1e-6)


OCTANT = [1, 2 + 1j, 1 + 1j, 1 + 2j]
DIRECTIONS = [step * 1j**quarter for quarter in range(4) for step in OCTANT]
HEADINGS = np.angle(DIRECTIONS)


class Lattice:
    """Dijkstra's search over every cell's centre and 16 headings, on a map at the origin.

    The robot keeps `spare` cells more than its outline. A step costs what the manual says travel
    costs: its length times the floor's weight, and twice that in reverse.
    """

    def __init__(self, grid, settings, costs, spare):
        self._cell, self._shape = grid.resolution, grid.data.shape
        self._walls = reference.obstacle_mask(grid, settings)
        self._weights = 1 + settings.cost_travel_multiplier * np.minimum(costs, 252) / 252
        self._outline, self._spare = np.array(settings.footprint) / self._cell, spare
        self._index = np.arange(16 * grid.data.size).reshape(16, *self._shape)
        edges = []
        for first in range(16):
            for last, track in _tracks(first, settings.minimum_turning_radius / self._cell):
                before, after, cost = self._edges(first, last, track)
                edges += [(before, after, cost + 1e-9)]
                edges += [(after, before, 2 * cost + 1e-9)] * (
                    settings.allow_reverse and bool(cost.any())
                )
        before, after, cost = map(np.concatenate, zip(*edges, strict=True))
        self._graph = sparse.csr_matrix((cost, (before, after)), shape=(self._index.size,) * 2)
        self.states = np.unique(before)

    def pose(self, state):
        heading, row, column = np.unravel_index(state, self._index.shape)
        return (column + 0.5) * self._cell, (row + 0.5) * self._cell, float(HEADINGS[heading])

    def least_costs(self, state):
        return csgraph.dijkstra(self._graph, indices=state) * self._cell

    def travel_cost(self, poses):
        columns, rows = ((poses[1:, :2] + poses[:-1, :2]) / 2 // self._cell).astype(int).T
        moves = steps(poses)
        return (np.abs(moves) * (1 + (moves.real < 0)) * self._weights[rows, columns]).sum()

    def _edges(self, first, last, track):
        swept = shapely.union_all(placed(self._outline, track)).buffer(self._spare)
        reach = math.ceil(np.abs(swept.bounds).max()) + 1
        x, y = np.meshgrid(*[np.arange(-reach, reach + 1)] * 2)
        covered = shapely.intersects(swept, shapely.box(x - 0.5, y - 0.5, x + 0.5, y + 0.5))
        touches = ndimage.maximum_filter(self._walls, footprint=covered, mode="nearest")
        rows, columns = (~touches).nonzero()
        dx, dy = track[:, :2].round().astype(int).T
        weight = self._weights[rows[:, None] + dy, columns[:, None] + dx].mean(axis=1)
        after = self._index[last, rows + dy[-1], columns + dx[-1]]
        return self._index[first, rows, columns], after, weight * np.abs(steps(track)).sum()


def _tracks(first, radius):
    """Straight on, and to either next heading: on the spot, or by a line, an arc and a line."""
    step, yaw = DIRECTIONS[first], HEADINGS[first]
    yield first, between([(0, 0, yaw), (step.real, step.imag, yaw)], 4)
    for last in ((first + 1) % 16, (first - 1) % 16):
        onward = DIRECTIONS[last]
        turn = np.angle(onward / step)
        if not radius:
            yield last, between([(0, 0, yaw), (0, 0, yaw + turn)], 12)
            continue
        tangent = radius * math.tan(abs(turn) / 2)
        corner = step * math.ceil(tangent / abs(step))
        end = corner + onward * math.ceil(tangent / abs(onward))
        left = 1j * step / abs(step) * math.copysign(radius, turn)
        angles = np.linspace(0, turn, 12)
        arc = corner - tangent * step / abs(step) + left * (1 - np.exp(1j * angles))
        places = np.concatenate([[0], arc, [end]])
        yaws = yaw + np.concatenate([[0], angles, [turn]])
        yield last, np.column_stack([places.real, places.imag, yaws])
