# Usage: colcon.sh ROS_FOLDER BUILD_OPTIONS [PYTEST_ARGUMENT ...]
# Runs the recipe in docs/install.md in a clean workspace, then runs colcon test there.
source test/installs/common.sh
source_ros "$1"
build_options=$2
shift 2
copy_source "$work/src/astar_planner"
cd "$work"

recipe=$(sed -n '/^python3 -m venv --system-site-packages/,/colcon build/p' "$checkout/docs/install.md")
eval "$recipe $build_options"

prefix=install/astar_planner
for file in "$checkout"/{launch,config}/*; do
  cmp "$file" "$prefix/share/astar_planner/${file#"$checkout"/}"
done
for executable in astar-planner planner_node follower_node map_node; do
  test -x "$prefix/lib/astar_planner/$executable"
done
(
  set +u
  source install/setup.bash
  # This needs the installed world template, and numba through the executable's own Python.
  office=src/astar_planner/src/astar_planner/demo/data/office.yaml
  # A build with options runs few tests, which need few kernels.
  $prefix/lib/astar_planner/astar-planner compile ${build_options:+--demo}
  $prefix/lib/astar_planner/astar-planner world $office > /dev/null
  $prefix/lib/astar_planner/astar-planner plan $office --start 0 0 --goal 1 0
)

.venv/bin/python -m colcon test --event-handlers console_direct+ --return-code-on-test-failure \
  --pytest-args " -q" "$@"
.venv/bin/python -m colcon test-result
