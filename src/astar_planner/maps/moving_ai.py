"""Read the Moving AI Lab's grid benchmark format (movingai.com/benchmarks/formats.html)."""

import codecs
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from astar_planner.maps.grid import check_size

_PASSABLE = b".GS"  # ground, and swamp, which may be entered from it
_BLOCKED = b"@OTW"  # out of bounds, trees, and water, which may not
_OCCUPANCY = bytes.maketrans(_PASSABLE + _BLOCKED, bytes([0] * 3 + [100] * 4))
_HEADER = re.compile(rb"\s*type\s+octile\s+height\s+(\d+)\s+width\s+(\d+)\s+map\s", re.IGNORECASE)
_MAX_HEADER_BYTES = 256
_MAX_PADDING_BYTES = 256  # white space round one row


def read_moving_ai(file: Path) -> NDArray[np.int8]:
    """Occupancy indexed [row, column], with the file's first line of cells as row 0."""
    with file.open("rb") as stream:
        opening = stream.read(_MAX_HEADER_BYTES).removeprefix(codecs.BOM_UTF8)
        header = _HEADER.match(opening)
        if header is None:
            raise ValueError("the header must be the lines: type octile, height N, width N, map")
        height, width = int(header[1]), int(header[2])
        check_size(width, height)
        body = opening[header.end() :] + stream.read((width + _MAX_PADDING_BYTES) * height)

    rows = body.split(maxsplit=height)
    if len(rows) != height:
        found = "more" if len(rows) > height else len(rows)
        raise ValueError(f"height is {height}, but the map has {found} rows")
    for index, row in enumerate(rows):
        if len(row) != width:
            raise ValueError(f"width is {width}, but row {index} has {len(row)} cells")
        if strange := row.translate(None, _PASSABLE + _BLOCKED):
            raise ValueError(f"row {index} has the unknown terrain {chr(strange[0])!r}")
    return np.frombuffer(b"".join(rows).translate(_OCCUPANCY), np.int8).reshape(height, width)
