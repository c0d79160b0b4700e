"""Writing states and alerts to an MCAP bag, as the nodes would have published them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from actrec_ros import messages
from actrec_ros.alerts.incidents.incident import IncidentEvent
from actrec_ros.alerts.incidents.ros_fields import build_alert_fields
from actrec_ros.data import State

_UNSET = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=100,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_UNSET,
    lifespan=_UNSET,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNSET,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, path: Path, origin: messages.Origin, namespace: str = "") -> None:
        self._origin = origin
        self._typestore = get_typestore(Stores.ROS2_JAZZY)
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.open()
        prefix = f"/{namespace.strip('/')}".rstrip("/")
        self._states = self._add_connection(f"{prefix}/activity", "ActivityState")
        self._alerts = self._add_connection(f"{prefix}/fall_alert", "FallAlert", _LATCHED)

    def write(self, time_ns: int, states: Sequence[State], events: Sequence[IncidentEvent]) -> None:
        for state in states:
            self._write_message(
                self._states, time_ns, messages.to_state_fields(state, self._origin)
            )
        for event in events:
            self._write_message(
                self._alerts, time_ns, build_alert_fields(event, time_ns, replay=True)
            )

    def close(self) -> None:
        self._writer.close()

    def _add_connection(self, topic: str, name: str, *qos: interfaces.Qos) -> interfaces.Connection:
        message_type = f"actrec_ros/msg/{name}"
        self._typestore.register(
            get_types_from_msg(messages.read_message_definition(name), message_type)
        )
        return self._writer.add_connection(
            topic, message_type, typestore=self._typestore, offered_qos_profiles=qos
        )

    def _write_message(self, connection: interfaces.Connection, time_ns: int, fields: Any) -> None:
        message_type = connection.msgtype
        data = self._typestore.serialize_cdr(
            self._build_message(message_type, fields), message_type
        )
        self._writer.write(connection, time_ns, data)

    def _build_message(self, message_type: str, fields: dict[str, Any]) -> Any:
        """rosbags requires an object for a nested message, and an array for a list of numbers."""
        values = {}
        details: Any
        for name, (node_type, details) in self._typestore.fielddefs[message_type][1]:
            value = fields[name]
            if node_type == interfaces.Nodetype.NAME:
                value = self._build_message(details, value)
            elif node_type == interfaces.Nodetype.SEQUENCE:
                (_, (item_type, _)), _ = details
                value = value if item_type == "string" else np.array(value, item_type)
            values[name] = value
        return self._typestore.types[message_type](**values)
