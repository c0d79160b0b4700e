"""Background subtraction, connected components and translation estimation."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from actrec_ros.segmentation.color.background import ColorBackgroundModel
from actrec_ros.segmentation.color.camera_motion import estimate_translation
from actrec_ros.segmentation.color.components import draw_masks, extract_group, find_components
from actrec_ros.segmentation.image_ops import convert_to_gray

FULL_MASK = np.full((120, 160), 255, np.uint8)


def compute_foreground(model, image, time=0.0):
    log_image = model.compensate_gain(image, FULL_MASK)
    return model.subtract_background(log_image, convert_to_gray(log_image), time).foreground


@pytest.mark.parametrize("gain", [0.5, 0.85, 1.0, 1.3])
def test_background_subtraction_finds_only_person_at_any_exposure(render_image, gain):
    model = ColorBackgroundModel(render_image())
    assert not compute_foreground(model, render_image(gain=gain)).any()
    foreground = compute_foreground(model, render_image(70, gain=gain), 0.1)
    assert cv2.boundingRect(foreground) == (70, 40, 16, 60)
    assert foreground[40:100, 70:86].mean() > 0.95 * 255


def test_background_subtraction_ignores_soft_shadow(render_image):
    model, shadow = ColorBackgroundModel(render_image()), np.ones((120, 160))
    shadow[70:110, 40:100] = 0.75
    image = render_image() * cv2.GaussianBlur(shadow, (0, 0), 4)[..., None]
    assert not compute_foreground(model, image.astype(np.uint8)).any()


def test_background_subtraction_removes_ghost_and_keeps_stationary_person(render_image):
    model = ColorBackgroundModel(render_image(20))
    foreground = [compute_foreground(model, render_image(100), n / 10) for n in range(3)][-1]
    assert cv2.boundingRect(foreground) == (100, 40, 16, 60)


def test_background_model_masks_persistently_moving_region(render_image):
    model, motion = ColorBackgroundModel(render_image()), np.zeros_like(FULL_MASK)
    motion[:, :60] = 255
    model.update_model(model.compensate_gain(render_image(), FULL_MASK), FULL_MASK, motion, 10)
    assert cv2.boundingRect(compute_foreground(model, render_image(20, 100))) == (100, 40, 16, 60)


@pytest.mark.parametrize("seed", range(10))
def test_find_components_matches_scipy_labeling(seed):
    cells = np.random.default_rng(seed).random((12, 16)) < 0.35
    mask = np.kron(cells, np.ones((5, 5), np.uint8)) * np.uint8(255)
    filled = ndimage.binary_fill_holes(mask)
    labels, _ = ndimage.label(filled, np.ones((3, 3)))
    components = find_components(mask)
    assert [c.area for c in components] == sorted(np.bincount(labels[filled])[1:], reverse=True)
    assert np.array_equal(draw_masks(components, mask.shape) > 0, filled)


def test_extract_group_chains_nearby_components():
    mask = np.zeros_like(FULL_MASK)
    mask[10:40, 10:20] = mask[45:65, 10:20] = mask[75:90, 10:20] = mask[10:20, 100:110] = 255
    torso, *others = find_components(mask)
    assert [c.box.y for c in extract_group(torso, others, 0)] == [10, 45, 75]
    assert [c.box.x for c in others] == [100]


@pytest.mark.parametrize("pan_px", [0, 1, 3])
def test_estimate_translation_recovers_small_shift(render_image, pan_px):
    reference, gray = map(convert_to_gray, (render_image(), render_image(70, pan_px=pan_px)))
    assert estimate_translation(gray, reference).shift == pytest.approx((-pan_px, 0), abs=0.1)


def test_estimate_translation_rejects_different_view(render_image):
    reference, gray = map(convert_to_gray, (render_image(), render_image(pan_px=85)))
    assert estimate_translation(gray, reference) is None
