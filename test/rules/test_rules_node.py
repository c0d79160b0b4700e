import re
import urllib.request

import pytest

pytest.importorskip("rclpy", reason="no ROS 2: run scripts/test")

from actrec_ros.msg import ActivityState, FallAlert

from actrec_ros.nodes import qos
from actrec_ros.settings.files import read_values

PARAMETER_FILE = """
/**:
  ros__parameters:
    rules:
      out_of_bed: {zone: bed, absent: true, duration_s: 1}
      call_for_help: {activity: help, duration_s: 1}
/bedroom/**:
  ros__parameters:
    zones.named: "bed: 0,0 1,0 1,1"
    history.enabled: true
"""


def test_rules_raise_and_end_incidents_by_room(graph, tmp_path):
    (tmp_path / "site.yaml").write_text(PARAMETER_FILE)
    parameters = {
        **read_values(tmp_path / "site.yaml", node="/fall_alert"),  # As the launch files do.
        "params_file": str(tmp_path / "site.yaml"),
        "alerts.topics": "/bedroom/activity /hall/activity",
        "alerts.page_port": 0,
    }
    node = graph.start_node("fall_alert", parameters)
    alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
    bedroom, hall = (
        graph.create_publisher(ActivityState, f"/{room}/activity") for room in ("bedroom", "hall")
    )

    def publish_until(bedroom_state, status, expected_rooms):
        def step():
            bedroom.publish(bedroom_state)
            hall.publish(ActivityState(track_id=1, activity="help", posture="upright"))
            graph.spin_for(0.1)
            return sorted(a.room for a in alerts if a.status == status) == expected_rooms

        graph.wait_until(step)

    publish_until(ActivityState(), FallAlert.CONFIRMED, ["bedroom", "hall"])
    in_bed = ActivityState(track_id=1, posture="lying", zone="bed")
    publish_until(in_bed, FallAlert.RECOVERED, ["bedroom"])
    url = re.search(r"page is at (\S+)", node.output)[1]
    page = urllib.request.urlopen(url).read().decode()
    assert "Out of bed in bedroom" in page
    assert "Call for help in hall" in page
    assert "Out of bed in hall" not in page
    assert "report?room=bedroom" in urllib.request.urlopen(f"{url}rooms").read().decode()
