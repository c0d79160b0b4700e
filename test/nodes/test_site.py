"""A site with a real RTSP server, a webhook and a real MQTT broker, all on loopback."""

import contextlib
import re
import urllib.request
from pathlib import Path

import pytest
from actrec_ros.msg import ActivityState
from rcl_interfaces.srv import GetParameters

from actrec_ros.nodes.launching.site_plan import build_site_plan
from benchmarks.alert_servers import Webhook
from benchmarks.live.camera import select_frame_states
from benchmarks.live.rtsp import PASSWORD, RtspServer, is_rtsp_server_installed
from benchmarks.writers import write_video

SITE = """\
/**:
  ros__parameters:
    alerts: {{page_port: 0, lost_after_s: 2, restored_after_s: 0.5, report_within_s: 10}}
/kitchen/**:
  ros__parameters:
    camera.url: '{url}'
    alerts.confirm_after_s: 1
/hall/**:
  ros__parameters:
    camera.url: {wrong_url}
/den/**:
  ros__parameters:
    camera.uri: typo
"""


@pytest.fixture
def rtsp_server(tmp_path, fall_frames):
    if not is_rtsp_server_installed():
        pytest.skip("gir1.2-gst-rtsp-server-1.0 and python3-gi are not installed")
    # The empty room and the entrance, then the last steps and the fall.
    images = [frame.image for frame in fall_frames]
    clip = write_video(tmp_path / "fall", images[:15] + images[150:], 15)
    with contextlib.closing(RtspServer({"fall": clip, "hall": clip})) as server:
        yield server


def test_site_survives_camera_faults_and_delivers_each_fall(
    graph, tmp_path, rtsp_server, mqtt_broker, mqtt_observer
):
    url, wrong_url = rtsp_server.get_url("fall"), rtsp_server.get_url("hall", "s3cr3t")
    (tmp_path / "site.yaml").write_text(SITE.format(url=url, wrong_url=wrong_url))
    states = graph.collect_messages(ActivityState, "kitchen/activity")

    def wait_for_title(start, room="kitchen"):
        start_index = len(webhook.received) if room == "kitchen" else 0
        return graph.wait_until(
            lambda: [
                message
                for message in webhook.received[start_index:]
                if message.title.lower().startswith(start) and room in message.title
            ]
        )[0]

    def get_event_statuses(incident_id):
        events = mqtt_observer.get_json("actrec/events")
        return [event["status"] for event in events if event.get("incident") == incident_id]

    with contextlib.closing(Webhook()) as webhook:
        environment = {"ACTREC_NOTIFY": webhook.url, "ACTREC_MQTT_URL": mqtt_broker.url}
        plan = build_site_plan(str(tmp_path / "site.yaml"))
        kitchen, hall, alert_node = (graph.start_spec(node, environment) for node in plan.nodes)

        first_id = wait_for_title("fall").raw["incident"]
        graph.wait_until(lambda: "confirmed" in get_event_statuses(first_id))
        mqtt_observer.publish("actrec/acknowledge", first_id)
        graph.wait_until(lambda: "acknowledged" in get_event_statuses(first_id))

        rtsp_server.stall()
        wait_for_title("monitoring lost")
        graph.wait_until(lambda: "timed out" in kitchen.output)
        rtsp_server.close()
        graph.wait_until(lambda: "Connection refused" in kitchen.output)
        rtsp_server.start()
        wait_for_title("monitoring restored")
        assert wait_for_title("fall").raw["incident"] != first_id
        for room in ("hall", "den"):
            wait_for_title("monitoring lost", room)

    assert "refuses the user name or password" in hall.output
    assert select_frame_states(states)
    assert not any(state.replay for state in states)
    assert not [name for name, _ in graph.node.get_topic_names_and_types() if "image" in name]
    parameters = graph.call_service(
        GetParameters, "kitchen/pipeline/get_parameters", names=["camera.url"]
    )
    assert parameters.values[0].string_value == f"rtsp://127.0.0.1:{rtsp_server.port}/fall"
    page_url = re.search(r"http://127\.0\.0\.1:\d+", alert_node.output)[0]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page_url) as page:
        outputs = [page.read(), repr((states[-1], webhook.received, plan.errors)).encode()]
    outputs += [Path(f"/proc/{each.pid}/cmdline").read_bytes() for each in graph.processes]
    outputs += [path.read_bytes() for path in graph.output_directory.rglob("*") if path.is_file()]
    assert not [output for output in outputs if PASSWORD[:4].encode() in output]
    assert kitchen.stop() == 0
