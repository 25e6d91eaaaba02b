"""A short seeded run of the driving benchmark, on the demo's office."""

import pytest

from astar_planner.demo import OFFICE
from benchmarks.unkind import run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("calm", [False, True])
def test_every_reachable_goal_is_reached_with_no_contact(calm):
    counts = run({"office": OFFICE}, 5 if calm else 12, seed=3, calm=calm)["office"]
    assert counts["arrived"] == counts["reachable"] >= 0.6 * counts["goals"]
    assert not (counts["avoidable"] or counts["endless"] or (calm and counts["refused"]))
