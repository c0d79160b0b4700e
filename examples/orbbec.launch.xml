<!--
  An Orbbec Gemini 330, colour and depth. Start the driver, and then this:
    ros2 launch orbbec_camera gemini_330_series.launch.py enable_point_cloud:=false
    ros2 launch actrec_ros orbbec.launch.xml room:=kitchen
  Add sensor:=depth to leave the colour camera unread. The calibration is found beside the depth topic.
-->
<launch>
  <include file="$(find-pkg-share actrec_ros)/launch/actrec.launch.py">
    <arg name="image" value="/camera/color/image_raw"/>
    <arg name="depth" value="/camera/depth/image_raw"/>
  </include>
</launch>
