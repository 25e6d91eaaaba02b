"""Read the image half of a map_server map as 8-bit grey, however an editor saved it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from astar_planner.maps.grid import check_size

_PILLOW_LIMIT_LOCK = threading.Lock()


def read_image(file: Path) -> tuple[Image.Image, NDArray[np.bool_] | None]:
    """Return the grey image, and which pixels are not fully opaque (None if none can be).

    Raises OSError if the file cannot be opened, and ValueError for anything wrong inside it.
    """
    with file.open("rb") as stream, _without_pillows_size_limit():
        try:
            image = Image.open(stream)
            check_size(*image.size)  # only the header has been read so far
            image.load()
            return _grey_and_transparent(image)
        except UnidentifiedImageError as error:
            raise ValueError(f"image {file}: not a PGM, PNG or other known format") from error
        except (OSError, SyntaxError) as error:  # Pillow's words for a damaged file
            raise ValueError(f"image {file}: truncated or damaged: {error}") from error
        except ValueError as error:
            raise ValueError(f"image {file}: {error}") from error


def _grey_and_transparent(image: Image.Image) -> tuple[Image.Image, NDArray[np.bool_] | None]:
    if image.mode == "F":
        raise ValueError("floating-point pixels are not supported; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        # Pillow's own conversion would clip 16 bits at 255 instead of scaling them.
        deep = np.asarray(image)
        if deep.min() < 0 or deep.max() > 65535:
            raise ValueError("32-bit pixels are not supported; save it with 8 or 16 bits")
        key = image.info.get("transparency")
        return Image.fromarray((deep // 257).astype(np.uint8)), None if key is None else deep == key

    if "transparency" in image.info or image.mode == "PA":
        image = image.convert("RGBA")
    transparent = np.asarray(image.getchannel("A")) < 255 if image.mode in ("LA", "RGBA") else None
    return image if image.mode == "L" else image.convert("L"), transparent


@contextmanager
def _without_pillows_size_limit() -> Iterator[None]:
    """Pillow objects to images of 89 M pixels and more; `check_size` holds our larger limit."""
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit
