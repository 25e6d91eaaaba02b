"""Read a file of named places: CSV with a header, as a spreadsheet saves it."""

import csv
import math
import re
import warnings
from pathlib import Path

MAX_BYTES = 10_000_000
MAX_YAW = 6.3  # a whole turn, rounded up
SYNONYMS = {"yaw": ("theta", "θ", "heading", "angle"), "name": ("station", "place", "label")}
LENGTHS = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001}
ANGLES = {"rad": 1.0, "radians": 1.0, **dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)}
UNITS = {"x": LENGTHS, "y": LENGTHS, "yaw": ANGLES}
# A name with its unit: "yaw (rad)", "x [m]", or, where the unit is a known one, "yaw_deg".
COLUMN = re.compile(rf"(\w+?)[ _/]*(?:[(\[]|[ _/](?=(?:{'|'.join(LENGTHS | ANGLES)})$))(.*?)[)\]]?")
SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|mean):?", re.IGNORECASE)


def read_places(file: Path) -> dict[str, tuple[float, ...]]:
    """Each place's x, y and optional yaw, by its name. One with no name goes by its number."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
        return _places_in(file.read_text(encoding="utf-8-sig").splitlines(keepends=True))
    except UnicodeError:
        raise ValueError(f"{file}: it is not UTF-8 text; save it as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{file}: {error}") from None


def _places_in(lines: list[str]) -> dict[str, tuple[float, ...]]:
    first, delimiter, header = _header_in(lines)
    keys = [key for key, _ in header]
    scales = {key: _scale(key, unit) for key, unit in header if key in UNITS}
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    # Spreadsheets that write decimal commas put semicolons between the values.
    spelling = {ord("\N{MINUS SIGN}"): "-", ord(","): "." if delimiter == ";" else ","}
    places: dict[str, tuple[float, ...]] = {}
    for row in rows:
        cells, line = dict(zip(keys, row, strict=False)), f"line {first + reader.line_num}"
        if any(row[len(header) :]):
            raise ValueError(f"{line} has more values than the header has columns")
        name = cells.get("name") or str(len(places) + 1)
        if SUMMARY.fullmatch(name) or SUMMARY.fullmatch(row[0]):
            warnings.warn(f"{line} sums up the places, as a total does: left out", stacklevel=1)
            continue
        if name in places:
            raise ValueError(f"{line}: an earlier place is also named {name!r}")
        place = places[name] = tuple(
            _number(cells.get(key, "").translate(spelling), f"{line}: {key}") * scales[key]
            for key in (("x", "y", "yaw") if cells.get("yaw") else ("x", "y"))
        )
        if place[2:] and abs(place[2]) > MAX_YAW:
            cure = "if it is in degrees, name the column 'yaw (deg)'"
            raise ValueError(f"{line}: a yaw of {cells['yaw']} is more than a whole turn; {cure}")
    if not places:
        raise ValueError("it has no places")
    numeric = [key for key, text in cells.items() if re.match(r"-?\.?\d", text)]
    if "yaw" not in keys and (unread := [key for key in numeric if key not in ("x", "y", "name")]):
        warnings.warn(f"the places have no yaw; not read: {', '.join(unread)}", stacklevel=1)
    return places


def _header_in(lines: list[str]) -> tuple[int, str, list[tuple[str, str]]]:
    """The line that names x and y: its number, delimiter, names and units. A title may lead."""
    for number, line in enumerate(lines, 1):
        delimiter = max(",;\t", key=line.count)
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        names = [name.strip().lower() for name in row]
        header = [(m[1], m[2] or "") if (m := COLUMN.fullmatch(n)) else (n, "") for n in names]
        keys = [key for key, _ in header]
        if keys.count("x") == keys.count("y") == 1:
            # A synonym counts only where the word itself is missing.
            for key, words in SYNONYMS.items():
                if found := [keys.index(word) for word in (key, *words) if word in keys]:
                    header[found[0]] = key, header[found[0]][1]
            return number, delimiter, header
    raise ValueError("a line must name the columns: x, y, and optionally name and yaw")


def _scale(key: str, unit: str) -> float:
    if unit and unit not in UNITS[key]:
        raise ValueError(f"the unit of {key} must be one of {', '.join(UNITS[key])}, not {unit!r}")
    return UNITS[key].get(unit, 1.0)


def _number(text: str, what: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{what} must be a number such as -1.5, not {text!r}")
