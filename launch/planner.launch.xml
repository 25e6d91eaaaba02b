<?xml version="1.0"?>
<!-- The planner, and on request a map file's publisher, the path follower and RViz. -->
<launch>
  <arg name="namespace" default="" description="Namespace of every node"/>
  <arg name="params_file" default="$(find-pkg-share astar_planner)/config/planner.yaml"
       description="Parameters of the planner and the follower"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="robot_base_frame" default=""
       description="The robot's frame, in place of the one in params_file"/>
  <arg name="map" default="" description="A map file to publish; empty if another node has the map"/>
  <arg name="map_topic" default="map" description="Topic of the OccupancyGrid"/>
  <arg name="tf_topic" default="/tf" description="Give tf where TF is inside the namespace"/>
  <arg name="tf_static_topic" default="/tf_static" description="Give tf_static likewise"/>
  <arg name="follower" default="false" description="Drive the robot along the path, on cmd_vel"/>
  <arg name="use_traffic" default=""
       description="Drive only where traffic_node grants, whatever params_file says"/>
  <arg name="rviz" default="false" description="Open RViz"/>
  <arg name="rviz_config" default="" description="Your own RViz file, in place of the planner's"/>

  <!-- The second of each pair replaces the first only if its argument is empty. Humble has no
       $(equals), and $(eval) would run the argument as Python. -->
  <let name="publish_map" value="true"/>
  <let name="publish_map$(var map)" value="false"/>
  <let name="frame_parameter" value="robot_base_frame"/>
  <let name="frame_parameter$(var robot_base_frame)" value="unused"/>
  <let name="traffic_parameter" value="use_traffic"/>
  <let name="traffic_parameter$(var use_traffic)" value="unused"/>
  <let name="traffic_value" value="$(var use_traffic)"/>
  <let name="traffic_value$(var use_traffic)" value="false"/>
  <let name="own_view" value="false"/>
  <let name="own_view$(var rviz_config)" value="$(var rviz)"/>

  <!-- RViz gets a copy of the planner's file that is fitted to the map, and is free to save over it. -->
  <set_env name="ASTAR_MAP" value="$(var map)"/>
  <set_env name="ASTAR_RVIZ_CONFIG" value="$(find-pkg-share astar_planner)/config/planner.rviz"/>
  <let name="tool" value='"$(find-pkg-prefix astar_planner)/lib/astar_planner/launch_tool"'/>
  <let name="view" value="$(var rviz_config)"/>
  <let name="view" value="$(command '$(var tool) rviz_view' warn)" if="$(var own_view)"/>

  <node pkg="astar_planner" exec="planner_node" name="astar_planner" namespace="$(var namespace)"
        output="screen">
    <param from="$(var params_file)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="$(var frame_parameter)" value="$(var robot_base_frame)" type="str"/>
    <param name="$(var traffic_parameter)" value="$(var traffic_value)"/>
    <remap from="map" to="$(var map_topic)"/>
    <remap from="/tf" to="$(var tf_topic)"/>
    <remap from="/tf_static" to="$(var tf_static_topic)"/>
  </node>

  <node pkg="astar_planner" exec="map_node" name="map_node" namespace="$(var namespace)"
        output="screen" if="$(var publish_map)">
    <param name="yaml_filename" value="$(var map)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="map" to="$(var map_topic)"/>
  </node>

  <node pkg="astar_planner" exec="follower_node" name="follower" namespace="$(var namespace)"
        output="screen" if="$(var follower)">
    <param from="$(var params_file)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="$(var frame_parameter)" value="$(var robot_base_frame)" type="str"/>
    <remap from="/tf" to="$(var tf_topic)"/>
    <remap from="/tf_static" to="$(var tf_static_topic)"/>
  </node>

  <node pkg="rviz2" exec="rviz2" namespace="$(var namespace)" if="$(var rviz)"
        args="-d $(var view)">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="map" to="$(var map_topic)"/>
    <remap from="/tf" to="$(var tf_topic)"/>
    <remap from="/tf_static" to="$(var tf_static_topic)"/>
  </node>
</launch>
