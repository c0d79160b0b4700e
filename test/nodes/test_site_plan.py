import re
from pathlib import Path

import pytest

from actrec_ros.errors import SettingError
from actrec_ros.nodes.launching.site_plan import build_site_plan
from actrec_ros.settings.files import load_settings

EXAMPLE_PATH = Path(__file__).parents[2] / "examples/site.yaml"
SITE = """\
/**:
  ros__parameters:
    alerts.confirm_after_s: 3
/hall/**:
  ros__parameters:
    camera.url: rtsp://user:hunter2@127.0.0.1/hall
/kitchen/**:
  ros__parameters:
    camera.url: rtsp://user:hunter2@127.0.0.1/kitchen
    alerts.confirm_after_s: 30
/lounge/**:
"""


def write_site(tmp_path, text):
    (tmp_path / "site.yaml").write_text(text)
    return str(tmp_path / "site.yaml")


def test_example_site_has_a_chain_per_room_and_one_alert_node(monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "hunter2")
    (*chains, alert_node), errors = build_site_plan(str(EXAMPLE_PATH))
    assert not errors
    assert [(node.namespace, node.name, node.parameters["room"]) for node in chains] == [
        ("/kitchen", "pipeline", "kitchen"),
        ("/room_12", "pipeline", "Room 12"),
        ("/bathroom", "depth_pipeline", "bathroom"),
    ]
    assert ["zones.rest" in node.parameters for node in chains] == [False, True, False]
    assert alert_node.parameters["alerts.rooms"] == "kitchen, Room 12, bathroom"
    assert alert_node.parameters["params_file"] == str(EXAMPLE_PATH.resolve())
    assert "/room_12/activity" in alert_node.parameters["alerts.topics"].split()
    assert "alerts.confirm_after_s" not in alert_node.parameters


def test_password_is_passed_only_in_environment_of_its_node(tmp_path):
    nodes = build_site_plan(write_site(tmp_path, SITE)).nodes
    assert [list(node.environment.values()) for node in nodes] == [["hunter2"]] * 2 + [[]] * 2
    assert "hunter2" not in repr([(node, node.build_command()) for node in nodes])


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("after_s: 30", "after: 30", "line 10: unknown parameter .*did you mean"),
        ("after_s: 30", "after_s: soon", "line 10: alerts.confirm_after_s is 'soon'"),
        ("    alerts.confirm_after_s: 30", "\talerts.confirm_after_s: 30", "line 10: not valid"),
        ("after_s: 30", 'after_s: "30', "not valid YAML"),
        ("after_s: 30", "after_s 30", "not valid YAML"),
        ("/kitchen/**:", "/kitchen/**", "not valid YAML"),
        ("/kitchen/**:", "kitchen:", r"write /kitchen/\*\*"),
        ("alerts.confirm_after_s: 30", "model: missing.actrec", "missing.actrec"),
        ("alerts.confirm_after_s: 30", "camera.sensor: depth", "colour camera"),
        ("hunter2@127.0.0.1/kitchen", "${UNSET_VARIABLE}@127.0.0.1", "UNSET_VARIABLE"),
        ("rtsp://user:hunter2@127.0.0.1/kitchen", "user:hunter2@127.0.0.1", "starts with rtsp"),
    ],
)
def test_error_in_one_room_is_named_and_stops_no_other(tmp_path, old, new, expected_message):
    path = write_site(tmp_path, SITE.replace(old, new))
    (*chains, alert_node), (error,) = build_site_plan(path)
    assert [node.namespace for node in chains] == ["/hall", "/lounge"]
    assert error.startswith("the room kitchen is not started: ")
    assert re.search(expected_message, error)
    assert "hunter2" not in error
    assert "kitchen" in alert_node.parameters["alerts.rooms"]
    assert load_settings(path, namespace="hall").alerts.confirm_after_s == 3


def test_room_name_with_comma_stays_one_room(tmp_path):
    text = SITE.replace("alerts.confirm_after_s: 30", "room: Flat 2, kitchen")
    nodes = build_site_plan(write_site(tmp_path, text)).nodes
    assert nodes[1].parameters["room"] == "Flat 2 kitchen"
    assert nodes[-1].parameters["alerts.rooms"] == "hall, Flat 2 kitchen, lounge"


def test_room_with_invalid_namespace_is_expected_without_a_topic(tmp_path):
    plan = build_site_plan(write_site(tmp_path, SITE.replace("/kitchen/**", "/12/**")))
    assert "the room 12 is not started" in plan.errors[0]
    assert plan.nodes[-1].parameters["alerts.rooms"] == "hall, 12, lounge"
    assert plan.nodes[-1].parameters["alerts.topics"] == "/hall/activity /lounge/activity"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [(SITE.replace("after_s: 3\n", "after: 3\n"), "line 3"), ("room: hall", "has no room")],
)
def test_error_outside_rooms_stops_the_site(tmp_path, text, expected_message):
    with pytest.raises(SettingError, match=expected_message):
        build_site_plan(write_site(tmp_path, text))
