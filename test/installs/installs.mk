# Other ways to install, and other versions. Their Pythons come from conda-forge, into .envs.
.PHONY: test-pip test-sourced test-jazzy test-symlink test-oldest test-bounds test-pip-line

JAZZY = $(CURDIR)/.envs/jazzy
CORE_TESTS = test/graphs test/poses test/maps test/planning test/sensing test/navigation test/nav2
new_python = $(need_conda) rm -rf $(@D) && \
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge pip

test-pip:
	bash test/installs/pip.sh

test-sourced: .envs/jazzy/.ready
	bash test/installs/sourced.sh $(JAZZY)

test-jazzy: .envs/jazzy/.ready
	bash test/installs/colcon.sh $(JAZZY) "" $(ARGS)

test-symlink: .envs/jazzy/.ready
	bash test/installs/colcon.sh $(JAZZY) --symlink-install test/package test/ros/test_launch_files.py

test-pip-line: .envs/humble/.ready .envs/lyrical/.ready
	bash test/installs/pip_line.sh $(CURDIR)/.envs/humble
	bash test/installs/pip_line.sh $(CURDIR)/.envs/lyrical

test-oldest: .envs/oldest/.ready
	.envs/oldest/bin/python -m pytest $(CORE_TESTS) $(ARGS)

# Cached kernels would be loaded without the checks, so the cache starts empty.
test-bounds: .venv/.test
	rm -rf .envs/bounds-cache
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.envs/bounds-cache .venv/bin/python -m pytest $(CORE_TESTS) $(ARGS)

# Stands in for a system ROS: all that package.xml asks for, but neither numba nor the planner.
.envs/jazzy/.ready: constraints/jazzy.txt $(shell find test/interfaces -type f)
	$(new_python) python=3.12
	$(JAZZY)/bin/python $(PIP) -r constraints/jazzy.txt -r test/interfaces/requirements.txt
	test/interfaces/generate.sh $(JAZZY) tf2_msgs test/interfaces/tf2_msgs $(JAZZY)
	test/interfaces/generate.sh $(JAZZY) map_msgs test/interfaces/map_msgs $(JAZZY)
	test/interfaces/generate.sh $(JAZZY) bond test/interfaces/bond $(JAZZY)
	test/interfaces/generate.sh $(JAZZY) nav2_msgs test/interfaces/nav2_msgs/jazzy $(JAZZY)
	@touch $@

# The Python and the libraries of Ubuntu 22.04 and 26.04, with no ROS.
.envs/humble/.ready:
	$(new_python) python=3.10 pyyaml=5.4.1
	$(@D)/bin/python $(PIP) numpy==1.21.5 scipy==1.8.0 Pillow==9.0.1 coverage==6.2
	@touch $@

.envs/lyrical/.ready:
	$(new_python) python=3.14
	$(@D)/bin/python $(PIP) numpy==2.3.5 scipy Pillow PyYAML
	@touch $@

# Each floor in setup.py becomes a pin. That PyYAML has no wheel for Python 3.10, so conda gives it.
.envs/oldest/.ready: setup.py
	$(new_python) python=3.10 pyyaml=5.4.1
	grep -oE '\w+>=[0-9.]+' setup.py | sed 's/>=/==/' > $(@D)/floors.txt
	$(@D)/bin/python $(PIP) --constraint $(@D)/floors.txt --editable ".[test]"
	@touch $@
