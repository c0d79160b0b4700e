"""Six rooms from one file, each with an RTSP camera: memory, CPU and the room of each fall.

python -m benchmarks.live.site [--minutes 30] [--rooms 6] [--width 640]

Each camera loops the simulated demo fall between stretches of the empty room, at a time of its
own. Every fall is acknowledged through the service once the webhook has received it.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import yaml
from actrec_ros.msg import ActivityState, FallAlert
from actrec_ros.srv import Acknowledge

from actrec_ros.messages import to_nanoseconds
from actrec_ros.nodes import qos
from actrec_ros.nodes.launching.site_plan import build_site_plan
from actrec_ros.recordings import open_recording
from actrec_ros.recordings.video_writer import VideoWriter
from benchmarks.alert_servers import Webhook
from benchmarks.live.graph import Graph, open_private_graph
from benchmarks.live.rtsp import PASSWORD, RtspServer
from benchmarks.live.soak import DEMO, FPS, print_memory_table
from benchmarks.live.usage import read_cpu_time_s, read_memory_mb

CYCLE_S = 60
FIRST_ENTRANCE_S = 4
ENTRANCE_STEP_S = 7
FALL_AFTER_ENTRANCE_S = 12.3
FALL_TOLERANCE_S = 3.0  # Under half of ENTRANCE_STEP_S, so that a fall's time identifies its room.
DELIVERY_TIMEOUT_S = 12.0
EMPTY_FRAME_COUNT = 8
SAMPLE_PERIOD_S = 5.0


def write_clip(path: Path, images: list[Any], entrance_s: int) -> Path:
    start_index = entrance_s * FPS
    with contextlib.closing(VideoWriter(path, FPS)) as writer:
        for index in range(CYCLE_S * FPS):
            is_occupied = 0 <= index - start_index < len(images)
            image = images[index - start_index if is_occupied else index % EMPTY_FRAME_COUNT]
            writer.write(image, index / FPS)
    return path


def run_site(graph: Graph, params_file: Path, entrances: dict[str, int], minutes: float) -> None:
    alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    started_at: dict[str, float] = {}
    subscriptions = {}

    def record_start(state: Any) -> None:
        if state.monitoring != ActivityState.MONITORING_NO_FRAMES and state.room not in started_at:
            started_at[state.room] = to_nanoseconds(state.header.stamp) / 1e9

    for room in entrances:
        topic = f"{room}/activity"
        subscriptions[room] = graph.node.create_subscription(
            ActivityState, topic, record_start, 100
        )
    with contextlib.closing(Webhook()) as webhook:
        environment = {"ACTREC_NOTIFY": webhook.url, "CAMERA_PASSWORD": PASSWORD}
        with mock.patch.dict(os.environ, environment):
            nodes = build_site_plan(str(params_file)).nodes
            processes = {n.namespace.strip("/") or n.name: graph.start_spec(n) for n in nodes}
        graph.wait_until(lambda: len(started_at) == len(entrances))
        for subscription in subscriptions.values():
            graph.node.destroy_subscription(subscription)
        cpu_before_s = {name: read_cpu_time_s(each.pid) for name, each in processes.items()}
        memory: dict[str, list[float]] = {name: [] for name in processes}
        delivered: dict[str, str] = {}
        measured_from = time.time()
        while time.time() - measured_from < 60 * minutes:
            graph.spin_for(SAMPLE_PERIOD_S)
            for name, process in processes.items():
                memory[name].append(read_memory_mb(process.pid))
            for alert in alerts[:]:
                if alert.incident_id not in delivered and is_delivered(alert, webhook):
                    delivered[alert.incident_id] = alert.room
                    graph.call_service(Acknowledge, "acknowledge", incident_id=alert.incident_id)
        ended_at = time.time()
        cpu_s = {name: read_cpu_time_s(p.pid) - cpu_before_s[name] for name, p in processes.items()}
        lost_count = sum("lost" in title for title in webhook.titles)

    fall_times = {a.incident_id: to_nanoseconds(a.fall_time) / 1e9 for a in alerts}
    print(f"{'Room':10}{'staged':>8}{'delivered':>11}{'unexpected':>12}{'% of a core':>13}")
    for room, entrance_s in entrances.items():
        first_s = started_at[room] + entrance_s + FALL_AFTER_ENTRANCE_S
        staged = [first_s + start_s for start_s in range(0, round(ended_at - first_s) + 1, CYCLE_S)]
        actual = [fall_times[key] for key in delivered if delivered[key] == room]
        due = [time_s for time_s in staged if time_s < ended_at - DELIVERY_TIMEOUT_S]
        counts = f"{len(due):8}{count_matches(due, actual):11}"
        counts += f"{len(actual) - count_matches(staged, actual):12}"
        print(f"{room:10}{counts}{100 * cpu_s[room] / (ended_at - measured_from):13.1f}")
    print(f"fall_alert: {100 * cpu_s['fall_alert'] / (ended_at - measured_from):.1f}% of a core")
    print(f"'Monitoring lost' notices: {lost_count}")
    print_memory_table(memory)


def is_delivered(alert: Any, webhook: Webhook) -> bool:
    return any(alert.room in m.title and alert.incident_id in str(m.raw) for m in webhook.received)


def count_matches(expected_times: list[float], actual_times: list[float]) -> int:
    return sum(
        any(abs(actual - expected) < FALL_TOLERANCE_S for actual in actual_times)
        for expected in expected_times
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rooms", type=int, default=6, choices=range(1, 7))
    parser.add_argument("--width", type=int, default=640, help="of the 4:3 streams, in pixels")
    args = parser.parse_args()
    size = args.width, args.width * 3 // 4
    images = [cv2.resize(f.image, size, interpolation=cv2.INTER_AREA) for f in open_recording(DEMO)]
    entrances = {f"room{i + 1}": FIRST_ENTRANCE_S + i * ENTRANCE_STEP_S for i in range(args.rooms)}
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clips = {
            room: write_clip(directory / f"{room}.mp4", images, entrance_s)
            for room, entrance_s in entrances.items()
        }
        server = stack.enter_context(contextlib.closing(RtspServer(clips)))
        sections: dict[str, Any] = {"/**": {"ros__parameters": {"alerts.page_port": 0}}}
        for room in entrances:
            url = server.get_url(room, "${CAMERA_PASSWORD}")
            sections[f"/{room}/**"] = {"ros__parameters": {"camera.url": url}}
        (directory / "site.yaml").write_text(yaml.safe_dump(sections))
        graph = stack.enter_context(open_private_graph(directory))
        run_site(graph, directory / "site.yaml", entrances, args.minutes)


if __name__ == "__main__":
    main()
