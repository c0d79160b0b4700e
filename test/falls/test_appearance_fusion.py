import math

import pytest

from actrec_ros.data import Appearance, BoundingBox, FrameInfo, Sensor, Track
from actrec_ros.falls.appearance_fusion import AppearanceFusion, FusionConfig

UPRIGHT, LYING = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)


def compute_peak(keyframes, network_peak=0.0, is_moving=False):
    """The network peaks at 5 s. `keyframes` are (time, floor probability, posture)."""
    fusion, peak = AppearanceFusion(FusionConfig()), 0.0
    for time in (step / 10 for step in range(120)):
        known = [keyframe for keyframe in keyframes if keyframe[0] + 0.25 <= time]
        appearance = Appearance(known[-1][0], False, *known[-1][1:]) if known else None
        offset = (0.0, 0.0) if is_moving else None
        info = FrameInfo(0, time, Sensor.COLOR, (640, 480), camera_offset=offset)
        track = Track(1, BoundingBox(0, 0, 100, 200), appearance=appearance)
        peak = max(peak, fusion.update(network_peak * (5 <= time < 5.3), track, info))
    return peak


@pytest.mark.parametrize("keyframes", [[], [(0, 0.01, UPRIGHT)]])
def test_missing_keyframes_never_cancel_fall(keyframes):
    assert compute_peak(keyframes, 0.7) == pytest.approx(0.7, abs=0.01)


def test_person_seen_upright_afterwards_cancels_fall():
    assert compute_peak([(0, 0.01, UPRIGHT), (5.3, 0.01, UPRIGHT)], 0.7) < 0.2


def test_person_seen_on_floor_just_after_standing_has_fallen():
    assert compute_peak([(4.6, 0.01, UPRIGHT), (5.3, 0.97, LYING)]) > 0.5


@pytest.mark.parametrize(("down_at", "expected"), [(2.5, True), (9, False)])
def test_moving_camera_reports_only_quick_descent(down_at, expected):
    peak = compute_peak([(1, 0.01, UPRIGHT), (down_at, 0.97, LYING)], is_moving=True)
    assert (peak > 0.5) == expected


def test_lying_down_in_bed_is_no_fall_on_moving_camera():
    assert compute_peak([(1, 0.01, UPRIGHT), (2, 0.05, LYING)], 0.9, is_moving=True) < 0.1


@pytest.mark.parametrize("is_moving", [False, True])
def test_box_shape_decides_only_on_moving_camera(is_moving):
    peak = compute_peak([(1, math.nan, UPRIGHT), (2, math.nan, LYING)], is_moving=is_moving)
    assert (peak > 0.5) == is_moving
