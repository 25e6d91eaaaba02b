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


def _files_of(source: Path) -> Iterator[Path]:
    from astar_planner.maps.map_yaml import read_description

    yield (source := Path(os.path.expanduser(source)))
    if source.is_dir():
        yield from source.iterdir()
    elif source.is_file():
        with suppress(ValueError):
            yield read_description(source, []).image
