"""The astar-planner command."""
