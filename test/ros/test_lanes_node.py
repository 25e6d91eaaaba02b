"""Lanes and layers of cost through the real node."""

import pytest
from nav_msgs.srv import GetPlan
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from astar_planner import Grid
from harness.ros import LATCHED
from support.lanes import hall, save_ring
from support.planner_rig import Rig, goal_message, poses_of
from support.zones import rectangle, save_site, zone

GOAL = (2.0, 5.0, 0.0)


def reaching(height):
    return lambda poses: round(poses[:, 1].max()) == height


def test_nav2s_action_keeps_to_the_lanes(domain, tmp_path):
    action = pytest.importorskip("nav2_msgs.action").ComputePathToPose
    from harness.nav2 import PlannerClient, pose, positions

    rig = Rig(domain, lanes_file=str(save_ring(tmp_path / "ring.geojson")), closed_lanes=[15])
    client = PlannerClient(rig.ready(hall()).probe, action)
    response = client.finish(client.send(client.request([pose(*GOAL)], pose(18.0, 5.0))))
    assert reaching(12)(positions(response.result.path))


def test_lanes_are_followed_drawn_and_closed_and_costs_are_heard(domain, tmp_path):
    rig = Rig(domain, lanes_file=str(save_ring(tmp_path / "ring.geojson")))
    drawings = rig.probe.subscribe(MarkerArray, "astar_planner/lanes", LATCHED)
    rig.pose = (18.0, 5.0, 1.57)
    assert reaching(7)(rig.ready(hall()).plan(GOAL))

    for bad in ({"closed_lanes": [99]}, {"lanes_file": "absent"}, {"cost_layers": ["a b"]}):
        assert next(iter(bad)) in rig.probe.set_parameters("astar_planner", **bad).reason
    assert rig.probe.set_parameters("astar_planner", closed_lanes=[15]).successful
    rig.route(reaching(12))
    request = GetPlan.Request(goal=goal_message(GOAL))
    assert reaching(12)(poses_of(rig.probe.call(GetPlan, "astar_planner/get_plan", request).plan))
    rig.wait_until(lambda: drawings and "closed" in [each.ns for each in drawings[-1].markers])
    lines = {each.ns: each.points for each in drawings[-1].markers}
    assert [(point.x, point.y) for point in lines["closed"][:2]] == [(18, 7), (2, 7)]
    assert len(lines["open"]) == 7 * 6

    rig.probe.set_parameters("astar_planner", lanes_file="", cost_layers=["traffic"])
    rig.route(reaching(5))
    rig.set_map(Grid([[100]], 8.0, (6.0, 0.0, 0.0)), topic="traffic")
    rig.route(reaching(8))


def test_a_stations_name_is_a_goal_and_zones_hold_and_are_drawn(domain, tmp_path):
    shut = zone(rectangle(9, 5.5, 11, 8.5), keepout=True)
    slow = zone(rectangle(1, 3, 3, 5), id=101, abs_speed_limit=0.3)
    file = str(save_site(tmp_path / "site.geojson", shut, slow))
    rig = Rig(domain, lanes_file=file, zones_file=file)
    drawings = rig.probe.subscribe(MarkerArray, "astar_planner/lanes", LATCHED)
    names = rig.probe.publisher(String, "goal_name")
    rig.pose = (18.0, 5.0, 1.57)
    rig.ready(hall()).wait_until(lambda: names.get_subscription_count())
    names.publish(String(data="dock"))
    assert rig.route(reaching(12))[-1] == pytest.approx((2, 2, 0.5))
    names.publish(String(data="dokc"))
    assert rig.says("try 'dock'", "invalid_input")

    rig.wait_until(lambda: drawings)
    assert {"keepout", "slow"} <= {each.ns for each in drawings[-1].markers}
    assert {"dock", "Bay 7", "0.3m/s", "keepout"} <= {each.text for each in drawings[-1].markers}
    (dots,) = [each for each in drawings[-1].markers if each.ns == "stations" and each.points]
    assert (2, 2) in [(each.x, each.y) for each in dots.points]
    assert "zones_file" in rig.probe.set_parameters("astar_planner", zones_file="absent").reason


def test_parameters_still_change_after_the_lanes_file_has_moved(domain, tmp_path):
    file = save_ring(tmp_path / "ring.geojson")
    rig = Rig(domain, lanes_file=str(file))
    rig.pose = (18.0, 5.0, 1.57)
    rig.ready(hall())
    file.rename(tmp_path / "moved.geojson")
    assert rig.probe.set_parameters("astar_planner", closed_lanes=[15]).successful
    rig.says("last good lanes stay")
    assert rig.plan((2.0, 5.0, 0.0))[:, 1].max() > 11
