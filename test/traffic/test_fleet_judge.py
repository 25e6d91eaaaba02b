"""The fleet benchmark's judge passes a fleet with traffic, and fails the same one without."""

import pytest

from astar_planner.demo import OFFICE
from benchmarks.fleet import passes
from benchmarks.shift import Shift, Site, Style

LOBBY = Site(OFFICE, area=(-1.5, -1.5, 2.5, 2.5))


@pytest.mark.slow
@pytest.mark.parametrize("traffic", [True, False])
def test_a_crowded_lobby_passes_only_with_traffic(traffic):
    shift = Shift(LOBBY, Style(5, ("wide",), traffic=traffic), seed=0)
    counts = shift.run(trips=10)
    assert counts["trips"] == 10 and passes(counts) is traffic, shift.notes
