from pathlib import Path

import pytest

from actrec_ros.errors import ActrecError
from actrec_ros.nodes.launching.launch_plan import build_node_specs

ROOT = Path(__file__).parents[2]
COLOR_MODEL = str(ROOT / "test/classification/version-1.actrec")


def build_nodes(**arguments):
    return {node.name: node for node in build_node_specs({k: str(v) for k, v in arguments.items()})}


def test_plan_defaults_to_four_respawning_nodes():
    specs = build_nodes()
    assert list(specs) == ["segmentation", "features", "classifier", "fall_alert"]
    assert all(node.respawn for node in specs.values())
    assert "alerts.replay" not in specs["fall_alert"].parameters


def test_recording_forces_replay_despite_params_file(demo_path):
    specs = build_nodes(recording=demo_path, params_file=ROOT / "config/actrec.yaml")
    assert specs["fall_alert"].parameters["alerts.replay"] is True
    assert not specs["player"].respawn


def test_use_sim_time_in_params_file_reaches_alert_node(tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    use_sim_time: true\n")
    assert (
        build_nodes(params_file=tmp_path / "p.yaml")["fall_alert"].parameters["use_sim_time"]
        is True
    )


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"depth": "/d"}, ["depth_pipeline"]),
        ({"depth": "/d", "params_file": ROOT / "config/actrec.yaml"}, ["depth_pipeline"]),
        ({"depth": "/d", "image": "/i"}, ["pipeline", "depth_pipeline"]),
        ({"depth": "/d", "image": "/i", "sensor": "Colour"}, ["pipeline"]),
    ],
)
def test_topic_arguments_imply_sensor(arguments, names):
    assert list(build_nodes(chained="True", alerts="no", **arguments)) == names


def test_model_applies_only_to_chain_of_its_sensor():
    specs = build_nodes(sensor="both", model=COLOR_MODEL)
    assert specs["features"].parameters["model"] == COLOR_MODEL
    assert specs["depth_features"].parameters["model"] == ""
    assert specs["depth_segmentation"].remappings["overlay"] == "depth_overlay"


def test_model_of_one_node_applies_to_whole_chain(tmp_path):
    (tmp_path / "p.yaml").write_text(f"classifier:\n  ros__parameters:\n    model: {COLOR_MODEL}\n")
    assert (
        build_nodes(params_file=tmp_path / "p.yaml")["features"].parameters["model"] == COLOR_MODEL
    )


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"sensor": "thermal"}, "color, depth, both"),
        ({"recording": "missing.mp4"}, "missing.mp4"),
        ({"recording": ROOT / "demo/fall.mp4", "sensor": "depth"}, "color images"),
        ({"recording": ROOT / "demo/fall.mp4", "rate": "fast"}, "rate:=fast"),
        ({"recording": ROOT / "demo/fall.mp4", "rate": "0"}, "rate is 0"),
        ({"model": ROOT / "LICENSE"}, "not an actrec model"),
        ({"model": COLOR_MODEL, "sensor": "depth"}, "is a color model"),
        ({"namespace": "living room"}, "room:= takes any text"),
        ({"image": "/camera/1"}, "image:=/camera/1"),
        ({"chained": "maybe"}, "true or false"),
        ({"detector": "yolo"}, "builtin, topic, none"),
        ({"camera": "0", "image": "/raw"}, "give only one"),
        ({"image": "rtsp://user:hunter2@127.0.0.1"}, "=rtsp://127.0.0.1: .* camera:= takes a URL"),
        ({"params_file": "missing.yaml"}, "missing.yaml"),
    ],
)
def test_invalid_argument_raises_error_naming_cause(arguments, expected_message):
    with pytest.raises(ActrecError, match=expected_message):
        build_nodes(**arguments)


@pytest.mark.parametrize(
    ("arguments", "expected_source"),
    [({"detector": "None"}, "none"), ({"detections": "/yolo/people"}, "topic")],
)
def test_detector_arguments_reach_segmentation(arguments, expected_source):
    node = build_nodes(**arguments)["segmentation"]
    assert node.parameters["detector.source"] == expected_source
    assert node.remappings.get("detections") == arguments.get("detections")


def test_camera_argument_is_live_and_reaches_only_segmentation():
    specs = build_nodes(camera="rtsp://user:hunter2@127.0.0.1/a")
    assert [name for name in specs if "camera.url" in specs[name].parameters] == ["segmentation"]
    assert not any("replay" in name for node in specs.values() for name in node.parameters)
    assert "hunter2" not in repr([node.build_command() for node in specs.values()])


def test_image_argument_overrides_camera_of_params_file(tmp_path):
    (tmp_path / "p.yaml").write_text("camera:\n  url: /dev/video0\n")
    node = build_nodes(params_file=tmp_path / "p.yaml", image="/raw")["segmentation"]
    assert "camera.url" not in node.parameters
