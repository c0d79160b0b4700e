"""The two descriptor extractors that turn a person's crop into an input vector for PCA."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array, FeatureMatrix, FrameInfo, PersonCrop, Sensor
from actrec_ros.features.resampling import crop_and_resize


@dataclass(frozen=True)
class _CropConfig:
    published_frame_side_px: int = 320
    side_ratio: float = 3.6  # To the square root of the silhouette's area: about 1.4 body heights.
    blur_sigma_px: float = 1.0
    min_mask_coverage: float = 0.99
    relief_scale_mm: float = 400.0  # A hand this far in front of the torso is twice as bright.
    relief_range: tuple[float, float] = (-0.5, 2)
    time_constant_s: float = 0.1
    change_weight: float = 4.0
    velocity_weight: float = 7.0
    max_speed_sides_per_s: float = 3.0  # A higher speed is a segmentation error.


_CONFIG = _CropConfig()


class FixedCrop:
    """As published: 140×130 gray pixels, centered on the bounding box, histogram-equalized.

    The crop scales with the frame size relative to the paper's. Depth is equalized like intensity.
    """

    rate_hz = 10.0
    image_shape, image_count = (140, 130), 1
    descriptor_size = 140 * 130

    def compute_descriptors(self, person: PersonCrop, frame_info: FrameInfo) -> FeatureMatrix:
        x, y, width, height = person.track.box
        rows, columns = self.image_shape
        scale = max(frame_info.size) / _CONFIG.published_frame_side_px
        window = x + width / 2, y + height / 2, columns * scale, rows * scale
        image = (
            _normalize_depth(person.patch) if frame_info.sensor is Sensor.DEPTH else person.patch
        )
        crop = crop_and_resize(person, image, window, (columns, rows), cv2.BORDER_REPLICATE)
        pixels = cv2.equalizeHist(crop).astype(np.float32).reshape(1, -1)
        pixels -= pixels.mean()
        return pixels / np.float32(pixels.std() or 1)


class ScaledCrop:
    """The size-normalized silhouette about its centroid, its temporal change, and its velocity.

    Texture and background are excluded; with depth, nearer parts are brighter. Change and velocity
    are relative to an exponential moving average in time, so they are insensitive to frame rate.
    """

    rate_hz = 15.0
    image_shape, image_count = (32, 32), 2
    descriptor_size = 2 * 32 * 32 + 3

    def __init__(self) -> None:
        self._time = -math.inf
        self._average: Array | None = None
        self._descriptors = np.zeros((1, self.descriptor_size), np.float32)

    def compute_descriptors(self, person: PersonCrop, frame_info: FrameInfo) -> FeatureMatrix:
        elapsed_s = frame_info.time - self._time
        square = _compute_body_square(person)
        if square is None or elapsed_s <= 0:
            return self._descriptors
        image = self._render_silhouette(person, *square)
        current = np.concatenate((image.ravel(), square), dtype=np.float32)
        lag = np.zeros_like(current) if self._average is None else current - self._average
        decay = math.exp(-elapsed_s / _CONFIG.time_constant_s)
        self._time, self._average = frame_info.time, current - decay * lag
        # At constant speed the average lags by speed · elapsed_s / (1 - decay).
        lag *= (1 - decay) / elapsed_s
        max_speed = _CONFIG.max_speed_sides_per_s
        velocity = _CONFIG.velocity_weight * np.clip(lag[-3:] / square[2], -max_speed, max_speed)
        change = _CONFIG.change_weight * _CONFIG.time_constant_s * lag[:-3]
        self._descriptors = np.concatenate((current[:-3], change, velocity), dtype=np.float32)[None]
        return self._descriptors

    def _render_silhouette(self, person: PersonCrop, x: float, y: float, side: float) -> Array:
        window, size = (x, y, side, side), (2 * self.image_shape[1], 2 * self.image_shape[0])
        image = crop_and_resize(person, person.mask, window, size) * np.float32(1 / 255)
        if person.patch.dtype == np.uint16:
            nearest = cv2.INTER_NEAREST
            depth = crop_and_resize(person, person.patch, window, size, interpolation=nearest)
            valid = (image > _CONFIG.min_mask_coverage) & (depth > 0)
            if valid.any():
                depths = depth[valid].astype(np.float32)
                relief = (np.median(depths) - depths) / _CONFIG.relief_scale_mm
                image[valid] += np.clip(relief, *_CONFIG.relief_range)
        image = cv2.resize(image, self.image_shape[::-1], interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(image, (0, 0), _CONFIG.blur_sigma_px)


def _compute_body_square(person: PersonCrop) -> tuple[float, float, float] | None:
    """Center x, y and side in frame pixels, from the area, which varies little with posture."""
    moments = cv2.moments(person.mask, binaryImage=True)
    area = moments["m00"]
    if area == 0:
        return None
    left, top, width, height = person.patch_box
    scale_x, scale_y = width / person.mask.shape[1], height / person.mask.shape[0]
    x = left + (moments["m10"] / area + 0.5) * scale_x
    y = top + (moments["m01"] / area + 0.5) * scale_y
    side = _CONFIG.side_ratio * math.sqrt(area * scale_x * scale_y)
    # The full-frame track must fill the crop.
    return x, y, min(side, max(width, height)) if area == person.mask.size else side


def _normalize_depth(depth: Array) -> Array:
    """uint16 depth as uint8: 0 where missing, 1 for the farthest, 255 for the nearest."""
    valid = depth > 0
    if not valid.any():
        return np.zeros(depth.shape, np.uint8)
    near, far = float(depth[valid].min()), float(depth.max())
    return np.where(valid, 255 - (depth - near) * (254 / max(far - near, 1)), 0).astype(np.uint8)
