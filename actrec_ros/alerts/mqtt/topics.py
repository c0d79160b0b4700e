"""The names of the MQTT topics."""

from __future__ import annotations

import hashlib
import re
import socket

from actrec_ros.errors import SettingError

_MAX_ID_LENGTH = 64


def format_id(name: str) -> str:
    """Return a topic level that Home Assistant accepts as an id, distinct for each `name`."""
    safe_name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_MAX_ID_LENGTH]
    if safe_name == name:
        return name or "_"
    return f"{safe_name}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def validate_prefix(parameter: str, value: str) -> str:
    """Return `value` without surrounding slashes."""
    prefix = value.strip().strip("/")
    if not re.fullmatch(r"[^+#$\x00-\x1f]{1,200}", prefix):
        raise SettingError(f"{parameter} is {value!r}; expected a topic without +, # or $")
    return prefix


class Topics:
    def __init__(self, prefix: str, node_name: str) -> None:
        self.prefix = prefix = validate_prefix("mqtt.topic_prefix", prefix)
        # Per node, so that one node's availability never stands for another's rooms.
        node_id = format_id(socket.gethostname() + node_name.replace("/", "_"))
        self.availability = f"{prefix}/nodes/{node_id}/availability"
        self.events = f"{prefix}/events"
        self.acknowledge = f"{prefix}/acknowledge"
        self.subscriptions = self.acknowledge, f"{prefix}/rooms/+/acknowledge"

    def format_room_topic(self, room: str, name: str) -> str:
        return f"{self.prefix}/rooms/{format_id(room)}/{name}"
