"""A car that has all but reached its goal stops beside it. Units are cells.

It cannot move sideways, so the last centimetres would cost it a loop or a shunt, and it would
end that no nearer than its controller can steer.
"""

import cmath
import math

import numpy as np

from astar_planner.base.geometry import wrapped
from astar_planner.planning.poses.arcs import FREE, SHORTEST_ARC, GridPose, connect, workspace
from astar_planner.planning.poses.collision import blocked_moves
from astar_planner.planning.poses.robot import RobotModel
from astar_planner.planning.poses.shortcuts import ArcChain, poses_of

NEAR_ENOUGH = 0.25  # m at most, whatever the tolerance; Nav2's goal checker allows as much
FARTHEST = 2.0  # robot sizes; from further off, an S-bend makes up for that much
DIRECT = 1.2  # a way that is this many times the distance, or more, is a manoeuvre


def near_miss(robot: RobotModel, start: GridPose, goal: GridPose) -> ArcChain | None:
    """The clear arc that ends beside the goal with its yaw, if it takes a manoeuvre to get there.

    The caller judges whether it ends near enough.
    """
    scene, steering, across = robot.scene, robot.steering, goal.place - start.place
    if not steering.radius or start.yaw == FREE or abs(across) > FARTHEST * steering.size:
        return None
    curves = workspace()
    if (row := connect(scene, steering, start, goal, math.inf, curves)[1]) >= 0:
        lengths = curves[row, :6:2]
        if np.abs(lengths).sum() < DIRECT * abs(across) and lengths.min() * lengths.max() >= 0:
            return None

    turn = 0.0 if goal.yaw == FREE else float(wrapped(goal.yaw - start.yaw))
    ahead = (across * cmath.rect(1, -start.yaw - turn / 2)).real
    direction = -1 if steering.reverses and ahead < 0 else 1
    length = max(direction * ahead, abs(turn) * steering.radius)
    arcs = np.array([(direction * max(length, SHORTEST_ARC), turn)])
    chain = ArcChain(start.place, start.yaw, arcs[: int(length > 1e-6)])
    return None if blocked_moves(scene.cost, scene.body, *poses_of(*chain)).any() else chain
