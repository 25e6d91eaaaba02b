"""Simulated robots, their worlds and the browser view."""
