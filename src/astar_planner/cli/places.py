"""Read a file of named places: CSV with a header, as a spreadsheet saves it."""

import csv
import math
from pathlib import Path

MAX_BYTES = 10_000_000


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
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    # Spreadsheets that write decimal commas put semicolons between the values.
    spelling = {ord("\N{MINUS SIGN}"): "-", ord(","): "." if delimiter == ";" else ","}
    places: dict[str, tuple[float, ...]] = {}
    for row in rows:
        cells, line = dict(zip(header, row, strict=False)), f"line {first + reader.line_num}"
        if any(row[len(header) :]):
            raise ValueError(f"{line} has more values than the header has columns")
        name = cells.get("name") or str(len(places) + 1)
        if name in places:
            raise ValueError(f"{line}: an earlier place is also named {name!r}")
        keys = ("x", "y", "yaw") if cells.get("yaw") else ("x", "y")
        texts = {key: cells.get(key, "").translate(spelling) for key in keys}
        places[name] = tuple(_number(text, f"{line}: {key}") for key, text in texts.items())
    if not places:
        raise ValueError("it has no places")
    return places


def _header_in(lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names x and y, its delimiter and its names. A title may lead."""
    for number, line in enumerate(lines, 1):
        delimiter = max(",;\t", key=line.count)
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        header = [name.strip().lower() for name in row]
        if header.count("x") == header.count("y") == 1:
            return number, delimiter, header
    raise ValueError("a line must name the columns: x, y, and optionally name and yaw")


def _number(text: str, what: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{what} must be a number such as -1.5, not {text!r}")
