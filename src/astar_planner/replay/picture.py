"""The picture of the moment at which a hold-up began. Needs matplotlib."""

import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from astar_planner.base.geometry import Points, Pose, corners
from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import Keepout, Marks
from astar_planner.maps.zones import zones_of
from astar_planner.plotting import drawing
from astar_planner.replay.player import Player
from astar_planner.replay.tally import Episode
from astar_planner.sensing import from_ros
from astar_planner.sensing.transform_tree import TransformError
from astar_planner.settings import Settings

REACH, MARGIN = 10.0, 2.5  # m of the path that are in view, and m round them
PLACE = re.compile(r"\((-?\d+\.\d+), (-?\d+\.\d+)\)")
RETURN_COLOUR = "#f08c00"


def save_picture(file: Path, player: Player, episode: Episode) -> None:
    layers, path = player.server.world.layers, player.tally.whole_path[:, :2]
    ends = np.array([episode.pose[:2], (episode.goal or episode.pose)[:2]])
    seen = np.vstack([ends, path])
    seen = seen[np.hypot(*(seen - ends[0]).T) <= REACH]
    # An explanation ends with the place that is to blame.
    seen = np.vstack([seen, *np.array(PLACE.findall(episode.explanation)[-1:], float)])
    low, high = seen.min(axis=0) - MARGIN, seen.max(axis=0) + MARGIN

    figure = Figure(figsize=(8, 8))
    axes = figure.add_axes((0, 0, 1, 1))
    legend = drawing.draw_map(axes, _cropped(layers.grid, (low + high) / 2, max(high - low) / 2))
    legend += drawing.draw_zones(axes, zones_of(layers))
    for keepout in layers.of_kind(Keepout):
        rows, columns = np.nonzero(keepout.mask.data >= keepout.lowest_wall(layers.settings))
        cells = keepout.mask.to_world(np.column_stack([columns, rows]) + 0.5)
        legend += axes.plot(*cells.T, "s", ms=2, color=drawing.TOO_NEAR_COLOUR, label="keepout")
    route = np.array([each.pose[:2] for each in player.route.known])
    marks = [each.points for each in layers.of_kind(Marks)]
    for label, points, style, colour, size in (
        ("where it drove next", route, "--", drawing.START_COLOUR, 0),
        ("last whole path", path, "-", drawing.PATH_COLOUR, 0),
        ("marks", np.vstack([ends[:0], *marks]), "s", drawing.GOAL_COLOUR, 4),
        ("last scan", _returns(player), ".", RETURN_COLOUR, 2.5),
        ("goal", ends[1 : 2 if episode.goal else 1], "X", drawing.ROUTE_COLOUR, 11),
    ):
        if len(points):
            legend += axes.plot(*points.T, style, color=colour, ms=size, label=label)
    legend.append(_draw_robot(axes, layers.settings, episode.pose))

    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    title = textwrap.fill(
        f"{episode.start:.1f} s, {episode.status}: {episode.explanation}", 115, max_lines=5
    )
    # A frame's name is not a formula.
    axes.set_title(title.replace("$", r"\$"), loc="left", fontsize="medium")
    axes.legend(handles=legend, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    figure.savefig(file, dpi=100, bbox_inches="tight")
    figure.clear()  # or its images wait for the garbage collector


def _cropped(grid: Grid, middle: Points, half: float) -> Grid:
    """The cells in view, so that each shows however large the map is."""
    size, reach = (grid.width, grid.height), 1.5 * half / grid.resolution
    centre = grid.to_cells(middle)
    first = np.clip(centre - reach, 0, np.subtract(size, 1)).astype(int)
    last = np.clip(centre + reach, first + 1, size).astype(int)
    origin = (*grid.to_world(first), grid.origin[2])
    return Grid(grid.data[first[1] : last[1], first[0] : last[0]], grid.resolution, origin)


def _returns(player: Player) -> Points:
    world, found = player.server.world, [np.empty((0, 3))]
    for scan in player.scans.values():
        with suppress(TransformError):
            placement = player.localisation.placement(
                world.frame, world.configuration.sensing.base_frame
            )
            frame = from_ros.frame_name(scan.header.frame_id)
            sensor = placement.of(frame, from_ros.seconds(scan.header.stamp))
            (beams,) = np.nonzero((scan.ranges > scan.range_min) & (scan.ranges < scan.range_max))
            ends = scan.ranges[beams] * np.exp(1j * (scan.angle_min + beams * scan.angle_increment))
            found.append(sensor.apply(np.column_stack([ends.real, ends.imag, 0 * ends.real])))
    return np.vstack(found)[:, :2]


def _draw_robot(axes: Axes, settings: Settings, pose: Pose) -> Artist:
    place, facing = complex(*pose[:2]), np.exp(1j * pose[2])
    nose = place + facing * max(settings.outer_radius, 0.2)
    axes.plot([place.real, nose.real], [place.imag, nose.imag], color="black", zorder=5)
    style: dict[str, Any] = {
        "color": drawing.START_COLOUR,
        "alpha": 0.6,
        "label": "robot",
        "zorder": 4,
    }
    if settings.footprint:
        outline = place + corners(settings.footprint) * facing
        return axes.fill(outline.real, outline.imag, **style)[0]
    return axes.add_patch(Circle(pose[:2], settings.outer_radius, **style))
