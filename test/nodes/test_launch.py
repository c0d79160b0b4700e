"""The launch files, wherever `ros2 launch` exists."""

import os
import re
import signal

import pytest
from actrec_ros.msg import ActivityState

from benchmarks.live.camera import select_frame_states

pytest.importorskip("launch_ros", reason="this ROS has no launch_ros")


def start_launch_file(graph, *arguments):
    return graph.start_process(["ros2", "launch", "actrec_ros", *arguments])


def test_launch_with_recording_matches_offline_and_alerts(
    graph, states, alerts, extract_labels, run_offline, demo_path
):
    process = start_launch_file(
        graph, "actrec.launch.py", f"recording:={demo_path}", "rate:=1000", "room:=101"
    )
    graph.wait_until(lambda: len(alerts) == 2 and "the recording has ended" in process.output)
    graph.wait_until(lambda: not select_frame_states(states[-1:]))
    assert extract_labels(states) == run_offline(demo_path)
    assert (alerts[0].room, alerts[0].replay) == ("101", True)
    assert {"segmentation", "features", "classifier", "fall_alert"} <= {
        *graph.node.get_node_names()
    }
    assert process.stop() == 0
    assert "Traceback" not in process.output


def test_launch_respawns_killed_node(graph, states):
    process = start_launch_file(graph, "actrec.launch.py", "chained:=true", "alerts:=false")

    def get_started_pids():
        return re.findall(r"process started with pid \[(\d+)\]", process.output)

    graph.wait_until(lambda: states and get_started_pids())
    os.kill(int(get_started_pids()[0]), signal.SIGKILL)
    graph.wait_until(lambda: len(get_started_pids()) == 2)
    states.clear()
    graph.wait_until(lambda: len(states) > 2)


def test_launch_with_invalid_argument_prints_one_error(graph):
    process = start_launch_file(graph, "actrec.launch.py", "recording:=missing.mp4")
    assert process.wait(90) == 1
    assert "missing.mp4: No such file" in process.output
    assert "Traceback" not in process.output


@pytest.mark.parametrize(
    ("example", "topic", "sources"),
    [
        ("usb_cam", "activity", {"/image_raw"}),
        ("orbbec", "activity", {"/camera/color/image_raw", "/camera/depth/image_raw"}),
        (
            "realsense",
            "activity",
            {"/camera/camera/color/image_raw", "/camera/camera/depth/image_rect_raw"},
        ),
        ("rooms", "kitchen/activity", {"/kitchen/image_raw"}),
        ("rooms", "bedroom/activity", {"/bedroom/depth/image_raw"}),
    ],
)
def test_example_launch_files_subscribe_to_their_cameras(graph, example, topic, sources):
    states = graph.collect_messages(ActivityState, topic)
    start_launch_file(graph, f"{example}.launch.xml")
    graph.wait_until(lambda: {state.source for state in states} == sources)
    get_subscribers = graph.node.get_subscriptions_info_by_topic
    graph.wait_until(lambda: "fall_alert" in [each.node_name for each in get_subscribers(topic)])


def test_documented_include_leaks_no_arguments(graph, states):
    process = start_launch_file(graph, "robot_include.launch.xml", "params_file:=nav2.yaml")
    graph.wait_until(lambda: states and "still has robot.urdf and nav2.yaml" in process.output)
    assert (states[0].room, states[0].source) == ("robot", "/camera/depth/image_raw")


def test_site_launch_starts_valid_rooms_and_names_the_other(graph, tmp_path):
    (tmp_path / "site.yaml").write_text(
        "/**: {ros__parameters: {alerts.page: false}}\n"
        "/hall/**: {ros__parameters: {camera.image_topic: /raw}}\n"
        "/den/**: {ros__parameters: {camera.uri: /dev/video0}}\n"
    )
    states = graph.collect_messages(ActivityState, "hall/activity")
    process = start_launch_file(graph, "site.launch.py", f"params_file:={tmp_path}/site.yaml")
    graph.wait_until(lambda: states and graph.node.count_subscribers("den/activity"))
    assert (states[0].room, states[0].source) == ("hall", "/raw")
    assert re.search("the room den is not started.*did you mean camera.url", process.output)
