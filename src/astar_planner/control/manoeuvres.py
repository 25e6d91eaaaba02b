"""A path with headings as a follower drives it: runs forward, backward and on the spot."""

import cmath
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.geometry import Points, Pose, as_complex
from astar_planner.base.polyline import Polyline, Projection

STANDING = 1e-6  # m; a shorter step is a turn on the spot
SIDEWAYS = 0.005  # of a step; a path that slides more gives positions, not headings
AT_JOINT, FACING = 0.005, 0.02  # m and rad from the end of a run, at which the next begins
PREVIEW = 0.04  # m of path whose turning the robot matches; about what it drives while it reacts


class Run(NamedTuple):
    first: int  # poses
    last: int
    direction: int  # 1 forward, -1 backward, 0 on the spot


class Setpoint(NamedTuple):
    """What the present run asks of the robot."""

    direction: int
    along: float  # m from the path's start
    to_go: float  # m, or rad on the spot
    curvature: float  # rad for each metre driven
    curvature_change: float  # by how much that changes within the lookahead
    yaw_error: float  # rad from the heading that leads back onto the path


def _steps(poses: Points) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """Each step as the robot sees it half way through, and the yaws without jumps."""
    yaws = np.unwrap(poses[:, 2])
    moved = np.diff(as_complex(poses))
    return moved * np.exp(-0.5j * (yaws[:-1] + yaws[1:])), yaws


def has_manoeuvres(poses: Points) -> bool:
    """Whether the yaws are the way the robot faces, and say more than the positions do."""
    steps, yaws = _steps(poses)
    slides = np.abs(steps.imag) > SIDEWAYS * np.abs(steps) + STANDING
    return bool(not slides.any() and (np.ptp(yaws) > 1e-6 or (steps.real < 0).any()))


class Manoeuvres:
    """Keeps a robot's place in the runs, which it drives strictly in turn."""

    def __init__(self, poses: Points) -> None:
        self._line = Polyline(poses, has_headings=True)
        steps, self._yaws = _steps(poses)
        directions = np.sign(steps.real).astype(int) * (np.abs(steps) > STANDING)
        joints = [0, *(np.flatnonzero(np.diff(directions)) + 1).tolist(), len(steps)]
        self._runs = [Run(a, b, int(directions[a])) for a, b in pairwise(joints)]
        self.place: Projection | None = None

    def setpoint(self, pose: Pose, lookahead: float) -> Setpoint | None:
        """None once the last run is over. The robot rejoins the path within about `lookahead`."""
        if self.place is None:
            self.place = self._line.follow(pose, None, 2 * lookahead)
            self._runs = [run for run in self._runs if run.last > self.place.segment]
        while self._runs:
            first, last, direction = self._runs[0]
            begin = min(max(self.place.segment, first), last - 1)
            end = min(max(self._line.index_at(self.place.along + 2 * lookahead), begin) + 1, last)
            self.place = place = self._line.nearest(pose, begin, end)
            setpoint = (
                self._driving(pose, place, lookahead) if direction else self._turning(pose, place)
            )
            if not abs(setpoint.to_go) <= (AT_JOINT if direction else FACING):
                return setpoint
            self._runs.pop(0)
        return None

    def _turning(self, pose: Pose, place: Projection) -> Setpoint:
        near = self._yaws[place.segment]
        to_go = self._yaws[self._runs[0].last] - near - math.remainder(pose[2] - near, math.tau)
        return Setpoint(0, place.along, float(to_go), 0.0, 0.0, 0.0)

    def _driving(self, pose: Pose, place: Projection, lookahead: float) -> Setpoint:
        first, last, direction = self._runs[0]
        along, yaws = self._line.along[first : last + 1], self._yaws[first : last + 1]
        to_go = float(along[-1]) - place.along
        ahead = max(min(PREVIEW, to_go), STANDING)
        yaw, next_yaw = np.interp([place.along, place.along + ahead], along, yaws).tolist()
        here = complex(self._line.points_at(place.along))
        left = ((complex(pose[0], pose[1]) - here) * cmath.rect(1, -yaw)).imag
        yaw_error = math.remainder(
            pose[2] - yaw + direction * math.atan(left / lookahead), math.tau
        )
        marks = (place.along + lookahead * np.linspace(-0.25, 1, 11)).clip(along[0], along[-1])
        lengths, turns = np.diff(marks), np.diff(np.interp(marks, along, yaws))
        curvature_change = float(np.ptp(turns[lengths > 0] / lengths[lengths > 0]))
        curvature = (next_yaw - yaw) / ahead
        return Setpoint(direction, place.along, to_go, curvature, curvature_change, yaw_error)
