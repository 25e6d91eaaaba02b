"""planner_server as nav2.launch.xml starts it, driven as Nav2's lifecycle manager drives it."""

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")
pytest.importorskip("bond")

from action_msgs.msg import GoalStatus
from bond.msg import Status
from geometry_msgs.msg import Point32, Polygon, PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
from nav_msgs.msg import OccupancyGrid, Path

from astar_planner import Grid
from harness import reference
from harness.nav2 import failure, pose, positions
from harness.ros import LATCHED
from support.planner_rig import poses_of
from support.planner_server import COSTMAP_NODE, GOAL, START, Managed

PARAMETERS = """\
planner_server:
  ros__parameters:
    planner_plugins: [GridBased, Loose]
    GridBased: {plugin: "nav2_navfn_planner::NavfnPlanner", tolerance: 0.0, use_astar: false}
    Loose: {plugin: "nav2_smac_planner::SmacPlanner2D", tolerance: 2.0}
global_costmap:
  global_costmap:
    ros__parameters:
      robot_radius: 0.6
      plugins: [static_layer, inflation_layer, sonar]
      filters: [zones, speeds]
      static_layer: {plugin: "nav2_costmap_2d::StaticLayer", map_topic: floor}
      inflation_layer: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.0}
      sonar: {plugin: "nav2_costmap_2d::RangeSensorLayer", enabled: false}
      zones: {plugin: "nav2_costmap_2d::KeepoutFilter", filter_info_topic: zone_info,
              optional: true}
      speeds: {plugin: "nav2_costmap_2d::SpeedFilter", filter_info_topic: speed_info}
astar_planner:
  ros__parameters: {pose_timeout: 600.0}
/**:
  ros__parameters: {robot_radius: 0.22}
"""
CAR = """\
planner_server:
  ros__parameters:
    GridBased:
      plugin: nav2_smac_planner::SmacPlannerHybrid
      minimum_turning_radius: 0.8
      motion_model_for_search: REEDS_SHEPP
global_costmap:
  global_costmap:
    ros__parameters:
      footprint: "[[0.6, 0.3], [-0.3, 0.3], [-0.3, -0.3], [0.6, -0.3]]"
      map_topic: floor
"""


def test_it_answers_only_while_active_holds_a_bond_and_can_start_again(domain):
    server = Managed(domain, PARAMETERS)
    probe = server.probe
    beats = probe.subscribe(Status, "bond")
    assert server.state == "unconfigured" and not server.change("activate")
    wrong = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_DEACTIVATE))
    assert not probe.call(ChangeState, "planner_server/change_state", wrong).success
    assert server.bring_up().clearance() >= 0.61 - 1e-6
    probe.wait_until(lambda: len(beats) > 2, "the heartbeat")
    assert {(beat.id, beat.active) for beat in beats} == {("planner_server", True)}

    waiting = server.client.send(server.client.request([GOAL]))  # for a pose
    assert server.change("deactivate")
    assert server.client.finish(waiting).status == GoalStatus.STATUS_ABORTED
    probe.wait_until(lambda: not beats[-1].active, "the bond's end")
    goal = server.client.client.send_goal_async(server.client.request([GOAL], START))
    assert not probe.result(goal).accepted
    assert not server.is_valid(START)
    assert server.change("activate") and server.clearance() >= 0.61 - 1e-6

    assert server.change("deactivate", "cleanup")
    probe.wait_until(lambda: not server.client.client.server_is_ready(), "the action to go")
    probe.wait_until(lambda: not probe.node.count_subscribers("/floor"), "the map to be let go")
    assert probe.set_parameters(COSTMAP_NODE, robot_radius=0.8).successful
    assert server.change("configure", "activate")
    probe.wait_until(server.client.client.server_is_ready, "the action")
    assert server.clearance() >= 0.81 - 1e-6
    probe.wait_until(lambda: len({beat.instance_id for beat in beats}) == 3, "a third bond")

    assert server.change("shutdown") and server.state == "finalized"
    assert server.process.stop() == 0 and "Traceback" not in server.process.log


def test_in_a_namespace_it_follows_the_users_sections_on_nav2s_topics(domain):
    server = Managed(domain, PARAMETERS, "r1").bring_up()
    probe, client = server.probe, server.client
    assert "not taken: GridBased.use_astar" in server.process.log
    assert probe.get_parameter("planner_server", "planner_plugins") == ["GridBased", "Loose"]
    plans = probe.subscribe(Path, "plan", LATCHED)
    costmaps = probe.subscribe(OccupancyGrid, "global_costmap/costmap", LATCHED)
    clicks = probe.publisher(PoseStamped, "goal_pose")
    beside_pillar = [pose(4.3, 3.0)]
    assert not client.ask(beside_pillar, START, "GridBased").result.path.poses
    assert "INVALID_PLANNER" in server.failure(planner_id="Other")
    path = client.ask(beside_pillar, START, "Loose").result.path
    probe.wait_until(lambda: costmaps and plans and plans[-1].poses, "the result and the costmap")
    assert positions(plans[-1]) == pytest.approx(positions(path))
    assert clicks.get_subscription_count() == 0

    assert probe.set_parameters(COSTMAP_NODE, robot_radius=0.9).successful
    assert server.clearance() >= 0.91 - 1e-6
    for name, value, words in [
        ("robot_radius", -1.0, "at least 0"),
        ("update_frequency", 2.0, "not taken"),
        ("static_layer.map_topic", "other", "unconfigured"),
    ]:
        assert words in probe.set_parameters(COSTMAP_NODE, **{name: value}).reason

    corners = [Point32(x=x, y=y) for x, y in [(0.5, 0.25), (-0.5, 0.25), (0.0, -0.25)]]
    probe.publish("global_costmap/footprint", Polygon(points=corners))
    given = "[[0.5, 0.25], [-0.5, 0.25], [0.0, -0.25]]"
    probe.wait_until(lambda: probe.get_parameter("astar_planner", "footprint") == given, "it")


def test_the_filters_find_their_masks(domain):
    server = Managed(domain, PARAMETERS).bring_up()
    probe, world = server.probe, server.world
    limits = probe.subscribe(SpeedLimit, "speed_limit")
    world.stand_at(1.0, 3.0)
    speeds = CostmapFilterInfo(type=1, filter_mask_topic="slow", base=100.0, multiplier=-1.0)
    probe.publish("speed_info", speeds, LATCHED)
    world.publish_map(Grid([[60, 0]], 5.0), "slow")
    probe.wait_until(lambda: limits, "a limit")
    world.stand_at(8.0, 3.0)
    probe.wait_until(lambda: len(limits) == 2, "its end")
    assert [(each.percentage, each.speed_limit) for each in limits] == [(True, 40), (True, 0)]

    # With no mask server, as under the stock file, it plans. With one, it waits for the zones.
    assert (
        not server.failure()
        and probe.set_parameters("astar_planner", input_patience=0.0).successful
    )
    probe.publisher(CostmapFilterInfo, "zone_info", LATCHED)
    probe.wait_until(lambda: "not arrived on zone_info" in server.failure(), "a wait for the info")
    probe.publish("zone_info", CostmapFilterInfo(filter_mask_topic="mask"), LATCHED)
    probe.wait_until(lambda: "not arrived on mask" in server.failure(), "a wait for the mask")
    assert probe.set_parameters("astar_planner", input_patience=600.0).successful
    waiting = server.client.send(server.client.request([GOAL], START))
    world.publish_map(Grid(np.full((6, 1), 100), 1.0, (3.0, 0.0, 0.0)), "mask")
    why = failure(server.client.finish(waiting), server.process)
    assert why.startswith("NO_VALID_PATH") and "keepout" in why

    world.publish_map(Grid([[100]], 0.5, (1.0, 5.0, 0.0)), "keepout")
    probe.wait_until(lambda: not server.is_valid(pose(1.2, 4.5), pose(1.3, 4.5)), "another mask")
    assert "keepout" in server.failure()


def test_a_keepout_filter_that_the_file_itself_enables_is_waited_for(domain):
    server = Managed(domain, PARAMETERS.replace("optional: true", "")).bring_up()
    assert server.probe.set_parameters("astar_planner", input_patience=0.0).successful
    server.probe.wait_until(lambda: "not arrived on zone_info" in server.failure(), "a wait")


def test_smacs_car_and_the_footprint_shape_the_paths_and_their_checks(domain):
    server = Managed(domain, CAR).bring_up()
    back = server.client.ask([pose(1.0, 1.0)], pose(3.0, 1.0)).result.path
    assert np.allclose(poses_of(back)[:, 1:], (1.0, 0.0), atol=1e-6)  # straight, in reverse

    turn = server.client.ask([pose(2.0, 3.5, np.pi)], pose(2.0, 3.0)).result.path
    poses = poses_of(turn)
    turns, steps = np.diff(np.unwrap(poses[:, 2])), reference.step_lengths(poses[:, :2])
    assert abs(turns.sum()) == pytest.approx(np.pi) and np.all(abs(turns) <= 1.01 * steps / 0.8)
    assert server.is_valid(*turn.poses)
    # 0.5 m from the pillar, its side has room and its nose has none.
    assert server.is_valid(pose(4.0, 2.8, np.pi / 2), pose(4.0, 3.2, np.pi / 2))
    assert not server.is_valid(pose(3.0, 3.0), pose(4.0, 3.0))


def test_a_layer_that_it_cannot_provide_fails_the_configuration(domain):
    server = Managed(domain, PARAMETERS.replace("enabled: false", "enabled: true"))
    assert not server.change("configure") and server.state == "unconfigured"
    assert "ignored_layers: [sonar]" in server.process.log
    assert server.probe.set_parameters(COSTMAP_NODE, **{"sonar.enabled": False}).successful
    assert server.change("configure")


def test_cleaning_up_gives_back_the_map_and_its_tables(domain):
    server, sizes = Managed(domain, PARAMETERS).bring_up(), []
    server.world.publish_map(Grid(np.zeros((600, 600), np.int8), 0.05), "floor")
    for _ in range(20):
        server.probe.wait_until(server.client.client.server_is_ready, "the action")
        assert server.client.ask([GOAL], START).result.path.poses
        server.probe.spin_for(0.3)  # while the tables are made
        assert server.change("deactivate", "cleanup")
        server.probe.wait_until(lambda: not server.client.client.server_is_ready(), "its end")
        assert server.change("configure")
        with open(f"/proc/{server.process.pid}/statm") as pages:
            sizes.append(int(pages.read().split()[1]) * 4096)
        assert server.change("activate")
    # The allocator's arenas fill over the first cycles. A leak of the tables would add 70 MB after.
    assert min(sizes[-3:]) < max(sizes[:10]) + 40e6, sizes
