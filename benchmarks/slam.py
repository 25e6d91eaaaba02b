"""A map that grows and shifts every 2 s, through the real server and its threads."""

import time
from statistics import fmean

import numpy as np

from astar_planner import Grid, Planner
from astar_planner.demo.recorder import Recorder
from astar_planner.navigation.queries import PlanQuery
from astar_planner.navigation.server import Server
from astar_planner.navigation.settings import Configuration
from astar_planner.sensing.localisation import Localisation
from astar_planner.sensing.transforms import Stamped, Transform
from benchmarks.report import progress
from benchmarks.workload import make_case, nearest_in_size

PERIOD, MAPS = 2.0, 7  # s between maps, and how many
QUERIES = 5  # a second, at random moments
FIRST_SHARE = 0.8  # of the final map's width and height
SETTINGS = {"default": {}, "`config/slam.yaml`": {"allow_unknown": True, "heuristic": "octile"}}


def run(cases, options, report):
    case = nearest_in_size(cases, 2_250_000)
    grids = [_cropped(case.grid, share) for share in np.linspace(FIRST_SHARE, 1, MAPS + 1)]
    trips = make_case(case.name, grids[0], options.pairs, options.seed).ends
    rows = []
    for name, parameters in SETTINGS.items():
        progress(f"slam: {case.name}, {name} settings")
        rows.append({"Map": case.name, "Settings": name} | _measure(grids, trips, parameters))
        work = f"A growing map, {name} settings:"
        for plans in ("The goal's plans", "Queries"):
            share = rows[-1][f"{plans} with tables, %"]
            report.target(f"{work} % of {plans.lower()} with tables", share, at_least=90)
        report.target(f"{work} share of a core", rows[-1]["Share of a core"], at_most=0.25)
    note = (
        f"Every {PERIOD:g} s the map gains a strip on each side, so its origin moves too. The "
        f"server follows a goal, and answers {QUERIES} queries a second at random moments. The "
        "share of a core is the whole process's."
    )
    report.table("A map that grows", note, rows)


def _cropped(grid, share):
    rows, columns = (round(side * (1 - share) / 2) for side in grid.data.shape)
    data = grid.data[rows : grid.height - rows, columns : grid.width - columns]
    return Grid(data, grid.resolution, (*grid.to_world((columns, rows)), grid.origin[2]))


def _at(place, stamp=0.0):
    return Stamped("map", Transform.from_pose(*place, 0.0), stamp)


def _measure(grids, trips, parameters):
    (robot, goal), *trips = trips.tolist()
    own, asked, answers = [], [], []

    class Watched(Planner):
        def _note(self, goals):
            (own if list(goals[0][:2]) == goal else asked).append(self.prepared)

        def plan(self, start, end, **options):
            self._note([end])
            return super().plan(start, end, **options)

        def plan_toward(self, start, end, **options):
            self._note([end])
            return super().plan_toward(start, end, **options)

        def plan_through(self, start, ends, **options):
            self._note(ends)
            return super().plan_through(start, ends, **options)

    localisation, random = Localisation(), np.random.default_rng(0)
    configuration = Configuration.from_parameters(parameters)
    server = Server(
        Recorder(time.monotonic), localisation, configuration, make_planner=Watched.from_layers
    )

    def pass_period(grid):
        began = time.monotonic()
        server.set_map("map", grid)
        slots = round(QUERIES * PERIOD)
        for moment in (np.arange(slots) + random.random(slots)) / QUERIES:
            time.sleep(max(began + moment - time.monotonic(), 0))
            localisation.add_transform("base_link", _at(robot, time.time()))
            start, end = trips[random.integers(len(trips))]
            server.plan(PlanQuery([_at(end)], _at(start)), answers.append)
        time.sleep(max(began + PERIOD - time.monotonic(), 0))

    server.start()
    try:
        server.wait_until_ready()
        server.set_goal(_at(goal))
        pass_period(grids[0])
        del own[:], asked[:]
        began, cpu_before = time.monotonic(), time.process_time()
        for grid in grids[1:]:
            pass_period(grid)
        share = (time.process_time() - cpu_before) / (time.monotonic() - began)
    finally:
        server.stop()
    return {
        "Passable, M cells": (Planner(grid, configuration.planning).costmap < 253).sum() / 1e6,
        "The goal's plans": len(own),
        "The goal's plans with tables, %": 100 * fmean(own),
        "Queries": len(asked),
        "Queries with tables, %": 100 * fmean(asked),
        "Share of a core": share,
    }
