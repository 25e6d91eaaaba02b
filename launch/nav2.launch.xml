<?xml version="1.0"?>
<!-- Use in place of nav2_bringup's navigation_launch.py: its servers, with this planner for
     planner_server. See docs/nav2.md. -->
<launch>
  <arg name="params_file"
       description="Your Nav2 parameters; a section astar_planner overrides config/nav2.yaml"/>
  <arg name="namespace" default="" description="Namespace of every node, and of TF"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="autostart" default="true" description="Activate Nav2's servers"/>
  <arg name="distro" default="$(env ROS_DISTRO jazzy)" description="humble, jazzy or kilted"/>

  <!-- Humble starts fewer servers, and its velocity smoother has the last word on cmd_vel. -->
  <let name="on_humble" value="false"/>
  <let name="on_$(var distro)" value="true"/>
  <let name="managed" if="$(var on_humble)"
       value="[controller_server, smoother_server, behavior_server, bt_navigator, waypoint_follower, velocity_smoother]"/>
  <let name="managed" unless="$(var on_humble)"
       value="[controller_server, smoother_server, route_server, behavior_server, velocity_smoother, collision_monitor, bt_navigator, waypoint_follower, docking_server]"/>

  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_remap from="/tf" to="tf"/>
    <set_remap from="/tf_static" to="tf_static"/>

    <node pkg="astar_planner" exec="planner_node" name="astar_planner" output="screen">
      <param from="$(find-pkg-share astar_planner)/config/nav2.yaml"/>
      <param from="$(var params_file)" allow_substs="true"/>
      <!-- bt_navigator answers goal_pose, and `plan` shows what it was given. -->
      <remap from="goal_pose" to="astar_planner/goal_pose"/>
      <remap from="plan" to="astar_planner/plan"/>
      <remap from="~/query_plan" to="plan"/>
      <remap from="~/costmap" to="global_costmap/costmap"/>
    </node>

    <!-- No name: it would also rename the local costmap's node, which shares this process. -->
    <node pkg="nav2_controller" exec="controller_server" output="screen">
      <param from="$(var params_file)" allow_substs="true"/>
      <remap from="cmd_vel" to="cmd_vel_nav"/>
    </node>
    <node pkg="nav2_smoother" exec="smoother_server" name="smoother_server" output="screen">
      <param from="$(var params_file)" allow_substs="true"/>
    </node>
    <node pkg="nav2_bt_navigator" exec="bt_navigator" name="bt_navigator" output="screen">
      <param from="$(var params_file)" allow_substs="true"/>
    </node>
    <node pkg="nav2_waypoint_follower" exec="waypoint_follower" name="waypoint_follower"
          output="screen">
      <param from="$(var params_file)" allow_substs="true"/>
    </node>

    <group if="$(var on_humble)">
      <node pkg="nav2_behaviors" exec="behavior_server" name="behavior_server" output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
      </node>
      <node pkg="nav2_velocity_smoother" exec="velocity_smoother" name="velocity_smoother"
            output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
        <remap from="cmd_vel" to="cmd_vel_nav"/>
        <remap from="cmd_vel_smoothed" to="cmd_vel"/>
      </node>
    </group>

    <group unless="$(var on_humble)">
      <node pkg="nav2_behaviors" exec="behavior_server" name="behavior_server" output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
        <remap from="cmd_vel" to="cmd_vel_nav"/>
      </node>
      <node pkg="nav2_velocity_smoother" exec="velocity_smoother" name="velocity_smoother"
            output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
        <remap from="cmd_vel" to="cmd_vel_nav"/>
      </node>
      <node pkg="nav2_collision_monitor" exec="collision_monitor" name="collision_monitor"
            output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
      </node>
      <node pkg="nav2_route" exec="route_server" name="route_server" output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
      </node>
      <node pkg="opennav_docking" exec="opennav_docking" name="docking_server" output="screen">
        <param from="$(var params_file)" allow_substs="true"/>
      </node>
    </group>

    <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="lifecycle_manager_navigation"
          output="screen">
      <param name="autostart" value="$(var autostart)"/>
      <param name="node_names" value="$(var managed)"/>
    </node>
  </group>
</launch>
