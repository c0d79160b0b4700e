"""Caches each track's latest crop for notifications. Imported only if alerts.picture is set."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from rclpy.node import Node

from actrec_ros.alerts.delivery.attachments import encode_attachment
from actrec_ros.msg import Scene
from actrec_ros.nodes import qos
from actrec_ros.nodes.conversions import scene_from_message

MAX_TRACKS = 256
logger = logging.getLogger(__name__)


class CropCache:
    def __init__(self, node: Node, activity_topics: Iterable[str], attachment_type: str) -> None:
        self._attachment_type = attachment_type
        self._scenes: dict[tuple[str, int], Scene] = {}
        for namespace in {topic.rpartition("/")[0] for topic in activity_topics}:
            for name in ("scene", "depth_scene"):
                node.create_subscription(Scene, f"{namespace}/{name}", self._on_scene, qos.STAGES)

    def get_attachment(self, source: str, track_id: int) -> bytes | None:
        try:
            people = scene_from_message(self._scenes[source, track_id]).people
            person = next(each for each in people if each.track.id == track_id)
            return encode_attachment(person, self._attachment_type)
        except Exception as error:  # An attachment failure must never block the alert.
            logger.warning("Sending the alert without an attachment: %r", error)
            return None

    def _on_scene(self, message: Scene) -> None:
        for person in message.people:
            key = message.moment.source, person.track.id
            self._scenes.pop(key, None)
            self._scenes[key] = message
        while len(self._scenes) > MAX_TRACKS:
            del self._scenes[next(iter(self._scenes))]
