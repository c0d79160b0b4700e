"""A real Mosquitto on loopback, and a client that records what is published on it."""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from actrec_ros.alerts.mqtt.client import create_client

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
USER, PASSWORD = "actrec", "broker-secret"


class MqttBroker:
    """Requires a password. `url` is for ACTREC_MQTT_URL; with a topic appended, for Apprise."""

    def __init__(self, directory: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mqtt://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        passwords, self._config = directory / "mosquitto.passwords", directory / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, USER, PASSWORD], check=True)
        # `user root` stops a broker started by root from losing access to `directory`.
        self._config.write_text(
            f"user root\nlistener {self.port} 127.0.0.1\npassword_file {passwords}\nlog_dest none\n"
        )
        self.start()

    def start(self) -> None:
        """Start the broker without retained messages, and wait until it listens."""
        self._process = subprocess.Popen([str(MOSQUITTO), "-c", self._config])
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise RuntimeError(f"mosquitto exited with status {self._process.returncode}")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


class MqttObserver:
    """Subscribes to every topic, and again after a reconnection."""

    def __init__(self, broker: MqttBroker) -> None:
        self.messages: list[tuple[str, str]] = []
        self.subscribed = threading.Event()
        self._client = client = create_client()
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: self.subscribed.set()
        client.on_message = self._record_message
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        if not self.subscribed.wait(60):
            raise TimeoutError("the broker did not confirm the subscription within 60 s")

    def get_payloads(self, topic: str) -> list[str]:
        return [payload for name, payload in list(self.messages) if name == topic]

    def get_json(self, topic: str) -> list[Any]:
        return [json.loads(payload) for payload in self.get_payloads(topic) if payload]

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> None:
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish()

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _record_message(self, client: Any, _: Any, message: Any) -> None:
        self.messages.append((message.topic, message.payload.decode(errors="replace")))
