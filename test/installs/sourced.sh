# In a fresh copy, `make demo` runs although another ROS, the one in the folder $1, is sourced.
source test/installs/common.sh
copy_source "$work"
system_path=$PATH
source_ros "$1"
PATH=$system_path PYTHONPATH=$(echo "$1"/lib/python3.12/site-packages) \
  RMW_IMPLEMENTATION=rmw_cyclonedds_cpp make -C "$work" demo
test -s "$work/demo.png"
