"""A record of each failed plan, from which `astar-planner plan` repeats it."""
