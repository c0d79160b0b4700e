"""Recordings through the whole graph."""

import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from actrec_ros.msg import ActivityState, FallAlert, SceneFeatures
from rclpy.serialization import serialize_message
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from visualization_msgs.msg import MarkerArray

from actrec_ros.messages import to_nanoseconds
from actrec_ros.nodes import qos
from actrec_ros.nodes.conversions import image_to_message
from actrec_ros.nodes.launching.launch_plan import build_node_specs
from actrec_ros.recordings import open_recording
from benchmarks.live.camera import FRAME_ID, CameraPublisher, select_frame_states
from benchmarks.writers import write_bag, write_image_sequence

ROOT = Path(__file__).parents[2]
REPLAY = {"alerts.replay": True, "alerts.page": False}


def play_recording(graph, states, recording, **arguments):
    """Play until the recording has ended, and the chain reports NO_FRAMES."""
    arguments = {"recording": recording, "rate": 1000, **arguments}
    *chain, spec = build_node_specs(
        {k: str(v) for k, v in arguments.items()}, {"alerts.page": False}
    )
    for node in chain:
        graph.start_process(node.build_command())
    graph.wait_until(lambda: states)
    player = graph.start_process(
        replace(spec, parameters={**spec.parameters, "settle_s": 0}).build_command()
    )
    graph.wait_until(lambda: player.poll() is not None, timeout_s=300)
    assert player.returncode == 0, player.output
    graph.wait_until(lambda: select_frame_states(states) and not select_frame_states(states[-1:]))


def get_incident_ids(alerts):
    return {alert.incident_id for alert in alerts}


@pytest.mark.parametrize("chained", [False, True])
def test_graph_matches_actrec_run(graph, states, extract_labels, run_offline, demo_path, chained):
    play_recording(graph, states, demo_path, chained=chained)
    assert extract_labels(states) == run_offline(demo_path) != []
    stamps = {to_nanoseconds(state.header.stamp) for state in select_frame_states(states)}
    assert len(stamps) == open_recording(demo_path).frame_count

    late_alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    graph.wait_until(lambda: len(late_alerts) >= 2)
    assert [(alert.status, alert.replay) for alert in late_alerts] == [
        ("detected", True),
        ("confirmed", True),
    ]


def test_real_fall_alerts_from_player_and_external_camera(
    graph, states, alerts, extract_labels, run_offline, data_dir
):
    video = data_dir / "urfall/colour/fall-01-cam0.mp4"
    expected = run_offline(video)
    play_recording(graph, states, video)
    assert extract_labels(states) == expected
    graph.wait_until(lambda: alerts)

    topic = states[-1].source
    states.clear()
    CameraPublisher(graph, topic).play_frames(open_recording(video), states)
    graph.wait_until(lambda: len(get_incident_ids(alerts)) == 2)
    assert {state.header.frame_id for state in select_frame_states(states)} == {FRAME_ID}


@pytest.mark.parametrize(
    "storage_format", ["directory", "mcap", "sqlite3", "mcap/png", "sqlite3/png"]
)
def test_real_fall_is_detected_in_every_storage_format(
    graph, states, extract_labels, run_offline, data_dir, tmp_path, storage_format
):
    video = data_dir / "urfall/colour/fall-01-cam0.mp4"
    images = [frame.image for frame in open_recording(video)]
    storage, _, compression = storage_format.partition("/")
    if storage == "directory":
        recording = write_image_sequence(tmp_path / "clip", images, ".png")
    else:
        recording = write_bag(tmp_path / "clip", images, storage.upper(), compression and ".png")
    play_recording(graph, states, recording, fps=30, chained=True, alerts=False)
    assert extract_labels(states) == run_offline(video)
    assert len({state.fall_id for state in states} - {""}) == 1


def test_walking_people_raise_no_alert(graph, states, alerts, data_dir):
    play_recording(graph, states, next((data_dir / "intel").glob("*.mp4")))
    assert any(state.track_id for state in states)
    assert not any(state.fall_id for state in states)
    assert not alerts


def test_depth_recording_needs_no_sensor_argument(
    graph, states, alerts, extract_labels, run_offline, rendered_fall, tmp_path
):
    directory = write_image_sequence(
        tmp_path / "clip", [frame.image for frame in rendered_fall["depth"]], ".png"
    )
    markers = graph.collect_messages(MarkerArray, "markers")
    play_recording(graph, states, directory, fps=15)
    assert extract_labels(states) == run_offline(directory, "--fps", 15)
    graph.wait_until(lambda: alerts)
    person = next(state for state in reversed(states) if state.fall_id)
    assert (person.sensor, person.has_position) == ("depth", True)
    texts = [marker.text for array in markers for marker in array.markers]
    assert any("fallen" in text for text in texts)


def test_player_publishes_both_cameras_of_one_bag(graph, states, alerts, rendered_fall, tmp_path):
    bag, store = tmp_path / "bag", get_typestore(Stores.ROS2_JAZZY)
    with rosbag2.Writer(bag, version=8) as writer:
        for sensor, frames in rendered_fall.items():
            topic = writer.add_connection(f"/{sensor}", "sensor_msgs/msg/Image", typestore=store)
            for frame in frames:
                message = image_to_message(frame.image, frame.stamp_ns, f"{sensor}_frame")
                writer.write(topic, frame.stamp_ns, serialize_message(message))
    play_recording(graph, states, bag, sensor="both", chained=True)
    graph.wait_until(
        lambda: alerts and {s.sensor for s in states if s.fall_id} == {"color", "depth"}
    )
    assert {state.header.frame_id for state in select_frame_states(states)} == {
        "color_frame",
        "depth_frame",
    }
    assert len(get_incident_ids(alerts)) == 1


@pytest.mark.parametrize("is_lit", [True, False], ids=["by day", "in the dark"])
def test_two_sensors_raise_one_alert_per_fall(graph, states, alerts, rendered_fall, is_lit):
    graph.launch_nodes(REPLAY, sensor="both")
    color, depth = CameraPublisher(graph), CameraPublisher(graph, "depth")
    graph.wait_until(lambda: {state.source for state in states} == {"/image", "/depth"})
    for index, (color_frame, depth_frame) in enumerate(zip(*rendered_fall.values(), strict=True)):
        image = color_frame.image if is_lit or index < 15 else np.zeros_like(color_frame.image)
        color.play_frames(
            [replace(color_frame, image=image, stamp_ns=color_frame.stamp_ns + 1)], states
        )
        depth.play_frames([depth_frame], states)
    graph.wait_until(lambda: "confirmed" in [alert.status for alert in alerts])
    assert len(get_incident_ids(alerts)) == 1
    fallen = {state.sensor for state in states if state.fall_id}
    assert fallen == ({"color", "depth"} if is_lit else {"depth"})
    last_color = [state for state in select_frame_states(states) if state.sensor == "color"][-1]
    assert (last_color.monitoring == ActivityState.MONITORING_CANNOT_SEE) == (not is_lit)


@pytest.mark.parametrize(("sensor", "feature_type"), [("color", "stip"), ("depth", "pca")])
def test_features_node_uses_feature_type_of_model(
    graph, states, extract_labels, run_offline, tmp_path, sensor, feature_type
):
    def write_clip(path, step_x, step_y, start):
        images = []
        for step in range(30):
            image = np.zeros((120, 160), np.uint8)
            x, y = start + step_x * step, 20 + step_y * abs(step % 10 - 5)
            cv2.rectangle(image, (x, y), (x + 20, y + 60), 255, -1)
            images.append(image if sensor == "color" else image.astype(np.uint16) * 10)
        path.parent.mkdir(parents=True, exist_ok=True)
        return write_image_sequence(path, images, ".png")

    for trial in range(3):
        write_clip(tmp_path / f"set/gliding/{trial}", 3, 0, 10 + trial)
        last = write_clip(tmp_path / f"set/hopping/{trial}", 0, 5, 50 + trial)
    model = tmp_path / "custom.actrec"
    training = [
        "train",
        tmp_path / "set",
        "--output",
        model,
        "--features",
        feature_type,
        "--fps",
        15,
    ]
    subprocess.run(["actrec", *map(str, training)], check=True)
    features = graph.collect_messages(
        SceneFeatures, "features" if sensor == "color" else "depth_features"
    )
    play_recording(graph, states, last, fps=15, model=model, alerts=False)
    assert extract_labels(states) == run_offline(last, "--fps", 15, "--model", model)
    assert {"gliding", "hopping"} <= set(select_frame_states(states)[-1].labels)
    assert any(person.steps for message in features for person in message.people)


def test_demo_ends_with_fall_alert(graph):
    process = graph.start_process([ROOT / "scripts/demo", "rate:=1000"])
    assert process.wait(300) == 0, process.output
    assert "walking" in process.output
    assert "fall confirmed" in process.output.splitlines()[-1]


def test_demo_reports_missing_webcam(graph):
    process = graph.start_process([ROOT / "scripts/demo", "63"])
    assert process.wait(300) == 1
    assert process.output.endswith("demo: error: /dev/video63: No such file or directory\n")
