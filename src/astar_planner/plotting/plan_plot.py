"""The picture that `astar-planner plan --plot` saves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from astar_planner.maps.zones import zones_of
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner
from astar_planner.plotting.drawing import (
    GOAL_COLOUR,
    PATH_COLOUR,
    ROUTE_COLOUR,
    START_COLOUR,
    draw_map,
    draw_outlines,
    draw_zones,
)

_MAP_INCHES = 9.0  # the map's longer side
_DOTS_PER_INCH = 135


def save_plot(
    file: Path, title: str, planner: Planner, stops: Sequence[Sequence[float]], plan: Plan | None
) -> None:
    """Draw the map, the search and the plan, if any. `stops` are start, waypoints and goal."""
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    grid = planner.grid
    legend = draw_map(axes, grid, planner.costmap, planner.expanded())
    legend += draw_zones(axes, zones_of(planner.layers))
    for lanes in planner.layers.of_kind(Lanes):
        closed = lanes.closed(planner.settings)
        for label, chosen, colour in (
            ("lane", ~closed, "#c98a00"),
            ("closed lane", closed, "#d62020"),
        ):
            if chosen.any():
                lines = lanes.arrows()[chosen].view(np.float64).reshape(-1, 2, 2)
                legend.append(
                    axes.add_collection(
                        LineCollection(list(lines), colors=colour, lw=0.9, label=label)
                    )
                )
    if plan is not None:
        route = grid.to_world(plan.cells + 0.5)
        legend += axes.plot(
            *route.T, color=ROUTE_COLOUR, lw=1, ls="--", label="grid route", zorder=3
        )
        legend += axes.plot(*plan.poses[:, :2].T, color=PATH_COLOUR, lw=2, label="path")
        if planner.settings.footprint:
            legend.append(draw_outlines(axes, planner.settings.footprint, plan.poses))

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
    margin = 0.02 * np.ptp(seen, axis=0).max()
    low, high = seen.min(axis=0) - margin, seen.max(axis=0) + margin
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_title(title.replace("$", r"\$"))  # a file's name is not a formula
    axes.legend(handles=legend, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    figure.set_size_inches(_MAP_INCHES, _MAP_INCHES)
    figure.savefig(file, dpi=_DOTS_PER_INCH, bbox_inches="tight")
