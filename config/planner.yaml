# Every parameter, at its default. /** makes the file work under any namespace.
/**:
  ros__parameters:

    # ---- Map and search ----
    # Least distance from the path to any obstacle.
    robot_radius: 0.22  # m
    # The robot's outline in the base frame, as [[x, y], ...]; it replaces robot_radius.
    footprint: ""  # m
    # Room to keep around the footprint, or the circle.
    footprint_padding: 0.0  # m
    # Of the tightest turn; 0 turns on the spot.
    minimum_turning_radius: 0.0  # m
    # Let a robot with a footprint or a turning radius drive backwards.
    allow_reverse: false
    # The robot's top speed.
    max_speed: 0.2  # m/s
    # How hard the robot speeds up and brakes.
    max_acceleration: 0.5  # m/s²
    # Fastest turn.
    max_turn_rate: 1.0  # rad/s
    # How far from an obstacle the floor costs extra.
    inflation_radius: 0.7  # m
    # How fast that cost decays with distance.
    cost_scaling_factor: 3.0  # 1/m
    # Weight of that cost; 0 gives the shortest route.
    cost_travel_multiplier: 2.0
    # Map values at or above this are obstacles.
    occupied_threshold: 65
    # If false, a value v below the threshold is terrain of cost 252 v / 100.
    trinary_costmap: true
    # Plan through unknown cells. If false, they are obstacles like any other.
    allow_unknown: false
    # Cost of an unknown cell, where allowed.
    unknown_cost: 126
    # Estimate of the remaining distance; zero gives Dijkstra's search.
    heuristic: euclidean
    # Above 1 is greedier; the cost stays within this factor of the least.
    heuristic_weight: 1.0
    # Neighbours of a cell.
    connectivity: 8
    # Most distance tables that tighten the heuristic; 0 builds none.
    landmarks: 16
    # How far a blocked goal may be moved.
    tolerance: 0.5  # m
    # Most cells that a plan may expand; 0 lifts the limit.
    max_iterations: 20000000
    # Most time that a plan may take; 0 lifts the limit.
    max_planning_time: 2.0  # s
    # At a limit, return the best route so far in place of the error.
    allow_partial: false
    # If false, the poses follow the cell centres.
    smooth: true
    # How far from a lane a path may pass an obstacle.
    lane_deviation: 1.0  # m
    # The ids of lanes that no trip may enter.
    # closed_lanes: []
    # On a large map, halve the landmark tables to fit this, down to 4.
    table_memory: 24.0  # MB

    # ---- Lanes and costs ----
    # A route graph in Nav2's GeoJSON, whose lanes every plan keeps to.
    lanes_file: ""
    # GeoJSON polygons that keep out, limit the speed, or lift the lanes.
    zones_file: ""
    # Topics, each an OccupancyGrid of extra cost from 0 to 100.
    # cost_layers: []

    # ---- Goals ----
    # The robot has arrived this near the path's end.
    arrival_tolerance: 0.25  # m
    # Replan when the robot strays this far from the path.
    max_deviation: 0.5  # m
    # How far ahead the controller aims; the line there must be clear.
    lookahead: 0.35  # m
    # Least time between looks for a cheaper route.
    replan_period: 1.0  # s
    # Share of the remaining cost that a new route must save.
    replan_gain: 0.1
    # Least wait for an obstacle to go, before a long detour.
    obstacle_patience: 8.0  # s
    # How long a goal with no way through is tried again.
    retry_timeout: 30.0  # s
    # A robot that gets no nearer for this long fails; 0 never does.
    progress_timeout: 30.0  # s

    # ---- Pose and sensors ----
    # The frame whose pose is the start.
    robot_base_frame: base_link
    # The odometry's frame; if empty, it is told from the tree.
    odom_frame: ""
    # A pose that has not arrived for this long is lost.
    pose_timeout: 2.0  # s
    # Names of the sensors, with spaces between. Any that you name must be heard.
    # observation_sources: scan
    # A sensor that is of no use for this long gives no_scan.
    scan_timeout: 2.0  # s
    # Farther returns mark nothing.
    obstacle_max_range: 8.0  # m
    # Every return this near the robot's body counts, or within its stopping distance.
    near_range: 1.8  # m
    # A return this near a mapped wall is that wall.
    range_noise: 0.02  # m
    # A farther return this near a mapped wall, plus 4 % of its range, is that wall.
    wall_margin: 0.15  # m
    # How far the localiser's heading may be off.
    heading_error: 0.12  # rad
    # How far a sensor's pitch or roll may differ from TF's.
    tilt_error: 0.02  # rad
    # Age at which a far mark that no trip depends on is forgotten.
    mark_lifetime: 20.0  # s

    # ---- Records of failures ----
    # How many to keep; 0 writes none.
    failure_records: 10
    # Most that they take together.
    failure_records_size: 100.0  # MB

    # ---- Traffic ----
    # Drive only on floor that traffic_node has granted.
    use_traffic: false
    # The higher one goes first.
    priority: 0
    # Let traffic move the robot aside while it has no goal.
    make_way: false
    # Room around the robot for tracking and localisation.
    traffic_margin: 0.1  # m

    # ---- Nav2 ----
    # The id that Nav2 may name. An empty one is taken too.
    planner_id: GridBased
    # ROS time that an answer waits for a map, pose or sensor.
    input_patience: 10.0  # s

    # ---- Follower ----
    # Stop when no pose has arrived for this long.
    max_pose_age: 0.5  # s
    # Stop when the planner has been silent for this long; 0 never does.
    planner_timeout: 3.0  # s
    # The message on cmd_vel; auto is whichever its subscriber takes.
    cmd_vel_type: auto
    # Curves tighter than this are taken more slowly.
    slow_radius: 0.6  # m
    # How near the path's end is near enough.
    xy_goal_tolerance: 0.04  # m
    # How near the goal's yaw is near enough.
    yaw_goal_tolerance: 0.04  # rad
    # Farther than this from the path, the robot stands still.
    max_path_offset: 1.0  # m
