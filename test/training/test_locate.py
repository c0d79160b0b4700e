"""`actrec locate`, with models that `actrec train` made."""

import json

import numpy as np
import pytest

from actrec_ros.cli.main import main

ORDER = ["kick", "wave", "bow"]


@pytest.fixture(scope="module")
def get_model(write_dataset, tmp_path_factory):
    data, directory = write_dataset(depth=True), tmp_path_factory.mktemp("models")

    def train_once(*options):
        path = directory / "_".join(["model", *options])
        if not path.exists():
            arguments = [
                "train",
                str(data),
                "-o",
                str(path),
                "--fps",
                "15",
                "--jobs",
                "1",
                *options,
            ]
            assert main(arguments) == 0
        return path

    return train_once


@pytest.fixture(scope="module")
def recording(render_clip, write_sequence, tmp_path_factory):
    """Two seconds of each action, by a person who is not in the training set."""
    images = [image for action in ORDER for image in render_clip(action, person=4, depth=True)]
    return write_sequence(tmp_path_factory.mktemp("untrimmed") / "frames", images)


@pytest.fixture
def run_locate(capsys):
    def run(recording, model, *options, status=0):
        capsys.readouterr()
        arguments = ["locate", str(recording), "--model", str(model), "--fps", "15", *options]
        assert main(arguments) == status
        captured = capsys.readouterr()
        return (captured.err if status else captured.out).splitlines()

    return run


@pytest.mark.parametrize("options", ["", "--classifier gmm", "--features pca --classifier gmm"])
def test_locate_finds_each_action_in_time_and_space(run_locate, recording, get_model, options):
    actions = list(map(json.loads, run_locate(recording, get_model(*options.split()), "--json")))
    assert [action["activity"] for action in actions] == ORDER
    for index, action in enumerate(actions):
        assert (action["event"], action["track"]) == ("action", 1)
        times = action["start"], action["end"]
        np.testing.assert_allclose(times, (2 * index, 2 * index + 2), atol=0.5)
        assert 0 <= action["confidence"] <= 1
        x, y, width, height = action["box"]
        assert 0 <= x < x + width <= 160
        assert 0 <= y < y + height <= 120


def test_locate_prints_row_for_each_action(run_locate, recording, get_model):
    assert [line.split()[-1] for line in run_locate(recording, get_model())] == ["Activity", *ORDER]


def test_locate_gives_lower_confidence_to_unseen_action(
    run_locate, render_clip, write_sequence, get_model, tmp_path
):
    images = list(render_clip("wave", person=4, depth=True))
    upside_down = [image[::-1] for image in images]
    frames_path = write_sequence(tmp_path / "frames", images + upside_down)
    known, *others = map(json.loads, run_locate(frames_path, get_model(), "--json"))
    assert known["activity"] == "wave"
    assert min(action["start"] for action in others) == pytest.approx(2, abs=0.5)
    assert max(action["confidence"] for action in others) < 0.5 < known["confidence"]


def test_locate_finds_nothing_for_still_person(
    run_locate, render_clip, write_sequence, get_model, tmp_path
):
    still = write_sequence(tmp_path / "frames", render_clip("stand", depth=True))
    assert run_locate(still, get_model()) == ["Found no action."]
    assert run_locate(still, get_model(), "--json") == []


def test_locate_rejects_dtw_model(run_locate, recording, get_model):
    (message,) = run_locate(recording, get_model("--classifier", "dtw"), status=1)
    assert "cannot locate" in message


def test_locate_rejects_wrong_sensor(run_locate, render_clip, write_sequence, get_model, tmp_path):
    (message,) = run_locate(
        write_sequence(tmp_path / "frames", render_clip("wave")), get_model(), status=1
    )
    assert "depth" in message
    assert str(get_model()) in message
