"""Frames that the node itself reads from `camera.url`, so that none crosses DDS."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from actrec_ros.data import Frame
from actrec_ros.messages import Origin
from actrec_ros.nodes.camera.odometry import OdometryMonitor
from actrec_ros.nodes.runtime.base import ERROR, WARN, ActrecNode, DiagnosticResult
from actrec_ros.recordings.base import Recording
from actrec_ros.recordings.live import FrameGrabber
from actrec_ros.recordings.stream import CameraStream

_HEARTBEAT_PERIOD_S = 0.5
_WAKEUP_DELAY_S = 1e-6
_FRAME_TIMEOUT_S = 12.0  # Longer than the stream's own timeouts, whose errors name the cause.
_RATE_SMOOTHING = 0.2


class DirectCamera:
    """Has the interface of `CameraSource`."""

    def __init__(
        self, node: ActrecNode, on_frame: Callable[[Frame], None], on_timeout: Callable[[], None]
    ) -> None:
        self._node, self._on_frame, self._on_timeout = node, on_frame, on_timeout
        stream = CameraStream(node.settings.camera.url)
        self.origin = Origin(node.room, stream.name, Recording.frame_id)
        self._odometry = OdometryMonitor(node)
        self._processed_count = self._reported_count = 0
        self._last_frame_at = self._reported_at = time.monotonic()
        self._mean_rate_hz: float | None = None
        self._delay_ms = 0.0
        self._format = ""
        node.create_steady_timer(_HEARTBEAT_PERIOD_S, self._check_timeout)
        # Resetting a timer is thread-safe, and wakes the executor.
        self._wakeup = node.create_steady_timer(_WAKEUP_DELAY_S, self._process_newest_frame)
        self._grabber = FrameGrabber(stream, self._wakeup.reset)

    def close(self) -> None:
        self._grabber.close()

    def get_diagnostics(self) -> DiagnosticResult:
        grabber, name, now = self._grabber, self.origin.source, time.monotonic()
        rate_hz = (self._processed_count - self._reported_count) / (now - self._reported_at)
        self._reported_count, self._reported_at = self._processed_count, now
        values = {
            "camera": name,
            "format": self._format,
            "rate_hz": round(rate_hz, 1),
            "processed": self._processed_count,
            "dropped": grabber.received_count - self._processed_count,
            "unusable": grabber.corrupt_count,
            "failed_connections": grabber.failure_count,
            "delay_ms": round(self._delay_ms, 1),
        }
        if error := grabber.error:
            self._mean_rate_hz = None
            return DiagnosticResult(ERROR, f"{error}. Reconnecting", values)
        if now - self._last_frame_at > _FRAME_TIMEOUT_S:
            return DiagnosticResult(ERROR, f"{name} sends no frames that can be decoded", values)
        settings = self._node.settings.camera
        if rate_hz:
            mean_hz = self._mean_rate_hz or max(rate_hz, 2 * settings.least_rate_hz)
            self._mean_rate_hz = mean_hz + _RATE_SMOOTHING * (rate_hz - mean_hz)
            if settings.is_rate_too_low(self._mean_rate_hz):
                message = (
                    f"{name} is processed below {settings.least_rate_hz:g} Hz, so falls may be "
                    "missed: raise the camera's rate, lower its resolution, or free some CPU"
                )
                return DiagnosticResult(WARN, message, values)
        return DiagnosticResult(values=values)

    def _process_newest_frame(self) -> None:
        self._wakeup.cancel()
        frame = self._grabber.take_frame()
        if frame is None:
            return
        image_format = f"{frame.image.shape[1]}×{frame.image.shape[0]}"
        if image_format != self._format or self._is_timed_out():
            self._format = image_format
            self._node.get_logger().info(
                f"receiving {self.origin.source}: {image_format}", throttle_duration_sec=10.0
            )
        self._on_frame(replace(frame, robot_moving=self._odometry.is_robot_moving()))
        self._processed_count += 1
        self._last_frame_at = time.monotonic()
        self._delay_ms = (time.time_ns() - frame.stamp_ns) / 1e6

    def _is_timed_out(self) -> bool:
        return time.monotonic() - self._last_frame_at > self._node.settings.camera.timeout_s

    def _check_timeout(self) -> None:
        if self._is_timed_out():
            self._on_timeout()
