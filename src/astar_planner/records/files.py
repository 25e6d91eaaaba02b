"""Writes one failure as ordinary files, with the command that reads them."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import numpy as np
import yaml

from astar_planner.maps.grid import Grid
from astar_planner.maps.layers import ExtraCost, Keepout, Layers, Marks
from astar_planner.maps.map_files import save_map
from astar_planner.maps.zones import Zones
from astar_planner.navigation.failure import Failure
from astar_planner.planning.lanes.overlay import Lanes

FORMAT = 1  # the command of every earlier format must go on working
SCRIPT_HEAD = """\
#!/bin/sh
cd "$(dirname "$0")" || exit
# A ROS workspace keeps the command beside the nodes, and not on PATH.
PATH=$PATH:$(echo "$AMENT_PREFIX_PATH:" | sed 's#:#/lib/astar_planner:#g; s#:$##')
"""


def write_record(folder: Path, failure: Failure, time: str) -> None:
    """No text of a user's enters the command: only numbers, and names that are made here."""
    layers, start, (*waypoints, goal) = failure.layers, failure.start, failure.goals
    save_map(folder / "map.yaml", layers.grid)
    _write_settings(folder / "params.yaml", failure)
    words: list[object] = ["astar-planner", "plan", "map.yaml", "--params", "params.yaml"]
    for option, file in _write_overlays(folder, layers):
        words += [option, file.name]
    words += ["--start", *start[:2], "--start-yaw", start[2]]
    for waypoint in waypoints:
        words += ["--via-pose", *waypoint]
    words += ["--goal", *goal[:2], "--yaw", goal[2]]
    command = shlex.join(map(str, words))

    (folder / "repeat.sh").write_text(f"{SCRIPT_HEAD}{command}\n")
    summary = {
        "format": FORMAT,
        "time": time,
        "reason": failure.reason,
        "explanation": failure.explanation,
        "start": start,
        "goals": failure.goals,
        "command": command,
    }
    (folder / "failure.json").write_text(json.dumps(summary, indent=1) + "\n")


def _write_settings(file: Path, failure: Failure) -> None:
    settings = failure.layers.settings
    values = {each.name: getattr(settings, each.name) for each in fields(settings)}
    # ROS has no nested lists, and cannot type an empty one.
    values["footprint"] = json.dumps(settings.footprint) if settings.footprint else ""
    if failure.tolerance is not None:
        values["tolerance"] = float(failure.tolerance)
    given = {name: value for name, value in values.items() if value != ()}
    file.write_text(yaml.safe_dump({"/**": {"ros__parameters": given}}, sort_keys=False))


def _write_overlays(folder: Path, layers: Layers) -> Iterator[tuple[str, Path]]:
    """Gives each file with the option that reads it."""
    for number, overlay in enumerate(layers.overlays, 1):
        stem = folder / re.sub(
            r"[\W_]+", "_", f"{number} {overlay.name:.60}", flags=re.ASCII
        ).strip("_")
        if isinstance(overlay, Marks) and len(overlay.points):
            np.savetxt(
                file := stem.with_suffix(".csv"),
                overlay.points,
                "%s",
                ",",
                header="x,y",
                comments="",
            )
            yield "--marks", file
        elif isinstance(overlay, ExtraCost):
            yield "--costs", save_map(stem.with_suffix(".yaml"), overlay.grid)
        elif isinstance(overlay, Keepout):
            yield from _write_keepout(stem, overlay)
        elif isinstance(overlay, Lanes | Zones):
            (file := stem.with_suffix(".geojson")).write_bytes(overlay.source)
            yield f"--{overlay.name}", file


def _write_keepout(stem: Path, keepout: Keepout) -> Iterator[tuple[str, Path]]:
    mask = keepout.mask
    if keepout.threshold is not None:
        # `--keepout` goes by occupied_threshold, so values below the mask's own become costs.
        walls = mask.data >= keepout.threshold
        if (mask.data[~walls] > 0).any():
            yield "--costs", save_map(Path(f"{stem}_costs.yaml"), mask)
        mask = Grid(walls, mask.resolution, mask.origin)
    yield "--keepout", save_map(stem.with_suffix(".yaml"), mask)
