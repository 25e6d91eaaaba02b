# For a map that grows while the robot drives. Other parameters keep planner.yaml's defaults.
/**:
  ros__parameters:
    # Plan through what has not been seen yet, and toward goals beyond the map's edge.
    allow_unknown: true
    # The tightest heuristic for the moments in which a new map has no landmark tables yet.
    heuristic: octile
