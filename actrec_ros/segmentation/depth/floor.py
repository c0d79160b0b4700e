"""Selection of the floor plane, and the floor's coordinate frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.planes import Plane, PlaneSegmentation

MIN_PARALLEL_COSINE = 0.97
LEVEL_CAMERA_UP = np.array([0, -1, 0], np.float32)  # In the optical frame.


@dataclass(frozen=True)
class _FloorConfig:
    max_camera_height_m: float = 4.0
    max_axis_cosine: float = 0.9  # The optical x axis is too near the normal to project above it.
    max_behind_ratio: float = 0.1
    max_behind_per_inlier: float = 0.3
    min_plane_separation_bh: float = 0.12
    min_lower_plane_size_ratio: float = 0.1
    # Matching the previous floor.
    min_match_cosine: float = 0.9
    max_match_offset_bh: float = 0.15
    max_below_floor_ratio: float = 0.02
    # Limits on the normal (x, y, z), for a forward-facing and for a ceiling camera.
    forward_normal_limits: tuple[float, float, float] = (0.4, -0.5, 0.45)
    ceiling_normal_limits: tuple[float, float, float] = (0.3, 0.2, -0.85)
    min_ceiling_height_bh: float = 1.15  # A nearer plane that faces the camera is a wall.
    # Ranking candidates.
    roll_tolerance_sine: float = 0.08
    roll_weight: float = 5.0
    inlier_weight: float = 0.7
    # Assuming an unobserved floor.
    min_horizontal_cosine: float = 0.75
    min_up_cosine: float = 0.3
    lowest_point_percentile: float = 0.5
    assumed_clearance_bh: float = 0.1
    min_assumed_distance_bh: float = 0.6


_CONFIG = _FloorConfig()


class Floor:
    """A coordinate frame on `plane`: x to the camera's right, y away from it, z up."""

    def __init__(self, plane: Plane, is_observed: bool = True) -> None:
        self.plane = plane
        self.is_observed = is_observed  # False for an assumed floor that is out of view.
        up = plane.normal
        lateral = np.eye(3)[0 if abs(up[0]) < _CONFIG.max_axis_cosine else 1]
        right = lateral - up * (lateral @ up)
        right /= np.linalg.norm(right)
        self._axes = np.array([right, np.cross(up, right), up], np.float32).T.copy()
        self._origin = np.array([0, 0, plane.distance], np.float32)

    def transform_to_floor(self, points: Array) -> Array:
        """(3, n) points, from the optical frame to the floor frame."""
        transformed = self._axes.T @ points
        transformed[2] += self.plane.distance
        return transformed

    def transform_to_camera(self, points: Array) -> Array:
        """(n, 3) or (3,) points, from the floor frame to the optical frame."""
        return (points - self._origin) @ self._axes.T


def is_plane_below(plane: Plane, other: Plane) -> bool:
    """Whether `plane` is parallel to `other` and distinctly farther from the camera."""
    is_parallel = plane.normal @ other.normal > MIN_PARALLEL_COSINE
    return bool(is_parallel and plane.distance > other.distance + _CONFIG.min_plane_separation_bh)


def find_floor_candidates(segmentation: PlaneSegmentation) -> list[Plane]:
    """The planes with nothing behind them, which excludes beds and tables."""
    planes = segmentation.planes

    def is_lowest(plane: Plane) -> bool:
        limit = min(_CONFIG.max_behind_ratio, _CONFIG.max_behind_per_inlier * plane.inlier_ratio)
        min_ratio = _CONFIG.min_lower_plane_size_ratio * plane.inlier_ratio
        return plane.behind_ratio < limit and not any(
            is_plane_below(other, plane) and other.inlier_ratio > min_ratio for other in planes
        )

    max_distance = _CONFIG.max_camera_height_m / segmentation.camera.subject_height_m
    return [plane for plane in planes if plane.distance < max_distance and is_lowest(plane)]


def select_floor(segmentation: PlaneSegmentation, previous: Floor | None = None) -> Floor:
    """The floor for an upright camera that points anywhere from forward to straight down."""
    candidates = find_floor_candidates(segmentation)
    if previous is not None and previous.is_observed:
        # A camera that pans or drives keeps its height and tilt, even with no floor in view.
        matches = [
            plane
            for plane in candidates
            if plane.normal @ previous.plane.normal > _CONFIG.min_match_cosine
            and abs(plane.distance - previous.plane.distance) < _CONFIG.max_match_offset_bh
        ]
        if matches:
            return Floor(max(matches, key=lambda plane: plane.inlier_ratio))
        heights = previous.plane.compute_heights(segmentation.points)
        if np.mean(heights < -_CONFIG.max_match_offset_bh) < _CONFIG.max_below_floor_ratio:
            return previous
    plausible = list(filter(_has_floor_orientation, candidates))
    return Floor(max(plausible, key=_score_plane)) if plausible else assume_floor(segmentation)


def assume_floor(segmentation: PlaneSegmentation) -> Floor:
    """An unobserved floor below all points, parallel or perpendicular to the largest plane."""
    up = level = LEVEL_CAMERA_UP
    if segmentation.planes:
        normal = max(segmentation.planes, key=lambda plane: plane.inlier_ratio).normal
        cosine = normal @ level
        up = normal if cosine > _CONFIG.min_horizontal_cosine else level - normal * cosine
        up = up / np.linalg.norm(up) if up @ level > _CONFIG.min_up_cosine else level
    lowest = float(np.percentile(segmentation.points @ up, _CONFIG.lowest_point_percentile))
    distance = max(_CONFIG.assumed_clearance_bh - lowest, _CONFIG.min_assumed_distance_bh)
    return Floor(Plane(up, distance), is_observed=False)


def _score_plane(plane: Plane) -> float:
    """Penalize roll: most cameras are level, and a ceiling camera sees walls at any angle."""
    x, y, _ = plane.normal
    penalty = _CONFIG.roll_weight * max(abs(x) - _CONFIG.roll_tolerance_sine, 0)
    return float(-y * (1 - penalty) + _CONFIG.inlier_weight * plane.inlier_ratio)


def _has_floor_orientation(plane: Plane) -> bool:
    x, y, z = plane.normal
    max_x, max_y, max_z = _CONFIG.forward_normal_limits
    if y < max_y:
        return abs(x) < max_x and z < max_z
    max_x, max_y, max_z = _CONFIG.ceiling_normal_limits
    is_far = plane.distance > _CONFIG.min_ceiling_height_bh
    return abs(x) < max_x and y < max_y and z < max_z and is_far
