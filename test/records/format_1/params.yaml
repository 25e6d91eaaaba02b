/**:
  ros__parameters:
    robot_radius: 0.3
    footprint: ''
    footprint_padding: 0.0
    minimum_turning_radius: 0.0
    allow_reverse: false
    max_speed: 1.0
    max_acceleration: 0.5
    max_turn_rate: 1.0
    inflation_radius: 0.7
    cost_scaling_factor: 3.0
    cost_travel_multiplier: 2.0
    occupied_threshold: 65
    trinary_costmap: true
    allow_unknown: false
    unknown_cost: 126
    heuristic: euclidean
    heuristic_weight: 1.0
    connectivity: 8
    landmarks: 16
    tolerance: 0.5
    max_iterations: 20000000
    max_planning_time: 2.0
    allow_partial: false
    smooth: true
    lane_deviation: 1.0
    closed_lanes:
    - 14
