# Every parameter, at its default. /** makes the file work under any namespace.
/**:
  ros__parameters:

    # ---- Map and search ----
    # Radius of a round robot, including a safety margin.
    robot_radius: 0.22  # m
    # Polygon in the base frame, as [[x, y], ...]. It replaces robot_radius.
    footprint: ""  # m
    # Safety margin added around the footprint or radius.
    footprint_padding: 0.0  # m
    # Radius of the tightest turn. 0 allows turning in place.
    minimum_turning_radius: 0.0  # m
    # Let a robot with a footprint or a turning radius drive backwards.
    allow_reverse: false
    # The robot's top speed.
    max_speed: 0.2  # m/s
    # The robot's acceleration and braking limit.
    max_acceleration: 0.5  # m/s²
    # The robot's top angular speed.
    max_turn_rate: 1.0  # rad/s
    # Cells within this distance of an obstacle cost extra.
    inflation_radius: 0.7  # m
    # Exponential decay rate of the inflation cost.
    cost_scaling_factor: 3.0  # 1/m
    # Weight of cell costs against distance. 0 gives the shortest path.
    cost_travel_multiplier: 2.0
    # Map values at or above this are obstacles.
    occupied_threshold: 65
    # If false, map values below occupied_threshold are costs, not free space.
    trinary_costmap: true
    # Plan through unknown cells. If false, they are obstacles like any other.
    allow_unknown: false
    # Cost of an unknown cell, with allow_unknown.
    unknown_cost: 126
    # The A* heuristic. zero gives Dijkstra's search.
    heuristic: euclidean
    # Weighted A*, from 1.1 up. It has no effect once the landmark tables are ready.
    heuristic_weight: 1.0
    # Number of neighbours of a cell.
    connectivity: 8
    # Number of landmark (ALT) tables, which speed up the search. 0 builds none.
    landmarks: 16
    # How far a blocked goal may be moved to free space.
    tolerance: 0.5  # m
    # Limit on the cells that one plan expands. 0 is no limit.
    max_iterations: 20000000
    # Time limit for one plan. 0 is no limit.
    max_planning_time: 2.0  # s
    # At either limit, return the best path so far instead of failing.
    allow_partial: false
    # Smooth the path. If false, it follows the cell centres.
    smooth: true
    # How far a path may leave its lane to pass an obstacle.
    lane_deviation: 1.0  # m
    # The ids of lanes that no trip may enter.
    # closed_lanes: []
    # Memory for landmark tables. Their number is halved to fit, down to 4.
    table_memory: 24.0  # MB

    # ---- Lanes and costs ----
    # A route graph in Nav2's GeoJSON. Every plan keeps to its lanes.
    lanes_file: ""
    # A GeoJSON file of keepout, speed and free zones.
    zones_file: ""
    # OccupancyGrid topics that add costs from 0 to 100.
    # cost_layers: []

    # ---- Goals ----
    # Report arrival within this distance of the path's end.
    arrival_tolerance: 0.25  # m
    # Replan when the robot strays this far from the path.
    max_deviation: 0.5  # m
    # The controller's lookahead. Replan if the line to that point is blocked.
    lookahead: 0.35  # m
    # Minimum time between searches for a cheaper path.
    replan_period: 1.0  # s
    # Fraction of the remaining cost that a new path must save.
    replan_gain: 0.1
    # Minimum wait for an obstacle to leave, before a long detour.
    obstacle_patience: 8.0  # s
    # How long to retry a goal that has no path, before giving up.
    retry_timeout: 30.0  # s
    # Give up if the robot makes no progress for this long. 0 never does.
    progress_timeout: 30.0  # s

    # ---- Pose and sensors ----
    # The robot's base frame in TF.
    robot_base_frame: base_link
    # The odometry frame. If empty, it is inferred from TF.
    odom_frame: ""
    # Stop with no_pose if the pose is not updated for this long.
    pose_timeout: 2.0  # s
    # Space-separated sensor names. The planner waits for each one that you name.
    # observation_sources: scan
    # Stop with no_scan if a sensor gives no usable data for this long.
    scan_timeout: 2.0  # s
    # Maximum range at which a sensor marks obstacles.
    obstacle_max_range: 8.0  # m
    # Within this of the body, or the stopping distance, one return marks an obstacle.
    near_range: 1.8  # m
    # Range noise: returns this near a mapped wall are not marked.
    range_noise: 0.02  # m
    # Position error: far returns this near a wall, plus 4 % of range, are not marked.
    wall_margin: 0.15  # m
    # Largest expected error of the localiser's heading.
    heading_error: 0.12  # rad
    # Largest expected error of a sensor's pitch or roll in TF.
    tilt_error: 0.02  # rad
    # Forget distant marks after this long, unless the current path depends on them.
    mark_lifetime: 20.0  # s

    # ---- Records of failures ----
    # Number of failure records to keep. 0 writes none.
    failure_records: 10
    # Disk space for all failure records.
    failure_records_size: 100.0  # MB

    # ---- Traffic ----
    # Drive only on floor that traffic_node has granted.
    use_traffic: false
    # The robot with the higher priority goes first.
    priority: 0
    # Let traffic move the robot aside while it has no goal.
    make_way: false
    # Margin reserved around the robot for tracking and localisation error.
    traffic_margin: 0.1  # m

    # ---- Nav2 ----
    # The planner id that Nav2 may ask for. An empty id is accepted too.
    planner_id: GridBased
    # How long an action waits for a map, pose or sensor, in ROS time.
    input_patience: 10.0  # s

    # ---- Follower ----
    # Stop when no pose has arrived for this long.
    max_pose_age: 0.5  # s
    # Stop when the planner has been silent for this long; 0 never does.
    planner_timeout: 3.0  # s
    # Message type of cmd_vel. auto matches its subscriber.
    cmd_vel_type: auto
    # Curves tighter than this are taken more slowly.
    slow_radius: 0.6  # m
    # Stop within this distance of the path's end.
    xy_goal_tolerance: 0.04  # m
    # Stop within this angle of the goal's yaw.
    yaw_goal_tolerance: 0.04  # rad
    # Farther than this from the path, the robot stands still.
    max_path_offset: 1.0  # m
