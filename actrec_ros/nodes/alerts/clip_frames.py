"""The `clip_frames/*` topics: reduced frames from segmentation, encoded only while subscribed.

`header.frame_id` is the state's `source`, and `format` is `jpeg; color`, `png; depth` or
`png; silhouette`.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from sensor_msgs.msg import CompressedImage

from actrec_ros.data import Array, Scene
from actrec_ros.messages import Origin, set_fields, to_nanoseconds, to_time_fields
from actrec_ros.nodes import qos
from actrec_ros.nodes.runtime.base import ActrecNode

_MIN_INTERVAL_S = 0.06  # Every second frame at 30 Hz.


class ClipFramePublisher:
    def __init__(self, node: ActrecNode) -> None:
        self._node = node
        activity_topic = node.resolve_topic_name("activity")
        self._publishers = {
            name: node.create_publisher(
                CompressedImage, _get_topic(activity_topic, name), qos.STAGES
            )
            for name in ("silhouette", "camera")
        }
        self._published_at = -math.inf

    def publish(self, image: Array, scene: Scene, origin: Origin) -> None:
        if scene.moment.time - self._published_at < _MIN_INTERVAL_S:
            return
        self._published_at = scene.moment.time
        for name, publisher in self._publishers.items():
            if publisher.get_subscription_count():
                kind, data = self._encode_frame(name, image, scene)
                codec = "jpeg" if kind == "color" else "png"
                header = {"stamp": to_time_fields(scene.moment.stamp_ns), "frame_id": origin.source}
                message = CompressedImage(format=f"{codec}; {kind}")
                message.data.frombytes(data)
                publisher.publish(set_fields(message, {"header": header}))

    def _encode_frame(self, clip_type: str, image: Array, scene: Scene) -> tuple[str, bytes]:
        # The alert node imports this module, and does not otherwise need OpenCV.
        from actrec_ros.alerts.review import frames
        from actrec_ros.segmentation.rotation import rotate_image

        if clip_type == "silhouette":
            return frames.encode_silhouette_frame(scene)
        rotation_deg = self._node.settings.segmentation.rotation_deg
        return frames.encode_camera_frame(rotate_image(image, rotation_deg))


def subscribe_clip_frames(
    node: ActrecNode,
    activity_topic: str,
    clip_type: str,
    on_frame: Callable[[str, str, int, str, bytes], None],
) -> None:
    """`on_frame` receives the activity topic, source, stamp, clip kind and encoded image."""

    def on_message(message: CompressedImage) -> None:
        header, kind = message.header, message.format.rpartition(" ")[2]
        stamp_ns = to_nanoseconds(header.stamp)
        on_frame(activity_topic, header.frame_id, stamp_ns, kind, bytes(message.data))

    topic = _get_topic(activity_topic, clip_type)
    node.create_subscription(CompressedImage, topic, on_message, qos.STAGES)


def _get_topic(activity_topic: str, clip_type: str) -> str:
    return f"{activity_topic.rpartition('/')[0]}/clip_frames/{clip_type}"
