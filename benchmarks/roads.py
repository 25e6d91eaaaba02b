"""Routes on road graphs beside RoutingKit's hierarchy and scipy's Dijkstra, which checks them."""

import tracemalloc
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import routingkit_cch as routingkit
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from astar_planner import Router
from benchmarks.report import cpu_ms, progress
from benchmarks.road_maps import METRES_PER_DEGREE, generated_roads, read_osm

EXTRACTS = Path(__file__).parents[2] / "shared/graphs"
TRIPS, CHECKED_TRIPS = 5000, 50


def per_trip(route, trips):
    """Mean microseconds, and the costs. No trip is repeated, as a router remembers parts."""
    ms, costs = cpu_ms(lambda: [route(*trip) for trip in trips])
    return 1000 * ms / len(trips), costs


def scipy_router(graph, costs):
    matrix = csr_matrix((costs, tuple(graph.edges.T)), (len(graph.positions),) * 2)
    return lambda start, goal: dijkstra(matrix, indices=start, return_predecessors=True)[0][goal]


def random_trips(graph, seed):
    return np.random.default_rng(seed).integers(len(graph.positions), size=(TRIPS, 2)).tolist()


def prepared(graph):
    router = Router(graph)
    router.prepare()
    return router


def compare(name, graph, seed):
    progress(f"roads: {name}")
    trips, router = random_trips(graph, seed), Router(graph)
    scipy_us, expected = per_trip(scipy_router(graph, graph.costs), trips[:CHECKED_TRIPS])
    router.route(0, 0)  # compiles
    unprepared_us, unprepared = per_trip(lambda a, b: router.route(a, b).cost, trips[:500])
    prepare_ms, router = cpu_ms(lambda: prepared(graph), 3)
    route_us, costs = per_trip(lambda a, b: router.route(a, b).cost, trips)

    (tails, heads), weights = graph.edges.T.tolist(), graph.costs.astype(int).tolist()
    longitudes, latitudes = (graph.positions / METRES_PER_DEGREE).T.tolist()

    def prepare_peer():
        count = len(latitudes)
        order = routingkit.compute_order_inertial(count, tails, heads, latitudes, longitudes)
        return routingkit.CCHMetric(routingkit.CCH(order, tails, heads, False), weights)

    def peer_route(start, goal):
        result = query.run(start, goal)
        return result.node_path and result.distance

    peer_prepare_ms, metric = cpu_ms(prepare_peer, 3)
    traffic = np.ceil(graph.costs * np.random.default_rng(seed).uniform(0.5, 3, len(weights)))
    new_weights, every_edge = traffic.astype(int).tolist(), np.arange(len(weights))
    peer_costs_ms, _ = cpu_ms(lambda: metric.reset(new_weights), 5)
    metric.reset(weights)
    query = routingkit.CCHQuery(metric)
    peer_us, peer_costs = per_trip(peer_route, trips)
    assert costs == peer_costs and costs[:500] == unprepared and costs[:CHECKED_TRIPS] == expected

    costs_ms, _ = cpu_ms(lambda: router.set_costs(every_edge, traffic), 5)
    reference = scipy_router(graph, traffic)
    assert all(router.route(*trip).cost == reference(*trip) for trip in trips[:CHECKED_TRIPS])
    return {
        "Graph": name,
        "Nodes": len(graph.positions),
        "Prepared, us": route_us,
        "RoutingKit, us": peer_us,
        "Unprepared, us": unprepared_us,
        "scipy, us": scipy_us,
        "prepare(), ms": prepare_ms,
        "RoutingKit's, ms": peer_prepare_ms,
        "New costs, ms": costs_ms,
        "RoutingKit's new costs, ms": peer_costs_ms,
    }


def scale(nodes, seed):
    progress(f"roads: {nodes:,} generated nodes")
    graph = generated_roads(nodes, seed)
    trips = random_trips(graph, seed)
    tracemalloc.start()
    prepare_ms, router = cpu_ms(lambda: prepared(graph))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    route_us, costs = per_trip(lambda *trip: router.route(*trip).cost, trips)
    scipy_us, expected = per_trip(scipy_router(graph, graph.costs), trips[:5])
    assert costs[:5] == expected
    return {
        "Nodes": len(graph.positions),
        "prepare(), ms": prepare_ms,
        "One new cost, ms": cpu_ms(lambda: router.set_costs([0], np.inf))[0],
        "Prepared, us": route_us,
        "scipy, us": scipy_us,
        "Bytes a node": held / len(graph.positions),
    }


def run(_cases, options, report):
    graphs = {file.name.split(".")[0]: read_osm(file) for file in sorted(EXTRACTS.glob("*.osm.gz"))}
    graphs = graphs or {"generated": generated_roads(30_000, options.seed)}
    rows = [compare(name, graph, options.seed) for name, graph in graphs.items()]
    report.table("Road graphs", "CPU time; a route includes its nodes.", rows)
    for work, ours, theirs, target in (
        ("A prepared route, times RoutingKit's speed", "Prepared, us", "RoutingKit, us", 2),
        ("prepare(), times RoutingKit's speed", "prepare(), ms", "RoutingKit's, ms", 1),
        ("New costs, times RoutingKit's speed", "New costs, ms", "RoutingKit's new costs, ms", 1),
        ("An unprepared route, times scipy's speed", "Unprepared, us", "scipy, us", 3),
    ):
        report.target(work, geometric_mean(r[theirs] / r[ours] for r in rows), at_least=target)
    if options.quick:
        return
    small, large = scale(100_000, options.seed), scale(1_000_000, options.seed)
    report.table("Generated road networks", "Memory is what the router holds.", [small, large])
    speed_up = large["scipy, us"] / large["Prepared, us"]
    report.target("A prepared route on 1 M nodes, times scipy's speed", speed_up, at_least=100)
    growth = large["Bytes a node"] / small["Bytes a node"]
    report.target("Memory a node at 1 M nodes, against 100,000", growth, at_most=1.25)
