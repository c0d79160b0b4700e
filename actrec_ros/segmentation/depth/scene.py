"""Segments a furnished room: by background subtraction, or by shape while there is no model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.background import DepthBackgroundModel
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame, extract_nonplanar_blobs
from actrec_ros.segmentation.depth.calibration import CalibrationMonitor
from actrec_ros.segmentation.depth.camera import DepthCamera
from actrec_ros.segmentation.depth.camera_motion import CameraMotionDetector
from actrec_ros.segmentation.depth.floor import MIN_PARALLEL_COSINE, Floor, select_floor
from actrec_ros.segmentation.depth.floor_people import (
    FloorPersonScanner,
    find_floor_people,
    update_appearance,
)
from actrec_ros.segmentation.depth.floor_validation import FloorValidator, estimate_initial_floor
from actrec_ros.segmentation.depth.furniture import find_attached_furniture
from actrec_ros.segmentation.depth.height_map import HeightMap
from actrec_ros.segmentation.depth.planes import PlaneSegmentation
from actrec_ros.segmentation.depth.result import DepthResult, create_detection, measure_blob
from actrec_ros.segmentation.depth.shapes import find_people_by_shape
from actrec_ros.segmentation.depth.static_candidates import StaticCandidates
from actrec_ros.segmentation.depth.track_model import (
    MAX_DEPTH_GAP_BH,
    MIN_MOVING_FRACTION,
    DepthTrack,
    DepthTracker,
)
from actrec_ros.segmentation.image_ops import KERNEL_3X3


@dataclass(frozen=True)
class SceneThresholds:
    motion_detection_latency_s: float = 0.5  # Until then, furniture edges resemble people.
    moving_camera_confirmation_delay_s: float = 0.2
    relocation_timeout_s: float = 0.5  # After camera motion, older positions are invalid.
    arm_length_bh: float = 0.35
    min_moving_area_bh2: float = 0.01
    map_interval_s: float = 1.0
    map_cell_size_bh: float = 0.07
    max_floor_height_bh: float = 0.05


_THRESHOLDS = SceneThresholds()


class SceneSegmenter:
    def __init__(self, camera: DepthCamera, depth: Array, calibration: CalibrationMonitor) -> None:
        self._calibration = calibration
        self.motion_detector = CameraMotionDetector(camera, depth)
        self.floor_mask: Array | None = None
        self._frame = DepthFrame(camera, estimate_initial_floor(camera, depth), depth, 0.0)
        self._floor_validator = FloorValidator()
        self._background: DepthBackgroundModel | None = None
        self._mapped_at = -math.inf

    def segment_depth(
        self, image: Array, depth: Array, time: float, tracker: DepthTracker, robot_moving: bool
    ) -> DepthResult:
        """`image` is in uint16 millimeters, `depth` is its filtered grid in body heights."""
        self._frame = DepthFrame(self._frame.camera, self._frame.floor, depth, time)
        self._floor_people: list[Blob] = []
        self.motion_detector.update(self._frame, _get_blobs(tracker.tracks), robot_moving)
        if self.motion_detector.is_moving and self._background is not None:
            motion_start = time - _THRESHOLDS.motion_detection_latency_s
            tracker.remove_tracks(lambda track: track.confirmed_at >= motion_start)
            self._background = None
        if self._background is None:
            self._result = self._segment_by_shape(image, tracker.tracks)
        else:
            self._result = self._subtract_background(image, tracker, self._background)
        return self._result

    def update_background(self, tracker: DepthTracker, expired: Sequence[DepthTrack]) -> None:
        time = self._frame.time
        if self._background is not None:
            for track in tracker.tracks:
                if track.confirmed_at == time:
                    self._candidates.remove_nearby(track.model.blob)
            if self._background.is_update_due(time):
                self._update_model(tracker, expired, self._background)
        elif not self.motion_detector.is_moving:
            cutoff_time = time - _THRESHOLDS.relocation_timeout_s
            tracker.remove_tracks(lambda track: track.observed_at <= cutoff_time)
            self._background = DepthBackgroundModel(self._frame)
            self._background.remove_people(self._frame, _get_visible_blobs(tracker.tracks))
            self._floor_validator.reset(self._frame, self._planes)
            self._scanner = FloorPersonScanner(time)
        if time >= self._mapped_at + _THRESHOLDS.map_interval_s:
            self._update_maps(tracker.tracks)

    def measure_tracks(self, tracks: Sequence[DepthTrack]) -> None:
        for track in tracks:
            support_height = self._height_map.estimate_support_height(track.model.blob)
            track.detection = measure_blob(track.model.blob, self._frame, support_height)
            update_appearance(track, self._floor_people, self.motion_detector.is_moving)

    def _segment_by_shape(self, image: Array, tracks: Sequence[DepthTrack]) -> DepthResult:
        """Find the floor and the people from the current frame alone."""
        self._planes = PlaneSegmentation(self._frame.camera, self._frame.depth)
        self._set_floor(select_floor(self._planes, self._frame.floor))
        frame, tracked_blobs, other_blobs = self._frame, [], []
        # For a stationary camera, `FloorPersonScanner` decides from several frames instead.
        self._floor_people = find_floor_people(frame) if self.motion_detector.is_moving else []
        person_blobs = self._floor_people.copy()
        for blob in extract_nonplanar_blobs(frame, self._planes, excluded=self._floor_people):
            matches = (track.model.find_in_blob(blob, frame.time) for track in tracks)
            if people := find_people_by_shape(blob, frame):
                person_blobs += people
            elif match := next(filter(None, matches), None):
                tracked_blobs.append(match)
            else:
                other_blobs.append(blob)
        self._candidates = StaticCandidates(other_blobs)
        detections = [create_detection(blob, frame) for blob in person_blobs + tracked_blobs]
        delay_s = _THRESHOLDS.moving_camera_confirmation_delay_s * self.motion_detector.is_moving
        return DepthResult(image, detections, frame, None, person_blobs, delay_s)

    def _subtract_background(
        self, image: Array, tracker: DepthTracker, background: DepthBackgroundModel
    ) -> DepthResult:
        frame = self._frame
        person = self._candidates.find_moved_candidate(frame, partial(_is_near_track, tracker))
        self._promote_candidate(person, tracker, background)
        self._floor_people = self._scanner.scan_frame(frame)
        for person in self._floor_people:
            if not _is_near_track(tracker, person):
                self._promote_candidate(person, tracker, background)
        mask = background.compute_foreground_mask(frame)
        # In an empty room the foreground is usually speckle, which is not worth labeling.
        is_empty = (
            not tracker.tracks and cv2.countNonZero(cv2.erode(mask.view(np.uint8), KERNEL_3X3)) < 4
        )
        blobs = [] if is_empty else frame.extract_blobs(mask, MAX_DEPTH_GAP_BH)
        return DepthResult(image, [create_detection(b, frame) for b in blobs], frame, background)

    def _update_model(
        self, tracker: DepthTracker, expired: Sequence[DepthTrack], background: DepthBackgroundModel
    ) -> None:
        frame, time = self._frame, self._frame.time
        for track in [*tracker.tracks, *expired]:
            if track.is_visible and (furniture := find_attached_furniture(track.model, background)):
                background.merge_blob(furniture)
        for blob in _get_visible_blobs(expired):
            background.merge_blob(blob)
            self._candidates.add_candidate(blob)
        moving = [
            blob
            for blob in self._result.unmatched_blobs
            if background.compute_motion_fraction(blob, time) > MIN_MOVING_FRACTION
        ]
        limbs = [blob for blob in moving if not _is_near_track(tracker, blob)]
        self._promote_candidate(self._candidates.find_limb_owner(frame, limbs), tracker, background)
        moving = [blob for blob in moving if blob.area > _THRESHOLDS.min_moving_area_bh2]
        self._calibration.check_heights(frame, [*moving, *_get_visible_blobs(tracker.tracks)])
        floor = self._floor_validator.find_better_floor(
            frame, background.get_observed_depth(), _get_visible_blobs(tracker.tracks), moving
        )
        if floor is not None:
            if frame.floor.plane.normal @ floor.plane.normal < MIN_PARALLEL_COSINE:
                tracker.tracks.clear()  # Their heights were measured from a wall.
            for track in tracker.tracks:
                track.model.change_floor(frame.floor, floor)
            self._set_floor(floor)
            if floor.is_observed:
                self._scanner = FloorPersonScanner(time)
        background.update_model(self._frame, _get_blobs(tracker.tracks), moving)

    def _set_floor(self, floor: Floor) -> None:
        frame, self._mapped_at = self._frame, -math.inf
        self._frame = DepthFrame(frame.camera, floor, frame.depth, frame.time)

    def _promote_candidate(
        self, person: Blob | None, tracker: DepthTracker, background: DepthBackgroundModel
    ) -> None:
        if person is not None:
            background.remove_people(self._frame, [person])
            # The blob is from an earlier frame, so the track starts as lost.
            tracker.start_track(create_detection(person, self._frame), self._frame.time - 1e-7)

    def _update_maps(self, tracks: Sequence[DepthTrack]) -> None:
        """Update the slowly changing estimates: sensor noise, height map and floor mask."""
        frame = self._frame
        if self._background is None:
            depth = frame.depth * ~frame.create_mask(_get_visible_blobs(tracks))
        else:
            self._background.invalidate_voids(frame)
            depth = self._background.get_observed_depth()
            self.motion_detector.set_reference(depth)
            if self._mapped_at > -math.inf:
                frame.camera.update_noise(frame.depth, depth)
        sample_mask = np.zeros(depth.shape, bool)
        sample_mask[::2, ::2] = depth[::2, ::2] > 0
        empty_frame = DepthFrame(frame.camera, frame.floor, depth, frame.time)
        room = empty_frame.create_blob(np.flatnonzero(sample_mask))
        self._height_map = HeightMap(room.points, _THRESHOLDS.map_cell_size_bh)
        self._mapped_at = frame.time
        floor = room.select_pixels(room.points[2] < _THRESHOLDS.max_floor_height_bh)
        floor_mask = frame.create_mask([floor])[::2, ::2] * np.uint8(255)
        self.floor_mask = floor_mask if frame.floor.is_observed else None


def _get_blobs(tracks: Iterable[DepthTrack]) -> list[Blob]:
    return [track.model.blob for track in tracks]


def _get_visible_blobs(tracks: Iterable[DepthTrack]) -> list[Blob]:
    return _get_blobs(track for track in tracks if track.is_visible)


def _is_near_track(tracker: DepthTracker, blob: Blob) -> bool:
    return any(
        person.compute_horizontal_distances(blob.centroid).min() < _THRESHOLDS.arm_length_bh
        for person in _get_blobs(tracker.tracks)
    )
