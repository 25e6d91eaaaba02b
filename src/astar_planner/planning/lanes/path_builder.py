"""From a route along lanes to poses: its centre line where that is clear, and plans elsewhere."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import ComplexPoints, Points, as_complex, distances_along
from astar_planner.base.poses import PoseLike
from astar_planner.errors import PlanningError
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Fence, Layers
from astar_planner.maps.windows import Window
from astar_planner.planning.budget import Budget
from astar_planner.planning.floor import Floor
from astar_planner.planning.lanes.centre_line import (
    SAME,
    CentreLine,
    Rounding,
    blended,
    centre_line,
)
from astar_planner.planning.lanes.choice import LaneRoute
from astar_planner.planning.lanes.network import LEAST_REACH, cells_beside
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.lanes.rule import feet
from astar_planner.planning.lanes.stretches import PLANNED_TRESPASS, Stretch
from astar_planner.planning.method import Method
from astar_planner.planning.path_check import obstructed_segments
from astar_planner.planning.plan import Plan, joined
from astar_planner.planning.request import Place, Request

ON_LANE = 0.5  # m; an end that costs no more to reach the lanes from is on them already
MERGING = 1.0  # m along the lane that such an end takes to meet its centre line
RUN_UPS = (1, 2, 6)  # a way past an obstacle may start this many times as far before it


class TripEnd(NamedTuple):
    pose: Place
    stretch: float  # the cost between it and the lanes


class NoWayPastError(Exception):
    """The robot cannot follow `edge`, although the grid leaves room for its inner circle."""

    def __init__(self, edge: int) -> None:
        self.edge = edge


def path_along(
    free: Method,
    request: Request,
    budget: Budget,
    found: tuple[Stretch, LaneRoute, Stretch],
    confined: bool,
) -> Plan:
    """The path of a trip. Its cost and cells are the caller's to set. `free` plans off the lanes.

    If `confined`, an end goes straight to its lane, and then keeps within `lane_deviation` of it.
    """
    first, (corners, edges, _), last = found
    crossings = np.flatnonzero(edges >= len(free.floor.layers.of_kind(Lanes)[0].ends)).tolist()
    spans = list(zip([0] + [each + 1 for each in crossings], [*crossings, len(edges)], strict=True))
    # Each piece is some lanes, or none, and the place to which the robot goes on from them.
    pieces = [(0, 0, TripEnd(first.via, 0.0))] if first.via else []
    goal: Place
    for (begin, end), (entry, entry_end) in pairwise(spans):
        if entry < entry_end:
            way = np.angle(corners[entry + 1] - corners[entry])
            goal = corners[entry].real, corners[entry].imag, way
        elif entry_end < len(edges):
            goal = corners[entry].real, corners[entry].imag
        else:
            spans[-1] = begin, end
            break
        pieces.append((begin, end, TripEnd(goal, abs(corners[entry] - corners[end]))))
    pieces.append((*spans[-1], TripEnd(last.via or request.goal, last.cost)))
    pieces += [(0, 0, TripEnd(request.goal, 0.0))] if last.via else []

    legs, start = list[Plan](), TripEnd(request.start, first.cost)
    for begin, end, until in pieces:
        route = LaneRoute(corners[begin : end + 1], edges[begin:end], 0.0)
        legs.append(_Builder(free, request.tolerance, budget, start, route, until, confined).plan())
        start = TripEnd(tuple(legs[-1].poses[-1].tolist()), start.stretch * (begin == end))
    return joined(legs)


class _Builder:
    def __init__(
        self,
        free: Method,
        tolerance: float,
        budget: Budget,
        start: TripEnd,
        route: LaneRoute,
        goal: TripEnd,
        confined: bool,
    ) -> None:
        self._free, self._tolerance, self._budget = free, tolerance, budget
        self._start, self._goal, self._confined = start, goal, confined
        self._grid, self._settings = free.floor.grid, free.floor.settings
        self._corners, self._edges = route.corners, route.edges
        self._turning = self._settings.minimum_turning_radius
        self._body = self._settings.outer_radius

    def _plan_freely(self, method: Method, start: PoseLike, goal: PoseLike) -> Plan:
        return method.plan(Request(tuple(start), tuple(goal), self._tolerance), self._budget)

    def _blocked(self, poses: Points) -> NDArray[np.intp]:
        return obstructed_segments(self._free.floor.costmap, poses, 0)

    def plan(self) -> Plan:
        if len(self._corners) < 2:
            return self._plan_freely(self._free, self._start.pose, self._goal.pose)
        settings, spacing = self._settings, self._grid.resolution
        rounding = Rounding(spacing, self._turning, settings.lane_deviation, self._judge)
        self._line = centre_line(self._corners, rounding)
        if not settings.has_headings:  # such a robot needs no poses to turn on the spot
            moved = np.append(True, np.abs(np.diff(as_complex(self._line.poses))) > SAME)
            self._line = CentreLine(*(each[moved] for each in self._line))
        self._run = distances_along(as_complex(self._line.poses))
        self._bad = self._line.too_tight.copy()
        self._bad[self._blocked(self._line.poses)] = True
        for run_up in RUN_UPS[:-1]:
            try:
                return self._joined(self._gaps(run_up))
            except NoWayPastError:
                continue
        return self._joined(self._gaps(RUN_UPS[-1]))

    def _gaps(self, run_up: int) -> list[tuple[int, int]]:
        """The poses between which to plan. -1 is the start, and one past the last is the goal."""
        run, last = self._run, len(self._run) - 1
        margin = self._settings.lane_deviation + self._body + 2 * self._turning
        edges = np.flatnonzero(np.diff(self._bad, prepend=False, append=False)).reshape(-1, 2)
        obstacles = run[np.minimum(edges, last)]
        joins = self._lead(self._start, obstacles, margin)
        leaves = run[-1] - self._lead(self._goal, run[-1] - obstacles[::-1, ::-1], margin)
        first_pose, last_pose = (
            int(run.searchsorted(joins)),
            int(run.searchsorted(leaves, "right")) - 1,
        )
        if first_pose >= last_pose:
            return [(-1, last + 1)]

        # A way past an obstacle may reach to an end that is on the lanes, but not to any other.
        earliest = -1 if self._is_near(self._start) else first_pose
        latest = last + 1 if self._is_near(self._goal) else last_pose
        spans = [(-1, first_pose), (last_pose, last + 1)]
        for low, high in obstacles[(obstacles[:, 1] >= joins) & (obstacles[:, 0] <= leaves)]:
            first = int(run.searchsorted(low - run_up * margin)) - 1
            spans.append(
                (max(first, earliest), min(int(run.searchsorted(high + run_up * margin)), latest))
            )
        gaps: list[tuple[int, int]] = []
        for first, end in sorted(spans):
            if gaps and first < gaps[-1][1]:
                first, end = gaps[-1][0], max(end, gaps.pop()[1])
            gaps.append((first, end))
        return gaps

    def _lead(self, end: TripEnd, obstacles: Points, margin: float) -> float:
        """How far along the lanes a stretch meets them: with room to turn, and past an obstacle."""
        lead = MERGING if end.stretch <= ON_LANE else 0.0
        lead += self._body + 2 * self._turning if self._settings.has_headings else 0.0
        for low, high in obstacles:
            if low - margin / 2 <= lead and high <= 3 * margin:
                lead = max(lead, high + margin / 2)
        return lead

    def _is_near(self, end: TripEnd) -> bool:
        return end.stretch <= max(2 * self._settings.lane_deviation, ON_LANE)

    def _joined(self, gaps: list[tuple[int, int]]) -> Plan:
        plans = [self._across(*gaps[0])]
        poses = plans[0].poses
        for (_, reached), gap in pairwise(gaps):
            if plans[-1].partial:
                break
            poses = self._extended(poses, self._line.poses[reached : gap[0] + 1], plans[0].way_out)
            plans.append(self._across(*gap))
            poses = self._extended(poses, plans[-1].poses, plans[0].way_out)
        steps = np.diff(as_complex(poses))
        if not self._settings.has_headings and len(steps):
            poses[:-1, 2] = np.angle(steps)
            poses[-1, 2] = poses[-1, 2] if len(self._goal.pose) > 2 else poses[-2, 2]
        length = float(np.abs(steps).sum())
        return replace(plans[-1], poses=poses, length=length, way_out=plans[0].way_out)

    def _extended(self, poses: Points, more: Points, way_out: int) -> Points:
        if self._settings.has_headings or not self._settings.smooth:
            return np.concatenate([poses[:-1], more])
        rest = blended(poses[way_out:], more, self._grid.resolution, self._judge)
        return np.concatenate([poses[:way_out], rest])

    def _across(self, first: int, last: int) -> Plan:
        """A first or last stretch is free. Any other way round keeps within `lane_deviation`."""
        line, opens, closes = self._line, first < 0, last == len(self._run)
        start = self._start.pose if opens else line.poses[first].tolist()
        goal = self._goal.pose if closes else line.poses[last].tolist()
        on_line = slice(max(first, 0), last + 1)
        bad, legs = self._bad[on_line], line.legs[on_line]
        ends = [end for end, here in ((self._start, opens), (self._goal, closes)) if here]
        if self._confined or (bad.any() and all(map(self._is_near, ends))):
            through = as_complex(line.poses[on_line][[0, -1]])
            corners = np.r_[through[0], self._corners[legs[0] + 1 : legs[-1] + 1], through[1]]
            if self._confined and opens:  # the robot may be short of where it joins
                lead = self._corners[1] - self._corners[0]
                corners = np.r_[corners[0] - lead * (self._start.stretch / abs(lead)), corners]
            fenced = self._fenced(corners, ends)
            try:
                plan = self._plan_freely(type(self._free)(Floor(fenced)), start, goal)
            except PlanningError as error:
                if error.at_limit:
                    raise
                # A turn that is too tight shuts the lane that it leads into.
                blamed = np.append((legs + line.too_tight[on_line])[bad], legs[0])[bad.sum() // 2]
                raise NoWayPastError(int(self._edges[blamed])) from None
        else:
            plan = self._plan_freely(self._free, start, goal)
        if plan.goal_offset and not (closes or plan.partial):
            raise NoWayPastError(int(self._edges[legs[-1]]))
        return plan

    def _fenced(self, corners: ComplexPoints, trip_ends: list[TripEnd]) -> Layers:
        """The map near some lanes, with a fence round them and round the trip's ends."""
        grid, layers = self._grid, self._free.floor.layers
        ends = np.array([complex(*end.pose[:2]) for end in trip_ends], complex)
        corners, ends = (
            as_complex(grid.to_cells(np.column_stack([each.real, each.imag])))
            for each in (corners, ends)
        )
        reach = max(self._settings.lane_deviation / grid.resolution, LEAST_REACH)
        stretch = max((end.stretch for end in trip_ends), default=0)
        room = (self._body + self._settings.tolerance + stretch) / grid.resolution
        margin = max(reach, room) + (self._body + self._settings.inflation_radius) / grid.resolution
        places = np.append(corners, ends)
        rows = slice(int(places.imag.min()), int(places.imag.max()) + 1)
        columns = slice(int(places.real.min()), int(places.real.max()) + 1)
        window = Window(rows, columns).grown(int(margin) + 3, grid.data.shape)
        outside = np.ones(grid.data[window].shape, np.bool_)
        corner = complex(*window.corner)
        legs = np.column_stack([corners[:-1], corners[1:]]) - corner
        for tail, head in legs:
            outside.flat[cells_beside(tail, head, reach, outside.shape)] = False
        for end in ends - corner:
            if self._confined and not outside[int(end.imag), int(end.real)]:
                continue
            foot, width = end, room
            if self._confined and self._free.by_cells:  # it needs no room to turn
                foot = min(feet(end, legs), key=lambda each: abs(each - end))
                width = max(PLANNED_TRESPASS / 2 / grid.resolution, LEAST_REACH)
            outside.flat[cells_beside(end, foot, width, outside.shape)] = False
        origin = *grid.to_world(window.corner), grid.origin[2]
        part = Grid(grid.data[window], grid.resolution, origin)
        if part.highest == 1 < self._settings.occupied_threshold:  # it would pass for a 0/1 map
            part = Grid(part.data.clip(max=0), grid.resolution, origin)
        cropped = replace(layers, grid=part)
        return cropped.without(Lanes.name).with_overlay(Fence(outside))

    def _judge(self, poses: Points) -> float:
        return math.inf if len(self._blocked(poses)) else self._free.price(poses)
