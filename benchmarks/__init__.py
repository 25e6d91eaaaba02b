"""Benchmarks of the planner and its peers: run `python -m benchmarks --help`."""
