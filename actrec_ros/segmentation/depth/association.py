"""The tracker's strategy for depth: which blobs update or start tracks, and their timeouts."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

from actrec_ros.segmentation.depth.background import DepthBackgroundModel
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.furniture import has_fallen_from_seat
from actrec_ros.segmentation.depth.matching import BlobAssignment
from actrec_ros.segmentation.depth.result import BlobDetection, DepthResult, create_detection
from actrec_ros.segmentation.depth.shapes import (
    MIN_SEATED_HEIGHT_BH,
    MIN_UPRIGHT_HEIGHT_BH,
    find_people_by_shape,
    is_exiting_limb,
    is_lying,
    is_person_sized,
)
from actrec_ros.segmentation.depth.track_model import (
    MIN_MOVING_FRACTION,
    MIN_OBSERVED_AREA_BH2,
    DepthTrack,
    DepthTracker,
    DepthTrackModel,
    compute_horizontal_distance,
)
from actrec_ros.segmentation.detection import Detection
from actrec_ros.segmentation.tracker import (
    Associator,
    TrackProposal,
    TrackTimeouts,
    make_inclusive,
)


@dataclass(frozen=True)
class AssociationThresholds:
    lost_timeout_s: float = make_inclusive(1.5)
    lost_lying_timeout_s: float = 20.0
    moving_camera_lost_lying_timeout_s: float = 4.0
    stationary_object_timeout_s: float = 3.0
    stationary_person_shape_timeout_s: float = 120.0
    exiting_limb_timeout_s: float = 0.6
    max_duplicate_distance_bh: float = 0.16
    duplicate_timeout_s: float = 0.8
    min_motion_fraction: float = 0.05
    min_verified_motion_fraction: float = 0.15
    max_stacked_distance_bh: float = 0.2
    max_tentative_distance_bh: float = 0.3
    min_standing_height_bh: float = 0.7
    max_standing_base_height_bh: float = 0.4
    max_partial_body_area_bh2: float = 0.06
    min_rolling_length_bh: float = 0.65
    rolling_area_range_bh2: tuple[float, float] = (0.07, 0.2)
    min_rolling_height_bh: float = 0.15
    standing_confirmation_delay_s: float = 0.1
    seated_confirmation_delay_s: float = 0.4
    default_confirmation_delay_s: float = 0.8  # A dropped coat or a pushed chair stops sooner.


_THRESHOLDS = AssociationThresholds()


class DepthAssociator(Associator[DepthTrackModel]):
    """It accepts `BlobDetection`s only; see `create_detection`."""

    _result: DepthResult

    def create_model(self, detection: Detection, time: float) -> DepthTrackModel:
        assert isinstance(detection, BlobDetection)
        return DepthTrackModel(detection.blob, time)

    def update_model(self, track: DepthTrack) -> None:
        detection = track.detection
        assert isinstance(detection, BlobDetection)
        track.model.update_blob(detection.blob, track.observed_at, detection.is_isolated)

    def matches_tentative(self, track: DepthTrack, detection: Detection) -> bool:
        assert isinstance(detection, BlobDetection)
        distance = math.dist(track.model.blob.centroid, detection.blob.centroid)
        return distance < _THRESHOLDS.max_tentative_distance_bh

    def get_priority(self, track: DepthTrack) -> tuple[float, ...]:
        return track.model.is_lying(), track.model.blob.area

    def get_timeouts(self, track: DepthTrack) -> TrackTimeouts:
        limits, model, background = _THRESHOLDS, track.model, self._result.background
        if not track.is_visible:
            if track.observed_at == track.confirmed_at:
                return TrackTimeouts(lost_s=0.0)
            if not model.is_lying():
                return TrackTimeouts(lost_s=limits.lost_timeout_s)
            if background is None:  # Its last pixels do not show the same position any more.
                return TrackTimeouts(lost_s=limits.moving_camera_lost_lying_timeout_s)
            is_present = model.is_position_occupied(self._result.frame)
            return TrackTimeouts(lost_s=math.inf if is_present else limits.lost_lying_timeout_s)
        # Motion is only measured in the frames that update the background model.
        if background is None or not background.is_update_due(model.time) or model.is_lying():
            return TrackTimeouts()
        if model.has_person_shape:
            return TrackTimeouts(stationary_s=limits.stationary_person_shape_timeout_s)
        return TrackTimeouts(stationary_s=limits.stationary_object_timeout_s)

    def associate_detections(
        self, tracker: DepthTracker, result: DepthResult
    ) -> list[TrackProposal]:
        self._result, frame, background = result, result.frame, result.background
        if result.is_single_person and tracker.tracks:
            tracker.update_track(tracker.tracks[0], result.detections[0])
            return []
        unmatched = _update_tracks(tracker, result)
        _remove_duplicates(tracker)
        if background is None:
            people = [blob for blob in unmatched if blob in result.person_blobs]
            return [(create_detection(b, frame), result.confirmation_delay_s) for b in people]

        unmatched = [blob for blob in unmatched if background.is_foreground(blob)]
        for track, blob in itertools.product(tracker.tracks, unmatched.copy()):
            is_available = track.is_visible and blob in unmatched
            if is_available and has_fallen_from_seat(track.model, blob, background):
                background.merge_blob(track.model.blob)
                tracker.update_track(track, create_detection(blob, frame))
                unmatched.remove(blob)
        result.unmatched_blobs.extend(unmatched)
        # Vertically aligned blobs, such as a head and the shoulders below it, are one body.
        max_distance = _THRESHOLDS.max_stacked_distance_bh
        return [
            (create_detection(blob, frame), _get_confirmation_delay_s(blob, frame))
            for blob in Blob.merge_nearby(unmatched, max_distance, MIN_OBSERVED_AREA_BH2)
            if is_person_sized(blob, frame)
            and (
                background.compute_motion_fraction(blob, frame.time) > MIN_MOVING_FRACTION
                or is_lying(blob, frame)
            )
        ]

    def refine_tracks(self, tracker: DepthTracker) -> None:
        background = self._result.background
        if background is not None and background.is_update_due(tracker.time):
            for track in tracker.tracks:
                if track.is_visible and not track.is_person:
                    _update_person_evidence(track, self._result.frame, background)


def _update_tracks(tracker: DepthTracker, result: DepthResult) -> list[Blob]:
    """Update each track with the blobs assigned to it, and return the unmatched blobs."""
    assignment = BlobAssignment([track.model for track in tracker.tracks], result)
    for track in tracker.tracks:
        parts = assignment.parts[track.model]
        if sum(part.area for part in parts) < MIN_OBSERVED_AREA_BH2:
            continue
        blob = Blob.merge_blobs(parts)
        # The trailing foot of a person who exits would resemble a fall, unless it stays in view.
        is_overdue = tracker.time - track.observed_at > _THRESHOLDS.exiting_limb_timeout_s
        if is_overdue or track.model.is_lying() or not is_exiting_limb(blob, result.frame):
            is_isolated = track.model not in assignment.touching
            tracker.update_track(track, create_detection(blob, result.frame, is_isolated))
    return assignment.unmatched_blobs


def _remove_duplicates(tracker: DepthTracker) -> None:
    """Of two tracks that keep coinciding, remove the newer."""
    limits, time = _THRESHOLDS, tracker.time
    for index, track in enumerate(tracker.tracks):
        if not track.is_visible or not any(
            older.is_visible
            and older.model.is_lying() == track.model.is_lying()
            and compute_horizontal_distance(older.model.blob, track.model.blob)
            < limits.max_duplicate_distance_bh
            for older in tracker.tracks[:index]
        ):
            track.model.distinct_at = time
    tracker.remove_tracks(lambda t: time - t.model.distinct_at >= limits.duplicate_timeout_s)


def _update_person_evidence(
    track: DepthTrack, frame: DepthFrame, background: DepthBackgroundModel
) -> None:
    """Furniture may move, or have a person's shape, but rarely both."""
    model, blob = track.model, track.model.blob
    motion_fraction = background.compute_motion_fraction(blob, frame.time)
    if motion_fraction > _THRESHOLDS.min_motion_fraction:
        track.moved_at = frame.time
    model.has_moved |= motion_fraction > _THRESHOLDS.min_verified_motion_fraction
    model.has_person_shape = (
        model.has_person_shape
        or model.is_lying()
        or (blob.max_height > MIN_UPRIGHT_HEIGHT_BH and motion_fraction > MIN_MOVING_FRACTION)
        or bool(find_people_by_shape(blob, frame))
    )
    track.is_person = model.has_moved and model.has_person_shape


def _get_confirmation_delay_s(blob: Blob, frame: DepthFrame) -> float:
    limits = _THRESHOLDS
    if blob.max_height > limits.min_standing_height_bh and (
        blob.min_height < limits.max_standing_base_height_bh
        or blob.area < limits.max_partial_body_area_bh2
    ):
        return limits.standing_confirmation_delay_s
    # Longer than a coat or chair and above the floor: a person rolling out of bed needs no delay.
    min_area, max_area = limits.rolling_area_range_bh2
    if (
        blob.footprint[0] > limits.min_rolling_length_bh
        and min_area < blob.area < max_area
        and blob.median_height > limits.min_rolling_height_bh
    ):
        return 0.0
    if blob.max_height > MIN_SEATED_HEIGHT_BH and find_people_by_shape(blob, frame):
        return limits.seated_confirmation_delay_s
    return limits.default_confirmation_delay_s
