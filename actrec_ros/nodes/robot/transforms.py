"""A tf2 buffer whose /tf messages are deserialized only when a transform is needed."""

from __future__ import annotations

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from actrec_ros.messages import to_nanoseconds
from actrec_ros.nodes.runtime.base import ActrecNode
from actrec_ros.nodes.runtime.executor import MessageQueue
from actrec_ros.robot.geometry import Transform

_DYNAMIC_QOS = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MAX_LAG_NS = 250_000_000
"""An image may arrive before the odometry of its stamp; the latest transform then serves."""
_CLOCK_JUMP_NS = 5 * 10**9
_AUTHORITY = "actrec"


class TransformSource:
    """`last_error` is why the last lookup in the fixed frame failed; empty without any tf."""

    def __init__(self, node: ActrecNode) -> None:
        self.last_error = ""
        self._node, self._buffer = node, Buffer()
        self._queue = MessageQueue(node, TFMessage, "/tf", _DYNAMIC_QOS)
        self._stamps_ns: dict[str, int] = {}
        node.create_subscription(TFMessage, "/tf_static", self._on_static, _STATIC_QOS)

    def lookup_transform(self, target: str, source: str, stamp_ns: int) -> Transform | None:
        self._update_buffer()
        try:
            transform = self._lookup_nearest(target.lstrip("/"), source.lstrip("/"), stamp_ns)
        except TransformException as error:
            if target == self._node.settings.robot.fixed_frame and self._stamps_ns:
                self.last_error = str(error)
            return None
        self.last_error = ""
        t, q = transform.translation, transform.rotation
        return Transform((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))

    def _lookup_nearest(self, target: str, source: str, stamp_ns: int) -> Any:
        latest = self._buffer.lookup_transform(target, source, Time())
        if 0 <= stamp_ns - to_nanoseconds(latest.header.stamp) <= _MAX_LAG_NS:
            return latest.transform
        time = Time(nanoseconds=max(stamp_ns, 1))  # Zero would mean the latest.
        return self._buffer.lookup_transform(target, source, time).transform

    def _update_buffer(self) -> None:
        for message in self._queue.take_messages():
            for transform in message.transforms:
                frame_id, stamp_ns = (
                    transform.child_frame_id,
                    to_nanoseconds(transform.header.stamp),
                )
                if stamp_ns < self._stamps_ns.get(frame_id, 0) - _CLOCK_JUMP_NS:
                    self._buffer.clear()  # A bag or simulation restarted. Static transforms remain.
                    self._stamps_ns.clear()
                self._stamps_ns[frame_id] = stamp_ns
                self._buffer.set_transform(transform, _AUTHORITY)

    def _on_static(self, message: Any) -> None:
        for transform in message.transforms:
            self._buffer.set_transform_static(transform, _AUTHORITY)
