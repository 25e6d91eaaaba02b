"""All that a costmap is made from: a map, settings, and named overlays. None of it changes."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from astar_planner.base.geometry import Points, largest_circle
from astar_planner.maps.grid import Grid
from astar_planner.maps.inflation import checked_reach
from astar_planner.settings import Settings

MAX_BODY = 500  # cells


def inscribed_radius(settings: Settings) -> float:
    """Of the largest circle within the padded robot. The costmap is inflated by it."""
    return settings.padding + (largest_circle(settings.footprint)[1] if settings.footprint else 0.0)


class ScaleError(ValueError):
    """A grid's values seem to run to 1, where they should run to 100."""


class Overlay:
    """Something that lies over the map. Each has a name of its own."""

    name: str

    def check(self, settings: Settings) -> None:
        """Raise a ValueError if this overlay cannot go with these settings."""


@dataclass(frozen=True, eq=False)
class Keepout(Overlay):
    """A grid in the map's frame. Its occupied cells count as walls, and lower values as cost."""

    mask: Grid
    name: str = "keepout"
    threshold: int | None = None  # in place of occupied_threshold

    def __post_init__(self) -> None:
        _check_type("the keepout mask", self.mask, Grid)

    def check(self, settings: Settings) -> None:
        if self.threshold is None:
            _check_scale("the keepout mask", self.mask, settings)

    def lowest_wall(self, settings: Settings) -> int:
        return self.threshold or settings.occupied_threshold


@dataclass(frozen=True, eq=False)
class ExtraCost(Overlay):
    """Cost from outside, 0 to 100, on a grid in the map's frame. It never blocks."""

    name: str
    grid: Grid

    def __post_init__(self) -> None:
        _check_type("a layer of costs", self.grid, Grid)


@dataclass(frozen=True, eq=False)
class Fence(Overlay):
    """Where the robot's centre may not go, shaped like the map. Unlike a wall it is no obstacle."""

    outside: NDArray[np.bool_]
    name = "fence"


@dataclass(frozen=True, eq=False, init=False)
class Marks(Overlay):
    """Obstacles that the map lacks, as `(K, 2)` metres in its frame. Failures quote `name`."""

    name: str
    points: Points

    def __init__(self, name: str, points: ArrayLike) -> None:
        if not isinstance(name, str) or name in ("", Keepout.name):
            raise ValueError(f"marks need a name of their own, not {name!r}")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "points", _checked_points(points))

    def __reduce__(self) -> tuple[type["Marks"], tuple[object, ...]]:
        return Marks, (self.name, self.points)


Kind = TypeVar("Kind", bound=Overlay)


@dataclass(frozen=True, eq=False)
class Layers:
    """A snapshot that threads can share. Whatever a costmap would refuse is refused here."""

    grid: Grid
    settings: Settings
    overlays: tuple[Overlay, ...] = ()

    def __post_init__(self) -> None:
        _check_type("the map", self.grid, Grid)
        _check_type("the settings", self.settings, Settings)
        listed = isinstance(self.overlays, tuple | list)
        if not listed or not all(isinstance(each, Overlay) for each in self.overlays):
            raise ValueError(f"overlays must be a list of overlays, not {self.overlays!r}")
        object.__setattr__(self, "overlays", tuple(self.overlays))
        names = [each.name for each in self.overlays]
        if len(set(names)) < len(names):
            raise ValueError(f"each overlay needs a name of its own, but they are {names}")

        _check_scale("the map", self.grid, self.settings)
        for overlay in self.overlays:
            overlay.check(self.settings)
        checked_reach(*self.inflation)
        cells = self.settings.outer_radius / self.grid.resolution
        if self.settings.has_headings and cells > MAX_BODY:
            raise ValueError(
                f"the footprint is too large for this map: the robot reaches {cells:,.0f} cells "
                f"from its base, and the limit is {MAX_BODY}; use a coarser resolution"
            )

    @property
    def inflation(self) -> tuple[float, int, float, float]:
        """The arguments of this map's `Inflation`, in cells."""
        settings, cell = self.settings, self.grid.resolution
        return (
            inscribed_radius(settings) / cell,
            max(self.grid.data.shape),
            settings.inflation_radius / cell,
            settings.cost_scaling_factor * cell,
        )

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.overlays if isinstance(each, kind)]

    def with_overlay(self, overlay: Overlay) -> "Layers":
        """These layers with `overlay` in place of the one of its name, or after the others."""
        if not isinstance(overlay, Overlay):
            raise ValueError(f"expected an overlay, not {type(overlay).__name__}")
        by_name = {each.name: each for each in (*self.overlays, overlay)}
        return replace(self, overlays=tuple(by_name.values()))

    def without(self, name: str) -> "Layers":
        return replace(self, overlays=tuple(each for each in self.overlays if each.name != name))

    def with_costs(self, name: str, grid: Grid | None) -> "Layers":
        """These layers with that `ExtraCost`, or without it. No other overlay's name can clash."""
        if not isinstance(name, str) or not name:
            raise ValueError(f"a layer of costs needs a name, not {name!r}")
        name = f"costs/{name}"
        return self.without(name) if grid is None else self.with_overlay(ExtraCost(name, grid))

    def without_kind(self, *kinds: type[Overlay]) -> "Layers":
        return replace(self, overlays=tuple(o for o in self.overlays if not isinstance(o, kinds)))

    def without_marks(self) -> "Layers":
        return self.without_kind(Marks)


def _check_type(what: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{what} must be a {kind.__name__}, not {type(value).__name__}")


def _check_scale(what: str, grid: Grid, settings: Settings) -> None:
    if grid.highest == 1 < settings.occupied_threshold:
        raise ScaleError(
            f"{what} has no value above 1, so with occupied_threshold "
            f"{settings.occupied_threshold} nothing in it is an obstacle: if 1 means a wall, "
            "write 100 for it, or set occupied_threshold to 1"
        )


def _checked_points(points: ArrayLike) -> Points:
    try:
        values = np.asarray(points)
    except ValueError:
        raise ValueError("marks must be (K, 2) numbers, but their rows differ in length") from None
    if values.shape in ((0,), (2,)):
        values = values.reshape(-1, 2)
    if values.shape[1:] != (2,) or values.dtype.kind not in "iuf":
        raise ValueError(
            f"marks must be (K, 2) numbers, x and y in metres, not {values.shape} of {values.dtype}"
        )
    copy = values.astype(np.float64, order="C")
    copy.flags.writeable = False
    return copy
