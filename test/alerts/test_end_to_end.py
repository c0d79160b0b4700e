"""From camera frames, through four separate nodes, to real servers."""

import re
import signal
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="no ROS 2: run scripts/test")

from actrec_ros.msg import ActivityState
from sensor_msgs.msg import CompressedImage, Image

from actrec_ros.alerts.review.clips import ClipStore
from actrec_ros.alerts.review.frames import decode_frame
from actrec_ros.alerts.storage.journal import Journal
from actrec_ros.data import Monitoring
from actrec_ros.nodes.conversions import image_to_message
from actrec_ros.recordings import open_recording


def test_recorded_fall_reaches_mail_server_and_webhook(graph, data_dir, mail, webhook, tmp_path):
    recording = open_recording(data_dir / "urfall/colour/fall-01-cam0.mp4")
    images = [frame.image for frame in recording]
    image_directory = tmp_path / "frames"
    image_directory.mkdir()
    for index, image in enumerate(images + images[-1:] * round(5 * recording.fps)):
        cv2.imwrite(str(image_directory / f"{index}.png"), image)

    parameters = {
        "alerts.page": False,
        "alerts.notify_in_replay": True,
        "alerts.picture": "silhouette",
        "camera.max_backlog_s": 60.0,
    }
    graph.launch_nodes(parameters, {"ACTREC_NOTIFY": f"{mail.url} {webhook.url}"}, room="lab")
    graph.start_node(
        "player", {"recording": str(image_directory), "fps": recording.fps, "lockstep": True}
    )
    title = "Replay: Fall in lab"
    graph.wait_until(lambda: all(title in server.titles for server in (mail, webhook)))

    journal = Journal(graph.output_directory / "actrec/journal.sqlite3")
    assert not any(incident.is_person_down for incident in journal.read_incidents())
    by_mail, by_webhook = (s.received[s.titles.index(title)] for s in (mail, webhook))
    assert by_webhook.raw["incident"] in by_mail.body
    assert [part.get_content_type() for part in by_mail.raw.iter_attachments()] == ["image/png"]


@pytest.mark.parametrize(("clip_type", "kind"), [("silhouette", "silhouette"), ("camera", "color")])
def test_segmentation_frames_are_stored_as_clip(graph, clip_type, kind):
    graph.start_node("segmentation", {"room": "lab"})
    graph.start_node("fall_alert", {"alerts.page": False, "alerts.clip": clip_type})
    camera = graph.create_publisher(Image, "image")
    states = graph.create_publisher(ActivityState, "activity")
    frames = graph.collect_messages(CompressedImage, f"clip_frames/{clip_type}")
    store, rng = (
        ClipStore(graph.output_directory / "actrec/journal.clips"),
        np.random.default_rng(0),
    )
    state = ActivityState(room="lab", source="/image", track_id=1)

    def publish_frame():
        image = image_to_message(rng.integers(90, 99, (240, 640, 3), np.uint8), time.time_ns(), "")
        camera.publish(image)
        state.header = image.header
        if len(frames) > 10 and not state.fall_id:
            state.fall_id, state.fall_time = "fall", image.header.stamp
        states.publish(state)
        graph.spin_for(0.1)
        return list(store.directory.glob("*.zip"))

    clip = store.read_clip(graph.wait_until(publish_frame)[0].stem)
    assert (clip.kind, decode_frame(clip.frames[-1][1]).shape[:2]) == (kind, (120, 320))


def test_frozen_camera_and_killed_node_notify_recipient(graph, webhook):
    parameters = {
        "alerts.page": False,
        "alerts.lost_after_s": 2.0,
        "alerts.restored_after_s": 0.5,
        "alerts.report_within_s": 600.0,
        "segmentation.frozen_after_s": 1.0,
    }
    nodes = graph.launch_nodes(parameters, {"ACTREC_NOTIFY": webhook.url}, room="lab")
    camera, states = (
        graph.create_publisher(Image, "image"),
        graph.collect_messages(ActivityState, "activity"),
    )
    rng = np.random.default_rng(0)
    room = cv2.resize(rng.integers(40, 220, (12, 16, 3), np.uint8), (160, 120))

    def publish_until(condition, noise=5):
        def publish_frame():
            image = room + rng.integers(0, noise + 1, room.shape, np.uint8)
            camera.publish(image_to_message(image, time.time_ns(), "camera"))
            graph.spin_for(0.1)
            return condition()

        graph.wait_until(publish_frame)

    publish_until(lambda: graph.node.count_subscribers("activity") == 2)
    states.clear()
    publish_until(lambda: sum(state.monitoring == Monitoring.OK for state in states) > 20)
    publish_until(lambda: len(webhook.received) == 1, noise=0)
    publish_until(lambda: len(webhook.received) == 2)
    nodes["classifier"].stop(signal.SIGKILL)
    publish_until(lambda: len(webhook.received) == 3)

    assert [title.split()[1] for title in webhook.titles] == ["lost", "restored", "lost"]
    causes = re.findall("repeats one picture|stopped reporting", str(webhook.received))
    assert list(dict.fromkeys(causes)) == ["repeats one picture", "stopped reporting"]
