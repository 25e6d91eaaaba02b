<?xml version="1.0"?>
<!-- A robot in Gazebo that drives to the goals you click in RViz, all on simulated time.
     It needs ros_gz_sim, ros_gz_bridge and rviz2. -->
<launch>
  <arg name="map" default="$(find-pkg-share astar_planner)/maps/office.yaml"
       description="A map_server YAML file. The world is made from it"/>
  <arg name="params_file" default="$(find-pkg-share astar_planner)/config/planner.yaml"
       description="Parameters of the planner and the follower"/>
  <arg name="world_folder" default="$(env HOME)/.ros/astar_planner"
       description="Where to write the world"/>
  <arg name="gui" default="true" description="Open Gazebo's window"/>
  <arg name="rviz" default="true" description="Open RViz"/>
  <arg name="rviz_config" default="" description="Your own RViz file, in place of the planner's"/>

  <!-- Both commands below go through a shell, where a path in a variable stays text. -->
  <set_env name="ASTAR_MAP" value="$(var map)"/>
  <set_env name="ASTAR_WORLD" value="$(var world_folder)"/>
  <set_env name="ASTAR_PROGRAM"
           value="$(find-pkg-prefix astar_planner)/lib/astar_planner/astar-planner"/>

  <!-- This writes the world before Gazebo starts. A mere warning must not end the launch. -->
  <let name="make_world"
       value='sh -c &apos;"$ASTAR_PROGRAM" world "$ASTAR_MAP" --output "$ASTAR_WORLD"&apos;'/>
  <let name="written" value="$(command '$(var make_world)' warn)"/>
  <let name="gz_options" value="-r" if="$(var gui)"/>
  <let name="gz_options" value="-r -s --headless-rendering" unless="$(var gui)"/>

  <include file="$(find-pkg-share ros_gz_sim)/launch/gz_sim.launch.py">
    <arg name="gz_args" value='$(var gz_options) "$ASTAR_WORLD/world.sdf"'/>
    <arg name="on_exit_shutdown" value="true"/>
  </include>

  <node pkg="ros_gz_bridge" exec="parameter_bridge" name="bridge" output="screen">
    <param name="config_file" value="$(find-pkg-share astar_planner)/config/bridge.yaml"/>
    <param name="use_sim_time" value="true"/>
  </node>

  <include file="$(find-pkg-share astar_planner)/launch/planner.launch.xml">
    <arg name="map" value="$(var map)"/>
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="use_sim_time" value="true"/>
    <arg name="follower" value="true"/>
    <arg name="rviz" value="$(var rviz)"/>
    <arg name="rviz_config" value="$(var rviz_config)"/>
  </include>
</launch>
