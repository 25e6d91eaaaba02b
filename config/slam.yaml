# For a map that grows while the robot drives. Other parameters keep planner.yaml's defaults.
/**:
  ros__parameters:
    # Plan through what has not been seen yet, and toward goals beyond the map's edge.
    allow_unknown: true
    # Each new map would outdate the tables. Without them, octile is the tightest heuristic.
    landmarks: 0
    heuristic: octile
