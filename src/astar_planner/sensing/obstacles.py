"""The rules by which a sensor's view marks and clears."""

from collections.abc import Iterable

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.sensing.marks import LAST_SEEN, PRIVATE, Spans, distances
from astar_planner.sensing.settings import SensingSettings, SourceSettings
from astar_planner.sensing.source import Source
from astar_planner.sensing.view import View
from astar_planner.sensing.walls import Flags, Walls, unexplained

# An error in the robot's heading moves a return by this share of its range: over two degrees.
HEADING_ERROR = 0.04
ON_THE_WALL = 0.02  # m; a near return no farther than this from a mapped wall adds nothing to it
JUST_SEEN = 0.5  # s


class MarkingRules:
    """For a robot at `robot` in the grid's frame, within `near` of which every return counts."""

    def __init__(self, walls: Walls, settings: SensingSettings, robot: Pose, near: float) -> None:
        self._walls, self._settings, self._robot, self._near = walls, settings, robot, near

    def apply(
        self,
        view: View,
        source: Source,
        options: SourceSettings,
        others: Iterable[Source],
        now: float,
    ) -> int:
        """Clear, then mark. Gives the number of marks that did not fit."""
        gone = np.zeros(len(source.marks.rows), np.bool_)
        if options.clearing:
            gone = self._gone(view, source.marks.rows, own=True)
            for other in others:
                self._clear_for(other, view, now)
        returns = view.returns if options.marking else view.returns[:0]
        return source.marks.update(gone, returns[self._count(returns)], self._walls.cell, now)

    def _clear_for(self, other: Source, view: View, now: float) -> None:
        """What one sensor sees while another looks through it is for the first alone to clear."""
        rows = other.marks.rows
        if len(rows):
            gone = self._gone(view, rows, own=False)
            rows[gone & (now - rows[:, LAST_SEEN] < JUST_SEEN), PRIVATE] = True
            other.marks.drop(gone & (rows[:, PRIVATE] == 0))

    def _gone(self, view: View, marks: Spans, own: bool) -> Flags:
        """From so far that a mark would pass for a wall, the pose is too coarse to clear it."""
        gone = view.sees_through(marks, own)
        if gone.any():
            gone[gone] = self._count(marks[gone], near_margin=-1.0, slack=0.8)
        return gone

    def _count(self, spans: Spans, near_margin: float = ON_THE_WALL, slack: float = 1.0) -> Flags:
        """Which places no mapped wall explains, allowing for the localiser's error far away."""
        ranges = distances(spans, self._robot)
        far_margins = slack * (self._settings.wall_margin + HEADING_ERROR * ranges)
        margins = np.where(slack * ranges <= self._near, near_margin, far_margins)
        return unexplained(self._walls, np.ascontiguousarray(spans[:, :2]), margins)
