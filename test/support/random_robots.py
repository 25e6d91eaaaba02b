"""Seeded outlines, and maps with room for them. Lengths are cells."""

import numpy as np

from astar_planner import Grid, Settings
from support.outlines import box

FORKS = [(6, 4), (-4, 4), (-4, -4), (6, -4), (6, -2.5), (0, -2.5), (0, 2.5), (6, 2.5)]


def random_outline(rng):
    """A rectangle with its base anywhere, forks, or a star that need not be convex."""
    kind = rng.integers(4)
    if kind < 2:
        return np.array(box(rng.uniform(4, 14), rng.uniform(2, 7), kind * rng.uniform(-3, 6)))
    if kind == 2:
        return np.array(FORKS)[:: rng.choice([1, -1])] * rng.uniform(0.6, 1.2)
    count = rng.integers(4, 10)
    angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(2, 7, (count, 1))


def random_world(rng):
    height, width = rng.integers(60, 110, 2)
    data = np.zeros((height, width), np.int8)
    for _ in range(rng.integers(3, 10)):
        row, column = rng.integers(height), rng.integers(width)
        rows, columns = rng.permutation([rng.integers(1, 5), rng.integers(1, 45)])
        data[row : row + rows, column : column + columns] = rng.choice([100, 100, 100, -1])
    data[rng.random(data.shape) < rng.choice([0, 0.0005])] = 100
    origin = rng.uniform(-50, 50, 2) * rng.choice([0, 1, 1e4])
    yaw = rng.choice([0, 3.14, rng.uniform(-3, 3)])
    return Grid(data, rng.choice([0.02, 0.05, 1 / 7]), (*origin, yaw))


def random_robot(rng, cell):
    car = rng.random() < 0.5
    return Settings(
        footprint=() if car and rng.random() < 0.25 else random_outline(rng) * cell,
        robot_radius=rng.choice([0, 3.3]) * cell,
        footprint_padding=rng.choice([0, 0, 0.2, 1.5]) * cell,
        minimum_turning_radius=car * rng.uniform(2, 16) * cell,
        allow_reverse=bool(rng.integers(2)),
        allow_unknown=bool(rng.integers(2)),
        inflation_radius=rng.choice([0, 12]) * cell,
        cost_scaling_factor=0.15 / cell,
        cost_travel_multiplier=rng.choice([0, 2, 2, 20]),
        tolerance=rng.choice([0, 10]) * cell,
        smooth=rng.random() < 0.85,
        max_planning_time=0,
    )
