"""Publishes states as vision_msgs detections and as ROS4HRI bodies, only while subscribed."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from typing import Any

from actrec_ros.data import Sensor, State
from actrec_ros.errors import explain_missing_module
from actrec_ros.messages import Origin, set_fields
from actrec_ros.nodes import qos
from actrec_ros.nodes.launching.launch_plan import get_chain_name
from actrec_ros.nodes.runtime.base import ActrecNode
from actrec_ros.robot import standard_fields as fields

_BODIES_NAMESPACE = "/humans/bodies"


class DetectionPublisher:
    def __init__(self, node: ActrecNode, topic: str) -> None:
        from vision_msgs import msg

        self._msg = msg
        self._publisher = node.create_publisher(msg.Detection2DArray, topic, qos.STAGES)

    def publish(self, states: Sequence[State], origin: Origin) -> None:
        if not self._publisher.get_subscription_count():
            return
        msg = self._msg
        message = msg.Detection2DArray()
        set_fields(message.header, fields.build_header_fields(states[0], origin))
        for state in filter(fields.is_visible_person, states):
            detection = set_fields(msg.Detection2D(), fields.build_detection_fields(state, origin))
            detection.results = [
                set_fields(msg.ObjectHypothesisWithPose(), each)
                for each in fields.build_hypothesis_fields(state)
            ]
            message.detections.append(detection)
        self._publisher.publish(message)


class BodyPublisher:
    """REP-155's names are global, so each id starts with a random prefix of this instance."""

    def __init__(self, node: ActrecNode) -> None:
        from hri_msgs import msg

        self._node, self._prefix = node, f"b{secrets.token_hex(3)}_"
        self._tracked: Any = node.create_publisher(
            msg.IdsList, f"{_BODIES_NAMESPACE}/tracked", qos.LATEST
        )
        self._subtopics: dict[str, tuple[Any, Any]] = {
            "roi": (msg.NormalizedRegionOfInterest2D, fields.build_roi_fields),
            "posture": (msg.BodyPosture, fields.build_posture_fields),
        }
        self._publishers: dict[tuple[str, str], Any] = {}

    def publish(self, states: Sequence[State], origin: Origin) -> None:
        people = {f"{self._prefix}{s.track.id}": s for s in states if fields.is_visible_person(s)}
        live_ids = {f"{self._prefix}{s.track.id}" for s in states if not s.track.ended}
        for key in [key for key in self._publishers if key[0] not in live_ids]:
            self._node.destroy_publisher(self._publishers.pop(key))
        for body_id, state in people.items():
            self._publish_body(body_id, state, origin)
        if self._tracked.get_subscription_count():
            values = {"header": fields.build_header_fields(states[0], origin), "ids": list(people)}
            self._tracked.publish(set_fields(self._tracked.msg_type(), values))

    def _publish_body(self, body_id: str, state: State, origin: Origin) -> None:
        for name, (message_type, build_fields) in self._subtopics.items():
            if (body_id, name) not in self._publishers:
                self._publishers[body_id, name] = self._node.create_publisher(
                    message_type, f"{_BODIES_NAMESPACE}/{body_id}/{name}", qos.LATEST
                )
            publisher = self._publishers[body_id, name]
            if publisher.get_subscription_count():
                publisher.publish(set_fields(message_type(), build_fields(state, origin)))


def create_standard_publishers(
    node: ActrecNode, sensor: Sensor
) -> list[DetectionPublisher | BodyPublisher]:
    """A missing message package is logged, and does not stop fall detection."""
    publishers: list[DetectionPublisher | BodyPublisher] = []
    topic = get_chain_name("people", sensor)
    try:
        publishers.append(DetectionPublisher(node, topic))
    except ModuleNotFoundError as error:
        node.get_logger().info(f"`{topic}` is not published: {explain_missing_module(error)}")
    try:
        if node.settings.robot.ros4hri:
            publishers.append(BodyPublisher(node))
    except ModuleNotFoundError as error:
        node.get_logger().error(f"robot.ros4hri is ignored: {explain_missing_module(error)}")
    return publishers
