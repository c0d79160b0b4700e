"""Camera input under the transports, timing and faults of real drivers and bags."""

import itertools
import os
import platform
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from actrec_ros.msg import ActivityState
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from actrec_ros.data import Frame, Intrinsics
from actrec_ros.messages import set_fields, to_nanoseconds, to_time_fields
from actrec_ros.nodes import qos
from actrec_ros.nodes.camera import large_frames
from actrec_ros.pipeline import Pipeline
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides
from benchmarks.live.camera import CameraPublisher, publish_at_rate, select_frame_states

PROFILE = Path(__file__).parents[2] / "config/fastdds_large_images.xml"
BEST_EFFORT_DRIVER = """
import time, numpy, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from actrec_ros.nodes.conversions import image_to_message
rclpy.init()
publisher = rclpy.create_node("driver").create_publisher(Image, "image", qos_profile_sensor_data)
while True:
    publisher.publish(image_to_message(numpy.full((720, 1280, 3), 99, "u1"), time.time_ns(), "cam"))
    time.sleep(0.1)
"""
FRAME_COPIES = """
from resource import RUSAGE_SELF, getrusage
from actrec_ros.nodes.camera import large_frames
large_frames.raise_malloc_thresholds()
for _ in range(5):
    before = getrusage(RUSAGE_SELF).ru_minflt
    copies = [b"x" * (1280 * 720 * 3) for _ in range(3)]
    del copies
print(getrusage(RUSAGE_SELF).ru_minflt - before)
"""


def publish_until(graph, camera, image, condition):
    """Publish at about 20 Hz until the condition holds."""

    def publish_once():
        camera.publish_image(image())
        graph.spin_for(0.05)
        return condition()

    return graph.wait_until(publish_once)


def run_pipeline(frames):
    """Without the detector, for which a live camera that outruns real time does not wait."""
    pipeline = Pipeline(apply_overrides(Settings(), {"detector.source": "none"}))
    states = [state for frame in frames for state in pipeline.process(frame).states]
    return [(s.track.id, s.activity, s.view, list(s.track.box)) for s in states if s.track.id]


def test_camera_connects_with_any_reliability_and_start_order(graph, states, make_empty_room):
    camera = CameraPublisher(graph, reliable=False)
    node = graph.start_node("pipeline")
    for reliable, size in [
        (None, (160, 120)),
        (True, (640, 480)),
        (False, (128, 96)),
        (True, (1280, 720)),
    ]:
        if reliable is not None:
            graph.node.destroy_publisher(camera.publisher)
            camera = CameraPublisher(graph, reliable=reliable)
        image, image_format = make_empty_room(*size), "{}×{} bgr8".format(*size)
        publish_until(
            graph, camera, image.copy, lambda image_format=image_format: image_format in node.output
        )
    graph.wait_until(lambda: select_frame_states(states))
    assert "Traceback" not in node.output
    assert "incompatible" not in node.output


def test_camera_receives_large_best_effort_frames_with_shipped_profile(graph, get_diagnostics):
    graph.start_node("pipeline")
    graph.start_process(
        [sys.executable, "-c", BEST_EFFORT_DRIVER], {"FASTRTPS_DEFAULT_PROFILES_FILE": str(PROFILE)}
    )
    graph.wait_until(lambda: float(get_diagnostics("pipeline").get("rate_hz", 0)) >= 5)
    assert get_diagnostics("pipeline")["reliability"] == "best effort"


def test_camera_reports_starved_best_effort_topic_and_uses_compressed(
    graph, states, get_diagnostics, make_empty_room
):
    graph.node.create_publisher(Image, "image", qos_profile_sensor_data)
    node = graph.start_node("pipeline")
    graph.wait_until(lambda: "fastdds_large_images.xml" in get_diagnostics("pipeline")["message"])
    assert "Make the driver publish reliably" in node.output
    publish_until(
        graph,
        CameraPublisher(graph, "image/compressed"),
        make_empty_room,
        lambda: select_frame_states(states),
    )


def test_camera_switches_to_compressed_at_low_best_effort_rate(
    graph, get_diagnostics, make_empty_room
):
    raw, compressed = (
        CameraPublisher(graph, reliable=False),
        CameraPublisher(graph, "image/compressed"),
    )
    graph.node.create_timer(0.5, lambda: raw.publish_image(make_empty_room()))
    graph.start_node("pipeline")
    publish_until(
        graph,
        compressed,
        make_empty_room,
        lambda: get_diagnostics("pipeline").get("topic") == "/image/compressed",
    )


def test_camera_suggests_available_topic_when_topic_is_missing(graph):
    CameraPublisher(graph, "/usb/image_raw/compressed")
    node = graph.start_node("pipeline")
    graph.wait_until(lambda: "choose a camera with image:= from /usb/image_raw" in node.output)


@pytest.mark.parametrize("topic", ["/cam/image_raw", "/cam/image_raw/compressed"])
def test_compressed_frames_match_offline_labels(graph, states, extract_labels, fall_frames, topic):
    camera, frames = CameraPublisher(graph, "/cam/image_raw/compressed"), fall_frames[:60]
    graph.launch_nodes(chained=True, alerts=False, image=topic, detector="none")
    camera.play_frames(frames, states)
    graph.wait_until(lambda: not select_frame_states(states[-1:]))
    assert extract_labels(states) == run_pipeline(frames) != []


def test_compressed_depth_uses_sibling_camera_info(graph, states, rendered_fall):
    frames = rendered_fall["depth"][:45]
    height, width = frames[0].image.shape
    intrinsics = Intrinsics(0.7 * width, 0.7 * width, width / 2, height / 2)
    matrix = [intrinsics.fx, 0.0, intrinsics.cx, 0.0, intrinsics.fy, intrinsics.cy, 0.0, 0.0, 1.0]
    graph.launch_nodes(chained=True, alerts=False, depth="/cam/depth/image_raw")
    info = graph.create_publisher(CameraInfo, "/cam/depth/camera_info", qos.ALERTS)
    info.publish(CameraInfo(width=width, height=height, k=matrix))
    info.wait_for_all_acked()
    CameraPublisher(graph, "/cam/depth/image_raw/compressedDepth").play_frames(frames, states)
    graph.wait_until(lambda: not select_frame_states(states[-1:]))

    pipeline = Pipeline()
    results = [pipeline.process(replace(frame, intrinsics=intrinsics)) for frame in frames]
    positions = [s.track.position for result in results for s in result.states if s.track.position]
    assert (
        [(s.position.x, s.position.y, s.position.z) for s in states if s.has_position]
        == positions
        != []
    )


def test_invalid_frames_are_dropped_counted_and_logged_once(
    graph, states, get_diagnostics, make_empty_room
):
    node, camera = graph.start_node("pipeline"), CameraPublisher(graph)
    camera.play_frames([Frame(make_empty_room(), 1)], states)
    for fault in (
        {"encoding": "yuv9"},
        {"step": 0},
        {"height": 500},
        {"width": 0},
        {"width": 9000},
    ):
        camera.publisher.publish(set_fields(camera.build_message(make_empty_room(), 2), fault))
    camera.publish_image(np.ones((120, 160), np.uint16))
    camera.play_frames([Frame(make_empty_room(), 10**8)], states)
    graph.wait_until(lambda: get_diagnostics("pipeline").get("unusable") == "6")
    assert node.output.count("dropped a frame") == 1
    assert "unknown encoding 'yuv9'; known: rgb8" in node.output


def test_color_image_on_depth_topic_logs_remedy(graph, make_empty_room):
    node = graph.start_node("segmentation", {"camera.sensor": "depth"})
    publish_until(
        graph,
        CameraPublisher(graph, "depth"),
        make_empty_room,
        lambda: "sensor:=color image:=/depth" in node.output,
    )


def test_pipeline_detects_fall_with_zero_stamps(graph, states, fall_frames):
    node = graph.start_node("pipeline")
    frames = [replace(frame, stamp_ns=0) for frame in fall_frames]
    CameraPublisher(graph).play_frames(frames, states, period_s=1 / 15)
    assert "arrival time" in node.output
    assert any(state.fall_id for state in states)


def test_pipeline_does_not_reset_on_out_of_order_stamps(graph, states, fall_frames):
    node = graph.start_node("pipeline")
    frames = [
        replace(frame, stamp_ns=frame.stamp_ns + 10**9 - (index % 15 == 14) * 700_000_000)
        for index, frame in enumerate(fall_frames)
    ]
    CameraPublisher(graph).play_frames(frames, states)
    assert "resetting the background model" not in node.output
    assert len({state.fall_id for state in states} - {""}) == 1


def test_looped_bag_raises_one_alert_per_pass_at_any_rate(
    graph, states, alerts, get_diagnostics, fall_frames
):
    nodes = graph.launch_nodes({"alerts.page": False}, chained=True, use_sim_time=True)
    graph.wait_until(lambda: "--clock" in get_diagnostics("pipeline")["message"])
    assert "--clock" in nodes["pipeline"].output
    clock, camera = (
        graph.create_publisher(Clock, "/clock", subscriber_count=2),
        CameraPublisher(graph),
    )

    def publish_with_clock(pause_at):
        for index, frame in enumerate(fall_frames):
            if index == pause_at:
                graph.wait_until(lambda: not select_frame_states(states[-1:]))
            stamp_ns = frame.stamp_ns + 10**12
            clock.publish(set_fields(Clock(), {"clock": to_time_fields(stamp_ns)}))
            yield replace(frame, stamp_ns=stamp_ns)

    passes = []
    for period_s, pause_at in [(0, None), (1 / 60, None), (0, 100)]:
        start = len(states)
        camera.play_frames(publish_with_clock(pause_at), states, period_s)
        passes.append([s.activity for s in states[start:] if s.track_id and not s.track_ended])
        graph.wait_until(lambda: sum(a.status == "confirmed" for a in alerts) == len(passes))
    assert passes[0] == passes[1] == passes[2]
    assert [alert.status for alert in alerts] == ["detected", "confirmed"] * 3
    assert all(alert.replay for alert in alerts)
    graph.wait_until(lambda: "--clock" not in get_diagnostics("pipeline")["message"])


def test_odometry_sets_camera_moving_until_it_times_out(graph, states, fall_frames):
    graph.start_node("pipeline", {"detector.source": "none"})
    room, rng = fall_frames[0].image, np.random.default_rng(0)

    def make_empty_room():
        """With furniture, since a plain wall counts as a covered lens."""
        return cv2.add(room, rng.integers(0, 3, room.shape, np.uint8))

    camera, odometry = (
        CameraPublisher(graph),
        graph.create_publisher(Odometry, "odom", qos_profile_sensor_data),
    )

    def publish_turn_rate(turn_rate, condition):
        def image():
            odometry.publish(
                set_fields(Odometry(), {"twist": {"twist": {"angular": {"z": turn_rate}}}})
            )
            return make_empty_room()

        publish_until(graph, camera, image, lambda: states and states[-1].monitoring == condition)

    publish_turn_rate(0.0, ActivityState.MONITORING_OK)
    publish_turn_rate(-0.4, ActivityState.MONITORING_CAMERA_MOVING)
    # Odometry that stops while the robot turns must not disable monitoring permanently.
    publish_until(
        graph, camera, make_empty_room, lambda: states[-1].monitoring == ActivityState.MONITORING_OK
    )


def test_overloaded_node_drops_frames_and_bounds_latency(graph, states, get_diagnostics):
    graph.start_node("pipeline", {"camera.max_backlog_s": 0.05})
    camera = CameraPublisher(graph, "image/compressed")
    # Decoding so large a file takes far longer than sending it.
    large_message = camera.build_message(np.full((3000, 4000, 3), 99, np.uint8), 0)
    graph.wait_until(lambda: states and camera.publisher.get_subscription_count())
    lags = []
    for sent_count in itertools.count(1):
        camera.publisher.publish(
            set_fields(large_message, {"header": {"stamp": to_time_fields(sent_count * 10**7)}})
        )
        graph.spin_for(0.01)
        lags += [
            sent_count - to_nanoseconds(s.header.stamp) // 10**7
            for s in select_frame_states(states)
        ]
        states.clear()
        if len(lags) >= 40 or sent_count > 20_000:
            break
    assert np.median(lags[-10:]) < 2 * np.median(lags[10:20]) + 30 < sent_count
    graph.wait_until(lambda: int(get_diagnostics("pipeline").get("dropped", 0)) > 0)
    assert "too fast" in get_diagnostics("pipeline")["message"]


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="no sequence numbers")
def test_stalled_node_counts_and_reports_lost_frames(
    graph, states, get_diagnostics, make_empty_room
):
    node, camera = (
        graph.start_node("pipeline", {"camera.max_backlog_s": 3600.0}),
        CameraPublisher(graph),
    )
    camera.play_frames([Frame(make_empty_room(), 1)], states)
    node.send_signal(signal.SIGSTOP)
    for stamp in range(2, 100):
        camera.publish_image(make_empty_room(), stamp)
    node.send_signal(signal.SIGCONT)
    camera.play_frames([Frame(make_empty_room(), 100)], states)
    counts = ("processed", "lost")
    graph.wait_until(lambda: sum(int(get_diagnostics("pipeline").get(n, 0)) for n in counts) == 100)
    assert int(get_diagnostics("pipeline")["lost"]) > 0
    assert "frames are lost in transport" in node.output


def test_publish_at_rate_receives_responses_when_late(graph, make_empty_room):
    camera, echoes = CameraPublisher(graph), graph.collect_messages(Image, "image")
    schedule = itertools.repeat((camera.publisher, camera.build_message(make_empty_room(), 0)))
    graph.wait_until(camera.publisher.get_subscription_count)
    sent_count = publish_at_rate(graph, schedule, 10**6, 0.3)
    assert len(echoes) >= len(sent_count) // 2


def test_dds_profile_is_selected_unless_user_sets_one(graph, states):
    variable = "FASTRTPS_DEFAULT_PROFILES_FILE"
    default_environ, user_environ = (
        {"ROS_DISTRO": "jazzy"},
        {"ROS_DISTRO": "jazzy", variable: "mine.xml"},
    )
    kilted_environ = {"ROS_DISTRO": "kilted"}
    for environ in (default_environ, user_environ, kilted_environ):
        large_frames.select_dds_profile(environ)
    assert Path(default_environ[variable]).is_file()
    assert user_environ[variable] == "mine.xml"
    assert variable not in kilted_environ

    node = graph.start_node("pipeline")
    graph.wait_until(lambda: states)
    assert "XMLPARSER" not in node.output


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_malloc_thresholds_prevent_page_faults_per_frame():
    faults = subprocess.check_output([sys.executable, "-c", FRAME_COPIES], text=True)
    assert int(faults) < 100


def test_doctor_reports_fault_of_each_camera(graph, make_empty_room):
    healthy, stuck, invalid = (
        CameraPublisher(graph, f"/{name}/image") for name in ("good", "stuck", "odd")
    )
    graph.node.create_publisher(Image, "/starved/image", qos_profile_sensor_data)
    doctor = graph.start_process(["actrec", "doctor", "--seconds", "2"])
    deadline = time.monotonic() + 120
    while doctor.poll() is None and time.monotonic() < deadline:
        healthy.publish_image(make_empty_room())
        stuck.publish_image(make_empty_room(), 0)
        invalid.publisher.publish(
            set_fields(
                invalid.build_message(make_empty_room(), time.time_ns()), {"encoding": "yuv9"}
            )
        )
        graph.spin_for(0.05)
    assert doctor.returncode == 1
    for line in (
        "ok    the built-in colour and depth models run",
        "ok    /good/image: 160×120 bgr8; launch with image:=/good/image",
        "ok    /good/image: the stamps advance",
        "note  /stuck/image: the stamps do not advance",
        "FAULT /odd/image: unknown encoding 'yuv9'",
        "FAULT /starved/image: no frames arrive: the camera publishes best effort",
    ):
        assert line in doctor.output
