"""Small seeded maps and settings for property tests, with the reference's view of each."""

import numpy as np

from astar_planner import Grid, Planner, PlanningError, Settings
from harness import reference

ROUNDING = 1e-6  # cells; what a comparison of lengths forgives


def text_grid(text, resolution=1.0, origin=(0.0, 0.0, 0.0)):
    """`#` is occupied, `?` unknown, anything else free; `/` starts the next row up."""
    rows = [[{"#": 100, "?": -1}.get(cell, 0) for cell in row] for row in text.split("/")]
    return Grid(np.array(rows), resolution, origin)


def random_grid(rng):
    height, width = rng.integers(1, 5, 2) if rng.random() < 0.05 else rng.integers(8, 60, 2)
    data = np.zeros((height, width), np.int8)
    for _ in range(rng.integers(0, 14)):
        row, column = rng.integers(height), rng.integers(width)
        size = rng.permutation([rng.integers(1, 4), rng.integers(1, 25)])
        value = rng.choice([100, 100, 100, -1, rng.integers(1, 100)])
        data[row : row + size[0], column : column + size[1]] = value
    if rng.random() < 0.2:  # a wall whose cells meet only at their corners
        diagonal = np.eye(height, width, rng.integers(-5, 6), dtype=bool)
        data[diagonal & (rng.random(data.shape) < 0.95)] = 100
    speckle = rng.random(data.shape) < rng.choice([0, 0, 0.003, 0.02, 0.15])
    data[speckle] = rng.choice([100, 100, 70, 30, -1], speckle.sum())

    resolution = rng.choice(
        [0.02, 0.05, float(np.float32(0.05)), float(np.float32(0.03)), 1 / 7, 1]
    )
    yaw = rng.choice([0, 0, np.pi / 2, 3.14, rng.uniform(-np.pi, np.pi)])
    return Grid(data, resolution, (*rng.uniform(-50, 50, 2) * rng.integers(2), yaw))


def random_settings(rng, resolution, **fixed):
    def pick(*options):
        return options[rng.integers(len(options))]

    connectivity = pick(8, 8, 8, 4)
    heuristics = ["euclidean", "octile", "chebyshev", "zero"] + ["manhattan"] * (connectivity == 4)
    # Whole and half cells put centres exactly at the radius.
    radius = pick(0, 0, 0.5, 1, 1.5, rng.uniform(0, 1), rng.uniform(1, 2), rng.uniform(2, 4.5))
    chosen = {
        "robot_radius": radius * resolution,
        "inflation_radius": pick(0, 2.5, rng.uniform(0, 4), rng.uniform(4, 14)) * resolution,
        "cost_scaling_factor": pick(0, 0.15, 0.15, rng.uniform(0, 2)) / resolution,
        "cost_travel_multiplier": pick(0, 2, 2, rng.uniform(0, 5), 50),
        "occupied_threshold": pick(65, 65, 100, 25),
        "trinary_costmap": pick(True, False),
        "allow_unknown": pick(True, False),
        "unknown_cost": pick(126, 0, 252),
        "heuristic": pick(*heuristics),
        "connectivity": connectivity,
        "landmarks": pick(0, 1, 4, 16),
        "tolerance": pick(0, rng.uniform(0, 3), 10) * resolution,
        "smooth": pick(True, True, False),
        "max_planning_time": 0,
    }
    return Settings(**chosen | fixed)


class Scene:
    """A planner on a random map. `fixed` overrides the random settings."""

    def __init__(self, seed, **fixed):
        self.rng = np.random.default_rng(seed)
        self.grid = random_grid(self.rng)
        self.cell = self.grid.resolution
        self.slack = ROUNDING * self.cell
        self.settings = random_settings(self.rng, self.cell, **fixed)
        self.planner = Planner(self.grid, self.settings)
        self.prepared = self.rng.random() < 0.6
        if self.prepared:
            self.planner.prepare()

        # The costmap has a test of its own, so the other references may build on it.
        self.costs = np.minimum(self.planner.costmap, reference.BLOCKED)
        self.passable = reference.cells_where(self.costs < reference.BLOCKED)
        self.routes = reference.Routes(self.costs, self.cell, self.settings)
        self.walls = reference.Walls(self.grid, reference.obstacle_mask(self.grid, self.settings))
        self.occupied = reference.Walls(
            self.grid, self.grid.data >= self.settings.occupied_threshold
        )

    def anywhere(self):
        """A point on the map: often a passable centre, sometimes on the borders of cells."""
        point = self.rng.uniform(0.001, 0.999, 2) * self.grid.data.shape[::-1]
        draw = self.rng.random()
        if draw < 0.3 and len(self.passable):
            point = self.rng.choice(self.passable) + 0.5
        elif draw < 0.4:
            point = np.maximum(np.floor(2 * point) / 2, 0.5)
        return reference.to_world(self.grid, point)

    def points(self, wanted, count):
        """Up to `count` random points for which `wanted(point)` holds."""
        tried = (self.anywhere() for _ in range(8 * count))
        return [point for point in tried if wanted(point)][:count]

    def trips(self, start_is, goal_is, count=8):
        """Yield start, goal, and the Plan or the PlanningError."""
        starts, goals = self.points(start_is, count), self.points(goal_is, count)
        for start, goal in zip(starts, goals, strict=False):
            goal = np.append(goal, self.rng.uniform(-3, 3))
            try:
                yield start, goal, self.planner.plan(start, goal)
            except PlanningError as error:
                yield start, goal, error

    def clearance(self, path):
        """Metres from a point or path to the nearest obstacle, or to an edge that blocks."""
        to_edge = reference.edge_distances(self.grid, self.settings, path).min()
        return min(self.walls.clearance(path), to_edge)

    def is_clear(self, path):
        """Whether a point or path keeps the radius by more than rounding."""
        return self.clearance(path) > self.settings.robot_radius + self.slack

    def is_too_near(self, point):
        distance = self.clearance(point)
        return distance < self.settings.robot_radius - self.slack or self.is_inside(point)

    def is_inside(self, point, walls=None):
        return (walls or self.walls).segment_clearances(point, shrink=ROUNDING)[0] == 0

    def distances_to(self, point, cells):
        return np.linalg.norm(reference.centres(self.grid, cells) - point[:2], axis=1)

    def joinable(self, point):
        """The passable ones of the four centres round a point that a clear segment reaches."""
        offsets = self.passable + 0.5 - reference.to_cells(self.grid, point)
        around = self.passable[(abs(offsets) < 1 - ROUNDING).all(axis=1)]
        return [c for c in around if self.is_clear([point[:2], reference.centres(self.grid, c)])]

    def reachable_from(self, cell):
        return reference.cells_where(np.isfinite(self.routes.least_costs(cell)))
