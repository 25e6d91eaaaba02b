"""The picture that `astar-planner lanes` and `check` save."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from astar_planner.base.geometry import ComplexPoints, as_complex, as_points
from astar_planner.layout.check import (
    DOES_NOT_FIT,
    TOO_NARROW,
    UNREACHABLE,
    Finding,
    in_centimetres,
)
from astar_planner.maps.inflation import LETHAL
from astar_planner.maps.layers import Layers
from astar_planner.maps.obstacles import Obstacles
from astar_planner.maps.zones import Zones, zones_of
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.plotting.drawing import (
    GOAL_COLOUR,
    PATH_COLOUR,
    ROUTE_COLOUR,
    START_COLOUR,
    draw_map,
    draw_zones,
)
from astar_planner.plotting.figures import literal, new_axes, save_figure

TWO_WAY_COLOUR = "#c98a00"
SHORTEST_WITH_ARROW = 1.0  # m
MOST_LABELS = 60
LABEL = {"textcoords": "offset points", "fontsize": 8, "zorder": 6}
BACKING = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}


def save_site_plot(
    file: Path, title: str, layers: Layers, lanes: Lanes, findings: Sequence[Finding] = ()
) -> None:
    axes, graph, cost = new_axes(), lanes.graph, Obstacles(layers.without_kind(Zones)).cost
    legend = draw_map(axes, layers.grid, cost, inflated=False)
    legend += draw_zones(axes, zones_of(layers))
    arrows = lanes.arrows()[~graph.two_way & (graph.spans >= SHORTEST_WITH_ARROW)].reshape(-1, 2)
    one_way = np.vstack([lanes.ends[~graph.two_way], arrows])
    legend += _lines(axes, one_way, "one-way lane", PATH_COLOUR, 1)
    legend += _lines(axes, lanes.ends[graph.two_way], "two-way lane", TWO_WAY_COLOUR, 1.3)

    faulty = {each.subject for each in findings if each.kind in (DOES_NOT_FIT, UNREACHABLE)}
    for label, marker, colour, is_faulty in (
        ("station", "o", START_COLOUR, False),
        ("station that is unfit or cut off", "X", GOAL_COLOUR, True),
    ):
        places = [p[:2] for name, p in graph.stations.items() if (name in faulty) == is_faulty]
        if places:
            style = {"color": colour, "mec": "white", "ms": 9, "label": label, "zorder": 5}
            legend += axes.plot(*np.transpose(places), marker, **style)  # type: ignore[arg-type]
    for name, place in [*graph.stations.items()][:MOST_LABELS]:
        _label(axes, name, (place[0], place[1]), (6, 6), "black")

    narrow = [each for each in findings if each.kind == TOO_NARROW]
    loose = [each for each in findings if each.kind not in (DOES_NOT_FIT, UNREACHABLE, TOO_NARROW)]
    for label, colour, found in (
        ("leads nowhere, or has no way in", ROUTE_COLOUR, loose),
        ("too narrow", GOAL_COLOUR, narrow),
    ):
        chosen = np.isin(lanes.ids, [each.subject for each in found])
        legend += _lines(axes, lanes.ends[chosen], label, colour, 2.5)
    lacks = {(round(f.x, 1), round(f.y, 1)): f for f in findings if f.short_by is not None}
    for each in [*lacks.values()][:MOST_LABELS]:
        axes.plot(each.x, each.y, "o", mfc="none", mec=GOAL_COLOUR, ms=16, zorder=5)
        _label(axes, in_centimetres(each.short_by or 0), (each.x, each.y), (9, -13), GOAL_COLOUR)

    # A SLAM map is often mostly unknown, so the view keeps to the floor and the lanes.
    rows, columns = (np.flatnonzero((cost < LETHAL).any(axis=axis)) for axis in (1, 0))
    box = [(x, y) for x in (*columns[:1], *columns[-1:] + 1) for y in (*rows[:1], *rows[-1:] + 1)]
    floor = as_complex(layers.grid.to_world(np.reshape(box, (-1, 2))))
    save_figure(axes, file, title, legend, as_points(np.r_[floor, lanes.ends.ravel()]))


def _lines(axes: Axes, ends: ComplexPoints, label: str, colour: str, width: float) -> list[Artist]:
    lines = LineCollection(list(as_points(ends)), colors=colour, lw=width, label=label)
    return [axes.add_collection(lines)] if len(ends) else []


def _label(
    axes: Axes, text: str, at: tuple[float, float], offset: tuple[int, int], colour: str
) -> None:
    axes.annotate(literal(text), at, offset, color=colour, bbox=BACKING, **LABEL)  # type: ignore[arg-type]
