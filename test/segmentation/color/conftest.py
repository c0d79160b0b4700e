"""Draws 160×120 color images of a textured room with rectangular people."""

import cv2
import numpy as np
import pytest

from actrec_ros.data import BoundingBox

PERSON_COLORS = ((30, 30, 170), (170, 60, 20))


@pytest.fixture
def render_image():
    """Return a function that draws a person at each x, with the view shifted by `pan_px`."""
    rng = np.random.default_rng(0)
    tiles = rng.integers(90, 170, (12, 32, 1)) + np.array([0, 8, 16])
    room = cv2.resize(tiles.astype(np.float32), (320, 120), interpolation=cv2.INTER_NEAREST)

    def render_image(*people_x, pan_px=0, gain=1.0):
        image = room[:, pan_px : pan_px + 160].copy()
        for x, color in zip(people_x, PERSON_COLORS, strict=False):
            image[BoundingBox(x, 40, 16, 60).to_slices()] = color
        return np.clip(image * gain + rng.normal(0, 0.7, image.shape), 0, 255).astype(np.uint8)

    return render_image
