"""Decides whether a color image shows a room: enough light, and detail above the noise."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from actrec_ros.data import Array

_GRID_SIZE, _DETAIL_SIZE = (16, 12), (64, 48)
_NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6  # Immerkær (1996).
_LAPLACIAN_NORM = 20**0.5


class Obstruction(Enum):
    """Why a color camera cannot see. Each value is a log message."""

    DARK = "the room is too dark, or the lens is covered: add a night light, or use infrared"
    BLANK = "the image is one uniform color: check the camera's signal"
    NO_DETAIL = "the image has no detail: the lens is covered, out of focus or overexposed"
    PARTIAL = "part of the lens is covered, or part of the image was lost"
    STREAKS = "the image has streaks: packets are being lost, so check the camera's network"


@dataclass(frozen=True)
class VisibilityThresholds:
    """Quantiles are over the grid's cells, so that one lamp, clock or logo changes nothing."""

    brightness_quantile: float = 0.7
    min_gray_level: float = 27.0  # Falls are missed below it: see benchmarks/camera_health.py.
    detail_quantile: float = 0.8
    min_detail_ratio: float = 0.025  # Mean absolute Laplacian to brightness.
    noise_quantile: float = 0.25
    min_detail_to_noise_ratio: float = 1.8  # Pure noise yields 1.1.
    max_blank_deviation_gray_level: float = 2.0
    min_blank_cell_fraction: float = 0.7
    hysteresis_factor: float = 1.08
    min_streak_height_fraction: float = 0.12
    max_step_gray_level: int = 8  # Clips the difference of adjacent pixels, to discount text.
    min_streak_step_gray_level: float = 0.8  # Horizontal.
    max_streak_step_ratio: float = 0.15  # Vertical to horizontal.


_THRESHOLDS = VisibilityThresholds()


def find_obstruction(gray: Array, was_obstructed: bool = False) -> Obstruction | None:
    """Check an (h, w) uint8 image of about 160×120 pixels."""
    limits = _THRESHOLDS
    margin = limits.hysteresis_factor if was_obstructed else 1
    image = gray.astype(np.float32)
    coarse = cv2.resize(cv2.blur(image, (3, 3)), _DETAIL_SIZE)
    levels = _average_cells(coarse)
    brightness = _get_quantile(levels, limits.brightness_quantile)
    if brightness < margin * limits.min_gray_level:
        return Obstruction.DARK
    is_uniform = np.abs(levels - _get_quantile(levels, 0.5)) < limits.max_blank_deviation_gray_level
    details = _average_cells(np.abs(cv2.Laplacian(coarse, -1)))
    residual = cv2.resize(np.abs(cv2.filter2D(image, -1, _NOISE_KERNEL)), _DETAIL_SIZE)
    # The 3×3 mean divides white noise by 3, and the interpolation reduces it a little more.
    noise = _get_quantile(_average_cells(residual), limits.noise_quantile) * _LAPLACIAN_NORM / 3
    min_detail = max(limits.min_detail_ratio * brightness, limits.min_detail_to_noise_ratio * noise)
    if _get_quantile(details, limits.detail_quantile) >= margin * min_detail:
        return None
    is_blank = is_uniform.mean() > limits.min_blank_cell_fraction
    return Obstruction.BLANK if is_blank else Obstruction.NO_DETAIL


def _average_cells(image: Array) -> Array:
    return cv2.resize(image, _GRID_SIZE, interpolation=cv2.INTER_AREA).ravel()


def _get_quantile(values: Array, quantile: float) -> float:
    """Several times faster than `np.quantile` on a small array."""
    return float(np.sort(values)[int(quantile * len(values))])


def detect_streaks(gray: Array) -> bool:
    """Whether a band of an (h, w) uint8 image repeats one row, as it does after packet loss."""
    limits = _THRESHOLDS
    window = 1, max(round(limits.min_streak_height_fraction * len(gray)), 1)
    vertical, horizontal = (
        cv2.blur(cv2.reduce(steps, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F), window)
        for other in (gray[:-1, 1:], gray[1:, :-1])
        for steps in [cv2.min(cv2.absdiff(gray[1:, 1:], other), limits.max_step_gray_level)]
    )
    is_streaked = vertical < limits.max_streak_step_ratio * horizontal
    return bool(np.any(is_streaked & (horizontal > limits.min_streak_step_gray_level)))
