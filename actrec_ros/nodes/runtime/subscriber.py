"""Subscription to a frame stream, with load shedding and a timeout watchdog."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from actrec_ros.errors import ImageError
from actrec_ros.nodes.runtime.base import ERROR, WARN, ActrecNode, DiagnosticResult
from actrec_ros.nodes.runtime.executor import BatchSubscription, restart_timer
from actrec_ros.nodes.runtime.sessions import SessionFilter

_HEARTBEAT_PERIOD_S = 0.5
_WARNING_DURATION_S = 10.0
_MAX_LOSS_RATIO = 0.1
"""The fraction of frames that a healthy, reliable driver with a short queue may lose."""
_OVERLOAD_HINT = "lower the camera's rate or resolution, or free some CPU"
_COST_SMOOTHING = 0.1
_MAX_COST_GROWTH = 4.0
"""Limits the effect of one slow frame, such as the first, on the cost estimate."""
_INITIAL_COST_S = 0.002


class FrameSubscriber:
    """Passes each message to `on_message`, which raises ImageError to reject it.

    `on_timeout` is called at 2 Hz once no message has been accepted for camera.timeout_s.
    `sessions` discards the stage messages of other chains.
    """

    def __init__(
        self,
        node: ActrecNode,
        on_message: Callable[[Any], None],
        on_timeout: Callable[[], None] | None = None,
        sessions: SessionFilter | None = None,
    ) -> None:
        self._sessions = sessions
        self._node, self._on_message = node, on_message
        self._subscription: Any = None
        self.processed_count = self.dropped_count = self.lost_count = self.rejected_count = 0
        self.last_error = ""  # Why the last message was rejected; empty if it was accepted.
        self._cost_s = _INITIAL_COST_S
        self._last_received_at = self._reported_at = time.monotonic()
        self._warning, self._warning_at = "", float("-inf")
        self._reported_counts = 0, 0
        if on_timeout:
            self._on_timeout = on_timeout
            self._watchdog = node.create_steady_timer(_HEARTBEAT_PERIOD_S, self._check_timeout)

    def subscribe(self, message_type: type, topic: str, qos: QoSProfile) -> None:
        """Subscribe to `topic`, replacing the current subscription."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._batches = BatchSubscription(self._node, message_type, topic, qos, self._on_batch)
        self._subscription = self._batches.subscription

    @property
    def silence_duration_s(self) -> float:
        return time.monotonic() - self._last_received_at

    def get_diagnostics(self) -> DiagnosticResult:
        """Counts are cumulative; `rate_hz` covers the interval since the previous call."""
        now = time.monotonic()
        processed_count = self.processed_count - self._reported_counts[0]
        lost_count = self.lost_count - self._reported_counts[1]
        rate_hz = processed_count / (now - self._reported_at)
        self._reported_counts, self._reported_at = (self.processed_count, self.lost_count), now
        is_reliable = self._subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        is_warning = now - self._warning_at < _WARNING_DURATION_S
        loss_limit = _MAX_LOSS_RATIO * (processed_count + lost_count)
        if is_reliable and lost_count > loss_limit and not is_warning:
            self._warning, self._warning_at = "frames are lost in transport", now
        is_loss_known = self._batches.counts_losses or self.lost_count or not processed_count
        values = {
            "topic": self._subscription.topic_name,
            "rate_hz": round(rate_hz, 1),
            "processed": self.processed_count,
            "dropped": self.dropped_count,
            "lost": self.lost_count if is_loss_known else "unknown",
            "unusable": self.rejected_count,
            "processing_ms": round(self._cost_s * 1000, 2),
        }
        if conflict := self._sessions and self._sessions.get_conflict():
            return DiagnosticResult(ERROR, conflict, values)
        if now - self._warning_at < _WARNING_DURATION_S:
            return DiagnosticResult(WARN, f"{self._warning}: {_OVERLOAD_HINT}", values)
        return DiagnosticResult(values=values)

    def _on_batch(self, messages: list[Any], lost_count: int) -> None:
        self.lost_count += lost_count
        if self._sessions:
            messages = [message for message in messages if self._sessions.accept(message.moment)]
        count = len(messages)
        capacity = max(1, int(self._node.settings.camera.max_backlog_s / self._cost_s))
        if count > capacity:
            # Subsample uniformly, keeping the newest: a lower rate is less harmful than a gap.
            messages = [messages[(i + 1) * count // capacity - 1] for i in range(capacity)]
            self.dropped_count += count - capacity
            self._warning = "frames arrive too fast to process, and are dropped"
            self._warning_at = time.monotonic()
        for message in messages:
            self._process_message(message)

    def _process_message(self, message: Any) -> None:
        started_at = time.monotonic()
        try:
            self._on_message(message)
        except ImageError as error:
            self.rejected_count += 1
            self.last_error = f"dropped a frame of {self._subscription.topic_name}: {error}"
            logger = self._node.get_logger()
            logger.error(self.last_error, throttle_duration_sec=_WARNING_DURATION_S)
            return
        self.processed_count += 1
        self.last_error = ""
        self._last_received_at = time.monotonic()
        cost_s = min(self._last_received_at - started_at, _MAX_COST_GROWTH * self._cost_s)
        self._cost_s += _COST_SMOOTHING * (cost_s - self._cost_s)

    def _check_timeout(self) -> None:
        """Wakeups are expensive, so the timer is rescheduled for the earliest possible timeout."""
        remaining_s = self._node.settings.camera.timeout_s - self.silence_duration_s
        restart_timer(self._watchdog, remaining_s if remaining_s > 0 else _HEARTBEAT_PERIOD_S)
        if remaining_s <= 0:
            self._on_timeout()
