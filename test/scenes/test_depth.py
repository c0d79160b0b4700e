"""Typical failure scenarios of fall detectors, simulated for a depth camera."""

from dataclasses import replace
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from actrec_ros.data import Monitoring
from actrec_ros.recordings.decoding import decode_image

ALERT_STATUSES = ["detected", "confirmed"]


def assert_one_timely_incident(result):
    assert result.statuses == ALERT_STATUSES
    assert result.scene.falls[0].start < result.events[0][0] < result.landing_time + 1


def create_message_transform(encoding, convert):
    """Pass each frame through the decoder of a sensor_msgs/Image."""

    def decode_frame(frame):
        pixels = convert(frame.image)
        height, width = pixels.shape
        message = SimpleNamespace(
            encoding=encoding,
            width=width,
            height=height,
            step=pixels.strides[0],
            is_bigendian=0,
            data=pixels.tobytes(),
        )
        return replace(frame, image=decode_image(message))

    return lambda frames: map(decode_frame, frames)


def test_track_persists_after_ten_minutes_lying(run_scenario):
    def loop_last_frames(frames):
        frames = list(frames)
        yield from frames
        for second, frame in zip(range(25, 625), cycle(frames[-25:])):
            yield replace(frame, stamp_ns=second * 10**9)

    result = run_scenario("long-lie", "depth", 25, transform=loop_last_frames)
    lying = result.get_states(result.landing_time + 2)
    assert result.statuses == ALERT_STATUSES
    assert lying[-1].moment.time > result.landing_time + 595
    assert {(s.track.id, s.track.seen, s.activity, s.on_floor) for s in lying} == {
        (1, True, "lying", True)
    }


def test_initially_seated_person_leaves_no_ghost(run_scenario):
    result = run_scenario("seated-leaves", "depth", 16)
    assert {state.activity for state in result.get_person_states(1, 2.5)} == {"sitting"}
    assert not result.get_person_states(12)
    assert not result.events


@pytest.mark.parametrize(
    "case", ["chair-moved", "door-opens", "screen-flickers", "curtain-moves", "cat", "coat"]
)
def test_object_or_pet_is_not_person(run_scenario, case):
    result = run_scenario(case, "depth", 10)
    assert not result.get_person_states()
    assert not result.events


@pytest.mark.parametrize("case", ["light-drop-before-fall", "blackout-while-down"])
def test_fall_is_detected_in_darkness(run_scenario, case):
    result = run_scenario(case, "depth", 20)
    assert_one_timely_incident(result)
    assert {state.moment.monitoring for state in result.states} == {Monitoring.OK}
    assert result.states[-1].on_floor


@pytest.mark.parametrize("case", ["light-drop", "exposure-drift", "long-shadow"])
def test_lighting_change_keeps_one_upright_track(run_scenario, case):
    result = run_scenario(case, "depth", 12)
    assert {state.track.id for state in result.get_person_states()} == {1}
    assert {state.posture for state in result.get_person_states(3, 8)} == {"upright"}
    assert not result.events


@pytest.mark.parametrize(
    "case", [pytest.param("lie-on-bed", marks=pytest.mark.min_passes(2)), "lie-on-sofa"]
)
def test_lying_on_furniture_raises_no_incident(run_scenario, case):
    result = run_scenario(case, "depth", 26, overrides={"alerts.long_lie_after_s": 10.0})
    assert {(state.activity, state.on_floor) for state in result.get_person_states(16)} == {
        ("lying", False)
    }
    assert not result.events


@pytest.mark.parametrize(
    ("case", "duration_s"), [("roll-off", 32), ("walking-frame", 25), ("wheelchair", 17)]
)
def test_fall_from_bed_or_mobility_aid_raises_one_incident(run_scenario, case, duration_s):
    assert_one_timely_incident(run_scenario(case, "depth", duration_s))


@pytest.mark.parametrize(
    ("case", "duration_s", "activity"),
    [
        ("tie-shoe", 22, "bending"),
        ("squat", 15, "bending"),
        ("drop-into-chair", 12, "sitting"),
        ("get-up-from-floor", 10, "walking"),
        ("up-to-lens", 14, "walking"),
        ("out-under-lens", 14, "walking"),
    ],
)
def test_daily_activity_raises_no_incident(run_scenario, case, duration_s, activity):
    result = run_scenario(case, "depth", duration_s)
    assert activity in {state.activity for state in result.get_person_states()}
    assert not result.events


def test_incident_with_two_people_names_fallen_track(run_scenario):
    result = run_scenario("two-people", "depth", 16)
    assert_one_timely_incident(result)
    assert len({state.track.id for state in result.get_person_states()}) == 2
    last = result.states[-1]
    assert (last.track.id, last.activity) == (result.events[0][2], "lying")


@pytest.mark.parametrize(("fps", "drop_rate"), [(30, 0), (10, 0), (5, 0), (15, 0.3)])
def test_fall_is_detected_at_each_frame_rate(run_scenario, fps, drop_rate):
    result = run_scenario("fall", "depth", 13, fps, drop_rate=drop_rate)
    assert_one_timely_incident(result)


def test_standing_up_after_fall_is_recovery(run_scenario):
    result = run_scenario("fall-and-recover", "depth", 22)
    assert result.statuses[:1] + result.statuses[-1:] == ["detected", "recovered"]


@pytest.mark.parametrize(
    ("case", "earliest_s", "latest_s"), [("already-down", 0, 10), ("sinks-slowly", 12, 30)]
)
def test_long_lie_raises_incident_without_fall(run_scenario, case, earliest_s, latest_s):
    result = run_scenario(case, "depth", latest_s, overrides={"alerts.long_lie_after_s": 12.0})
    assert not any(state.fall for state in result.states)
    assert result.statuses.count("confirmed") == 1
    assert result.events[0][0] >= earliest_s


@pytest.mark.parametrize("case", ["camera-turns", "camera-drives", "camera-bumped"])
def test_track_persists_during_camera_motion(run_scenario, case):
    result = run_scenario(case, "depth", 16, overrides={"zones.rest": "0,0 0.1,0 0,0.1"})
    trajectory, times = result.scene.camera_trajectory, np.arange(0, 16, 0.1)
    moving = [time for time in times if trajectory(time) != trajectory(time + 0.1)]
    start, end = moving[0], moving[-1] + 0.1
    during, after = result.get_states(start, end + 1), result.get_states(end + 2)
    assert Monitoring.CAMERA_MOVING in {state.moment.monitoring for state in during}
    assert {(state.track.id, state.posture) for state in during} == {(1, "upright")}
    assert {(s.moment.monitoring, s.zones_stale) for s in after} == {(Monitoring.OK, True)}
    assert not result.events


@pytest.mark.min_passes(2)
@pytest.mark.parametrize("case", ["helper", "blanket"])
def test_helper_or_blanket_is_not_recovery(run_scenario, case):
    result = run_scenario(case, "depth", 36)
    assert_one_timely_incident(result)
    assert len({state.track.id for state in result.get_person_states()}) == 2
    assert result.states[-1].fall


def test_depth_encodings_give_identical_states(run_scenario):
    encodings = {"16UC1": np.copy, "mono16": np.copy, "32FC1": lambda mm: mm / np.float32(1000)}
    first, *others = (
        [
            (s.track, s.activity)
            for s in run_scenario("fall", "depth", 9, transform=create_message_transform(*e)).states
        ]
        for e in encodings.items()
    )
    assert "lying" in {activity for _, activity in first}
    assert others == [first, first]


def test_fall_is_detected_despite_invalid_pixels(run_scenario):
    rng, frame_indices = np.random.default_rng(0), iter(range(1000))

    def invalidate_pixels(millimeters):
        is_dropped = rng.random(millimeters.shape) < (1 if next(frame_indices) == 17 else 0.2)
        invalid = rng.choice([np.nan, np.inf, -np.inf, 0], millimeters.shape)
        return np.where(is_dropped, invalid, millimeters / 1000).astype(np.float32)

    result = run_scenario(
        "fall", "depth", 13, transform=create_message_transform("32FC1", invalidate_pixels)
    )
    assert_one_timely_incident(result)
    assert result.states[17].moment.monitoring == Monitoring.CANNOT_SEE
    assert {state.track.id for state in result.get_person_states()} == {1}
    for state in result.get_person_states():
        assert np.isfinite([*state.track.position, *state.track.extent, state.confidence]).all()


def test_person_on_floor_is_found_from_moving_robot(run_scenario):
    def set_moving(frames):
        return (replace(frame, robot_moving=True) for frame in frames)

    result = run_scenario("already-down", "depth", 3, transform=set_moving)
    assert [(state.posture, state.on_floor) for state in result.get_states(2.7)] == [
        ("lying", True)
    ]
