# Gazebo with its Python bindings, for `make gazebo` and `make test-gazebo`, which then
# pip-install this package and the ROS 2 wheels into the same environment.
name: astar-planner-gazebo
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - gz-sim9=9.5
  - gz-transport14-python
  - gz-msgs11-python
  # With an older SQLite the physics plugin fails to load, and the robot silently never moves.
  - sqlite>=3.50
