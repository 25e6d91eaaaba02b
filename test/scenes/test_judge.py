"""The driving benchmark's judge must be able to fail a robot, and excuse only what is unfair."""

import itertools
import math
import time

import numpy as np
import pytest

from astar_planner.demo import OFFICE
from astar_planner.demo.closed_loop import ClosedLoop
from astar_planner.demo.models import MODELS
from astar_planner.demo.world import Box, Person
from benchmarks.outing import Outing, Site, Style
from benchmarks.unkind import passes
from harness.contacts import ContactJudge
from harness.reachable import Floor
from harness.rooms import door, room

BLIND = {"scan.marking": False, "camera.marking": False}


class Scripted:
    """A stack whose speed is a function of the seconds since the start."""

    def __init__(self, parameters, clock, _number):
        began = clock()
        self.command = lambda: (parameters["speed"](clock() - began), 0.0)
        self.set_map = self.deliver = lambda _: None


def excuses(speed, *people, blocks=(), seconds=6.0):
    """Of a robot that starts eastward from (1, 3)."""
    loop = ClosedLoop(room(*blocks), make_stack=Scripted)
    judge = ContactJudge(loop)
    loop.world.people += people
    loop.add_robot((1.0, 3.0, 0.0), parameters={"speed": speed})
    loop.run(seconds)
    return [contact.excuse for contact in judge.contacts]


def walker(start, end, speed=1.0):
    return Person(*start, stops=[end, start], speed=speed, pause=100.0, makes_way=False)


def test_a_robot_that_stands_is_excused():
    assert excuses(lambda t: 0.0, walker((3, 3), (0.5, 3))) == ["stood still"]


@pytest.mark.parametrize("speed", [0.1, 1.0])
def test_somebody_who_came_in_full_view_is_no_excuse_and_a_long_push_counts_once(speed):
    assert excuses(lambda t: speed, walker((5, 3), (0.5, 3))) == [""]


def test_braking_late_is_no_excuse():
    assert excuses(lambda t: 1.0 * (t < 2.2), walker((6, 3), (0.5, 3))) == [""]


@pytest.mark.parametrize(("braking_from", "excuse"), [(2.9, "had been braking"), (9, "")])
def test_somebody_who_steps_from_behind_a_wall_excuses_only_a_robot_that_brakes(
    braking_from, excuse
):
    def speed(t):
        return min(max(1 - 0.6 * (t - braking_from), 0), 1)

    found = excuses(speed, walker((4.3, 1.1), (4.3, 5), 0.5), blocks=[(0, 0, 4, 2.65)])
    assert found == [excuse]


def test_an_earlier_approach_does_not_make_a_later_lunge_foreseeable():
    person = Person(3.0, 5.0, stops=[(3.0, 3.5), (3.0, 1.0)], pause=2.45, makes_way=False)
    assert excuses(lambda t: 0.5, person) == ["had no time to react"]


def test_a_wall_is_never_excused():
    assert excuses(lambda t: 0.01, blocks=[(1.2, 0, 2, 6)]) == [""]


def test_two_robots_that_mark_nothing_are_both_to_blame():
    loop = ClosedLoop(room(size=(13, 6)))
    judge, ends = ContactJudge(loop), [(1.0, 3.0, 0.0), (12.0, 3.0, math.pi)]
    for start, goal in zip(ends, ends[::-1], strict=True):
        loop.add_robot(start, parameters={**BLIND, "max_speed": 1.0}).stack.send_goal(goal)
    loop.run(9)
    assert sorted(contact.robot for contact in judge.avoidable) == [0, 1]


@pytest.mark.slow
def test_a_robot_with_marking_off_fails_the_benchmark():
    style = Style(1.0, parameters={**BLIND, "progress_timeout": 3.0})
    outing = Outing(Site(OFFICE), style, seed=0)
    trips = (outing.trip().counts for _ in range(10))
    assert not passes(next(counts for counts in trips if counts["avoidable"]))


@pytest.mark.slow
@pytest.mark.parametrize("goals_by", ["own", "nav2"])
def test_one_seed_gives_one_run_however_slow_the_machine(monkeypatch, goals_by):
    def track():
        outing, poses = Outing(Site(OFFICE), Style(1.0, goals_by), seed=0), []
        outing.loop.watchers.append(lambda: poses.append(outing.driver.robot.pose))
        outing.trip()
        return poses

    unloaded, seconds = track(), itertools.count(step=7.0)
    for clock in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: next(seconds))
    assert track() == unloaded


@pytest.mark.parametrize(("width", "disc", "long"), [(0.4, 0, 0), (0.6, 1, 0), (0.9, 1, 1)])
def test_what_fits_a_door_is_reachable(width, disc, long):
    floor, ends, model = Floor(door(width)), [(2, 2, 1.0), (8, 4, -2.0)], MODELS["long"]
    assert floor.joins(*ends, 0.22) == disc
    assert floor.joins(*ends, 0.05, (model.ahead, model.aside)) == long
    assert not floor.joins(*ends, 0.22, things=[Box(5, 3, 0.6).distance])
    assert not floor.joins(*ends, 0.22, corridor=(np.array([[2, 2], [8, 4]]), 1.0))
