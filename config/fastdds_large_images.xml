<?xml version="1.0" encoding="UTF-8"?>
<!--
  For the process that publishes the images. Fast DDS's default shared-memory segment is smaller than
  one 640×480 frame, so best-effort frames are lost and reliable ones are slow. Start the driver with
    export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix actrec_ros)/share/actrec_ros/config/fastdds_large_images.xml
  From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.
  Do not set this for every node: each process takes its 32 MB from /dev/shm, and Docker gives 64 MB.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
