from functools import partial

import pytest

from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.fleet import FleetLoop


@pytest.fixture
def simulate(request):
    """Makes a ClosedLoop from a map: in this process, or with --through-nodes over DDS."""
    if not request.config.getoption("--through-nodes"):
        return ClosedLoop
    pytest.importorskip("tf2_msgs")
    from support.node_stack import NodeStack

    return partial(ClosedLoop, make_stack=partial(NodeStack, request.getfixturevalue("domain")))


@pytest.fixture
def simulate_fleet(request):
    """As `simulate`, with a coordinator, or the traffic node."""
    if not request.config.getoption("--through-nodes"):
        return FleetLoop
    pytest.importorskip("tf2_msgs")
    from support.node_stack import NodeFleet

    return partial(NodeFleet, request.getfixturevalue("domain"))
