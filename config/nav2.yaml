# What nav2.launch.xml changes from planner.yaml's defaults.
/**:
  ros__parameters:
    allow_unknown: true  # as in Nav2's own planners
    planner_id: GridBased  # what the stock behaviour trees ask for
