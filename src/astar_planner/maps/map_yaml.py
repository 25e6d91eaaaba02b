"""Read and check the YAML half of a map_server map."""

import codecs
import math
import os
import re
import reprlib
from dataclasses import dataclass
from pathlib import Path

import yaml

MAX_YAML_BYTES = 64 * 1024
_REQUIRED = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_MODES = ("trinary", "scale", "raw")
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "on"), True),
    **dict.fromkeys(("false", "no", "n", "off"), False),
}
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_COMMA_HINT = " (write decimals with a point, not a comma)"


@dataclass(frozen=True)
class MapDescription:
    """The fields of a map's YAML. `image` is resolved against the YAML's folder."""

    image: Path
    resolution: float
    origin: tuple[float, float, float]
    negate: bool
    occupied_thresh: float
    free_thresh: float
    mode: str


def read_description(file: Path, doubts: list[str]) -> MapDescription:
    """Raise ValueError naming a bad field; add to `doubts` what is legal but hardly meant."""
    fields = _read_fields(file, doubts)
    if missing := [key for key in _REQUIRED if key not in fields]:
        raise ValueError(f"missing {'keys' if len(missing) > 1 else 'key'}: {', '.join(missing)}")

    resolution = _number("resolution", fields["resolution"])
    if resolution <= 0:
        raise ValueError(f"resolution must be above 0 metres per cell, not {resolution:g}")
    mode = _text("mode", fields["mode"]).lower() if "mode" in fields else "trinary"
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}, not {reprlib.repr(mode)}")
    occupied = _number("occupied_thresh", fields["occupied_thresh"])
    free = _number("free_thresh", fields["free_thresh"])
    if mode != "raw" and (occupied > 1 or free >= 1):
        raise ValueError(
            f"with occupied_thresh {occupied:g} and free_thresh {free:g}, no pixel would be a "
            "wall: write them as fractions, such as 0.65 and 0.196"
        )
    if mode != "raw" and not 0 <= free <= occupied:
        doubts.append(
            f"free_thresh {free:g} and occupied_thresh {occupied:g} should rise in that order "
            "within 0 to 1"
        )
    return MapDescription(
        image=file.parent / _text("image", fields["image"]),
        resolution=resolution,
        origin=_origin(fields["origin"]),
        negate=_negate(fields["negate"]),
        occupied_thresh=occupied,
        free_thresh=free,
        mode=mode,
    )


def _read_fields(file: Path, doubts: list[str]) -> dict[str, yaml.Node]:
    """The top-level keys, with their values left as text.

    map_server converts each value to the type that it needs. PyYAML would guess, and take `5e-2`
    for a string and an image called `2024` for a number.
    """
    with file.open("rb") as stream:
        content = stream.read(MAX_YAML_BYTES + 1)
    if content.startswith((b"P2", b"P5", b"\x89PNG")):
        raise ValueError("this is an image; give the map's YAML file, which names it")
    if len(content) > MAX_YAML_BYTES:
        raise ValueError(f"larger than the limit of {MAX_YAML_BYTES // 1024} KiB for a map's YAML")
    try:
        root = next(yaml.compose_all(_as_text(content), _AnyBytesLoader), None)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        place = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"not valid YAML{place}: {error.problem}") from error
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise ValueError(f"not YAML text: {error}") from error
    except RecursionError:
        raise ValueError("nested too deeply for a map's YAML") from None
    if not isinstance(root, yaml.MappingNode):
        raise ValueError(f"expected a map's YAML, with the keys {', '.join(_REQUIRED)}")

    fields: dict[str, yaml.Node] = {}
    for key, value in root.value:
        if key.value in (*_REQUIRED, "mode") and fields.setdefault(key.value, value) is not value:
            doubts.append(f"{key.value} is given twice; the first counts, as in map_server")
    return fields


class _AnyBytesLoader(yaml.BaseLoader):
    def check_printable(self, data: str) -> None:
        if "\0" in data:
            raise yaml.YAMLError("it holds binary data")


def _as_text(content: bytes) -> str:
    """map_server reads bytes, so a comment or a file's name may be in any encoding."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16").encode()
    # It also skips directives, such as OpenCV's "%YAML:1.0", and takes a tab for a space.
    content = re.sub(rb"(?m)^%[^\r\n]*", b"", content.removeprefix(codecs.BOM_UTF8))
    return content.replace(b"\t", b" ").decode("ascii", "surrogateescape")


def _text(field: str, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError(f"{field} must be a single value, not a list or a mapping")
    if not node.value:
        raise ValueError(f"{field} is empty")
    return os.fsdecode(node.value.encode("utf-8", "surrogateescape"))


def _number(field: str, node: yaml.Node) -> float:
    text = _text(field, node).strip()
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        hint = _COMMA_HINT if "," in text else ""
        raise ValueError(f"{field} must be a finite number, not {reprlib.repr(text)}{hint}")
    return float(text)


def _origin(node: yaml.Node) -> tuple[float, float, float]:
    if not isinstance(node, yaml.SequenceNode):
        raise ValueError("origin must be a list: [x, y, yaw]")
    if len(node.value) != 3:
        hint = _COMMA_HINT if len(node.value) > 3 else ""
        raise ValueError(f"origin must be 3 numbers, [x, y, yaw], not {len(node.value)}{hint}")
    x, y, yaw = node.value
    return _number("origin x", x), _number("origin y", y), _number("origin yaw", yaw)


def _negate(node: yaml.Node) -> bool:
    text = _text("negate", node).lower()
    if re.fullmatch(r"[-+]?[0-9]+", text):
        return bool(text.strip("+-0"))
    if text not in _BOOLEANS:
        raise ValueError(f"negate must be 0, 1, true or false, not {reprlib.repr(text)}")
    return _BOOLEANS[text]
