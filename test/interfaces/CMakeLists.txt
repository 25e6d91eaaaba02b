# Generates a ROS interface package that has no wheel. generate.sh puts its definitions beside this.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(dependencies action_msgs builtin_interfaces geometry_msgs nav_msgs std_msgs)
foreach(dependency ${dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

# The wheels export include paths of the machine that built them.
get_directory_property(targets IMPORTED_TARGETS)
list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

file(GLOB files RELATIVE ${CMAKE_SOURCE_DIR} msg/* srv/* action/*)
rosidl_generate_interfaces(${PROJECT_NAME} ${files} DEPENDENCIES ${dependencies})
ament_package()
