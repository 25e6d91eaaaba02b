"""A new kind of planner is one class, and nothing above it needs to know."""

import numpy as np

from astar_planner import Plan, Planner, PlanningError, Reason
from astar_planner.base.geometry import densely, poses_at
from astar_planner.demo.closed_loop import ClosedLoop, InProcessStack
from astar_planner.demo.world import Box
from astar_planner.planning.method import Method
from astar_planner.planning.path_check import blocked_segments
from astar_planner.planning.plan import cells_under
from harness.driving import FAST, Drive
from harness.rooms import room


class StraightLines(Method):
    """Drives along x and then along y, or else the other way round."""

    def plan(self, request, budget):
        start, goal = complex(*request.start[:2]), complex(*request.goal[:2])
        for corner in (complex(goal.real, start.imag), complex(start.real, goal.imag)):
            places = densely(np.array([start, corner, goal]), self.floor.grid.resolution)[0]
            poses = poses_at(places, np.angle(np.diff(places, append=places[-1] + 1)))
            if not len(blocked_segments(self.floor.costmap, poses, 0)):
                length = abs(corner - start) + abs(goal - corner)
                return Plan(
                    poses, cells_under(self.floor.grid, poses), self.price(poses), length, 0
                )
        raise PlanningError(Reason.NO_PATH, "neither corner is clear")


class ToyStack(InProcessStack):
    make_planner = staticmethod(lambda layers: Planner.from_layers(layers, StraightLines))


def test_it_drives_a_robot_through_the_server_and_round_a_box_that_it_senses():
    loop = ClosedLoop(room(), make_stack=ToyStack)
    loop.world.boxes.append(Box(3.0, 1.5, 0.4))
    driver = loop.add_robot((1.5, 1.5, 0.0), parameters=FAST)
    loop.run(1.0)
    trip = Drive(loop, driver, (7.0, 4.5)).run(60)
    assert trip.arrived, trip
    x, y = np.array(trip.track)[:, :2].T
    assert np.minimum(abs(x - 1.5), abs(y - 4.5)).max() < 0.15


def test_it_answers_for_many_goals_and_waypoints_with_no_more_code():
    planner = Planner.from_layers(Planner(room()).layers, StraightLines)
    goals = [(8, 4), (3, 3), (-1, 3)]
    np.testing.assert_allclose(planner.cost_matrix([(2, 2)], goals), [[8, 2, np.inf]])
    assert planner.plan_to_nearest((2, 2), goals).goal_index == 1
    assert planner.plan_through((2, 2), goals[:2]).length == 14
