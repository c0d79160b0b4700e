"""Applies `segmentation.rotation_deg`: a clockwise rotation by a multiple of 90°."""

from __future__ import annotations

from dataclasses import replace

import cv2

from actrec_ros.data import Array, BoundingBox, Frame, Intrinsics

_ROTATE_CODES = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


def rotate_image(image: Array, rotation_deg: int) -> Array:
    return cv2.rotate(image, _ROTATE_CODES[rotation_deg % 360]) if rotation_deg else image


def rotate_frame(frame: Frame, rotation_deg: int) -> Frame:
    """Rotate the image and its intrinsics."""
    if not rotation_deg:
        return frame
    intrinsics, (height, width) = frame.intrinsics, frame.image.shape[:2]
    for _ in range(_count_quarter_turns(rotation_deg)):
        if intrinsics:
            fx, fy, cx, cy = intrinsics
            intrinsics, height, width = Intrinsics(fy, fx, height - 1 - cy, cx), width, height
    return replace(frame, image=rotate_image(frame.image, rotation_deg), intrinsics=intrinsics)


def rotate_box(box: BoundingBox, size: tuple[int, int], rotation_deg: int) -> BoundingBox:
    """Map `box` from an image of `size` (width, height) to the rotated image."""
    for _ in range(_count_quarter_turns(rotation_deg)):
        box = BoundingBox(size[1] - box.y - box.height, box.x, box.height, box.width)
        size = size[1], size[0]
    return box


def rotate_point(
    point: tuple[float, float, float], rotation_deg: int
) -> tuple[float, float, float]:
    """Map `point` from a camera's optical frame to that of its rotated image."""
    x, y, z = point
    for _ in range(_count_quarter_turns(rotation_deg)):
        x, y = -y, x
    return x, y, z


def _count_quarter_turns(rotation_deg: int) -> int:
    return rotation_deg // 90 % 4
