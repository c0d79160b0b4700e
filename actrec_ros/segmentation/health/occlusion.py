"""Detects a cover that enters from one border: a cloth, or a decoder's fill for lost packets.

Background subtraction would report it as a wide, low body.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array

_LINE_COUNT, _CELL_SIDE_PX = 16, 4


@dataclass(frozen=True)
class OcclusionThresholds:
    """A line is a row or column of the grid. Detail is a cell's mean absolute Laplacian."""

    max_plain_detail: float = 4.0
    min_plain_cell_fraction: float = 0.85
    min_line_count: int = 2
    min_level_change_ratio: float = 0.08
    min_changed_cell_fraction: float = 0.6
    min_reference_detail_fraction: float = 0.25
    intact_line_count: int = 3  # At the opposite border; they change if the camera moves.
    min_intact_correlation: float = 0.95
    persistent_line_count: int = 8  # A smaller cover, such as a door, becomes part of the view.
    settling_time_s: float = 1.5
    reference_time_constant_s: float = 1.0


_THRESHOLDS = OcclusionThresholds()


class OcclusionDetector:
    def __init__(self) -> None:
        self._reference: Array | None = None
        """(line, cell, 2): the gray level and the detail of each cell."""
        self._covered_line_count = 0
        self._side = 0
        self._time = self._grown_at = 0.0

    def detect_occlusion(self, gray: Array, time: float) -> bool:
        """Check an (h, w) uint8 image. The reference is not updated while a cover is in view."""
        limits, cells = _THRESHOLDS, _measure_cells(gray)
        elapsed_s, self._time = time - self._time, time
        if self._reference is None:
            self._reference = cells
        was_covered = self._covered_line_count > 0
        line_count = self._find_cover(cells, self._reference, was_covered)
        if line_count > self._covered_line_count:
            self._grown_at = time
        is_settled = time - self._grown_at > limits.settling_time_s
        if line_count and (line_count >= limits.persistent_line_count or not is_settled):
            self._covered_line_count = max(line_count, self._covered_line_count)
            return True
        rate = 1 if was_covered else min(elapsed_s / limits.reference_time_constant_s, 1)
        cv2.accumulateWeighted(cells, self._reference, rate)
        self._covered_line_count = 0
        return False

    def _find_cover(self, cells: Array, reference: Array, was_covered: bool) -> int:
        """Return the number of covered lines, and record their side."""
        limits = _THRESHOLDS
        is_plain = cells[..., 1] < limits.max_plain_detail
        min_count = limits.min_plain_cell_fraction * _LINE_COUNT
        rows, columns = ((is_plain.sum(axis) >= min_count).tolist() for axis in (1, 0))
        for side, lines in enumerate((rows, columns[::-1], rows[::-1], columns)):
            line_count = [*lines, False].index(False)
            is_tracked = was_covered and side == self._side
            if line_count >= limits.min_line_count and _is_covered(
                np.rot90(cells, side), np.rot90(reference, side), line_count, is_tracked
            ):
                self._side = side
                return line_count
        return 0


def _measure_cells(gray: Array) -> Array:
    coarse = cv2.resize(cv2.blur(gray, (3, 3)), (_LINE_COUNT * _CELL_SIDE_PX,) * 2)
    layers = cv2.merge([coarse, cv2.convertScaleAbs(cv2.Laplacian(coarse, cv2.CV_16S))])
    return cv2.resize(layers, (_LINE_COUNT,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)


def _is_covered(cells: Array, reference: Array, line_count: int, is_tracked: bool) -> bool:
    """Whether the first `line_count` lines, which are plain, hide what `reference` shows."""
    limits = _THRESHOLDS
    strip, reference_strip = cells[:line_count], reference[:line_count]
    detail_fraction = np.mean(reference_strip[..., 1] > 2 * limits.max_plain_detail)
    if detail_fraction < limits.min_reference_detail_fraction:
        return False
    intact, reference_intact = (
        image[-limits.intact_line_count :, :, 0].flatten() for image in (cells, reference)
    )
    gain = (intact.sum() + 1) / (reference_intact.sum() + 1)
    expected = gain * reference_strip[..., 0]
    is_changed = np.abs(strip[..., 0] - expected) > limits.min_level_change_ratio * expected
    correlation = cv2.compareHist(intact, reference_intact, cv2.HISTCMP_CORREL)
    is_static = is_tracked or correlation > limits.min_intact_correlation
    return bool(is_static and is_changed.mean() > limits.min_changed_cell_fraction)
