"""Recognizes the same view under different lighting, such as a camera's infrared night mode."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array


@dataclass(frozen=True)
class RelightingThresholds:
    min_color_spread_log: float = 2.0
    min_color_spread_ratio: float = 4.0  # Between the color mode and the monochrome mode.
    edge_softening_log: float = 16.0  # Sobel magnitude below which an orientation is uncertain.
    min_orientation_correlation: float = 0.45


_THRESHOLDS = RelightingThresholds()


def measure_color_spread(log_image: Array) -> float:
    """Upper quartile of chroma deviation in an (h, w, 3) uint8 image. A uniform tint yields 0."""
    sample = log_image[5::11, 5::11].reshape(-1, 3).astype(np.int16)
    chroma, middle = sample[:, ::2] - sample[:, 1:2], len(sample) // 2
    deviations = np.abs(chroma - np.partition(chroma, middle, axis=0)[middle]).sum(axis=1)
    # Not the median: in a room of one colour it is near 0 too.
    index = 3 * len(sample) // 4
    return float(np.partition(deviations, index)[index])


def detect_mode_switch(log_image: Array, reference: Array) -> bool:
    """Whether one image is in color and the other is monochrome."""
    low, high = sorted(map(measure_color_spread, (log_image, reference)))
    limits = _THRESHOLDS
    return high >= max(limits.min_color_spread_log, limits.min_color_spread_ratio * low)


def is_same_view(gray: Array, reference: Array) -> bool:
    """Whether the edges of two (h, w) uint8 images coincide, whatever their contrast and sign."""
    first, second = _compute_orientations(gray), _compute_orientations(reference)
    norm = float(np.linalg.norm(first) * np.linalg.norm(second))
    return float(np.vdot(first, second).real) > _THRESHOLDS.min_orientation_correlation * norm


def _compute_orientations(gray: Array) -> Array:
    """Complex numbers with twice the gradient's angle, and a magnitude that saturates at 1."""
    gradient = cv2.Sobel(gray, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(gray, cv2.CV_32F, 0, 1)
    orientations = gradient**2 / (np.abs(gradient) ** 2 + _THRESHOLDS.edge_softening_log**2)
    return np.asarray(orientations - orientations.mean())
