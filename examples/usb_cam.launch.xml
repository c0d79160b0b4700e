<!--
  A webcam through usb_cam. Start the driver, and then this:
    ros2 run usb_cam usb_cam_node_exe
    ros2 launch actrec_ros usb_cam.launch.xml room:=kitchen
-->
<launch>
  <include file="$(find-pkg-share actrec_ros)/launch/actrec.launch.py">
    <arg name="image" value="/image_raw"/>
  </include>
</launch>
