"""Map positions, goals, standard topics, another node's detections, and middleware differences."""

import math
import time
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from actrec_ros.msg import ActivityState
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState

from actrec_ros import data
from actrec_ros.messages import Origin, set_fields, to_state_fields
from actrec_ros.nodes import middleware
from actrec_ros.nodes.launching.isolation import reserve_private_domain
from actrec_ros.scoring.replay import repeat_frame
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings
from actrec_ros.settings.detector import DetectorSettings
from benchmarks.camera_effects import move_camera
from benchmarks.fall_clips import limit_frame_rate, list_ur_fall_clips
from benchmarks.live.camera import FRAME_ID, CameraPublisher, select_frame_states
from benchmarks.live.robot import RobotPublisher, build_detections


def test_invalid_lifecycle_transition_is_refused(graph):
    graph.start_node("features")
    for transition_id in (Transition.TRANSITION_ACTIVATE, 200):
        request = {"transition": Transition(id=transition_id)}
        assert not graph.call_service(ChangeState, "features/change_state", **request).success
    assert graph.call_service(GetState, "features/get_state").current_state.label == "active"


def test_remedies_follow_distribution_and_middleware():
    remedy = middleware.format_best_effort_remedy
    assert "FASTRTPS_DEFAULT" in remedy({"ROS_DISTRO": "jazzy"})
    assert "FASTDDS_DEFAULT" in remedy({"ROS_DISTRO": "kilted"})
    assert "FAST" not in remedy({"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"})
    assert "rmw_zenohd" in middleware.format_discovery_hint({"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"})


def test_private_domain_replaces_zenoh(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    with reserve_private_domain() as environment:
        assert environment["RMW_IMPLEMENTATION"] == "rmw_fastrtps_cpp"


@pytest.mark.skipif(bool(find_spec("vision_msgs")), reason="vision_msgs is installed")
def test_topic_detector_without_vision_msgs_names_package(graph):
    process = graph.start_node("segmentation", {"detector.source": "topic"})
    assert process.wait(60) == 1
    assert "-vision-msgs" in process.output
    assert "Traceback" not in process.output


@pytest.mark.parametrize("is_replay", [False, True])
def test_alert_has_map_position_and_live_one_has_goal(graph, alerts, is_replay):
    pytest.importorskip("tf2_ros")
    graph.launch_nodes({"alerts.page": False, "robot.areas": "Hall: 0,0 9,0 9,9 0,9"}, chained=True)
    goals = graph.collect_messages(PoseStamped, "approach_pose")
    intrinsics, size = data.Intrinsics(300, 300, 319.5, 239.5), (640, 480)
    robot = RobotPublisher(graph, ((0, 0, 1), (-0.5, 0.5, -0.5, 0.5)), intrinsics, size)
    publisher = graph.create_publisher(ActivityState, "activity")
    track = data.Track(1, data.BoundingBox(240, 310, 160, 35))

    def publish_until_confirmed():
        robot.publish_pose(stamp_ns := time.time_ns(), (2, 1, math.pi / 2))
        info = data.FrameInfo(stamp_ns, 0, data.Sensor.COLOR, size, is_replay=is_replay)
        state = data.State(info, track, posture="lying", on_floor=True, fall=data.Fall("f", 1))
        fields = to_state_fields(state, Origin("robot", "/front", FRAME_ID, intrinsics))
        publisher.publish(set_fields(ActivityState(), fields))
        graph.spin_for(0.1)
        return [alert for alert in alerts if alert.status == "confirmed"]

    (alert,) = graph.wait_until(publish_until_confirmed)
    point = alert.position.point
    assert (alert.has_position, alert.position.header.frame_id, alert.area) == (True, "map", "Hall")
    assert (point.x, point.y) == pytest.approx((2, 4.1), abs=0.1)
    graph.spin_for(0.5)
    assert len(goals) == (not is_replay)
    for pose in (goal.pose for goal in goals):
        assert (pose.position.x, pose.position.y) == pytest.approx((point.x, point.y - 1.5))
        assert pose.orientation.z == pytest.approx(math.sin(math.pi / 4))


def test_standard_topics_describe_tracked_person(graph, states, fall_frames):
    vision, hri = (pytest.importorskip(f"{name}.msg") for name in ("vision_msgs", "hri_msgs"))
    graph.launch_nodes({"robot.ros4hri": True, "detector.source": "none"}, alerts=False)
    arrays = graph.collect_messages(vision.Detection2DArray, "people")
    tracked = graph.collect_messages(hri.IdsList, "/humans/bodies/tracked")
    camera, frames = CameraPublisher(graph), iter(fall_frames)
    while not (tracked and tracked[-1].ids):
        camera.play_frames([next(frames)], states)
    prefix = f"/humans/bodies/{tracked[-1].ids[0]}"
    postures = graph.collect_messages(hri.BodyPosture, f"{prefix}/posture")
    regions = graph.collect_messages(hri.NormalizedRegionOfInterest2D, f"{prefix}/roi")
    camera.play_frames(frames, states)
    graph.spin_for(0.5)
    state, (detection,) = select_frame_states(states)[-1], arrays[-1].detections
    assert (detection.header, detection.id) == (state.header, str(state.track_id))
    assert detection.bbox.center.position.x == state.box.x_offset + state.box.width / 2
    assert [each.hypothesis.class_id for each in detection.results] == ["person", state.activity]
    assert postures[-1].posture == hri.BodyPosture.LAYING
    assert regions[-1].xmin == pytest.approx(state.box.x_offset / state.image_width)


def test_moving_camera_fall_is_detected_from_published_boxes(
    graph, states, get_diagnostics, data_dir
):
    vision = pytest.importorskip("vision_msgs.msg")
    graph.launch_nodes(chained=True, alerts=False, detections="boxes")
    publisher = graph.create_publisher(vision.Detection2DArray, "boxes")
    camera, delayed = CameraPublisher(graph), []
    clip = next(each for each in list_ur_fall_clips(data_dir) if each.name == "fall-01-cam0")
    frames = list(limit_frame_rate(clip.read_frames(), 15))
    *frames, last_frame = frames + list(repeat_frame(frames[-1], 1.5, 10))
    # The other detector is background subtraction on the clip before the camera's motion is added.
    segmenter = Segmenter(Settings(detector=DetectorSettings(source="none")))
    for frame in frames:
        masks = []
        for crop in segmenter.process(frame).people:
            masks.append(data.Frame(np.zeros(frame.image.shape[:2], np.uint8), frame.stamp_ns))
            masks[-1].image[crop.track.box.to_slices()] = 255
        boxes = [cv2.boundingRect(mask.image) for mask in move_camera(masks, "shake")]
        delayed.append(build_detections(frame.stamp_ns, boxes))
        if len(delayed) == 3:  # Late and out of order, with one in three missing.
            publisher.publish(delayed[1])
            publisher.publish(delayed[0])
            delayed.clear()
        camera.play_frames(move_camera([frame], "shake"), states)
    assert len({state.fall_id for state in states} - {""}) == 1

    remaining = move_camera(repeat_frame(last_frame, 600, 10), "shake")

    def is_silence_reported():
        camera.play_frames([next(remaining)], states, period_s=0.05)
        return "/boxes" in get_diagnostics("pipeline")["message"]

    graph.wait_until(is_silence_reported)
    last = select_frame_states(states)[-1]
    assert (last.detector, last.monitoring) == (last.DETECTOR_SILENT, last.MONITORING_CAMERA_MOVING)
