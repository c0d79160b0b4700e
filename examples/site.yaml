# A site of three rooms. docs/site.md explains it.
#   ros2 launch actrec_ros site.launch.py params_file:=site.yaml

/**:  # All rooms.
  ros__parameters:
    alerts.escalate_after_s: 120.0

/kitchen/**:
  ros__parameters:
    # ${NAME} is read from the environment: see systemd/actrec.env.
    camera.url: rtsp://viewer:${CAMERA_PASSWORD}@192.0.2.11:554/stream2

/room_12/**:
  ros__parameters:
    room: Room 12
    camera.url: /dev/video0
    zones.rest: 0.55,0.45 0.95,0.45 0.95,0.9 0.55,0.9
    alerts.confirm_after_s: 2.0
    alerts.recipients_file: ~/.ros/actrec/first_floor.txt

/bathroom/**:
  ros__parameters:
    # A depth camera with a ROS driver, which is started separately.
    camera.depth_topic: /bathroom/camera/depth/image_raw
