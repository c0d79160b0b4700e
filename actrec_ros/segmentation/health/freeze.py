"""Detects a frozen stream, also under a burnt-in clock.

A video encoder repeats a still room exactly until its next keyframe, which is what a frozen stream
looks like. The timeout therefore depends on how the changes stopped, and on the keyframe interval.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array

_ROW_COUNT, _COLUMN_COUNT, _CELL_SIDE_PX = 12, 16, 4


@dataclass(frozen=True)
class FreezeThresholds:
    sample_interval_s: float = 0.19
    max_overlay_cell_fraction: float = 0.15
    max_overlay_row_count: int = 4  # Two lines of text.
    max_codec_error_gray_level: int = 2  # Between two keyframes of the same image.
    min_motion_gray_level: int = 40
    min_noisy_sample_count: int = 3
    min_keyframe_cell_fraction: float = 0.5
    min_keyframe_interval_s: float = 2.0
    max_abrupt_stop_s: float = 1.0
    compressed_timeout_factor: float = 2.0
    keyframe_timeout_factor: float = 1.5
    max_timeout_factor: float = 6.0


_THRESHOLDS = FreezeThresholds()


class FreezeDetector:
    """`timeout_s` applies to a stream that stops abruptly, and a multiple of it to any other."""

    def __init__(self) -> None:
        self.is_frozen = False
        self._previous: Array | None = None
        self._reference: Array = np.zeros(0)  # The sample at `_changed_at`.
        self._sampled_at = self._active_at = -math.inf
        self._changed_at = self._keyframe_interval_s = 0.0
        self._keyframe_at: float | None = None
        self._noisy_sample_count = 0
        self._is_unchanged = True  # Every sample so far was identical.

    def update(self, image: Array, time: float, timeout_s: float, allow_overlay: bool) -> None:
        """Without `allow_overlay`, as for masks and depth, any change shows a live stream."""
        limits = _THRESHOLDS
        if time - self._sampled_at < limits.sample_interval_s:
            return
        size = _COLUMN_COUNT * _CELL_SIDE_PX, _ROW_COUNT * _CELL_SIDE_PX
        sample = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
        previous, self._previous, self._sampled_at = self._previous, sample, time
        if previous is None or previous.shape != sample.shape:
            self._reference, self._changed_at = sample, time
            return
        changes = _compute_cell_differences(sample, previous)
        is_noisy = np.count_nonzero(changes) > limits.max_overlay_cell_fraction * changes.size
        self._noisy_sample_count = self._noisy_sample_count + 1 if is_noisy else 0
        has_noise = self._noisy_sample_count >= limits.min_noisy_sample_count
        if has_noise or (changes.any() and not allow_overlay):
            self._reference, self._changed_at, self._active_at = sample, time, time
        elif changes.any():
            self._check_change(sample, changes, time)
        factor = 1.0
        is_abrupt = self._changed_at - self._active_at <= limits.max_abrupt_stop_s
        if not (is_abrupt or self._is_unchanged):
            factor = limits.compressed_timeout_factor
        keyframe_timeout_s = limits.keyframe_timeout_factor * self._keyframe_interval_s
        timeout_s *= min(max(factor, keyframe_timeout_s / timeout_s), limits.max_timeout_factor)
        self.is_frozen = time - self._changed_at >= timeout_s

    def _check_change(self, sample: Array, changes: Array, time: float) -> None:
        """Record a change that is more than an overlay or the codec's error."""
        limits = _THRESHOLDS
        differences = _compute_cell_differences(sample, self._reference)
        moving_row_count = np.count_nonzero(differences.max(axis=1) > limits.min_motion_gray_level)
        has_motion = moving_row_count > limits.max_overlay_row_count
        changed_fraction = np.mean(differences > limits.max_codec_error_gray_level)
        if not has_motion and changed_fraction <= limits.max_overlay_cell_fraction:
            self._is_unchanged = False
            return
        self._reference, self._is_unchanged = sample, False
        is_keyframe = (
            time - self._changed_at >= limits.min_keyframe_interval_s
            and np.mean(changes > limits.max_codec_error_gray_level)
            > limits.min_keyframe_cell_fraction
        )
        if not is_keyframe:
            self._changed_at, self._keyframe_at = time, None
            self._active_at = time if has_motion else self._active_at
            return
        if self._keyframe_at is not None:
            self._keyframe_interval_s = time - self._keyframe_at
        # The first keyframe also differs on a frozen stream, since it replaces predicted frames.
        if self._keyframe_at is not None or not self.is_frozen:
            self._changed_at = time
        self._keyframe_at = time


def _compute_cell_differences(first: Array, second: Array) -> Array:
    """The largest absolute difference in each cell of the grid."""
    difference = cv2.absdiff(first, second).reshape(_ROW_COUNT, _CELL_SIDE_PX, -1).max(axis=1)
    return np.asarray(difference.reshape(_ROW_COUNT, _COLUMN_COUNT, -1).max(axis=2))
