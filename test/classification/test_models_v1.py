"""Version 1 model files of every feature and classifier type load whole and predict as before.

Release 0.1.0 wrote `models_v1/`, including `predictions.json`; never regenerate these files.
It trained the models on `render_clip` subjects 0, 1 and 3. The network has random weights.
"""

import json
import math
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from actrec_ros.classification.model_file import load_model, save_model
from actrec_ros.classification.registry import CLASSIFIERS, FEATURES
from actrec_ros.data import Frame
from actrec_ros.pipeline import Pipeline

DIRECTORY = Path(__file__).with_name("models_v1")
EXPECTED = json.loads((DIRECTORY / "predictions.json").read_bytes())


def render_clip(action, subject):
    """Render 2 s of a white stick figure on black at 15 Hz; `subject` sets position and period."""
    for index in range(30):
        swing = math.sin(math.pi * index / (13 + subject)) ** 2
        image, x = np.zeros((120, 160), np.uint8), 70 + 4 * subject
        arm_angle = 0.3 + 2.2 * swing * (action == "wave")
        leg_angle = 0.15 + 1.3 * swing * (action == "kick")
        limbs = [(68, 38, math.pi), (38, 30, arm_angle), (38, 30, -arm_angle)]
        for y, length, angle in [*limbs, (68, 40, leg_angle), (68, 40, -0.15)]:
            end = round(x + length * math.sin(angle)), round(y + length * math.cos(angle))
            cv2.line(image, (x, y), end, 255, 9)
        yield Frame(image, round(index * 1e9 / 15))


def generate_descriptors(shape):
    """Generate 20 steps of raw descriptors that depend on no OpenCV or random generator version."""
    indices = np.arange(20 * math.prod(shape)).reshape(20, *shape)
    descriptors = (indices**2 % 1009 / 4036).astype(np.float32)
    descriptors[..., 2:4] += 0.5  # Body features need right > left and bottom > top.
    return list(descriptors)


def load_fixture(name):
    return load_model(DIRECTORY / f"{name}.actrec")


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read("model.json"))
    with np.load(path) as members:
        return header, {name: members[name] for name in members if name != "model.json"}


def test_fixtures_cover_every_registered_type():
    models = list(map(load_fixture, EXPECTED))
    assert {model.features.name for model in models} == set(FEATURES)
    assert {model.classifier.name for model in models} == set(CLASSIFIERS)


@pytest.mark.parametrize("name", EXPECTED)
def test_round_trip_keeps_every_key_and_array(name, tmp_path):
    save_model(load_fixture(name), tmp_path / "copy")
    actual, expected = map(read_members, (tmp_path / "copy", DIRECTORY / f"{name}.actrec"))
    np.testing.assert_equal(actual, expected)


@pytest.mark.parametrize("name", EXPECTED)
def test_scores_and_probabilities_match_release(name):
    model, expected = load_fixture(name), EXPECTED[name]
    steps = list(map(model.features.transform, generate_descriptors(expected["descriptor_shape"])))
    *_, window_scores = map(model.classifier.create_scorer().score_step, steps)
    for key, scores in {
        "clip": model.classifier.score_clip(steps),
        "window": window_scores,
    }.items():
        activity, confidence, probabilities = model.predict(scores, whole_clip=key == "clip")
        values = [*scores.label_scores, scores.in_distribution_score]
        expected_scores, expected_probabilities = np.split(expected[key]["values"], [len(values)])
        np.testing.assert_allclose(values, expected_scores, rtol=1e-4, atol=1e-4)
        np.testing.assert_allclose(
            [confidence, *probabilities.values()], expected_probabilities, atol=5e-3
        )
        # A tie between labels is decided by rounding.
        assert activity == expected[key]["activity"] or confidence == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "pipeline" in EXPECTED[name]])
def test_pipeline_activity_matches_release(name):
    for action, expected in EXPECTED[name]["pipeline"].items():
        *_, result = map(Pipeline(model=load_fixture(name)).process, render_clip(action, subject=2))
        assert result.states[-1].activity == expected
