"""Paths and every error code from both of Nav2's actions, over DDS, and its two services.

test_nav2_distros.py runs this file again with the other distributions' fields.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav2_msgs.srv import ClearEntireCostmap, IsPathValid
from nav_msgs.msg import Path as PathMessage

from astar_planner import Grid, Reason, Settings, load_map
from astar_planner.ros.nav2.actions import ERROR_CODES
from harness import reference
from harness.nav2 import PlannerClient, Server, pose, positions
from harness.ros import Domain

DEPOT = Path(__file__).parents[3] / "shared/maps/nav2_depot/depot.yaml"
RADIUS = Settings().robot_radius
OFF_MAP = (-5.0, -5.0)
# The numbers in Nav2's definitions, less 200 for one action and 300 for the other.
FIRST_CODE = {ComputePathToPose: 200, ComputePathThroughPoses: 300}
UNKNOWN, INVALID_PLANNER, TF_ERROR, START_OUTSIDE_MAP, GOAL_OUTSIDE_MAP = range(5)
START_OCCUPIED, GOAL_OCCUPIED, TIMEOUT, NO_VALID_PATH, NO_VIAPOINTS_GIVEN = range(5, 10)

pytestmark = pytest.mark.slow


@dataclass
class Site:
    """A map with open floor at `start`, `via` and `goal`, and floor walled in at `sealed`."""

    grid: Grid
    start: tuple
    via: tuple
    goal: tuple
    sealed: tuple

    def nearest(self, mask, point):
        centres = reference.centres(self.grid, reference.cells_where(mask))
        return centres[np.linalg.norm(centres - point, axis=1).argmin()]

    @property
    def wall(self):
        return tuple(self.nearest(self.grid.data == 100, self.sealed))

    @property
    def parked(self):
        """Between `start` and the wall nearest to it, too near for the robot."""
        wall = self.nearest(self.grid.data == 100, self.start)
        return tuple(wall + (self.start - wall) * 0.15 / math.dist(wall, self.start))


def depot():
    if not DEPOT.exists():
        pytest.skip(f"the public map {DEPOT} is not here")
    grid = load_map(DEPOT)
    hollow = Grid(grid.data.clip(0), grid.resolution, grid.origin)  # its shelves hold floor
    return Site(hollow, (2.0, 2.0), (5.0, 12.0), (28.5, 8.5), (18.375, 3.125))


def closet():
    data = np.zeros((120, 200), np.int8)
    data[30:90, 80:120] = 100
    data[33:87, 83:117] = 0
    return Site(Grid(data, 0.05), (1.0, 3.0), (5.0, 5.4), (9.0, 3.0), (5.0, 3.0))


@pytest.fixture(scope="module", params=[depot, closet])
def site(request):
    return request.param()


@pytest.fixture(scope="module")
def server(site):
    with Domain() as domain:
        yield Server(domain, site.grid, tolerance=0.0, max_planning_time=0.0, input_patience=0.0)
        domain.print_logs()


@pytest.fixture(params=FIRST_CODE, ids=lambda action: action.__name__)
def client(request, server):
    return server.clients[request.param]


def assert_fails(client, response, code, words):
    assert response.status == GoalStatus.STATUS_ABORTED
    assert not response.result.path.poses
    if hasattr(response.result, "error_code"):
        assert response.result.error_code == FIRST_CODE[client.action] + code
        assert words in response.result.error_msg


def is_valid(server, path):
    return server.probe.call(IsPathValid, "is_path_valid", IsPathValid.Request(path=path))


def path_through(*points, frame="map"):
    poses = [pose(*point, frame=frame) for point in points]
    return PathMessage(header=pose(0, 0, frame=frame).header, poses=poses)


@pytest.mark.parametrize("planner_id", ["GridBased", ""])
def test_a_path_is_clear_dense_and_ends_on_the_goal(client, site, planner_id):
    goal = pose(*site.goal, 2.0)
    response = client.ask([goal], pose(*site.start), planner_id)

    assert response.status == GoalStatus.STATUS_SUCCEEDED
    result, points = response.result, positions(response.result.path)
    assert getattr(result, "error_code", 0) == 0
    assert result.planning_time.sec or result.planning_time.nanosec
    assert points[[0, -1]] == pytest.approx(np.array([site.start, site.goal]))
    assert result.path.poses[-1].pose.orientation.z == pytest.approx(goal.pose.orientation.z)
    assert reference.clearance(site.grid, points) >= RADIUS - 1e-6
    assert 0 < reference.step_lengths(points).min() <= reference.step_lengths(points).max() < 0.1
    assert {each.header.frame_id for each in (result.path, *result.path.poses)} == {"map"}


def test_a_route_passes_through_its_waypoints(server, site):
    client = server.clients[ComputePathThroughPoses]
    points = positions(
        client.ask([pose(*site.via), pose(*site.goal)], pose(*site.start)).result.path
    )
    assert np.linalg.norm(points - site.via, axis=1).min() < 1e-6
    assert points[-1] == pytest.approx(site.goal)
    assert reference.step_lengths(points).min() > 0
    assert reference.clearance(site.grid, points) >= RADIUS - 1e-6


def test_lyricals_viapoints_are_passed_on_the_way(server, site):
    client = server.clients[ComputePathToPose]
    request = client.request([pose(*site.goal)], pose(*site.start))
    if not hasattr(request, "viapoints"):
        pytest.skip("this release has no viapoints")
    request.viapoints = [pose(*site.via)]
    points = positions(client.finish(client.send(request)).result.path)
    assert np.linalg.norm(points - site.via, axis=1).min() < 1e-6
    assert points[-1] == pytest.approx(site.goal)


def test_bad_places_get_their_codes(client, site):
    for start, goal, code, reason in [
        (OFF_MAP, site.goal, START_OUTSIDE_MAP, "start_outside_map"),
        (site.start, OFF_MAP, GOAL_OUTSIDE_MAP, "goal_outside_map"),
        (site.wall, site.goal, START_OCCUPIED, "start_blocked"),
        (site.start, site.wall, GOAL_OCCUPIED, "goal_blocked"),
        (site.start, site.sealed, NO_VALID_PATH, "no_path"),
        (site.start, (math.nan, 0.0), UNKNOWN, "invalid_input"),
    ]:
        assert_fails(client, client.ask([pose(*goal)], pose(*start)), code, reason)


def test_a_missing_pose_or_frame_is_a_tf_error(client, site):
    assert_fails(client, client.ask([pose(*site.goal)]), TF_ERROR, "no_pose")
    lost = client.ask([pose(*site.goal, frame="moon")], pose(*site.start))
    assert_fails(client, lost, TF_ERROR, "moon")


def test_another_planners_id_is_refused(client, site):
    response = client.ask([pose(*site.goal)], pose(*site.start), "Smac")
    assert_fails(client, response, INVALID_PLANNER, "'Smac'")


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [("max_iterations", 5, "iteration_limit"), ("max_planning_time", 1e-9, "time_limit")],
)
def test_either_limit_is_a_timeout(client, server, site, limit, value, reason):
    assert server.probe.set_parameters("astar_planner", **{limit: value}).successful
    response = client.ask([pose(*site.start)], pose(*site.goal))
    assert server.probe.set_parameters("astar_planner", **{limit: 0}).successful
    assert_fails(client, response, TIMEOUT, reason)


def test_waypoints_must_be_given_and_a_failure_names_its_leg(server, site):
    client, start = server.clients[ComputePathThroughPoses], pose(*site.start)
    assert_fails(client, client.ask([], start), NO_VIAPOINTS_GIVEN, "empty")
    goals = [pose(*point) for point in (site.via, site.wall, site.goal)]
    assert_fails(client, client.ask(goals, start), GOAL_OCCUPIED, "leg 2")
    assert getattr(client.ask(goals[:1], start).result, "last_reached_index", -1) == -1


def test_with_no_map_the_answer_is_a_timeout(domain, probe):
    domain.start("planner_node", parameters={"input_patience": 0.6})
    for action in FIRST_CODE:
        client = PlannerClient(probe, action)
        assert_fails(client, client.ask([pose(1, 1)], pose(0, 0)), TIMEOUT, "no_map")


def test_every_reason_has_a_code():
    assert set(ERROR_CODES) == set(Reason)


def test_the_planners_own_paths_are_valid(client, server, site):
    assert reference.clearance(site.grid, site.parked) < RADIUS
    for start in (site.start, site.parked):
        path = client.ask([pose(*site.goal)], pose(*start)).result.path
        assert positions(path)[0] == pytest.approx(start)
        assert is_valid(server, path).is_valid


def test_a_wall_between_two_clear_poses_is_invalid(server, site):
    assert is_valid(server, path_through(site.sealed)).is_valid
    near_start = np.add(site.start, 0.1)
    response = is_valid(server, path_through(site.start, near_start, site.sealed))
    assert not response.is_valid
    assert list(response.invalid_pose_indices) == [1]


def test_a_path_that_cannot_be_checked_is_invalid(server, site):
    for path in (
        path_through(),
        path_through(site.start, OFF_MAP),
        path_through(site.start, (math.nan, 0.0)),
        path_through(site.start, frame="moon"),
    ):
        assert not is_valid(server, path).is_valid
    assert is_valid(server, path_through(site.start)).is_valid


def test_the_stock_trees_clearing_service_leaves_the_map_alone(server, site):
    server.probe.call(ClearEntireCostmap, "global_costmap/clear_entirely_global_costmap")
    assert not is_valid(server, path_through(site.start, site.sealed)).is_valid
