import cv2
import numpy as np
import pytest

from actrec_ros.data import BoundingBox, FrameInfo, PersonCrop, Sensor, Track
from actrec_ros.features.appearance import AppearanceFeatures
from actrec_ros.features.appearance_crops import FixedCrop, ScaledCrop
from actrec_ros.features.pca import fit_subspace


def make_person(image, mask):
    return PersonCrop(
        Track(1, BoundingBox(*cv2.boundingRect(mask))), image, mask, (0, 0, *mask.shape[::-1])
    )


def make_silhouette(x=160, scale=1):
    mask = np.zeros((240, 320), np.uint8)
    mask[120 - 40 * scale : 120 + 40 * scale, x - 8 * scale : x + 8 * scale] = 255
    mask[120 - 30 * scale : 120 - 24 * scale, x : x + 30 * scale] = 255
    return mask


def make_frame_info(time, sensor=Sensor.COLOR):
    return FrameInfo(0, time, sensor, (320, 240))


@pytest.mark.parametrize("pixel_count", [8, 120], ids=["more samples", "more dimensions"])
def test_fit_subspace_matches_reference_scatter_matrix(pixel_count):
    rng = np.random.default_rng(0)
    scales = np.linspace(3, 0.5, pixel_count)
    classes = [
        rng.normal(shift, scales, (count, pixel_count)) for shift, count in enumerate((3, 9, 40))
    ]
    prior = 1 / len(classes)
    mean = sum(prior / len(samples) * x for samples in classes for x in samples)
    scatter = sum(
        prior / len(samples) * np.outer(x - mean, x - mean) for samples in classes for x in samples
    )
    expected = np.linalg.eigh(scatter)[1].T[::-1][:5]

    subspace = fit_subspace(classes, 5)
    np.testing.assert_allclose(subspace.mean, mean, atol=1e-5)
    np.testing.assert_allclose(np.abs(subspace.components @ expected.T), np.eye(5), atol=1e-3)


@pytest.mark.parametrize(("samples", "expected_count"), [(np.eye(3, 10), 2), (np.ones((4, 10)), 1)])
def test_fit_subspace_low_rank_data_gives_fewer_orthonormal_components(samples, expected_count):
    components = fit_subspace([samples], 80).components
    np.testing.assert_allclose(components @ components.T, np.eye(expected_count), atol=1e-5)


def test_fixed_crop_matches_published_preprocessing():
    image = np.random.default_rng(0).integers(40, 90, (240, 320), np.uint8)
    mask = np.zeros_like(image)
    mask[60:160, 100:120] = mask[60:70, 100:180] = 255
    expected = cv2.equalizeHist(image[110 - 70 : 110 + 70, 140 - 65 : 140 + 65]).ravel()
    descriptors = FixedCrop().compute_descriptors(make_person(image, mask), make_frame_info(0))
    np.testing.assert_allclose(
        descriptors[0], (expected - expected.mean()) / expected.std(), atol=1e-4
    )


def test_scaled_crop_is_invariant_to_position_scale_and_texture():
    small, large = make_silhouette(60), make_silhouette(200, scale=2)
    first = ScaledCrop().compute_descriptors(make_person(small, small), make_frame_info(0))
    second = ScaledCrop().compute_descriptors(make_person(large // 3, large), make_frame_info(0))
    assert np.linalg.norm(first - second) < 0.05 * np.linalg.norm(first)


def test_scaled_crop_velocity_is_independent_of_frame_rate():
    def compute_velocity(fps):
        crop = ScaledCrop()
        for step in range(30):
            frame = step * fps // 15
            mask = make_silhouette(40 + 60 * frame // fps)
            descriptors = crop.compute_descriptors(
                make_person(mask, mask), make_frame_info(frame / fps)
            )
        return descriptors[0, -3:]

    assert compute_velocity(15)[0] > 1
    for fps in (5, 10, 30):
        np.testing.assert_allclose(
            compute_velocity(fps), compute_velocity(15), rtol=0.15, atol=0.01
        )


def test_scaled_crop_relief_is_independent_of_distance():
    def compute_descriptors(distance_mm, hand_offset_mm):
        depth = np.where(make_silhouette() > 0, distance_mm, 0).astype(np.uint16)
        depth[100:112, 154:166] -= hand_offset_mm
        return ScaledCrop().compute_descriptors(
            make_person(depth, make_silhouette()), make_frame_info(0, Sensor.DEPTH)
        )

    np.testing.assert_allclose(
        compute_descriptors(2000, 400), compute_descriptors(3500, 400), atol=1e-5
    )
    assert np.abs(compute_descriptors(2000, 400) - compute_descriptors(2000, 0)).max() > 0.4


@pytest.mark.parametrize("variant", ["default", "published"])
@pytest.mark.parametrize(("sensor", "dtype"), [(Sensor.COLOR, np.uint8), (Sensor.DEPTH, np.uint16)])
@pytest.mark.parametrize("fill", [0, 255])
def test_appearance_features_blank_images_give_finite_values(variant, sensor, dtype, fill):
    mask = np.full((5, 3), fill, np.uint8)
    person = PersonCrop(
        Track(1, BoundingBox(0, 0, 3, 5)), np.zeros((5, 3), dtype), mask, (0, 0, 3, 5)
    )
    features = AppearanceFeatures(variant)
    extractor = features.create_extractor()
    steps = [
        extractor.compute_descriptors(person, make_frame_info(time, sensor)) for time in (0, 0, 1)
    ]
    assert np.isfinite(features.fit([steps], [0]).transform(steps[-1])).all()


def test_appearance_features_round_trip_uses_version_1_keys():
    steps = list(np.random.default_rng(0).random((5, 1, ScaledCrop.descriptor_size), np.float32))
    features = AppearanceFeatures().fit([steps], [0])
    arrays = features.to_arrays()
    assert set(arrays) == {"variant", "mean", "components"}
    restored = AppearanceFeatures.from_arrays(arrays)
    np.testing.assert_array_equal(restored.transform(steps[0]), features.transform(steps[0]))
    with pytest.raises(ValueError, match=r"\(n, 2051\), got \(7,\)"):
        AppearanceFeatures.from_arrays(arrays | {"mean": np.zeros(7)})
