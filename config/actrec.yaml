# Every parameter, at its default. Copy this file and keep the lines that you change:
#   ros2 launch actrec_ros actrec.launch.py params_file:=FILE
#   actrec run RECORDING --params FILE
# Written by `python -m actrec_ros.settings.reference`.

/**:
  ros__parameters:
    # The room's name in states and alerts. Empty: the node's namespace.
    room: ""
    # A model file from `actrec train`. Empty: the built-in model.
    model: ""
    # Standing height of the monitored people; about 0.6 for a small humanoid robot.
    subject_height_m: 1.7  # 0.2 to 2.5 m

    camera:
      # The input: `image`, `depth`, or both, for which the launch file starts two chains. `auto` is
      # what the launch arguments imply, or else color.
      sensor: "auto"  # auto, color, depth, both
      # A colour camera to read directly, in place of `image`: an RTSP or HTTP MJPEG URL, or a
      # device such as /dev/video0. `${NAME}` is replaced by that environment variable.
      url: ""
      # The colour camera's topic. Empty: `image`.
      image_topic: ""
      # The depth camera's topic. Empty: `depth`.
      depth_topic: ""
      # Mark all states as a replay, which contacts nobody. `recording:=` sets this.
      replay: false
      # Shared by the nodes of one chain, to tell it from others in the same namespace. 0: the
      # launch file picks one at random.
      chain_id: 0  # 0 to 2.14748e+09
      # The image transport. `auto` selects raw images where they are published, else compressed
      # ones; `compressed` also stands for compressedDepth, and saves bandwidth.
      transport: "auto"  # auto, raw, compressed
      # Time without a frame after which that is reported.
      timeout_s: 0.7  # 0.2 to 60 s
      # Frame rate below which a warning says that falls may be missed.
      least_rate_hz: 5.0  # 0 to 100 Hz
      # Maximum backlog of a node. Beyond it, frames are dropped evenly and counted.
      max_backlog_s: 0.2  # 0.01 to 3600 s
      # Speed on `odom` from which the robot counts as moving.
      moving_speed_m_s: 0.03  # 0.001 to 10 m/s
      # Rate of turn on `odom` from which the robot counts as moving.
      turning_speed_rad_s: 0.03  # 0.001 to 10 rad/s

    segmentation:
      # Pass on the whole frame as one more track, for a model trained with `--whole-frame`. The
      # launch file sets this from the model.
      whole_frame: false
      # Maximum number of tracks; the largest are kept.
      max_people: 8  # 1 to 32
      # Time for which one image must repeat, apart from a clock, to count as frozen. It is doubled
      # or more for a compressed stream that repeats a still room between keyframes.
      frozen_after_s: 10.0  # 1 to 600 s
      # Clockwise rotation that makes the camera's image upright: 0, 90, 180 or 270. Boxes, zones
      # and the overlay refer to the rotated image.
      rotation_deg: 0  # 0 to 270 °
      # `scene` for a camera; `presegmented` for white silhouettes on black, or depth with a zero
      # background. `auto` decides from the first frames.
      input_mode: "auto"  # auto, scene, presegmented

    detector:
      # What finds people by appearance in colour images: the built-in network, another node's
      # detections, or nothing.
      source: "builtin"  # builtin, topic, none
      # Where `actrec download` keeps the detector's weights. Empty: the user's cache.
      weights_directory: ""
      # A file from `python -m detector_training`. Empty: the heads in the package.
      heads: ""

    depth:
      # Horizontal field of view, used without camera_info.
      field_of_view_deg: 58.0  # 20 to 150 degrees
      # The length of one unit of a 16-bit depth image. Leave it as it is for 32FC1 in metres.
      unit_m: 0.001  # 1e-05 to 0.1 m

    falls:
      # Probability from which a fall is reported. Lower values raise recall and false alarms.
      threshold: 0.5  # 0.05 to 0.99

    zones:
      # Where lying means being on the floor, for a colour camera. Polygons are separated by `;`,
      # corners by spaces, and a corner is `x,y` in fractions of the image from its top left.
      floor: ""
      # Beds and sofas, where lying never alerts; written like `floor`.
      rest: ""
      # Zones for `ActivityState.zone`, rules and the history. Written like `floor`, with a name
      # before each polygon: `bed: x,y x,y x,y; door: x,y x,y x,y`.
      named: ""

    robot:
      # The tf frame of positions in alerts, of `areas` and of `approach_pose`; z is up.
      fixed_frame: "map"
      # The floor's z in `fixed_frame`; negative where that frame is at the wheels' axle.
      floor_height_m: 0.0  # -100 to 100 m
      # Polygons in metres of `fixed_frame`, whose names are the rooms in notifications: `Kitchen:
      # 0,0 4,0 4,3 0,3; Hall: x,y x,y x,y`. The first that contains the person counts.
      areas: ""
      # From `approach_pose` to the centre of the body, which may reach 1 m towards it.
      approach_distance_m: 1.5  # 0.5 to 5 m
      # Publish bodies and postures under `/humans/bodies` (REP-155). Needs `hri_msgs`.
      ros4hri: false

    alerts:
      # Time down after which a fall is confirmed.
      confirm_after_s: 4.0  # 0.5 to 120 s
      # Time on the floor that raises an incident though no fall was seen.
      long_lie_after_s: 60.0  # 1 to 3600 s
      # The same for someone who is already on the floor when first seen.
      found_after_s: 5.0  # 1 to 3600 s
      # Time after an acknowledgement at which someone still on the floor is reported again.
      recall_after_s: 900.0  # 1 to 86400 s
      # Time without an acknowledgement after which the next group of recipients is notified.
      escalate_after_s: 120.0  # 1 to 3600 s
      # Time for which a camera must be down, frozen or obscured before caregivers are notified.
      lost_after_s: 12.0  # 1 to 3600 s
      # Time for which a lost camera must work again before caregivers are notified.
      restored_after_s: 10.0  # 0.5 to 600 s
      # Local hours in which darkness is normal. `0-24` suits a room without a window.
      dark_hours: "17:00-09:00"
      # Time after which an unused drill ends.
      drill_duration_s: 600.0  # 1 to 3600 s
      # Time after the start within which every expected room must report.
      report_within_s: 30.0  # 1 to 3600 s
      # Rooms that must report, separated by commas. Empty: those that reported before.
      rooms: ""
      # ActivityState topics to subscribe to besides `activity`, separated by spaces.
      topics: ""
      # A file of Apprise URLs. Empty: `$ROS_HOME/actrec/recipients.txt`, if it exists.
      recipients_file: ""
      # The journal. Empty: `$ROS_HOME/actrec/journal.sqlite3`.
      journal_file: ""
      # What to attach to an alert: nothing, the person's silhouette, or the camera's grey crop.
      picture: "none"  # none, silhouette, camera
      # What to store of the ten seconds before and after an incident: no image, silhouettes, or the
      # camera's images.
      clip: "none"  # none, silhouette, camera
      # Age at which a clip is deleted.
      clip_max_age_days: 30.0  # 0.01 to 3660 days
      # Total size above which the oldest clips are deleted.
      clip_max_total_mb: 500.0  # 1 to 1e+06 MB
      # The frames are not live: contact nobody and keep no journal. Demos, `recording:=` and
      # simulated time set this.
      replay: false
      # Contact the recipients even in a replay.
      notify_in_replay: false
      # Serve the caregivers' web page.
      page: true
      # The page's address. Any but loopback needs `ACTREC_PAGE_TOKEN`.
      page_host: "127.0.0.1"
      # The page's port. 0: any free port.
      page_port: 8750  # 0 to 65535
      # The page's address as caregivers reach it, for links in messages.
      page_url: ""
      # Interval between heartbeat requests to `ACTREC_PING_URL`.
      ping_every_s: 60.0  # 1 to 86400 s

    mqtt:
      # The start of every topic on the broker of `ACTREC_MQTT_URL`.
      topic_prefix: "actrec"
      # Home Assistant's discovery prefix. Empty: no discovery.
      discovery_prefix: "homeassistant"

    history:
      # Store each room's postures, zones and activities, for `actrec report`.
      enabled: false
      # Age at which the history is deleted.
      retention_days: 90  # 1 to 3660 days
      # The history. Empty: `$ROS_HOME/actrec/history.sqlite3`.
      file: ""
