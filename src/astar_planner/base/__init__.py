"""What several layers need, written once: geometry, containers for kernels, and compiling."""
