"""A short seeded run of the driving benchmark, on the demo's office."""

import pytest

from astar_planner.demo import OFFICE
from benchmarks.outing import Style
from benchmarks.unkind import passes, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("robot", ["round", "long"])
@pytest.mark.parametrize("goals_by", ["own", "nav2"])
def test_every_reachable_goal_is_reached_with_no_contact(robot, goals_by):
    style = Style(goals_by=goals_by, calm=True)
    counts = run({"office": (OFFICE, robot)}, [style], goals=2, seed=4)["all"]
    assert counts["reachable"] and passes(counts, calm=True)
