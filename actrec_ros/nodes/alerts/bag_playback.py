"""Recognizes states that were recorded live, and so are unmarked, when a bag plays them again."""

from __future__ import annotations

import math
import time

from rclpy.node import Node

_BAG_PLAYER_NAME = "rosbag2_player"
_MAX_OFFSET_CHANGE_S = 2.0
_PLAYER_TIMEOUT_S = 3.0  # Its last messages may be processed after it has exited.


class BagPlaybackDetector:
    """A state is replayed if a player publishes its topic and its stamp is not a live one.

    A live camera may share the topic, so a stamp is live if it follows that camera's clock.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._live_stamps: dict[str, tuple[int, float]] = {}  # Source -> stamp, age in seconds.
        self._player_seen_at: dict[str, float] = {}

    def is_replayed(self, topic: str, source: str, stamp_ns: int) -> bool:
        age_s = time.time() - stamp_ns / 1e9
        last_stamp_ns, last_age_s = self._live_stamps.get(source, (None, 0.0))
        offset_change_s = min(abs(age_s), abs(age_s - last_age_s))
        is_live = stamp_ns == last_stamp_ns or offset_change_s <= _MAX_OFFSET_CHANGE_S
        if not is_live and self._has_player(topic):
            return True
        self._live_stamps[source] = stamp_ns, age_s
        return False

    def _has_player(self, topic: str) -> bool:
        publishers = self._node.get_publishers_info_by_topic(topic)
        if any(publisher.node_name.startswith(_BAG_PLAYER_NAME) for publisher in publishers):
            self._player_seen_at[topic] = time.monotonic()
        return time.monotonic() - self._player_seen_at.get(topic, -math.inf) < _PLAYER_TIMEOUT_S
