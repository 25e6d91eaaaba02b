"""`astar-planner lanes` and `check`: from a map to a site that works."""

import argparse
import json
import os
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astar_planner.cli import plan
from astar_planner.cli.many import Progress
from astar_planner.cli.outputs import picture_file, protect_inputs, replace_file
from astar_planner.cli.parameters import add_parameter_file, add_settings
from astar_planner.cli.places import read_places
from astar_planner.errors import PlanningError
from astar_planner.settings import Settings

if TYPE_CHECKING:
    from astar_planner.layout.check import Finding

FAULTY = 1
DEFAULT_GAP, MAX_GAP = 0.3, 10.0  # m
SIZE = {"robot_radius", "footprint", "footprint_padding", "occupied_threshold", "allow_unknown"}


def add_commands(subparsers: Any) -> None:
    summary = "generate lanes for a map, as a Nav2 route graph"
    codes = "Exit code: 0 for lanes, 1 if a station cannot be served, 2 for bad input."
    lanes = subparsers.add_parser("lanes", help=summary, description=summary, epilog=codes)
    lanes.set_defaults(run=run_lanes, lanes=None, costs=[], marks=[])
    plan.add_map(lanes)
    add = lanes.add_argument
    add("--stations", type=Path, metavar="CSV", help="with the columns name, x, y and perhaps yaw")
    add("--output", type=Path, metavar="FILE", required=True, help="the GeoJSON file to write")
    add("--force", "--overwrite", action="store_true", help="replace files that exist")
    add("--keep-left", action="store_true", help="pairs of lanes keep left, not right")
    gap = f"between two robots that pass. Default: {DEFAULT_GAP} m."
    add("--gap", type=float, default=DEFAULT_GAP, metavar="M", help=gap)
    add("--zones", type=Path, metavar="FILE", help="GeoJSON zones, whose keepout is avoided")
    mask = "a mask, as a map_server YAML, whose occupied cells are walls"
    add("--keepout", type=Path, action="append", default=[], metavar="FILE", help=mask)
    add("--plot", type=picture_file, metavar="FILE", help="draw the lanes: .png, .svg, .pdf")
    add_parameter_file(lanes)
    add_settings(lanes.add_argument_group("the robot and the map"), Settings, SIZE)

    summary = "find the stations and lanes that a robot cannot use"
    codes = "Exit code: 0 if every station can be reached from every other, 1 if not."
    check = subparsers.add_parser("check", help=summary, description=summary, epilog=codes)
    check.set_defaults(run=run_check)
    plan.add_map(check)
    check.add_argument(
        "--plot", type=picture_file, metavar="FILE", help="draw the findings: .png, .svg, .pdf"
    )
    plan.add_planner_options(check)


def run_lanes(args: argparse.Namespace) -> int:
    outputs = [each for each in (args.output, args.plot) if each]
    _check_outputs(outputs, args)
    if not 0 <= args.gap <= MAX_GAP:
        raise ValueError(f"--gap must be from 0 to {MAX_GAP:g} m, not {args.gap:g}")
    stations = read_places(args.stations) if args.stations else {}
    layers, _ = plan.layers_for(args, outputs, with_lanes=False)

    from astar_planner.cli.compile_notice import compile_notice
    from astar_planner.graphs.geojson import load_graph
    from astar_planner.layout.generate import generate_lanes
    from astar_planner.layout.geojson import as_geojson
    from astar_planner.planning.lanes.overlay import Lanes

    try:
        with compile_notice():
            layout, stretch = generate_lanes(layers, stations, args.gap, args.keep_left)
    except PlanningError as error:
        print(f"No lanes: {error}", file=sys.stderr)
        return FAULTY
    replace_file(args.output, as_geojson(layout, stations))
    graph = load_graph(args.output)
    one_way, two_way = graph.spans[~graph.two_way].sum(), graph.spans[graph.two_way].sum() / 2
    print(
        f"Wrote {args.output}: {one_way:,.0f} m of one-way lanes, {two_way:,.0f} m of two-way "
        f"lanes, and {len(stations):,} stations."
    )
    if len(stations) > 1:
        print(f"Trips between stations are {stretch:.2f} times as long as with no lanes.")
    if args.plot:
        from astar_planner.plotting.site_plot import save_site_plot

        save_site_plot(args.plot, f"{args.map.name}: {args.output.name}", layers, Lanes(graph))
    return 0


def _check_outputs(outputs: list[Path], args: argparse.Namespace) -> None:
    protect_inputs(outputs, [args.map, args.stations, args.zones, args.params, *args.keepout])
    if len({os.path.realpath(each) for each in outputs}) < len(outputs):
        raise ValueError("--output and --plot must be different files")
    for file in outputs:
        if os.path.lexists(file) and not args.force:
            raise ValueError(f"{file} exists; choose another name, or give --force to replace it")
        if not file.parent.is_dir():
            raise ValueError(f"{file}: the folder {file.parent} does not exist")


def run_check(args: argparse.Namespace) -> int:
    layers, graph = plan.layers_for(args, [args.plot] if args.plot else [])
    if not graph:
        raise ValueError("check needs --lanes")

    from astar_planner.layout.check import DOES_NOT_FIT, UNREACHABLE, check_site
    from astar_planner.planning.lanes.overlay import Lanes

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the robot does not fit")  # the findings say more
        planner = plan.planner_on(layers, graph, args.prepare)
    findings = check_site(planner, Progress())
    faulty = {each.subject for each in findings if each.kind in (DOES_NOT_FIT, UNREACHABLE)}
    count = len(graph.stations)
    if faulty:
        verdict = f"{len(faulty):,} of {count:,} stations cannot be used"
    elif count:
        verdict = f"all {count:,} stations can be reached from each other"
    else:
        verdict = "the lanes have no stations to reach"
    if args.json:
        print(json.dumps({"ok": not faulty, "findings": [*map(asdict, findings)]}))
    else:
        print(
            *_sentences(findings),
            f"For {layers.settings.body_name}, {verdict}.",
            sep="\n",
            flush=True,
        )
    if args.plot:
        from astar_planner.plotting.site_plot import save_site_plot

        save_site_plot(args.plot, f"{args.map.name}: {verdict}", layers, Lanes(graph), findings)
    return FAULTY if faulty else 0


def _sentences(findings: list["Finding"]) -> list[str]:
    """The two directions of a lane share a line."""
    lines: dict[str, str] = {}
    for each in findings:
        if (fault := each.text.removeprefix(f"lane {each.subject} ")) in lines:
            lines[fault] += f" Lane {each.subject} too."
        else:
            lines[fault] = f"{each.text[0].upper()}{each.text[1:]}."
    return [*lines.values()]
