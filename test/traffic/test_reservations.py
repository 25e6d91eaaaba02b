"""The core by itself: its geometry against shapely, its messages, and the simplest robots."""

import json
import random

import numpy as np
import pytest
import shapely

from astar_planner import Settings
from astar_planner.traffic.coordinator import Coordinator
from astar_planner.traffic.floor import covered, gaps, outlines
from astar_planner.traffic.messages import Report, decode, encode
from astar_planner.traffic.reservation import Reservation
from astar_planner.traffic.route import route_along

HOOK = Settings(footprint=[(0.7, 0.25), (-0.2, 0.25), (-0.2, -0.25), (0.1, -0.25), (0.1, 0.0)])


def body_at(pose):
    corners = (np.array(HOOK.footprint) @ (1, 1j)) * np.exp(1j * pose[2]) + complex(*pose[:2])
    return shapely.Polygon(np.column_stack([corners.real, corners.imag]))


def test_a_gap_is_never_more_than_the_truth_and_not_much_less():
    for one, other in np.random.default_rng(0).uniform(-2, 2, (300, 2, 3)):
        gap = gaps(*covered(HOOK, [one, other]))
        truth = body_at(one).convex_hull.distance(body_at(other).convex_hull)
        assert max(gap, 0) <= truth + 1e-9 and (truth == 0 or gap > truth - 0.12)


def test_the_steps_hold_the_robot_between_poses_too():
    poses = np.random.default_rng(1).normal(0, (0.05, 0.05, 0.6), (60, 3)).cumsum(axis=0)
    steps, ends = route_along(poses, HOOK, 1e-6)
    floors = [shapely.Polygon(np.column_stack([each.real, each.imag])) for each in outlines(steps)]
    for index, share in zip(range(59), np.random.default_rng(2).random(59), strict=True):
        between = poses[index] + share * (poses[index + 1] - poses[index])
        assert floors[ends.searchsorted(index + 1)].buffer(1e-9).contains(body_at(between))


class Slider:
    """A round robot that slides along a line, as far as it is granted."""

    def __init__(self, name, start, goal, clock):
        self.poses = np.linspace((*start, 0), (*goal, 0), 120)
        self.index, self.reservation = 0, Reservation(name, clock)
        steps, self._ends = route_along(self.poses, Settings(), 0.05)
        self.move(0)
        self.reservation.renew(steps)

    def move(self, poses):
        self.index = min(self.index + poses, self._ends[self.reservation.granted])
        self.reservation.track(covered(Settings(), [self.poses[self.index]])[0], 0.05)


@pytest.mark.parametrize("seed", range(4))
def test_robots_keep_apart_in_any_order_of_messages_and_restarts(seed):
    chance, now, on_air = random.Random(seed), [0.0], []
    lines = [((-3, y), (3, y)) for y in (-0.5, 0.5)] + [((x, 3), (x, -3)) for x in (-0.5, 0.5)]
    robots = {str(n): Slider(str(n), *line, lambda: now[0]) for n, line in enumerate(lines)}
    coordinator = Coordinator(robots, lambda: now[0])
    for tick in range(3000):
        now[0] += 0.05
        robot = chance.choice(list(robots.values()))
        robot.move(chance.randrange(4))
        on_air.append((robot, robot.reservation.report("map")))
        while len(on_air) > 8:
            robot, message = on_air.pop(chance.randrange(len(on_air)))
            if not isinstance(message, Report):
                robot.reservation.hear(message)
            elif answer := coordinator.answer(decode(Report, encode(message))):
                on_air.append((robot, answer))
        if tick % 150 == 0:
            coordinator = Coordinator(robots, lambda: now[0])
        places = np.array([each.poses[each.index, :2] @ (1, 1j) for each in robots.values()])
        assert np.abs(places - places[:, None])[np.triu_indices(4, 1)].min() > 0.44
        if all(each.index == 119 for each in robots.values()):
            return
    pytest.fail("the robots did not all arrive")


def test_a_late_grant_of_the_last_coordinator_is_not_obeyed():
    reservation = Slider("a", (0, 0), (5, 0), lambda: 0.0).reservation
    old, new = Coordinator(["a"], lambda: 0.0), Coordinator(["a"], lambda: 0.0)
    reservation.hear(old.answer(reservation.report("map")))
    late = old.answer(reservation.report("map"))
    reservation.hear(new.answer(reservation.report("map")))
    reservation.hear(late)
    assert late.granted > 0 and reservation.granted == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"version": 2}, "version is 2"),
        ({"place": "3"}, "place cannot be '3'"),
        ({"speed": float("nan")}, "speed cannot be nan"),
        ({"steps": "AAAA"}, "steps is not rows"),
        ({"body": ""}, "one body"),
        ({"granted": 9999}, "not on its route"),
    ],
)
def test_a_malformed_report_is_refused_by_name_and_changes_nothing(change, named):
    coordinator = Coordinator(["a"], lambda: 0.0)
    reservation = Slider("a", (0, 0), (5, 0), lambda: 0.0).reservation
    reservation.hear(coordinator.answer(reservation.report("map")))
    text = json.dumps(json.loads(encode(reservation.report("map"))) | change)
    with pytest.raises(ValueError, match=named):
        coordinator.answer(decode(Report, text))
    assert coordinator.missing == ["a"]
