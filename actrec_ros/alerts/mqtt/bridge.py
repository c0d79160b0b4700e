"""Mirrors the alert manager's rooms and incidents to a broker, and takes acknowledgements."""

from __future__ import annotations

import json
import logging
import math
import time
from collections.abc import Callable, Sequence

from actrec_ros.alerts.delivery.notifications import build_incident_notification, sanitize_text
from actrec_ros.alerts.delivery.recipients import encode_notification
from actrec_ros.alerts.incidents.incident import (
    AcknowledgeError,
    Incident,
    IncidentStatus,
    IncidentType,
    Situation,
)
from actrec_ros.alerts.manager import AlertManager, Overview
from actrec_ros.alerts.monitoring.watchdog import RoomStatus
from actrec_ros.alerts.mqtt.client import ONLINE, BrokerConnection
from actrec_ros.alerts.mqtt.discovery import (
    BUTTON_PAYLOAD,
    STATE_EXPIRY_S,
    build_discovery_messages,
)
from actrec_ros.alerts.mqtt.topics import Topics, validate_prefix
from actrec_ros.data import UNKNOWN, State
from actrec_ros.errors import SettingError
from actrec_ros.settings.mqtt import MqttSettings

_REFRESH_INTERVAL_S = STATE_EXPIRY_S / 4
_CONNECTION_TIMEOUT_S = 5.0  # Disconnected for this long, the broker is reported as a problem.
_MAX_COMMAND_BYTES = 1000
_DEFAULT_RESPONDER = "MQTT"
_FALL_TYPES = (IncidentType.FALL, IncidentType.LONG_LIE)
logger = logging.getLogger(__name__)


class MqttBridge:
    """Call `tick` at least once a second. Raises SettingError if `url` or `settings` is invalid."""

    def __init__(
        self,
        manager: AlertManager,
        settings: MqttSettings,
        url: str,
        node_name: str,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._manager, self._clock = manager, clock
        self._topics = topics = Topics(settings.topic_prefix, node_name)
        prefix = settings.discovery_prefix
        self._discovery_prefix = prefix and validate_prefix("mqtt.discovery_prefix", prefix)
        self._problem = ""
        self._retained: dict[str, str] = {}  # The last payload on each topic.
        self._connection_count = 0
        self._refreshed_at, self._connected_at = -math.inf, clock()
        self._published_statuses = {
            incident.id: _list_statuses(incident)
            for incident in manager.get_overview().incidents
            if not incident.is_open
        }
        self._connection = BrokerConnection(
            url, topics.availability, topics.subscriptions, self._execute_command
        )

    def get_problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def tick(self) -> None:
        now, error = self._clock(), self._connection.error
        if not error:
            self._connected_at, self._problem = now, ""
            overview = self._manager.get_overview()
            self._publish_retained(overview, now)
            self._publish_events(overview.incidents)
        elif now - self._connected_at >= _CONNECTION_TIMEOUT_S:
            problem = f"the broker of ACTREC_MQTT_URL {error}"
            if problem != self._problem:
                logger.error("MQTT: %s", problem)
            self._problem = problem

    def close(self) -> None:
        self._connection.close()

    def _publish_retained(self, overview: Overview, now: float) -> None:
        configurations: dict[str, str] = {}
        states: dict[str, str] = {}
        for room, people in overview.rooms:
            if self._discovery_prefix:
                configurations |= build_discovery_messages(
                    self._discovery_prefix, self._topics, room.name
                )
            topic = self._topics.format_room_topic(room.name, "state")
            states[topic] = json.dumps(_build_room_state(room, people, overview))
        # Last, so that a state retained from an earlier run is never shown as available.
        states[self._topics.availability] = ONLINE
        messages, count = configurations | states, self._connection.connection_count
        is_reconnected = count != self._connection_count  # The broker may have lost everything.
        is_refresh_due = now - self._refreshed_at >= _REFRESH_INTERVAL_S
        for topic in self._retained.keys() - messages.keys():
            self._connection.publish(topic, "")  # Deletes a renamed room.
        for topic, payload in messages.items():
            is_changed = payload != self._retained.get(topic)
            if is_changed or is_reconnected or (is_refresh_due and topic in states):
                self._connection.publish(topic, payload)
        self._retained, self._connection_count = messages, count
        if is_refresh_due:
            self._refreshed_at = now

    def _publish_events(self, incidents: Sequence[Incident]) -> None:
        """Publish the statuses reached since the last call, even if the broker was down."""
        current = {incident.id: _list_statuses(incident) for incident in incidents}
        for incident in incidents:
            published, statuses = (
                self._published_statuses.get(incident.id, []),
                current[incident.id],
            )
            new_statuses = [status for status in statuses if status not in published]
            if incident.is_open and IncidentStatus.ACKNOWLEDGED in published:
                new_statuses.insert(0, IncidentStatus.CONFIRMED)  # It was reopened.
            for status in new_statuses:
                page_url = self._manager.settings.page_url
                payload = encode_notification(
                    build_incident_notification(incident, status, page_url, is_reminder=False)
                )
                self._connection.publish(self._topics.events, payload, retain=False)
        self._published_statuses = current

    def _execute_command(self, topic: str, payload: bytes) -> None:
        if not payload:  # Somebody deleted a retained message.
            return
        try:
            incident_id, by = _parse_command(payload)
            if topic == self._topics.acknowledge and incident_id:
                self._manager.acknowledge(incident_id, by)
            elif topic != self._topics.acknowledge and incident_id in ("", BUTTON_PAYLOAD):
                for incident in self._manager.get_overview().incidents:
                    room_topic = self._topics.format_room_topic(incident.room, "acknowledge")
                    if incident.is_open and topic == room_topic:
                        self._manager.acknowledge(incident.id, by)
            else:
                expected = "an incident id" if topic == self._topics.acknowledge else BUTTON_PAYLOAD
                raise ValueError(f"expected {expected}")
        except (AcknowledgeError, ValueError) as error:
            logger.warning("MQTT: ignored a command on %s: %s", sanitize_text(topic), error)


def start_mqtt_bridge(
    manager: AlertManager, settings: MqttSettings, url: str, node_name: str
) -> MqttBridge | None:
    """Return None without a `url`, in a replay, or after adding a problem to `manager`."""
    if not url or (manager.settings.replay and not manager.settings.notify_in_replay):
        return None
    try:
        bridge = MqttBridge(manager, settings, url, node_name)
    except (SettingError, ImportError) as error:
        is_missing = isinstance(error, ImportError)
        problem = "ACTREC_MQTT_URL requires paho-mqtt: install it" if is_missing else str(error)
        logger.error("MQTT: %s", problem)
        manager.problem_sources.append(lambda: [problem])
        return None
    manager.problem_sources.append(bridge.get_problems)
    return bridge


def _list_statuses(incident: Incident) -> list[IncidentStatus]:
    """Return the statuses for which events are published, oldest first."""
    if IncidentStatus.CONFIRMED not in incident.times or incident.is_replay:
        return []
    statuses = (status for status in incident.times if status is not IncidentStatus.DETECTED)
    return sorted(statuses, key=incident.times.__getitem__)


def _build_room_state(
    room: RoomStatus, people: Sequence[State], overview: Overview
) -> dict[str, object]:
    falls = [
        incident
        for incident in overview.incidents
        if incident.room == room.name and incident.kind in _FALL_TYPES and _list_statuses(incident)
        if incident.is_open or overview.situations.get(incident.id) is Situation.ON_FLOOR
    ]
    fall = min(falls, key=lambda incident: (incident.is_drill, not incident.is_open), default=None)
    person = max(people, key=lambda state: (state.on_floor, state.track.box.area), default=None)
    # An unmonitored room is never reported as empty.
    occupancy, activity = None, UNKNOWN
    if room.is_monitored:
        occupancy, activity = bool(person), person.activity if person else "nobody"
    return {
        "room": room.name,
        "monitoring": room.is_monitored,
        "occupancy": occupancy,
        "activity": sanitize_text(activity),
        "fall": fall is not None,
        "incident": fall and fall.id,
        "drill": bool(fall and fall.is_drill),
    }


def _parse_command(payload: bytes) -> tuple[str, str]:
    """Return the incident id and the responder, from plain text or a JSON object."""
    if len(payload) > _MAX_COMMAND_BYTES:
        raise ValueError(f"the payload has {len(payload)} bytes; at most {_MAX_COMMAND_BYTES}")
    text = payload.decode().strip()
    if not text.startswith("{"):
        if not text:
            raise ValueError("the payload is blank")
        return text, _DEFAULT_RESPONDER
    command = json.loads(text)
    return str(command.get("incident") or ""), str(command.get("by") or _DEFAULT_RESPONDER)
