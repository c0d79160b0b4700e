"""Resampling in time and space, which makes features independent of frame rate and resolution."""

from __future__ import annotations

import math

import cv2
import numpy as np

from actrec_ros.data import Array, PersonCrop

_MAX_GAP_S = 1.0
_JITTER_TOLERANCE_STEPS = 0.15  # A frame this early still counts as on time.


class FixedRateSampler:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._start_time: float | None = None
        self._step_count = 0

    def count_due_steps(self, time: float) -> int:
        """The steps since the previous call, up to _MAX_GAP_S worth. `time` is in seconds."""
        if self._start_time is None:
            self._start_time = time
        total = math.floor((time - self._start_time) * self._rate_hz + _JITTER_TOLERANCE_STEPS) + 1
        due_count, self._step_count = total - self._step_count, total
        return min(due_count, math.ceil(_MAX_GAP_S * self._rate_hz))


def crop_and_resize(
    person: PersonCrop,
    image: Array,
    window: tuple[float, float, float, float],
    size: tuple[int, int],
    border: int = cv2.BORDER_CONSTANT,
    interpolation: int = cv2.INTER_LINEAR,
) -> Array:
    """Resample an `image` that covers `person.patch_box` to `size` (width, height).

    `window` is the center x, center y, width and height of the crop, in frame pixels.
    """
    left, top, width, height = person.patch_box
    scale_x, scale_y = image.shape[1] / width, image.shape[0] / height
    step_x, step_y = window[2] / size[0] * scale_x, window[3] / size[1] * scale_y
    x = (window[0] - window[2] / 2 - left) * scale_x + (step_x - 1) / 2
    y = (window[1] - window[3] / 2 - top) * scale_y + (step_y - 1) / 2
    matrix = np.array([[step_x, 0, x], [0, step_y, y]])
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=border)
