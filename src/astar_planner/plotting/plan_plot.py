"""The picture that `astar-planner plan --plot` saves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection

from astar_planner.maps.zones import zones_of
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.plan import Plan
from astar_planner.planning.planner import Planner
from astar_planner.plotting.drawing import (
    PATH_COLOUR,
    ROUTE_COLOUR,
    draw_map,
    draw_outlines,
    draw_zones,
)
from astar_planner.plotting.figures import new_axes, save_trip


def save_plot(
    file: Path, title: str, planner: Planner, stops: Sequence[Sequence[float]], plan: Plan | None
) -> None:
    """Draw the map, the search and the plan, if any. `stops` are start, waypoints and goal."""
    axes, grid = new_axes(), planner.grid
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
    save_trip(axes, file, title, legend, stops)
