"""Which lane a place belongs to, and the stretch of floor between the two.

Plans, matrices and fields all ask here, so they agree. Cells go by flat index.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from astar_planner.base.geometry import project
from astar_planner.maps.grid import cells_at
from astar_planner.planning.budget import Budget
from astar_planner.planning.floor import Floor
from astar_planner.planning.grid.dijkstra import NONE, Floats, Integers
from astar_planner.planning.lanes.network import LaneNetwork
from astar_planner.planning.lanes.rule import AISLE, MOST_TRESPASS, course_of
from astar_planner.planning.request import Place

# A trip goes directly if it costs at most this factor of its two stretches. Exact ties are common
# on a grid, and must not be decided by a search's rounding.
TIE = 1.0003
ANY_COST = 1e300
PLANNED_TRESPASS = 0.8 * MOST_TRESPASS  # the rest is left for smoothing


class Stretch(NamedTuple):
    """The first or last part of a trip, between one of its ends and the lanes."""

    cell: int = NONE  # on a lane, if any can be reached
    cost: float = math.inf
    via: Place | None = None  # from where it goes straight to the lane, so as not to trespass
    area: int = NONE  # of free driving, that the place is in
    in_closed: bool = False  # whether the place belongs to a closed lane
    allowed: bool = True  # false for a goal that belongs to a closed lane


class Stretches:
    def __init__(self, floor: Floor, network: LaneNetwork) -> None:
        self._floor, self._grid, self._dijkstra = floor, floor.grid, floor.dijkstra
        self._network, self._samples = network, network.samples

    def firsts(self, cell: int, start: Place, budget: Budget) -> list[Stretch]:
        """To the lane that a start belongs to, and to any other that the robot is under way on."""
        own = self._cheapest(cell, self._network.cells, budget)
        if own.cell == NONE:
            return [own]
        if in_area := self._in_free_area(cell, True, budget):
            return in_area
        if not self._network.may_leave_by(np.array([own.cell]), np.array([own.cost]))[0]:
            own = self._cheapest(cell, self._network.open_cells, budget)._replace(in_closed=True)
        found = [self._lawful(own, leaving=True)]
        if len(start) > 2 and len(faced := self._cells_faced(start)) and own.cell not in faced:
            found.append(self._cheapest(cell, faced, budget))
        return found

    def lasts(self, cell: int, budget: Budget) -> list[Stretch]:
        return self._in_free_area(cell, False, budget) or [self._last(cell, budget)]

    def _in_free_area(self, cell: int, leaving: bool, budget: Budget) -> list[Stretch]:
        """To the cheapest open lane, and to each gate of the area; none outside the areas."""
        samples, network = self._samples, self._network
        if (area := int(samples.areas.at(np.array([cell]))[0])) == NONE:
            return []
        own = self._lawful(self._cheapest(cell, network.open_cells, budget), leaving)
        gates = samples.areas.gates(area, samples.cells, samples.edges)
        gates = gates[network.is_open(gates)]
        costs = self._dijkstra.to_all(cell, gates, budget)
        budget.next_batch()
        others = (
            Stretch(int(gate), cost)
            for gate, cost in zip(gates, costs, strict=True)
            if cost < math.inf
        )
        return [own._replace(area=area), *others]

    def _last(self, cell: int, budget: Budget) -> Stretch:
        """From the lane that a goal belongs to, or an open one in the same junction or aisle."""
        own = self._cheapest(cell, self._network.cells, budget)
        if own.cell == NONE or self._network.is_open(np.array([own.cell]))[0]:
            return self._lawful(own, leaving=False)
        other, centres = self._cheapest(cell, self._network.open_cells, budget), self._grid.centres
        if other.cell != NONE and abs(centres(other.cell) - centres(own.cell)) <= AISLE:
            other = self._lawful(other, leaving=False)
            if other.allowed:
                return other._replace(in_closed=True)
        return own._replace(allowed=False)

    def longest_direct(self, firsts: Sequence[Stretch], lasts: Sequence[Stretch]) -> Floats:
        """`[start, goal]`: the most that a trip may cost, and still leave the lanes aside.

        That is its two stretches, unless it would meet a one-way lane further back than it began.
        Within one free area it is any cost.
        """
        (joins, to_join), (exits, from_exit) = (
            (np.array([each.cell for each in side]), np.array([each.cost for each in side]))
            for side in (firsts, lasts)
        )
        lawful = self.lawful_shortcuts(joins, exits) & [each.allowed for each in lasts]
        longest = np.maximum(
            np.where(lawful, (to_join[:, None] + from_exit) * TIE, 0), PLANNED_TRESPASS
        )
        areas = np.array([each.area for each in lasts])
        longest[(np.array([[each.area] for each in firsts]) == areas) & (areas != NONE)] = ANY_COST
        return longest

    def lawful_shortcuts(self, joins: Integers, exits: Integers) -> np.ndarray:
        """`[join, exit]`: whether the lanes at both cells allow going from one to the other."""
        lawful = np.ones((len(joins), len(exits)), np.bool_)
        rows, columns = np.flatnonzero(joins != NONE), np.flatnonzero(exits != NONE)
        if len(rows) and len(columns):
            ways = self._grid.centres(exits[columns]) - self._grid.centres(joins[rows])[:, None]
            onward = self._network.advances(joins[rows], ways)
            inward = self._network.advances(exits[columns], ways.T).T
            lawful[np.ix_(rows, columns)] = np.minimum(onward, inward) >= -PLANNED_TRESPASS
        return lawful

    def _cheapest(self, cell: int, lane_cells: Integers, budget: Budget) -> Stretch:
        if cell in lane_cells[lane_cells.searchsorted(cell) :][:1]:
            return Stretch(cell, 0.0)
        index, cost = self._dijkstra.cheapest(cell, lane_cells, budget)
        return Stretch() if index == NONE else Stretch(int(lane_cells[index]), cost)

    def _cells_faced(self, start: Place) -> Integers:
        """Of the open lanes abreast, within `lane_deviation`, that lead the way a robot faces."""
        place, ends = complex(*start[:2]), self._samples.lanes.ends
        shares, gaps = project(place, ends[:, 0], ends[:, 1] - ends[:, 0])
        near = (shares > 0) & (shares < 1) & (gaps <= self._network.reach * self._grid.resolution)
        faced = np.cos(np.angle(ends[:, 1] - ends[:, 0]) - start[2]) > 0.1
        return self._network.cells_of(near & faced & ~self._network.closed)

    def _lawful(self, stretch: Stretch, leaving: bool) -> Stretch:
        """The stretch that was just found, cut short where it would begin to trespass."""
        if not PLANNED_TRESPASS < stretch.cost < math.inf:
            return stretch
        floor, lanes = self._floor, self._samples.lanes
        route = floor.search.route_to(divmod(stretch.cell, self._grid.width)[::-1])
        outward = 1 if leaving else -1
        course = course_of(floor.costmap, lanes, np.add(route[::outward], 0.5))
        too_far = np.flatnonzero(course.trespass > PLANNED_TRESPASS)
        if self._network.closed[course.lanes[too_far]].any():
            return stretch._replace(allowed=leaving)
        if not len(too_far):
            return stretch
        lane = course.lanes[too_far[::outward][0]]
        step = np.flatnonzero((course.lanes == lane) & (course.trespass > 0))[::outward][0]
        via = course.places[step + (not leaving)]
        cells = self._network.cells_of(np.arange(len(lanes.ends)) == lane)
        if not len(cells):
            return stretch
        points = cells_at(cells, self._grid.width) + 0.5
        foot = np.abs(points @ (1, 1j) - via).argmin()
        so_far = self._dijkstra.cost_to(int(via.imag) * self._grid.width + int(via.real))
        cost = so_far + floor.step_costs(np.array([(via.real, via.imag), points[foot]])).item()
        place = tuple(self._grid.to_world((via.real, via.imag)).tolist())
        return stretch._replace(
            cell=int(cells[foot]), cost=cost, via=place if so_far > MOST_TRESPASS else None
        )
