"""A low-overhead executor on rclpy's private wait set API; docs/speed.md gives the CPU saved.

rclpy's executor builds a task and a wait set of every service and event twice per message. This
one dispatches messages and timers directly, and delegates services and events to rclpy's.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from rclpy.timer import Timer

_WAIT_TIMEOUT_NS = 250_000_000
_SERVICE_POLL_PERIOD_S = 0.25
"""Waiting on a dozen services is expensive, so they are polled unless one was just called."""
_EVENT_POLL_PERIOD_S = 5.0
"""How often rclpy's executor runs to log QoS events, such as an incompatible subscriber."""
_SEQUENCE_KEY = "publication_sequence_number"


def restart_timer(timer: Timer, period_s: float) -> None:
    """Set the timer's period, and restart it from now."""
    timer.timer_period_ns = max(int(period_s * 1e9), 1)
    timer.reset()


def _take_messages(subscription: Subscription) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield (message, message info) for queued messages, up to the QoS depth."""
    for _ in range(subscription.qos_profile.depth):
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        yield taken


class BatchSubscription:
    """Calls `on_batch(messages, lost_count)` with all queued messages of a topic."""

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        qos: QoSProfile,
        on_batch: Callable[[list[Any], int], None],
    ) -> None:
        self._node, self._on_batch = node, on_batch
        self._sequence_number = 0
        # Suppress the incompatible-QoS warning: the caller resubscribes with a compatible QoS.
        no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
        self.subscription = node.create_subscription(
            message_type, topic, self, qos, event_callbacks=no_events
        )

    def __call__(self, message: Any) -> None:
        """Handle a message taken by rclpy's executor, which omits the sequence number."""
        self._sequence_number += bool(self._sequence_number)
        self._on_batch([message], 0)

    @property
    def counts_losses(self) -> bool:
        return bool(self._sequence_number)

    def dispatch_batch(self) -> None:
        if taken := list(_take_messages(self.subscription)):
            # Humble and Cyclone DDS give no sequence numbers, and two publishers' interleave.
            previous = self._sequence_number
            self._sequence_number = taken[-1][1].get(_SEQUENCE_KEY) or 0
            gap = self._sequence_number - previous - len(taken) if previous else 0
            is_loss = gap > 0 and self._node.count_publishers(self.subscription.topic_name) == 1
            self._on_batch([message for message, _ in taken], gap if is_loss else 0)


class LatestMessage:
    """A topic's newest message, taken on demand. Its messages never wake the node."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        self.message: Any = None
        self.taken_at = 0.0
        self.subscription = node.create_subscription(message_type, topic, self, qos)

    def __call__(self, message: Any) -> None:
        self.message, self.taken_at = message, time.monotonic()

    def take_latest(self) -> Any:
        for message, _ in _take_messages(self.subscription):
            self(message)
        return self.message


class MessageQueue:
    """A topic's last `qos.depth` messages, taken on demand. Its messages never wake the node."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        self._taken = deque[Any](maxlen=qos.depth)
        self.subscription = node.create_subscription(message_type, topic, self, qos)

    def __call__(self, message: Any) -> None:
        self._taken.append(message)

    def take_messages(self) -> list[Any]:
        messages = [*self._taken, *(message for message, _ in _take_messages(self.subscription))]
        self._taken.clear()
        return messages


_ON_DEMAND_TYPES = (LatestMessage, MessageQueue)


def spin_while(node: Node, condition: Callable[[], bool]) -> None:
    """Dispatch subscriptions, timers and services. Clients and actions are not supported."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    wait_sets: dict[tuple[int, ...], Any] = {}
    services_due_at = executor_run_at = 0.0
    while condition():
        subscriptions = [s for s in node.subscriptions if type(s.callback) not in _ON_DEMAND_TYPES]
        timers, services = list(node.timers), []
        now = time.monotonic()
        if now > services_due_at or now - executor_run_at < _SERVICE_POLL_PERIOD_S:
            services, services_due_at = list(node.services), now + _SERVICE_POLL_PERIOD_S
        sizes = (len(subscriptions), 0, len(timers), 0, len(services), 0)
        if sizes not in wait_sets:
            wait_sets[sizes] = rclpy_implementation.WaitSet(*sizes, node.context.handle)
        wait_set = wait_sets[sizes]
        wait_set.clear_entities()
        for subscription in subscriptions:
            wait_set.add_subscription(subscription.handle)
        for timer in timers:
            wait_set.add_timer(timer.handle)
        for service in services:
            wait_set.add_service(service.handle)
        wait_set.wait(_WAIT_TIMEOUT_NS)

        # A callback may destroy later entities, hence the membership checks.
        ready = wait_set.get_ready_entities("subscription")
        for subscription in [each for each in subscriptions if each.handle.pointer in ready]:
            if subscription in node.subscriptions:
                _dispatch(subscription)
        for timer in timers if wait_set.get_ready_entities("timer") else ():
            if timer in node.timers and timer.is_ready():
                timer.handle.call_timer()
                timer.callback()
        if now - executor_run_at > _EVENT_POLL_PERIOD_S or wait_set.get_ready_entities("service"):
            executor_run_at = time.monotonic()
            executor.spin_once(timeout_sec=0)
    executor.shutdown()


def _dispatch(subscription: Subscription) -> None:
    if isinstance(subscription.callback, BatchSubscription):
        subscription.callback.dispatch_batch()
    elif taken := next(_take_messages(subscription), None):
        subscription.callback(taken[0])
