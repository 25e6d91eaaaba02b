"""The `demo` and `world` commands. Their work is imported on use, so that `--help` is quick."""

import signal
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astar_planner.cli.outputs import protect_inputs
from astar_planner.demo import OFFICE
from astar_planner.demo.models import MODELS

if TYPE_CHECKING:
    from astar_planner.demo.places import Places

MOST_ROBOTS = 8  # each has two processes


def add_commands(subparsers: Any) -> None:
    summary = "drive a simulated robot with the real planner and follower nodes"
    demo = subparsers.add_parser("demo", help=summary, description=summary)
    demo.add_argument(
        "--map", type=Path, default=OFFICE, metavar="FILE", help="a map (default: an office)"
    )
    demo.add_argument("--goals", type=int, default=4, metavar="N", help="how many (default: 4)")
    demo.add_argument("--robot", choices=MODELS, default="round", help="its shape (default: round)")
    demo.add_argument("--robots", type=int, default=1, metavar="N", help="a fleet (default: 1)")
    demo.add_argument("--lanes", type=Path, metavar="FILE", help="a route graph for that map")
    demo.add_argument("--web", action="store_true", help="stay up, and take goals from a web page")
    demo.add_argument("--port", type=int, default=8080, help="that page's port (default: 8080)")
    demo.add_argument("--gazebo", action="store_true", help="simulate in Gazebo: see `make gazebo`")
    demo.add_argument("--gui", action="store_true", help="as --gazebo, and open Gazebo's window")
    demo.set_defaults(run=run_demo)

    summary = "make a Gazebo world, with a robot, from a map"
    world = subparsers.add_parser("world", help=summary, description=summary)
    world.add_argument("map", type=Path, metavar="MAP", help="a map_server YAML or Moving AI file")
    world.set_defaults(run=run_world, robot="round")

    for parser, files in ((demo, "demo.png and demo.gif"), (world, "world.sdf and walls.stl")):
        parser.add_argument(
            "--start",
            type=float,
            nargs=2,
            metavar=("X", "Y"),
            help="where the robot starts (default: the roomy place nearest to 0 0)",
        )
        parser.add_argument(
            "--output",
            type=Path,
            default=Path(),
            metavar="FOLDER",
            help=f"where to write {files} (default: here)",
        )


def run_world(args: Namespace) -> int:
    from astar_planner.demo.world_file import write_world

    protect_inputs([args.output / "world.sdf", args.output / "walls.stl"], [args.map])
    places = _places(args)
    print(write_world(places.grid, places.start, args.output).resolve())
    return 0


def run_demo(args: Namespace) -> int:
    args.gazebo = args.gazebo or args.gui
    if not 1 <= args.goals <= 100:
        raise ValueError(f"--goals must be from 1 to 100, not {args.goals}")
    if not 1 <= args.robots <= MOST_ROBOTS:
        raise ValueError(f"--robots must be from 1 to {MOST_ROBOTS}, not {args.robots}")
    if not 0 <= args.port <= 65535:
        raise ValueError(f"--port must be from 0 to 65535, not {args.port}")
    if args.gazebo and args.robot != "round":
        raise ValueError(f"Gazebo has only the round robot: leave out --robot {args.robot}")
    if args.gazebo and not find_spec("gz"):
        raise ValueError("Gazebo's Python bindings are missing; run `make gazebo` instead")

    if not args.web:
        protect_inputs([args.output / "demo.png", args.output / "demo.gif"], [args.map, args.lanes])
    if args.lanes:
        from astar_planner.graphs.geojson import load_graph

        load_graph(args.lanes)  # a bad file is refused here, and not in the node's log

    # Unwinding ends the nodes and the simulator. A background job starts with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        from astar_planner.demo.show import show

        print(f"Loading {args.map}, and compiling what is not yet compiled.", flush=True)
        return show(_places(args), args)
    except KeyboardInterrupt:
        if not args.web:
            raise
        return 0


def _places(args: Namespace) -> "Places":
    from astar_planner.demo.places import Places
    from astar_planner.maps.map_files import load_map

    start = (args.start[0], args.start[1], 0.0) if args.start else None
    return Places(load_map(args.map), start, MODELS[args.robot])
