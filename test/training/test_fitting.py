from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.classification.base import Scores
from actrec_ros.classification.model_file import load_model
from actrec_ros.data import Sensor
from actrec_ros.features.appearance import AppearanceFeatures
from actrec_ros.pipeline import Pipeline
from actrec_ros.training.calibration import (
    CONFIG,
    ValidationScore,
    ValidationScores,
    fit_calibration,
)
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.dataset import Clip
from actrec_ros.training.evaluation import cross_validate, evaluate_model
from actrec_ros.training.examples import Example, ExampleExtractor
from actrec_ros.training.fitting import fit_model


@pytest.fixture
def make_examples(render_clip, make_frames):
    def make(actions, people, seconds=2):
        extractor = ExampleExtractor(AppearanceFeatures(), 15, mirror=True)
        return [
            extractor.extract_clips(
                make_frames(render_clip(action, person, seconds=seconds)),
                [Clip(f"{action}{person}", action, str(person))],
            )[0]
            for action in actions
            for person in people
        ]

    return make


def fit_color_model(examples):
    return fit_model(examples, TrainingConfig(), Sensor.COLOR)


def test_calibration_recovers_temperature_and_bounds_rejections():
    rng = np.random.default_rng(0)
    truths = rng.dirichlet(np.ones(4), 3000)
    samples = [
        ValidationScore(Scores(np.log(p) / 7, rng.normal()), rng.choice(4, p=p)) for p in truths
    ]
    calibration = fit_calibration(ValidationScores(samples), len(samples))
    assert calibration.inverse_temperature == pytest.approx(7, rel=0.1)
    is_rejected = [
        calibration.compute_unknown_probability(t.scores) > 0.5 for t in samples if t.is_correct
    ]
    assert np.mean(is_rejected) == pytest.approx(CONFIG.max_false_rejection_rate, abs=0.01)


def test_calibration_adapts_threshold_to_labels_and_unseen_classes():
    def make_scores(label, mean, count):
        values = np.random.default_rng(label).normal(mean, 1, count)
        return [ValidationScore(Scores(np.eye(2)[label], value), label) for value in values]

    def compute_rejection_rate(calibration, samples):
        return np.mean(
            [calibration.compute_unknown_probability(sample.scores) > 0.5 for sample in samples]
        )

    common, rare, unseen = make_scores(0, 10, 950), make_scores(1, 8, 50), make_scores(0, 0, 200)
    assert (
        compute_rejection_rate(fit_calibration(ValidationScores(common + rare), 100), rare) < 0.35
    )

    calibration = fit_calibration(ValidationScores(common + rare, unseen), 100)
    assert compute_rejection_rate(calibration, common + rare) == 0
    assert compute_rejection_rate(calibration, unseen) > 0.95


def test_model_recognizes_new_person_and_rejects_unseen_class(make_examples):
    model = fit_color_model(make_examples(("wave", "kick"), (1, 2, 3)))
    evaluation = evaluate_model(model, make_examples(("wave", "kick", "bow"), (4, 5)))
    predictions = [result.prediction.activity for result in evaluation.results]
    assert predictions == ["wave", "wave", "kick", "kick", "unknown", "unknown"]
    assert evaluation.accuracy == evaluation.strict_accuracy == 1


def test_mirroring_is_used_unless_labels_mirror_each_other(make_examples):
    model = fit_color_model(make_examples(("left", "kick"), (1, 2, 3)))
    assert (
        evaluate_model(model, make_examples(["right"], [4])).results[0].prediction.activity
        == "left"
    )

    directional = fit_color_model(make_examples(("left", "right"), (1, 2, 3)))
    assert not directional.info["mirrored"]
    assert evaluate_model(directional, make_examples(("left", "right"), (4, 5))).accuracy == 1


def test_fit_model_accepts_single_long_clip(make_examples):
    model = fit_color_model(make_examples(["wave"], [1], seconds=6))
    results = evaluate_model(model, make_examples(("wave", "bow"), [1])).results
    assert [result.prediction.activity for result in results] == ["wave", "unknown"]


def test_fit_model_warns_when_clips_are_too_short_to_hold_out(make_examples, caplog):
    short = make_examples(("wave", "bow"), [1], seconds=0.5)
    assert evaluate_model(fit_color_model(short), short).accuracy == 1
    assert "too few clips" in caplog.text


def test_cross_validation_does_not_leak_between_folds():
    """Each person's clips are copies, so a leak between folds would classify them all correctly."""
    rng, noise = np.random.default_rng(0), []
    for person in range(6):
        for label in "abcd":
            steps = list(rng.normal(size=(4, 1, 2051)).astype(np.float32))
            clips = [Clip(f"{person}{label}{take}", label, str(person)) for take in (1, 2)]
            noise += [Example(clip, steps, range(4)) for clip in clips]
    evaluation = cross_validate(noise, TrainingConfig(), Sensor.COLOR, 3)
    assert [result.clip for result in evaluation.results] == [e.clip for e in noise]
    assert evaluation.accuracy < 0.6


def test_cross_validation_rejects_outlier_and_few_others(make_examples):
    (bow,) = make_examples(("bow",), [1])
    outlier = replace(bow, clip=replace(bow.clip, label="wave"))
    known = make_examples(("wave", "kick"), (1, 2, 3))
    *others, last = cross_validate([*known, outlier], TrainingConfig(), Sensor.COLOR).results
    assert last.prediction.activity == "unknown"
    assert sum(result.prediction.activity == result.expected for result in others) >= 5


def test_evaluation_timeline_matches_pipeline(make_examples, render_clip, make_frames):
    model = fit_color_model(make_examples(("wave", "kick"), (1, 2, 3)))
    stream = make_frames([*render_clip("wave", 4), *render_clip("bow", 4), *render_clip("kick", 4)])
    example = ExampleExtractor(model.features, model.rate_hz).extract_clips(
        stream, [Clip("all", "wave")]
    )
    offline = [activity for _, activity in evaluate_model(model, example).results[0].timeline]
    pipeline = Pipeline(model=model)
    assert [pipeline.process(frame).states[0].activity for frame in stream] == offline
    assert set(offline) == {"wave", "kick", "unknown"}


def test_version_1_model_recognizes_its_labels(make_examples):
    model = load_model(Path(__file__).parents[1] / "classification/version-1.actrec")
    results = evaluate_model(model, make_examples(("bow", "wave"), [4])).results
    assert [result.prediction.activity for result in results] == ["bow", "wave"]
