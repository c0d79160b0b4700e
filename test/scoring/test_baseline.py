import pytest

from actrec_ros.scoring.labels import FALL, Label, LabeledRecording
from actrec_ros.scoring.replay import Alarm, Replay
from benchmarks.baseline import BASELINE_PATH, compare_part, read_baseline, write_baseline


def test_baseline_round_trip_keeps_file_identical(tmp_path):
    write_baseline(tmp_path / "copy.csv", read_baseline(BASELINE_PATH))
    assert (tmp_path / "copy.csv").read_bytes() == BASELINE_PATH.read_bytes()


@pytest.mark.parametrize(("times_s", "holds"), [([6.5], True), ([], False), ([1, 6], False)])
def test_compare_part_fails_on_new_miss_or_false_alarm(times_s, holds, capsys):
    recordings = [LabeledRecording("clip", (Label(FALL, 5),), "hall")]
    current = {"clip": Replay(10, [Alarm(time_s) for time_s in times_s])}
    assert compare_part(recordings, {"clip": Replay(10, [Alarm(6)])}, current) == holds
    assert "clip: correct (6 s unconfirmed) -> " in capsys.readouterr().out
