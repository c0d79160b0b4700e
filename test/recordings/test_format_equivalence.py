"""One recording gives the same falls in every format."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from actrec_ros.cli.main import main
from actrec_ros.data import Frame, Monitoring
from actrec_ros.pipeline import Pipeline
from actrec_ros.recordings import open_recording
from actrec_ros.recordings.decoding import decode_image

DEMO = Path(__file__).parents[2] / "demo/fall.mp4"


@pytest.fixture
def run_json(capsys):
    def run_json(*arguments):
        assert main(["run", *map(str, arguments), "--json"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run_json


def list_falls(lines):
    return [(line["status"], line["time"]) for line in lines if line["event"] == "fall"]


def test_run_gives_same_falls_for_video_sequence_and_bags(
    tmp_path, data_dir, run_json, write_sequence, write_bag
):
    video = data_dir / "urfall/colour/fall-01-cam0.mp4"
    images = [frame.image for frame in open_recording(video)]
    expected = run_json(video)
    assert [status for status, _ in list_falls(expected)] == ["detected", "confirmed"]
    assert run_json(write_sequence(tmp_path / "directory", images), "--fps", 30) == expected
    for storage in ("mcap", "sqlite3"):
        raw, png, jpeg = (
            write_bag(tmp_path / f"{storage}{n}", {topic: images}, storage, fps=30)
            for n, topic in enumerate(["/cam/image", "/cam/compressed", "/jpeg/compressed"])
        )
        assert run_json(raw) == run_json(png) == expected
        assert list_falls(run_json(jpeg)) == [
            (s, pytest.approx(t, abs=0.2)) for s, t in list_falls(expected)
        ]


def test_run_uses_arrival_times_for_unstamped_bag(tmp_path, run_json, write_bag):
    demo = open_recording(DEMO)
    topics = {"/cam/image": [frame.image for frame in demo]}
    events = list_falls(run_json(write_bag(tmp_path / "bag", topics, fps=demo.fps, stamped=False)))
    assert events[0] == ("detected", pytest.approx(list_falls(run_json(DEMO))[0][1], abs=0.3))


def test_run_keeps_alert_after_resolution_change(tmp_path, run_json, write_sequence, caplog):
    demo, (_, fall_time_s) = open_recording(DEMO), list_falls(run_json(DEMO))[0]
    images = [
        cv2.pyrDown(frame.image) if frame.stamp_ns / 1e9 > fall_time_s + 0.5 else frame.image
        for frame in demo
    ]
    directory = write_sequence(tmp_path / "directory", images)
    events = list_falls(run_json(directory, "--fps", demo.fps, "--overlay", tmp_path / "seen.mp4"))
    assert [status for status, _ in events] == ["detected", "confirmed"]
    assert caplog.text.count("resetting the background model") == 1
    assert open_recording(tmp_path / "seen.mp4").frame_count == len(images)


@pytest.mark.parametrize(("fps", "warned"), [(3, True), (5, False)])
def test_run_warns_of_low_frame_rate(
    tmp_path, run_json, color_images, write_sequence, caplog, fps, warned
):
    run_json(write_sequence(tmp_path / "directory", color_images), "--fps", fps)
    assert ("falls may be missed" in caplog.text) == warned


def test_pipeline_ignores_flickering_invalid_depth():
    rng = np.random.default_rng(0)
    below_horizon = np.maximum(np.arange(240) - 60, 1)[:, None] / 290
    room = np.minimum(1.6 / below_horizon, 5) * np.ones(320)
    pipeline, states = Pipeline(), []
    for index in range(90):
        meters = (room + rng.normal(0, 0.005, room.shape)).astype("<f4")
        is_hole = rng.random(room.shape) < (1 if index == 45 else 0.2)
        meters[is_hole] = rng.choice([np.nan, np.inf, -np.inf, 0], is_hole.sum())
        message = SimpleNamespace(
            width=320, height=240, step=1280, encoding="32FC1", is_bigendian=0, data=meters.data
        )
        states += pipeline.process(Frame(decode_image(message), index * 10**9 // 15)).states
    assert {state.track.id for state in states} == {0}
    assert np.isfinite([state.confidence for state in states]).all()
    assert states[-1].moment.monitoring is Monitoring.OK


def test_run_selects_bag_sensor_from_parameters(tmp_path, run_json, color_images, write_bag):
    depth = [np.full((24, 32), 2000, np.uint16)] * 5
    bag = write_bag(tmp_path / "bag", {"/color/image": color_images, "/depth/image": depth})
    for sensor, frames in [("color", 12), ("depth", 5)]:
        (tmp_path / "my.yaml").write_text(f"camera.sensor: {sensor}")
        assert (
            run_json(bag / "metadata.yaml", "--params", tmp_path / "my.yaml")[-1]["frames"]
            == frames
        )
