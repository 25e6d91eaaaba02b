"""`astar-planner plan`: one trip on a map file, with no ROS."""

import argparse
import json
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astar_planner.cli.outputs import protect_inputs
from astar_planner.cli.parameters import add_settings
from astar_planner.errors import PlanningError, Reason
from astar_planner.settings import Settings
from astar_planner.start_up import frozen_for_gc

if TYPE_CHECKING:
    from astar_planner.planning.plan import Plan
    from astar_planner.planning.planner import Planner

NO_PLAN = 1
EXIT_CODES = "Exit code: 0 for a plan, 1 for no plan, 2 for bad input."
POSITION: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("X", "Y")}


def add_command(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "plan",
        help="plan one trip on a map file, with no ROS",
        usage="%(prog)s MAP --start X Y --goal X Y [options]",
        description="Plan one trip on a map file. Positions are metres in the map's frame.",
        epilog=EXIT_CODES,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add_map(parser)
    add_start(parser)
    add("--goal", required=True, help="where it should go", **POSITION)
    add("--yaw", type=float, metavar="RAD", help="heading at the goal (default: along the path)")
    add("--via", action="append", default=[], help="a waypoint; repeat for more", **POSITION)
    add("--plot", type=Path, metavar="FILE", help="draw the search and the path: .png, .svg, .pdf")
    add_planner_options(parser)


def add_map(parser: Any) -> None:
    parser.add_argument(
        "map", metavar="MAP", type=Path, help="a map_server YAML file, or a Moving AI .map"
    )


def add_start(parser: Any) -> None:
    add = parser.add_argument
    add("--start", required=True, help="where the robot is", **POSITION)
    add("--start-yaw", type=float, metavar="RAD", help="heading at the start (default: any)")


def add_planner_options(parser: Any) -> None:
    add = parser.add_argument
    add("--lanes", type=Path, metavar="FILE", help="keep to the lanes of this Nav2 route graph")
    add("--json", action="store_true", help="print the whole result as JSON")
    add("--prepare", action="store_true", help="build the landmark tables first, as the node does")
    add_settings(parser.add_argument_group("settings"), Settings)


def run(args: argparse.Namespace) -> int:
    if args.plot:
        # matplotlib would add the suffix itself, after the check.
        if args.plot.suffix in ("", "."):
            args.plot = Path(f"{str(args.plot).rstrip('.')}.png")
        protect_inputs([args.plot], [args.map, args.lanes])
    start, planner = start_of(args), planner_for(args)
    goals = [*args.via, args.goal if args.yaw is None else [*args.goal, args.yaw]]
    plan, result = attempt(
        lambda: planner.plan_through(start, goals) if args.via else planner.plan(start, goals[0])
    )
    print(json.dumps(result) if args.json else for_people(result), flush=True)

    if args.plot:
        from astar_planner.plotting.plan_plot import save_plot

        outcome = f"{plan.length:.2f} m" if plan else result["status"]
        save_plot(args.plot, f"{args.map.name}: {outcome}", planner, [start, *goals], plan)
    return 0 if plan else NO_PLAN


def start_of(args: argparse.Namespace) -> list[float]:
    return args.start if args.start_yaw is None else [*args.start, args.start_yaw]


def planner_for(args: argparse.Namespace) -> "Planner":
    chosen = {field.name: getattr(args, field.name) for field in fields(Settings)}
    settings = Settings(**{name: value for name, value in chosen.items() if value is not None})
    if settings.closed_lanes and not args.lanes:
        raise ValueError("--closed-lanes needs --lanes")

    from astar_planner.graphs.geojson import load_graph
    from astar_planner.maps.map_files import load_map

    # Before numba loads, so that a bad file is refused at once.
    grid, lanes = load_map(args.map), args.lanes and load_graph(args.lanes)

    with frozen_for_gc():
        from astar_planner.planning.planner import Planner

        _load_kernels(settings)
    planner = Planner(grid, settings)
    if lanes:
        planner.set_lanes(lanes)
    if args.prepare:
        planner.prepare()
    return planner


def attempt(find: Callable[[], "Plan"]) -> tuple["Plan | None", dict[str, Any]]:
    """The plan if there is one, and the result to print."""
    began = time.perf_counter()
    try:
        plan = find()
    except PlanningError as error:
        if error.reason is Reason.INVALID_INPUT:
            raise ValueError(str(error)) from error
        result = {"status": error.reason.value, "explanation": str(error), "leg": error.leg}
        return None, {**result, "blocker": error.blocker and error.blocker._asdict()}
    return plan, _success(plan, time.perf_counter() - began)


def _load_kernels(settings: Settings) -> None:
    """Keep compiling out of the reported time, and tell a waiting person what takes so long."""
    from astar_planner.planning.planner import warm_up

    notice = threading.Timer(2.0, sys.stderr.write, ["Compiling the planner, this once...\n"])
    if sys.stderr.isatty():
        notice.start()
    try:
        warm_up(settings)
    finally:
        notice.cancel()


def _success(plan: "Plan", seconds: float) -> dict[str, Any]:
    return {
        "status": "ok",
        "length": plan.length,
        "cost": plan.cost,
        "expansions": plan.expansions,
        "goal_offset": plan.goal_offset,
        "partial": plan.partial,
        "partial_reason": plan.partial_reason,
        "way_out": plan.way_out,
        "lanes": plan.lanes,
        "planning_time": seconds,
        "poses": plan.poses.tolist(),
    }


def for_people(result: dict[str, Any]) -> str:
    if result["status"] != "ok":
        return f"No plan ({result['status']}): {result['explanation']}"
    x, y, _ = result["poses"][-1]
    lines = [
        f"Path of {result['length']:.2f} m in {len(result['poses']):,} poses, "
        f"ending at ({x:.2f}, {y:.2f}).",
        f"Cost {result['cost']:.2f} m; {result['expansions']:,} cells expanded "
        f"in {1000 * result['planning_time']:.1f} ms.",
    ]
    if result["lanes"]:
        lines.append(f"Lanes: {' '.join(map(str, result['lanes']))}.")
    if result["way_out"]:
        lines.append("The start is too near an obstacle, so the path opens with a way out.")
    if result["goal_offset"]:
        lines.append(f"The goal was moved by {result['goal_offset']:.2f} m to clear an obstacle.")
    if result["partial"]:
        lines.append("Partial: a limit stopped the search short of the goal.")
    return "\n".join(lines)
