"""A picture and an animation of a demo's trips."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from PIL import Image

from astar_planner.base.geometry import Pose, corners
from astar_planner.demo.mission import Moment, TripLog
from astar_planner.demo.models import Model
from astar_planner.demo.places import Places
from astar_planner.demo.world import Box
from astar_planner.plotting.drawing import (
    GOAL_COLOUR,
    PATH_COLOUR,
    ROUTE_COLOUR,
    START_COLOUR,
    draw_map,
    draw_outlines,
)

BOX_COLOUR = "#96551d"
PERSON_COLOUR = "#e08a00"
OTHER_COLOUR = "#5b6470"
SCAN_COLOUR = "#ff2d95"
MARGIN = 8.0  # m of map shown round the trips
FRAMES = 180
FRAME_TIME = 100  # ms

_GOAL_STYLE: dict[str, Any] = {"color": GOAL_COLOUR, "marker": "*", "ms": 14, "ls": ""}


def save_picture(places: Places, trips: Sequence[TripLog], file: Path) -> None:
    """Every trip on one map: the first plan, the track that was driven, and any box."""
    figure, axes, handles = _map_figure(places, trips, dpi=120)
    labelled: dict[str, Artist] = {}
    for number, trip in enumerate(trips, 1):
        for path in trip.paths[:1]:
            (labelled["first plan"],) = axes.plot(*path[:, :2].T, "--", color=ROUTE_COLOUR, lw=1.3)
        (labelled["driven"],) = axes.plot(*trip.track.T, color=PATH_COLOUR, lw=2)
        (labelled["goal"],) = axes.plot(*trip.goal[:2], **_GOAL_STYLE, zorder=3)
        axes.annotate(str(number), trip.goal[:2], (7, 5), textcoords="offset points", weight="bold")
        if not places.model.radius:
            poses = np.array([moment.pose for moment in trip.moments])
            labelled["the robot"] = draw_outlines(axes, tuple(places.model.outline), poses)
        if trip.box:
            labelled["box that only the lidar sees"] = axes.add_patch(_box_patch(trip.box))
    for walk in np.swapaxes([[(p.x, p.y) for p in m.people] for m in trips[0].moments], 0, 1):
        (labelled["a person's walk"],) = axes.plot(*walk.T, color=PERSON_COLOUR, lw=4, alpha=0.7)
    others = [[pose[:2] for pose, _ in m.others] for trip in trips for m in trip.moments]
    for track in np.swapaxes(others, 0, 1):
        (labelled["other robots"],) = axes.plot(*track.T, color=OTHER_COLOUR, lw=1)
    (labelled["start"],) = axes.plot(*places.start[:2], "o", color=START_COLOUR, ms=9)
    for label, artist in labelled.items():
        artist.set_label(label)
    axes.legend(
        handles=[*labelled.values(), *handles],
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
    )
    figure.savefig(file, bbox_inches="tight")


def save_animation(places: Places, trips: Sequence[TripLog], file: Path) -> None:
    """The trips as a GIF. The map is drawn once, and only what moves is drawn again."""
    figure, axes, _ = _map_figure(places, trips, dpi=90)
    axes.set_axis_off()
    axes.set_position((0, 0.05, 1, 0.95))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    moments = [(trip, moment) for trip in trips for moment in trip.moments]
    frames = []
    for trip, moment in moments[:: math.ceil(len(moments) / FRAMES)]:
        canvas.restore_region(background)
        for artist in _draw_moment(axes, places.model, trip, moment):
            axes.draw_artist(artist)
            artist.remove()
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))

    # One palette for all frames keeps the map from flickering, so that it is stored only once.
    samples = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::10]]))
    palette = samples.quantize(127, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(file, save_all=True, append_images=rest, duration=FRAME_TIME, loop=0)


def _map_figure(
    places: Places, trips: Sequence[TripLog], dpi: int
) -> tuple[Figure, Axes, list[Artist]]:
    """The part of the map that the trips cross, and its legend entries."""
    figure = Figure(dpi=dpi)
    axes = figure.add_subplot()
    handles = draw_map(axes, places.grid, places.costmap)
    visited = np.vstack([points for trip in trips for points in (trip.track, trip.goal[:2])])
    map_low, map_high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    low = np.maximum(visited.min(axis=0) - MARGIN, map_low)
    high = np.minimum(visited.max(axis=0) + MARGIN, map_high)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    width, height = np.maximum(9 * (high - low) / (high - low).max(), (6, 3))
    figure.set_size_inches(width, height / 0.95)
    return figure, axes, handles


def _draw_moment(axes: Axes, model: Model, trip: TripLog, moment: Moment) -> list[Artist]:
    others: list[Artist] = []
    for pose, path in moment.others:
        others += axes.plot(*path[:, :2].T, color=OTHER_COLOUR, lw=2)
        others += _draw_robot(axes, model, pose, OTHER_COLOUR)
    caption = f"{moment.time:4.0f} s   {moment.status}"
    return [
        *(axes.add_patch(_box_patch(box)) for box in moment.boxes),
        *(
            axes.add_patch(Circle((each.x, each.y), each.radius, color=PERSON_COLOUR, zorder=3))
            for each in moment.people
        ),
        *axes.plot(*moment.returns().T, ".", color=SCAN_COLOUR, ms=2.5),
        *axes.plot(*moment.path[:, :2].T, color=PATH_COLOUR, lw=2),
        *axes.plot(*trip.goal[:2], **_GOAL_STYLE),
        *others,
        *_draw_robot(axes, model, moment.pose, START_COLOUR),
        axes.text(0.02, 0.018, caption, transform=axes.figure.transFigure, parse_math=False),
    ]


def _draw_robot(axes: Axes, model: Model, pose: Pose, colour: str) -> list[Artist]:
    x, y, yaw = pose
    ahead = model.radius + model.ahead
    nose = [x, x + ahead * math.cos(yaw)], [y, y + ahead * math.sin(yaw)]
    body = corners(tuple(model.outline)) * np.exp(1j * yaw) + complex(x, y)
    return [
        *axes.fill(body.real, body.imag, color=colour, lw=2),
        *axes.plot(*nose, color="white", lw=1.5),
    ]


def _box_patch(box: Box) -> Rectangle:
    corner = box.x - box.size / 2, box.y - box.size / 2
    return Rectangle(corner, box.size, box.size, color=BOX_COLOUR, zorder=3)
