"""Discovery of a camera's topics and transports, and QoS profiles compatible with them."""

from __future__ import annotations

from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from actrec_ros.data import Frame, Sensor
from actrec_ros.nodes import middleware
from actrec_ros.recordings.decoding import get_base_topic, is_output_topic
from actrec_ros.settings.camera import CameraSettings

DEFAULT_TOPICS = {Sensor.COLOR: "image", Sensor.DEPTH: "depth"}
REPLAY_MARKER_SUFFIX = "/replay"
"""An Image cannot say that it is replayed, so the player advertises a topic with this suffix."""
_BAG_PLAYER_NAME = "rosbag2_player"
_BEST_EFFORT_REMEDY = middleware.format_best_effort_remedy()
_SUFFIXES = {Sensor.COLOR: "compressed", Sensor.DEPTH: "compressedDepth"}
_MESSAGE_TYPES = {f"sensor_msgs/msg/{each.__name__}": each for each in (Image, CompressedImage)}
_QUEUE_DEPTH = 30


class TransportOption(NamedTuple):
    topic: str
    message_type: type
    is_reliable: bool = True

    @property
    def qos(self) -> QoSProfile:
        """Reliable if the publisher is: only then are lost fragments retransmitted."""
        policy = ReliabilityPolicy.RELIABLE if self.is_reliable else ReliabilityPolicy.BEST_EFFORT
        return QoSProfile(depth=_QUEUE_DEPTH, reliability=policy)

    @property
    def low_rate_remedy(self) -> str:
        return "check the camera, its driver and rate" if self.is_reliable else _BEST_EFFORT_REMEDY


def get_topic(settings: CameraSettings, sensor: Sensor) -> str:
    configured = settings.depth_topic if sensor is Sensor.DEPTH else settings.image_topic
    return configured or DEFAULT_TOPICS[sensor]


def is_replayed(node: Node, topic: str) -> bool:
    """Return whether only players publish `topic`. One live publisher makes all frames live."""
    publishers = node.get_publishers_info_by_topic(topic)
    other_count = sum(publisher.node_name != _BAG_PLAYER_NAME for publisher in publishers)
    return bool(publishers) and other_count <= node.count_publishers(topic + REPLAY_MARKER_SUFFIX)


def list_transports(topic: str, sensor: Sensor, transport: str = "auto") -> list[TransportOption]:
    """Return the image_transport variants of a fully resolved topic, in order of preference."""
    if topic != get_base_topic(topic):
        return [TransportOption(topic, CompressedImage)]
    raw = TransportOption(topic, Image)
    compressed = TransportOption(f"{topic}/{_SUFFIXES[sensor]}", CompressedImage)
    return {"raw": [raw], "compressed": [compressed]}.get(transport, [raw, compressed])


def find_transports(
    node: Node, topic: str, sensor: Sensor, transport: str = "auto"
) -> list[TransportOption]:
    """Return those of `list_transports` that have a publisher."""
    published = []
    for option in list_transports(topic, sensor, transport):
        endpoints = node.get_publishers_info_by_topic(option.topic)
        publishers = [each for each in endpoints if each.topic_type in _MESSAGE_TYPES]
        if publishers:
            policies = {publisher.qos_profile.reliability for publisher in publishers}
            is_reliable = ReliabilityPolicy.BEST_EFFORT not in policies
            message_type = _MESSAGE_TYPES[publishers[0].topic_type]
            published.append(TransportOption(option.topic, message_type, is_reliable))
    return published


def find_camera_topics(node: Node) -> list[str]:
    """Return every image topic that has a publisher, except this package's outputs."""
    topic_types = node.get_topic_names_and_types()
    names = [name for name, types in topic_types if set(types) & set(_MESSAGE_TYPES)]
    names = [name for name in names if node.count_publishers(name) and not is_output_topic(name)]
    base_topics = set(map(get_base_topic, names))
    # A child of an image topic is another transport of the same camera, such as `zstd`.
    compressed = {name for name, types in topic_types if "sensor_msgs/msg/CompressedImage" in types}
    variants = {name for name in compressed if name.rpartition("/")[0] in base_topics}
    return sorted(base_topics - variants)


def list_camera_info_topics(node: Node, topic: str) -> list[str]:
    """Return candidates in order of preference: by convention, a sibling of the image topic."""
    configured = node.resolve_topic_name("camera_info")
    if configured != node.resolve_topic_name("camera_info", only_expand=True):
        return [configured]
    sibling = get_base_topic(topic).rpartition("/")[0] + "/camera_info"
    return list(dict.fromkeys([sibling, configured]))


def select_camera_info_qos(node: Node, topic: str) -> QoSProfile | None:
    """Return a profile compatible with all publishers, including latched ones; None if none."""
    profiles = [publisher.qos_profile for publisher in node.get_publishers_info_by_topic(topic)]
    if not profiles:
        return None
    qos = QoSProfile(depth=1)
    if any(profile.reliability == ReliabilityPolicy.BEST_EFFORT for profile in profiles):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def format_image_type(message: Any, frame: Frame) -> str:
    height, width = frame.image.shape[:2]
    return f"{width}×{height} {getattr(message, 'encoding', None) or message.format}"


def format_no_publisher_error(node: Node, topic: str, sensor: Sensor) -> str:
    remedy = (
        ", or any other image: start the camera's driver, " + middleware.format_discovery_hint()
    )
    if available := ", ".join(find_camera_topics(node)):
        remedy = f"; choose a camera with {DEFAULT_TOPICS[sensor]}:= from {available}"
    return f"nothing publishes {topic}{remedy}"
