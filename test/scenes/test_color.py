"""Typical failure scenarios of fall detectors, simulated for a color camera."""

from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.data import Monitoring

ALERT_STATUSES = ["detected", "confirmed"]
FLOOR_ZONE = {"zones.floor": "0,0.4 1,0.4 1,1 0,1", "alerts.long_lie_after_s": 10.0}


def test_fall_persists_after_ten_static_minutes(run_scenario):
    def repeat_last_frame(frames):
        for frame in frames:
            yield frame
        rng = np.random.default_rng(0)
        for second in range(1, 600):
            noisy = np.clip(frame.image + rng.normal(0, 2, frame.image.shape), 0, 255)
            yield replace(
                frame, image=noisy.astype(np.uint8), stamp_ns=frame.stamp_ns + second * 10**9
            )

    result = run_scenario("long-lie", "color", 25, transform=repeat_last_frame)
    assert result.statuses == ALERT_STATUSES
    later = result.get_states(result.landing_time + 2)
    assert all(state.fall and state.track.seen for state in later)
    assert {state.posture for state in later} == {"lying"}


@pytest.mark.parametrize("case", ["seated-leaves", "chair-moved", "door-opens"])
def test_displaced_object_leaves_no_track(run_scenario, case):
    result = run_scenario(case, "color", 20)
    assert not result.events
    assert not result.get_person_states(15)


def test_light_drop_raises_no_incident(run_scenario):
    result = run_scenario("light-drop", "color", 18)
    assert not result.events
    assert len({state.track.id for state in result.get_person_states()}) == 1


@pytest.mark.min_passes(2)
@pytest.mark.parametrize("case", ["exposure-drift", "long-shadow"])
def test_lighting_change_keeps_one_upright_track(run_scenario, case):
    result = run_scenario(case, "color", 18)
    assert not result.events
    assert len({state.track.id for state in result.get_person_states()}) == 1
    assert np.mean([state.posture == "upright" for state in result.get_person_states()]) > 0.85


@pytest.mark.parametrize(
    "case",
    [
        "light-drop-before-fall",
        "light-drop-while-down",
        "roll-off",
        "walking-frame",
        pytest.param("wheelchair", marks=pytest.mark.min_passes(2)),
    ],
)
def test_fall_raises_one_incident(run_scenario, case):
    result = run_scenario(case, "color", 36 if case == "roll-off" else 24)
    assert result.statuses == ALERT_STATUSES
    assert result.scene.falls[0].start < result.events[0][0] < result.landing_time + 1.5
    assert result.states[-1].fall


def test_blackout_reports_cannot_see_and_keeps_fall(run_scenario):
    result = run_scenario("blackout-while-down", "color", 22)
    assert result.statuses == ALERT_STATUSES
    assert result.states[-1].moment.monitoring == Monitoring.CANNOT_SEE
    assert result.states[-1].fall


def test_cat_in_floor_zone_raises_no_incident(run_scenario):
    result = run_scenario("cat", "color", 25, overrides=FLOOR_ZONE)
    assert not result.events
    assert not result.get_person_states(12)


@pytest.mark.parametrize(
    "case",
    ["screen-flickers", pytest.param("curtain-moves", marks=pytest.mark.min_passes(1)), "coat"],
)
def test_moving_object_is_not_person(run_scenario, case):
    result = run_scenario(case, "color", 15)
    assert not result.events
    assert not result.get_person_states(6)


@pytest.mark.parametrize(
    "case", [pytest.param("lie-on-bed", marks=pytest.mark.min_passes(2)), "lie-on-sofa"]
)
def test_lying_on_furniture_raises_no_incident(run_scenario, case):
    result = run_scenario(case, "color", 20)
    assert not result.events
    assert result.states[-1].activity == "lying"


@pytest.mark.parametrize(
    "case",
    [
        "tie-shoe",
        "squat",
        "drop-into-chair",
        "get-up-from-floor",
        "up-to-lens",
        pytest.param("out-under-lens", marks=pytest.mark.min_passes(2)),
    ],
)
def test_daily_activity_raises_no_incident(run_scenario, case):
    result = run_scenario(case, "color", 16)
    assert result.get_person_states()
    assert not result.events


def test_incident_with_two_people_names_fallen_track(run_scenario):
    result = run_scenario("two-people", "color", 20)
    assert result.statuses == ALERT_STATUSES
    assert len({state.track.id for state in result.get_person_states()}) >= 2
    assert len(result.get_states(19.7)) == 1
    last = result.states[-1]
    assert (last.track.id, last.posture) == (result.events[0][2], "lying")


@pytest.mark.parametrize(("fps", "drop_rate"), [(30, 0), (10, 0), (5, 0), (15, 0.3)])
def test_fall_is_detected_at_each_frame_rate(run_scenario, fps, drop_rate):
    result = run_scenario("fall", "color", 10, fps, drop_rate=drop_rate)
    assert result.statuses[:1] == ["detected"]
    assert result.scene.falls[0].start < result.events[0][0] < result.landing_time + 1


def test_standing_up_after_fall_is_recovery(run_scenario):
    assert run_scenario("fall-and-recover", "color", 22).statuses == [*ALERT_STATUSES, "recovered"]


@pytest.mark.parametrize(
    "case", [pytest.param("already-down", marks=pytest.mark.min_passes(2)), "sinks-slowly"]
)
def test_long_lie_in_floor_zone_raises_incident_without_fall(run_scenario, case):
    result = run_scenario(case, "color", 35, fps=10, overrides=FLOOR_ZONE)
    assert result.statuses == ALERT_STATUSES
    assert not any(state.fall for state in result.states)


@pytest.mark.parametrize("case", ["camera-turns", "camera-drives", "camera-bumped"])
def test_camera_motion_without_detector_is_reported_until_it_stops(run_scenario, case):
    result = run_scenario(case, "color", 20, overrides=FLOOR_ZONE | {"detector.source": "none"})
    poses = [(time, result.scene.camera_trajectory(time)) for time in np.arange(0, 20, 0.1)]
    stop_time = next(time for time, pose in poses if pose == poses[-1][1])
    assert not result.events
    assert Monitoring.CAMERA_MOVING in {state.moment.monitoring for state in result.states}
    after = result.get_states(stop_time + 2)
    assert all(state.moment.monitoring == Monitoring.OK and state.zones_stale for state in after)
    assert "walking" in {state.activity for state in after}


@pytest.mark.usefixtures("detector_weights")
@pytest.mark.parametrize("case", ["camera-turns", "camera-drives"])
def test_camera_motion_with_detector_stays_monitored(run_scenario, case):
    result = run_scenario(case, "color", 14)
    moving = [state for state in result.states if state.moment.camera_offset]
    assert not result.events
    assert np.mean([state.moment.monitoring == Monitoring.OK for state in moving]) > 0.9


def test_zones_are_valid_after_camera_returns(run_scenario):
    def append_reversed(frames):
        frames = list(frames)
        for index, frame in enumerate(frames + frames[:10:-1]):
            yield replace(frame, stamp_ns=index * 2 * 10**8)

    result = run_scenario(
        "camera-turns", "color", 14, overrides=FLOOR_ZONE, transform=append_reversed
    )
    assert result.get_states(13.7)[0].zones_stale
    assert not result.states[-1].zones_stale


@pytest.mark.min_passes(1)
@pytest.mark.parametrize("case", ["helper", "blanket"])
def test_helper_or_blanket_is_not_recovery(run_scenario, case):
    assert run_scenario(case, "color", 40).statuses == ALERT_STATUSES
