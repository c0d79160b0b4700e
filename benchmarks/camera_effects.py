"""Synthetic camera motion and night vision, applied to real frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from actrec_ros.data import Array, Frame

Pose = tuple[float, float, float, float]
"""Shift in x and y as fractions of the image, roll in degrees, and zoom."""


def _compute_shake(time: float) -> Pose:
    x, y, roll = (math.sin(7.1 * time + k) + math.sin(2.3 * k * time) for k in (1, 2, 3))
    return 0.012 * x, 0.012 * y, 0.6 * roll, 1.08


def _compute_pan(time: float) -> Pose:
    return 0.1 * math.sin(0.9 * time), 0, 0, 1.2


def _compute_drive(time: float) -> Pose:
    """Towards the lower middle of the image, where the floor is, and back."""
    zoom = 1.15 - 0.15 * math.cos(0.6 * time)
    return 0, -0.3 * (zoom - 1), 0, zoom


CAMERA_MOTIONS: dict[str, Callable[[float], Pose]] = {
    "shake": _compute_shake,
    "pan": _compute_pan,
    "drive": _compute_drive,
}


def move_camera(frames: Iterable[Frame], motion: str) -> Iterator[Frame]:
    for frame in frames:
        x, y, roll_deg, zoom = CAMERA_MOTIONS[motion](frame.stamp_ns / 1e9)
        height, width = frame.image.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), roll_deg, zoom)
        matrix[:, 2] += x * width, y * height
        image = cv2.warpAffine(frame.image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
        yield replace(frame, image=image)


def render_infrared(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Grey, with pale clothes, a lamp that fades towards the edges, softness and noise."""
    rng = np.random.default_rng(0)
    lamp: Array | None = None
    for frame in frames:
        gray = cv2.transform(frame.image, np.array([[0.1, 0.2, 0.7]]))
        if lamp is None:
            y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in gray.shape)
            lamp = 255 * (1 - 0.25 * (y[:, None] ** 2 + x**2))
        image = lamp * (cv2.blur(gray, (3, 3)) / np.float32(255)) ** 0.65
        image += 2 * rng.standard_normal(gray.shape, np.float32)
        yield replace(frame, image=image.clip(0, 255).astype(np.uint8))
