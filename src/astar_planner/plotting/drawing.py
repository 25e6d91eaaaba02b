"""How a map looks, in every picture that the project draws."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.patches import Polygon as PolygonPatch
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, corners
from astar_planner.footprint import Polygon
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import INSCRIBED, LETHAL, UNKNOWN
from astar_planner.maps.zones import Zone
from astar_planner.settings import Settings

FLOOR_COLOUR = "#ffffff"
COST_COLOUR = "#f8d9a6"
TOO_NEAR_COLOUR = "#e9b184"
OBSTACLE_COLOUR = "#23272e"
UNKNOWN_COLOUR = "#b9bec6"
EXPANDED_COLOUR = "#a9d8f0"
ROUTE_COLOUR = "#7a3fb5"
PATH_COLOUR = "#0b5cd5"
START_COLOUR = "#14984a"
GOAL_COLOUR = "#d62839"

ZONE_COLOURS = {"keepout": "#d62020", "slow": "#2f7fd6", "free": "#14984a"}

MAX_DRAWN_SIDE = 1200  # pixels; about what a figure can show


def map_image(
    grid: Grid,
    costmap: NDArray[np.uint8] | None = None,
    expanded: NDArray[np.bool_] | None = None,
    step: int = 1,
) -> NDArray[np.uint8]:
    """RGB pixels, row 0 at the grid's origin, each standing for `step` by `step` cells.

    A pixel shows the worst of its cells, so that a thin wall never vanishes.
    """
    if costmap is None:
        costmap = (grid.data >= Settings.occupied_threshold) * np.uint8(LETHAL)
    # An obstacle outranks an unknown cell in a pixel, so the two swap places while shrinking.
    rank = np.arange(256, dtype=np.uint8)
    rank[[LETHAL, UNKNOWN]] = UNKNOWN, LETHAL
    cost = rank[_shrink(rank[costmap], step)]
    cost[_shrink(grid.data < 0, step) & (cost < INSCRIBED)] = UNKNOWN

    colours = np.empty((256, 3))
    colours[:INSCRIBED] = np.linspace(to_rgb(FLOOR_COLOUR), to_rgb(COST_COLOUR), INSCRIBED)
    colours[INSCRIBED] = to_rgb(TOO_NEAR_COLOUR)
    colours[LETHAL] = to_rgb(OBSTACLE_COLOUR)
    colours[UNKNOWN] = to_rgb(UNKNOWN_COLOUR)
    image = (255 * colours).round().astype(np.uint8)[cost]
    if expanded is not None:
        tinted = _shrink(expanded, step) & (cost != LETHAL)
        image[tinted] = (255 * colours * to_rgb(EXPANDED_COLOUR)).round()[cost[tinted]]
    return image


def draw_map(
    axes: Axes,
    grid: Grid,
    costmap: NDArray[np.uint8] | None = None,
    expanded: NDArray[np.bool_] | None = None,
    inflated: bool = True,
) -> list[Artist]:
    """Draw the map on axes in metres in the map's frame, and return its legend entries."""
    step = math.ceil(max(grid.data.shape) / MAX_DRAWN_SIDE)
    image = map_image(grid, costmap, expanded, step)
    x, y, yaw = grid.origin
    to_metres = Affine2D().scale(grid.resolution).rotate(yaw).translate(x, y)
    axes.imshow(
        image,
        origin="lower",
        extent=(0, image.shape[1] * step, 0, image.shape[0] * step),
        transform=to_metres + axes.transData,
    )
    corners = grid.to_world([(0, 0), (grid.width, 0), (0, grid.height), (grid.width, grid.height)])
    low, high = corners.min(axis=0), corners.max(axis=0)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="x (m)", ylabel="y (m)")
    axes.set_facecolor("#e6e8eb")  # beyond the edges of a turned map
    axes.ticklabel_format(useOffset=False, style="plain")  # UTM coordinates stay readable

    entries = [
        ("obstacle", OBSTACLE_COLOUR, True),
        ("unknown", UNKNOWN_COLOUR, grid.data.min() < 0),
        ("within the robot's radius", TOO_NEAR_COLOUR, inflated and costmap is not None),
        ("inflation cost", COST_COLOUR, inflated and costmap is not None),
        ("expanded cells", EXPANDED_COLOUR, expanded is not None),
    ]
    return [Patch(facecolor=colour, label=label) for label, colour, shown in entries if shown]


def draw_outlines(axes: Axes, footprint: Polygon, poses: Points) -> Artist:
    """Draw the robot at both ends, and wherever it has moved by most of its length."""
    outline = corners(footprint)
    placed = outline * np.exp(1j * poses[:, 2:]) + (poses[:, :1] + 1j * poses[:, 1:2])
    moved = np.append(0, np.abs(np.diff(placed, axis=0)).max(axis=1).cumsum())
    _, shown = np.unique(moved // (0.7 * np.ptp(outline.real)), return_index=True)
    for index in shown:
        axes.fill(placed[index].real, placed[index].imag, fc="none", ec=PATH_COLOUR, lw=0.6)
    for index, colour in ((0, START_COLOUR), (-1, GOAL_COLOUR)):
        axes.fill(placed[index].real, placed[index].imag, color=colour, alpha=0.35, zorder=3)
    return Patch(facecolor="none", edgecolor=PATH_COLOUR, label="footprint")


def _shrink(values: NDArray, step: int) -> NDArray:
    """The largest value of each `step` by `step` block."""
    for _ in range(2):
        largest = values[::step].copy(order="K")
        for offset in range(1, step):
            rows = values[offset::step]
            np.maximum(largest[: len(rows)], rows, out=largest[: len(rows)])
        values = largest.T
    return values


def draw_zones(axes: Axes, zones: Iterable[Zone]) -> list[Artist]:
    """Outline each zone in the colour of its kind, and return the legend's entries."""
    legend: dict[str, Artist] = {}
    for zone in zones:
        for ring in zone.rings:
            points, colour = np.column_stack([ring.real, ring.imag]), ZONE_COLOURS[zone.kind]
            patch = PolygonPatch(points, fill=False, ec=colour, lw=1.5, label=f"{zone.kind} zone")
            legend[zone.kind] = axes.add_patch(patch)
    return list(legend.values())
