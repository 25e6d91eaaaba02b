"""What users' own Nav2 files ask of planner_server, beyond the stock file."""

import math

import numpy as np
import pytest
import yaml

pytest.importorskip("nav2_msgs")

from nav2_msgs.action import ComputePathThroughPoses
from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from astar_planner import Grid
from harness.nav2 import pillar_room, pose, positions
from harness.ros import LATCHED, LONG_TIMEOUTS
from support.planner_rig import poses_of
from support.planner_server import COSTMAP_NODE, GOAL, START, Managed

STATIC = {"static_layer": {"plugin": "nav2_costmap_2d::StaticLayer", "map_topic": "floor"}}


def started(domain, layers=STATIC, planner=(), costmap=(), **sections):
    costmap = {"robot_radius": 0.2, "plugins": list(layers), **layers, **dict(costmap)}
    sections = {"planner_server": dict(planner), "astar_planner": LONG_TIMEOUTS} | sections
    file = {name: {"ros__parameters": values} for name, values in sections.items() if values}
    file["global_costmap"] = {"global_costmap": {"ros__parameters": costmap}}
    return Managed(domain, yaml.safe_dump(file))


def a_filter(kind, name, **keys):
    return {
        name: {"plugin": f"nav2_costmap_2d::{kind}", "filter_info_topic": f"{name}_info"} | keys
    }


def serve(server, name, mask, **info):
    info = CostmapFilterInfo(filter_mask_topic=f"{name}_mask", multiplier=1.0, **info)
    server.probe.publish(f"{name}_info", info, LATCHED)
    server.world.publish_map(mask, f"{name}_mask")


def toggle(server, name, on):
    service = f"global_costmap/{name}/toggle_filter"
    assert server.probe.call(SetBool, service, SetBool.Request(data=on)).success


def wall(value, x):
    return Grid(np.full((6, 1), value), 1.0, (x, 0.0, 0.0))


def test_each_keepout_filter_blocks_only_at_100_and_can_be_switched(domain):
    filters = a_filter("KeepoutFilter", "soft") | a_filter("KeepoutFilter", "hard", enabled=False)
    server = started(domain, STATIC | filters).bring_up()
    serve(server, "soft", wall(99, 2.0))
    assert not server.failure()
    toggle(server, "hard", True)
    waiting = server.client.send(server.client.request([GOAL], START))
    serve(server, "hard", wall(100, 7.0))
    assert not server.client.finish(waiting).result.path.poses and "keepout" in server.failure()
    toggle(server, "hard", False)
    assert not server.failure()
    for enabled in (True, False):
        assert server.probe.set_parameters(COSTMAP_NODE, **{"hard.enabled": enabled}).successful
        assert bool(server.failure()) == enabled


def test_a_binary_filter_flips_in_its_zone_and_a_speed_filter_looks_ahead(domain):
    ahead = {"enable_path_lookahead": True, "max_decel": -0.16}  # 2 m, from 0.8 m/s
    filters = a_filter("BinaryFilter", "horn") | a_filter("SpeedFilter", "slow", **ahead)
    smoother = {"max_velocity": [0.8, 0.0, 1.5], "max_decel": [-0.7, 0.0, -1.0]}
    server = started(domain, STATIC | filters, velocity_smoother=smoother).bring_up()
    probe, world = server.probe, server.world
    assert probe.get_parameter("astar_planner", "max_acceleration") == 0.7
    states = probe.subscribe(Bool, "global_costmap/binary_state", LATCHED)
    limits = probe.subscribe(SpeedLimit, "speed_limit")
    world.stand_at(0.5, 1.0)
    serve(server, "horn", Grid([[0, 80]], 1.2), type=3)
    serve(server, "slow", Grid([[0, 30]], 3.0), type=1)
    assert not server.failure(pose(4.0, 1.0), None)
    probe.spin_for(0.5)
    assert not limits
    world.stand_at(1.5, 1.0)
    probe.wait_until(lambda: limits and len(states) == 2, "the zones")
    assert (limits[-1].percentage, limits[-1].speed_limit) == (True, 30)
    toggle(server, "slow", False)
    world.stand_at(3.5, 1.0)
    probe.wait_until(lambda: not limits[-1].speed_limit and len(states) == 3, "their end")
    assert [each.data for each in states] == [False, True, False]


def test_with_no_map_the_floor_rolls_with_the_robot_and_keeps_its_marks(domain):
    sources = {"observation_sources": "scan camera", "camera": {"data_type": "PointCloud2"}}
    layers = {"seen": {"plugin": "nav2_costmap_2d::ObstacleLayer", **sources}}
    window = {"rolling_window": True, "width": 20, "height": 20}
    server = started(domain, layers, costmap=window).bring_up(with_map=False)
    probe, world = server.probe, server.world
    lidar = world.see(2.0)  # and nothing publishes the camera
    world.stand_at(500.0, -300.0)
    through_the_mark = pose(502.0, -301.0), pose(502.0, -299.0)
    probe.wait_until(lambda: not server.is_valid(*through_the_mark), "the mark")
    path = positions(server.client.ask([pose(509.9, -300.0)]).result.path)
    assert path[-1] == pytest.approx((509.9, -300.0)) and np.ptp(path[:, 1]) > 0.2
    assert "GOAL_OUTSIDE_MAP" in server.failure(pose(514.0, -300.0), None)

    lidar.cancel()
    probe.spin_for(0.5)
    world.stand_at(504.5, -300.0)
    assert not server.failure(pose(514.0, -300.0), None)
    assert server.failure(pose(502.0, -300.0), pose(502.0, -300.0))


def test_each_id_has_its_own_tolerance_and_last_heading(domain):
    planner = {
        "planner_plugins": ["Loose", "Tight"],
        "Loose": {"tolerance": 3.0, "use_final_approach_orientation": True},
        "Tight": {"plugin": "nav2_smac_planner::SmacPlanner2D"},
        "allow_partial_planning": True,
    }
    server = started(domain, planner=planner, costmap={"use_sim_time": True}).bring_up()
    assert not server.failure(pose(5.0, 3.0)) and server.failure(pose(5.0, 3.0), START, "Tight")
    for name, yaw in (("Loose", 0.0), ("Tight", math.pi / 2)):
        path = server.client.ask([pose(3.0, 3.0, math.pi / 2)], START, name).result.path
        assert poses_of(path)[-1] == pytest.approx((3.0, 3.0, yaw), abs=0.01)
        assert path.header.stamp.sec > 0

    stops = [pose(2.0, 1.0), pose(3.0, 1.0), pose(5.0, 3.0), GOAL]
    result = server.world.clients[ComputePathThroughPoses].ask(stops, START, "Tight").result
    if hasattr(result, "last_reached_index"):
        assert result.last_reached_index == 1
        assert positions(result.path)[-1] == pytest.approx((3.0, 1.0))
    else:
        assert not result.path.poses


def test_it_can_start_itself_and_reads_the_maps_values_as_the_file_says(domain):
    values = {"unknown_cost_value": 50, "track_unknown_space": True}
    planner = {"autostart_node": True, "GridBased": {"allow_unknown": False}}
    server = started(domain, planner=planner, costmap=values)
    server.probe.wait_until(lambda: server.state == "active", "its start")
    assert server.change("deactivate", "cleanup")
    server.bring_up(with_map=False)
    data = pillar_room().data.copy()
    data[:, 50] = 50
    server.world.publish_map(Grid(data, 0.05), "floor")
    assert "unknown" in server.failure()


def test_the_planners_own_section_wins_even_where_it_repeats_what_all_share(domain):
    sections = {
        "astar_planner": {"robot_radius": 0.5},
        "/**": {"robot_radius": 0.5, "landmarks": 3},
    }
    server = started(domain, **sections, **{"/*": {"footprint_padding": 0.3}})
    assert server.change("configure")
    assert server.probe.get_parameter("astar_planner", "robot_radius") == 0.5
    assert server.probe.get_parameter("astar_planner", "landmarks") == 3
    assert "astar_planner: robot_radius = 0.5\n" in server.process.log
