"""The whole chain with the built-in detector, in a room that its heads were not fitted to."""

from dataclasses import replace
from itertools import chain

import pytest

from actrec_ros import Pipeline, Settings, open_recording
from actrec_ros.data import Monitoring
from actrec_ros.scoring.replay import repeat_frame, replay_frames
from benchmarks.camera_effects import CAMERA_MOTIONS, move_camera

pytestmark = pytest.mark.usefixtures("detector_weights")


@pytest.fixture(scope="module")
def fall_frames(data_dir):
    return list(open_recording(data_dir / "urfall/colour/fall-01-cam0.mp4"))[::2]


@pytest.mark.parametrize(("index", "posture"), [(0, "upright"), (-1, "lying")])
def test_motionless_person_is_tracked_from_first_frames(fall_frames, index, posture):
    pipeline = Pipeline()
    frames = repeat_frame(replace(fall_frames[index], stamp_ns=0), 12, 5)
    states = [state for frame in frames for state in pipeline.process(frame).states][5:]
    assert {(s.track.id, s.posture, s.on_floor, s.fall) for s in states} == {
        (1, posture, posture == "lying", None)
    }


@pytest.mark.parametrize("motion", CAMERA_MOTIONS)
def test_fall_is_confirmed_once_while_camera_moves(fall_frames, motion):
    frames = move_camera(chain(fall_frames, repeat_frame(fall_frames[-1], 7, 15)), motion)
    (replay,) = replay_frames(frames, Settings(), hold_s=0)
    assert [(alarm.time_s > 3, alarm.confirmed) for alarm in replay.alarms] == [(True, True)]


def test_panning_past_standing_person_is_monitored_without_fall(fall_frames):
    pipeline = Pipeline()
    frames = move_camera(repeat_frame(fall_frames[0], 5, 15), "pan")
    states = [state for frame in frames for state in pipeline.process(frame).states][15:]
    assert all(state.moment.camera_offset for state in states)
    assert {(s.moment.monitoring, s.posture, s.fall) for s in states} == {
        (Monitoring.OK, "upright", None)
    }
