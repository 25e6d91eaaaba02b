"""`astar-planner plan`: one trip on a map file, with no ROS."""

import argparse
import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astar_planner.cli.outputs import picture_file, protect_inputs
from astar_planner.cli.parameters import add_parameter_file, add_settings, parameters_of
from astar_planner.cli.places import read_places
from astar_planner.errors import PlanningError, Reason
from astar_planner.settings import Settings
from astar_planner.start_up import frozen_for_gc

if TYPE_CHECKING:
    from astar_planner.graphs.graph import Graph
    from astar_planner.maps.layers import Layers
    from astar_planner.planning.plan import Plan
    from astar_planner.planning.planner import Planner

NO_PLAN = 1
EXIT_CODES = "Exit code: 0 for a plan, 1 for no plan, 2 for bad input."
POSITION: dict[str, Any] = {"nargs": 2, "metavar": ("X", "Y")}
ROBOT = {
    "robot_radius",
    "footprint",
    "footprint_padding",
    "minimum_turning_radius",
    "allow_reverse",
    "max_speed",
    "max_acceleration",
    "max_turn_rate",
}
SEARCH = {"heuristic", "heuristic_weight", "connectivity", "landmarks", "smooth"}


def add_command(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "plan",
        help="plan one trip on a map file, with no ROS",
        usage="%(prog)s MAP --start X Y --goal X Y [options]",
        description="Plan one trip on a map file. Positions are metres in the map's frame. "
        "With --lanes, a station's name may stand for any X Y.",
        epilog=EXIT_CODES,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add_map(parser)
    add_start(parser)
    add("--goal", required=True, help="where it should go, or a station's name", **POSITION)
    add("--yaw", type=float, metavar="RAD", help="heading at the goal (default: along the path)")
    add("--via", action="append", default=[], help="a waypoint; repeat for more", **POSITION)
    pose = {"nargs": 3, "type": float, "metavar": ("X", "Y", "RAD")}
    add("--via-pose", dest="via", action="append", help="a waypoint with a heading", **pose)
    add("--mesh", action="store_true", help="take the shortest route on a navigation mesh")
    add(
        "--plot",
        type=picture_file,
        metavar="FILE",
        help="draw the search and the path: .png, .svg, .pdf",
    )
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
    parser.add_argument("--json", action="store_true", help="print the whole result as JSON")
    add_parameter_file(parser)
    robot = parser.add_argument_group("the robot")
    add = parser.add_argument_group(
        "what lies on the map; a mask, costs and marks may be repeated"
    ).add_argument
    add("--lanes", type=Path, metavar="FILE", help="keep to the lanes of this Nav2 route graph")
    add("--zones", type=Path, metavar="FILE", help="keepout, slow and free zones, as GeoJSON")
    files: dict[str, Any] = {"type": Path, "action": "append", "default": [], "metavar": "FILE"}
    add("--keepout", help="a mask, as a map_server YAML, whose occupied cells are walls", **files)
    add("--costs", help="a map_server YAML of extra cost, from 0 to 100", **files)
    add("--marks", help="obstacles that the map lacks, as CSV with the columns x and y", **files)
    other = parser.add_argument_group("clearance, costs and limits")
    search = parser.add_argument_group("the search itself, for teaching and experiments")
    search.add_argument(
        "--prepare", action="store_true", help="build the landmark tables first, as the node does"
    )
    names = {field.name for field in fields(Settings)}
    for options, chosen in ((robot, ROBOT), (other, names - ROBOT - SEARCH), (search, SEARCH)):
        add_settings(options, Settings, chosen)


def run(args: argparse.Namespace) -> int:
    layers, lanes = layers_for(args, outputs=[args.plot] if args.plot else [])
    if args.mesh and lanes:
        raise ValueError("--mesh cannot keep to lanes")
    planner = None if args.mesh else planner_on(layers, lanes, args.prepare)
    start = start_of(args, planner)
    goals = [_place(planner, "via", each) for each in args.via]
    goals.append(_place(planner, "goal", args.goal, args.yaw))
    if planner is None:
        from astar_planner.cli.mesh_route import route_on_mesh

        return 0 if route_on_mesh(args, layers, [start, *goals]) else NO_PLAN
    plan, result = attempt(
        lambda: planner.plan_through(start, goals) if args.via else planner.plan(start, goals[0])
    )
    print(json.dumps(result) if args.json else for_people(result), flush=True)

    if args.plot:
        from astar_planner.plotting.plan_plot import save_plot

        outcome = f"{plan.length:.2f} m" if plan else result["status"]
        save_plot(args.plot, f"{args.map.name}: {outcome}", planner, [start, *goals], plan)
    return 0 if plan else NO_PLAN


def with_names_padded(words: Sequence[str]) -> list[str]:
    """argparse cannot take one word or two, so a station's name gets an empty second one."""
    padded: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_name = before in ("--start", "--goal", "--via") and not re.match(
            r"-|[+.]?\d[\d.,e+-]*$|nan$|inf$", word
        )
        padded += [word, ""] if is_name else [word]
    return padded


def start_of(args: argparse.Namespace, planner: "Planner | None") -> list[float]:
    return _place(planner, "start", args.start, args.start_yaw)


def _place(
    planner: "Planner | None", role: str, words: Sequence[Any], yaw: float | None = None
) -> list[float]:
    try:
        place = [*(planner.station(words[0]) if planner and words[1] == "" else map(float, words))]
    except PlanningError as error:
        raise ValueError(str(error)) from None
    except ValueError:
        raise ValueError(
            f"--{role} must be two numbers or a name, not {' '.join(words)!r}"
        ) from None
    return place if yaw is None else [*place[:2], yaw]


def planner_for(args: argparse.Namespace, outputs: Sequence[Path] = ()) -> "Planner":
    return planner_on(*layers_for(args, outputs), args.prepare)


def layers_for(
    args: argparse.Namespace, outputs: Sequence[Path] = (), with_lanes: bool = True
) -> tuple["Layers", "Graph | None"]:
    """It also refuses `outputs` that would replace any of the files that it reads."""
    given = parameters_of(args, Settings)
    if not with_lanes:
        given |= {"lanes_file": "", "closed_lanes": ()}
    settings = Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given})
    lanes_file, zones_file = (
        option or (given.get(name) and Path(str(given[name])))
        for option, name in ((args.lanes, "lanes_file"), (args.zones, "zones_file"))
    )
    if settings.closed_lanes and not lanes_file:
        raise ValueError("--closed-lanes needs --lanes")
    inputs = [
        args.map,
        args.params,
        lanes_file,
        zones_file,
        *args.keepout,
        *args.costs,
        *args.marks,
    ]
    protect_inputs(outputs, inputs)

    from astar_planner.graphs.geojson import load_graph
    from astar_planner.maps.map_files import load_map

    # Before numba loads, so that a bad file is refused at once.
    grid, lanes = load_map(args.map), lanes_file and load_graph(lanes_file)
    masks, costs = ([*map(load_map, files)] for files in (args.keepout, args.costs))
    marks = {f"marks {file}": read_places(file) for file in args.marks}

    with frozen_for_gc():
        from astar_planner.maps.layers import ExtraCost, Keepout, Layers, Marks
        from astar_planner.maps.zone_files import load_zones

        zones = [load_zones(zones_file)] if zones_file else []
    overlays = [
        *zones,
        *(Keepout(mask, f"keepout {n}" if n else "keepout") for n, mask in enumerate(masks)),
        *(ExtraCost(f"costs/{n}", grid) for n, grid in enumerate(costs)),
        *(Marks(name, [place[:2] for place in places.values()]) for name, places in marks.items()),
    ]
    return Layers(grid, settings, tuple(overlays)), lanes or None


def planner_on(layers: "Layers", lanes: "Graph | None", prepare: bool) -> "Planner":
    with frozen_for_gc():
        from astar_planner.cli.compile_notice import compile_notice
        from astar_planner.planning.planner import Planner
        from astar_planner.planning.warm_up import warm_up

        with compile_notice():
            warm_up(layers.settings)
    planner = Planner.from_layers(layers)
    if lanes:
        planner.set_lanes(lanes)
    if prepare:
        planner.prepare()
    return planner


def attempt(find: Callable[[], "Plan"]) -> tuple["Plan | None", dict[str, Any]]:
    """The plan if there is one, and the result to print."""
    began = time.perf_counter()
    try:
        plan = find()
    except PlanningError as error:
        return None, failure(error)
    return plan, _success(plan, time.perf_counter() - began)


def failure(error: PlanningError) -> dict[str, Any]:
    """The result to print. Bad input is raised as such."""
    if error.reason is Reason.INVALID_INPUT:
        raise ValueError(str(error)) from error
    result = {"status": error.reason.value, "explanation": str(error), "leg": error.leg}
    return {**result, "blocker": error.blocker and error.blocker._asdict()}


def _success(plan: "Plan", seconds: float) -> dict[str, Any]:
    return {
        "status": "ok",
        "length": plan.length,
        "cost": plan.cost,
        "duration": plan.duration,
        "expansions": plan.expansions,
        "goal_offset": plan.goal_offset,
        "partial": plan.partial,
        "partial_reason": plan.partial_reason,
        "way_out": plan.way_out,
        "lanes": plan.lanes,
        "planning_time": seconds,
        "poses": plan.poses.tolist(),
        "times": plan.times.tolist(),
    }


def for_people(result: dict[str, Any]) -> str:
    if result["status"] != "ok":
        return f"No plan ({result['status']}): {result['explanation']}"
    x, y, _ = result["poses"][-1]
    lines = [
        f"Path of {result['length']:.2f} m in {len(result['poses']):,} poses, "
        f"ending at ({x:.2f}, {y:.2f}). It takes {result['duration']:.1f} s.",
        f"Cost {result['cost']:.2f} m; {result['expansions']:,} cells expanded "
        f"in {1000 * result['planning_time']:.1f} ms.",
    ]
    if result["lanes"]:
        lines.append(f"Lanes: {' '.join(map(str, result['lanes']))}.")
    lines += about_ends(result)
    if result["partial"]:
        lines.append("Partial: a limit stopped the search short of the goal.")
    return "\n".join(lines)


def about_ends(result: dict[str, Any]) -> list[str]:
    lines = []
    if result["way_out"]:
        lines.append("The start is too near an obstacle, so the path opens with a way out.")
    if result["goal_offset"]:
        offset = result["goal_offset"]
        lines.append(f"The goal was moved by {offset:.2f} m, as the robot cannot stop on it.")
    return lines
