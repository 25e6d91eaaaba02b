"""The life of a goal, and what a robot needs to follow it. Imports no ROS."""
