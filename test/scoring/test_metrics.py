import numpy as np
import pytest

from actrec_ros.data import Frame
from actrec_ros.scoring.labels import FALL, ON_FLOOR, Label, LabeledRecording
from actrec_ros.scoring.metrics import score_recording, summarize_scores
from actrec_ros.scoring.replay import Alarm, Replay, repeat_frame


def score_times(fall_times_s, alarm_times_s):
    recording = LabeledRecording("clip", tuple(Label(FALL, time_s) for time_s in fall_times_s))
    return score_recording(recording, Replay(1800, [Alarm(time_s) for time_s in alarm_times_s]))


@pytest.mark.parametrize(
    ("falls", "alarms", "missed", "false_alarms", "duplicate_count"),
    [
        ([10.1], [9.1], [], [], 0),
        ([10], [8.9], [10], [8.9], 0),
        ([10], [3, 11], [], [3], 0),
        ([10], [11, 20], [], [], 1),
        ([10], [85], [], [], 0),
        ([10], [86], [10], [86], 0),
        ([], [5, 50], [], [5, 50], 0),
        ([40, 10], [41, 45], [10], [], 1),
        ([10, 10], [11], [10], [], 0),
        ([10, 12], [11.3, 13.3], [], [], 0),
    ],
)
def test_score_matches_alarms_by_time(falls, alarms, missed, false_alarms, duplicate_count):
    score = score_times(falls, alarms)
    assert [label.start_s for label in score.misses] == missed
    assert [alarm.time_s for alarm in score.false_alarms] == false_alarms
    assert score.duplicate_count == duplicate_count


def test_score_with_random_times_counts_each_label_and_alarm_once():
    rng = np.random.default_rng(0)
    for _ in range(300):
        falls, alarms = (rng.integers(0, 200, rng.integers(6)).tolist() for _ in range(2))
        score = score_times(falls, alarms)
        assert len(score.matches) + len(score.misses) == len(falls)
        assert len(score.matches) + len(score.false_alarms) + score.duplicate_count == len(alarms)
        assert all(-1 <= alarm.time_s - label.start_s <= 75 for label, alarm in score.matches)


def test_summary_separates_falls_from_on_floor_rows():
    recording = LabeledRecording("down", (Label(ON_FLOOR, 0),))
    on_floor = score_recording(recording, Replay(1800, [Alarm(60, confirmed=True)]))
    summary = summarize_scores([on_floor, score_times([10, 100, 200], [2, 11, 103])])
    expected = {"falls": 3, "detected": 2, "confirmed": 0, "on_floor_detected": 1, "recall": 0.75}
    expected |= {"hours": 1, "false_alarms_per_hour": 1, "median_delay_s": 2, "max_delay_s": 3}
    assert {key: summary[key] for key in expected} == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_repeat_frame_adds_bounded_noise_and_keeps_depth_holes(dtype):
    image = np.tile(np.array([0, 100, np.iinfo(dtype).max], dtype), (16, 16))
    frames = list(repeat_frame(Frame(image, 10**9, arrival_ns=0), duration_s=2, fps=5))
    assert (len(frames), frames[-1].stamp_ns, frames[-1].arrival_ns) == (10, 3 * 10**9, 2 * 10**9)
    assert frames[0].image.dtype == dtype
    assert 0 < np.abs(frames[0].image - image.astype(int)).max() <= 10
    assert not np.array_equal(frames[0].image, frames[1].image)
    assert frames[0].image[image == 0].any() == (dtype is np.uint8)
