"""How fast the robot may drive along a path, and when it gets to each pose."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from astar_planner.base.care import APPROACH_GAIN, CREEP, LOOKAHEAD, SUDDEN_TURN, TURN_GAIN
from astar_planner.base.geometry import Points, as_complex, distances_along, wrapped
from astar_planner.maps.layers import Layers
from astar_planner.maps.zones import Zones
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.lanes.rule import followed_lanes
from astar_planner.settings import Settings

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

STANDING = 1e-6  # m; a shorter step is a turn on the spot
SHARP = 0.8  # rad; at a sharper corner than the grid's own, a round robot stops and turns
ON_THE_LINE = 0.01  # m


class Limits(NamedTuple):
    """All that slows a robot, without the map."""

    settings: Settings
    zones: Zones | None = None
    lanes: Lanes | None = None

    @classmethod
    def of(cls, layers: Layers) -> "Limits":
        zones, lanes = layers.of_kind(Zones), layers.of_kind(Lanes)
        return cls(layers.settings, next(iter(zones), None), next(iter(lanes), None))

    def speeds(self, poses: Points) -> Floats:
        """The most that the zones and the lanes allow on each segment, in m/s."""
        settings, places = self.settings, as_complex(poses)
        speeds = np.full(len(places) - 1, top := settings.max_speed)
        zones = self.zones.near(places) if self.zones else []
        if lanes := self.lanes:
            reach = settings.lane_deviation + ON_THE_LINE
            followed = followed_lanes(
                lanes.ends, lanes.closed(settings), places, reach, ON_THE_LINE
            )
            # A lane's limit holds while the robot drives out of it, once it is closed.
            if settings.closed_lanes and (followed < 0).any():
                drawn = followed_lanes(
                    lanes.ends, np.zeros(len(lanes.ends), np.bool_), places, reach, ON_THE_LINE
                )
                followed = np.where(followed < 0, drawn, followed)
            speeds = np.append(lanes.graph.lane_speeds(top), top)[followed]
            for zone in zones:
                if zone.free:
                    speeds[zone.holds(places[:-1]) & zone.holds(places[1:])] = top
        for zone in zones:
            if (allowed := zone.allows(top)) < top:
                inside = zone.holds(places)
                np.minimum(speeds, allowed, out=speeds, where=inside[:-1] | inside[1:])
        return speeds

    def speed_now(self, poses: Points, lead: float) -> float:
        """The most from which a robot at the first pose can meet each limit `lead` metres early."""
        if len(poses) < 2 or not (self.zones or self.lanes):
            return math.inf
        speeds, room = self.speeds(poses), (distances_along(as_complex(poses))[:-1] - lead).clip(0)
        squared = speeds**2 + 2 * self.settings.max_acceleration * room
        return math.sqrt(squared[speeds < self.settings.max_speed].min(initial=math.inf))

    def times(self, poses: Points, start_yaw: float | None = None) -> Floats:
        """Seconds at each pose, from rest to rest. A round robot first turns from `start_yaw`."""
        if len(poses) < 2:
            return np.zeros(len(poses))
        settings, steps = self.settings, np.diff(as_complex(poses))
        lengths, speeds, turns = (
            np.abs(steps),
            self.speeds(poses),
            np.abs(wrapped(np.diff(poses[:, 2]))),
        )
        # In a turn on the spot the wheels drive round the rim, and speed up as they do in line.
        rim = max(settings.outer_radius / 2, 0.1)
        rim_speed, braking = rim * settings.max_turn_rate, settings.max_acceleration
        spins = np.zeros(len(steps))
        if settings.has_headings:
            standing = lengths < STANDING
            lengths = np.where(standing, turns * rim, lengths)
            ahead = np.sign((steps * np.exp(-1j * poses[:-1, 2])).real)
            stops = (
                np.diff(np.where(standing, 2 * np.sign(wrapped(np.diff(poses[:, 2]))), ahead)) != 0
            )
            curvatures = wrapped(np.diff(poses[:, 2])) / lengths.clip(STANDING) * ~standing
            careful = _careful_speeds(lengths, curvatures, standing, stops, settings.max_turn_rate)
            speeds = np.minimum(np.where(standing, rim_speed, speeds), careful)
        else:
            sharp = turns > SHARP
            sharp[-1] = True  # to the goal's yaw
            spins, stops = _seconds(turns * sharp * rim, 0, 0, rim_speed, braking), sharp[:-1]
            if start_yaw is not None:
                spins[0] += _seconds(
                    abs(wrapped(poses[0, 2] - start_yaw)) * rim, 0, 0, rim_speed, braking
                )
            turns = turns * ~sharp
        speeds = np.minimum(speeds, settings.max_turn_rate * (lengths + 1e-12) / (turns + 1e-15))

        squared = np.r_[0, np.minimum(speeds[:-1], speeds[1:]) * ~stops, 0] ** 2
        gain = 2 * braking * np.append(0, lengths.cumsum())  # in squared speed, from the start
        squared = np.minimum.accumulate(squared - gain) + gain
        squared = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
        at_poses = np.sqrt(squared.clip(0))
        seconds = _seconds(lengths, at_poses[:-1], at_poses[1:], speeds, braking) + spins
        return np.append(0, seconds.cumsum())


def _careful_speeds(
    lengths: Floats, curvatures: Floats, standing: Flags, stops: Flags, turn_rate: float
) -> Floats:
    """An outline eases into each stop, and slows where the steering must change at once."""
    ends = lengths.cumsum()
    middles, at_rest = ends - lengths / 2, ends[np.append(stops, True)]
    to_go = at_rest[at_rest.searchsorted(middles)] - middles
    around = (middles[:, None] + LOOKAHEAD * np.linspace(-0.25, 1, 11)).clip(
        max=(middles + to_go)[:, None]
    )
    change = np.ptp(curvatures[ends.searchsorted(around).clip(max=len(ends) - 1)], axis=1)
    driving = np.minimum(APPROACH_GAIN * to_go, SUDDEN_TURN * turn_rate / (change + 1e-9))
    return np.where(standing, TURN_GAIN * to_go + 1e-9, driving.clip(CREEP))


def _seconds(length: Any, first: Any, last: Any, most: Any, acceleration: float) -> Any:
    """To drive a length from one speed to another, as fast between them as `most` allows."""
    ends = (first**2 + last**2) / 2
    peak = np.minimum(most, np.sqrt(ends + acceleration * length))
    cruise = (length - (peak**2 - ends) / acceleration) / np.maximum(peak, 1e-12)
    return np.maximum((2 * peak - first - last) / acceleration + cruise, 0)
