"""Whether a robot can still drive the path that it has."""

import math

import numpy as np

from astar_planner.base.geometry import Pose
from astar_planner.base.polyline import Polyline, Projection
from astar_planner.maps.layers import Layers
from astar_planner.navigation.world import WorldModel
from astar_planner.planning.lanes.overlay import Lanes
from astar_planner.planning.plan import Plan

TRACKING_ERROR = 0.03  # m off the path that the margin in robot_radius is there for
AIMS = (0.1, 0.35)  # m ahead on the path, between which a follower aims
MAX_YAW_ERROR = 0.5  # rad off a path with headings, beyond which the robot needs a new one
STRETCH = 1.0  # m ahead in which the robot is looked for first
SKIPPED = 0.5  # m more along the path than the robot moved; that is a hop to another stretch


class TrackedPath:
    """A plan that was made on `layers`, and the robot's place on it."""

    def __init__(self, plan: Plan, layers: Layers) -> None:
        self.plan = plan
        self.line = Polyline(plan.poses, layers.settings.has_headings)
        self.place = Projection(0, 0.0, 0.0)
        self._steering = layers.settings.steering
        self._robot = tuple(plan.poses[0])
        self._clear = layers, 0  # it is clear on these layers, from this pose on

    @property
    def remaining(self) -> float:
        """Metres from the robot to the path, and along it to its end."""
        return self.place.offset + self.line.length - self.place.along

    def is_drivable(self, world: WorldModel, robot: Pose) -> bool:
        """Move the robot's place on, and check the way from the robot to the path's end."""
        if self._steering != world.layers.settings.steering:
            return False
        before, moved = self.place, math.dist(robot[:2], self._robot[:2])
        if moved or (self.line.has_headings and robot[2] != self._robot[2]):
            self.place, self._robot = self.line.follow(robot, before, STRETCH), robot
        in_order = abs(self.place.along - before.along) <= moved + SKIPPED
        if not in_order or self.place.offset > world.configuration.goal.max_deviation + 1e-9:
            return False
        can_join = self._can_steer_back if self.line.has_headings else self._can_join
        return self._rest_is_clear(world) and can_join(world, robot)

    def _rest_is_clear(self, world: WorldModel) -> bool:
        layers, first = self._clear
        index = self.place.segment
        if layers is not world.layers or index < first:
            if layers.of_kind(Lanes) != world.layers.of_kind(Lanes):
                return False
            if world.blocked_segments(self.plan.poses[index:], max(self.plan.way_out - index, 0)):
                return False
            self._clear = world.layers, index
        return True

    def _can_join(self, world: WorldModel, robot: Pose) -> bool:
        """The straight lines to where the follower will aim are part of the path."""
        if self.place.offset <= TRACKING_ERROR:
            return True
        near, far = self.line.points_at(np.add(self.place.along, AIMS))
        lines = [(near.real, near.imag, robot[2]), robot, (far.real, far.imag, robot[2])]
        return not world.blocked_segments(np.array(lines))

    def _can_steer_back(self, world: WorldModel, robot: Pose) -> bool:
        """The path ahead, moved by the robot's error as that fades, is part of the path."""
        place, line = self.place, self.line
        corners_off = place.offset + abs(place.yaw_error) * world.layers.settings.outer_radius
        if corners_off <= TRACKING_ERROR or abs(place.yaw_error) > MAX_YAW_ERROR:
            return corners_off <= TRACKING_ERROR
        ahead = slice(place.segment + 1, line.index_at(place.along + AIMS[1]) + 2)
        error = complex(*robot[:2]) - complex(line.points_at(place.along))
        left = (1 - (line.along[ahead] - place.along) / AIMS[1]).clip(0, 1)
        poses = line.poses[ahead] + np.outer(left, (error.real, error.imag, place.yaw_error))
        return not world.blocked_segments(np.vstack([robot, poses]))
