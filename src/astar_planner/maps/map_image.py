"""Read the image half of a map_server map as 8-bit grey, however an editor saved it."""

import io
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from astar_planner.maps.grid import check_size

_PILLOW_LIMIT_LOCK = threading.Lock()
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_PNM_NUMBER = rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)"
# The kind, the width, the height and, unless it has one bit a pixel, the value of white.
_PNM_HEADER = re.compile(rb"P(?:(4)|([2356]))%s%s(?(2)%s)\s" % ((_PNM_NUMBER,) * 3))
_MAX_PNM_HEADER_BYTES = 1 << 16


class GreyImage(NamedTuple):
    grey: Image.Image
    transparent: NDArray[np.bool_] | None  # the pixels that are not fully opaque, if any can be
    rescaled: bool  # white is not 255 in the file, so a grey may be one level off


def read_image(file: Path) -> GreyImage:
    """Raises OSError if the file cannot be opened, and ValueError for anything wrong inside it."""
    with file.open("rb") as stream, _without_pillows_size_limit():
        try:
            opening = stream.read(_MAX_PNM_HEADER_BYTES)
            header = _PNM_HEADER.match(opening)
            pixels: BinaryIO = stream
            if opening.startswith(_PNG_SIGNATURE):
                pixels = _png_without_metadata(stream)
            elif header:
                pixels = _pnm_with_exact_header(stream, header)
            image = Image.open(pixels)
            check_size(*image.size)  # nothing has been unpacked so far
            image.load()
            white = int(header[5] or 255) if header else 255
            return GreyImage(*_grey_and_transparent(image), white != 255 or image.mode[0] == "I")
        except UnidentifiedImageError as error:
            raise ValueError(f"image {file}: not a PGM, PNG or other known format") from error
        except (OSError, SyntaxError) as error:  # Pillow's words for a damaged file
            raise ValueError(f"image {file}: truncated or damaged: {error}") from error
        except ValueError as error:
            raise ValueError(f"image {file}: {error}") from error


def _png_without_metadata(stream: BinaryIO) -> BinaryIO:
    """Pillow refuses metadata that is large or damaged, though no pixel depends on it."""
    stream.seek(len(_PNG_SIGNATURE))
    kept, kind = [_PNG_SIGNATURE], b""
    while kind != b"IEND" and len(head := stream.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if kind in _PNG_PIXEL_CHUNKS:
            kept += head, stream.read(length + 4)
        else:
            stream.seek(length + 4, io.SEEK_CUR)
    return io.BytesIO(b"".join(kept))


def _pnm_with_exact_header(stream: BinaryIO, header: re.Match[bytes]) -> BinaryIO:
    """One byte of white space ends a binary header. Any more, as in CRLF, would become pixels."""
    kind, width, height = header[1] or header[2], int(header[3]), int(header[4])
    sample = 2 if int(header[5] or 1) > 255 else 1
    row = {b"4": (width + 7) // 8, b"5": width * sample, b"6": 3 * width * sample}.get(kind)
    surplus = stream.seek(0, io.SEEK_END) - header.end() - (row or 0) * height
    if row is None or surplus <= 0 or header.string[header.end()] not in b" \t\r\n#":
        return stream
    check_size(width, height)
    stream.seek(header.end())
    body = stream.read()
    leads, trails = body[:surplus].isspace(), body[-surplus:].isspace()
    if trails and header[0].endswith(b"\n"):
        return stream
    if leads and not trails:
        return io.BytesIO(header[0] + body[surplus:])
    raise ValueError(
        f"it has {surplus:,} bytes more than its pixels need, so their start is in doubt; "
        "if it was copied as text with new line endings, copy it again as binary"
    )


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
