"""`astar-planner matrix` and `nearest`: answers for a file of places."""

import argparse
import csv
import json
import math
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from astar_planner.cli import plan
from astar_planner.cli.places import read_places
from astar_planner.errors import MovedGoalsWarning, PlanningError

QUIET_SECONDS = 1.0  # before the first line of progress, and between two


def add_commands(subparsers: Any) -> None:
    matrix = _add_command(subparsers, "matrix", "print the costs between places, as CSV")
    matrix.add_argument("--to", type=Path, metavar="FILE", help="the goals (default: PLACES)")
    matrix.add_argument("--times", action="store_true", help="print each trip's seconds instead")
    matrix.set_defaults(run=run_matrix)
    nearest = _add_command(subparsers, "nearest", "plan to the cheapest of some places")
    plan.add_start(nearest)
    nearest.set_defaults(run=run_nearest)
    for parser in (matrix, nearest):
        plan.add_planner_options(parser)


def _add_command(subparsers: Any, name: str, summary: str) -> Any:
    parser = subparsers.add_parser(name, help=summary, description=summary, epilog=plan.EXIT_CODES)
    plan.add_map(parser)
    parser.add_argument(
        "places", metavar="PLACES", type=Path, help="CSV with the columns x, y, name and yaw"
    )
    return parser


def run_matrix(args: argparse.Namespace) -> int:
    import numpy as np

    starts = read_places(args.places)
    goals = read_places(args.to) if args.to else starts
    planner = plan.planner_for(args)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            matrix = planner.time_matrix if args.times else planner.cost_matrix
            costs = matrix([*starts.values()], [*goals.values()], progress=Progress())
        except PlanningError as error:
            raise ValueError(str(error)) from error
    rows, columns, moved = [*starts], [*goals], {}
    for warning in (each.message for each in caught):
        if isinstance(warning, MovedGoalsWarning):
            moved = {columns[index]: metres for index, metres in warning.offsets.items()}
            moves = ", ".join(f"{name!r} by {metres:.2f} m" for name, metres in moved.items())
            warning = f"the robot does not fit at every goal, so these were moved: {moves}"
        warnings.warn(warning, stacklevel=1)
    unknown = [(rows[s], columns[g]) for s, g in zip(*np.isnan(costs).nonzero(), strict=True)]
    if unknown:
        first = "the first from {!r} to {!r}".format(*unknown[0])
        cure = "raise --max-planning-time or --max-iterations"
        warnings.warn(f"{len(unknown):,} pairs met a limit, {first}; {cure}", stacklevel=1)
    if args.json:
        known = [[cost if cost < math.inf else None for cost in row] for row in costs.tolist()]
        result = {"starts": rows, "goals": columns, "times" if args.times else "costs": known}
        print(json.dumps({**result, "at_limit": unknown, "moved": moved}))
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["from", *map(_as_text, goals)])
        for name, row in zip(starts, costs, strict=True):
            writer.writerow([_as_text(name), *(f"{cost:.3f}" for cost in row)])
    return plan.NO_PLAN if unknown else 0


def run_nearest(args: argparse.Namespace) -> int:
    places = read_places(args.places)
    planner = plan.planner_for(args)
    found, result = plan.attempt(
        lambda: planner.plan_to_nearest(plan.start_of(args, planner), [*places.values()])
    )
    if found:
        result = {"nearest": [*places][found.goal_index], "goal_index": found.goal_index, **result}
    heading = f"Nearest: {result['nearest']}.\n" if found else ""
    print(json.dumps(result) if args.json else heading + plan.for_people(result))
    return 0 if found else plan.NO_PLAN


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that opens like a formula."""
    return f"'{name}" if name[0] in "=+-@" else name


class Progress:
    def __init__(self) -> None:
        self._began = self._last = time.monotonic()

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if now - self._last > QUIET_SECONDS and 0 < share < 1:
            self._last, left = now, (now - self._began) * (1 - share) / share
            print(f"{share:.0%} done, about {left:.0f} s left", file=sys.stderr)
