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
    sections = (dict(shared) | dict(each) for each in (server, costmap))
    setup = read_sections(*sections, dict(overrides), ["robot_radius", "landmarks"], dict(shared))
    try:
        return Configuration.from_parameters(setup.parameters)
    except ValueError as error:
        raise setup.table.in_own_words(error) from None


def lidar(kind="ObstacleLayer", **keys):
    given = {f"seen.scan.{key}": value for key, value in keys.items()}
    return layers(seen=kind) | {"seen.observation_sources": "scan"} | given


def source_of(costmap, **options):
    return configuration({}, costmap, **options).sources["scan"]


def heights(costmap, floor):
    """The band that marks, in the global frame."""
    source = source_of(costmap)
    low = max(floor + source.min_obstacle_height, source.min_global_height)
    return pytest.approx((low, min(floor + source.max_obstacle_height, source.max_global_height)))


def test_size_frames_and_inflation_are_taken_and_the_table_says_so():
    costmap = layers(inflate="InflationLayer") | {
        "robot_radius": 0.4,
        "robot_base_frame": "base_footprint",
        "inflate.inflation_radius": 1.2,
        "inflate.cost_scaling_factor": 5.0,
        "update_frequency": 1.0,
        "track_unknown_space": True,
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
    ids = read_sections(server, {}, {}).ids
    assert [each.tolerance for each in ids.values()] == [0.3, 0.1, 0.25]
    planning = configuration(server, {"track_unknown_space": True}).planning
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


def test_every_enabled_layer_gives_its_sources():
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
    assert set(read.sources) == {"scan", "high_scan", "camera"}
    assert [each.topic for each in read.sources.values()] == ["scan", "/upper", "camera"]
    camera = read.sources["camera"]
    assert (camera.data_type, camera.max_global_height, camera.clearing) == (
        "PointCloud2",
        1.5,
        False,
    )
    assert read.sources["scan"].obstacle_max_range == 2.5


@pytest.mark.parametrize("kind", ["RangeSensorLayer", "ZoneParameterFilter", "Mine", "StaticLayer"])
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
        ({}, {"plugins": [""], "width": 0}, "global_costmap's width must be above 0"),
        ({}, {"plugins": [""], "width": 9000}, "width and height come to over"),
        (
            {"GridBased.allow_unknown": False},
            {"plugins": [""], "track_unknown_space": True},
            "no StaticLayer",
        ),
        ({}, {"inflation_layer.custom_inscribed_radius": 0.1}, "custom_inscribed_radius is set"),
        ({}, {"lethal_cost_threshold": 0}, "^global_costmap's lethal_cost_threshold must be at"),
        ({}, lidar(data_type="Range"), "^global_costmap's seen.scan.data_type must be one of"),
        ({}, lidar(obstacle_max_range=-1), "^global_costmap's seen.scan.obstacle_max_range"),
        (
            {},
            lidar(min_obstacle_height=2.5, max_obstacle_height=2),
            "seen.scan.max_obstacle_height .* see nothing",
        ),
        ({}, lidar(marking="yes"), "seen.scan.marking must be true or false"),
        (
            {"GridBased.plugin": "a/SmacPlannerHybrid", "GridBased.cost_penalty": -1},
            {},
            "^planner_server's GridBased.cost_penalty",
        ),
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


@pytest.mark.parametrize(
    ("kind", "tolerance"),
    [
        ("NavfnPlanner", 0.5),
        ("SmacPlanner2D", 0.125),
        ("SmacPlannerHybrid", 0.25),
        ("SmacPlannerLattice", 0.25),
        ("ThetaStarPlanner", 0.0),
    ],
)
def test_an_id_with_no_tolerance_has_its_plugins_own(kind, tolerance):
    server = {"planner_plugins": ["Loose", "It"], "Loose.tolerance": 3.0, "It.plugin": f"a/{kind}"}
    assert read_sections(server, {}, {}).ids["It"].tolerance == tolerance
    assert configuration(server | {"planner_plugins": ["It"]}).planning.tolerance == tolerance


def test_a_differential_lattice_robot_may_reverse_if_the_file_says_so(tmp_path):
    file = tmp_path / "lattice.json"
    file.write_text(json.dumps({"lattice_metadata": {"motion_model": "diff"}}))
    server = {"GridBased.plugin": "a::SmacPlannerLattice", "GridBased.lattice_filepath": str(file)}
    assert not configuration(server).planning.allow_reverse
    assert configuration(
        server | {"GridBased.allow_reverse_expansion": True}
    ).planning.allow_reverse


def test_unknown_cells_are_free_floor_unless_they_are_tracked():
    def unknown(server, costmap):
        planning = configuration(server, costmap).planning
        return planning.allow_unknown and planning.unknown_cost + 1

    strict, tracked = {"GridBased.allow_unknown": False}, {"track_unknown_space": True}
    fringed = {"inflation_layer.inflate_around_unknown": True}
    assert unknown(strict, {}) == unknown({}, fringed) == 1 < unknown({}, tracked)
    assert not unknown(strict, tracked) and not unknown({}, tracked | fringed)


def test_values_that_nav2_takes_are_taken():
    costmap = lidar(obstacle_max_range=500.0, min_obstacle_height=-1000.0)
    read = configuration({}, costmap | {"lethal_cost_threshold": 254})
    assert (read.planning.occupied_threshold, read.sources["scan"].obstacle_max_range) == (100, 500)
    assert not source_of(lidar(obstacle_max_range=0.0)).marking


def test_a_source_has_nav2s_defaults_but_clears():
    source = source_of(lidar(obstacle_min_range=0.35))
    assert (source.obstacle_min_range, source.obstacle_max_range) == (0.35, 2.5)
    assert source.clearing and source.optional
    assert source_of(lidar(), overrides={"obstacle_max_range": 6.0}).obstacle_max_range == 0
    expected = source_of(lidar(expected_update_rate=5.0))
    assert (expected.optional, expected.timeout) == (False, 5.0)
    assert not source_of(lidar(transport_type="zstd")).optional


def test_given_heights_are_global_and_the_defaults_count_from_the_floor():
    assert heights(lidar(), floor=3.0) == (3.05, 5.0)
    assert heights(lidar(min_obstacle_height=0.9, max_obstacle_height=1.6), 0.8) == (0.9, 1.6)
    assert heights(lidar(min_obstacle_height=-1.0, max_obstacle_height=5.0), 0.0) == (0.0, 2.0)
    layer = {"seen.min_obstacle_height": 0.3, "seen.max_obstacle_height": 4.0}
    assert heights(lidar(max_obstacle_height=3.0) | layer, 0.0) == (0.3, 3.0)
    voxels = {"seen.z_voxels": 16, "seen.z_resolution": 0.05}
    assert heights(lidar("VoxelLayer", data_type="PointCloud2") | voxels, 0.0) == (0.05, 0.8)
    assert heights(lidar("VoxelLayer") | voxels, 0.0) == (0.05, 2.0)


def test_a_spatio_temporal_layer_has_keys_and_defaults_of_its_own():
    costmap = lidar("SpatioTemporalVoxelLayer", obstacle_range=3.5)
    costmap |= {"seen.observation_sources": "scan off", "seen.off.enabled": False}
    (source,) = configuration({}, costmap).sources.values()
    assert (source.data_type, source.obstacle_max_range) == ("PointCloud2", 3.5)
    assert heights(costmap, 0.0) == (0.05, 3.0)


def test_with_no_static_layer_the_floor_is_the_costmaps_window():
    costmap = {"plugins": ["inflation_layer"], "width": 40, "height": 20, "origin_x": -20.0}
    window = read_sections({}, costmap, {}).costmap.window
    assert (window.shape, window.origin) == ((200, 400), (-20.0, 0.0))
    assert not read_sections({}, costmap, {"ignored_layers": ["no_static_layer"]}).costmap.window


def test_a_disabled_static_layer_gives_an_empty_floor_of_the_maps_size_unless_it_rolls():
    costmap = {"static_layer.enabled": False, "static_layer.map_topic": "floor"}
    setup = read_sections({}, costmap, {}).costmap
    assert (setup.map_topic, setup.window, setup.map_values[100]) == ("floor", None, 0)
    assert read_sections({}, costmap | {"rolling_window": True}, {}).costmap.window


def test_soft_walls_block_unless_the_file_makes_them_costs():
    assert configuration().planning.occupied_threshold == 65
    assert configuration({}, {"trinary_costmap": False}).planning.occupied_threshold == 100


def test_the_clock_is_the_servers_and_not_the_costmaps():
    assert not read_sections({}, {"use_sim_time": True}, {}).parameters["use_sim_time"]
    assert read_sections({"use_sim_time": True}, {}, {}).parameters["use_sim_time"]


def test_the_limits_are_the_lower_of_the_controllers_and_the_smoothers():
    def limits(**others):
        parameters = read_sections({}, {}, {}, others=others).parameters
        return [parameters.get(f"max_{name}") for name in ("speed", "acceleration", "turn_rate")]

    controller = {"FollowPath.vx_max": 0.8, "FollowPath.ax_min": -3.0, "Unused.vx_max": 9.0}
    smoother = {"max_velocity": [1.5, 0, 2.0], "max_accel": [2.5, 0, 3], "max_decel": [-1.0, 0, -3]}
    assert limits() == [None] * 3
    assert limits(controller_server=controller) == [0.8, 3.0, None]
    assert limits(controller_server=controller, velocity_smoother=smoother) == [0.8, 1.0, 2.0]


def test_of_two_controllers_the_quicker_gives_the_speed_and_the_slower_caps_limits():
    controller = {"controller_plugins": ["Far", "Dock"], "Far.vx_max": 0.8, "Dock.max_vel_x": 0.1}
    setup = read_sections({}, {}, {}, others={"controller_server": controller})
    assert (setup.parameters["max_speed"], setup.slowest_controller) == (0.8, 0.1)


def test_a_key_that_nav2_would_ignore_is_listed_and_a_slip_is_named():
    table = read_sections({}, lidar(obstacle_rnage=3.0) | {"robot_raduis": 0.5}, {}).table
    assert "not read by Nav2 either: robot_raduis, seen.scan.obstacle_rnage" in str(table)
    assert "global_costmap's robot_raduis is ignored; did you mean robot_radius?" in table.warnings
