"""Detects the motion of a color camera, and compensates small translations."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.color.background import ColorBackgroundModel
from actrec_ros.segmentation.color.relighting import detect_mode_switch, is_same_view
from actrec_ros.segmentation.image_ops import convert_to_gray, threshold_image

_ZERO_SHIFT = np.zeros(2)
_CELL_GRID = (8, 6)


@dataclass(frozen=True)
class MotionThresholds:
    min_edge_log: int = 20
    min_changed_edge_fraction: float = 0.15  # For one cell to count as changed.
    min_changed_cell_fraction: float = 0.45
    min_relit_cell_fraction: float = 0.65
    corner_quality_level: float = 0.01
    max_static_shift_px: float = 0.3
    min_static_corner_fraction: float = 0.2
    min_majority_corner_fraction: float = 0.7
    max_inlier_error_px: float = 0.5
    min_inlier_fraction: float = 0.5
    min_shift_px: float = 0.15
    max_shift_fraction: float = 0.04  # Of the image's longer side.
    max_settled_shift_px: float = 0.5
    settling_time_s: float = 0.7


_THRESHOLDS = MotionThresholds()


class Translation(NamedTuple):
    shift: Array
    """(2,) x and y, in pixels."""
    has_majority: bool
    """Whether most corners support it."""


class ColorMotionDetector:
    """Registers (h, w, 3) uint8 BGR images with `background`, which a new view replaces."""

    def __init__(self, image: Array) -> None:
        self.background = self._initial_view = ColorBackgroundModel(image)
        self.shift = _ZERO_SHIFT
        self.is_moving = self.view_changed = False
        self._pending_view: ColorBackgroundModel | None = None
        self._moved_at = 0.0
        self.people_mask = np.zeros(image.shape[:2], np.uint8)
        """The tracks' silhouettes, which a change of lighting must not add to the background."""

    def align_image(
        self, image: Array, background_mask: Array, time: float, robot_moving: bool
    ) -> tuple[Array, Array] | None:
        """Return the aligned log image and its gray version, or None while the camera moves."""
        was_moving = self._pending_view is not None
        aligned = None if robot_moving or was_moving else self._register(image, background_mask)
        self.is_moving = aligned is None
        if self.is_moving:
            self._update_pending_view(image, time, robot_moving)
        return aligned

    def check_initial_view(self, image: Array) -> None:
        view = self._initial_view
        is_different = math.isinf(_measure_offset_px(image, view))
        self.view_changed = is_different and not is_same_view(convert_to_gray(image), view.gray)

    def _relearn_lighting(self, image: Array) -> bool:
        """Relearn the background and return True if `image` shows the same view."""
        image = compensate_translation(image, self.shift)
        is_same = is_same_view(convert_to_gray(image), self.background.gray)
        if is_same:
            self.background.relearn_lighting(image, self.people_mask)
        return is_same

    def _register(self, image: Array, background_mask: Array) -> tuple[Array, Array] | None:
        background = self.background
        unaligned = background.compensate_gain(image, background_mask)
        if detect_mode_switch(unaligned, background.log_image) and self._relearn_lighting(image):
            unaligned = background.compensate_gain(image, background_mask)
        log_image = compensate_translation(unaligned, self.shift)
        gray = convert_to_gray(log_image)
        if detect_global_change(gray, background):
            match = estimate_translation(convert_to_gray(unaligned), background.gray, self.shift)
            if match is None:
                return None
            self.shift = match.shift
            log_image = compensate_translation(unaligned, self.shift)
            gray = convert_to_gray(log_image)
            min_fraction = _THRESHOLDS.min_relit_cell_fraction
            if match.has_majority and detect_global_change(gray, background, min_fraction):
                background.replace_region(log_image, background_mask)  # Same view, new lighting.
        return log_image, gray

    def _update_pending_view(self, image: Array, time: float, robot_moving: bool) -> None:
        if (
            robot_moving
            or self._pending_view is None
            or _measure_offset_px(image, self._pending_view) > _THRESHOLDS.max_settled_shift_px
        ):
            self._pending_view, self._moved_at = ColorBackgroundModel(image), time
        if time - self._moved_at >= _THRESHOLDS.settling_time_s:
            # If an object only passed close to the lens, the background model is still valid.
            is_different = math.isinf(_measure_offset_px(image, self.background))
            if is_different and not self._relearn_lighting(image):
                self.background, self.shift = self._pending_view, _ZERO_SHIFT
            self._pending_view = None
            self.check_initial_view(image)


def detect_global_change(
    gray: Array,
    background: ColorBackgroundModel,
    min_cell_fraction: float = _THRESHOLDS.min_changed_cell_fraction,
) -> bool:
    """Whether edges changed in over `min_cell_fraction` of the grid. People change them locally."""
    edges = threshold_image(background.edges, _THRESHOLDS.min_edge_log)
    difference = cv2.absdiff(gray, background.gray)
    changed = cv2.compare(difference, background.edges // 5 + 5, cv2.CMP_GT) & edges
    if cv2.countNonZero(changed) < min_cell_fraction / 4 * cv2.countNonZero(edges):
        return False
    edge_density, changed_density = (
        cv2.resize(mask, _CELL_GRID, interpolation=cv2.INTER_AREA) for mask in (edges, changed)
    )
    is_textured = edge_density > 10
    is_changed = changed_density > _THRESHOLDS.min_changed_edge_fraction * edge_density
    return bool(is_textured.sum() >= 6 and is_changed[is_textured].mean() > min_cell_fraction)


def estimate_translation(
    gray: Array, reference: Array, expected: Array = _ZERO_SHIFT
) -> Translation | None:
    """Return the small shift from `reference` to `gray`, both (h, w) uint8, if there is one."""
    limits = _THRESHOLDS
    corners = cv2.goodFeaturesToTrack(reference, 60, limits.corner_quality_level, 10)
    if corners is None or len(corners) < 6:
        return Translation(expected, False)
    tracked, is_valid, _ = cv2.calcOpticalFlowPyrLK(
        reference, gray, corners, corners.copy(), winSize=(11, 11), maxLevel=2
    )
    shifts, corner_count = (tracked - corners)[is_valid[:, 0] > 0, 0], len(corners)
    static_count = np.sum(np.abs(shifts - expected).max(axis=1) < limits.max_static_shift_px)
    # A person near the lens may occlude most corners, but camera motion displaces all of them.
    if static_count >= max(limits.min_static_corner_fraction * corner_count, 4):
        has_majority = static_count > limits.min_majority_corner_fraction * corner_count
        return Translation(expected, has_majority)
    shift = np.median(shifts, axis=0) if len(shifts) else expected
    inlier_count = np.sum(np.abs(shifts - shift).max(axis=1) < limits.max_inlier_error_px)
    is_small = np.abs(shift).max() < limits.max_shift_fraction * max(gray.shape)
    has_consensus = inlier_count > limits.min_inlier_fraction * corner_count
    return Translation(shift, True) if is_small and has_consensus else None


def compensate_translation(image: Array, shift: Array) -> Array:
    if np.abs(shift).max() < _THRESHOLDS.min_shift_px:
        return image
    matrix = np.array([[1, 0, -shift[0]], [0, 1, -shift[1]]], np.float64)
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _measure_offset_px(image: Array, view: ColorBackgroundModel) -> float:
    """Return the shift of `image` from `view`; infinite if it shows a different view."""
    gray = convert_to_gray(view.compensate_gain(image, np.ones(image.shape[:2], np.uint8)))
    if not detect_global_change(gray, view):
        return 0.0
    match = estimate_translation(gray, view.gray)
    return math.inf if match is None else float(np.abs(match.shift).max())
