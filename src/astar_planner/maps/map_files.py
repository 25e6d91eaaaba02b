"""Load a map_server map by the rules of Jazzy's map_server, or a Moving AI benchmark map."""

import os
import warnings
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray

from astar_planner.maps.grid import Grid
from astar_planner.maps.map_yaml import MapDescription, read_description
from astar_planner.maps.moving_ai import read_moving_ai

SAVED_UNKNOWN_GREY = 205  # what map_saver writes for an unknown cell


def load_map(path: str | os.PathLike[str]) -> Grid:
    """Read a map_server YAML with its image, or a Moving AI `.map` (1 m cells, first line row 0).

    Raises ValueError, in one line that names the file and the field, for content that is wrong or
    past a limit, and OSError for a file that cannot be opened. Doubtful content gives a warning.
    """
    file = Path(os.path.expanduser(path))
    doubts: list[str] = []
    try:
        if file.suffix.lower() == ".map":
            grid = Grid(read_moving_ai(file), resolution=1.0)
        else:
            grid = _load_map_server_map(file, doubts)
    except ValueError as error:
        raise ValueError(f"{file}: {' '.join(str(error).split())}") from error
    for doubt in doubts:
        warnings.warn(f"{file}: {doubt}", stacklevel=2)
    return grid


def save_map(file: Path, grid: Grid) -> Path:
    """Write that YAML and a PNG beside it, from which `load_map` gives exactly this grid."""
    from PIL import Image  # not sooner: it takes 4 MB, and most nodes never need it

    values = grid.data[::-1].view(np.uint8)
    image = Image.fromarray(np.ascontiguousarray(values))
    is_trinary = {0, 100, 255} >= {value for _, value in image.getcolors() or ()}
    if is_trinary:  # the greys of map_saver, which people can look at
        image = image.point([{0: 254, 100: 0}.get(n, SAVED_UNKNOWN_GREY) for n in range(256)])
    image.save(file.with_suffix(".png"), compress_level=1)
    description = {
        "image": file.with_suffix(".png").name,
        "mode": "trinary" if is_trinary else "raw",
        "resolution": grid.resolution,
        "origin": grid.origin,
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    file.write_text(yaml.safe_dump(description, default_flow_style=None, sort_keys=False))
    return file


def _load_map_server_map(file: Path, doubts: list[str]) -> Grid:
    from astar_planner.maps.map_image import read_image  # which loads Pillow

    description = read_description(file, doubts)
    try:
        grey, transparent, rescaled = read_image(description.image)
    except OSError as error:
        raise OSError(error.errno, f"{file}: image: {error.strerror}", error.filename) from error

    table = _occupancy_by_grey(description)
    if description.mode == "trinary" and not description.negate:
        # Humble's saver writes free_thresh 0.25, by which its own unknown would be free floor.
        saved_unknown = table[SAVED_UNKNOWN_GREY - rescaled : SAVED_UNKNOWN_GREY + rescaled + 1]
        saved_unknown[saved_unknown == 0] = -1
    occupancy = np.asarray(grey.point(table.view(np.uint8).tolist())).view(np.int8)
    if transparent is not None and description.mode != "raw":
        occupancy = np.where(transparent, np.int8(-1), occupancy)

    # An image starts at its top row, and a grid at its origin.
    return Grid(occupancy[::-1], description.resolution, description.origin)


def _occupancy_by_grey(description: MapDescription) -> NDArray[np.int8]:
    """The OccupancyGrid value of each of the 256 grey levels."""
    grey = np.arange(256)
    if description.mode == "raw":
        return np.where(grey <= 100, grey, -1).astype(np.int8)

    # map_server works in float32, which decides the greys that lie on a threshold.
    shade = grey.astype(np.float32) / np.float32(255)
    probability = shade if description.negate else np.float32(1) - shade
    free, occupied = np.float32(description.free_thresh), np.float32(description.occupied_thresh)
    table = np.full(256, -1, np.int8)
    table[probability >= occupied] = 100
    table[probability <= free] = 0
    if description.mode == "scale":
        between = (probability > free) & (probability < occupied)
        span = np.float32(description.occupied_thresh - description.free_thresh)
        percent = (probability[between] - free) / span * np.float32(100)
        table[between] = np.floor(percent.astype(float) + 0.5)  # halves round up, as in C++
    return table
