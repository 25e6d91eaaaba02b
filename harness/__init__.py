"""What the tests and the benchmarks share: a reference, small maps, and real ROS processes."""
