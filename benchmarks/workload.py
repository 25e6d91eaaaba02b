"""The maps of a run, and the trips and changes that are tried on them."""

import math
import warnings
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import ndimage

from astar_planner import Grid, Planner, load_map
from benchmarks.generated_maps import default_maps
from harness import reference

LARGE = 1_000_000  # cells; the targets are for maps of this size and more
GOALS_PER_START = 5  # one run of the reference's Dijkstra then checks five answers


@dataclass
class Case:
    """A map, with trips as (N, 2, 2) start and goal cells in its largest connected region."""

    name: str
    grid: Grid
    trips: np.ndarray

    @property
    def large(self):
        return self.grid.data.size >= LARGE

    @property
    def ends(self):
        """The trips in metres."""
        return reference.centres(self.grid, self.trips)

    @property
    def longest(self):
        """The index of the trip whose ends lie farthest apart."""
        return np.linalg.norm(self.trips[:, 0] - self.trips[:, 1], axis=1).argmax()


def make_case(name, grid, pairs, seed=0):
    rng = np.random.default_rng(seed)
    regions, count = ndimage.label(Planner(grid).costmap < reference.BLOCKED)
    if count == 0:
        raise ValueError(f"{name} has no floor that the default robot fits on")
    floor = np.flatnonzero(regions == np.bincount(regions[regions > 0]).argmax())
    starts = np.resize(rng.choice(floor, math.ceil(pairs / GOALS_PER_START)), pairs)
    row, column = np.divmod(np.stack([starts, rng.choice(floor, pairs)], axis=1), grid.width)
    return Case(name, grid, np.stack([column, row], axis=2))


def load_cases(folders, only, pairs, seed, least_cells=0):
    """The maps in some folders, or else the generated ones; smallest first."""
    maps = chain(*(_read_folder(each, only) for each in folders)) if folders else default_maps(seed)
    cases = [
        make_case(name, grid, pairs, seed)
        for name, grid in maps
        if only in name and grid.data.size >= least_cells
    ]
    if not cases:
        where = ", ".join(map(str, folders)) or "the generated set"
        raise ValueError(f"no map of that size with {only!r} in its name in {where}")
    return sorted(cases, key=lambda case: case.grid.data.size)


def _read_folder(folder, only):
    for file in sorted([*folder.rglob("*.yaml"), *folder.rglob("*.map")]):
        name = str(file.relative_to(folder).with_suffix(""))
        if only in name:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                grid = load_map(file)
            yield name, grid


def nearest_in_size(cases, cells):
    return min(cases, key=lambda case: abs(math.log(case.grid.data.size / cells)))


def small_and_large(cases):
    """The maps nearest to 0.2 M and 4 M cells, or the one that is nearest to both."""
    small, large = nearest_in_size(cases, 200_000), nearest_in_size(cases, 4_000_000)
    return [small] if small is large else [small, large]


def window(grid, cell, side):
    """The rows and columns of a square of `side` metres round a cell, cut at the map's edge."""
    half = math.ceil(side / 2 / grid.resolution)
    return tuple(slice(max(middle - half, 0), middle + half) for middle in cell[::-1])


def with_box(grid, cell, side, hollow_side=0.0):
    """The map with a square obstacle round a cell, solid or with free floor inside."""
    data = grid.data.copy()
    data[window(grid, cell, side)] = 100
    data[window(grid, cell, hollow_side)] = 0
    return Grid(data, grid.resolution, grid.origin)
