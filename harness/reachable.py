"""Whether a robot could get from one pose to another, by scipy alone. Unknown cells are solid."""

import math

import numpy as np
from scipy import ndimage, signal, sparse, spatial

from astar_planner import Grid

HEADINGS = 32
MARGINS = (3.0, 15.0)  # m round the two ends in which a way is looked for; the first is quicker
NEAR_START = 0.3  # m from the start at which the floor may begin to be wide enough


class Floor:
    def __init__(self, grid):
        self.grid = Grid(np.where(grid.data < 0, 100, grid.data), grid.resolution, grid.origin)

    def joins(self, start, goal, radius, half_sides=None, things=(), corridor=None):
        """For a disc, or a rectangle about the base with `radius` of padding that may reverse.

        `things` give the metres from `(N, 2)` places to themselves. A `corridor` is a path, and
        the metres that the robot may stray from it.
        """
        return any(
            self._joins_within(margin, start, goal, radius, half_sides, things, corridor)
            for margin in MARGINS
        )

    def _joins_within(self, margin, start, goal, radius, half_sides, things, corridor):
        grid, cell = self.grid, self.grid.resolution
        ends = grid.to_cells([start[:2], goal[:2]])
        low = np.maximum(ends.min(axis=0) - margin / cell, 0).astype(int)
        high = (ends.max(axis=0) + margin / cell).astype(int)
        free = grid.data[low[1] : high[1], low[0] : high[0]] < 65
        places = grid.to_world(np.argwhere(free)[:, ::-1] + low + 0.5)
        gaps = (ndimage.distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1][free] - 0.5) * cell
        for distance_from in things:
            gaps = np.minimum(gaps, distance_from(places))
        fits = np.zeros_like(free)
        fits[free] = gaps >= radius
        layers = self._by_heading(fits, half_sides) if half_sides else fits[None]
        if corridor:
            strays = spatial.KDTree(corridor[0][:, :2]).query(places)[0]
            layers[:, free] &= strays <= corridor[1]
        regions = _regions(layers)[:, free]

        def regions_at(pose, reach):
            heading = round((pose[2] - grid.origin[2]) / math.tau * len(layers)) % len(layers)
            return set(regions[heading, np.hypot(*(places - pose[:2]).T) < reach]) - {0}

        return bool(regions_at(start, NEAR_START) & regions_at(goal, 1.5 * cell))

    def _by_heading(self, fits, half_sides):
        reach = math.ceil(math.hypot(*half_sides) / self.grid.resolution)
        rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1] * self.grid.resolution
        solid, layers = np.pad(~fits, reach, constant_values=True).astype(np.float32), []
        for heading in range(HEADINGS // 2):
            seen = (columns + 1j * rows) * np.exp(-1j * math.tau * heading / HEADINGS)
            body = (abs(seen.real) <= half_sides[0]) & (abs(seen.imag) <= half_sides[1])
            layers.append(signal.fftconvolve(solid, body.astype(np.float32), "valid") < 0.5)
        return np.array(layers * 2)


def _regions(layers):
    """Connected regions, 0 outside them. The last heading is next to the first."""
    labels, count = ndimage.label(layers)
    both = layers[0] & layers[-1]
    links = np.ones(both.sum()), (labels[0][both], labels[-1][both])
    graph = sparse.coo_matrix(links, shape=(count + 1, count + 1))
    return sparse.csgraph.connected_components(graph, directed=False)[1][labels]
