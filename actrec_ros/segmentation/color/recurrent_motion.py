"""Finds where motion keeps recurring, as it does on a swaying web, plant or curtain."""

from __future__ import annotations

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.image_ops import KERNEL_3X3

_MAX_PAUSE_S = 1.5
_MIN_DURATION_S = 2.5  # Longer than a person takes to pass, fall or stand up.


class RecurrentMotionMap:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._started_at = np.zeros(shape)
        self._moved_at = np.full(shape, -np.inf)

    def update(self, motion: Array, time: float) -> Array:
        """Add an (h, w) uint8 `motion` mask, and return the mask of recurrent motion."""
        np.copyto(self._started_at, time, where=self._moved_at < time - _MAX_PAUSE_S)
        np.copyto(self._moved_at, time, where=motion > 0)
        is_recurrent = self._moved_at - self._started_at > _MIN_DURATION_S
        return cv2.dilate(is_recurrent.view(np.uint8) * np.uint8(255), KERNEL_3X3, iterations=2)
