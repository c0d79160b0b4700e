"""CPU time of each node with our executor and with rclpy's, on the same frames at the same time."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from actrec_ros.msg import ActivityState

from actrec_ros.nodes.launching.launch_plan import build_node_specs
from benchmarks.live.camera import CameraPublisher, publish_at_rate
from benchmarks.live.graph import Graph, Process
from benchmarks.live.usage import read_cpu_time_s
from benchmarks.speed.footage import FPS, load_images
from benchmarks.speed.graphs import CLIP
from benchmarks.speed.live_run import (
    REPLAY_PARAMETERS,
    WARM_UP_S,
    build_message_loop,
    open_temporary_graph,
)


def report_savings(data_directory: Path, duration_s: float, round_count: int) -> None:
    print("At 640×480 and 15 Hz: CPU ms a frame with our executor and rclpy's, and the saving")
    messages = build_message_loop(load_images(data_directory / CLIP))
    for arguments in ({}, {"chained": "true", "alerts": "false"}):
        with open_temporary_graph() as graph:
            pairs = _start_pairs(graph, arguments)
            costs = _measure_pairs(graph, list(pairs.values()), messages, duration_s, round_count)
        for name, (custom_ms, stock_ms) in zip(pairs, costs, strict=True):
            print(f"  {name:14}{custom_ms:6.2f}{stock_ms:6.2f}{1 - custom_ms / stock_ms:6.0%}")


def _start_pairs(graph: Graph, arguments: dict[str, str]) -> dict[str, tuple[Process, Process]]:
    """Start each node twice, in the namespaces `custom` and `stock`, subscribed to /image."""
    arguments = {**arguments, "image": "/image"}
    custom = graph.launch_nodes(REPLAY_PARAMETERS, None, **arguments, namespace="custom")
    pairs = {}
    for node in build_node_specs({**arguments, "namespace": "stock"}, REPLAY_PARAMETERS):
        command = [sys.executable, "-m", "benchmarks.speed.stock_node", node.executable]
        pairs[node.name] = (
            custom[node.name],
            graph.start_process(command + node.build_command()[1:]),
        )
    return pairs


def _measure_pairs(
    graph: Graph,
    pairs: Sequence[tuple[Process, Process]],
    messages: Sequence[Any],
    duration_s: float,
    round_count: int,
) -> Any:
    """Return the median CPU ms per frame, with shape (pair count, 2)."""
    states = [
        graph.collect_messages(ActivityState, f"{name}/activity") for name in ("custom", "stock")
    ]
    publisher = CameraPublisher(graph).publisher
    graph.wait_until(lambda: all(states) and publisher.get_subscription_count() == 2)
    schedule = ((publisher, message) for message in itertools.cycle(messages))
    publish_at_rate(graph, schedule, FPS, WARM_UP_S)

    def read_cpu_ms() -> Any:
        return 1000 * np.array([[read_cpu_time_s(each.pid) for each in pair] for pair in pairs])

    costs = []
    for _ in range(round_count):
        before_ms = read_cpu_ms()
        frame_count = len(publish_at_rate(graph, schedule, FPS, duration_s))
        costs.append((read_cpu_ms() - before_ms) / frame_count)
    return np.median(costs, axis=0)
