"""The global costmap's topics and services, and is_path_valid's options.

test_nav2_distros.py runs this file again with the other distributions' fields.
"""

import math

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from geometry_msgs.msg import PolygonStamped
from nav2_msgs import srv
from nav2_msgs.msg import Costmap
from nav_msgs.msg import Path
from sensor_msgs.msg import LaserScan

from astar_planner import Grid
from harness.nav2 import Server, pillar_room, pose
from harness.ros import LATCHED, Domain

ROBOT, MARK, PILLAR, UNMAPPED = (1.0, 3.0), (2.5, 3.0), (5.0, 3.0), (8.0, 5.0)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    data = pillar_room().data.copy()
    data[90:110, 150:170] = -1
    with Domain() as domain:
        server = Server(domain, Grid(data, 0.05), allow_unknown=True, mark_lifetime=600.0)
        server.probe.publisher(LaserScan, "scan")  # so that its first scan is not lost
        server.stand_at(*ROBOT)
        yield server
        domain.print_logs()


def call(server, kind, name, **fields):
    if not hasattr(srv, kind):
        pytest.skip(f"this release has no {kind}")
    service = getattr(srv, kind)
    if missing := set(fields) - set(service.Request.get_fields_and_field_types()):
        pytest.skip(f"this release's {kind} has no {missing}")
    return server.probe.call(service, name, service.Request(**fields))


def check(server, *points, **fields):
    path = Path(header=pose(0, 0).header, poses=[pose(*point) for point in points])
    return call(server, "IsPathValid", "is_path_valid", path=path, **fields)


def cost_in(costmap, x, y):
    return np.reshape(costmap.data, (costmap.metadata.size_y, -1))[int(y / 0.05), int(x / 0.05)]


def mark(server):
    """Leave a mark ahead of the robot, with one scan, so that nothing renews it."""
    server.scan.ranges = [1.5] * 3
    server.probe.publish("scan", server.scan)
    server.probe.wait_until(lambda: not check(server, ROBOT, MARK).is_valid, "the mark")


def clear(server, kind="ClearEntireCostmap", name="entirely", **fields):
    response = call(server, kind, f"global_costmap/clear_{name}_global_costmap", **fields)
    return getattr(response, "success", True), check(server, ROBOT, MARK).is_valid


def test_the_costmap_is_served_and_published_in_nav2s_values(server):
    published = server.probe.subscribe(Costmap, "global_costmap/costmap_raw", LATCHED)
    costmap = call(server, "GetCostmap", "global_costmap/get_costmap").map
    assert (costmap.header.frame_id, costmap.metadata.size_x) == ("map", 200)
    assert costmap.metadata.resolution == pytest.approx(0.05)
    costs = [cost_in(costmap, *place) for place in (ROBOT, PILLAR, (4.4, 3.0), UNMAPPED)]
    assert costs == [0, 254, 253, 255]
    server.probe.wait_until(lambda: published and published[-1].data == costmap.data, "costmap_raw")
    mark(server)
    server.probe.wait_until(lambda: cost_in(published[-1], *MARK) >= 253, "the mark on costmap_raw")
    assert clear(server) == (True, True)


def test_the_footprint_is_published_where_the_robot_is(server):
    outlines = server.probe.subscribe(PolygonStamped, "global_costmap/published_footprint")
    outline = server.probe.wait_until(lambda: outlines, "the footprint")[-1]
    assert outline.header.frame_id == "map"
    distances = [math.dist((point.x, point.y), ROBOT) for point in outline.polygon.points]
    assert distances == pytest.approx([0.22] * 16, abs=1e-6)


def test_jazzys_cost_query(server):
    def cost(x, y, use_footprint=False):
        name = "global_costmap/get_cost_global_costmap"
        return call(server, "GetCost", name, x=x, y=y, use_footprint=use_footprint).cost

    assert [cost(*ROBOT), cost(4.4, 3.0), cost(4.4, 3.0, True)] == [0, 253, 254]
    assert cost(-1.0, 0.0) == cost(math.nan, 0.0) == -1


def test_kilteds_cost_query(server):
    def costs(*poses, use_footprint=False):
        name = "global_costmap/get_cost_global_costmap"
        response = call(server, "GetCosts", name, poses=poses, use_footprint=use_footprint)
        return response.success, list(response.costs)

    assert costs(pose(*ROBOT), pose(4.4, 3.0), pose(*UNMAPPED)) == (True, [0, 253, 255])
    assert costs(pose(4.4, 3.0), use_footprint=True) == (True, [254])
    assert costs() == (True, [])
    assert costs(pose(-1, 0)) == (False, [254])
    assert costs(pose(*ROBOT, frame="moon"), pose(*ROBOT)) == (False, [255, 0])


@pytest.mark.parametrize(
    ("kind", "name", "misses", "hits"),
    [
        ("ClearCostmapAroundRobot", "around", 2.0, 4.0),
        ("ClearCostmapExceptRegion", "except", 4.0, 2.0),
    ],
)
def test_clearing_by_a_square_round_the_robot(server, kind, name, misses, hits):
    mark(server)
    assert clear(server, kind, name, reset_distance=misses) == (True, False)
    assert clear(server, kind, name, reset_distance=hits) == (True, True)


def test_clearing_round_a_pose(server):
    names = "ClearCostmapAroundPose", "around_pose"
    clear(server, *names, pose=pose(*ROBOT))
    mark(server)
    assert clear(server, *names, pose=pose(*ROBOT), reset_distance=1.0) == (True, False)
    assert clear(server, *names, pose=pose(*MARK), reset_distance=1.0) == (True, True)


def test_clearing_another_layer_is_refused(server):
    clear(server, plugins=[])
    mark(server)
    assert clear(server, plugins=["static_layer"]) == (False, False)
    assert clear(server, plugins=["obstacle_layer"]) == (True, True)


def test_a_long_path_is_read_pose_for_pose(server):
    points = [(x, 1.0) for x in np.linspace(1, 9, 2000)]
    response = check(server, *points)
    assert response.is_valid and getattr(response, "success", True)
    points[1500] = PILLAR
    assert check(server, *points).invalid_pose_indices[0] == 1499


def test_unknown_cells_and_costly_ones_count_on_request(server):
    assert check(server, (8.0, 4.0), UNMAPPED, max_cost=100).is_valid
    response = check(server, (8.0, 4.0), UNMAPPED, consider_unknown_as_obstacle=True)
    assert (response.is_valid, list(response.invalid_pose_indices)) == (False, [1])
    assert check(server, ROBOT, (4.2, 3.0)).is_valid
    assert list(check(server, ROBOT, (4.2, 3.0), max_cost=100).invalid_pose_indices) == [1]


def test_lyricals_options_are_honoured_or_refused(server):
    through_pillar = [(x, 3.0) for x in range(1, 10)]
    for first_only, indices in ((True, [3]), (False, [3, 4])):
        response = check(server, *through_pillar, stop_at_first_collision=first_only)
        assert response.success and list(response.invalid_pose_indices) == indices
    assert check(server, *through_pillar, max_lookahead_distance=2.5).is_valid
    assert not check(server, *through_pillar, max_lookahead_distance=3.5).is_valid
    for refused in ({"layer_name": "static_layer"}, {"footprint": "[[1, 1], [0, 1], [0, 0]]"}):
        response = check(server, ROBOT, **refused)
        assert not response.success and not response.is_valid
