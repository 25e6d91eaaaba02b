"""No output of a command ever replaces one of its inputs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise ValueError if an output is an input, by any spelling or link. Call it before work.

    A map's YAML stands for its image too, and a folder for the files in it.
    """
    # realpath also sees through `new/..`, where `new` is yet to be made.
    existing = [(each, real) for each in outputs if os.path.exists(real := os.path.realpath(each))]
    for source in (file for each in inputs if each and existing for file in _files_of(each)):
        for output, real in existing:
            if source.exists() and source.samefile(real):
                raise ValueError(f"{output} would replace the input {source}; choose another name")


def picture_file(name: str) -> Path:
    """With its suffix, which matplotlib would otherwise add after the check."""
    return Path(name if Path(name).suffix not in ("", ".") else f"{name.rstrip('.')}.png")


def replace_file(file: Path, text: str) -> None:
    """Write it whole, or leave what was there."""
    target = Path(os.path.realpath(file))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _files_of(source: Path) -> Iterator[Path]:
    from astar_planner.maps.map_yaml import read_description

    yield (source := Path(os.path.expanduser(source)))
    if source.is_dir():
        yield from source.iterdir()
    elif source.is_file():
        with suppress(ValueError):
            yield read_description(source, []).image
