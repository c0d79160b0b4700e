<!--
  A RealSense D400, colour and depth. Start the driver, and then this:
    ros2 launch realsense2_camera rs_launch.py rgb_camera.color_profile:=640,480,15 depth_module.depth_profile:=640,480,15
    ros2 launch actrec_ros realsense.launch.xml room:=kitchen
  Add sensor:=depth to leave the colour camera unread. The calibration is found beside the depth topic.
-->
<launch>
  <include file="$(find-pkg-share actrec_ros)/launch/actrec.launch.py">
    <arg name="image" value="/camera/camera/color/image_raw"/>
    <arg name="depth" value="/camera/camera/depth/image_rect_raw"/>
  </include>
</launch>
