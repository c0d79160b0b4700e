import itertools
import json
import shutil
from pathlib import Path

import pytest

from actrec_ros.cli.main import main
from actrec_ros.recordings import open_recording
from actrec_ros.scoring.replay import replay_frames
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

DEMO = Path(__file__).parents[2] / "demo/fall.mp4"


@pytest.fixture
def run_score(tmp_path, capsys):
    """Return a function that scores table rows about copies of the demo, a.mp4 and b.mp4."""
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(DEMO, tmp_path / name)

    def run_score(rows, *options):
        (tmp_path / "labels.csv").write_text(f"file,kind,fall_start_s,room,camera\n{rows}")
        return main(["score", str(tmp_path / "labels.csv"), *options]), *capsys.readouterr()

    return run_score


def test_score_json_reports_groups_and_violated_limits(run_score):
    rows = "a.mp4,fall,11.5,hall,fixed\nb.mp4,fall,16,attic,fixed"
    limits = ["--min-recall", "0.6", "--max-false-alarms", "0"]
    status, output, error = run_score(rows, "--json", "--jobs", "2", "--sweep", "0.5", *limits)
    *_, attic, hall, camera, threshold, total = map(json.loads, output.splitlines())
    assert (attic["room"], attic["detected"], attic["false_alarms"]) == ("attic", 0, 1)
    assert (hall["room"], hall["confirmed"], hall["false_alarms"]) == ("hall", 1, 0)
    assert (camera["camera"], camera["falls"], threshold["recall"]) == ("fixed", 2, 0.5)
    assert (total["event"], total["detected"], total["wrong"]) == ("score", 1, ["b.mp4"])
    assert total["hours"] == pytest.approx(2 * 18.1 / 3600, rel=0.01)
    assert status == 1
    assert "--min-recall 0.6" in error
    assert "--max-false-alarms 0" in error


def test_score_at_limits_succeeds_and_names_wrong_recording(run_score):
    rows = "a.mp4,fall,11.5,hall\na.mp4,fall,2,hall\nmissing.mp4,no_fall,,attic"
    limits = ["--min-recall", "0.5", "--max-false-alarms", "0"]
    status, output, _ = run_score(rows, "--room", "Hall", *limits)
    assert status == 0
    assert output.startswith("a.mp4: missed fall at 0:02.0\n")
    assert output.splitlines()[-1].split()[:2] == ["Total", "1/2"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a.mp4,no_fall\n0,no_fall", [], "/0: No such file"),
        ("a.mp4,fall,180", [], "fall_start_s is 180, but the recording lasts 18.1 s"),
        ("a.mp4,no_fall", ["--min-recall", "0.9"], "needs a fall"),
        ("a.mp4,fall,1", ["--min-recall", "90"], "--min-recall is 90"),
        ("a.mp4,fall,1", ["--sweep", "5"], "falls.threshold"),
        ("a.mp4,fall,1,hall", ["--room", "attic"], "are: hall"),
    ],
)
def test_score_with_invalid_input_prints_one_error(run_score, rows, options, message):
    status, output, error = run_score(rows, *options)
    assert (status, output, error.count("\n")) == (1, "", 1)
    assert message in error


@pytest.fixture(scope="module")
def fall_frames():
    """The demo until about a second after its fall is detected."""
    return list(itertools.islice(open_recording(DEMO), 200))


@pytest.mark.parametrize(
    ("hold_s", "min_duration_s", "confirmed"), [(0, 0, False), (6, 0, True), (0, 20, True)]
)
def test_replay_confirms_only_within_held_frames(fall_frames, hold_s, min_duration_s, confirmed):
    (replay,) = replay_frames(fall_frames, Settings(), (), hold_s, min_duration_s)
    assert [alarm.confirmed for alarm in replay.alarms] == [confirmed]
    assert replay.duration_s == pytest.approx(199 / 15, abs=0.01)


def test_replay_sweep_equals_separate_run(fall_frames):
    # With the detector, both thresholds are crossed by the same keyframe.
    settings = apply_overrides(Settings(), {"detector.source": "none"})
    default, swept = replay_frames(fall_frames, settings, [0.99], hold_s=0)
    settings = apply_overrides(settings, {"falls.threshold": 0.99})
    assert [swept] == replay_frames(fall_frames, settings, hold_s=0)
    assert swept != default
