"""What Nav2 expects of its planner server. Import it only where nav2_msgs is installed."""
