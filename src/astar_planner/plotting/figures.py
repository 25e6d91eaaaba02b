"""The frame round every picture that a command saves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from astar_planner.base.geometry import Points
from astar_planner.plotting.drawing import GOAL_COLOUR, PATH_COLOUR, START_COLOUR

_MAP_INCHES = 9.0  # the map's longer side
_DOTS_PER_INCH = 135


def new_axes() -> Axes:
    return Figure(figsize=(_MAP_INCHES, _MAP_INCHES)).add_axes((0, 0, 1, 1))


def literal(text: str) -> str:
    """A file's or a station's name is not a formula."""
    return text.replace("$", r"\$")


def save_figure(axes: Axes, file: Path, title: str, legend: list[Artist], seen: Points) -> None:
    """Show all the points that must be `seen`."""
    margin = 0.02 * np.ptp(seen, axis=0).max()
    low, high = seen.min(axis=0) - margin, seen.max(axis=0) + margin
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), title=literal(title))
    axes.legend(handles=legend, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file, dpi=_DOTS_PER_INCH, bbox_inches="tight")


def save_trip(
    axes: Axes, file: Path, title: str, legend: list[Artist], stops: Sequence[Sequence[float]]
) -> None:
    """Mark the start, the waypoints and the goal, and save."""
    points = np.array([stop[:2] for stop in stops])
    for label, marked, marker, colour in [
        ("start", points[:1], "o", START_COLOUR),
        ("waypoint", points[1:-1], "D", PATH_COLOUR),
        ("goal", points[-1:], "X", GOAL_COLOUR),
    ]:
        if len(marked):
            legend += axes.plot(
                *marked.T, marker, color=colour, mec="white", ms=11, label=label, zorder=4
            )
    # An end that is off the map stays in view, since that is what went wrong.
    seen = np.vstack([np.transpose([axes.get_xlim(), axes.get_ylim()]), points])
    save_figure(axes, file, title, legend, seen)
