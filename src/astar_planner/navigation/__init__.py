"""The life of a goal: the server, its world and the trip. Imports no ROS."""
