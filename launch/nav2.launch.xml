<?xml version="1.0"?>
<!-- Use in place of nav2_bringup's navigation_launch.py: its servers, with this package's
     planner_server. See docs/nav2.md. -->
<launch>
  <arg name="params_file" default="$(find-pkg-share nav2_bringup)/params/nav2_params.yaml"
       description="Your Nav2 parameters; a section astar_planner overrides the planner's"/>
  <arg name="namespace" default="" description="Namespace of every node, and of TF"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="autostart" default="true" description="Activate the servers"/>
  <arg name="use_respawn" default="false" description="Restart a server that dies"/>
  <arg name="log_level" default="info" description="Of every node"/>
  <arg name="use_keepout_zones" default=""
       description="The file's KEEPOUT_ZONE_ENABLED. If not given, zones hold if a server offers them"/>
  <arg name="use_speed_zones" default="true" description="The file's SPEED_ZONE_ENABLED"/>
  <arg name="graph" default="" description="The route server's graph, in place of the file's"/>
  <arg name="distro" default="$(env ROS_DISTRO jazzy)" description="humble, jazzy, kilted or lyrical"/>

  <set_env name="ASTAR_PARAMS_FILE" value="$(var params_file)"/>
  <set_env name="ASTAR_NAMESPACE" value="$(var namespace)"/>
  <set_env name="ASTAR_USE_SIM_TIME" value="$(var use_sim_time)"/>
  <set_env name="ASTAR_AUTOSTART" value="$(var autostart)"/>
  <set_env name="ASTAR_USE_KEEPOUT_ZONES" value="$(var use_keepout_zones)"/>
  <set_env name="ASTAR_USE_SPEED_ZONES" value="$(var use_speed_zones)"/>
  <set_env name="ASTAR_GRAPH" value="$(var graph)"/>
  <set_env name="ASTAR_DISTRO" value="$(var distro)"/>
  <let name="tool" value='"$(find-pkg-prefix astar_planner)/lib/astar_planner/launch_tool"'/>
  <let name="parameters" value="$(command '$(var tool) nav2_parameters')"/>
  <let name="servers" value="$(command '$(var tool) nav2_servers')"/>

  <!-- With no collision monitor, as on Humble, the velocity smoother has the last word. -->
  <let name="monitored" value="$(eval &quot;'collision_monitor' in '$(var servers)'&quot;)"/>
  <let name="behavior_output" value="cmd_vel"/>
  <let name="behavior_output" value="cmd_vel_nav" if="$(var monitored)"/>
  <let name="smoother_output" value="cmd_vel"/>
  <let name="smoother_output" value="cmd_vel_smoothed" if="$(var monitored)"/>

  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_remap from="/tf" to="tf"/>
    <set_remap from="/tf_static" to="tf_static"/>

    <!-- No delay: it takes seconds to start, and must be back when the manager resets the servers. -->
    <node pkg="astar_planner" exec="planner_server" name="planner_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="0.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <!-- No name: it would also rename the local costmap's node, which shares this process. -->
    <node pkg="nav2_controller" exec="controller_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
      <remap from="cmd_vel" to="cmd_vel_nav"/>
    </node>
    <node pkg="nav2_smoother" exec="smoother_server" name="smoother_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <node pkg="nav2_route" exec="route_server" name="route_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)"
          if="$(eval &quot;'route_server' in '$(var servers)'&quot;)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <node pkg="nav2_behaviors" exec="behavior_server" name="behavior_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
      <remap from="cmd_vel" to="$(var behavior_output)"/>
    </node>
    <node pkg="nav2_velocity_smoother" exec="velocity_smoother" name="velocity_smoother" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
      <remap from="cmd_vel" to="cmd_vel_nav"/>
      <remap from="cmd_vel_smoothed" to="$(var smoother_output)"/>
    </node>
    <node pkg="nav2_collision_monitor" exec="collision_monitor" name="collision_monitor" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)"
          if="$(var monitored)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <node pkg="nav2_bt_navigator" exec="bt_navigator" name="bt_navigator" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <node pkg="nav2_waypoint_follower" exec="waypoint_follower" name="waypoint_follower" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <node pkg="opennav_docking" exec="opennav_docking" name="docking_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)"
          if="$(eval &quot;'docking_server' in '$(var servers)'&quot;)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>
    <node pkg="opennav_following" exec="opennav_following" name="following_server" output="screen"
          respawn="$(var use_respawn)" respawn_delay="2.0" ros_args="--log-level $(var log_level)"
          if="$(eval &quot;'following_server' in '$(var servers)'&quot;)">
      <param from="$(var parameters)" allow_substs="true"/>
    </node>

    <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="lifecycle_manager_navigation"
          output="screen" ros_args="--log-level $(var log_level)">
      <param from="$(var parameters)" allow_substs="true"/>
      <param name="autostart" value="$(var autostart)"/>
      <param name="node_names" value="$(var servers)"/>
    </node>
  </group>
</launch>
