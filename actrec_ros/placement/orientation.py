"""Finds which way is up from walkers, whose legs open and close, or from the floor."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.segmentation.detector.builtin import BuiltinDetector
from actrec_ros.segmentation.rotation import rotate_image


@dataclass(frozen=True)
class OrientationThresholds:
    end_band: tuple[float, float] = (0.04, 0.125)  # From each end of the body, in body lengths.
    min_spread_ratio: float = 2.5  # Of the interquartile ranges of the two ends' widths.
    spread_offset: float = 0.005  # In body lengths; keeps two rigid ends from giving a ratio.
    min_floor_margin: float = 0.1  # Between two rotations, in fractions of half the image.


THRESHOLDS = OrientationThresholds()


def measure_end_widths(mask: Array) -> tuple[float, float]:
    """Return the widths, in body lengths, at the start and the end of a mask's longer axis."""
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return 0.0, 0.0
    body = mask[y : y + height, x : x + width]
    body = body.T if width > height else body
    start, stop = (round(fraction * len(body)) for fraction in THRESHOLDS.end_band)
    first, last = (
        cv2.boundingRect(np.ascontiguousarray(rows[start : max(stop, start + 1)]))[2] / len(body)
        for rows in (body, body[::-1])
    )
    return first, last


def find_foot_end(end_widths: Array) -> int | None:
    """Return the column of (n, 2) `end_widths` that holds the feet, or None if unclear."""
    lower, upper = np.percentile(end_widths, (25, 75), axis=0)
    spreads = upper - lower + THRESHOLDS.spread_offset
    is_clear = spreads.max() >= THRESHOLDS.min_spread_ratio * spreads.min()
    return int(spreads.argmax()) if is_clear else None


def select_angles_by_floor(image: Array, angles: list[int], detector: BuiltinDetector) -> list[int]:
    """Return the one of two `angles` that puts clearly more floor at the bottom, or both."""
    fractions = []
    for angle in angles:
        mask = detector.detect_people(Frame(rotate_image(image, angle), 0)).floor_mask
        fractions.append(0.0 if mask is None else float(np.mean(mask[len(mask) // 2 :] > 0)))
    is_clear = max(fractions) - min(fractions) >= THRESHOLDS.min_floor_margin
    return [angles[fractions.index(max(fractions))]] if is_clear else angles
