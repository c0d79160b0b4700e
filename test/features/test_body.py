import cv2
import numpy as np
import pytest

from actrec_ros.classification.network import DILATIONS
from actrec_ros.classification.network_inputs import (
    HISTORY_LENGTH,
    build_inputs,
    project_silhouettes,
)
from actrec_ros.data import BoundingBox, FrameInfo, PersonCrop, Sensor, Track
from actrec_ros.features import body
from actrec_ros.features.resampling import FixedRateSampler
from actrec_ros.models import load_builtin_model
from simulation.learning.augmentation import mirror_features, scale_body_width, transpose_features


def compute_ellipse_features(seed, transform_image=lambda image: image, scale=1):
    """The features of a textured ellipse that moves 3 px in x and 2 px in y per step."""
    rng = np.random.default_rng(seed)
    texture = cv2.resize(rng.integers(60, 255, (30, 30), np.uint8), (120, 120))
    silhouette = np.zeros((120, 120), np.uint8)
    cv2.ellipse(silhouette, (50, 50), (28, 12), rng.uniform(0, 180), 0, 360, 255, -1)
    extractor, features, side = body.BodyDescriptorExtractor(), [], 120 * scale
    for step in range(4):
        patch, mask = (
            transform_image(np.roll(image, (2 * step, 3 * step), (0, 1))).copy()
            for image in (texture & silhouette, silhouette)
        )
        track = Track(1, BoundingBox(*(value * scale for value in cv2.boundingRect(mask))))
        frame_info = FrameInfo(0, step / 10, Sensor.COLOR, (side, side))
        features.append(
            extractor.compute_descriptors(
                PersonCrop(track, patch, mask, (0, 0, side, side)), frame_info
            )
        )
    return np.vstack(features)


@pytest.mark.parametrize("seed", range(4))
def test_body_flow_is_in_frame_sizes_per_second_at_any_resolution(seed):
    features = compute_ellipse_features(seed)
    assert features[-1, body.FLOW][:2] == pytest.approx([30 / 120, 20 / 120], abs=0.04)
    assert compute_ellipse_features(seed, scale=4) == pytest.approx(features, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_feature_mirror_and_transpose_match_image_transforms(seed):
    for transform_features, transform_image in (
        (mirror_features, np.fliplr),
        (transpose_features, np.transpose),
    ):
        error = np.abs(
            transform_features(compute_ellipse_features(seed))
            - compute_ellipse_features(seed, transform_image)
        )[-1]
        assert error[: body.FRAMING.stop].max() < 0.01
        assert error[body.SHAPE].max() < 0.05
        assert error[body.FLOW][[0, 1, 2, 3, 4, 7, 8, 9]].max() < 0.08
        assert error[body.MOTION].mean() < 0.05


@pytest.mark.parametrize(("upright_seed", "scale"), [(3, 0.75), (6, 0.85)])
def test_scale_body_width_matches_image_scaling_when_upright(upright_seed, scale):
    def scale_image_width(image):
        matrix = np.array([[scale, 0, (1 - scale) * 59.5], [0, 1, 0]])
        return cv2.warpAffine(image, matrix, (120, 120), flags=cv2.INTER_NEAREST)

    error = np.abs(
        scale_body_width(compute_ellipse_features(upright_seed), scale)
        - compute_ellipse_features(upright_seed, scale_image_width)
    )[-1]
    assert error[: body.FRAMING.stop].max() < 0.02
    assert error[body.SHAPE].mean() < 0.03


@pytest.mark.parametrize("sensor", Sensor)
def test_streaming_network_matches_batch_reference(sensor):
    network = load_builtin_model(sensor).classifier
    features = np.vstack([compute_ellipse_features(seed) for seed in range(20)])
    history = np.maximum(np.arange(len(features))[:, None] + np.arange(1 - HISTORY_LENGTH, 1), 0)
    values = build_inputs(
        project_silhouettes(features, network.shape_basis), features[:, body.POSITION][history]
    )
    first, *temporal, hidden, output = network.layers
    values = (values @ first[0] + first[1]).clip(0)
    for dilation, (weight, bias) in zip(DILATIONS, temporal, strict=True):
        delayed = np.pad(values, ((0, 0), (dilation, 0), (0, 0)))[:, :-dilation]
        values = values + (np.dstack([values, delayed]) @ weight + bias).clip(0)
    expected = ((values @ hidden[0] + hidden[1]).clip(0) @ output[0] + output[1]).mean(axis=0)
    scorer = network.create_scorer()
    stepwise = [np.concatenate(scorer.compute_outputs(row[None])) for row in features]
    np.testing.assert_allclose(stepwise, expected, atol=1e-3)


@pytest.mark.parametrize("fps", [5, 7.5, 10, 15, 29.97, 60])
def test_sampler_keeps_its_rate_at_any_frame_rate(fps):
    rng, sampler = np.random.default_rng(0), FixedRateSampler(10)
    times = np.arange(0, 20, 1 / fps)
    times += rng.uniform(0, 0.01, len(times))
    assert sum(map(sampler.count_due_steps, times)) == pytest.approx(10 * times[-1] + 1, abs=1.1)


def test_sampler_limits_step_count_after_long_gap():
    sampler = FixedRateSampler(10)
    sampler.count_due_steps(0)
    assert sampler.count_due_steps(50) == 10
