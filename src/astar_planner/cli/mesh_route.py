"""`astar-planner plan --mesh`: the shortest route on a navigation mesh."""

import argparse
import json
import math
import time
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from astar_planner.cli.compile_notice import compile_notice
from astar_planner.cli.plan import about_ends, failure, for_people
from astar_planner.errors import PlanningError
from astar_planner.maps.layers import Layers
from astar_planner.mesh.navmesh import NavMesh, warm_up


def route_on_mesh(
    args: argparse.Namespace, layers: Layers, stops: Sequence[Sequence[float]]
) -> bool:
    """Print the route through the stops, and draw it if asked. False if there is none."""
    if args.costs or layers.settings.minimum_turning_radius:
        warnings.warn("a route on the mesh ignores costs and the turning radius", stacklevel=1)
    with compile_notice():
        warm_up()
    mesh = NavMesh.from_layers(layers)
    try:
        result = _through(mesh, stops)
    except PlanningError as error:
        result = failure(error)
    found = result["status"] == "ok"
    print(json.dumps(result) if args.json else (_summary if found else for_people)(result))

    if args.plot:
        from astar_planner.plotting.mesh_plot import save_mesh_plot

        title = f"{args.map.name}: " + (f"{result['length']:.2f} m" if found else result["status"])
        points = np.array(result["points"]) if found else None
        save_mesh_plot(args.plot, title, layers, mesh, stops, points)
    return found


def _through(mesh: NavMesh, stops: Sequence[Sequence[float]]) -> dict[str, Any]:
    """Each leg starts where the last one ended."""
    began, points, legs = time.perf_counter(), [list(stops[0][:2])], []
    for leg, goal in enumerate(stops[1:]):
        try:
            legs.append(mesh.route(points[-1], goal))
        except PlanningError as error:
            error.leg = leg if len(stops) > 2 else None
            raise
        points += legs[-1].points[1:].tolist()
    seconds = time.perf_counter() - began
    yaws = [math.atan2(b[1] - a[1], b[0] - a[0]) for a, b in pairwise(points)]
    yaws += stops[-1][2:] or yaws[-1:]
    return {
        "status": "ok",
        "length": sum(each.length for each in legs),
        "goal_offset": legs[-1].goal_offset,
        "way_out": legs[0].way_out,
        "polygons": len(mesh.polygons),
        "planning_time": seconds,
        "points": points,
        "poses": [[*point, yaw] for point, yaw in zip(points, yaws, strict=True)],
    }


def _summary(result: dict[str, Any]) -> str:
    x, y = result["points"][-1]
    route = f"{result['length']:.2f} m in {len(result['points']):,} points"
    mesh = f"{result['polygons']:,} polygons in {1000 * result['planning_time']:.2f} ms"
    summary = f"Route of {route}, ending at ({x:.2f}, {y:.2f}).", f"Found on a mesh of {mesh}."
    return "\n".join([*summary, *about_ends(result)])
