"""A test camera driver: publishes raw or compressed images at any rate."""

from __future__ import annotations

import array
import time
from collections.abc import Iterable, Iterator
from typing import Any

import cv2
from actrec_ros.msg import ActivityState
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from actrec_ros.data import Array, Frame, Monitoring
from actrec_ros.messages import set_fields, to_nanoseconds, to_time_fields
from actrec_ros.nodes.conversions import image_to_message
from actrec_ros.nodes.runtime.executor import restart_timer, spin_while
from benchmarks.live.graph import Graph

FRAME_ID = "camera_optical_frame"
_DEPTH_HEADER = bytes(12)


class CameraPublisher:
    """A topic that ends in `compressed` or `compressedDepth` carries PNG files."""

    def __init__(self, graph: Graph, topic: str = "image", reliable: bool = True) -> None:
        self._graph, self._topic = graph, topic
        self._message_type = CompressedImage if "compressed" in topic else Image
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.publisher = graph.node.create_publisher(
            self._message_type, topic, QoSProfile(depth=30, reliability=policy)
        )

    def build_message(self, image: Array, stamp_ns: int) -> Any:
        if self._message_type is Image:
            return image_to_message(image, stamp_ns, FRAME_ID)
        data, image_format = cv2.imencode(".png", image)[1].tobytes(), "bgr8; png compressed bgr8"
        if self._topic.endswith("Depth"):
            data, image_format = _DEPTH_HEADER + data, "16UC1; compressedDepth png"
        header = {"stamp": to_time_fields(stamp_ns), "frame_id": FRAME_ID}
        return set_fields(
            CompressedImage(format=image_format, data=array.array("B", data)), {"header": header}
        )

    def publish_image(self, image: Array, stamp_ns: int | None = None) -> None:
        self.publisher.publish(
            self.build_message(image, time.time_ns() if stamp_ns is None else stamp_ns)
        )

    def play_frames(
        self, frames: Iterable[Frame], states: list[Any], period_s: float = 0.0
    ) -> None:
        """Publish each frame once the previous one has a state in `states`, so none is dropped."""
        self._graph.wait_until(lambda: states and self.publisher.get_subscription_count())
        due_at = time.monotonic()
        for frame in frames:
            due_at += period_s
            self._graph.spin_for(due_at - time.monotonic())
            self._publish_and_wait(frame, states)

    def _publish_and_wait(self, frame: Frame, states: list[Any]) -> None:
        start_index = len(states)
        self.publish_image(frame.image, frame.stamp_ns)
        self._graph.wait_until(
            lambda: any(
                to_nanoseconds(state.header.stamp) == frame.stamp_ns
                for state in select_frame_states(states[start_index:])
            )
        )


def publish_at_rate(
    graph: Graph, schedule: Iterator[tuple[Any, Any]], rate_hz: int, duration_s: float
) -> list[int]:
    """Publish the (publisher, message) pairs at `rate_hz` without waiting; return the stamps."""
    stamps: list[int] = []
    started_at = time.monotonic()

    def publish_next() -> None:
        # One message per call even when late, so that responses are timed between calls.
        publisher, message = next(schedule)
        stamps.append(time.time_ns())
        publisher.publish(set_fields(message, {"header": {"stamp": to_time_fields(stamps[-1])}}))
        restart_timer(timer, started_at + (len(stamps) + 1) / rate_hz - time.monotonic())

    timer = graph.node.create_timer(1 / rate_hz, publish_next)
    spin_while(graph.node, lambda: time.monotonic() - started_at < duration_s)
    graph.node.destroy_timer(timer)
    return stamps


def select_frame_states(states: Iterable[ActivityState]) -> list[ActivityState]:
    """Exclude NO_FRAMES heartbeats."""
    return [state for state in states if state.monitoring != Monitoring.NO_FRAMES]
