"""The rules of FallDetector, on scripted network outputs."""

import numpy as np
import pytest

from actrec_ros.classification.network import OUTPUT_COUNT, split_outputs
from actrec_ros.data import (
    ACTIVITIES,
    POSTURES,
    BoundingBox,
    Extent,
    FrameInfo,
    Monitoring,
    Sensor,
    Track,
)
from actrec_ros.falls.detector import FallDetector
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

LYING, STANDING = BoundingBox(20, 80, 60, 20), BoundingBox(40, 30, 20, 70)


class DetectorHarness:
    extent = None

    def __init__(self, overrides=None):
        self.detector = FallDetector()
        self.settings = apply_overrides(Settings(), overrides or {})

    def run_steps(
        self, count, posture, box, fall=False, is_isolated=True, seen=True, status=Monitoring.OK
    ):
        outputs = split_outputs(np.full(OUTPUT_COUNT, -9, np.float32))
        outputs.posture[POSTURES.index(posture)] = 9
        outputs.activity[ACTIVITIES.index("standing" if posture == "upright" else posture)] = 9
        outputs.on_floor[0], outputs.fall[0] = 9 if posture == "lying" else -9, 9 if fall else -9
        track = Track(1, box, None, self.extent, seen)
        frame_info = FrameInfo(0, 0, Sensor.COLOR, (160, 120), status)
        for _ in range(count):
            self.detector.update(outputs, track, frame_info, self.settings, is_isolated)
        self.on_floor = self.detector.is_on_floor(track, frame_info, self.settings, is_person=True)
        return self.detector.fall

    def run_fall(self):
        self.run_steps(10, "upright", STANDING)
        self.run_steps(5, "lying", LYING, fall=True)
        return self.run_steps(35, "lying", LYING)


def test_probability_is_mean_of_three_steps():
    harness = DetectorHarness()
    for expected in (1 / 3, 2 / 3, 1):
        harness.run_steps(1, "lying", LYING, fall=True)
        assert harness.detector.probability == pytest.approx(expected, abs=1e-3)


def test_single_outlier_step_is_not_fall():
    harness = DetectorHarness()
    harness.run_steps(10, "upright", STANDING)
    assert harness.run_steps(1, "lying", LYING, fall=True) is None


def test_one_upright_second_is_recovery():
    harness = DetectorHarness()
    assert harness.run_fall()
    assert harness.run_steps(5, "upright", STANDING)
    assert harness.detector.posture != "upright"
    assert harness.run_steps(10, "upright", STANDING) is None
    assert not harness.on_floor


@pytest.mark.parametrize(
    "options",
    [
        {"box": LYING},
        {"box": LYING.compute_union(STANDING)},
        {"box": STANDING, "is_isolated": False},
        {"box": STANDING, "seen": False},
        {"box": STANDING, "status": Monitoring.FROZEN},
    ],
)
def test_recovery_requires_reliable_view_away_from_landing_box(options):
    harness = DetectorHarness()
    fall = harness.run_fall()
    assert harness.run_steps(100, "upright", **options) == fall
    assert harness.on_floor


@pytest.mark.parametrize(
    ("options", "is_kept"), [({}, False), ({"seen": False}, True), ({"is_isolated": False}, True)]
)
def test_squat_is_retracted_only_with_reliable_view(options, is_kept):
    harness = DetectorHarness()
    harness.run_steps(10, "upright", STANDING)
    assert harness.run_steps(5, "lying", LYING, fall=True)
    assert bool(harness.run_steps(25, "bending", LYING, **options)) == is_kept


def test_second_peak_on_floor_keeps_fall_id():
    harness = DetectorHarness()
    fall = harness.run_fall()
    assert harness.run_steps(5, "lying", LYING, fall=True) == fall


def test_fall_after_leaving_floor_gets_new_id():
    harness = DetectorHarness()
    fall = harness.run_fall()
    assert harness.run_steps(40, "sitting", STANDING) == fall
    assert not harness.on_floor
    assert harness.run_steps(5, "lying", LYING, fall=True).id != fall.id


def test_fall_during_camera_motion_requires_low_extent():
    harness = DetectorHarness()
    assert harness.run_steps(5, "lying", LYING, fall=True, status=Monitoring.CAMERA_MOVING) is None
    harness.extent = Extent(0.3, 0.15, 0, 1.7, 0.5, 0)
    assert harness.run_steps(5, "lying", LYING, fall=True, status=Monitoring.CAMERA_MOVING)


def test_rest_zone_suppresses_fall():
    assert DetectorHarness({"zones.rest": "0,0.5 1,0.5 1,1 0,1"}).run_fall() is None
    assert DetectorHarness({"zones.rest": "0.7,0.5 1,0.5 1,1 0.7,1"}).run_fall()


def test_exiting_track_requires_sustained_probability():
    harness, leg_box = DetectorHarness(), BoundingBox(135, 80, 25, 20)
    harness.run_steps(10, "upright", STANDING)
    harness.run_steps(4, "lying", leg_box, fall=True)
    assert harness.run_steps(10, "lying", leg_box, fall=True, seen=False) is None
    assert harness.run_steps(6, "lying", leg_box, fall=True)


def test_tiny_or_hidden_upright_track_is_not_fall():
    assert DetectorHarness().run_steps(10, "lying", BoundingBox(50, 50, 12, 8), fall=True) is None
    harness = DetectorHarness()
    harness.run_steps(10, "upright", STANDING)
    assert harness.run_steps(10, "lying", STANDING, fall=True, seen=False) is None


@pytest.mark.parametrize("status", [status for status in Monitoring if status != Monitoring.OK])
def test_no_fall_starts_while_not_monitoring(status):
    assert DetectorHarness().run_steps(5, "lying", LYING, fall=True, status=status) is None
