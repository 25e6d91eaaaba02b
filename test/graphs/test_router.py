"""Routes are exact, before and after preparation and whatever happens to the costs."""

import math
import pickle
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

from astar_planner import Graph, PlanningError, Router

needs_pymetis = pytest.mark.skipif(not find_spec("pymetis"), reason="pymetis is not installed")
either_way = pytest.mark.parametrize("prepare", [False, pytest.param(True, marks=needs_pymetis)])
SQUARE = [(0, 0), (3, 0), (3, 4), (0, 4)]


def router_on(graph, prepare):
    router = Router(graph)
    if prepare:
        router.prepare()
    return router


def awkward_graph(rng):
    """With parallel edges, loops, nodes at one place, and islands."""
    count = rng.integers(1, 40)
    edges = rng.integers(count, size=(rng.integers(4 * count), 2))
    return Graph(rng.integers(6, size=(count, 2)), edges, rng.uniform(0.5, 2, len(edges)))


def least_costs(graph, costs):
    dense = np.full((len(graph.positions),) * 2, np.inf)
    np.minimum.at(dense, tuple(graph.edges.T), costs)
    return floyd_warshall(csgraph_from_dense(dense, null_value=np.inf))


def assert_exact(router, costs, rng, heuristic=lambda exact: None):
    graph, expected = router.graph, least_costs(router.graph, costs)
    for start, goal in rng.integers(len(expected), size=(25, 2)):
        if expected[start, goal] == math.inf:
            with pytest.raises(PlanningError, match=f"node {start} to node {goal}") as caught:
                router.route(start, goal, heuristic(expected[:, goal]))
            assert caught.value.reason == "no_path"
            continue
        route = router.route(start, goal, heuristic(expected[:, goal]))
        assert route.cost == pytest.approx(expected[start, goal])
        assert route.cost == pytest.approx(costs[route.edges].sum())
        assert route.length == pytest.approx(graph.lengths[route.edges].sum())
        assert route.nodes.tolist() == [start, *graph.edges[route.edges, 1]]
        assert route.nodes.tolist() == [*graph.edges[route.edges, 0], goal]
        assert len(set(route.nodes)) == len(route.nodes)
    starts, goals = (rng.integers(len(expected), size=rng.integers(8)) for _ in range(2))
    np.testing.assert_allclose(router.cost_matrix(starts, goals), expected[np.ix_(starts, goals)])


@either_way
@pytest.mark.slow
def test_routes_stay_exact_as_costs_rise_fall_and_close(prepare):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        graph = awkward_graph(rng)
        router, costs = router_on(graph, prepare), graph.costs.copy()
        for _ in range(4):
            assert_exact(router, costs, rng)
            changed = rng.permutation(len(costs))[: rng.choice([1, 5, 1000])]
            costs[changed] = rng.choice([0, 0.1, 0.7, 30, np.inf], len(changed))
            router.set_costs(changed, costs[changed])


def test_a_callers_heuristic_need_not_be_consistent():
    rng = np.random.default_rng(0)
    for _ in range(40):
        graph = awkward_graph(rng)
        assert_exact(Router(graph), graph.costs, rng, lambda c: c * rng.uniform(0.01, 1, len(c)))


def test_a_callers_heuristic_steers_the_search():
    router = Router(Graph(SQUARE, [(0, 1), (1, 2), (0, 3), (3, 2), (1, 3), (3, 1)]))
    assert router.route(0, 2, [0, 4, 0, 0]).nodes.tolist() == [0, 3, 2]
    assert router.route(0, 2, [0, 0, 0, 3]).nodes.tolist() == [0, 1, 2]


@either_way
def test_nodes_go_by_their_ids(prepare):
    graph = Graph(SQUARE, [(0, 1), (1, 2), (0, 2)], [1, 1, 0.1], node_ids=["a", (1, 2), 0, 9])
    router = router_on(graph, prepare)
    route = router.route("a", 0)
    assert (route.nodes.tolist(), route.edges.tolist()) == (["a", (1, 2), 0], [0, 1])
    assert (route.cost, route.length) == (7, 7)
    assert router.cost_matrix(["a"], [(1, 2), 9]).tolist() == [[3, math.inf]]


@pytest.mark.parametrize(
    "call",
    [
        lambda router: router.route(0, 4),
        lambda router: router.route(-1, 0),
        lambda router: router.route([0], 1),
        lambda router: router.route(0, 1, [0, 0]),
        lambda router: router.route(0, 1, [0, 0, 0, math.nan]),
        lambda router: router.cost_matrix([0], ["x"]),
        lambda router: router.cost_matrix([0] * 6000, [0] * 6000),
    ],
)
def test_a_bad_request_is_invalid_input(call):
    with pytest.raises(PlanningError) as caught:
        call(Router(Graph(SQUARE, [(0, 1)])))
    assert caught.value.reason == "invalid_input"


@pytest.mark.parametrize(
    ("edges", "costs"),
    [([0, 1], [1, -1]), ([0, 1], [1, math.nan]), ([0, 2], 1), ([-1], 1), ([0.5], 1), ([0], [1, 2])],
)
def test_bad_costs_change_nothing(edges, costs):
    router = Router(Graph(SQUARE, [(0, 1), (1, 2)]))
    with pytest.raises(ValueError, match="edge"):
        router.set_costs(edges, costs)
    assert router.route(0, 2).cost == 7


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"positions": [(0, 0), (math.nan, 0)]}, "node 1: its position"),
        ({"positions": [0, 1]}, "positions must be pairs"),
        ({"edges": [(0, 1), (0, 4)]}, "edge 1: its ends"),
        ({"edges": np.broadcast_to(0, (50_000_001, 2))}, "too large"),
        ({"speeds": [0]}, "edge 0: its speed"),
        ({"costs": [-1]}, "edge 0: its cost"),
        ({"costs": [math.nan], "edge_ids": [7]}, "edge 7: its cost"),
        ({"costs": [1, 2]}, "one an edge"),
        ({"node_ids": [5, 6, 5, 7]}, "id 5 is used twice"),
    ],
)
def test_a_bad_graph_is_refused(arguments, text):
    with pytest.raises(ValueError, match=text):
        Graph(**{"positions": SQUARE, "edges": [(0, 1)], **arguments})


@either_way
def test_a_copy_keeps_the_costs_and_goes_its_own_way(prepare):
    router = Router(Graph([(0, 0), (3, 4)], [(0, 1)]))
    if prepare:
        router.prepare()
    router.set_costs([0], 7)
    copy = pickle.loads(pickle.dumps(router))
    router.set_costs([0], 9)
    assert (copy.route(0, 1).cost, router.route(0, 1).cost) == (7, 9)
