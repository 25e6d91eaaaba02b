"""Transforms, the pose of the robot, and what its sensors see. No ROS."""
