<!--
  How to include actrec.launch.py in a robot's own launch file. Launch arguments are global, so
  without the group, the robot's `model` and `params_file` would be taken for ours, and ours
  would replace the robot's. `keep` passes exactly what is meant. It resets a pushed namespace
  too: pass that as `namespace`.
    ros2 launch actrec_ros robot_include.launch.xml
-->
<launch>
  <arg name="model" default="robot.urdf"/>
  <arg name="params_file" default="nav2_params.yaml"/>
  <arg name="use_sim_time" default="false"/>

  <group scoped="true" forwarding="false">
    <!-- Simulated time is a replay: nobody is contacted. -->
    <keep name="use_sim_time" value="$(var use_sim_time)"/>
    <include file="$(find-pkg-share actrec_ros)/launch/actrec.launch.py">
      <arg name="depth" value="/camera/depth/image_raw"/>
      <arg name="room" value="robot"/>
      <arg name="chained" value="true"/>
    </include>
  </group>

  <log message="The robot still has $(var model) and $(var params_file)."/>
</launch>
