import json
import re
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from actrec_ros.alerts.delivery.notifications import Notification, NotificationType
from actrec_ros.alerts.delivery.recipients import Recipient
from actrec_ros.alerts.mqtt import bridge as bridge_module
from actrec_ros.alerts.mqtt.topics import Topics, format_id
from actrec_ros.settings.mqtt import MqttSettings

STATE_TOPIC, EVENTS_TOPIC = "actrec/rooms/hall/state", "actrec/events"
AVAILABILITY_TOPIC = Topics("actrec", "/fall_alert").availability


@pytest.fixture
def start_bridge(harness, wait_until):
    """Returns a function that starts a bridge, and returns one that ticks it until a condition."""

    def start(url):
        bridge = bridge_module.start_mqtt_bridge(
            harness.manager, MqttSettings(), url, "/fall_alert"
        )
        stack.enter_context(closing(bridge))
        return lambda condition: wait_until(lambda: bridge.tick() or condition())

    with ExitStack() as stack:
        yield start


def get_last_state(observer, topic=STATE_TOPIC):
    return (observer.get_json(topic) or [{}])[-1]


def get_configurations(observer):
    messages = {t: p for t, p in list(observer.messages) if t.startswith("homeassistant/")}
    return {topic: json.loads(payload) for topic, payload in messages.items() if payload}


def render_entities(observer):
    """Return each discovered sensor's value, from its own template and the last message."""
    jinja2 = pytest.importorskip("jinja2")
    return {
        config["name"]: jinja2.Template(config["value_template"]).render(value_json=state)
        for config in get_configurations(observer).values()
        if (state := get_last_state(observer, config.get("state_topic")))
    }


def test_home_assistant_entities_follow_fall_and_button_acknowledges(
    harness, mqtt_broker, mqtt_observer, start_bridge
):
    harness.start().run_for(1, harness.make_report())
    tick_until = start_bridge(mqtt_broker.url)

    def wait_for_entities(*values):
        expected = dict(zip(("Monitoring", "Occupancy", "Activity", "Fall"), values, strict=True))
        tick_until(lambda: render_entities(mqtt_observer) == expected)

    wait_for_entities("ON", "OFF", "nobody", "OFF")
    incident = harness.create_confirmed_fall(activity="lying")
    wait_for_entities("ON", "ON", "lying", "ON")
    configurations = get_configurations(mqtt_observer)
    for topic, config in configurations.items():
        assert re.fullmatch(r"homeassistant/(binary_sensor|sensor|button)/[\w-]+/config", topic)
        assert mqtt_observer.get_payloads(config["availability_topic"])[-1] == "online"
    assert len({config["unique_id"] for config in configurations.values()}) == 5

    button = configurations["homeassistant/button/actrec_hall_acknowledge/config"]
    mqtt_observer.publish(button["command_topic"], button["payload_press"])
    tick_until(lambda: len(mqtt_observer.get_json(EVENTS_TOPIC)) == 2)
    assert not incident.is_open
    assert get_last_state(mqtt_observer)["fall"], "the person is still on the floor"
    events = mqtt_observer.get_json(EVENTS_TOPIC)
    assert [(e["incident"], e["room"], e["status"], e["title"]) for e in events] == [
        (incident.id, "hall", "confirmed", "Fall in hall"),
        (incident.id, "hall", "acknowledged", "Answered: Fall in hall"),
    ]
    harness.run_for(1, harness.make_up_report(activity="walking"))
    wait_for_entities("ON", "ON", "walking", "OFF")
    harness.run_for(5, harness.make_report(monitoring="CANNOT_SEE"))
    wait_for_entities("OFF", "None", "unknown", "OFF")


def test_retained_and_malformed_commands_acknowledge_nothing(
    harness, mqtt_broker, mqtt_observer, start_bridge
):
    hall = harness.start().create_confirmed_fall()
    bath = harness.create_confirmed_fall("second", room="bath", source="/bath")
    mqtt_observer.publish("actrec/rooms/hall/acknowledge", "PRESS", retain=True)
    tick_until = start_bridge(mqtt_broker.url)
    tick_until(lambda: get_last_state(mqtt_observer))
    for topic in ("actrec/acknowledge", "actrec/rooms/hall/acknowledge"):
        for payload in ("", " ", "OFF", "{", '{"incident": 5}', b"\xff", "x" * 5000):
            mqtt_observer.publish(topic, payload)
    mqtt_observer.publish("actrec/acknowledge", json.dumps({"incident": bath.id, "by": "Ann"}))
    tick_until(lambda: not bath.is_open)
    assert (hall.is_open, bath.acknowledged_by) == (True, "Ann")


def test_broker_restart_restores_discovery_and_missed_events(
    harness, mqtt_broker, mqtt_observer, start_bridge, monkeypatch, wait_until
):
    monkeypatch.setattr(bridge_module, "_CONNECTION_TIMEOUT_S", 0)
    harness.start().run_for(1, harness.make_report())
    tick_until = start_bridge(mqtt_broker.url)
    tick_until(lambda: mqtt_observer.get_payloads(AVAILABILITY_TOPIC))
    mqtt_observer.subscribed.clear()
    mqtt_broker.close()
    tick_until(lambda: "cannot be reached" in str(harness.manager.get_overview().problems))
    mqtt_observer.messages.clear()
    harness.manager.acknowledge(harness.create_confirmed_fall().id)
    mqtt_broker.start()
    wait_until(mqtt_observer.subscribed.is_set)
    tick_until(lambda: len(mqtt_observer.get_json(EVENTS_TOPIC)) == 2)
    assert len(get_configurations(mqtt_observer)) == 5
    assert "MQTT" not in str(harness.manager.get_overview().problems)


@pytest.mark.parametrize("exit_call", ["os._exit(0)", "connection.close(); os._exit(0)"])
def test_availability_is_offline_after_crash_or_exit(
    mqtt_broker, mqtt_observer, wait_until, exit_call
):
    program = (
        "import os, sys, time\nfrom actrec_ros.alerts.mqtt.client import BrokerConnection\n"
        "connection = BrokerConnection(sys.argv[1], 'availability', ['commands'], print)\n"
        f"while connection.error: time.sleep(0.01)\n{exit_call}"
    )
    subprocess.run([sys.executable, "-c", program, mqtt_broker.url], check=True, timeout=60)
    assert wait_until(lambda: mqtt_observer.get_payloads("availability")) == ["offline"]


def test_wrong_password_is_reported_without_secrets(
    harness, mqtt_broker, start_bridge, monkeypatch, caplog
):
    monkeypatch.setattr(bridge_module, "_CONNECTION_TIMEOUT_S", 0)
    harness.start()
    tick_until = start_bridge(mqtt_broker.url.replace("secret", "secret2"))
    tick_until(lambda: "user name and password" in str(harness.manager.get_overview().problems))
    assert "secret" not in caplog.text.replace("without_secrets", "")


@pytest.mark.parametrize(
    ("url", "prefix", "problem"),
    [
        ("127.0.0.1", "actrec", "ACTREC_MQTT_URL must be"),
        ("mqtt://user:a#secret@127.0.0.1", "actrec", "%23"),
        ("mqtt://127.0.0.1/topic", "actrec", "without a topic"),
        ("mqtt://127.0.0.1:9", "home/#", "mqtt.topic_prefix"),
    ],
)
def test_invalid_configuration_is_reported_and_not_fatal(harness, url, prefix, problem):
    pytest.importorskip("paho.mqtt")
    manager = harness.start().manager
    assert bridge_module.start_mqtt_bridge(manager, MqttSettings(prefix), url, "") is None
    assert problem in str(manager.get_overview().problems)
    assert "secret" not in str(manager.get_overview().problems)


def test_replay_does_not_connect(harness, mqtt_broker):
    manager = harness.start(replay=True).manager
    assert bridge_module.start_mqtt_bridge(manager, MqttSettings(), mqtt_broker.url, "") is None


def test_room_ids_are_valid_and_distinct():
    names = ["", "a b", "a/b", "a_b", "a+b", "#", "Küche", "寝室", "浴室", "x" * 99, "x" * 100]
    ids = set(map(format_id, names))
    assert len(ids) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]+", each) for each in ids)


def test_mqtt_recipient_receives_text_and_json(servers, mqtt_broker, mqtt_observer, wait_until):
    notification = Notification(
        "id", NotificationType.ALERT, "Fall", "Text", fields={"room": "hall"}
    )
    refused_url = mqtt_broker.url.replace("secret", "wrong") + "/falls?rto=0.5"
    assert not Recipient(refused_url, "", 1).send_notification(notification)
    assert Recipient(f"{mqtt_broker.url}/falls", "", 1).send_notification(notification)
    assert wait_until(lambda: mqtt_observer.get_json("falls/json")) == [
        {"title": "Fall", "message": "Text", "type": "failure", "room": "hall"}
    ]
    assert mqtt_observer.get_payloads("falls") == ["Fall\r\nText"]
