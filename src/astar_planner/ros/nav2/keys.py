"""Every parameter that Nav2's planner server and costmap declare, from Humble to Lyrical.

The readers take their defaults and types from here, and the log and the manual their words.
"""

from typing import Any, NamedTuple


class Key(NamedTuple):
    """A key that is followed. `default` is Nav2's, unless `meaning` says why not.

    The key has its default's type, and is a number if it has none.
    """

    default: Any
    meaning: str


class Part(NamedTuple):
    """The keys of a node, a plugin or a source. Those `left` have spaces between, by the reason.

    `inherits` names a part whose keys it has too. One that is `refused` stops configuring.
    """

    followed: dict[str, Key]
    left: dict[str, str]
    inherits: str = ""
    refused: str = ""


PLUMBING = "Concerns only Nav2's own process."
SEARCH = "Tunes a search that this planner replaces."
BOTH_HOLD = "Walls, marks and zones always hold, in any order of layers."
EVIDENCE = "A mark goes only when a sensor sees through it."
WAY_OUT = "A robot that is too near something is always led out."

PARTS = {
    "Either node": Part(
        {},
        {
            PLUMBING: "use_sim_time introspection_mode service_introspection_mode "
            "allow_parameter_qos_overrides warn_on_missing_params strict_param_loading "
            "start_type_description_service bond_heartbeat_period autostart_node"
        },
    ),
    "planner_server": Part(
        {
            "planner_plugins": Key(
                ["GridBased"], "Each id is answered; an empty one is the first."
            ),
            "allow_partial_planning": Key(False, "On Lyrical, the legs before one that fails."),
            "use_sim_time": Key(False, "The clock of the costmap too."),
            "bond_heartbeat_period": Key(0.25, "Of the bond; 0 for none."),
            "autostart_node": Key(False, "Activates with no manager."),
        },
        {
            PLUMBING: "expected_planner_frequency action_server_result_timeout",
            "`input_patience` says how long an answer waits.": "costmap_update_timeout",
        },
        "Either node",
    ),
    "Any planner": Part(
        {
            "plugin": Key("NavfnPlanner", "Replaced by this planner, but gives the defaults."),
            "allow_unknown": Key(True, "False if any id says so. Unknown cells are then walls."),
        },
        {SEARCH: "terminal_checking_interval"},
    ),
    "NavfnPlanner": Part(
        {
            "tolerance": Key(0.5, "This id's own. Also read for a plugin that is not Nav2's."),
            "use_final_approach_orientation": Key(False, "The path ends with no turn."),
        },
        {SEARCH: "use_astar max_cycles_factor"},
        "Any planner",
    ),
    "ThetaStarPlanner": Part(
        {
            "tolerance": Key(0.0, "This id's own, though Nav2 has no such key."),
            "use_final_approach_orientation": Key(False, "The path ends with no turn."),
        },
        {SEARCH: "how_many_corners w_euc_cost w_traversal_cost"},
        "Any planner",
    ),
    "Any Smac planner": Part(
        {},
        {
            SEARCH: "max_iterations max_on_approach_iterations downsample_costmap "
            "downsampling_factor service_introspection_mode",
            "Paths are always smoothed, and stay clear.": "smoother.tolerance smoother.w_data "
            "smoother.w_smooth smoother.max_iterations smoother.do_refinement "
            "smoother.refinement_num smooth_path",
        },
        "Any planner",
    ),
    "SmacPlanner2D": Part(
        {
            "tolerance": Key(0.125, "This id's own."),
            "use_final_approach_orientation": Key(False, "The path ends with no turn."),
            "cost_travel_multiplier": Key(1.0, "That of the first id that gives one."),
            "max_planning_time": Key(2.0, "That of the first id that gives one."),
        },
        {},
        "Any Smac planner",
    ),
    "Hybrid and Lattice": Part(
        {
            "tolerance": Key(0.25, "This id's own."),
            "cost_penalty": Key(2.0, "`cost_travel_multiplier`."),
            "max_planning_time": Key(5.0, "That of the first id that gives one."),
        },
        {
            SEARCH: "angle_quantization_bins allow_primitive_interpolation lookup_table_size "
            "cache_obstacle_heuristic downsample_obstacle_heuristic coarse_search_resolution "
            "analytic_expansion_ratio analytic_expansion_max_length analytic_expansion_max_cost "
            "analytic_expansion_max_cost_override debug_visualizations",
            "Only ranks paths that are all allowed.": "reverse_penalty change_penalty "
            "non_straight_penalty retrospective_penalty rotation_penalty "
            "use_quadratic_cost_penalty",
            "A path ends at the goal's own heading, which each mode allows.": "goal_heading_mode",
        },
        "Any Smac planner",
    ),
    "SmacPlannerHybrid": Part(
        {
            "minimum_turning_radius": Key(0.4, "The widest holds for every id."),
            "motion_model_for_search": Key("DUBIN", "`REEDS_SHEPP` is `allow_reverse`."),
        },
        {},
        "Hybrid and Lattice",
    ),
    "SmacPlannerLattice": Part(
        {
            "lattice_filepath": Key("", "Gives a car's turning radius; 0.5 m with no file."),
            "allow_reverse_expansion": Key(False, "`allow_reverse`, unless another id forbids it."),
        },
        {},
        "Hybrid and Lattice",
    ),
    "global_costmap": Part(
        {
            "plugins": Key(["static_layer", "obstacle_layer", "inflation_layer"], "The layers."),
            "filters": Key([], "The filters."),
            "robot_radius": Key(None, "With no size given, 0.22 m and a warning."),
            "footprint": Key("[]", "Replaces the radius."),
            "footprint_padding": Key(0.01, "Around the footprint, or the circle."),
            "subscribe_to_stamped_footprint": Key(False, "The type of the topic `footprint`."),
            "robot_base_frame": Key("base_link", "The robot's frame."),
            "map_topic": Key("map", "For a StaticLayer that names none."),
            "track_unknown_space": Key(False, "If false, unknown cells are free floor."),
            "trinary_costmap": Key(True, "If false, values below the threshold are costs."),
            "lethal_cost_threshold": Key(None, "At most 100. 65 if not given, for soft walls."),
            "unknown_cost_value": Key(255, "The map's value for unknown."),
            "inscribed_obstacle_cost_value": Key(None, "If given, that value is a wall."),
            "global_frame": Key("map", "Of the empty floor. A map has its own."),
            "rolling_window": Key(False, "The empty floor follows the robot. A map is whole."),
            "width": Key(5.0, "Of the empty floor."),
            "height": Key(5.0, "Of the empty floor."),
            "resolution": Key(0.1, "Of the empty floor."),
            "origin_x": Key(0.0, "Of the empty floor, unless it rolls."),
            "origin_y": Key(0.0, "Of the empty floor, unless it rolls."),
        },
        {
            "The costmap is always current, and sent whole.": "update_frequency publish_frequency "
            "always_send_full_costmap map_vis_z",
            "`pose_timeout` says how old a pose may be.": "transform_tolerance "
            "initial_transform_timeout",
            BOTH_HOLD: "use_maximum",
            "Nav2 reads only each layer's own.": "observation_sources",
        },
        "Either node",
    ),
    "Any layer or filter": Part(
        {
            "plugin": Key("", "One that is not in this table stops configuring."),
            "enabled": Key(True, "If false, it is left out."),
        },
        {
            BOTH_HOLD: "combination_method",
            WAY_OUT: "footprint_clearing_enabled restore_cleared_footprint",
            PLUMBING: "transform_tolerance tf_filter_tolerance",
        },
    ),
    "StaticLayer": Part(
        {"map_topic": Key("", "The map's topic. A second StaticLayer stops configuring.")},
        {
            "Any publisher is heard, and so are updates.": "map_subscribe_transient_local "
            "subscribe_to_updates"
        },
        "Any layer or filter",
    ),
    "InflationLayer": Part(
        {
            "inflation_radius": Key(0.55, "That of the widest layer, around every obstacle."),
            "cost_scaling_factor": Key(10.0, "That of the same layer."),
            "inflate_around_unknown": Key(False, "Unknown cells, if tracked, are then walls."),
            "custom_inscribed_radius": Key(-1.0, "Stops configuring, if 0 or more."),
        },
        {
            "Unknown cells near a wall always cost extra.": "inflate_unknown",
            PLUMBING: "num_threads",
        },
        "Any layer or filter",
    ),
    "LegacyInflationLayer": Part({}, {}, "InflationLayer"),
    "AsymmetricInflationLayer": Part(
        {"inflation_radius": Key(2.0, "Alike on both sides.")},
        {
            "Only ranks paths that are all allowed.": "cost_scaling_factor_left "
            "cost_scaling_factor_right plan_topic goal_distance_threshold"
        },
        "InflationLayer",
    ),
    "ObstacleLayer": Part(
        {
            "observation_sources": Key("", "Each becomes a source of this planner."),
            "min_obstacle_height": Key(0.0, "Limits its sources."),
            "max_obstacle_height": Key(2.0, "Limits its sources."),
        },
        {},
        "Any layer or filter",
    ),
    "VoxelLayer": Part(
        {
            "origin_z": Key(0.0, "With the next two, the top of what its clouds mark."),
            "z_resolution": Key(0.2, "The height of a voxel."),
            "z_voxels": Key(10, "At most 16."),
        },
        {
            "Any return may mark.": "mark_threshold",
            "Sensors never make floor unknown.": "unknown_threshold",
            PLUMBING: "publish_voxel_map",
        },
        "ObstacleLayer",
    ),
    "A source": Part(
        {
            "topic": Key("", "If empty, the source's name."),
            "data_type": Key("LaserScan", "Or `PointCloud2`."),
            "sensor_frame": Key("", "Where a cloud was seen from."),
            "marking": Key(True, "Whether its returns mark."),
            "clearing": Key(True, "True if not given, or its marks would stay for ever."),
            "min_obstacle_height": Key(0.05, "Nav2's 0 would mark the floor."),
            "max_obstacle_height": Key(None, "The layer's if not given: Nav2's 0 is blind."),
            "obstacle_min_range": Key(0.0, "Nearer returns mark nothing."),
            "obstacle_max_range": Key(2.5, "Farther returns mark nothing."),
            "raytrace_min_range": Key(0.0, "Nearer marks are not cleared."),
            "raytrace_max_range": Key(None, "If not given, it clears as far as it marks."),
            "expected_update_rate": Key(0.0, "Seconds of silence that stop it; never optional."),
            "transport_type": Key("raw", "The raw topic is read; if not `raw`, never optional."),
        },
        {EVIDENCE: "observation_persistence inf_is_valid"},
    ),
    "SpatioTemporalVoxelLayer": Part(
        {"observation_sources": Key("", "Each becomes a source of this planner.")},
        {
            EVIDENCE: "voxel_decay decay_model",
            "Any return may mark a cell of the map.": "mark_threshold voxel_size origin_z",
            "Sensors never make floor unknown.": "track_unknown_space unknown_threshold",
            WAY_OUT: "update_footprint_enabled",
            PLUMBING: "publish_voxel_map mapping_mode map_save_duration",
        },
        "Any layer or filter",
    ),
    "A SpatioTemporalVoxelLayer's source": Part(
        {
            "enabled": Key(True, "If false, it is left out."),
            "data_type": Key("PointCloud2", "Or `LaserScan`."),
            "obstacle_range": Key(2.5, "Farther returns mark nothing."),
            "max_obstacle_height": Key(3.0, "Higher returns mark nothing."),
        },
        {
            EVIDENCE: "min_z max_z vertical_fov_angle vertical_fov_padding horizontal_fov_angle "
            "decay_acceleration model_type clear_after_reading",
            "Any return may mark.": "filter voxel_min_points",
            "This layer reads `obstacle_range`.": "obstacle_max_range",
        },
        "A source",
    ),
    "DenoiseLayer": Part(
        {},
        {"Any return may mark.": "minimal_group_size group_connectivity_type"},
        "Any layer or filter",
    ),
    "PluginContainerLayer": Part(
        {"plugins": Key([], "Read like the costmap's own.")}, {}, "Any layer or filter"
    ),
    "Any filter": Part(
        {"filter_info_topic": Key("", "Names the mask's topic.")}, {}, "Any layer or filter"
    ),
    "KeepoutFilter": Part(
        {"optional": Key(False, "Not Nav2's: wait for the mask only if its info is advertised.")},
        {"A robot may always leave a zone.": "override_lethal_cost lethal_override_cost"},
        "Any filter",
    ),
    "SpeedFilter": Part(
        {
            "speed_limit_topic": Key("speed_limit", "Where the limit is published."),
            "enable_path_lookahead": Key(False, "A zone ahead on the last path counts too."),
            "max_decel": Key(-0.5, "It looks as far as braking from `max_speed` takes."),
            "min_lookahead": Key(0.3, "At least this far."),
            "max_lookahead": Key(5.0, "At most this far."),
        },
        {"The planner knows its own path.": "path_topic odom_topic"},
        "Any filter",
    ),
    "BinaryFilter": Part(
        {
            "binary_state_topic": Key("binary_state", "If relative, under `global_costmap/`."),
            "default_state": Key(False, "The state outside the zones."),
            "flip_threshold": Key(50.0, "Higher values flip the state."),
        },
        {},
        "Any filter",
    ),
    "RangeSensorLayer": Part(
        {},
        {},
        "Any layer or filter",
        "so paths could cross what it holds. Give its sensors to an ObstacleLayer",
    ),
    "ZoneParameterFilter": Part(
        {},
        {},
        "Any layer or filter",
        "so its zones would set no parameter. Use a SpeedFilter or a BinaryFilter",
    ),
}


def keys_of(part: str) -> dict[str, Key | str]:
    """By name: the key if it is followed, or else why it is left."""
    followed, left, inherits, _ = PARTS[part]
    keys = keys_of(inherits) if inherits else {}
    return keys | {name: why for why, names in left.items() for name in names.split()} | followed
