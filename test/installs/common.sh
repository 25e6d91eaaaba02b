# Sourced by the checks in this folder, which `make` runs from the checkout.
set -euo pipefail
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# Copy what a clone would hold, with any edits, to the folder $1.
copy_source() {
  mkdir -p "$1"
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" --null --files-from - --ignore-failed-read -c | tar -C "$1" -x
}

# What setup.bash does for a system ROS, for the ROS wheels in the environment $1.
source_ros() {
  export PATH=$1/bin:$PATH AMENT_PREFIX_PATH=$1 ROS_DISTRO=jazzy
  LD_LIBRARY_PATH=$("$1/bin/python" -c 'import os; print(os.environ["LD_LIBRARY_PATH"])')
  export LD_LIBRARY_PATH
}
