# The names of Nav2's parameters on Humble, Jazzy, Kilted and Lyrical together, as of August 2026.

# Those in the files of nav2_bringup/params
stock:
  A source:
    clearing data_type marking max_obstacle_height obstacle_max_range obstacle_min_range
    raytrace_max_range raytrace_min_range topic
  InflationLayer:
    cost_scaling_factor inflation_radius plugin
  KeepoutFilter:
    enabled filter_info_topic lethal_override_cost override_lethal_cost plugin
  NavfnPlanner:
    allow_unknown max_cycles_factor plugin tolerance use_astar
  ObstacleLayer:
    enabled observation_sources plugin
  SpeedFilter:
    enabled filter_info_topic plugin speed_limit_topic
  StaticLayer:
    map_subscribe_transient_local plugin
  global_costmap:
    always_send_full_costmap filters global_frame introspection_mode plugins publish_frequency
    resolution robot_base_frame robot_radius service_introspection_mode track_unknown_space
    update_frequency use_sim_time
  planner_server:
    allow_partial_planning costmap_update_timeout expected_planner_frequency introspection_mode
    planner_plugins service_introspection_mode use_sim_time

# Those that the sources declare
declared:
  Either node:
    allow_parameter_qos_overrides autostart_node bond_heartbeat_period introspection_mode
    strict_param_loading warn_on_missing_params
  A source:
    clearing data_type expected_update_rate inf_is_valid marking max_obstacle_height
    min_obstacle_height observation_persistence obstacle_max_range obstacle_min_range
    raytrace_max_range raytrace_min_range sensor_frame topic transport_type
  AsymmetricInflationLayer:
    cost_scaling_factor_left cost_scaling_factor_right enabled goal_distance_threshold
    inflate_around_unknown inflate_unknown inflation_radius num_threads plan_topic
  BinaryFilter:
    binary_state_topic default_state enabled filter_info_topic flip_threshold transform_tolerance
  DenoiseLayer:
    enabled group_connectivity_type minimal_group_size
  InflationLayer:
    cost_scaling_factor custom_inscribed_radius enabled inflate_around_unknown inflate_unknown
    inflation_radius num_threads
  KeepoutFilter:
    enabled filter_info_topic lethal_override_cost override_lethal_cost transform_tolerance
  LegacyInflationLayer:
    cost_scaling_factor enabled inflate_around_unknown inflate_unknown inflation_radius
  NavfnPlanner:
    allow_unknown max_cycles_factor tolerance use_astar use_final_approach_orientation
  ObstacleLayer:
    combination_method enabled footprint_clearing_enabled
    max_obstacle_height min_obstacle_height observation_sources tf_filter_tolerance
  PluginContainerLayer:
    combination_method enabled plugins
  SmacPlanner2D:
    allow_unknown cost_travel_multiplier downsample_costmap downsampling_factor max_iterations
    max_on_approach_iterations max_planning_time service_introspection_mode smoother.do_refinement
    smoother.max_iterations smoother.refinement_num smoother.tolerance smoother.w_data
    smoother.w_smooth terminal_checking_interval tolerance use_final_approach_orientation
  SmacPlannerHybrid:
    allow_primitive_interpolation allow_unknown analytic_expansion_max_cost
    analytic_expansion_max_cost_override analytic_expansion_max_length analytic_expansion_ratio
    angle_quantization_bins cache_obstacle_heuristic change_penalty coarse_search_resolution
    cost_penalty debug_visualizations downsample_costmap downsample_obstacle_heuristic
    downsampling_factor goal_heading_mode lookup_table_size max_iterations
    max_on_approach_iterations max_planning_time minimum_turning_radius motion_model_for_search
    non_straight_penalty retrospective_penalty reverse_penalty service_introspection_mode
    smooth_path smoother.do_refinement smoother.max_iterations smoother.refinement_num
    smoother.tolerance smoother.w_data smoother.w_smooth terminal_checking_interval tolerance
    use_quadratic_cost_penalty
  SmacPlannerLattice:
    allow_reverse_expansion allow_unknown analytic_expansion_max_cost
    analytic_expansion_max_cost_override analytic_expansion_max_length analytic_expansion_ratio
    cache_obstacle_heuristic change_penalty coarse_search_resolution cost_penalty
    debug_visualizations downsample_obstacle_heuristic goal_heading_mode lattice_filepath
    lookup_table_size max_iterations max_on_approach_iterations max_planning_time
    non_straight_penalty retrospective_penalty reverse_penalty rotation_penalty smooth_path
    smoother.do_refinement smoother.max_iterations smoother.refinement_num smoother.tolerance
    smoother.w_data smoother.w_smooth terminal_checking_interval tolerance
    use_quadratic_cost_penalty
  SpeedFilter:
    enable_path_lookahead enabled filter_info_topic max_decel max_lookahead min_lookahead odom_topic
    path_topic speed_limit_topic transform_tolerance
  StaticLayer:
    enabled footprint_clearing_enabled map_subscribe_transient_local map_topic
    restore_cleared_footprint subscribe_to_updates transform_tolerance
  ThetaStarPlanner:
    allow_unknown how_many_corners terminal_checking_interval use_final_approach_orientation
    w_euc_cost w_traversal_cost
  VoxelLayer:
    combination_method enabled footprint_clearing_enabled mark_threshold max_obstacle_height
    min_obstacle_height origin_z publish_voxel_map unknown_threshold z_resolution z_voxels
  global_costmap:
    always_send_full_costmap filters footprint footprint_padding global_frame height
    initial_transform_timeout inscribed_obstacle_cost_value lethal_cost_threshold map_topic
    map_vis_z observation_sources origin_x origin_y plugins publish_frequency resolution
    robot_base_frame robot_radius rolling_window subscribe_to_stamped_footprint track_unknown_space
    transform_tolerance trinary_costmap unknown_cost_value update_frequency use_maximum width
  planner_server:
    action_server_result_timeout allow_partial_planning costmap_update_timeout
    expected_planner_frequency planner_plugins
