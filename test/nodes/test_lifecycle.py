"""Lifecycle, parameters, shutdown, timeouts and lazy publishers."""

import signal
import sys
import time
from pathlib import Path

import pytest
from actrec_ros.msg import ActivityState
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from actrec_ros.data import Frame
from actrec_ros.messages import to_nanoseconds
from actrec_ros.nodes import qos
from actrec_ros.recordings.decoding import decode_image
from benchmarks.live.camera import FRAME_ID, CameraPublisher, select_frame_states

ROOT = Path(__file__).parents[2]


def test_node_follows_lifecycle_transitions(graph, states, make_empty_room):
    graph.launch_nodes(chained=True, alerts=False, autostart=False)
    camera = CameraPublisher(graph)

    def request_change(*labels):
        for label in labels:
            request = {"transition": Transition(label=label)}
            assert graph.call_service(ChangeState, "pipeline/change_state", **request).success

    assert graph.call_service(GetState, "pipeline/get_state").current_state.label == "unconfigured"
    for _ in range(2):
        states.clear()
        request_change("configure", "activate")
        camera.play_frames([Frame(make_empty_room(), 1)], states)
        request_change("deactivate", "cleanup")
        graph.wait_until(lambda: not camera.publisher.get_subscription_count())
        graph.spin_for(0.2)


def test_params_file_applies_in_namespace_and_argument_overrides_it(graph, tmp_path):
    text = (ROOT / "config/actrec.yaml").read_text()
    text = text.replace('room: ""', "room: hall").replace("timeout_s: 0.7", "timeout_s: 1")
    (tmp_path / "p.yaml").write_text(text, encoding="utf-8-sig")
    room = '101: Zoë\'s "den" #2'
    states = graph.collect_messages(ActivityState, "/home/one/activity")
    graph.launch_nodes(
        namespace="home/one", params_file=tmp_path / "p.yaml", room=room, alerts=False
    )
    graph.wait_until(lambda: states)
    assert (states[0].room, states[0].source) == (room, "/home/one/image")
    service = "/home/one/segmentation/get_parameters"
    assert (
        graph.call_service(GetParameters, service, names=["camera.timeout_s"])
        .values[0]
        .double_value
        == 1
    )


def test_parameters_are_described_validated_and_live_where_safe(graph, states, fall_frames):
    node = graph.start_node("pipeline", {"fall.threshold": 0.2, "subject_height_m": 2})

    def request_change(name, value):
        request = [Parameter(name, value=value).to_parameter_msg()]
        return graph.call_service(
            SetParameters, "pipeline/set_parameters", parameters=request
        ).results[0]

    names = {"names": ["falls.threshold"]}
    [descriptor] = graph.call_service(
        DescribeParameters, "pipeline/describe_parameters", **names
    ).descriptors
    assert "Probability" in descriptor.description
    assert descriptor.floating_point_range[0].to_value < 1
    assert "did you mean falls.threshold?" in node.output
    assert not request_change("falls.threshold", 7).successful
    assert not request_change("segmentation.max_people", 2).successful
    assert "three or more corners" in request_change("zones.rest", "0,0 1,1").reason
    assert request_change("camera.least_rate_hz", 1).successful

    assert request_change("zones.rest", "0,0 1,0 1,1 0,1").successful
    CameraPublisher(graph).play_frames(fall_frames, states)
    assert select_frame_states(states)[-1].posture == "lying"
    assert not any(state.on_floor for state in states)


def test_diagnostics_report_max_people_limit(graph, states, get_diagnostics, fall_frames):
    graph.start_node("pipeline", {"segmentation.max_people": 1, "camera.least_rate_hz": 0.0})
    camera, frames = CameraPublisher(graph), iter(fall_frames * 10)

    def is_reported():
        camera.play_frames([next(frames)], states, period_s=0.03)
        return "segmentation.max_people is 1" in get_diagnostics("pipeline")["message"]

    graph.wait_until(is_reported)


@pytest.mark.parametrize(
    ("node", "parameters", "expected_message"),
    [
        ("classifier", {"falls.threshold": 3.0}, "falls.threshold is 3.0; it must be from"),
        ("features", {"model": "/missing.actrec"}, "/missing.actrec: cannot read"),
        ("player", {}, "recording is empty"),
    ],
)
def test_invalid_parameter_exits_node_with_one_line(graph, node, parameters, expected_message):
    process = graph.start_node(node, parameters)
    assert process.wait(90) == 1
    [line] = process.output.splitlines()
    assert expected_message in line


@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name
)
@pytest.mark.parametrize("busy", [False, True], ids=["idle", "mid-stream"])
def test_signal_exits_each_node_cleanly(graph, states, demo_path, signal_number, busy):
    nodes = graph.launch_nodes({"alerts.page": False}, recording=demo_path if busy else "")
    graph.wait_until(lambda: select_frame_states(states) if busy else states)
    graph.wait_until(lambda: graph.node.count_publishers("fall_alert"))
    for process in nodes.values():
        process.send_signal(signal_number)
    for process in nodes.values():
        assert process.wait(15) == 0, process.output
        assert "Traceback" not in process.output


def test_missing_frames_are_never_reported_as_empty_room(graph, states, fall_frames):
    parameters = {"alerts.lost_after_s": 1.0, "alerts.restored_after_s": 0.5, "alerts.page": False}
    nodes = graph.launch_nodes(
        {**parameters, "alerts.replay": True, "segmentation.frozen_after_s": 1.0}
    )
    camera, alert_node = CameraPublisher(graph), nodes["fall_alert"]

    def count_notices(word):
        return alert_node.output.lower().count(f"monitoring {word}")

    def publish_until(image, condition):
        def publish_once():
            camera.publish_image(image())
            graph.spin_for(0.06)
            return condition()

        graph.wait_until(publish_once)

    def restore_monitoring():
        frames = iter(fall_frames * 100)
        publish_until(lambda: next(frames).image, lambda: select_frame_states(states[-1:]))
        publish_until(
            lambda: next(frames).image, lambda: count_notices("restored") == count_notices("lost")
        )
        return count_notices("lost")

    def measure_state_period(monitoring):
        graph.wait_until(lambda: states[-1].monitoring == monitoring)
        states.clear()
        started_at = time.monotonic()
        graph.wait_until(lambda: len(states) >= 4)
        assert {state.monitoring for state in states} == {monitoring}
        return (time.monotonic() - started_at) / 4

    lost_count = restore_monitoring()
    assert measure_state_period(ActivityState.MONITORING_NO_FRAMES) < 1
    graph.wait_until(lambda: count_notices("lost") > lost_count)

    lost_count = restore_monitoring()
    publish_until(
        lambda: fall_frames[0].image,
        lambda: states[-1].monitoring == ActivityState.MONITORING_FROZEN,
    )
    publish_until(lambda: fall_frames[0].image, lambda: count_notices("lost") > lost_count)

    lost_count = restore_monitoring()
    nodes["features"].kill()
    publish_until(lambda: fall_frames[0].image, lambda: count_notices("lost") > lost_count)
    measure_state_period(ActivityState.MONITORING_NO_FRAMES)
    graph.start_node("features")
    restore_monitoring()


def test_segmentation_restart_ends_tracks_and_keeps_falls(graph, states, fall_frames):
    nodes = graph.launch_nodes(alerts=False)
    CameraPublisher(graph).play_frames(fall_frames, states)
    fallen = select_frame_states(states)[-1]
    assert fallen.fall_id
    nodes["segmentation"].kill()
    graph.start_node("segmentation")
    [ended] = graph.wait_until(lambda: [s for s in states if s.track_ended and s.fall_id])
    assert (ended.track_id, ended.fall_id) == (fallen.track_id, fallen.fall_id)

    late_states = graph.collect_messages(ActivityState, "activity/falls", qos.RETAINED_FALLS)
    graph.wait_until(lambda: fallen.fall_id in [state.fall_id for state in late_states])


@pytest.mark.parametrize("chained", [False, True])
def test_overlay_is_drawn_only_while_subscribed(graph, states, fall_frames, chained):
    graph.launch_nodes(chained=chained, alerts=False)
    camera, frames = CameraPublisher(graph), iter(fall_frames * 10)
    camera.play_frames(fall_frames[:40], states)
    assert graph.node.count_subscribers("fall_alert") == 0

    def publish_next_frame():
        camera.play_frames([next(frames)], states)
        return True

    overlays = []
    subscription = graph.node.create_subscription(
        Image, "overlay", lambda m: overlays.append(m), 10
    )
    graph.wait_until(lambda: publish_next_frame() and len(overlays) >= 5)
    assert overlays[-1].header.frame_id == FRAME_ID
    assert to_nanoseconds(overlays[-1].header.stamp) in {frame.stamp_ns for frame in fall_frames}
    assert decode_image(overlays[-1]).shape[2] == 3
    graph.wait_until(lambda: graph.node.count_subscribers("fall_alert"))
    graph.node.destroy_subscription(subscription)
    graph.wait_until(
        lambda: publish_next_frame() and not graph.node.count_subscribers("fall_alert")
    )


def test_example_listener_logs_activity_changes(graph):
    listener = graph.start_process([sys.executable, ROOT / "examples/listener.py"])
    publisher = graph.create_publisher(ActivityState, "activity")
    for activity in ("walking", "walking", "sitting"):
        publisher.publish(ActivityState(track_id=3, activity=activity))
    graph.wait_until(lambda: "person 3: sitting" in listener.output)
    assert listener.output.count("person 3: walking") == 1
    assert listener.stop() == 0
