"""What Nav2 expects of its planner server, and what its parameter file means."""
