"""The shape and motion model of one depth track."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.floor import Floor
from actrec_ros.segmentation.tracker import Tracker, TrackState

MAX_LYING_HEIGHT_BH = 0.45
MAX_BODY_MAHALANOBIS_SQ = 6
MAX_DEPTH_GAP_BH = 0.15  # Within one foreground blob.
MIN_OBSERVED_AREA_BH2 = 0.006
MIN_MOVING_FRACTION = 0.25  # Of a blob's pixels, when it moves as a whole.


@dataclass(frozen=True)
class TrackModelThresholds:
    min_body_std_bh: float = 0.06  # Regularizes the covariance: only the near side is observed.
    max_speed_bh_per_s: float = 1.5
    velocity_time_constant_s: float = 0.3
    max_prediction_s: float = 0.7
    height_sample_interval_s: float = 0.15
    height_history_s: float = 3.0
    min_lying_aspect_ratio: float = 1.5
    max_match_distance_bh: float = 0.35
    max_match_height_change_bh: float = 0.1
    max_height_prediction_s: float = 0.2
    vacated_margin_bh: float = 0.02
    max_vacated_fraction: float = 0.25
    min_valid_fraction: float = 0.3
    body_margin_bh: float = 0.06
    max_blanket_height_bh: float = 0.5
    min_blanket_length_bh: float = 0.5  # A helper's legs are narrower.


_THRESHOLDS = TrackModelThresholds()
_MIN_COVARIANCE = np.eye(3, dtype=np.float32) * _THRESHOLDS.min_body_std_bh**2


class DepthTrackModel:
    def __init__(self, blob: Blob, time: float) -> None:
        self.blob, self.time = blob, time
        """The latest observation."""
        self.shape = blob
        """The latest observation that was isolated from other people."""
        self.initial_area = blob.area
        self.distinct_at = time
        """When it last did not coincide with an older track."""
        self.floor_detection_count = 0
        """The frames in which `find_floor_people` found it, since its height last changed."""
        self.floor_detection_height = 0.0
        self.has_moved = self.has_person_shape = False
        self.velocity = np.zeros(3, np.float32)
        self.height_history = deque([(time, blob.max_height)])

    def update_blob(self, blob: Blob, time: float, is_isolated: bool) -> None:
        limits, history, elapsed_s = _THRESHOLDS, self.height_history, time - self.time
        if elapsed_s > 0:
            velocity = (blob.centroid - self.blob.centroid) / elapsed_s
            velocity = np.clip(velocity, -limits.max_speed_bh_per_s, limits.max_speed_bh_per_s)
            rate = min(1, elapsed_s / limits.velocity_time_constant_s)
            self.velocity += (velocity - self.velocity) * rate
        self.blob, self.time = blob, time
        if is_isolated:
            self.shape = blob
        if time > history[-1][0] + limits.height_sample_interval_s:
            history.append((time, blob.max_height))
            while len(history) > 1 and history[0][0] < time - limits.height_history_s:
                history.popleft()

    def change_floor(self, old: Floor, new: Floor) -> None:
        self.blob, self.shape = self.blob.change_floor(old, new), self.shape.change_floor(old, new)

    def predict_centroid(self, time: float) -> Array:
        horizon_s = min(time - self.time, _THRESHOLDS.max_prediction_s)
        return self.blob.centroid + self.velocity * [1, 1, 0] * horizon_s

    def compute_mahalanobis_sq(self, points: Array, time: float) -> Array:
        """Return the (n,) squared Mahalanobis distances of (3, n) points from the prediction."""
        offsets = points - self.predict_centroid(time)[:, None]
        return _compute_mahalanobis_sq(offsets, self.shape.covariance + _MIN_COVARIANCE)

    def find_in_blob(self, blob: Blob, time: float) -> Blob | None:
        """Return this body's part of `blob`, if its size and position match the prediction."""
        limits = _THRESHOLDS
        if self.is_lying():  # It may touch furniture, and cannot have moved far.
            distances = self.compute_mahalanobis_sq(blob.points, time)
            blob = blob.select_pixels(distances < 2 * MAX_BODY_MAHALANOBIS_SQ)
        max_drop = limits.max_speed_bh_per_s * min(time - self.time, limits.max_height_prediction_s)
        is_match = (
            1 / 2 < blob.area / self.shape.area < 2
            and math.dist(self.predict_centroid(time), blob.centroid) < limits.max_match_distance_bh
            and abs(blob.max_height - self.blob.max_height)
            < limits.max_match_height_change_bh + max_drop
        )
        return blob if is_match else None

    def is_lying(self) -> bool:
        shape = self.shape
        return shape.max_height < MAX_LYING_HEIGHT_BH or (
            shape.footprint[0]
            > _THRESHOLDS.min_lying_aspect_ratio * (shape.max_height - shape.min_height)
        )

    def is_position_occupied(self, frame: DepthFrame) -> bool:
        """Whether the body may still be where it was: the camera does not see behind it."""
        limits, previous = _THRESHOLDS, self.shape.depths
        depths = frame.depth.take(self.shape.pixels)
        max_depths = previous + frame.camera.compute_tolerance(previous) + limits.vacated_margin_bh
        return bool(
            np.count_nonzero(depths > max_depths) < limits.max_vacated_fraction * len(depths)
            and np.count_nonzero(depths) > limits.min_valid_fraction * len(depths)
        )

    def find_blanket_pixels(self, blob: Blob) -> Array:
        """Return an (n,) bool mask of the pixels that show a blanket held over the lying body."""
        offsets, heights = blob.points[:2] - self.shape.centroid[:2, None], blob.points[2]
        covariance = (self.shape.covariance + 4 * _MIN_COVARIANCE)[:2, :2]
        mask = _compute_mahalanobis_sq(offsets, covariance) < MAX_BODY_MAHALANOBIS_SQ
        mask &= (heights > self.shape.max_height) & (heights < _THRESHOLDS.max_blanket_height_bh)
        length = blob.select_pixels(mask).footprint[0] if mask.any() else 0
        return mask & (length > _THRESHOLDS.min_blanket_length_bh)

    def find_body_pixels(self, blob: Blob, frame: DepthFrame) -> Array:
        """Return an (n,) bool mask of the pixels that show the lying body, or a blanket on it."""
        margin, previous = _THRESHOLDS.body_margin_bh, np.zeros(frame.depth.size, np.float32)
        previous[self.shape.pixels] = self.shape.depths
        tolerance = frame.camera.compute_tolerance(blob.depths) + margin
        is_unchanged = np.abs(previous.take(blob.pixels) - blob.depths) < tolerance
        is_inside = self.compute_mahalanobis_sq(blob.points, frame.time) < MAX_BODY_MAHALANOBIS_SQ
        return (is_unchanged | is_inside) & (blob.points[2] < self.shape.max_height + margin)


DepthTrack = TrackState[DepthTrackModel]
DepthTracker = Tracker[DepthTrackModel]


def compute_horizontal_distance(first: Blob, second: Blob) -> float:
    """Return the distance between two centroids along the floor, in body heights."""
    return math.dist(first.centroid[:2], second.centroid[:2])


def _compute_mahalanobis_sq(offsets: Array, covariance: Array) -> Array:
    return (np.linalg.inv(covariance) @ offsets * offsets).sum(axis=0)
