"""What a robot and the coordinator tell each other. Any message may be lost, late or repeated.

Each holds its sender's whole state, so the next one makes up for it.
"""

import base64
import json
import math
from typing import Any, NamedTuple, TypeVar, get_type_hints

import numpy as np

from astar_planner.traffic.floor import NO_FLOOR, OPPOSITE, SIDES, Floors

VERSION = 1
NARROW, WIDE = "n", "."
# What became of a request.
DONE, TOO_LONG, IMPOSSIBLE = "done", "too long", "impossible"


class Report(NamedTuple):
    """From a robot. Its route is a row of steps: each is the floor swept, with a margin."""

    robot: str
    session: str  # new whenever the robot's program starts
    number: int  # counts the session's reports
    epoch: str  # of the coordinator that the robot obeys
    map: str  # describes the map that it is on
    body: Floors  # the floor under it now, with no margin
    route: int  # counts the session's routes
    place: int  # it has left all steps before this one
    granted: int  # the last step that it knows to be its own
    steps: Floors = NO_FLOOR  # of the route, until the coordinator has them; one, if it stands
    widths: str = ""  # with the steps: NARROW for each in which nobody could pass it, else WIDE
    leftover: Floors = NO_FLOOR  # grants on earlier routes, on which it may still be braking
    reach: int = 8  # how many steps it needs ahead, to keep its speed
    speed: float = 1.0  # m/s
    waiting: bool = False  # it is at the end of its grant
    goal: int = 0  # counts the session's goals; 0 while it has none
    age: float = 0.0  # s since that goal was given
    aside: bool = False  # the route only leads out of somebody's way
    movable: bool = False  # it may be asked to move aside
    priority: int = 0
    request: int = 0  # the last that it has dealt with
    verdict: str = ""  # on that request


class Answer(NamedTuple):
    """From the coordinator, to one report."""

    session: str
    number: int  # the report's
    epoch: str  # new whenever the coordinator starts
    route: int = -1  # the newest whose steps the coordinator has
    granted: int = 0  # the last step of it that the robot may drive
    recalled: bool = False  # give the grant back: a robot has turned up on it, or outranks it
    reason: str = ""  # what the robot waits for at the grant's end
    hopeless: bool = False  # and nothing moves that would end the wait
    paused: bool = False  # nothing is granted for now, whoever is in the way
    neighbours: Floors = NO_FLOOR  # where the nearest robots are
    request: int = 0  # above 0, asks for a new path that keeps off `avoid`
    request_for: str = ""  # the robot that gives cause
    avoid: Floors = NO_FLOOR
    clear_of: Floors = NO_FLOOR  # if given, to a stop off this floor; else to the goal
    worth: float = 0.0  # m that the new path may add


Message = TypeVar("Message", Report, Answer)
_TYPES = {kind: get_type_hints(kind) for kind in (Report, Answer)}


def encode(message: Report | Answer) -> str:
    """As JSON, without the defaults. Floors are little-endian doubles, in base 64."""
    fields: dict[str, Any] = {"version": VERSION}
    defaults = message._field_defaults
    for name, value in message._asdict().items():
        if value is not defaults.get(name):
            fields[name] = _floors_as_text(value) if isinstance(value, np.ndarray) else value
    return json.dumps(fields)


def decode(kind: type[Message], text: str) -> Message:
    """Raises a ValueError that names the fault."""
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise ValueError(f"it is not a JSON object: {text!r:.60}")
    if given.get("version") != VERSION:
        raise ValueError(f"its version is {given.get('version')!r:.20}, not {VERSION}")
    wanted = (name for name in kind._fields if name in given or name not in kind._field_defaults)
    return kind(**{name: _checked(name, given.get(name), _TYPES[kind][name]) for name in wanted})


def _floors_as_text(floors: Floors) -> str:
    return base64.b64encode(floors.astype("<f8").tobytes()).decode()


def _checked(name: str, value: Any, kind: Any) -> Any:
    if isinstance(value, str) and kind == Floors:
        return _floors_from(name, value) if value else NO_FLOOR
    if type(value) is not kind or (kind in (int, float) and not abs(value) <= 2**63):
        raise ValueError(f"its {name} cannot be {value!r:.40}")
    return value


def _floors_from(name: str, text: str) -> Floors:
    try:
        floors = np.frombuffer(base64.b64decode(text), "<f8").reshape(-1, SIDES).copy()
    except ValueError:
        raise ValueError(f"its {name} is not rows of {SIDES} doubles in base 64") from None
    widths = floors + floors[:, OPPOSITE]
    if not (widths.size and widths.min() > -1e-6 and widths.max() < math.inf):
        raise ValueError(f"its {name} is no floor: a width is negative or not finite")
    return floors
