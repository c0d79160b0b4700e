"""The live part of `actrec doctor`: samples the cameras and reads the nodes' diagnostics."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from actrec_ros.data import Frame, Sensor
from actrec_ros.errors import ImageError, SettingError
from actrec_ros.messages import to_nanoseconds
from actrec_ros.nodes.camera import topics
from actrec_ros.nodes.middleware import format_discovery_hint
from actrec_ros.nodes.runtime.base import ERROR, OK, WARN
from actrec_ros.nodes.runtime.executor import spin_while
from actrec_ros.recordings.decoding import decode_message, get_base_topic
from actrec_ros.settings.camera import CameraSettings

CheckResult = tuple[str, str]
"""Severity (`ok`, `note` or `fault`), and the observation with its remedy."""

_DISCOVERY_DURATION_S = 3.0
_MAX_CLOCK_OFFSET_S = 5.0
_LEVELS = {OK: "ok", WARN: "note", ERROR: "fault"}


class _TopicSample:
    """The stamps of all frames on one topic, and the last frame."""

    def __init__(self, node: Node, transport: topics.TransportOption) -> None:
        self.transport = transport
        self.message: Any = None
        self.stamps_ns: list[int] = []
        self.arrival_times_s: list[float] = []
        topic, message_type, _ = transport
        node.create_subscription(message_type, topic, self._on_image, transport.qos)

    def _on_image(self, message: Any) -> None:
        self.message = message
        self.stamps_ns.append(to_nanoseconds(message.header.stamp))
        self.arrival_times_s.append(time.time())


def inspect_graph(names: Sequence[str], duration_s: float) -> list[CheckResult]:
    """Check the image topics in `names`, or every camera on the graph if it is empty."""
    with _open_node() as node:
        return list(_run_checks(node, [_resolve_topic(node, topic) for topic in names], duration_s))


def read_topic_frames(name: str, duration_s: float, on_frame: Callable[[Frame], None]) -> None:
    """Call `on_frame` with each image that arrives on the topic `name` within `duration_s`."""

    def on_image(message: Any) -> None:
        stamp_ns = to_nanoseconds(message.header.stamp)
        on_frame(Frame(decode_message(message), stamp_ns, arrival_ns=time.monotonic_ns()))

    with _open_node() as node:
        topic = _resolve_topic(node, name)
        _spin_for(node, _DISCOVERY_DURATION_S)
        if not (option := _select_transport(node, topic)):
            raise SettingError(topics.format_no_publisher_error(node, topic, Sensor.COLOR))
        node.create_subscription(option.message_type, option.topic, on_image, option.qos)
        _spin_for(node, duration_s)


def _select_transport(node: Node, topic: str) -> topics.TransportOption | None:
    options = (o for sensor in Sensor for o in topics.find_transports(node, topic, sensor))
    return next(options, None)


@contextlib.contextmanager
def _open_node() -> Iterator[Node]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("actrec_doctor", start_parameter_services=False)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _resolve_topic(node: Node, topic: str) -> str:
    try:
        return str(node.resolve_topic_name(topic))
    except (RuntimeError, ValueError) as error:
        raise SettingError(f"{topic!r} is not a topic name, such as /camera/image_raw") from error


def _run_checks(node: Node, names: Sequence[str], duration_s: float) -> Iterator[CheckResult]:
    statuses: dict[str, Any] = {}

    def on_diagnostics(report: Any) -> None:
        statuses.update({s.name: s for s in report.status if s.name.startswith("actrec: ")})

    node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 50)
    _spin_for(node, _DISCOVERY_DURATION_S)
    samples = []
    for topic in names or topics.find_camera_topics(node):
        if option := _select_transport(node, topic):
            samples.append(_TopicSample(node, option))
        else:
            yield "fault", topics.format_no_publisher_error(node, topic, Sensor.COLOR)
    if samples:
        _spin_for(node, duration_s)
    elif not names:
        yield "note", f"no camera publishes: start its driver, {format_discovery_hint()}"
    for sample in samples:
        for level, text in _check_camera(node, sample):
            yield level, f"{sample.transport.topic}: {text}"
    for name, status in sorted(statuses.items()):
        yield _LEVELS.get(status.level, "fault"), f"node {name.partition(' ')[2]}: {status.message}"


def _spin_for(node: Node, duration_s: float) -> None:
    deadline = time.monotonic() + duration_s
    spin_while(node, lambda: time.monotonic() < deadline)


def _check_camera(node: Node, sample: _TopicSample) -> Iterator[CheckResult]:
    transport, message = sample.transport, sample.message
    if message is None:
        yield "fault", f"no frames arrive: {transport.low_rate_remedy}"
        return
    yield "ok", f"published {'reliably' if transport.is_reliable else 'best effort'}"
    try:
        frame = Frame(decode_message(message), 0)
    except ImageError as error:
        yield "fault", f"{error}. Choose another format in the driver"
    else:
        topic, argument = get_base_topic(transport.topic), topics.DEFAULT_TOPICS[frame.sensor]
        yield "ok", f"{topics.format_image_type(message, frame)}; launch with {argument}:={topic}"
        info_topics = topics.list_camera_info_topics(node, topic)
        if frame.sensor is Sensor.DEPTH and not any(map(node.count_publishers, info_topics)):
            yield "note", f"no {info_topics[0]}: set camera_info:= or depth.field_of_view_deg"

    span_s = sample.arrival_times_s[-1] - sample.arrival_times_s[0]
    rate_hz = (len(sample.arrival_times_s) - 1) / span_s if span_s else 0.0
    if CameraSettings().is_rate_too_low(rate_hz):
        minimum, remedy = CameraSettings.least_rate_hz, transport.low_rate_remedy
        yield "fault", f"{rate_hz:.1f} Hz, and fall detection needs {minimum:g}: {remedy}"
    else:
        yield "ok", f"{rate_hz:.1f} Hz"
    yield _check_stamps(sample)


def _check_stamps(sample: _TopicSample) -> CheckResult:
    intervals_ns = [later - earlier for earlier, later in pairwise(sample.stamps_ns)]
    age_s = sample.arrival_times_s[-1] - sample.stamps_ns[-1] / 1e9
    if intervals_ns and not any(intervals_ns):
        return "note", "the stamps do not advance, so arrival time is used: fix the driver's clock"
    if backward_count := sum(interval < 0 for interval in intervals_ns):
        return "note", f"{backward_count} stamps decrease: look for a second publisher or a loop"
    if abs(age_s) > _MAX_CLOCK_OFFSET_S:
        return "note", (
            f"the stamps are {abs(age_s):.0f} s from this computer's clock: for a bag, use "
            "use_sim_time:=true and --clock; otherwise synchronize the clocks, as chrony does"
        )
    return "ok", f"the stamps advance, and are {age_s * 1000:.0f} ms old on arrival"
