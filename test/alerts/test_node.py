import re
import signal
import time
import urllib.request

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="no ROS 2: run scripts/test")

import rclpy
from actrec_ros.msg import ActivityState, FallAlert
from actrec_ros.msg import Scene as SceneMessage
from actrec_ros.srv import Acknowledge
from rcl_interfaces.srv import GetParameters, ListParameters

from actrec_ros.data import BoundingBox, FrameInfo, PersonCrop, Scene, Sensor, Track
from actrec_ros.messages import Origin
from actrec_ros.nodes import qos
from actrec_ros.nodes.conversions import scene_to_message

FAST_PARAMETERS = {"alerts.confirm_after_s": 0.5, "alerts.page_port": 0}


def make_fallen_state(room="hall"):
    return ActivityState(room=room, track_id=1, posture="lying", fall_id=f"fall in {room}")


def publish_until(graph, publisher, message, condition):
    """Repeat `message`: the first may be published before the subscriber has matched."""
    return graph.wait_until(
        lambda: publisher.publish(message) or graph.spin_for(0.05) or condition()
    )


def test_node_serves_several_rooms_and_acknowledges_by_service_command_and_page(
    graph, mail, webhook
):
    parameters = {**FAST_PARAMETERS, "alerts.topics": "/bath/activity /attic/activity"}
    node = graph.start_node(
        "fall_alert", parameters, env={"ACTREC_NOTIFY": f"{mail.url} {webhook.url}"}
    )
    for count, room in enumerate(["hall", "bath", "attic"], 1):
        states = graph.create_publisher(
            ActivityState, "activity" if count == 1 else f"/{room}/activity"
        )
        publish_until(
            graph,
            states,
            make_fallen_state(room),
            lambda count=count: len(webhook.received) >= count,
        )
    graph.wait_until(lambda: len(mail.received) >= 3)
    assert mail.titles == webhook.titles == ["Fall in hall", "Fall in bath", "Fall in attic"]

    alerts = graph.collect_messages(
        FallAlert, "fall_alert", qos.ALERTS
    )  # A late-joining subscriber.
    graph.wait_until(lambda: len(alerts) == 6)
    ids = {alert.room: alert.incident_id for alert in alerts if alert.open}
    assert not graph.call_service(Acknowledge, "acknowledge").success
    assert graph.call_service(Acknowledge, "acknowledge", incident_id=ids["hall"], by="Ann").success
    graph.start_process(["actrec", "alerts", "ack", ids["bath"], "--by", "Bob"])
    graph.wait_until(lambda: len(alerts) == 8)
    url = re.search(r"page is at (\S+)", node.output)[1]
    key = re.search('name="key" value="(.*?)"', urllib.request.urlopen(url).read().decode())[1]
    urllib.request.urlopen(f"{url}acknowledge", f"incident={ids['attic']}&key={key}".encode())
    graph.wait_until(lambda: len(alerts) == 9)
    assert [(a.room, a.status, a.open, a.acknowledged_by) for a in alerts[6:]] == [
        (room, FallAlert.ACKNOWLEDGED, False, by)
        for room, by in zip(ids, ["Ann", "Bob", ""], strict=True)
    ]

    assert graph.node.count_subscribers("scene") == 0
    names = graph.call_service(ListParameters, "fall_alert/list_parameters").result.names
    values = graph.call_service(GetParameters, "fall_alert/get_parameters", names=names).values
    assert not re.search("secret|carer@", repr(values) + node.output)


def test_upstream_timeout_notifies_lost_and_restored(graph, webhook):
    parameters = {**FAST_PARAMETERS, "alerts.lost_after_s": 1.0, "alerts.restored_after_s": 0.5}
    graph.start_node("fall_alert", parameters, env={"ACTREC_NOTIFY": webhook.url})
    states = graph.create_publisher(ActivityState, "activity")
    alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    publish_until(graph, states, make_fallen_state(), lambda: alerts)
    graph.wait_until(lambda: len(webhook.received) == 2)
    publish_until(graph, states, ActivityState(room="hall"), lambda: len(webhook.received) == 3)
    assert webhook.titles == [
        "Fall in hall",
        "Monitoring lost in hall",
        "Monitoring restored in hall",
    ]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_during_delivery_exits_cleanly_and_resends_after_restart(
    graph, webhook, signal_number
):
    env = {"ACTREC_NOTIFY": webhook.url}
    webhook.delay_s = 600
    node = graph.start_node("fall_alert", FAST_PARAMETERS, env=env)
    publish_until(
        graph,
        graph.create_publisher(ActivityState, "activity"),
        make_fallen_state(),
        lambda: webhook.attempts,
    )
    node.send_signal(signal_number)
    assert node.wait(20) == 0  # Well before the attempt would time out.
    webhook.delay_s = 0
    restarted = graph.start_node("fall_alert", FAST_PARAMETERS, env=env)
    assert graph.wait_until(lambda: webhook.titles) == ["Fall in hall"]
    assert restarted.stop(signal_number) == 0
    assert "Traceback" not in node.output + restarted.output


def test_simulated_time_enables_replay_and_confirms_without_clock(graph, webhook):
    parameters = {**FAST_PARAMETERS, "use_sim_time": True}
    node = graph.start_node("fall_alert", parameters, env={"ACTREC_NOTIFY": webhook.url})
    alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    publish_until(
        graph,
        graph.create_publisher(ActivityState, "activity"),
        make_fallen_state(),
        lambda: len(alerts) == 2,
    )
    assert node.stop() == 0
    assert (alerts[1].status, alerts[1].replay) == (FallAlert.CONFIRMED, True)
    assert webhook.attempts == 0
    assert not (graph.output_directory / "actrec").exists()


def test_silhouette_is_attached_when_configured(graph, mail):
    parameters = {**FAST_PARAMETERS, "alerts.picture": "silhouette"}
    graph.start_node("fall_alert", parameters, env={"ACTREC_NOTIFY": mail.url})
    mask = np.zeros((30, 60), np.uint8)
    mask[10:20, 10:50] = 255
    person = PersonCrop(
        Track(1, BoundingBox(20, 20, 80, 20)), mask // 2 + 50, mask, (0, 0, 120, 60)
    )
    scene = Scene(FrameInfo(0, 0.0, Sensor.COLOR, (640, 480)), (person,))
    crops, states = (
        graph.create_publisher(SceneMessage, "scene"),
        graph.create_publisher(ActivityState, "activity"),
    )
    state = make_fallen_state()
    state.source = "/image"
    message = scene_to_message(scene, Origin("hall", "/image", ""), 1)
    publish_until(graph, states, state, lambda: crops.publish(message) or mail.received)
    (attachment,) = mail.received[0].raw.iter_attachments()
    image = cv2.imdecode(np.frombuffer(attachment.get_content(), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert (image[80, 160], image[0, 0]) == (0, 255)


def test_invalid_topic_name_exits_with_error_message(graph):
    node = graph.start_node("fall_alert", {"alerts.topics": "/living-room/activity"})
    assert node.wait(90) == 1
    assert "alerts.topics" in node.output
    assert "Traceback" not in node.output


def test_injected_kills_and_server_faults_lose_no_alert(graph, servers):
    from benchmarks.alert_faults import inject_faults

    result = inject_faults(graph, incident_count=21, seed=0)
    assert (result.kill_count, result.lost_count, result.split_count) == (3, 0, 0)


def test_room_section_applies_and_late_node_receives_retained_fall(graph, tmp_path):
    params_file = tmp_path / "rooms.yaml"
    params_file.write_text("/slow/**:\n  ros__parameters:\n    alerts.confirm_after_s: 120")
    retained = graph.create_publisher(ActivityState, "activity/falls", qos.RETAINED_FALLS, 0)
    ended = make_fallen_state("earlier")
    ended.track_ended = True
    retained.publish(ended)
    parameters = {"alerts.topics": "/slow/activity", "params_file": str(params_file)}
    graph.start_node("fall_alert", FAST_PARAMETERS | parameters)
    alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    slow = graph.create_publisher(ActivityState, "/slow/activity")
    publish_until(graph, slow, make_fallen_state("slow"), lambda: len(alerts) == 3)
    states = graph.create_publisher(ActivityState, "activity")
    publish_until(graph, states, make_fallen_state(), lambda: len(alerts) >= 5)
    assert sorted(alert.room for alert in alerts if alert.open) == ["earlier", "hall"]


def test_unmarked_states_from_a_bag_player_contact_nobody(graph, webhook):
    player = rclpy.create_node("rosbag2_player", context=graph.context)
    states = player.create_publisher(ActivityState, "activity", qos.ACTIVITY)
    node = graph.start_node("fall_alert", FAST_PARAMETERS, env={"ACTREC_NOTIFY": webhook.url})
    alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    state = make_fallen_state()
    state.header.stamp.sec = int(time.time()) - 3600
    publish_until(graph, states, state, lambda: len(alerts) == 2)
    player.destroy_node()
    assert node.stop() == 0
    assert (alerts[1].open, alerts[1].replay) == (True, True)
    assert not any("Fall" in title for title in webhook.titles)
