"""Home Assistant's MQTT discovery messages: one device for each room."""

from __future__ import annotations

import json
from typing import Any

from actrec_ros import __version__
from actrec_ros.alerts.delivery.notifications import format_room_name
from actrec_ros.alerts.mqtt.topics import Topics, format_id

STATE_EXPIRY_S = 60  # Covers a node that hangs with its connection open.
BUTTON_PAYLOAD = "PRESS"
_BINARY_SENSOR_CLASSES = {"occupancy": "occupancy", "fall": "safety", "monitoring": "running"}
# Home Assistant shows the payload `None` as unknown.
_BINARY_TEMPLATE = "{{ 'None' if value_json.KEY is none else 'ON' if value_json.KEY else 'OFF' }}"


def build_discovery_messages(discovery_prefix: str, topics: Topics, room: str) -> dict[str, str]:
    """Return the payload for each configuration topic."""
    state_topic = topics.format_room_topic(room, "state")
    sensor = {"state_topic": state_topic, "expire_after": STATE_EXPIRY_S}
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("binary_sensor", key): {
            **sensor,
            "device_class": device_class,
            "value_template": _BINARY_TEMPLATE.replace("KEY", key),
        }
        for key, device_class in _BINARY_SENSOR_CLASSES.items()
    }
    entities["binary_sensor", "fall"] |= {
        "json_attributes_topic": state_topic,
        "json_attributes_template": (
            "{{ {'incident': value_json.incident, 'drill': value_json.drill} | tojson }}"
        ),
    }
    entities["sensor", "activity"] = {**sensor, "value_template": "{{ value_json.activity }}"}
    entities["button", "acknowledge"] = {
        "command_topic": topics.format_room_topic(room, "acknowledge"),
        "payload_press": BUTTON_PAYLOAD,
    }
    device_id = f"{format_id(topics.prefix)}_{format_id(room)}"
    common = {
        "availability_topic": topics.availability,
        "qos": 1,
        "device": {
            "identifiers": [device_id],
            "name": format_room_name(room),
            "manufacturer": "actrec_ros",
            "model": "Fall alerts",
            "sw_version": __version__,
        },
    }
    return {
        f"{discovery_prefix}/{component}/{device_id}_{key}/config": json.dumps(
            {"name": key.capitalize(), "unique_id": f"{device_id}_{key}", **options, **common}
        )
        for (component, key), options in entities.items()
    }
