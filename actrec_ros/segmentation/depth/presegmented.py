"""Depth from which the sensor's software has already removed everything but the people."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.camera import DepthCamera
from actrec_ros.segmentation.depth.floor import LEVEL_CAMERA_UP, Floor
from actrec_ros.segmentation.depth.planes import Plane
from actrec_ros.segmentation.depth.result import (
    DepthResult,
    create_detection,
    crop_mask,
    measure_blob,
)
from actrec_ros.segmentation.depth.track_model import DepthTrack, DepthTracker

MAX_VALID_FRACTION = 0.5
"""A frame with depth in a larger fraction of its pixels shows a full scene."""


@dataclass(frozen=True)
class PresegmentedThresholds:
    initial_valid_fraction_range: tuple[float, float] = (0.005, 0.35)
    min_component_fraction: float = 0.1  # Of the valid pixels.
    max_component_width_fraction: float = 0.8
    max_component_depth_ratio: float = 1.4
    min_person_pixel_fraction: float = 0.7
    max_depth_gap_bh: float = 1.0
    metric_size_range_bh: tuple[float, float] = (0.4, 1.8)  # Otherwise depth is in raw units.
    min_head_height_bh: float = 0.9
    min_person_area_bh2: float = 0.07
    min_person_height_bh: float = 0.6
    min_person_distance_bh: float = 0.1


_THRESHOLDS = PresegmentedThresholds()


def is_presegmented(depth: Array) -> bool:
    """Whether the valid pixels of (h, w) `depth` form a few narrow, shallow components."""
    limits, valid_count = _THRESHOLDS, np.count_nonzero(depth)
    min_fraction, max_fraction = limits.initial_valid_fraction_range
    if not min_fraction < valid_count / depth.size <= max_fraction:
        return False
    _, labels, stats, _ = cv2.connectedComponentsWithStats((depth > 0).view(np.uint8))
    person_pixel_count = 0
    for label, (_, _, width, _, area) in enumerate(stats.tolist()):
        is_narrow = width < limits.max_component_width_fraction * depth.shape[1]
        if label and is_narrow and area > limits.min_component_fraction * valid_count:
            near, far = np.percentile(depth[labels == label], (15, 85))
            person_pixel_count += area * (far < limits.max_component_depth_ratio * near)
    return bool(person_pixel_count > limits.min_person_pixel_fraction * valid_count)


class PresegmentedDepthSegmenter:
    """Every valid pixel is a person's. Assumes a level camera, and the floor at the feet."""

    floor_mask: Array | None = None

    def __init__(self, camera: DepthCamera, depth: Array) -> None:
        self._camera = camera
        frame = DepthFrame(camera, Floor(Plane(LEVEL_CAMERA_UP, 0.0)), depth, 0.0)
        blobs = frame.extract_blobs(depth > 0, _THRESHOLDS.max_depth_gap_bh)
        blobs = blobs or [frame.create_blob(np.flatnonzero(depth))]
        largest = max(blobs, key=len)
        size = max(largest.max_height - largest.min_height, largest.footprint[0], 1e-3)
        min_size, max_size = _THRESHOLDS.metric_size_range_bh
        self._is_metric = min_size < size < max_size
        self._scale = 1.0 if self._is_metric else 1 / size
        floor_height = min(
            largest.max_height * self._scale - _THRESHOLDS.min_head_height_bh,
            Blob.merge_blobs(blobs).min_height * self._scale,
        )
        self._floor = Floor(Plane(LEVEL_CAMERA_UP, -floor_height), is_observed=False)

    def segment_depth(
        self, image: Array, depth: Array, time: float, tracker: DepthTracker, robot_moving: bool
    ) -> DepthResult:
        frame = DepthFrame(self._camera, self._floor, depth * self._scale, time)
        blobs = frame.extract_blobs(depth > 0, _THRESHOLDS.max_depth_gap_bh)
        people = _select_whole_people(blobs)
        is_single = len(people) <= 1 and len(tracker.tracks) <= 1
        if is_single:
            people = blobs = [frame.create_blob(np.flatnonzero(depth))]
        detections = [create_detection(blob, frame) for blob in blobs]
        self._result = DepthResult(
            image, detections, frame, person_blobs=people, is_single_person=is_single
        )
        return self._result

    def measure_tracks(self, tracks: Sequence[DepthTrack]) -> None:
        for track in tracks:
            track.detection = measure_blob(track.model.blob, self._result.frame)
            if self._result.is_single_person:
                box, mask = crop_mask(self._result.image > 0)
                track.detection = replace(track.detection, box=box, mask=mask)
            if not self._is_metric:
                track.detection = replace(track.detection, position=None, extent=None)


def _select_whole_people(blobs: list[Blob]) -> list[Blob]:
    """Return the blobs that are whole people, as opposed to disconnected hands or legs."""
    people: list[Blob] = []
    for blob in sorted(blobs, key=len, reverse=True):
        if not people or (
            blob.area > _THRESHOLDS.min_person_area_bh2
            and blob.max_height - blob.min_height > _THRESHOLDS.min_person_height_bh
            and min(other.compute_horizontal_distances(blob.centroid).min() for other in people)
            > _THRESHOLDS.min_person_distance_bh
        ):
            people.append(blob)
    return people
