"""Image operations shared by the segmenters."""

from __future__ import annotations

import cv2
import numpy as np

from actrec_ros.data import Array

KERNEL_3X3 = np.ones((3, 3), np.uint8)


def downscale_image(image: Array, max_side_px: int) -> Array:
    """Resize so that neither side exceeds `max_side_px`. Smaller images are returned unchanged."""
    height, width = image.shape[:2]
    scale = max_side_px / max(height, width)
    if scale >= 1:
        return image
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    if image.dtype == np.uint16:  # Interpolating across a depth edge creates a false surface.
        return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    if scale < 1 / 2:
        # Two passes average 16 samples per pixel, at a cost independent of the input size.
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def convert_to_gray(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def threshold_image(image: Array, threshold: float) -> Array:
    """255 where `image` exceeds `threshold`, otherwise 0."""
    return cv2.threshold(image, threshold, 255, cv2.THRESH_BINARY)[1]


def compute_morphological_gradient(image: Array) -> Array:
    """Maximum minus minimum of each 3×3 neighborhood."""
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, KERNEL_3X3)
