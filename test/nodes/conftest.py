import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from actrec_ros.cli.main import main
from actrec_ros.data import Frame
from actrec_ros.recordings import open_recording

DEMO_PATH = Path(__file__).parents[2] / "demo/fall.mp4"


class RosModule(pytest.Module):
    def collect(self):
        if find_spec("rclpy") is None:
            pytest.skip("there is no ROS 2 in this shell: run scripts/test")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return RosModule.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def demo_path():
    return DEMO_PATH


@pytest.fixture(scope="session")
def fall_frames():
    """The demo's frames at 15 Hz, downscaled: someone walks in, falls and stays down."""
    return [
        replace(frame, image=cv2.resize(frame.image, (320, 240), interpolation=cv2.INTER_AREA))
        for frame in open_recording(DEMO_PATH)
    ]


@pytest.fixture(scope="session")
def rendered_fall(data_dir):
    """One simulated fall as each sensor sees it, at 15 Hz."""
    from simulation.scenes import field_case

    scene = field_case("fall", 0)
    scene = replace(scene, duration_s=min(scene.duration_s, scene.falls[0].landing + 3))
    return {
        sensor: [
            Frame(frame.image.copy(), round(index * 1e9 / 15))
            for index, frame in enumerate(scene.render(sensor, 15))
        ]
        for sensor in ("color", "depth")
    }


@pytest.fixture
def states(graph):
    from actrec_ros.msg import ActivityState

    return graph.collect_messages(ActivityState, "activity")


@pytest.fixture
def alerts(graph):
    from actrec_ros.msg import FallAlert

    from actrec_ros.nodes.qos import ALERTS

    return graph.collect_messages(FallAlert, "fall_alert", ALERTS)


@pytest.fixture
def get_diagnostics(graph):
    """A function that returns a node's latest diagnostics: its message and values in one dict."""
    from diagnostic_msgs.msg import DiagnosticArray

    reports = graph.collect_messages(DiagnosticArray, "/diagnostics")

    def get_diagnostics(node):
        statuses = (status for report in reversed(reports) for status in report.status)
        status = next((each for each in statuses if each.name == f"actrec: /{node}"), None)
        values = {pair.key: pair.value for pair in status.values} if status else {}
        return {"message": status.message if status else "", **values}

    return get_diagnostics


@pytest.fixture
def run_offline(capsys):
    """A function that returns `actrec run`'s states in the format of `extract_labels`."""

    def run_offline(*arguments):
        assert main(["run", *map(str, arguments), "--json"]) == 0
        lines = map(json.loads, capsys.readouterr().out.splitlines())
        return [
            (line["track"], line["activity"], line["view"], line["box"])
            for line in lines
            if line["event"] == "state" and line["track"]
        ]

    return run_offline


@pytest.fixture(scope="session")
def extract_labels():
    def extract_labels(states):
        return [
            (
                s.track_id,
                s.activity,
                s.view,
                [s.box.x_offset, s.box.y_offset, s.box.width, s.box.height],
            )
            for s in states
            if s.track_id
        ]

    return extract_labels


@pytest.fixture(scope="session")
def make_empty_room():
    """A function that renders an empty room with sensor noise."""
    rng = np.random.default_rng(0)

    def make_empty_room(width=160, height=120):
        wall = np.linspace(60, 180, width)[None, :, None] + np.zeros((height, 1, 3))
        return wall.astype(np.uint8) + rng.integers(0, 3, wall.shape, np.uint8)

    return make_empty_room
