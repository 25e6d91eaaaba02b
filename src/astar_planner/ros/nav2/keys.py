"""Every parameter that Nav2's planner server and costmap declare, from Humble to Lyrical.

The readers take their defaults and types from here, and the log and the manual their words.
"""

from typing import Any, NamedTuple


class Key(NamedTuple):
    """A key that is followed. `default` is Nav2's, but for those that the manual lists.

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


PLUMBING = "Has no bearing on paths."
SEARCH = "Tunes a search that this planner replaces."
BOTH_HOLD = "Walls, marks and zones always hold, in any order of layers."
EVIDENCE = "An obstacle is cleared when a sensor sees through it."
WAY_OUT = "A robot that stands too near an obstacle is always led out."
RANKS = "Changes which path is preferred, but not which are allowed."
ONE_RETURN = "Near the robot, one return is enough to mark."
MOVED_GOAL = "How far a blocked goal may move, for this id."
NO_TURN = "The path ends facing the way it came, not at the goal's heading."
FIRST_ID = "The first id that gives it decides for all."
NO_MAP = "Used only if there is no static map."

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
                ["GridBased"], "A request may name any of these ids. With none, it gets the first."
            ),
            "allow_partial_planning": Key(
                False, "On Lyrical, returns the path to the last pose that can be reached."
            ),
            "use_sim_time": Key(False, "Holds for the costmap too."),
            "bond_heartbeat_period": Key(0.25, "Seconds between heartbeats; 0 for no bond."),
            "autostart_node": Key(False, "Activates with no lifecycle manager."),
        },
        {
            PLUMBING: "expected_planner_frequency action_server_result_timeout",
            "`input_patience` says how long an answer waits.": "costmap_update_timeout",
        },
        "Either node",
    ),
    "Any planner": Part(
        {
            "plugin": Key("NavfnPlanner", "Is not loaded, but decides which keys are read."),
            "allow_unknown": Key(True, "If false for any id, unknown cells are walls for all."),
        },
        {SEARCH: "terminal_checking_interval"},
    ),
    "NavfnPlanner": Part(
        {
            "tolerance": Key(0.5, MOVED_GOAL),
            "use_final_approach_orientation": Key(False, NO_TURN),
        },
        {SEARCH: "use_astar max_cycles_factor"},
        "Any planner",
    ),
    "ThetaStarPlanner": Part(
        {
            "tolerance": Key(0.0, f"{MOVED_GOAL} Nav2 has no such key."),
            "use_final_approach_orientation": Key(False, NO_TURN),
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
            "tolerance": Key(0.125, MOVED_GOAL),
            "use_final_approach_orientation": Key(False, NO_TURN),
            "cost_travel_multiplier": Key(1.0, f"The weight of costs. {FIRST_ID}"),
            "max_planning_time": Key(2.0, f"Seconds for a search. {FIRST_ID}"),
        },
        {},
        "Any Smac planner",
    ),
    "Hybrid and Lattice": Part(
        {
            "tolerance": Key(0.25, MOVED_GOAL),
            "cost_penalty": Key(2.0, f"The weight of costs. {FIRST_ID}"),
            "max_planning_time": Key(5.0, f"Seconds for a search. {FIRST_ID}"),
        },
        {
            SEARCH: "angle_quantization_bins allow_primitive_interpolation lookup_table_size "
            "cache_obstacle_heuristic downsample_obstacle_heuristic coarse_search_resolution "
            "analytic_expansion_ratio analytic_expansion_max_length analytic_expansion_max_cost "
            "analytic_expansion_max_cost_override debug_visualizations",
            RANKS: "reverse_penalty change_penalty "
            "non_straight_penalty retrospective_penalty rotation_penalty "
            "use_quadratic_cost_penalty",
            "A path always ends at the goal's heading.": "goal_heading_mode",
        },
        "Any Smac planner",
    ),
    "SmacPlannerHybrid": Part(
        {
            "minimum_turning_radius": Key(0.4, "The largest of all ids holds for all."),
            "motion_model_for_search": Key("DUBIN", "With `REEDS_SHEPP`, the robot may reverse."),
        },
        {},
        "Hybrid and Lattice",
    ),
    "SmacPlannerLattice": Part(
        {
            "lattice_filepath": Key("", "Gives a car's turning radius; 0.5 m with no file."),
            "allow_reverse_expansion": Key(False, "Lets the robot reverse, if every id does."),
        },
        {},
        "Hybrid and Lattice",
    ),
    "global_costmap": Part(
        {
            "plugins": Key(
                ["static_layer", "obstacle_layer", "inflation_layer"], "The layers' names."
            ),
            "filters": Key([], "The filters' names."),
            "robot_radius": Key(None, "With no radius and no footprint, 0.22 m and a warning."),
            "footprint": Key("[]", "The robot's outline. It replaces the radius."),
            "footprint_padding": Key(0.01, "Added to the footprint or the radius."),
            "subscribe_to_stamped_footprint": Key(
                False, "The topic `footprint` takes a PolygonStamped."
            ),
            "robot_base_frame": Key("base_link", "The robot's frame."),
            "map_topic": Key("map", "For a StaticLayer that names none."),
            "track_unknown_space": Key(False, "If false, unknown cells are free floor."),
            "trinary_costmap": Key(True, "If false, map values below the threshold are costs."),
            "lethal_cost_threshold": Key(
                None, "Map values from this up are walls. See the defaults above."
            ),
            "unknown_cost_value": Key(255, "The map's value for unknown."),
            "inscribed_obstacle_cost_value": Key(None, "If given, this map value is a wall."),
            "global_frame": Key("map", "The frame, if there is no static map."),
            "rolling_window": Key(False, "With no static map, the costmap follows the robot."),
            "width": Key(5.0, NO_MAP),
            "height": Key(5.0, NO_MAP),
            "resolution": Key(0.1, NO_MAP),
            "origin_x": Key(0.0, NO_MAP),
            "origin_y": Key(0.0, NO_MAP),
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
            "plugin": Key("", "A type that is not on this page stops configuring."),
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
            "Latched maps, others and updates are all read.": "map_subscribe_transient_local "
            "subscribe_to_updates"
        },
        "Any layer or filter",
    ),
    "InflationLayer": Part(
        {
            "inflation_radius": Key(
                0.55, "Of several such layers, the widest holds for every obstacle."
            ),
            "cost_scaling_factor": Key(10.0, "How quickly the cost falls with distance."),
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
        {"inflation_radius": Key(2.0, "The same on both sides of the path.")},
        {
            RANKS: "cost_scaling_factor_left "
            "cost_scaling_factor_right plan_topic goal_distance_threshold"
        },
        "InflationLayer",
    ),
    "ObstacleLayer": Part(
        {
            "observation_sources": Key("", "The names of its sensors."),
            "min_obstacle_height": Key(0.0, "Lower returns mark nothing."),
            "max_obstacle_height": Key(2.0, "Higher returns mark nothing."),
        },
        {},
        "Any layer or filter",
    ),
    "VoxelLayer": Part(
        {
            "origin_z": Key(0.0, "The lowest voxel. Clouds mark nothing above the top one."),
            "z_resolution": Key(0.2, "The height of a voxel."),
            "z_voxels": Key(10, "The number of voxels in a column, at most 16."),
        },
        {
            ONE_RETURN: "mark_threshold",
            "Sensors never make floor unknown.": "unknown_threshold",
            PLUMBING: "publish_voxel_map",
        },
        "ObstacleLayer",
    ),
    "A source": Part(
        {
            "topic": Key("", "If empty, the source's name."),
            "data_type": Key("LaserScan", "Or `PointCloud2`."),
            "sensor_frame": Key("", "The sensor's frame, if a cloud comes in another."),
            "marking": Key(True, "Whether its returns mark obstacles."),
            "clearing": Key(True, "Whether it clears obstacles that have gone."),
            "min_obstacle_height": Key(0.05, "Lower returns are the floor."),
            "max_obstacle_height": Key(
                None, "Higher returns mark nothing. The layer's if not given."
            ),
            "obstacle_min_range": Key(0.0, "Nearer returns mark nothing."),
            "obstacle_max_range": Key(2.5, "Farther returns mark nothing."),
            "raytrace_min_range": Key(0.0, "Nearer marks are not cleared."),
            "raytrace_max_range": Key(None, "If not given, it clears as far as it marks."),
            "expected_update_rate": Key(
                0.0, "Seconds of silence that stop planning. Makes the sensor required."
            ),
            "transport_type": Key(
                "raw", "The raw topic is always read. Any other value makes the sensor required."
            ),
        },
        {EVIDENCE: "observation_persistence inf_is_valid"},
    ),
    "SpatioTemporalVoxelLayer": Part(
        {"observation_sources": Key("", "The names of its sensors.")},
        {
            EVIDENCE: "voxel_decay decay_model",
            ONE_RETURN: "mark_threshold voxel_size origin_z",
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
            ONE_RETURN: "filter voxel_min_points",
            "This layer reads `obstacle_range`.": "obstacle_max_range",
        },
        "A source",
    ),
    "DenoiseLayer": Part(
        {},
        {
            "Specks on the map stay walls. "
            + ONE_RETURN: "minimal_group_size group_connectivity_type"
        },
        "Any layer or filter",
    ),
    "PluginContainerLayer": Part(
        {"plugins": Key([], "Its layers, which are read like any others.")},
        {},
        "Any layer or filter",
    ),
    "Any filter": Part(
        {"filter_info_topic": Key("", "The topic of the filter's info server.")},
        {},
        "Any layer or filter",
    ),
    "KeepoutFilter": Part(
        {"optional": Key(False, "Not in Nav2. Wait for the mask only if an info server runs.")},
        {"A robot may always leave a zone.": "override_lethal_cost lethal_override_cost"},
        "Any filter",
    ),
    "SpeedFilter": Part(
        {
            "speed_limit_topic": Key("speed_limit", "Where the limit is published."),
            "enable_path_lookahead": Key(
                False, "Slow down for a zone that lies ahead on the path."
            ),
            "max_decel": Key(-0.5, "It looks ahead by the braking distance from `max_speed`."),
            "min_lookahead": Key(0.3, "It looks at least this far ahead."),
            "max_lookahead": Key(5.0, "It looks at most this far ahead."),
        },
        {"The planner knows its own path.": "path_topic odom_topic"},
        "Any filter",
    ),
    "BinaryFilter": Part(
        {
            "binary_state_topic": Key("binary_state", "If relative, under `global_costmap/`."),
            "default_state": Key(False, "The state outside the zones."),
            "flip_threshold": Key(50.0, "Higher mask values flip the state."),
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
