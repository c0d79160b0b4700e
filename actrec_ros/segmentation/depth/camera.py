"""The depth sensor model: downscaling, filtering, back-projection and noise.

In this package lengths are in body heights (`subject_height_m`; suffix `_bh`, areas `_bh2`).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array, Frame, Intrinsics
from actrec_ros.segmentation.image_ops import KERNEL_3X3
from actrec_ros.settings import Settings

FAR_DEPTH = 1e3  # Sentinel for a missing depth in minimum operations.


@dataclass(frozen=True)
class _SensorConfig:
    image_pixel_count: int = 320 * 240
    grid_pixel_count: int = 160 * 120
    min_depth_mm_per_m: int = 150  # Per meter of subject height.
    flying_pixel_divisors: tuple[int, int] = (12, 8)  # Depth / max step to a neighbor in x, y.
    min_noise_m: float = 0.003  # At 1 m; the error grows with the square of the distance.
    max_noise_m: float = 0.03
    noise_learning_rate: float = 0.3
    min_noise_sample_count: int = 100
    tolerance_margin_bh: float = 0.02


_CONFIG = _SensorConfig()


class DepthCamera:
    """The geometry and noise of one sensor, at the resolution of the (h, w) working grid."""

    def __init__(self, frame: Frame, settings: Settings) -> None:
        height, width = frame.image.shape
        self.subject_height_m = settings.subject_height_m
        self._millimeters_per_unit = settings.depth.unit_m * 1000
        factor = max(1.0, math.sqrt(width * height / _CONFIG.image_pixel_count))
        self._size = max(1, round(width / factor)), max(1, round(height / factor))
        is_large = width * height > 2 * _CONFIG.grid_pixel_count and min(self._size) > 1
        self.grid_stride = 2 if is_large else 1  # Downscaled image pixels per grid pixel.
        self.shape = self._size[1] // self.grid_stride, self._size[0] // self.grid_stride

        self._intrinsics = intrinsics = frame.intrinsics
        if intrinsics is None or not _is_valid(intrinsics):
            half_angle = math.radians(settings.depth.field_of_view_deg) / 2
            focal_px = max(width, height) / 2 / math.tan(half_angle)
            intrinsics = Intrinsics(focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)
        fx, fy, cx, cy = intrinsics
        stride = factor * self.grid_stride
        rows, columns = np.indices(self.shape, np.float32) * stride
        rays = np.dstack([(columns - cx) / fx, (rows - cy) / fy, np.ones(self.shape)])
        self.rays = rays.astype(np.float32)  # (h, w, 3): each pixel's point at depth 1.
        self._flat_rays = self.rays.reshape(-1, 3).T.copy()
        self.pixel_angular_size = stride / math.sqrt(fx * fy)  # Radians.
        self._noise_m = 2 * _CONFIG.min_noise_m

    def matches_intrinsics(self, frame: Frame) -> bool:
        """False if `frame` has other valid intrinsics; camera_info may follow the first frames."""
        return frame.intrinsics in (None, self._intrinsics) or not _is_valid(frame.intrinsics)

    def convert_image(self, image: Array) -> Array:
        """Subsample a uint16 frame to at most `image_pixel_count` pixels, in millimeters."""
        if image.shape[::-1] != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_NEAREST_EXACT)
        if self._millimeters_per_unit == 1:
            return image
        # A saturated value is beyond the unit's range, and therefore not a measurement.
        is_valid = image < np.iinfo(np.uint16).max
        return cv2.addWeighted(image * is_valid, self._millimeters_per_unit, image, 0, 0)

    def filter_depth(self, image: Array) -> Array:
        """Remove speckle, pinholes and flying pixels from the result of `convert_image` (mm).

        Returns (h, w) float32 depths in body heights, 0 where missing.
        """
        if self.grid_stride > 1:
            # Max pooling fills holes and discards values that were blended with a hole.
            height, width = self.shape
            coarse = np.maximum(image[: 2 * height : 2], image[1 : 2 * height : 2])
            coarse = np.maximum(coarse[:, : 2 * width : 2], coarse[:, 1 : 2 * width : 2])
        else:
            coarse = np.where(
                image == 0, cv2.morphologyEx(image, cv2.MORPH_CLOSE, KERNEL_3X3), image
            )
        depth = cv2.medianBlur(coarse, 3)
        depth *= depth > round(_CONFIG.min_depth_mm_per_m * self.subject_height_m)
        # A flying pixel is far from both of its neighbors along one axis.
        padded = cv2.copyMakeBorder(depth, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        step_x = cv2.absdiff(padded[1:-1, 1:], padded[1:-1, :-1])
        step_y = cv2.absdiff(padded[1:, 1:-1], padded[:-1, 1:-1])
        divisor_x, divisor_y = _CONFIG.flying_pixel_divisors
        valid = cv2.min(step_x[:, 1:], step_x[:, :-1]) <= depth // divisor_x
        valid &= cv2.min(step_y[1:], step_y[:-1]) <= depth // divisor_y
        return (depth * valid).astype(np.float32) * np.float32(1e-3 / self.subject_height_m)

    def backproject_pixels(self, depths: Array, pixels: Array) -> Array:
        """(3, n) points in the optical frame, from (n,) depths and flat pixel indices."""
        return self._flat_rays.take(pixels, axis=1) * depths

    def compute_noise(self, depth: Array) -> Array:
        """An approximate upper bound of each depth's error, in body heights."""
        return depth * depth * (self._noise_m * self.subject_height_m)

    def compute_tolerance(self, depth: Array) -> Array:
        """The minimum depth difference between distinct surfaces, in body heights."""
        return self.compute_noise(depth) + _CONFIG.tolerance_margin_bh

    def update_noise(self, depth: Array, reference_depth: Array) -> None:
        """Update the noise estimate from two (h, w) depth images of a mostly static scene."""
        current, reference = depth[::3, ::3], reference_depth[::3, ::3]
        valid = (current > 0) & (reference > 0)
        errors = np.abs(1 / current[valid] - 1 / reference[valid]) / self.subject_height_m
        if len(errors) > _CONFIG.min_noise_sample_count:
            rank = len(errors) * 2 // 3  # This quantile is about one standard deviation.
            noise_m = 3 * float(np.partition(errors, rank)[rank])
            noise_m = min(max(noise_m, _CONFIG.min_noise_m), _CONFIG.max_noise_m)
            self._noise_m += _CONFIG.noise_learning_rate * (noise_m - self._noise_m)


def _is_valid(intrinsics: Intrinsics | None) -> bool:
    if intrinsics is None:
        return False
    return all(map(math.isfinite, intrinsics)) and min(intrinsics.fx, intrinsics.fy) > 0
