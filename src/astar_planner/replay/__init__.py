"""Runs a recording through the real server, with no ROS. Needs rosbags."""
