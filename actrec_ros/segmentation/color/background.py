"""The color background model, and background subtraction.

Images are compared in log intensity. A shadow or a lamp then adds the same offset to every channel
and preserves the edges, whereas a body has its own chroma and edges.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.color.ghosts import ImageLayers, detect_ghosts
from actrec_ros.segmentation.image_ops import (
    KERNEL_3X3,
    compute_morphological_gradient,
    threshold_image,
)


@dataclass(frozen=True)
class BackgroundThresholds:
    """`_log` is a difference of log intensity, where 1 is about 1% of the light."""

    black_offset_gray_level: float = 20.0  # Keeps the logarithm from amplifying noise in the dark.
    sensor_noise_gray_level: float = 2.2
    noise_update_rate: float = 0.3
    noise_margin_factor: float = 1.5
    max_gain: float = 1.3
    min_change_log: int = 5
    min_chroma_log: int = 12
    shadow_chroma_ratio: float = 0.25  # Chroma that a shadow causes, per unit of darkening.
    min_edge_log: int = 13  # Within 3 pixels. A shadow's edge is softer.
    max_shadow_log: int = 44
    motion_interval_s: float = 0.06  # Makes frame differencing independent of the frame rate.
    mean_time_constant_s: float = 1.5
    dynamic_time_constant_s: float = 20.0
    min_dynamic_rate: float = 0.3  # Screens, curtains and fans change in more frames than this.


_THRESHOLDS = BackgroundThresholds()
_OFFSET = _THRESHOLDS.black_offset_gray_level
_GRAY_LEVELS = np.arange(256, dtype=np.float32)
_LOG_SCALE = 255 / math.log1p(330 / _OFFSET)
_NOISE_LUT = cv2.convertScaleAbs(
    _THRESHOLDS.sensor_noise_gray_level * _LOG_SCALE / _OFFSET * np.exp(-_GRAY_LEVELS / _LOG_SCALE)
)
"""Sensor and compression noise at each log intensity."""


class DifferenceMasks(NamedTuple):
    """(h, w) uint8 masks of 0 and 255."""

    foreground: Array
    motion: Array
    high_contrast: Array
    """Pixels that differ from the background by more than a shadow does."""


class ColorBackgroundModel:
    """A running mean of (h, w, 3) uint8 BGR images. A `log_image` is from `compensate_gain`."""

    def __init__(self, image: Array) -> None:
        self._gain = np.ones(3, np.float32)
        self._noise = 0.0
        self._dynamic_rate = np.zeros(image.shape[:2], np.float32)
        self._static_mask: Array | None = None
        self._mean = self._convert_to_log(image).astype(np.float32)
        self._update_derived_images()
        self._recent_frames = deque[tuple[float, Array]](maxlen=16)

    def compensate_gain(self, image: Array, background_mask: Array) -> Array:
        """Return `image` in log intensity, corrected for exposure, white balance and lighting."""
        grid = np.s_[3::7, 3::7]
        selected = background_mask[grid] > 0
        if np.count_nonzero(selected) < selected.size / 4:
            selected[:] = True
        reference = np.expm1(self._mean[grid][selected] / _LOG_SCALE) * _OFFSET
        # The constant regularizes the ratio of two black pixels toward the current gain.
        ratio = (reference + 4 * self._gain) / (image[grid][selected] + np.float32(4))
        self._gain = np.partition(ratio, len(ratio) // 2, axis=0)[len(ratio) // 2]
        if not 1 / _THRESHOLDS.max_gain < self._gain[1] < _THRESHOLDS.max_gain:
            # Rescale the background instead, so that the noise is not amplified.
            self._mean = np.log1p(np.expm1(self._mean / _LOG_SCALE) / self._gain) * _LOG_SCALE
            self._gain = np.ones(3, np.float32)
            self._update_derived_images()
            self._recent_frames.clear()
        return self._convert_to_log(image)

    def subtract_background(self, log_image: Array, gray: Array, time: float) -> DifferenceMasks:
        """Compare `log_image` and its `gray` version with the model, and learn any ghosts."""
        limits, recent = _THRESHOLDS, self._recent_frames
        while len(recent) > 1 and time - recent[1][0] >= limits.motion_interval_s:
            recent.popleft()
        recent.append((time, gray))
        delta = cv2.absdiff(gray, recent[0][1])
        self._noise += limits.noise_update_rate * (cv2.mean(cv2.min(delta, 4))[0] - self._noise)
        margin = limits.noise_margin_factor * self._noise
        noise = cv2.LUT(cv2.min(gray, self.gray), _NOISE_LUT)
        min_change = limits.min_change_log + margin
        motion = cv2.medianBlur(threshold_image(cv2.subtract(delta, noise), min_change), 3)

        # The signed difference is halved to fit uint8, and so are its thresholds.
        blue, green, red = cv2.split(cv2.addWeighted(log_image, 0.5, self.log_image, -0.5, 128))
        chroma = cv2.max(cv2.max(blue, green), red) - cv2.min(cv2.min(blue, green), red)
        # A shadow changes the chroma of a saturated color, whose darkest channel cannot dim.
        darkening = cv2.subtract(self.gray, gray)
        chroma = cv2.addWeighted(chroma, 1, darkening, -limits.shadow_chroma_ratio, 0)
        gradient = compute_morphological_gradient(green)
        # At background edges, blur and camera shake also cause sharp differences.
        new_gradient = cv2.subtract(gradient, self._edge_tolerance)
        edge_mask = threshold_image(new_gradient, (limits.min_edge_log + margin) / 2)
        change = cv2.subtract(cv2.absdiff(gray, self.gray), noise)
        high_contrast = threshold_image(change, limits.max_shadow_log + margin)
        foreground = (
            high_contrast
            | threshold_image(cv2.subtract(chroma, noise), limits.min_chroma_log / 2 + margin)
            | (edge_mask & threshold_image(change, min_change))
        )
        foreground = cv2.medianBlur(foreground, 3)
        if self._static_mask is not None:
            foreground &= self._static_mask
        stationary = foreground & ~cv2.dilate(motion, KERNEL_3X3)
        if cv2.countNonZero(stationary) >= 8:
            current = ImageLayers(log_image, gray, compute_morphological_gradient(gray))
            reference = ImageLayers(self.log_image, self.gray, self.edges)
            ghosts = detect_ghosts(current, reference, foreground, stationary, gradient)
            if cv2.countNonZero(ghosts):
                region = cv2.dilate(ghosts, KERNEL_3X3) & (ghosts | ~foreground)
                self.replace_region(log_image, region)
                foreground &= ~ghosts
        return DifferenceMasks(foreground, motion, high_contrast)

    def update_model(self, log_image: Array, mask: Array, motion: Array, elapsed_s: float) -> None:
        """Blend in `log_image` under `mask`, and count `motion` toward the dynamic background."""
        mean_rate = min(elapsed_s / _THRESHOLDS.mean_time_constant_s, 1)
        dynamic_rate = min(elapsed_s / _THRESHOLDS.dynamic_time_constant_s, 1)
        cv2.accumulateWeighted(log_image, self._mean, mean_rate, mask)
        cv2.accumulateWeighted(motion, self._dynamic_rate, dynamic_rate)
        static = cv2.compare(self._dynamic_rate, 255 * _THRESHOLDS.min_dynamic_rate, cv2.CMP_LT)
        self._static_mask = None if static.all() else cv2.erode(static, KERNEL_3X3)
        self._update_derived_images()

    def replace_region(self, log_image: Array, mask: Array) -> None:
        cv2.accumulateWeighted(log_image, self._mean, 1.0, mask)
        self._update_derived_images()

    def relearn_lighting(self, image: Array, people_mask: Array) -> None:
        """Restart from `image`. The background behind `people_mask` is interpolated."""
        self._gain = np.ones(3, np.float32)
        mask = cv2.dilate(people_mask, KERNEL_3X3, iterations=2)
        log_image = cv2.inpaint(self._convert_to_log(image), mask, 3, cv2.INPAINT_TELEA)
        self._mean = log_image.astype(np.float32)
        self._update_derived_images()
        self._recent_frames.clear()

    def _convert_to_log(self, image: Array) -> Array:
        table = np.log1p(_GRAY_LEVELS[:, None] * (self._gain / _OFFSET)) * _LOG_SCALE
        return cv2.LUT(image, cv2.convertScaleAbs(table[None]))

    def _update_derived_images(self) -> None:
        self.log_image = cv2.convertScaleAbs(self._mean)
        self.gray = cv2.cvtColor(self.log_image, cv2.COLOR_BGR2GRAY)
        self.edges = compute_morphological_gradient(self.gray)
        self._edge_tolerance = self.edges // 5
