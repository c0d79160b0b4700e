"""Plane segmentation of a depth image: floor, walls, beds and tables."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.camera import DepthCamera


@dataclass(frozen=True)
class _PlaneConfig:
    max_plane_count: int = 8
    hypothesis_count: int = 120
    min_sample_count: int = 30
    min_inlier_count: int = 12
    min_inlier_ratio: float = 0.008
    min_normal_cosine: float = 0.85  # Between an inlier's normal and the plane's.
    inlier_margin_bh: float = 0.015
    vote_tolerance_ratio: float = 1.5  # Hypotheses are less accurate than refined planes.
    behind_margin_bh: float = 0.06
    max_relative_gradient: float = 0.1  # Per pixel; a larger one is an edge or a hole.


_CONFIG = _PlaneConfig()


@dataclass(frozen=True)
class Plane:
    normal: Array  # (3,) unit vector in the optical frame, toward the camera's side.
    distance: float  # From the camera, in body heights.
    inlier_ratio: float = 0.0  # Fraction of the valid pixels on the plane.
    behind_ratio: float = 0.0  # Fraction of the valid pixels clearly behind it.

    def compute_heights(self, points: Array) -> Array:
        """(n,) signed distances of (n, 3) points in the optical frame."""
        return points @ self.normal + np.float32(self.distance)


class PlaneSegmentation:
    """The (h·w, 3) `points` and the dominant `planes` of one (h, w) float32 depth image."""

    def __init__(self, camera: DepthCamera, depth: Array) -> None:
        self.camera, self.depth = camera, depth
        self.points = (camera.rays * depth[..., None]).reshape(-1, 3)
        scaled = _estimate_scaled_normals(camera, depth).reshape(-1, 3)
        self._distances = 1 / np.sqrt(np.square(scaled) @ np.ones(3, np.float32) + 1e-9)
        self._normals = scaled * self._distances[:, None]
        self.planes = self._find_planes()

    def compute_heights(self, plane: Plane) -> Array:
        """(h, w) signed distances from `plane`."""
        return plane.compute_heights(self.points).reshape(self.depth.shape)

    def compute_inlier_mask(self, plane: Plane) -> Array:
        """(h, w) bool: the pixels within noise of `plane`, regardless of their normals."""
        tolerance = self._compute_tolerance(self.depth, plane.distance)
        return (self.depth > 0) & (np.abs(self.compute_heights(plane)) < tolerance)

    def compute_parallel_mask(self, plane: Plane) -> Array:
        """(h, w) bool: the pixels whose normal agrees with that of `plane`."""
        return _is_aligned(self._normals, plane.normal).reshape(self.depth.shape)

    def _compute_tolerance(self, depth: Array, distance: Array | float) -> Array:
        # At a grazing angle, an error along the ray moves a point less far off the plane.
        return _CONFIG.inlier_margin_bh + self.camera.compute_noise(np.sqrt(depth)) * distance

    def _find_planes(self) -> list[Plane]:
        """Sequential consensus: refine the best local plane, remove its inliers, and repeat."""
        sample = np.arange(self.depth.size).reshape(self.depth.shape)[1::3, 1::3]
        sample = sample[self.depth[1::3, 1::3] > 0]
        if len(sample) < _CONFIG.min_sample_count:
            return []
        points, normals = self.points[sample], self._normals[sample]
        depth, distances = points[:, 2].copy(), self._distances[sample]
        seeds = np.linspace(0, len(points) - 1, _CONFIG.hypothesis_count).astype(int)
        offsets = distances[seeds, None]
        tolerance = _CONFIG.vote_tolerance_ratio * self._compute_tolerance(depth, offsets)
        votes = np.abs(normals[seeds] @ points.T + offsets) < tolerance
        votes = (votes & _is_aligned(normals[seeds], normals.T)).astype(np.float32)
        min_count = max(_CONFIG.min_inlier_count, _CONFIG.min_inlier_ratio * len(points))
        remaining = np.ones(len(points), bool)
        planes = []
        for _ in range(_CONFIG.max_plane_count):
            best = votes[np.argmax(votes @ remaining.astype(np.float32))] > 0
            inliers = best & remaining
            for _ in range(3):
                if np.count_nonzero(inliers) < min_count:
                    break
                plane = _fit_plane(points[inliers])
                heights = plane.compute_heights(points)
                tolerance = self._compute_tolerance(depth, plane.distance)
                inliers = (np.abs(heights) < tolerance) & _is_aligned(normals, plane.normal)
                inliers &= remaining
            else:
                behind = float(np.mean(heights < -_CONFIG.behind_margin_bh - 2 * tolerance))
                planes.append(Plane(plane.normal, plane.distance, float(inliers.mean()), behind))
            remaining &= ~(inliers | best)
        return planes


def _is_aligned(normals: Array, others: Array) -> Array:
    return normals @ others > _CONFIG.min_normal_cosine


def _fit_plane(points: Array) -> Plane:
    """Least squares in inverse depth, where a plane is linear and the sensor noise is uniform."""
    inverse = 1 / points[:, 2].astype(np.float64)
    rays = points * inverse[:, None]
    scaled_normal = -np.linalg.solve(rays.T @ rays + 1e-9 * np.eye(3), rays.T @ inverse)
    distance = 1 / float(np.linalg.norm(scaled_normal))
    return Plane((scaled_normal * distance).astype(np.float32), distance)


def _estimate_scaled_normals(camera: DepthCamera, depth: Array) -> Array:
    """(h, w, 3): the normal of each local plane, divided by its distance from the camera."""
    valid = (depth > 0).astype(np.float32)
    inverse = valid / np.maximum(depth, 1e-3)
    gradients = []
    for dx, dy in (1, 0), (0, 1):
        gradient = cv2.Sobel(inverse, -1, dx, dy, ksize=1, scale=1 / 2)
        smooth = valid * (np.abs(gradient) < _CONFIG.max_relative_gradient * inverse)
        mean = cv2.blur(gradient * smooth, (7, 7)) / np.maximum(cv2.blur(smooth, (7, 7)), 1e-3)
        gradients.append(mean / camera.pixel_angular_size)
    x, y = gradients
    return -cv2.merge([x, y, inverse - x * camera.rays[..., 0] - y * camera.rays[..., 1]])
