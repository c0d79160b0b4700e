"""Receives frames from any camera driver, with its calibration and the robot's odometry."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CameraInfo

from actrec_ros.data import Frame, Sensor
from actrec_ros.errors import ImageError
from actrec_ros.messages import Origin, to_nanoseconds
from actrec_ros.nodes.camera import topics
from actrec_ros.nodes.camera.odometry import OdometryMonitor
from actrec_ros.nodes.runtime.base import ERROR, OK, WARN, ActrecNode, DiagnosticResult
from actrec_ros.nodes.runtime.executor import LatestMessage, restart_timer
from actrec_ros.nodes.runtime.subscriber import FrameSubscriber
from actrec_ros.recordings.decoding import decode_camera_info, decode_message

_DISCOVERY_PERIOD_S = 0.25
_HEALTHY_DISCOVERY_PERIOD_S = 1.0
_FRAME_TIMEOUT_S = 4.0
"""Allows for DDS discovery and driver startup before missing frames are an error."""
_FIRST_FRAME_TIMEOUT_S = 12.0
"""A driver or the player may advertise its topic this long before the first frame."""
_RATE_WINDOW_S = 5


class CameraSource:
    def __init__(
        self,
        node: ActrecNode,
        sensor: Sensor,
        on_frame: Callable[[Frame], None],
        on_timeout: Callable[[], None],
    ) -> None:
        self._node, self._sensor, self._on_frame = node, sensor, on_frame
        self._topic = node.resolve_topic_name(topics.get_topic(node.settings.camera, sensor))
        self.origin = Origin(node.room, self._topic, "")
        self._subscriber = FrameSubscriber(node, self._on_image, on_timeout)
        self._odometry = OdometryMonitor(node)
        self._is_replay = False
        self._info: LatestMessage | None = None
        self._info_topic = ""
        self._advertised_at: float | None = None
        self._rates_hz: deque[float] = deque(maxlen=_RATE_WINDOW_S)
        self._delay_ms = 0.0
        self._format = ""
        transports = topics.list_transports(self._topic, sensor, node.settings.camera.transport)
        self._subscribe(transports[0])
        self._timer = node.create_steady_timer(_DISCOVERY_PERIOD_S, self._update_subscriptions)

    def close(self) -> None:
        """The node destroys the subscriptions."""

    def get_diagnostics(self) -> DiagnosticResult:
        result = self._subscriber.get_diagnostics()
        values = {
            **result.values,
            "reliability": "reliable" if self._transport.is_reliable else "best effort",
            "format": self._format,
            "delay_ms": round(self._delay_ms, 1),
        }
        timeout_s = _FRAME_TIMEOUT_S
        if self._subscriber.processed_count:
            self._rates_hz.append(values["rate_hz"])
        elif self._advertised_at and self._transport.is_reliable:
            timeout_s = _FIRST_FRAME_TIMEOUT_S
        if self._subscriber.silence_duration_s > timeout_s:
            self._rates_hz.clear()
            return DiagnosticResult(ERROR, self._explain_timeout(), values)
        if result.level == OK and self._is_rate_low():
            min_rate_hz = self._node.settings.camera.least_rate_hz
            message = f"{self._transport.topic} is below {min_rate_hz:g} Hz, so falls may be missed"
            return DiagnosticResult(WARN, f"{message}: {self._transport.low_rate_remedy}", values)
        return DiagnosticResult(result.level, result.message, values)

    def _is_rate_low(self) -> bool:
        is_low = self._node.settings.camera.is_rate_too_low
        if len(self._rates_hz) < _RATE_WINDOW_S or not is_low(sum(self._rates_hz) / _RATE_WINDOW_S):
            return False
        # A camera that has just stopped is not slow: its last frames arrived at the full rate.
        return is_low(max(self._rates_hz)) or bool(self._rates_hz[-1])

    def _explain_timeout(self) -> str:
        topic = self._transport.topic
        if self._subscriber.last_error:
            return f"the frames on {topic} cannot be used: see the error in the log"
        if self._advertised_at is None:
            if self._subscriber.processed_count:
                return f"the publisher of {topic} is gone: its driver or recording has ended"
            return topics.format_no_publisher_error(self._node, self._topic, self._sensor)
        return f"no frames arrive on {topic}: {self._transport.low_rate_remedy}"

    def _subscribe(self, transport: topics.TransportOption) -> None:
        self._transport = transport
        self._rates_hz.clear()
        self._subscriber.subscribe(transport.message_type, transport.topic, transport.qos)

    def _update_subscriptions(self) -> None:
        """While the frame rate is too low, switch to whichever transport is published."""
        lacks_info = not (self._info and self._info.message)
        needs_info = lacks_info and self._sensor is Sensor.DEPTH  # In colour it is optional.
        if lacks_info:
            self._subscribe_camera_info()
        settings = self._node.settings.camera
        is_lossy = not self._transport.is_reliable and self._is_rate_low()
        silence_s = self._subscriber.silence_duration_s
        is_receiving = self._subscriber.processed_count and silence_s < settings.timeout_s
        is_healthy = is_receiving and not is_lossy
        is_idle = is_healthy and not needs_info
        restart_timer(self._timer, _HEALTHY_DISCOVERY_PERIOD_S if is_idle else _DISCOVERY_PERIOD_S)
        self._update_replay_flag()
        if is_healthy:
            return
        options = topics.find_transports(self._node, self._topic, self._sensor, settings.transport)
        if not options:
            self._advertised_at = None
            return
        now = time.monotonic()
        self._advertised_at = self._advertised_at or now
        # Compressed frames still arrive where large best-effort frames are lost.
        is_starved = is_lossy or min(now - self._advertised_at, silence_s) > _FRAME_TIMEOUT_S / 2
        transport = options[-1] if is_starved and not options[0].is_reliable else options[0]
        if transport != self._transport and (is_starved or self._transport not in options):
            self._subscribe(transport)

    def _update_replay_flag(self) -> None:
        # Without a publisher, the queued frames are still those of the last one.
        if self._node.count_publishers(self._transport.topic):
            self._is_replay = topics.is_replayed(self._node, self._transport.topic)

    def _subscribe_camera_info(self) -> None:
        for topic in topics.list_camera_info_topics(self._node, self._topic):
            profile = topics.select_camera_info_qos(self._node, topic)
            if profile is None:
                continue
            if topic != self._info_topic:
                if self._info:
                    self._node.destroy_subscription(self._info.subscription)
                self._info = LatestMessage(self._node, CameraInfo, topic, profile)
                self._info_topic = topic
            return

    def _on_image(self, message: Any) -> None:
        image = decode_message(message)
        height, width = image.shape[:2]
        stamp_ns = to_nanoseconds(message.header.stamp)
        info = self._info and self._info.take_latest()
        frame_id = message.header.frame_id
        if info and self._sensor is Sensor.COLOR and info.header.frame_id not in ("", frame_id):
            info = None  # That of a depth camera in the same namespace.
        intrinsics = decode_camera_info(info, width, height) if info else None
        if self._subscriber.silence_duration_s > _DISCOVERY_PERIOD_S or not self._format:
            self._update_replay_flag()
        is_moving = self._odometry.is_robot_moving()
        frame = Frame(image, stamp_ns, intrinsics, time.monotonic_ns(), is_moving, self._is_replay)
        if frame.sensor is not self._sensor:
            actual = frame.sensor.value
            raise ImageError(
                f"expected a {self._sensor.value} image, got {actual}; "
                f"launch with sensor:={actual} {topics.DEFAULT_TOPICS[frame.sensor]}:={self._topic}"
            )
        self.origin = self.origin._replace(frame_id=frame_id, intrinsics=intrinsics)
        image_format = topics.format_image_type(message, frame)
        if image_format != self._format:
            self._format = image_format
            self._node.get_logger().info(f"receiving {self._transport.topic}: {image_format}")
        self._on_frame(frame)
        self._delay_ms = (self._node.get_clock().now().nanoseconds - stamp_ns) / 1e6
