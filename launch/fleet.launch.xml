<?xml version="1.0"?>
<!-- traffic_node, and a planner for each robot in its namespace. RViz sends goals to the first. -->
<launch>
  <arg name="robots" description="The robots' namespaces, as in robots:='[robot1, robot2]'"/>
  <arg name="params_file" default="$(find-pkg-share astar_planner)/config/planner.yaml"
       description="Parameters of the planners and followers; /robot1/** holds one robot's own"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="map" default="" description="A map file to publish; empty if another node has the map"/>
  <arg name="map_topic" default="/map" description="Topic of the fleet's OccupancyGrid"/>
  <arg name="tf_topic" default="tf" description="Give /tf where all robots share one tree"/>
  <arg name="tf_static_topic" default="tf_static" description="Give /tf_static likewise"/>
  <arg name="follower" default="false" description="Drive each robot along its path, on cmd_vel"/>
  <arg name="rviz" default="false" description="Open RViz"/>

  <node pkg="astar_planner" exec="traffic_node" name="traffic_node" output="screen" respawn="true">
    <param name="robots" value="$(var robots)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="map" to="$(var map_topic)"/>
  </node>

  <!-- XML has no loop, so the tool writes a file that includes planner.launch.xml for each robot. -->
  <set_env name="ASTAR_ROBOTS" value="$(var robots)"/>
  <let name="tool" value='"$(find-pkg-prefix astar_planner)/lib/astar_planner/launch_tool"'/>
  <include file="$(command '$(var tool) fleet')"/>
</launch>
