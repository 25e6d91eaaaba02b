"""How a robot follows a path. Imports no ROS."""
