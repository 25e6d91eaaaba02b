"""What a user's planner_server and global_costmap sections come to."""

import json

import pytest

from astar_planner.navigation.settings import Configuration
from astar_planner.ros.nav2.sections import read_sections

SQUARE = "[[0.4, 0.3], [-0.4, 0.3], [-0.4, -0.3], [0.4, -0.3]]"


def layers(**kinds):
    kinds = {"static_layer": "StaticLayer", **kinds}
    return {"plugins": list(kinds)} | {
        f"{name}.plugin": f"nav2_costmap_2d::{kind}" for name, kind in kinds.items()
    }


def configuration(server=(), costmap=(), overrides=(), shared=()):
    sections = (dict(shared) | dict(each) for each in (server, costmap, overrides))
    setup = read_sections(*sections, ["robot_radius", "landmarks"], dict(shared))
    return Configuration.from_parameters(setup.parameters)


def test_size_frames_and_inflation_are_taken_and_the_table_says_so():
    costmap = layers(inflate="InflationLayer") | {
        "robot_radius": 0.4,
        "robot_base_frame": "base_footprint",
        "inflate.inflation_radius": 1.2,
        "inflate.cost_scaling_factor": 5.0,
        "update_frequency": 1.0,
    }
    read = configuration({"GridBased.tolerance": 0.1, "GridBased.allow_unknown": False}, costmap)
    planning = read.planning
    assert planning.outer_radius == pytest.approx(0.41)  # with Nav2's default padding
    assert (planning.inflation_radius, planning.cost_scaling_factor) == (1.2, 5.0)
    assert (planning.tolerance, planning.allow_unknown) == (0.1, False)
    assert (read.sensing.base_frame, read.sources) == ("base_footprint", {})

    table = str(read_sections({}, costmap, {"inflation_radius": 2.0}).table).splitlines()
    assert any("robot_radius = 0.4" in line and line.endswith("-> robot_radius") for line in table)
    assert any("inflation_radius = 1.2" in line and "overridden" in line for line in table)
    assert "  not taken: update_frequency" in table


def test_a_footprint_beats_the_costmaps_radius_but_not_our_own_sections():
    costmap = {"robot_radius": 0.1, "footprint": SQUARE}
    assert configuration({}, costmap).planning.footprint[0] == (0.4, 0.3)
    assert configuration({}, costmap, shared={"robot_radius": 0.3}).planning.footprint
    planning = configuration({}, costmap, {"robot_radius": 0.6}).planning
    assert (planning.footprint, planning.outer_radius) == ((), 0.6)
    assert configuration({}, costmap | {"footprint": "[]"}).planning.robot_radius == 0.1


def test_what_all_nodes_share_yields_to_nav2s_sections():
    shared = {"robot_radius": 0.22, "inflation_radius": 0.3, "landmarks": 3}
    costmap = layers(halo="InflationLayer") | {"robot_radius": 0.6, "halo.inflation_radius": 1.0}
    planning = configuration({}, costmap, shared=shared).planning
    assert (planning.robot_radius, planning.inflation_radius, planning.landmarks) == (0.6, 1.0, 3)


def test_with_no_sections_the_size_is_called_a_guess_and_no_lidar_is_required():
    assert "size is a guess" in read_sections({}, {}, {}).table.warnings[0]
    assert not configuration().required and configuration().planning.allow_unknown


def test_of_several_planners_the_strictest_holds_and_each_keeps_its_tolerance():
    server = {
        "planner_plugins": ["Grid", "Car", "Van"],
        "Grid.tolerance": 0.3,
        "Car.plugin": "nav2_smac_planner/SmacPlannerHybrid",
        "Car.motion_model_for_search": "REEDS_SHEPP",
        "Car.tolerance": 0.1,
        "Van.plugin": "nav2_smac_planner::SmacPlannerHybrid",
        "Van.minimum_turning_radius": 1.5,
        "Van.allow_unknown": False,
    }
    assert read_sections(server, {}, {}).tolerances == {"Grid": 0.3, "Car": 0.1, "Van": None}
    planning = configuration(server).planning
    assert (planning.tolerance, planning.allow_unknown) == (0.3, False)
    assert (planning.minimum_turning_radius, planning.allow_reverse) == (1.5, False)
    planning = configuration(server | {"planner_plugins": ["Car"]}).planning
    assert (planning.minimum_turning_radius, planning.allow_reverse) == (0.4, True)


@pytest.mark.parametrize(("model", "radius"), [("ackermann", 0.8), ("diff", 0.0)])
def test_a_lattice_file_gives_a_cars_turning_radius(tmp_path, model, radius):
    file = tmp_path / "lattice.json"
    server = {"GridBased.plugin": "a::SmacPlannerLattice", "GridBased.lattice_filepath": str(file)}
    with pytest.raises(ValueError, match="set minimum_turning_radius"):
        configuration(server)
    file.write_text(
        json.dumps({"lattice_metadata": {"motion_model": model, "turning_radius": 0.8}})
    )
    assert configuration(server).planning.minimum_turning_radius == radius
    assert configuration(
        server | {"GridBased.allow_reverse_expansion": True}
    ).planning.allow_reverse


def test_the_sources_of_every_enabled_layer_are_required():
    costmap = layers(low="ObstacleLayer", high="VoxelLayer", off="RangeSensorLayer") | {
        "low.observation_sources": "scan",
        "low.scan.obstacle_max_range": 2.5,
        "high.observation_sources": "scan camera",
        "high.max_obstacle_height": 1.5,
        "high.scan.topic": "/upper",
        "high.camera.data_type": "PointCloud2",
        "high.camera.max_obstacle_height": 2.0,
        "high.camera.clearing": False,
        "off.enabled": False,
    }
    read = configuration({}, costmap)
    assert read.required == {"scan", "high_scan", "camera"}
    assert [each.topic for each in read.sources.values()] == ["scan", "/upper", "camera"]
    camera = read.sources["camera"]
    assert (camera.data_type, camera.max_global_height, camera.clearing) == (
        "PointCloud2",
        1.5,
        False,
    )
    assert read.sources["scan"].obstacle_max_range == 2.5


@pytest.mark.parametrize("kind", ["RangeSensorLayer", "SpatioTemporalVoxelLayer", "StaticLayer"])
def test_a_layer_that_cannot_be_provided_is_refused_until_the_user_says_so(kind):
    with pytest.raises(ValueError, match=rf"extra is .*{kind}.*ignored_layers: \[extra\]"):
        configuration({}, layers(extra=kind))
    assert configuration({}, layers(extra=kind), {"ignored_layers": ["extra"]})


def test_a_container_hides_no_layer():
    costmap = layers(box="PluginContainerLayer") | {
        "box.plugins": ["a"],
        "box.a.plugin": "x::Sonar",
    }
    with pytest.raises(ValueError, match="Sonar"):
        configuration({}, costmap)


@pytest.mark.parametrize(
    ("server", "costmap", "words"),
    [
        ({}, {"plugins": ["inflation_layer"]}, "no StaticLayer"),
        ({}, {"plugins": "static_layer"}, "plugins must be a list"),
        ({}, {"robot_radius": "wide"}, "robot_radius must be a number"),
        ({}, {"footprint": "[[1, 2]]"}, "footprint"),
        ({}, layers(zones="KeepoutFilter"), "zones.filter_info_topic"),
        ({"GridBased.tolerance": "0,5"}, {}, "GridBased.tolerance must be a number"),
    ],
)
def test_a_bad_value_is_named(server, costmap, words):
    with pytest.raises(ValueError, match=words):
        configuration(server, costmap)
