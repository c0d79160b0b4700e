"""Segmented people composited into real depth frames of an empty, furnished room."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.data import Array
from benchmarks.depth_actions import MSR_FPS, ActionTrial

_EMPTY_FRAMES = range(1, 52)
_PERSON_SCALE = 0.9
_FEET_POSITION_PX = (130, 205)
_LEAF_COUNT = 70


class ClutteredRoom:
    """Loops the recorded holes and noise. With `moving`, a synthetic plant sways behind."""

    def __init__(self, data_directory: Path, moving: bool) -> None:
        paths = (data_directory / f"adhikari/depth/depth_{index:04}.png" for index in _EMPTY_FRAMES)
        self._frames = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths]
        self._leaves = np.random.default_rng(0).random((_LEAF_COUNT if moving else 0, 6))
        self._frame_index = 0

    def render_background(self) -> Array:
        """Return the next (h, w) uint16 depth image without a person."""
        self._frame_index += 1
        image = self._frames[self._frame_index % len(self._frames)].copy()
        for x, y, z, rotation, phase, frequency in self._leaves:
            sway = np.sin(2 * np.pi * (phase + (0.5 + frequency) * self._frame_index / MSR_FPS))
            center = round(75 + 125 * x + 5 * sway), round(30 + 85 * y + 2 * sway)
            angle, depth = 180 * rotation + 25 * sway, 3200 + 400 * z
            cv2.ellipse(image, center, (9, 4), angle, 0, 360, depth, cv2.FILLED)
        return image

    def composite_trial(self, trial: ActionTrial, shift: int = 0) -> Iterator[tuple[Array, Array]]:
        """Yield each depth image and its bool person mask, with the feet moved by `shift` px."""
        images = trial.read_images()
        first_image = next(image for image in images if image.any())
        rows, columns = np.nonzero(first_image)
        x, y = _FEET_POSITION_PX[0] + shift, _FEET_POSITION_PX[1]
        to_millimeters = (self._frames[0][y, x] - 150) / np.median(first_image[rows, columns])
        transform = np.array(
            [
                [_PERSON_SCALE, 0, x - _PERSON_SCALE * np.median(columns)],
                [0, _PERSON_SCALE, y - _PERSON_SCALE * rows.max()],
            ]
        )
        for image in images:
            person = cv2.warpAffine(image, transform, image.shape[::-1], flags=cv2.INTER_NEAREST)
            frame, mask = self.render_background(), person > 0
            frame[mask] = person[mask] * to_millimeters
            yield frame, mask
