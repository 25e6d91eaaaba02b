"""Robots that share a floor. With --through-nodes, the real nodes drive them."""

import math
from pathlib import Path

import pytest

from astar_planner.demo.sensors import Lidar
from benchmarks.fleet import passes, sites_in
from benchmarks.shift import Shift, Style, floor_of
from harness.rooms import room
from support.fleets import EAST, WEST, Fleet, crossing, dead_end, only_aisle, turned

pytestmark = pytest.mark.slow
SHARED = Path(__file__).parents[3] / "shared"
with_and_without_sensors = pytest.mark.parametrize(
    "sensors", [(), (Lidar,)], ids=["blind", "lidar"]
)


@with_and_without_sensors
def test_two_swap_ends_through_the_only_aisle(simulate_fleet, sensors):
    fleet = Fleet(simulate_fleet(only_aisle()), [WEST, EAST], sensors).send(EAST, WEST).run(90)
    assert fleet.arrived, fleet
    assert fleet.drives[0].says("waiting", "robot1") or fleet.drives[1].says("waiting", "robot0")


@with_and_without_sensors
def test_two_cross_at_a_blind_crossing(simulate_fleet, sensors):
    fleet = Fleet(simulate_fleet(crossing()), [(1, 4, 0), (4, 1, math.pi / 2)], sensors)
    assert fleet.send((7, 4, 0), (4, 7, math.pi / 2)).run(40).arrived, fleet


def test_the_direction_of_an_aisle_decides_nothing(simulate_fleet):
    grid, place = turned(only_aisle(), 113)
    starts = [place((1.5, 1, 0)), place((8.5, 3, math.pi))]
    fleet = Fleet(simulate_fleet(grid), starts, (Lidar,))
    assert fleet.send(place((8.5, 1, 0)), place((1.5, 3, math.pi))).run(70).arrived, fleet


def test_two_that_already_face_each_other_in_the_aisle_get_out(simulate_fleet):
    fleet = Fleet(simulate_fleet(only_aisle()), [(4.5, 2, 0), (5.2, 2, math.pi)], (Lidar,))
    assert fleet.send(EAST, WEST).run(90).arrived, fleet


def test_two_and_two_in_the_aisle_get_out(simulate_fleet):
    starts = [(3.6, 2, 0), (4.5, 2, 0), (5.5, 2, math.pi), (6.4, 2, math.pi)]
    fleet = Fleet(simulate_fleet(only_aisle()), starts)
    assert fleet.send((9, 1), (9, 3), (1, 1), (1, 3)).run(150).arrived, fleet


def test_four_swap_over_the_crossing(simulate_fleet):
    places = [(1, 4, 0), (4, 1, 1.57), (7, 4, 3.14), (4, 7, -1.57)]
    fleet = Fleet(simulate_fleet(crossing()), places)
    assert fleet.send(*places[2:], *places[:2]).run(150).arrived, fleet


def test_the_one_with_room_backs_out_of_a_dead_end_whatever_its_priority(simulate_fleet):
    starts, each = [(4, 2, 0), (6.4, 2, math.pi)], [{"priority": 5}, {}]
    fleet = Fleet(simulate_fleet(dead_end()), starts, each=each)
    assert fleet.send((6.4, 2, 0), (1, 1)).run(90).arrived, fleet


@pytest.mark.parametrize("starts", [[WEST, (8.5, 3, 3)], [(2.2, 2, 0), (1, 2, 0)]])
def test_one_that_will_park_in_the_aisle_lets_the_other_through_first(simulate_fleet, starts):
    goal = (1, 1) if starts[1][0] > 5 else (9, 1)
    fleet = Fleet(simulate_fleet(only_aisle()), starts)
    assert fleet.send((5, 2), goal).run(90).arrived, fleet


@pytest.mark.parametrize("models", [("long", "car"), ("car", "round"), ("car", "car")])
def test_long_and_car_like_robots_swap_ends(simulate_fleet, models):
    grid = room((5, 0, 8, 2.9), (5, 4.1, 8, 7), size=(13, 7))
    west, east = (2.5, 3.5, 0.0), (10.5, 3.5, math.pi)
    fleet = Fleet(simulate_fleet(grid), [west, east], models=models, each=[{}, {"max_speed": 0.3}])
    assert fleet.send((*east[:2], 0.0), (*west[:2], math.pi)).run(200).arrived, fleet


def test_robots_that_stand_within_each_others_margins_part(simulate_fleet):
    fleet = Fleet(simulate_fleet(room()), [(5, 3, 0), (5.5, 3, math.pi)])
    assert fleet.send((8, 3), (2, 3)).run(60).arrived, fleet


@with_and_without_sensors
def test_two_goals_at_one_place_queue(simulate_fleet, sensors):
    fleet = Fleet(simulate_fleet(dead_end()), [(2, 1.2, 0), (0.6, 3.2, 0)], sensors)
    fleet.send((6.4, 2)).run(2).send(None, (6.4, 2)).run(40, lambda: fleet.drives[0].ended).run(5)
    assert fleet.drives[0].arrived and fleet.status(1).message == "waiting", fleet
    assert fleet.pose(1)[0] < 3
    assert fleet.send((1, 0.6)).run(70).arrived, fleet
    assert math.dist(fleet.pose(1)[:2], (6.4, 2)) < 0.06


@pytest.mark.skipif(not SHARED.is_dir(), reason="Nav2's depot is not in ../shared")
@pytest.mark.filterwarnings("ignore:.*edge ids are repeated")
@pytest.mark.parametrize("name", ["depot's aisles", "depot", "depot's lanes"])
def test_five_robots_work_in_the_depot(simulate_fleet, name):
    site = sites_in(SHARED)[name]
    shift = Shift(site, Style(5, sensors=True), 0, simulate_fleet(floor_of(site)[0]))
    counts = shift.run(trips=5)
    assert counts["trips"] == 5 and passes(counts), shift.notes
