import numpy as np
import pytest

from actrec_ros.classification.person_score import PersonScoreAccumulator
from actrec_ros.data import Sensor
from actrec_ros.features.body import FEATURE_COUNT

MOVING, STATIC = np.ones(FEATURE_COUNT), np.zeros(FEATURE_COUNT)


def run_steps(accumulator, count, logit, features, sensor=Sensor.COLOR):
    for _ in range(count):
        accumulator.update(logit, features, sensor)
    return accumulator.is_person


@pytest.mark.parametrize(
    ("moving_step_count", "sensor", "expected"),
    [(10, Sensor.COLOR, False), (30, Sensor.COLOR, True), (10, Sensor.DEPTH, True)],
)
def test_static_track_times_out_only_in_color_with_low_score(moving_step_count, sensor, expected):
    accumulator = PersonScoreAccumulator()
    assert run_steps(accumulator, moving_step_count, 4.5, MOVING, sensor)
    assert run_steps(accumulator, 100, 1.5, STATIC, sensor) == expected


@pytest.mark.parametrize(("step_count", "expected"), [(30, False), (60, True)])
def test_low_logits_clear_is_person_unless_latched(step_count, expected):
    accumulator = PersonScoreAccumulator()
    assert run_steps(accumulator, step_count, 4.5, MOVING)
    assert run_steps(accumulator, 10_000, 0.5, MOVING) == expected
