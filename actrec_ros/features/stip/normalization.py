"""The stabilized, size-normalized image in which points are detected: one body or the full frame.

Depth is used only as a ratio to other depths, so its unit is irrelevant.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array, FrameInfo, PersonCrop, Sensor
from actrec_ros.features.resampling import crop_and_resize

BODY_PX = 44.0  # The length of a body in the normalized crop.


@dataclass(frozen=True)
class _NormalizationConfig:
    """Rates are per step. Lengths with the suffix `_bl` are in body lengths."""

    focal_length_frame_widths: float = 0.9  # Typical; it only weights depth against x and y.
    # One body.
    crop_side_px: int = 64  # Includes a margin for the arms.
    oversampling_ratio: float = 1.5
    silhouette_intensity: float = 0.5
    relief_intensity_per_bl: float = 3.5
    min_relief_intensity: float = -0.4
    gray_range_bl: float = 0.3  # The relief that represents 255 gray levels.
    relief_range_bl: tuple[float, float] = (-0.5, 0.6)
    min_mask_coverage: float = 0.3
    background_offset_bl: float = 0.1
    quantiles: tuple[float, float, float] = (0.05, 0.5, 0.95)
    quantile_span_bl: float = 0.88
    center_offset_bl: float = 0.03
    position_rate: float = 0.05
    size_rate: float = 0.02
    max_center_lag_bl: float = 0.3  # At each maximum lag the rate reaches 1.
    max_log_distance_lag: float = 0.2
    max_log_size_lag: float = 0.5
    # The full frame.
    frame_pixel_count: int = 112 * 84
    frame_intensity_per_bl: float = 0.6
    origin_rate: float = 0.1
    background_rate: float = 0.1
    min_valid_fraction: float = 0.4  # With less valid depth, the frame is presegmented...
    fill_depth_ratio: float = 1.5  # ...and is filled with this multiple of its median.


_CONFIG = _NormalizationConfig()
_KERNEL_5X5 = np.ones((5, 5), np.uint8)


class NormalizedCrop(NamedTuple):
    image: Array  # (h, w) float32 with a step of about 0.5 at the outline; nearer is brighter.
    mask: Array  # (h, w) float32: 1 on the person, 0 elsewhere.
    relative_depth: Array  # (h, w) float32 in body lengths, toward the camera; 0 without depth.
    center: tuple[float, float]  # In frame pixels.
    scale: float  # Frame pixels per crop pixel.


class BodyNormalizer:
    """Centers on the torso, and stays stationary while only limbs move."""

    def __init__(self) -> None:
        self._center: Array | None = None
        self._log_size = self._log_distance = 0.0

    def normalize_crop(self, person: PersonCrop, frame_info: FrameInfo) -> NormalizedCrop:
        is_depth, person = frame_info.sensor is Sensor.DEPTH, _crop_to_mask(person)
        inside = (person.mask > 0) & (person.patch > 0) if is_depth else person.mask > 0
        sample = np.sort(person.patch[inside][::7])
        reference = float(sample[len(sample) // 2]) if len(sample) else 1.0
        if len(sample):
            self._update_window(person, inside, reference if is_depth else 1.0)
        x, y = (0.0, 0.0) if self._center is None else self._center.tolist()
        length = math.exp(self._log_size - self._log_distance)
        gain = _CONFIG.gray_range_bl / 255
        if is_depth:
            reference = math.exp(self._log_distance)
            gain = -_CONFIG.focal_length_frame_widths * frame_info.size[0] / length / reference
        mask, (low, high) = inside.astype(np.float32), _CONFIG.relief_range_bl
        relief = (person.patch.astype(np.float32) - reference) * gain
        relief = np.minimum(np.maximum(relief, low), high) * mask
        scale = length / BODY_PX
        window = (x, y, scale * _CONFIG.crop_side_px, scale * _CONFIG.crop_side_px)
        mask, relief = (_resample_layer(person, layer, window) for layer in (mask, relief))
        image = _CONFIG.silhouette_intensity * mask + np.maximum(
            _CONFIG.relief_intensity_per_bl * relief, _CONFIG.min_relief_intensity * mask
        )
        depth = np.zeros_like(mask)
        if is_depth:
            coverage, background = _CONFIG.min_mask_coverage, depth - _CONFIG.background_offset_bl
            depth = np.where(mask > coverage, relief / np.maximum(mask, coverage), background)
        return NormalizedCrop(image, mask, depth, (x, y), scale)

    def update_origin(self, positions: Array, motion: Array) -> Array:
        """The (3,) origin of point positions: the center of the crop, and so of the body."""
        return np.zeros(3)

    def _update_window(self, person: PersonCrop, inside: Array, distance: float) -> None:
        left, top, width, height = person.patch_box
        x0, x, x1 = _compute_quantiles(inside, axis=0) * width + left
        y0, y, y1 = _compute_quantiles(inside, axis=1) * height + top
        length = max(x1 - x0, y1 - y0) / _CONFIG.quantile_span_bl
        center = np.array([x, y - _CONFIG.center_offset_bl * length])
        log_size, log_distance = math.log(length * distance), math.log(distance)
        if self._center is None:
            self._center, self._log_size, self._log_distance = center, log_size, log_distance
            return
        # Each rate increases with the lag, so that a walking person stays inside the crop.
        lag = (center - self._center) / math.exp(self._log_size - self._log_distance)
        rate = _CONFIG.position_rate + (lag / _CONFIG.max_center_lag_bl) ** 2
        self._center += (center - self._center) * np.minimum(rate, 1)
        lag = log_distance - self._log_distance
        rate = _CONFIG.position_rate + (lag / _CONFIG.max_log_distance_lag) ** 2
        self._log_distance += lag * min(rate, 1)
        lag = log_size - self._log_size
        rate = _CONFIG.size_rate + max(lag / _CONFIG.max_log_size_lag, 0) ** 3
        self._log_size += lag * min(rate, 1)


class FrameNormalizer:
    """Downscales the full frame, fills missing depth and removes speckle."""

    def __init__(self) -> None:
        self._background: Array | None = None
        self._origin: Array | None = None

    def normalize_crop(self, person: PersonCrop, frame_info: FrameInfo) -> NormalizedCrop:
        left, top, width, height = person.patch_box
        scale = math.sqrt(width * height / _CONFIG.frame_pixel_count)
        columns, rows = (2 * max(round(side / scale / 2), 1) for side in (width, height))
        if frame_info.sensor is Sensor.DEPTH:
            depth = self._fill_holes(person.patch, (2 * columns, 2 * rows))
            depth = cv2.resize(depth, (columns, rows), interpolation=cv2.INTER_AREA)
            depth = np.log(depth) * (-_CONFIG.focal_length_frame_widths * columns / BODY_PX)
            image = depth * _CONFIG.frame_intensity_per_bl
        else:
            gray = cv2.resize(person.patch, (columns, rows), interpolation=cv2.INTER_AREA)
            image = gray.astype(np.float32) * (2 / 255)
            depth = np.zeros_like(image)
        center = (left + width / 2, top + height / 2)
        return NormalizedCrop(image, np.ones_like(image), depth, center, scale)

    def update_origin(self, positions: Array, motion: Array) -> Array:
        """The (3,) origin of point positions: a moving average of the motion centroid."""
        centroid = np.average(positions, axis=0, weights=motion + 1e-6)
        if self._origin is None:
            self._origin = centroid
        self._origin += (centroid - self._origin) * _CONFIG.origin_rate
        return self._origin

    def _fill_holes(self, raw: Array, size: tuple[int, int]) -> Array:
        """Replace missing depth with the background, so that flickering holes are not motion."""
        eroded = cv2.erode(raw, _KERNEL_5X5)  # A hole's border often blends true depth with 0.
        raw, eroded = (
            cv2.resize(image, size, interpolation=cv2.INTER_NEAREST) for image in (raw, eroded)
        )
        valid, depth = eroded > 0, raw.astype(np.float32)
        if np.count_nonzero(valid) < _CONFIG.min_valid_fraction * valid.size:
            fill = _CONFIG.fill_depth_ratio * float(np.median(depth[valid])) if valid.any() else 1
            return np.where(raw > 0, depth, np.float32(fill))
        if self._background is None:
            self._background = _inpaint_depth(depth * valid)
        depth = np.where(valid, depth, self._background)
        average = self._background + (depth - self._background) * _CONFIG.background_rate
        self._background = np.maximum(average, depth)
        return cv2.medianBlur(depth, 3)


def _inpaint_depth(depth: Array) -> Array:
    """Fill zeros from coarser pyramid levels. At least one value must be positive."""
    valid = depth > 0
    if valid.all():
        return depth
    coarse = cv2.pyrDown(depth) / np.maximum(cv2.pyrDown(valid.astype(np.float32)), 1e-6)
    return np.where(valid, depth, cv2.resize(_inpaint_depth(coarse), depth.shape[::-1]))


def _compute_quantiles(mask: Array, axis: int) -> Array:
    """The `quantiles` of a bool mask, as fractions of its width (axis 0) or height (axis 1)."""
    counts = cv2.reduce(mask.view(np.uint8), axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    cumulative = np.concatenate([[0], counts.ravel()]).cumsum()
    ranks = np.multiply(_CONFIG.quantiles, cumulative[-1])
    return np.interp(ranks, cumulative, np.arange(len(cumulative))) / counts.size


def _crop_to_mask(person: PersonCrop) -> PersonCrop:
    """Crop to the mask's bounding box with a margin of 2 px."""
    x, y, columns, rows = cv2.boundingRect(person.mask)
    left, top, width, height = person.patch_box
    scale_x, scale_y = width / person.mask.shape[1], height / person.mask.shape[0]
    x, y, columns, rows = max(x - 2, 0), max(y - 2, 0), columns + 4, rows + 4
    patch, mask = (image[y : y + rows, x : x + columns] for image in (person.patch, person.mask))
    box = left + x * scale_x, top + y * scale_y, mask.shape[1] * scale_x, mask.shape[0] * scale_y
    return PersonCrop(person.track, patch, mask, box)


def _resample_layer(
    person: PersonCrop, layer: Array, window: tuple[float, float, float, float]
) -> Array:
    """Crop `window` after area averaging, which prevents aliasing of thin limbs."""
    side_px, ratio = _CONFIG.crop_side_px, _CONFIG.oversampling_ratio
    target = (round(side * ratio * side_px / window[2]) for side in person.patch_box[2:])
    size = [min(max(side, 1), limit) for side, limit in zip(target, layer.shape[::-1], strict=True)]
    averaged = cv2.resize(layer, size, interpolation=cv2.INTER_AREA)
    return crop_and_resize(person, averaged, window, (side_px, side_px))
