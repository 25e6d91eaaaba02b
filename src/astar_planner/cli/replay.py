"""`astar-planner replay`: when and why a recorded robot would have been held up."""

import argparse
import json
import sys
import time
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from astar_planner.cli.outputs import protect_inputs
from astar_planner.cli.parameters import add_parameter_file, add_settings, parameters_of
from astar_planner.start_up import frozen_for_gc

if TYPE_CHECKING:
    from astar_planner.replay.player import Player
    from astar_planner.replay.tally import Episode
    from astar_planner.replay.topics import Topics

BAR = 30  # characters


def add_command(subparsers: Any, chosen: bool) -> None:
    """The node's settings are slow to import, so only a command that is `chosen` gets them."""
    summary = "run a ROS 1 or ROS 2 bag through the planner, and show what would hold the robot up"
    parser = subparsers.add_parser(
        "replay",
        help=summary,
        description=summary,
        usage="%(prog)s BAG [options]",
        epilog="Exit code: 0 after a replay, 2 for bad input.",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("bag", metavar="BAG", type=Path, help="a ROS 2 bag's folder, or an .mcap, .db3 or .bag")
    add("--map", type=Path, metavar="FILE", help="a map_server YAML (default: the bag's map)")
    add_parameter_file(parser)
    add(
        "--scan",
        action="append",
        default=[],
        metavar="TOPIC",
        help="a lidar's or a cloud's topic; repeat for more (default: all)",
    )
    add(
        "--goals",
        metavar="TOPIC",
        help="of goals, or of paths to them, such as /plan; `none` keeps one ahead of the robot",
    )
    add("--namespace", default="", metavar="NAME", help="the robot's, in a bag of several")
    add("--output", type=Path, metavar="FOLDER", help="for the pictures (default: ./BAG_replay)")
    add("--no-pictures", action="store_true", help="draw none")
    add("--json", action="store_true", help="print the whole result as JSON")
    if chosen:
        with frozen_for_gc():
            from astar_planner.navigation.settings import GROUPS

        settings = parser.add_argument_group("the node's settings")
        for group in GROUPS:
            add_settings(settings, group)


def run(args: argparse.Namespace) -> int:
    from astar_planner.maps.map_files import load_map
    from astar_planner.navigation.settings import GROUPS
    from astar_planner.replay.bag import Bag
    from astar_planner.replay.player import Player
    from astar_planner.replay.topics import TopicFinder

    given, grid = parameters_of(args, *GROUPS), args.map and load_map(args.map)
    with Bag(args.bag.expanduser()) as bag, Bag(bag.path) as scout:
        finder = TopicFinder(bag, args.namespace)
        topics = finder.find(has_map=bool(grid), goals="" if args.goals == "none" else args.goals)
        given["landmarks"] = 0  # they change no route, and are built anew for each map
        if not topics.goals:
            given["progress_timeout"] = 0  # the recorded robot never heard of these goals
        configuration = finder.configure(topics, given, args.scan)
        if not topics.sensors:
            warnings.warn(
                "the bag has no scan or cloud, so only the map counts; record the sensors",
                stacklevel=1,
            )
        player = Player(bag, scout, topics, configuration, grid)
        print(_inputs(args, topics), file=sys.stderr)
        with _Progress(bag.end - bag.start) as progress:
            player.play(_Pictures(args, player), progress)
    if bag.damage:
        warnings.warn(bag.damage, stacklevel=1)

    tally = player.tally
    result = {
        "metres": player.route.here.metres,
        "seconds": dict(tally.seconds),
        "episodes": [asdict(each) for each in tally.episodes],
        "warnings": [*tally.warnings.values()],
        "damage": bag.damage or None,
        "topics": asdict(topics),
    }
    print(json.dumps(result) if args.json else _for_people(result))
    return 0


def _inputs(args: argparse.Namespace, topics: "Topics") -> str:
    return (
        f"Map: {args.map or topics.map}. Sensors: {', '.join(topics.sensors) or 'none'}. "
        f"Goals: {topics.goals or '10 m ahead on the driven route'}."
    )


def _for_people(result: dict[str, Any]) -> str:
    lines = []
    for each in result["episodes"]:
        x, y, _ = each["pose"]
        lines += [
            f"At {each['start']:.1f} s, for {each['seconds']:.1f} s, at ({x:.2f}, {y:.2f}): "
            f"{each['status']}: {each['explanation']}",
            *(f"    {each[key]}" for key in ("gave_up", "picture") if each[key]),
        ]
    lines += [f"Warning: {each}" for each in result["warnings"]]
    seconds, held = result["seconds"], sum(each["seconds"] for each in result["episodes"])
    shares = ", ".join(
        f"{name} {seconds[name]:.1f} s" for name in sorted(seconds, key=seconds.get)[::-1]
    )
    count = len(result["episodes"])
    outcome = (
        f"Held up for {held:.1f} s, in {count} episode{'s' * (count > 1)}"
        if count
        else "Never held up"
    )
    lines.append(f"Drove {result['metres']:.1f} m in {sum(seconds.values()):.0f} s: {shares}.")
    return "\n".join([*lines, f"{outcome}."])


class _Pictures:
    """Draws each episode. A picture that cannot be saved is no reason to lose the replay."""

    def __init__(self, args: argparse.Namespace, player: "Player") -> None:
        self._folder = args.output or Path(f"{args.bag.resolve().name.partition('.')[0]}_replay")
        self._inputs, self._player = [args.bag, args.map, args.params], player
        self._wanted = not args.no_pictures

    def __call__(self, episode: "Episode") -> None:
        if not self._wanted:
            return
        file = self._folder / f"{episode.start:07.1f}s_{episode.status}.png"
        try:
            if not find_spec("matplotlib"):
                raise ValueError("they need the Python package matplotlib")
            from astar_planner.replay.picture import save_picture

            protect_inputs([file], self._inputs)
            self._folder.mkdir(parents=True, exist_ok=True)
            save_picture(file, self._player, episode)
            episode.picture = str(file)
        except (OSError, ValueError) as error:
            self._wanted = False
            warnings.warn(f"no more pictures are drawn: {error}", stacklevel=1)


class _Progress:
    """A bar that redraws itself on a terminal, and takes a line now and then in a log."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._shown = max(seconds, 1e-9), time.monotonic()
        self._period, self._end = (0.1, "\r") if sys.stderr.isatty() else (5.0, "\n")

    def __enter__(self) -> "_Progress":
        self._show(0, self._end)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            print(file=sys.stderr)
        else:
            self._show(self._seconds, "\n")

    def __call__(self, played: float) -> None:
        if time.monotonic() - self._shown > self._period:
            self._show(played, self._end)

    def _show(self, played: float, end: str) -> None:
        share, self._shown = min(played / self._seconds, 1), time.monotonic()
        bar = f"[{'#' * round(share * BAR):{BAR}}] {share:4.0%}"
        print(f"{bar} {played:.0f} of {self._seconds:.0f} s", end=end, file=sys.stderr, flush=True)
