<!--
  Two rooms and one fall-alert node. Each room's camera publishes in the room's namespace, here on
  /kitchen/image_raw and /bedroom/depth/image_raw. Each part may as well run on a computer of its own.
    ros2 launch actrec_ros rooms.launch.xml
-->
<launch>
  <group>
    <include file="$(find-pkg-share actrec_ros)/launch/actrec.launch.py">
      <arg name="namespace" value="kitchen"/>
      <arg name="image" value="image_raw"/>
      <arg name="chained" value="true"/>
      <arg name="alerts" value="false"/>
    </include>
  </group>
  <group>
    <include file="$(find-pkg-share actrec_ros)/launch/actrec.launch.py">
      <arg name="namespace" value="bedroom"/>
      <arg name="depth" value="depth/image_raw"/>
      <arg name="chained" value="true"/>
      <arg name="alerts" value="false"/>
    </include>
  </group>
  <node pkg="actrec_ros" exec="fall_alert" name="fall_alert" respawn="true" respawn_delay="1.0" output="screen">
    <param name="alerts.topics" value="/kitchen/activity /bedroom/activity"/>
    <param name="alerts.rooms" value="kitchen, bedroom"/>
  </node>
</launch>
