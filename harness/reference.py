"""The cost model and its geometry, worked out the slow and obvious way.

Nothing here imports the planner: a grid is anything with `data`, `resolution` and `origin`.
Cells are (column, row), arrays are indexed [row, column], and lengths are in metres.
"""

import itertools
import math

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

BLOCKED = 253


def _rotation(grid):
    cos, sin = math.cos(grid.origin[2]), math.sin(grid.origin[2])
    return np.array([[cos, sin], [-sin, cos]])


def to_cells(grid, points):
    return (
        (np.asarray(points, float)[..., :2] - grid.origin[:2]) @ _rotation(grid).T / grid.resolution
    )


def to_world(grid, column_row):
    return np.asarray(column_row, float) * grid.resolution @ _rotation(grid) + grid.origin[:2]


def centres(grid, cells):
    return to_world(grid, np.asarray(cells) + 0.5)


def cells_where(mask):
    return np.argwhere(mask)[:, ::-1]


def step_lengths(poses):
    return np.linalg.norm(np.diff(np.asarray(poses)[:, :2], axis=0), axis=1)


def obstacle_mask(grid, settings):
    unknown_blocks = (grid.data < 0) & (not settings.allow_unknown)
    return (grid.data >= settings.occupied_threshold) | unknown_blocks


def centre_distances(grid, obstacles):
    """From each cell's centre to the nearest obstacle square, trying every obstacle."""
    rows, columns = np.indices(obstacles.shape, sparse=True)
    nearest = np.full(obstacles.shape, np.inf)
    for row, column in np.argwhere(obstacles):
        gap_x, gap_y = abs(columns - column) - 0.5, abs(rows - row) - 0.5
        nearest = np.minimum(nearest, np.hypot(gap_x.clip(0), gap_y.clip(0)))
    return nearest * grid.resolution


def edge_distances(grid, settings, points):
    """From each point to the map's edge, which blocks, at no cost, unless unknown is allowed."""
    inside = to_cells(grid, points)
    nearest = np.minimum(inside, grid.data.shape[::-1] - inside).min(axis=-1) * grid.resolution
    return nearest + (np.inf if settings.allow_unknown else 0)


def costmap(grid, settings, nudge=0.0):
    """Costs with every blocked cell at 253. `nudge` is added to each distance, to settle ties."""
    obstacles = obstacle_mask(grid, settings)
    distance = centre_distances(grid, obstacles) + nudge
    beyond_radius = (distance - settings.robot_radius).clip(0, 1e12)
    cost = np.floor(252 * np.exp(-settings.cost_scaling_factor * beyond_radius))
    cost[distance > settings.inflation_radius] = 0
    if not settings.trinary_costmap:
        cost = np.maximum(cost, 252 * grid.data.astype(int) // 100)
    cost[grid.data < 0] = np.maximum(cost[grid.data < 0], settings.unknown_cost)
    every_centre = centres(grid, np.indices(obstacles.shape)[::-1].transpose(1, 2, 0))
    overhangs = edge_distances(grid, settings, every_centre) + nudge < settings.robot_radius
    cost[obstacles | overhangs | (distance < settings.robot_radius)] = BLOCKED
    return cost.astype(np.uint8)


def _step_costs(length, cost_a, cost_b, settings):
    return length * (1 + settings.cost_travel_multiplier * (cost_a.astype(float) + cost_b) / 504)


class Routes:
    """Every legal step on a costmap as a graph, searched by scipy's Dijkstra."""

    def __init__(self, costs, resolution, settings):
        self.shape = costs.shape
        passable = np.pad(costs < BLOCKED, 1)
        row, column = np.nonzero(costs < BLOCKED)
        moves = [(1, 0), (0, 1)] + [(1, 1), (-1, 1)] * (settings.connectivity == 8)
        sources, targets, weights = [], [], []
        for dx, dy in moves:
            legal = passable[row + 1 + dy, column + 1 + dx]
            legal &= passable[row + 1, column + 1 + dx] & passable[row + 1 + dy, column + 1]
            a, b = (row[legal], column[legal]), (row[legal] + dy, column[legal] + dx)
            sources.append(np.ravel_multi_index(a, self.shape).astype(np.int32))
            targets.append(np.ravel_multi_index(b, self.shape).astype(np.int32))
            length = math.hypot(dx, dy) * resolution
            weights.append(_step_costs(length, costs[a], costs[b], settings))
        edges = np.concatenate(weights), (np.concatenate(sources), np.concatenate(targets))
        self.graph = sparse.csr_matrix(edges, shape=(costs.size, costs.size))

    def least_costs(self, cell):
        """The least cost from one cell to each cell; infinite where there is no route."""
        source = np.ravel_multi_index((cell[1], cell[0]), self.shape)
        return dijkstra(self.graph, directed=False, indices=source).reshape(self.shape)


def route_cost(costs, cells, resolution, settings):
    """The cost of a route of cells; infinite if any of its steps is illegal."""
    column, row = np.asarray(cells, int).T
    lengths = np.hypot(np.diff(column), np.diff(row))
    longest = 1.5 if settings.connectivity == 8 else 1.0
    swept = np.concatenate(
        [costs[row, column], costs[row[1:], column[:-1]], costs[row[:-1], column[1:]]]
    )
    if swept.max() >= BLOCKED or (lengths > longest).any() or (lengths == 0).any():
        return math.inf
    along = costs[row, column]
    return _step_costs(lengths * resolution, along[:-1], along[1:], settings).sum()


def cost_integral(grid, costs, poses, settings):
    """The integral of 1 + multiplier * c / 252 along a path, cut at every cell border."""
    total = 0.0
    for a, b in itertools.pairwise(to_cells(grid, poses)):
        cuts = [0.0, 1.0]
        for start, end in zip(a, b, strict=True):
            if start != end:
                borders = np.arange(math.ceil(min(start, end)), max(start, end))
                cuts.extend((borders - start) / (end - start))
        cuts = np.sort(cuts)
        middles = a + (cuts[:-1] + cuts[1:])[:, None] / 2 * (b - a)
        column, row = middles.astype(int).clip(0, np.array(costs.shape[::-1]) - 1).T
        rate = 1 + settings.cost_travel_multiplier * costs[row, column].astype(float) / 252
        total += math.dist(a, b) * grid.resolution * (np.diff(cuts) @ rate)
    return total


def segment_to_square(a, b, half=0.5):
    """Distance from each segment a..b, both (N, 2), to the square of that half side round zero."""
    along = b - a
    squared_length = np.maximum((along**2).sum(axis=1), 1e-300)
    # Two convex shapes that do not meet are nearest at a corner of one of them.
    gaps = [np.linalg.norm((abs(end) - half).clip(0), axis=1) for end in (a, b)]
    for corner in itertools.product((-half, half), repeat=2):
        share = (((corner - a) * along).sum(axis=1) / squared_length).clip(0, 1)
        gaps.append(np.linalg.norm(a + share[:, None] * along - corner, axis=1))
    # They meet unless x, y or the segment's normal separates them.
    boxes_overlap = ((np.minimum(a, b) <= half) & (np.maximum(a, b) >= -half)).all(axis=1)
    offset = abs(a[:, 0] * along[:, 1] - a[:, 1] * along[:, 0])
    meet = boxes_overlap & (offset <= half * abs(along).sum(axis=1))
    return np.where(meet, 0.0, np.min(gaps, axis=0))


class Walls:
    """Exact distances from paths to obstacle squares: by default, occupied or unknown cells."""

    def __init__(self, grid, obstacles=None):
        self.grid = grid
        self.mask = (grid.data >= 65) | (grid.data < 0) if obstacles is None else obstacles
        self.buried = ndimage.binary_erosion(self.mask, np.ones((3, 3)))
        self.centres = cells_where(self.mask & ~self.buried) + 0.5
        self.tree = cKDTree(self.centres)

    def segment_clearances(self, poses, shrink=0.0):
        """Metres from each segment, or a lone pose, to the squares less `shrink` cells a side."""
        points = to_cells(self.grid, np.atleast_2d(poses))
        a, b = (points[:-1], points[1:]) if len(points) > 1 else (points, points)
        least = np.full(len(a), np.inf)
        if len(self.centres) == 0:
            return least
        # A square whose centre lies beyond this reach cannot beat the one with the nearest centre.
        middles = (a + b) / 2
        reach = self.tree.query(middles)[0] + np.linalg.norm(b - a, axis=1) / 2 + 0.25
        nearby = self.tree.query_ball_point(middles, reach)
        segment = np.repeat(np.arange(len(a)), [len(each) for each in nearby])
        square = self.centres[np.concatenate(nearby).astype(int)]
        gaps = segment_to_square(a[segment] - square, b[segment] - square, 0.5 - shrink)
        np.minimum.at(least, segment, gaps)

        column, row = middles.astype(int).clip(0, np.array(self.mask.shape[::-1]) - 1).T
        return np.where(self.buried[row, column], 0.0, least * self.grid.resolution)

    def clearance(self, poses):
        return float(self.segment_clearances(poses).min())


def clearance(grid, poses, obstacles=None):
    """Least metres from a path to any obstacle square. Keep a `Walls` to check many paths."""
    return Walls(grid, obstacles).clearance(poses)


def turns(poses):
    """The signed angle between the steps before and after each inner pose."""
    steps = np.diff(np.asarray(poses)[:, 0] + 1j * np.asarray(poses)[:, 1])
    return np.angle(steps[1:] * steps[:-1].conjugate())


def tightest_radius(poses):
    """The least radius that a turn at one pose, over the steps beside it, stands for."""
    steps = step_lengths(poses)
    return 1 / np.max(2 * np.abs(turns(poses)) / (steps[1:] + steps[:-1]), initial=1e-9)
