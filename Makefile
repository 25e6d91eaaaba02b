# Every target sets up what it needs. Pass options on with ARGS, as in: make demo ARGS=--web
PYTHON ?= python3
CONDA ?= $(firstword $(shell which micromamba mamba conda))

# The ROS wheels fail at random when mixed with a sourced ROS, so none of it gets through.
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH
unexport RMW_IMPLEMENTATION ROS_DISTRO _ROS_WHEELS_BOOTSTRAP_COMPLETE
unexport FASTDDS_DEFAULT_PROFILES_FILE FASTRTPS_DEFAULT_PROFILES_FILE

PIP = -m pip install --quiet --disable-pip-version-check
KILTED = --constraint constraints/kilted.txt
need_conda = $(if $(CONDA),,$(error This target needs micromamba, mamba or conda on PATH))

.PHONY: demo setup check docs test test-quick gazebo test-gazebo bench soak clean

demo: .venv/.demo
	.venv/bin/astar-planner demo $(ARGS)

setup: .venv/.interfaces

check: .venv/.tools
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

test: setup
	.venv/bin/python -m pytest $(ARGS)

test-quick: setup
	.venv/bin/python -m pytest -m "not slow" $(ARGS)

docs: .venv/.demo
	.venv/bin/python -m tools.parameter_pages
	.venv/bin/python -m tools.nav2_page

gazebo: .gazebo/.ready
	.gazebo/bin/astar-planner demo --gazebo $(ARGS)

test-gazebo: .gazebo/.ready
	.gazebo/bin/python -m pytest test/gazebo $(ARGS)

bench: setup
	.venv/bin/python -m benchmarks $(ARGS)

soak: setup
	.venv/bin/python -m benchmarks.soak $(ARGS)

clean:
	rm -rf .venv .gazebo .envs build
	find src -name __pycache__ -prune -exec rm -rf {} +

.venv/.demo: setup.py constraints/kilted.txt
	@echo "Installing ROS 2 and the planner into .venv"
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) $(KILTED) --editable ".[demo]"
	@touch $@

.venv/.tools: .venv/.demo
	.venv/bin/python $(PIP) $(KILTED) --editable ".[bench,dev,test]"
	@touch $@

# These interfaces have no wheels. Nav2's other releases go beside the environment, for tests.
.venv/.interfaces: .venv/.tools $(shell find test/interfaces -type f)
	.venv/bin/python $(PIP) $(KILTED) --requirement test/interfaces/requirements.txt ros-ament-cmake-ros-core
	test/interfaces/generate.sh .venv tf2_msgs test/interfaces/tf2_msgs .venv
	test/interfaces/generate.sh .venv map_msgs test/interfaces/map_msgs .venv
	test/interfaces/generate.sh .venv bond test/interfaces/bond .venv
	test/interfaces/generate.sh .venv nav2_msgs test/interfaces/nav2_msgs/kilted .venv
	test/interfaces/generate.sh .venv nav2_msgs test/interfaces/nav2_msgs/jazzy .venv/nav2/jazzy
	test/interfaces/generate.sh .venv nav2_msgs test/interfaces/nav2_msgs/humble .venv/nav2/humble
	test/interfaces/generate.sh .venv nav2_msgs test/interfaces/nav2_msgs/lyrical .venv/nav2/lyrical
	@touch $@

.gazebo/.ready: environment.yml
	$(need_conda) rm -rf .gazebo
	$(CONDA) env create --yes --quiet --prefix $(CURDIR)/.gazebo --file environment.yml
	.gazebo/bin/python $(PIP) $(KILTED) --editable ".[demo,test]"
	@touch $@

include test/installs/installs.mk
