import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.cli.main import main

DEMO = Path(__file__).parents[2] / "demo/fall.mp4"


@pytest.fixture
def run_actrec(capsys):
    def run(*arguments, status=0):
        assert main([str(word) for word in arguments]) == status
        captured = capsys.readouterr()
        if "--json" in arguments:
            return json.loads(captured.out)
        return captured.err if status else captured.out

    return run


@pytest.fixture(scope="module")
def datasets(write_dataset):
    return {
        sensor: (
            write_dataset(depth=sensor == "depth"),
            write_dataset(people=[4], depth=sensor == "depth"),
        )
        for sensor in ("color", "depth")
    }


@pytest.fixture(scope="module")
def model(datasets, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "color.actrec"
    assert (
        main(["train", str(datasets["color"][0]), "-o", str(path), "--fps", "15", "--jobs", "2"])
        == 0
    )
    return path


COMMON_OPTIONS = ("--fps", 15, "--jobs", 1)


@pytest.mark.parametrize(
    ("sensor", "options", "types"),
    [
        ("color", "", "pca dtw"),
        ("color", "--variant published --components 20", "pca dtw"),
        ("color", "--classifier gmm", "pca gmm"),
        ("color", "--classifier fisher", "pca fisher"),
        ("color", "--features stip", "stip fisher"),
        ("depth", "", "stip fisher"),
        ("depth", "--variant published", "stip gmm"),
        ("depth", "--classifier gmm --components 4", "stip gmm"),
        ("depth", "--features stip --classifier dtw", "stip dtw"),
        ("depth", "--features pca", "pca dtw"),
        ("depth", "--features pca --variant published", "pca dtw"),
        ("depth", "--whole-frame", "stip fisher"),
    ],
)
def test_train_learns_with_each_method(run_actrec, datasets, tmp_path, sensor, options, types):
    path = tmp_path / "model"
    run_actrec("train", datasets[sensor][0], "--output", path, *COMMON_OPTIONS, *options.split())
    info = run_actrec("info", path, "--json")
    assert [info["sensor"], info["features"], info["classifier"]] == [sensor, *types.split()]
    result = run_actrec("evaluate", datasets[sensor][1], "--model", path, *COMMON_OPTIONS, "--json")
    assert (result["event"], result["clips"], result["accuracy"]) == ("evaluation", 3, 1)


@pytest.mark.parametrize("options", [[], ["--whole-frame"]])
def test_custom_model_leaves_falls_unchanged(run_actrec, datasets, tmp_path, options):
    run_actrec("train", datasets["color"][0], "-o", tmp_path / "model", *COMMON_OPTIONS, *options)
    builtin, custom = (
        [line for line in run_actrec("run", DEMO, *model).splitlines() if "FALL" in line]
        for model in ([], ["--model", tmp_path / "model"])
    )
    assert custom == builtin != []


def test_train_is_independent_of_process_count(run_actrec, datasets, model, tmp_path):
    run_actrec("train", datasets["color"][0], "-o", tmp_path / "model", *COMMON_OPTIONS)
    serial, parallel = (run_actrec("info", path, "--json") for path in (tmp_path / "model", model))
    for key in ("sharpness", "threshold", "offsets"):
        assert serial["calibration"][key] == pytest.approx(parallel["calibration"][key], abs=1e-3)
    assert re.search(r"wave +3", run_actrec("info", model))


def test_evaluate_counts_clip_without_person_as_error(
    run_actrec, write_dataset, write_sequence, model, caplog
):
    root = write_dataset(people=[4])
    write_sequence(root / "wave/empty", [np.zeros((120, 160), np.uint8)] * 5)
    result = run_actrec("evaluate", root, "--model", model, *COMMON_OPTIONS, "--json")
    assert (result["clips"], result["accuracy"]) == (4, 0.75)
    assert result["labels"]["wave"] == {"clips": 2, "precision": 1, "recall": 0.5, "turned_down": 0}
    assert "found no person in wave/empty" in caplog.text

    shutil.rmtree(root / "wave/s4")
    error = run_actrec("train", root, "-o", root / "model", *COMMON_OPTIONS, status=1)
    assert "found no person in any clip of 'wave'" in error


def test_evaluate_groups_long_recordings_by_recording(
    run_actrec, render_clip, write_sequence, tmp_path
):
    for person, day in enumerate(("monday", "tuesday")):
        write_sequence(tmp_path / day, [*render_clip("wave", person), *render_clip("bow", person)])
        (tmp_path / f"{day}.csv").write_text("Start;End;Label\n0;1,9;Wave\n0:02;0:04;bow\n")
    result = run_actrec("evaluate", tmp_path, *COMMON_OPTIONS, "--json")
    assert (result["clips"], result["accuracy"], result["held_out_by"]) == (4, 1, "recording")


def test_report_is_self_contained_and_escapes_names(
    run_actrec, write_dataset, render_clip, write_sequence, tmp_path
):
    root = write_dataset(("wave", "bow"))
    write_sequence(root / "wave/s2 <i>&mislabelled", render_clip("bow", 2))
    (root / "bow").rename(root / '<script>"bow')
    text = run_actrec("evaluate", root, *COMMON_OPTIONS, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "cross-validated by person in 3 folds" in text
    for heading in ("Confusion matrix", "Precision", "Top two", "Timelines", "PCA components"):
        assert heading in page
    assert re.search(r'class="misclassified"><img[^\n]+s2 &lt;i&gt;&amp;mislabelled', page)
    assert "<script" not in page
    assert not re.search(r'href=|url\(|src="(?!data:)', page)


def test_commands_name_cause_of_invalid_input(run_actrec, datasets, write_dataset, model, tmp_path):
    color, depth = datasets["color"][0], datasets["depth"][0]
    invalid_commands = {
        "is for a color camera": ("evaluate", depth, "--model", model),
        "--features conflicts with": ("evaluate", color, "--model", model, "--features", "pca"),
        "is missing": ("train", color, "-o", tmp_path / "no/model"),
        "this is a directory": ("train", color, "-o", tmp_path),
        "overwrite an input": ("evaluate", color, "--model", model, "--report", model),
        "two labels": (
            "train",
            write_dataset(["wave"]),
            "-o",
            tmp_path / "m",
            "--classifier",
            "gmm",
        ),
        "cannot cross-validate by recording": ("evaluate", datasets["color"][1]),
    }
    for message, arguments in invalid_commands.items():
        assert message in run_actrec(*arguments, *COMMON_OPTIONS, status=1)
