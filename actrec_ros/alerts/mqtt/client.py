"""A connection to an MQTT broker that reconnects for ever, with paho-mqtt 1.5 to 2."""

from __future__ import annotations

import logging
import threading
import uuid
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from actrec_ros.alerts.delivery.services import ESCAPE_REMEDY
from actrec_ros.errors import SettingError

ONLINE, OFFLINE = "online", "offline"
_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S = 15
_RECONNECT_DELAYS_S = 1, 15
_CLOSE_TIMEOUT_S = 1.0
_UNREACHABLE = "cannot be reached; check its address, and its certificate for mqtts://"
logger = logging.getLogger(__name__)


def create_client() -> Any:
    """Its callbacks must accept the extra positional arguments that version 2 passes."""
    from paho.mqtt import client as mqtt

    client_id = f"actrec{uuid.uuid4().hex[:16]}"
    if api_version := getattr(mqtt, "CallbackAPIVersion", None):
        return mqtt.Client(api_version.VERSION2, client_id)
    return mqtt.Client(client_id=client_id)


class BrokerConnection:
    """`on_message(topic, payload)` runs on the network thread, for `subscriptions`.

    The broker publishes OFFLINE on `availability_topic` when the connection ends.
    """

    def __init__(
        self,
        url: str,
        availability_topic: str,
        subscriptions: Sequence[str],
        on_message: Callable[[str, bytes], None],
    ) -> None:
        self.connection_count = 0
        self.error = _UNREACHABLE
        """Why there is no connection; empty while there is one."""
        self._availability_topic, self._subscriptions = availability_topic, subscriptions
        self._on_message = on_message
        self._disconnected = threading.Event()
        self._client = client = create_client()
        client.on_connect, client.on_disconnect = self._handle_connect, self._handle_disconnect
        client.on_message = self._handle_message
        client.will_set(availability_topic, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(*_RECONNECT_DELAYS_S)
        _configure_from_url(client, url)
        client.loop_start()

    def publish(self, topic: str, payload: str, retain: bool = True) -> None:
        """Does not block."""
        self._client.publish(topic, payload, qos=1, retain=retain)

    def close(self) -> None:
        if is_connected := not self.error:
            self._disconnected.clear()
            # A clean disconnection discards the will.
            self._client.publish(self._availability_topic, OFFLINE, qos=1, retain=True)
        self._client.disconnect()
        if is_connected:
            self._disconnected.wait(_CLOSE_TIMEOUT_S)

    def _handle_connect(self, client: Any, _: Any, flags: Any, reason: Any, *args: Any) -> None:
        if reason == 0:
            client.subscribe([(topic, 1) for topic in self._subscriptions])
            self.connection_count += 1
            self.error = ""
        else:
            self.error = "refuses the connection; check the user name and password"

    def _handle_disconnect(self, *args: Any) -> None:
        self.error = self.error or _UNREACHABLE
        self._disconnected.set()

    def _handle_message(self, client: Any, _: Any, message: Any) -> None:
        try:
            # A retained command would be executed again at every reconnection.
            if not message.retain:
                self._on_message(message.topic, message.payload)
        except Exception:  # It would end the network thread.
            logger.exception("MQTT: a command failed")


def _configure_from_url(client: Any, url: str) -> None:
    try:
        parts = urlsplit(url)
        if parts.path.strip("/") or parts.query or parts.fragment or not parts.hostname:
            raise ValueError
        parts.hostname.encode("idna")  # Raises here, and not on the network thread.
        port = _DEFAULT_PORTS[parts.scheme]
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or "") or None)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.connect_async(parts.hostname, parts.port or port, _KEEPALIVE_S)
    except (KeyError, ValueError):
        raise SettingError(
            "ACTREC_MQTT_URL must be mqtt://[USER:PASSWORD@]HOST[:PORT] or mqtts://…, "
            f"without a topic; {ESCAPE_REMEDY}"
        ) from None
