"""What RViz is sent, and the goal's cancelling from RViz."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from visualization_msgs.msg import Marker, MarkerArray

from astar_planner import Grid
from harness.rooms import room
from harness.ros import LATCHED
from support.planner_rig import Rig, goal_message, header, map_message, pose, scan_message
from support.planner_scenes import PILLAR


def test_the_markers_follow_a_user_who_has_only_rviz_and_a_map(domain):
    rig = Rig(domain)
    arrays = rig.probe.subscribe(MarkerArray, "astar_planner/markers", LATCHED)
    rig.probe.publish("map", map_message(room(PILLAR)), LATCHED)

    def shown(words):
        def newest():
            markers = {each.ns: each for each in arrays[-1].markers if each.action == Marker.ADD}
            return words in " ".join(markers["status"].text.split()) and markers

        return rig.wait_until(lambda: arrays and newest(), words)

    def start_at(*place):
        start = PoseWithCovarianceStamped(header=header())
        start.pose.pose = pose(*place)
        rig.probe.publish("initialpose", start)

    rig.send(goal_message((9, 3)))
    markers = shown("2D Pose Estimate. To cancel")
    assert markers["goal"].pose.position.x == 9 and "robot" not in markers
    assert markers["status"].pose.position.y > 6  # above the room

    start_at(5, 3)
    reason = shown("start_blocked")["reason"].pose.position
    assert math.dist((reason.x, reason.y), (5, 3)) < 0.5

    rig.probe.publish("astar_planner/cancel_click", PointStamped())
    assert "goal" not in shown("cancelled")
    start_at(2, 1)
    rig.wait_until(lambda: shown("cancelled")["robot"].pose.position.x == 2, "the robot")
    outline = shown("cancelled")["robot"].points[:-2]
    assert [math.hypot(point.x, point.y) for point in outline] == pytest.approx([0.22] * 32)


def test_the_picture_tells_zones_from_walls_and_is_sent_again_for_an_rviz_that_was_reset(domain):
    rig = Rig(domain).ready(room(PILLAR))
    pictures = rig.probe.subscribe(OccupancyGrid, "astar_planner/view", LATCHED)
    rig.probe.publish("keepout", map_message(Grid([[100]], 1.0, (7.0, 1.0, 0.0))), LATCHED)

    def shades(picture):
        cells = np.reshape(picture.data, (picture.info.height, -1))
        return [cells[int(y / 0.05), int(x / 0.05)] for x, y in [(2, 3), (5, 3), (7.5, 1.5)]]

    rig.wait_until(lambda: sum(shades(each) == [0, 100, -51] for each in pictures) > 1, "pictures")


def test_waiting_has_a_colour_of_its_own_and_shows_no_failure(domain):
    rig = Rig(domain, obstacle_patience=600.0).ready(room())
    arrays = rig.probe.subscribe(MarkerArray, "astar_planner/markers", LATCHED)
    rig.probe.publish_every(0.1, "scan", lambda: scan_message([0.6] * 360))
    rig.send(goal_message())
    rig.says("sensor 'scan'", "waiting")

    def shown():
        markers = {each.ns: each for each in arrays[-1].markers if each.action == Marker.ADD}
        return markers["status"].text.startswith("waiting:") and markers

    markers = rig.wait_until(lambda: arrays and shown(), "the sign")
    colour = markers["status_plate"].color
    assert "reason" not in markers and colour.r > colour.g > 0.2 > colour.b
