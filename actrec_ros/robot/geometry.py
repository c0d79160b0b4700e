"""Positions on the floor, and the pose from which to approach them. Metres and radians."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.data import Array, BoundingBox, Intrinsics, State
from actrec_ros.messages import Origin
from actrec_ros.settings.zones import NamedZone

_BODY_CENTER_HEIGHT_M = 0.15
_BODY_CENTER_OFFSETS_M = (0.2, 0.6)
"""From the body's nearest point: lying across the line of sight, and along it."""
_MAX_RANGE_M = 10.0
"""Nearer the horizon, one pixel spans too much floor."""


class Transform(NamedTuple):
    """The pose of a camera's optical frame in a frame whose z is up."""

    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]  # x, y, z, w.

    def rotate_vectors(self, vectors: Array) -> Array:
        """Rotate (3,) or (n, 3) `vectors` from the optical frame."""
        *axis, scalar = self.quaternion
        return vectors + 2 * np.cross(axis, np.cross(axis, vectors) + scalar * vectors)

    def transform_point(self, point: Sequence[float]) -> Array:
        return self.rotate_vectors(np.array(point)) + self.translation


def get_camera_box(state: State, origin: Origin) -> BoundingBox:
    """Return the track's box in pixels of the unrotated image."""
    if not origin.rotation_deg:
        return state.track.box
    from actrec_ros.segmentation.rotation import rotate_box  # Imports OpenCV.

    return rotate_box(state.track.box, state.moment.size, -origin.rotation_deg)


def project_box_to_floor(
    box: BoundingBox, intrinsics: Intrinsics, camera: Transform, floor_height_m: float
) -> Array | None:
    """Return the centre (3,) of a person on the floor; None if `box` shows no floor in range.

    The ray through the box's centre gives the bearing. Its range is ill-conditioned from a low
    camera, so it is bounded by the point at which the box's lowest edge meets the floor.
    """
    fractions = np.array([(0.5, 0.5), (0.5, 1), (0.5, 0), (0, 0.5), (1, 0.5)])
    pixels = box[:2] + fractions * box[2:] - 0.5
    directions = (pixels - intrinsics[2:]) / intrinsics[:2]
    rays = camera.rotate_vectors(np.column_stack([directions, np.ones(len(pixels))]))
    rays /= np.maximum(np.hypot(rays[:, :1], rays[:, 1:2]), 1e-9)
    slopes = np.maximum(-rays[:, 2], 1e-9)
    camera_height_m = camera.translation[2] - floor_height_m
    nearest_m = camera_height_m / slopes.max()
    if not 0 < nearest_m < _MAX_RANGE_M:
        return None
    offset_m = (camera_height_m - _BODY_CENTER_HEIGHT_M) / slopes[0] - nearest_m
    range_m = nearest_m + np.clip(offset_m, *_BODY_CENTER_OFFSETS_M)
    x, y = camera.translation[:2] + range_m * rays[0, :2]
    return np.array([x, y, floor_height_m + _BODY_CENTER_HEIGHT_M])


def compute_approach_pose(
    person_xy: Sequence[float], camera_xy: Sequence[float], distance_m: float
) -> tuple[float, float, float]:
    """Return x, y and yaw, facing the person on the camera's line of sight, which has no wall."""
    yaw = math.atan2(person_xy[1] - camera_xy[1], person_xy[0] - camera_xy[0])
    x, y = person_xy[0] - distance_m * math.cos(yaw), person_xy[1] - distance_m * math.sin(yaw)
    return x, y, yaw


def find_area_name(areas: Sequence[NamedZone], x: float, y: float) -> str:
    """Return the name of the first area that contains the point, or an empty string."""
    for name, polygon in areas:
        import cv2  # The fall-alert node otherwise runs without OpenCV.

        if cv2.pointPolygonTest(np.array(polygon, np.float32), (x, y), False) >= 0:
            return name
    return ""
