"""The rules by which any sensor's view marks and clears."""

import math
from collections.abc import Iterable

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.base.jit import kernel
from astar_planner.sensing.marks import (
    BEARING,
    DOUBTED_AT,
    HAS_TOP,
    LAST_SEEN,
    RANGE,
    SILENT_SINCE,
    STEADY,
    Spans,
    X,
    Y,
    distances,
    near,
)
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.sensing.source import Source
from astar_planner.sensing.tolerances import (
    Errors,
    best_turn,
    could_be_a_wall,
    could_be_walls,
    weights,
)
from astar_planner.sensing.view import (
    NO_NEWS,
    OPEN,
    PASSED,
    SILENT,
    SKIMMED,
    SURE,
    Verdicts,
    View,
)
from astar_planner.sensing.walls import Flags, Walls, is_near_a_wall, wall_ranges

STRIDE = 0.25  # m that somebody who walks moves between two messages
SAME_SIDE = math.pi / 4  # rad; from farther round, a dark or shiny face may give no return
# A mark is cleared with this share of the errors that made it, or one on the limit would stay.
HYSTERESIS = 0.8


class Evidence:
    """One view, weighed for a robot at `robot` in the grid's frame that trusts it within `near`."""

    def __init__(
        self,
        view: View,
        walls: Walls,
        settings: SensingSettings,
        robot: Pose,
        near: float,
        now: float,
    ) -> None:
        self._view, self._walls, self._now = view, walls, now
        position = max(settings.wall_margin, settings.range_noise)
        errors = Errors(complex(*robot[:2]), near, settings.range_noise, position, view.smear)
        turn = best_turn(walls, view.returns, errors, settings.heading_error)
        self._errors = errors._replace(turn=turn)

    def apply(self, source: Source, others: Iterable[Source]) -> int:
        """Clear, then mark. Gives the number of marks that did not fit."""
        view, options, store = self._view, source.options, source.marks
        gone = np.zeros(len(store.rows), np.bool_)
        if options.clearing:
            gone = self._gone(store.rows, options, own=True)
            for other in others:
                self._clear_for(other, source)
        believed = self._believed(source) if options.marking else view.returns[:0]
        return store.update(gone, believed, view.origin, self._walls.cell, self._now)

    def _believed(self, source: Source) -> Spans:
        """A return that is not sure on its own marks if a recent message had one there too."""
        returns = self._view.returns
        weight = weights(self._walls, returns, self._errors)
        believed, unmapped = weight >= SURE, weight > 0
        if (doubtful := unmapped & ~believed).any() and source.recent:
            believed[doubtful] = near(returns[doubtful], np.vstack(source.recent), STRIDE)
        source.recent.append(returns[unmapped])
        return returns[believed]

    def _clear_for(self, other: Source, source: Source) -> None:
        """What one sensor goes on seeing while another looks through it, as glass, is its own."""
        rows = other.marks.rows
        if not len(rows):
            return
        is_twin = other.frame == source.frame and not other.options.clearing
        gone = self._gone(rows, source.options, own=is_twin)
        if not is_twin:
            just_seen = self._now - rows[:, LAST_SEEN] < STEADY
            rows[gone & just_seen & np.isinf(rows[:, DOUBTED_AT]), DOUBTED_AT] = self._now
            gone &= ~just_seen
            if other.options.clearing:
                doubted = rows[:, DOUBTED_AT]
                lost_since = (rows[:, LAST_SEEN] <= doubted) & (doubted < other.useful)
                gone &= np.isinf(doubted) | lost_since
        other.marks.drop(gone)

    def _gone(self, marks: Spans, options: SourceSettings, own: bool) -> Flags:
        view = self._view
        verdicts = view.look_at(marks, own)
        if OPEN in verdicts or SILENT in verdicts:
            self._doubt_no_returns(marks, verdicts)
        # If the thing is still there, this view must be able to tell it from the wall beside it.
        errors = self._errors._replace(
            near=self._errors.near / HYSTERESIS, position=self._errors.position * HYSTERESIS
        )
        gone = _carry_out(verdicts, marks, own, self._walls, errors, self._now)
        if options.raytrace_min_range:
            gone &= distances(marks, view.origin) >= options.raytrace_min_range
        return gone | view.goes_with(marks, gone) if own else gone

    def _doubt_no_returns(self, marks: Spans, verdicts: Verdicts) -> None:
        """Take back the verdict of a ray that may have brought nothing for another reason."""
        view, cell = self._view, self._walls.cell
        rays = marks[:, X] + 1j * marks[:, Y] - complex(*view.origin[:2])
        ranges, silent = np.maximum(np.abs(rays), 1e-9), verdicts == SILENT
        rays /= ranges

        # What gave a return would give one again, but only from the same side and no farther off.
        same_side = (rays * np.exp(-1j * marks[:, BEARING])).real >= math.cos(SAME_SIDE)
        as_near = ranges <= marks[:, RANGE] + self._errors.position
        verdicts[silent & ~(same_side & as_near)] = NO_NEWS

        # A thing may have come too near to measure, and hides what is behind it. A wall that must
        # answer and does not shows that something is in the way, or that the sensor is not well.
        for verdict, blind, sure in (
            (OPEN, view.least_range - cell, view.least_range),
            (SILENT, view.least_range + STRIDE, max(view.sure_range, view.least_range)),
        ):
            (which,) = np.nonzero(verdicts == verdict)
            directions = np.column_stack([rays[which].real, rays[which].imag])
            origins = np.full_like(directions, view.origin[:2])
            blocked = wall_ranges(self._walls, origins, directions, sure) < math.inf
            too_near = (rays * ranges)[ranges <= blind]
            verdicts[which[blocked | _meet(rays[which], too_near, cell)]] = NO_NEWS


def pass_for_walls(marks: Spans, walls: Walls, settings: SensingSettings, robot: Pose) -> Flags:
    """Which marks would not have been made from so far off."""
    errors = Errors(complex(*robot[:2]), 0.0, settings.range_noise, settings.wall_margin, 0.0)
    return could_be_walls(walls, marks, errors)


@kernel
def _carry_out(
    verdicts: Verdicts, marks: Spans, own: bool, walls: Walls, errors: Errors, now: float
) -> Flags:
    """Which marks go. A sensor's own also note what its rays have shown of them."""
    gone = np.zeros(len(marks), np.bool_)
    for index in range(len(marks)):
        mark, verdict = marks[index], verdicts[index]
        if own:
            mark[HAS_TOP] = mark[HAS_TOP] > 0 or verdict == SKIMMED
            mark[SILENT_SINCE] = min(mark[SILENT_SINCE], now) if verdict == SILENT else np.inf
        if verdict in (PASSED, OPEN) or (own and now - mark[SILENT_SINCE] >= STEADY):
            place = complex(mark[X], mark[Y])
            adds_nothing = is_near_a_wall(walls, place, errors.noise)
            gone[index] = adds_nothing or not could_be_a_wall(walls, place, errors)
    return gone


@kernel
def _meet(directions: np.ndarray, places: np.ndarray, margin: float) -> Flags:
    """Which rays from the origin come within the margin of one of the places."""
    result = np.zeros(len(directions), np.bool_)
    for index in range(len(directions)):
        for place in places:
            seen = place * directions[index].conjugate()
            result[index] |= seen.real >= 0 and abs(seen.imag) <= margin
    return result
