"""One timed run of a graph: ours, the MediaPipe node, or nodes that do no work.

A driver sends rgb8 frames reliably, with DDS's default settings. Its own cost is not counted.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from actrec_ros.msg import ActivityState
from geometry_msgs.msg import PointStamped

from actrec_ros.data import Array, Monitoring
from actrec_ros.messages import set_fields, to_nanoseconds
from actrec_ros.nodes import qos
from actrec_ros.nodes.conversions import image_to_message
from benchmarks.live.camera import FRAME_ID, CameraPublisher, publish_at_rate
from benchmarks.live.graph import Graph, Process, open_private_graph
from benchmarks.live.usage import read_cpu_time_s, read_memory_mb

WARM_UP_S = 3.0
SETUPS = ("separate", "chained")
BARE_TOPICS = {
    "bare separate": ("image", "scene", "features", "activity"),
    "bare chained": ("image", "activity"),
}
"""Each setup's topics, between nodes that do no work."""
REPLAY_PARAMETERS = {"alerts.replay": True, "alerts.page": False}


class RunResult(NamedTuple):
    cpu_ms: dict[str, float]
    """Per process and per frame of one camera."""
    memory_mb: dict[str, float]
    delays_ms: list[float]
    lost_count: int
    person_fraction: float


def build_message_loop(images: Sequence[Array]) -> list[Any]:
    """Return rgb8 messages in forward then reverse order, so that they loop without a cut."""
    images = [cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in images]
    messages = [
        set_fields(image_to_message(image, 0, FRAME_ID), {"encoding": "rgb8"}) for image in images
    ]
    return messages + messages[-2:0:-1]


@contextlib.contextmanager
def open_temporary_graph() -> Iterator[Graph]:
    with tempfile.TemporaryDirectory() as directory, open_private_graph(Path(directory)) as graph:
        yield graph


def start_setup(graph: Graph, setup: str, rooms: Sequence[str], peer: str) -> dict[str, Process]:
    if setup == "peer":
        return {
            "peer": graph.start_process([peer, Path(__file__).with_name("pose_node.py"), *sys.path])
        }
    if topics := BARE_TOPICS.get(setup):
        command = [sys.executable, "-m", "benchmarks.speed.bare_node"]
        return {
            name: graph.start_process([*command, *topics[n : n + 2]])
            for n, name in enumerate(topics)
        }
    processes: dict[str, Process] = {}
    for room in rooms:
        nodes = graph.launch_nodes(namespace=room, chained=setup == "chained", alerts=False)
        processes |= {f"{room}{name}": process for name, process in nodes.items()}
    activity_topics = " ".join(f"/{room}activity" for room in rooms)
    return processes | {
        "fall_alert": graph.start_node(
            "fall_alert", {**REPLAY_PARAMETERS, "alerts.topics": activity_topics}
        )
    }


def measure_graph(
    setup: str,
    messages: Sequence[Any],
    fps: int,
    duration_s: float,
    camera_count: int = 1,
    peer: str = "",
) -> RunResult:
    rooms = [f"room{n}/" for n in range(camera_count)] if camera_count > 1 else [""]
    responses: dict[int, tuple[float, bool]] = {}
    ready_sources: set[str] = set()

    def on_response(response: Any) -> None:
        if getattr(response, "monitoring", None) == Monitoring.NO_FRAMES:
            ready_sources.add(response.source)
        else:
            stamp_ns = to_nanoseconds(response.header.stamp)
            has_person = response.point.y >= 0 if setup == "peer" else response.track_id > 0
            responses.setdefault(stamp_ns, ((time.time_ns() - stamp_ns) / 1e6, has_person))

    with open_temporary_graph() as graph:
        processes = start_setup(graph, setup, rooms, peer)
        message_type, topic = (
            (PointStamped, "pose") if setup == "peer" else (ActivityState, "activity")
        )
        for room in rooms:
            graph.node.create_subscription(message_type, room + topic, on_response, qos.ACTIVITY)
        drivers = [CameraPublisher(graph, f"{room}image").publisher for room in rooms]
        graph.wait_until(lambda: all(driver.get_subscription_count() for driver in drivers))
        if setup in SETUPS:
            graph.wait_until(lambda: len(ready_sources) == camera_count)
            graph.wait_until(lambda: graph.node.count_publishers("fall_alert"))
        schedule = (
            (driver, message) for message in itertools.cycle(messages) for driver in drivers
        )
        publish_at_rate(graph, schedule, fps * camera_count, WARM_UP_S)
        before = {name: read_cpu_time_s(process.pid) for name, process in processes.items()}
        sent_stamps = publish_at_rate(graph, schedule, fps * camera_count, duration_s)
        frame_count = len(sent_stamps) / camera_count
        cpu = {
            name: (read_cpu_time_s(p.pid) - before[name]) * 1000 / frame_count
            for name, p in processes.items()
        }
        memory = {name: read_memory_mb(process.pid) for name, process in processes.items()}
        # DDS retransmits lost fragments with the next frame, or else only seconds later.
        publish_at_rate(graph, schedule, fps * camera_count, 1.0)
    received = [responses[stamp] for stamp in sent_stamps if stamp in responses]
    # Frames that the driver had no time to send are lost as well.
    lost_count = max(round(duration_s * fps * camera_count) - camera_count, len(sent_stamps)) - len(
        received
    )
    delays = [delay for delay, _ in received] or [math.nan]
    return RunResult(
        cpu,
        memory,
        delays,
        lost_count,
        sum(has_person for _, has_person in received) / max(len(received), 1),
    )
