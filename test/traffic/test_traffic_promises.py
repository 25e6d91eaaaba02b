"""The five promises of docs/traffic.md, each with real planners and followers."""

import json
import math

import numpy as np
import pytest

from astar_planner.demo.fleet import FleetLoop
from astar_planner.demo.sensors import Lidar
from astar_planner.demo.world import Box
from harness.rooms import aisles, room
from support.fleets import WEST, Fleet, crossing, only_aisle

pytestmark = pytest.mark.slow
CROSSING = [(1, 4, 0), (4, 1, math.pi / 2)], [(7, 4, 0), (4, 7, math.pi / 2)]


def fleet_on(grid, starts, seed=0, **options):
    return Fleet(FleetLoop(grid, seed, tick=0.1), starts, **options)


def in_the_aisle(fleet, number):
    return 3 < fleet.pose(number)[0] < 7


def test_without_traffic_the_crossing_ends_in_contact():
    fleet = fleet_on(crossing(), CROSSING[0], use_traffic=False).send(*CROSSING[1])
    assert fleet.loop.run(20, lambda: fleet.loop.drivers[0].robot.contacts)


@pytest.mark.parametrize("seed", range(3))
def test_lost_and_late_messages_and_restarts_only_delay(seed):
    fleet = fleet_on(crossing(), CROSSING[0], seed).send(*CROSSING[1])
    fleet.loop.radio.lost, fleet.loop.radio.late, fleet.loop.radio.delay = 0.3, 0.4, 4.0
    for _ in range(3):
        fleet.run(3).loop.start_coordinator()
    assert fleet.run(90).arrived, fleet


def test_a_robot_waits_before_the_aisle_however_late_the_other_runs():
    fleet = fleet_on(only_aisle(), [(2.4, 1, 1), (9.5, 3, 3)], progress_timeout=10.0)
    fleet.send((9, 1)).run(20, lambda: fleet.pose(0)[0] > 3.5).send(None, (1, 3))
    fleet.loop.drivers[0].robot.stalled = True
    fleet.run(9).loop.drivers[0].robot.stalled = False
    assert not fleet.run(4).ended and not in_the_aisle(fleet, 1)
    assert (fleet.status(1).message, fleet.status(1).explanation) == (
        "waiting",
        "waiting for robot0",
    )
    assert not fleet.status(1).failed and "arrived" not in fleet.drives[1].messages
    assert fleet.run(60).arrived, fleet


@pytest.mark.parametrize("first", [0, 1])
def test_the_higher_priority_goes_first_though_it_is_farther(first):
    starts = [(0.6, 0.6, 0), (8, 3, 3)] if first == 0 else [(2, 1, 0), (9.4, 3.4, 3)]
    each = [{"priority": int(number == first)} for number in range(2)]
    fleet = fleet_on(only_aisle(), starts, each=each).send((9, 1), (1, 3))
    fleet.run(30, lambda: in_the_aisle(fleet, 0) or in_the_aisle(fleet, 1))
    assert in_the_aisle(fleet, first) and fleet.run(60).arrived, fleet


def test_a_low_priority_gets_its_turn_among_robots_that_never_stop():
    ends = [[(9, 0.6), (1, 0.6)], [(1, 3.4), (9, 3.4)]]
    starts, each = [(1, 0.6, 0), (9, 3.4, 3), (0.6, 2, 0)], [{"priority": 99}] * 2 + [{}]
    fleet = fleet_on(only_aisle(), starts, each=each).send(ends[0][0], ends[1][0], (9.4, 2))
    for _ in range(1200):
        for number in (0, 1):
            if fleet.drives[number].ended:
                ends[number].reverse()
                fleet.send(*[None] * number, ends[number][0])
        if fleet.run(0.1).drives[2].ended:
            break
    assert fleet.drives[2].arrived, fleet


@pytest.mark.parametrize("restarts", [False, True])
def test_a_goal_in_a_busy_aisle_gets_its_turn(restarts):
    """Somebody is always about to pass, whom it would let through before it parks."""
    ends = [[(9, y), (1, y)] for y in (0.5, 1.3)] + [[(1, y), (9, y)] for y in (2.7, 3.5)]
    fleet = fleet_on(only_aisle(), [(*each[1], 0) for each in ends] + [(0.4, 2, 0)])
    fleet.send(*(each[0] for each in ends), (5, 2))
    for second in range(1, 200):
        for number, each in enumerate(ends):
            if fleet.drives[number].ended:
                each.reverse()
                fleet.send(*[None] * number, each[0])
        if restarts and second % 20 == 0:
            fleet.loop.start_coordinator()
        if fleet.run(1).drives[4].ended:
            break
    assert fleet.drives[4].arrived, fleet


def test_a_goal_behind_a_parked_robot_waits_outside_and_fails_naming_it():
    fleet = fleet_on(only_aisle(), [(1, 1, 0), (5.5, 2, 0)], retry_timeout=5.0).send((9, 1)).run(30)
    assert fleet.status(0).message == "no_path" and not in_the_aisle(fleet, 0)
    assert "robot1, which is parked" in fleet.status(0).explanation
    assert fleet.pose(1) == (5.5, 2, 0)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_parked_robot_makes_way_if_it_may_but_never_after_a_cancel(cancelled):
    fleet = fleet_on(only_aisle(), [WEST, (5.5, 2, 0)], make_way=True, retry_timeout=5.0)
    if cancelled:
        fleet.loop.drivers[1].stack.server.cancel()
    assert fleet.send((9, 1)).run(60).arrived is not cancelled, fleet
    assert (fleet.pose(1) == (5.5, 2, 0)) is cancelled
    assert not any(status.active for status in fleet.loop.drivers[1].stack.statuses)


@pytest.mark.parametrize("grid", [room(), aisles(12)], ids=["floor", "other aisle"])
def test_a_parked_robot_is_gone_round(grid):
    fleet = fleet_on(grid, [(2, 0.65, 0), (5, 0.65, 0)]).send((8, 0.65))
    assert fleet.run(70).arrived and fleet.pose(1) == (5, 0.65, 0), fleet


def test_nobody_passes_its_grant_while_the_coordinator_is_gone():
    fleet = fleet_on(room(), [(1, 1, 0), (1, 5, 0)], retry_timeout=3.0, progress_timeout=3.0)
    fleet.send((9, 1)).run(3).loop.coordinator = None
    end = fleet.run(0.2).drives[0].paths[-1][-1]
    assert fleet.run(12).pose(0)[0] == pytest.approx(end[0], abs=0.05)
    assert "does not answer" in fleet.status(0).explanation

    fleet.loop.radio.cut_off.add("robot1")
    fleet.loop.start_coordinator()
    assert fleet.run(5).pose(0)[0] <= end[0] and "robot1 to report" in fleet.status(0).explanation
    fleet.loop.coordinator.set_robots(["robot0"])
    assert fleet.run(30).arrived, fleet


def test_a_silent_robot_keeps_its_place_and_is_named_by_one_that_sees_it():
    starts = [(2.4, 1, 1), (8.5, 2.2, 3)]
    fleet = Fleet(FleetLoop(only_aisle()), starts, (Lidar,), retry_timeout=5.0).send((9, 1))
    fleet.run(20, lambda: fleet.pose(0)[0] > 4).loop.radio.cut_off.add("robot0")
    fleet.send(None, (1, 3)).run(30, lambda: fleet.drives[1].ended)
    assert "robot0, which is silent" in fleet.status(1).explanation
    fleet.loop.radio.cut_off.clear()
    assert fleet.run(30).drives[0].arrived


def test_a_robot_that_is_put_down_on_a_grant_is_gone_round():
    fleet = fleet_on(room(), [(1, 3, 0), (5, 5, 0)]).send((9, 3)).run(4)
    robot = fleet.loop.drivers[1].robot
    robot.pose = fleet.pose(0)[0] + 1.3, 3.0, 0.0
    assert fleet.run(40).arrived, fleet


def test_a_planner_that_restarts_and_a_robot_that_joins_take_part():
    fleet = fleet_on(only_aisle(), [(1, 1, 0)]).send((9, 1)).run(6)
    loop = fleet.loop
    stack = loop.make_stack({"max_speed": 0.5}, lambda: loop.now, 0)
    stack.set_map(loop.world.grid)
    loop.drivers[0] = loop.drivers[0]._replace(stack=stack)
    loop.add_robot((9, 3, 3), [], None, {"max_speed": 0.5})
    assert fleet.send((9, 1), (1, 3)).run(70).arrived, fleet


def test_a_way_round_a_box_is_granted_before_it_is_driven():
    fleet = Fleet(FleetLoop(room()), [(1, 3, 0), (9, 3.9, math.pi)], (Lidar,))
    loop, strays = fleet.loop, []
    fleet.send((9, 2.8), (1, 3.9)).run(3).loop.world.boxes.append(Box(5, 2.6, 1.0))

    def note_paths_beyond_the_grant():
        for driver, floor in zip(loop.drivers, loop.coordinator.granted_floor().values()):  # noqa: B905
            end = driver.stack.paths[-1][-1:]
            sides = np.exp(2j * np.pi * np.arange(32) / 32)
            reach = np.outer(end[:, 0], sides.real) + np.outer(end[:, 1], sides.imag)
            strays.extend(each for each in reach if not (each <= floor).all(axis=1).any())

    loop.watchers.append(note_paths_beyond_the_grant)
    assert fleet.run(60).arrived and not strays, fleet


def test_a_robot_backs_out_of_a_one_way_lane_to_make_way(tmp_path):
    nodes = [
        {"properties": {"id": id_}, "geometry": {"type": "Point", "coordinates": [x, 2]}}
        for id_, x in enumerate([1, 9])
    ]
    line = {"type": "LineString", "coordinates": [[1, 2], [9, 2]]}
    edge = {"properties": {"id": 2, "startid": 0, "endid": 1}, "geometry": line}
    features = [{"type": "Feature", **each} for each in (*nodes, edge)]
    file = tmp_path / "lanes.geojson"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    each = [{"lanes_file": str(file)}, {"priority": 1}]
    fleet = fleet_on(only_aisle(), [(4.5, 2, 0), (6, 2, math.pi)], each=each)
    assert fleet.send((9, 2), (1, 1)).run(90).arrived, fleet
    assert fleet.drives[0].says("ok", "making way for robot1")


def test_a_goal_that_was_moved_off_a_robot_moves_back_though_the_path_is_a_detour():
    """With no word from traffic_node, the robot on the goal is at first a mere obstacle."""
    starts = [(2, 3, 0), (5.5, 3, 0), (3.3, 5, 0)]
    fleet = Fleet(FleetLoop(room()), starts, (Lidar,), replan_period=4.0)
    fleet.loop.radio.cut_off.add("robot0")
    fleet.loop.run(4)
    assert fleet.send((5.5, 3)).run(0.2).status(0).figures["goal_offset"]
    fleet.loop.drivers[2].robot.pose = 3.3, 3.55, 0.0
    fleet.run(0.5).loop.radio.cut_off.clear()
    assert fleet.run(12).drives[0].says("ok", "a detour round robot2"), fleet
    assert fleet.status(0).explanation == "waiting for robot1, which is parked"
    assert fleet.send(None, (9, 5)).run(30).arrived, fleet
    assert math.dist(fleet.pose(0)[:2], (5.5, 3)) < 0.06


def test_a_goal_that_is_sent_again_and_again_keeps_its_turn():
    """As `ros2 topic pub` sends it. Making way takes longer than the time between two."""
    fleet = fleet_on(only_aisle(), [(4.5, 2, 0), (5.5, 2, math.pi)])
    for _ in range(25):
        fleet.send((9, 1), (1, 3)).run(1)
    fleet.loop.run(40, lambda: not (fleet.status(0).active or fleet.status(1).active))
    assert [fleet.pose(0)[0], fleet.pose(1)[0]] == pytest.approx([9, 1], abs=0.1), fleet


def test_a_robot_that_sees_another_in_its_way_outlasts_a_long_silence():
    times = {"retry_timeout": 4.0, "obstacle_patience": 2.0}
    fleet = Fleet(FleetLoop(only_aisle()), [(3.2, 2, 0), (2, 2, 0)], (Lidar,), **times)
    fleet.send((9, 1), (9, 3)).run(2).loop.drivers[0].robot.stalled = True
    fleet.run(4).loop.coordinator = None
    fleet.run(15).loop.drivers[0].robot.stalled = False
    fleet.loop.start_coordinator()
    assert fleet.run(60).arrived, fleet


def test_a_robot_that_is_carried_out_of_the_aisle_frees_it_and_drives_on():
    fleet = fleet_on(only_aisle(), [(2.4, 2, 0), (9, 3, 3)]).send((9, 1), (1, 3)).run(6)
    assert in_the_aisle(fleet, 0)
    fleet.loop.drivers[0].robot.pose = 0.6, 0.6, 0.0
    assert fleet.run(70).arrived, fleet


def test_a_cancel_stops_a_robot_that_is_making_way():
    fleet = fleet_on(only_aisle(), [WEST, (5, 2, 0)], make_way=True, retry_timeout=5.0).send((9, 1))
    fleet.run(20, lambda: fleet.pose(1)[0] > 5.4).loop.drivers[1].stack.server.cancel()
    stopped = fleet.run(2).pose(1)
    assert fleet.run(30).status(0).message == "no_path" and fleet.pose(1) == stopped


def test_zones_bind_a_robot_that_makes_way(tmp_path):
    def zone(left, bottom, right, top, **metadata):
        ring = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"metadata": metadata}, "geometry": geometry}

    zones = [zone(7, 2.4, 10, 4, keepout=True), zone(5, 0, 7, 4, abs_speed_limit=0.2)]
    file = tmp_path / "zones.geojson"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": zones}))
    fleet = fleet_on(only_aisle(), [WEST, (6, 2, 0)], make_way=True, zones_file=str(file))
    robot, track = fleet.loop.drivers[1].robot, []
    fleet.loop.watchers.append(lambda: track.append((*robot.pose[:2], robot.speed)))
    assert fleet.send((9.4, 0.6)).run(70).arrived, fleet
    x, y, speed = np.transpose(track)
    assert x.max() > 7 and y.max() < 2.4 - 0.18 and speed[x < 7].max() < 0.201


def test_a_robot_that_has_let_another_pass_does_not_cut_in_again():
    fleet = fleet_on(only_aisle(), [(2.2, 2, 0), (1, 2, 0)], retry_timeout=5.0)
    assert fleet.send((5, 2)).run(0.4).send(None, (9, 1)).run(60).arrived, fleet
    assert fleet.drives[0].says("ok", "making way for robot1")


def test_a_car_that_ends_beside_its_stop_has_made_way():
    grid = room((5, 0, 8, 2.9), (5, 4.1, 8, 7), size=(13, 7))
    starts = [(2.5, 3.5, 0.0), (7.0, 3.5, 0.0)]
    fleet = fleet_on(grid, starts, models=["round", "car"], make_way=True).send((12, 3.5))
    car = fleet.loop.drivers[1]

    def is_near_the_stop():
        path = car.stack.paths[-1] if car.stack.paths else []
        return len(path) > 0 and math.dist(path[-1][:2], car.robot.pose[:2]) < 0.2

    x, y, yaw = fleet.run(60, is_near_the_stop).pose(1)
    assert "making way" in car.status.explanation
    car.robot.pose = x - 0.14 * math.sin(yaw), y + 0.14 * math.cos(yaw), yaw
    fleet.loop.run(10)
    assert car.status.message == "idle"
