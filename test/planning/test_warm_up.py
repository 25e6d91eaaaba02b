"""After `warm_up`, no plan waits for the compiler."""

import subprocess
import sys

import pytest

SIGNATURES = """
import sys
from numba.core.dispatcher import Dispatcher
from astar_planner import Grid, Planner, Settings
from astar_planner.planning.warm_up import warm_up

def signatures():
    modules = [m for name, m in sys.modules.items() if name.startswith("astar_planner")]
    kernels = {v for m in modules for v in vars(m).values() if isinstance(v, Dispatcher)}
    return {k.__name__: len(k.signatures) for k in kernels}

warm_up()
before = signatures()
assert before["advance"] == before["shaped"] == before["round_corners"] == 1, before
assert before["_lead"] == 0, "only `prepare` needs this"
assert before["_inherit"] == 0, "only lanes need this"
warm_up(preparing=True)
before = signatures()
data = [[100 * (row % 40 == 0 and x % 150 > 20) for x in range(300)] for row in range(200)]
for changes in ({}, {"heuristic_weight": 2, "smooth": False}, {"cost_travel_multiplier": 0}):
    planner = Planner(Grid(data, 0.05), Settings(**changes))
    planner.prepare()
    planner.set_marks([(3, 3)])
    for goal in ((5, 9), (3, 3), (14, 2)):
        planner.path_cost(planner.plan((5, 0.1), goal).poses)
        planner.blocked_segments([(1, 1), goal])
assert signatures() == before, (before, signatures())
"""


HEADINGS = (
    SIGNATURES
    + """
import contextlib
from astar_planner import PlanningError
assert before["grow"] == 0, "a round robot must not wait for the search with headings"
triangle = "[[0.5, 0], [-0.2, 0.25], [-0.2, -0.25]]"
warm_up(Settings(footprint=triangle))
before = signatures()
for changes in ({"footprint": triangle}, {"minimum_turning_radius": 1, "allow_reverse": True}):
    planner = Planner(Grid(data, 0.05), Settings(**changes))
    planner.set_marks([(3, 3), *((x / 20, 5) for x in range(9, 300))])
    for goal in ((5, 9), (3, 3, 1), (14, 2), (0.3, 4.4, 1.6)):
        with contextlib.suppress(PlanningError):
            planner.blocked_segments(planner.plan_through((5, 0.3, 0), [(8, 1), goal]).poses)
assert signatures() == before, (before, signatures())
"""
)


@pytest.mark.slow
def test_kernels_load_for_the_robot_that_needs_them_with_the_only_types_they_are_called_with():
    subprocess.run([sys.executable, "-c", HEADINGS], check=True)
