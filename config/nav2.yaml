# For planner_node under Nav2. planner_server needs no such file.
/**:
  ros__parameters:
    allow_unknown: true  # as in Nav2's own planners
    planner_id: GridBased  # what the stock behaviour trees ask for
