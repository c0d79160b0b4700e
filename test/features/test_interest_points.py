import pickle

import cv2
import numpy as np
import pytest

from actrec_ros.data import BoundingBox, FrameInfo, PersonCrop, Sensor, Track
from actrec_ros.features.stip import InterestPoints, layout
from actrec_ros.features.stip.harris import (
    CONFIG,
    RING_OFFSETS,
    Harris3D,
    apply_surround_suppression,
    compute_harris_response,
)
from actrec_ros.features.stip.normalization import BODY_PX

WIDTH, HEIGHT = 320, 240
HAND_POSITION = (215, 90)


def render_body(hand=HAND_POSITION, hand_depth=2300):
    """A torso at 2.5 m, and a hand beside it."""
    depth = np.zeros((HEIGHT, WIDTH), np.uint16)
    depth[40:210, 135:185] = 2500
    return cv2.circle(depth, hand, 9, hand_depth, cv2.FILLED)


def render_moving_hand(dx, dy, dz_mm=0, steps=6):
    return [
        render_body(
            (HAND_POSITION[0] + dx * step, HAND_POSITION[1] + dy * step), 2300 - dz_mm * step
        )
        for step in range(steps)
    ]


def make_inputs(image, full_frame=False):
    mask = np.full(image.shape, 255, np.uint8) if full_frame else (image > 0) * np.uint8(255)
    size = image.shape[::-1]
    sensor = Sensor.DEPTH if image.dtype == np.uint16 else Sensor.COLOR
    person = PersonCrop(Track(1, BoundingBox(*cv2.boundingRect(mask))), image, mask, (0, 0, *size))
    return person, FrameInfo(0, 0.0, sensor, size)


def extract_descriptors(images, full_frame=False, **options):
    extractor = InterestPoints(**options).create_extractor()
    return [extractor.compute_descriptors(*make_inputs(image, full_frame)) for image in images]


def test_harris_response_matches_reference_formula():
    factors = np.random.default_rng(0).normal(size=(50, 3, 3))
    mu = factors @ factors.transpose(0, 2, 1)
    entries = (mu[:, i, j] for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)))
    expected = np.linalg.det(mu) - 0.0005 * np.trace(mu, axis1=1, axis2=2) ** 3
    np.testing.assert_allclose(compute_harris_response(*entries), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_surround_suppression_matches_reference_implementation(seed):
    rng = np.random.default_rng(seed)
    magnitude, direction = rng.exponential(size=(30, 40)), rng.uniform(-np.pi, np.pi, (30, 40))
    dx, dy = np.float32([magnitude * np.cos(direction), magnitude * np.sin(direction)])
    points = rng.integers((30, 40), size=(100, 2))
    margins = []
    for y, x in points:
        ring = tuple(np.clip(RING_OFFSETS + np.array([y, x]), 0, (29, 39)).T)
        surround = magnitude[ring] * np.abs(np.cos(direction[ring] - direction[y, x]))
        margins.append(magnitude[y, x] - CONFIG.suppression_weight * surround.mean())
    decisive = np.abs(margins) > 0.02
    kept = apply_surround_suppression(dx * dx, dy * dy, dx * dy, *points.T)
    assert 0 < kept.sum() < len(kept)
    np.testing.assert_array_equal(kept[decisive], np.greater(margins, 0)[decisive])


def test_surround_suppression_removes_texture_and_keeps_isolated_motion():
    def count_points(suppression):
        rng, detector = np.random.default_rng(0), Harris3D(False, suppression)
        for step in range(6):
            image = np.zeros((64, 128), np.float32)
            image[:, :48] = 0.5 * rng.random((32, 24)).repeat(2, axis=0).repeat(2, axis=1)
            cv2.circle(image, (100, 20 + 3 * step), 3, 1.0, cv2.FILLED)
            x = detector.detect_points(image).x
        return np.sum(x < 40), np.sum(x > 90)

    (texture_before, isolated_before), (texture, isolated) = count_points(False), count_points(True)
    assert texture < texture_before / 3
    assert isolated == isolated_before > 0


@pytest.mark.parametrize("published", [False, True])
def test_harris_detects_impulse_within_delay_steps(published):
    detector = Harris3D(published, suppression=True)
    flash = cv2.circle(np.zeros((64, 64), np.float32), (30, 20), 2, 1.0, cv2.FILLED)
    point_counts = [len(detector.detect_points(flash * (step == 5)).x) for step in range(12)]
    assert 5 <= np.flatnonzero(point_counts)[0] <= 5 + detector.delay_steps


@pytest.mark.parametrize("variant", ["default", "published"])
@pytest.mark.parametrize("full_frame", [False, True])
def test_extractor_points_lie_on_moving_hand(variant, full_frame):
    images = [
        render_body((HAND_POSITION[0], HAND_POSITION[1] + 8 * (step % 3))) for step in range(9)
    ]
    rows = np.concatenate(extract_descriptors(images, full_frame, variant=variant))
    assert len(rows)
    assert (
        np.abs(rows[:, [layout.X, layout.Y]] - (HAND_POSITION[0], HAND_POSITION[1] + 8)).max() < 30
    )


def test_extractor_static_person_with_noise_gives_no_points():
    rng = np.random.default_rng(0)
    noisy = [np.uint16(render_body() * rng.normal(1, 0.003, (HEIGHT, WIDTH))) for _ in range(8)]
    assert not any(map(len, extract_descriptors(noisy)))


def test_extractor_full_frame_flickering_holes_give_no_points():
    rng, images = np.random.default_rng(0), []
    for _ in range(10):
        images.append(np.full((HEIGHT, WIDTH), 3000, np.uint16))
        for center in rng.integers((WIDTH, HEIGHT), size=(20, 2)).tolist():
            cv2.circle(images[-1], center, 8, 0, cv2.FILLED)
    assert not any(map(len, extract_descriptors(images, full_frame=True)))


@pytest.mark.parametrize(
    ("expected_bin", "velocity"), list(enumerate([(5, 0), (-3, 0), (0, 5), (0, -5)]))
)
def test_hof_peak_bin_matches_motion_direction(expected_bin, velocity):
    rows = extract_descriptors(render_moving_hand(*velocity))[-1]
    assert rows[:, layout.HOF].reshape(-1, 5)[:, :4].sum(axis=0).argmax() == expected_bin


@pytest.mark.parametrize(("expected_bin", "dz_mm"), [(0, 60), (1, -60)])
def test_depth_flow_peak_bin_matches_motion_direction(expected_bin, dz_mm):
    rows = extract_descriptors(render_moving_hand(0, 2, dz_mm, steps=4))[-1]
    assert rows[:, layout.DEPTH_FLOW].reshape(-1, 2).sum(axis=0).argmax() == expected_bin


def test_published_descriptors_have_published_sizes_and_unit_norm():
    images = [
        render_body((HAND_POSITION[0], HAND_POSITION[1] + 8 * (step % 3))) for step in range(9)
    ]
    rows = np.concatenate(extract_descriptors(images, variant="published"))
    descriptors = [rows[:, columns] for columns in layout.get_descriptor_slices(rows)]
    assert [descriptor.shape[1] for descriptor in descriptors] == [72, 90]
    for descriptor in descriptors:
        np.testing.assert_allclose(np.linalg.norm(descriptor, axis=1), 1, atol=1e-3)


def test_descriptors_are_invariant_to_depth_unit():
    images = render_moving_hand(0, 5)
    coarse = [image // 4 for image in images]
    first, second = (np.concatenate(extract_descriptors(clip)) for clip in (images, coarse))
    np.testing.assert_allclose(first.mean(axis=0), second.mean(axis=0), rtol=0.01, atol=0.01)


def test_point_positions_are_invariant_to_resolution():
    images = render_moving_hand(0, 5)
    large = [image.repeat(2, axis=0).repeat(2, axis=1) for image in images]
    first, second = (
        np.concatenate(extract_descriptors(clip)).mean(axis=0) for clip in (images, large)
    )
    np.testing.assert_allclose(second[layout.POSITION], first[layout.POSITION], atol=2 / BODY_PX)
    np.testing.assert_allclose(second[:2], 2 * first[:2], atol=15)


@pytest.mark.parametrize("full_frame", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_extractor_random_images_give_finite_values_in_bounded_memory(full_frame, dtype):
    rng, extractor, sizes = np.random.default_rng(0), InterestPoints().create_extractor(), []
    for step in range(40):
        filled = rng.random((60, 80)) < (0.5, 0, 0.0003, 0.01, 0.9)[step % 5]
        image = rng.integers(np.iinfo(dtype).max, size=(60, 80), dtype=dtype) * filled
        rows = extractor.compute_descriptors(*make_inputs(image, full_frame))
        assert (rows.dtype, rows.shape[1]) == (np.float32, layout.HISTORY.stop)
        assert len(rows) <= CONFIG.max_point_count
        assert np.isfinite(rows).all()
        sizes.append(len(pickle.dumps(extractor)))
    assert sizes[-1] <= 1.01 * sizes[14] < 2e6


@pytest.mark.parametrize("variant", ["default", "published"])
def test_interest_points_round_trip_preserves_transform(variant):
    steps = extract_descriptors(render_moving_hand(3, 5, steps=10), variant=variant)
    features = InterestPoints(variant).fit([steps], [0])
    rows = np.concatenate(steps)
    projected = InterestPoints.from_arrays(features.to_arrays()).transform(rows)
    np.testing.assert_array_equal(projected, features.transform(rows))
    np.testing.assert_array_equal(
        projected[:, : layout.POSITION.stop], rows[:, : layout.POSITION.stop]
    )
    assert layout.get_descriptor_slices(projected)
