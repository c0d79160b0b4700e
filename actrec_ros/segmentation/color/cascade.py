"""Joins the person detector's keyframes with the colour tracks of the frames between them."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from actrec_ros.data import (
    POSTURES,
    VIEWS,
    Appearance,
    Array,
    DetectorStatus,
    Frame,
    FrameInfo,
    Monitoring,
)
from actrec_ros.segmentation.color.association import ColorResult, ColorTrack, ColorTracker
from actrec_ros.segmentation.color.components import draw_masks
from actrec_ros.segmentation.color.keyframe_schedule import INTERVALS, KeyframeSchedule
from actrec_ros.segmentation.color.optical_flow import estimate_camera_shift, propagate_detection
from actrec_ros.segmentation.color.static_people import StaticPeople
from actrec_ros.segmentation.detection import Detection, SegmentationResult
from actrec_ros.segmentation.detector.base import Keyframe, PersonDetector


@dataclass(frozen=True)
class CascadeThresholds:
    history_s: float = 2.0
    min_split_score: float = 0.6
    min_overlap_fraction: float = 0.3
    max_moving_gap_fraction: float = 0.3  # Of the person's size, when masks do not overlap.
    max_foreground_fraction: float = 0.5  # Of a detection that the background model contains.
    max_translated_foreground_fraction: float = 0.2  # Who walked in is more likely camouflaged.
    moving_lost_s: float = 3.0
    max_speed_widths_per_s: float = 1.5  # Faster camera motion blurs too much to judge.
    min_speed_widths_per_s: float = 0.02
    still_delay_s: float = 0.5
    lying_aspect_ratios: tuple[float, float] = (0.7, 1.3)  # Of a box that comes with no posture.
    max_floor_change: float = 0.4  # A larger change in probability is checked by another keyframe.


_THRESHOLDS = CascadeThresholds()


@dataclass(frozen=True)
class _Snapshot:
    stamp_ns: int
    time: float
    result: SegmentationResult
    detections: dict[ColorTrack, Detection]


class DetectorCascade:
    """The detector adds and describes tracks. Missing a person never ends one on a still camera."""

    def __init__(self, detector: PersonDetector, static_people: StaticPeople) -> None:
        self._camera_offset: Array | None = None  # In image widths and heights.
        self._is_following = False
        self.floor_mask: Array | None = None
        self._detector, self._static_people = detector, static_people
        self._schedule = KeyframeSchedule()
        self._history = deque[_Snapshot]()
        self._applied_time = self._camera_moved_at = self._motion_started_at = -math.inf

    def is_camera_unsettled(self, time: float) -> bool:
        """A hand-held camera rests for moments, too short to learn a background."""
        return time - self._camera_moved_at < _THRESHOLDS.still_delay_s

    def process_frame(
        self, frame: Frame, result: SegmentationResult, tracker: ColorTracker
    ) -> None:
        """Call after `tracker.update`, for each frame with visibility."""
        time, is_moving = tracker.time, result.detections is None
        self._is_following = is_moving and self._detector.status is DetectorStatus.OK
        if self._is_following and self._history:
            self._follow_camera(self._history[-1], result.image, tracker)
        elif not is_moving and self._camera_offset is not None:
            self._camera_offset = None
            self._schedule.request_confirmation()
        while self._history and time - self._history[0].time > _THRESHOLDS.history_s:
            self._history.popleft()
        current = _Snapshot(frame.stamp_ns, time, result, {})
        self._history.append(current)
        for keyframe in self._detector.collect_keyframes(time):
            self._apply_keyframe(keyframe, frame.image.shape, tracker)
        _expire_appearances(tracker.tracks)
        current.detections.update((t, t.detection) for t in tracker.tracks if t.is_visible)

        recent = [each for each in self._history if time - each.time <= INTERVALS.descent_window_s]
        boxes = [
            {track: detection.box for track, detection in each.detections.items()}
            for each in (recent[0], recent[len(recent) // 2])
        ]
        is_due = self._schedule.is_due(time, tracker.tracks, boxes, is_moving)
        if is_due and self._detector.request_keyframe(frame, time):
            self._schedule.record_keyframe(time, tracker.tracks)

    def update_frame_info(self, info: FrameInfo) -> FrameInfo:
        """A moving camera is monitored, unless it moves too fast or there is no detector."""
        info = replace(info, detector=self._detector.status)
        if self._camera_offset is None:
            return info
        x, y = (self._camera_offset * info.size).tolist()
        is_monitored = self._is_following and info.monitoring == Monitoring.CAMERA_MOVING
        monitoring = Monitoring.OK if is_monitored else info.monitoring
        return replace(info, monitoring=monitoring, camera_offset=(x, y))

    def _follow_camera(self, previous: _Snapshot, gray: Array, tracker: ColorTracker) -> None:
        people = [track for track in tracker.tracks if track.is_person]
        background_mask = ~draw_masks((track.detection for track in people), gray.shape)
        shift = estimate_camera_shift(previous.result.image, gray, background_mask)
        if self._camera_offset is None:
            self._camera_offset, self._motion_started_at = np.zeros(2), tracker.time
        if shift is not None:
            self._camera_offset += shift / gray.shape[::-1]
        width_px_s = gray.shape[1] * max(tracker.time - previous.time, 1e-3)
        speed = math.inf if shift is None else math.hypot(*shift) / width_px_s
        self._is_following = speed <= _THRESHOLDS.max_speed_widths_per_s
        if speed > _THRESHOLDS.min_speed_widths_per_s:
            self._camera_moved_at = tracker.time
        for track in people:
            moved = propagate_detection(track.detection, previous.result.image, gray)
            if moved:
                tracker.update_track(track, moved)
            else:
                tracker.tracks.remove(track)
        tracker.remove_tracks(
            lambda track: (
                tracker.time - max(track.model.missed_since, self._motion_started_at)
                > _THRESHOLDS.moving_lost_s
            )
        )

    def _apply_keyframe(
        self, keyframe: Keyframe, shape: tuple[int, ...], tracker: ColorTracker
    ) -> None:
        matches = (each for each in reversed(self._history) if each.stamp_ns == keyframe.stamp_ns)
        snapshot = next(matches, None)
        if snapshot is None or snapshot.time <= self._applied_time:
            return
        self._applied_time, self.floor_mask = snapshot.time, keyframe.floor_mask
        then, now = snapshot.result, self._history[-1].result
        resized = (each.resize(shape, then.image.shape) for each in keyframe.detections)
        detections = [each for each in resized if each]
        regions = {
            track: snapshot.detections.get(track, track.detection) for track in tracker.tracks
        }
        pairs = _match_detections(detections, regions, now.detections is None)
        for model in (each.model for each in tracker.tracks):
            model.missed_since = min(model.missed_since, snapshot.time)

        static = []
        for detection in detections:
            track = pairs.get(detection)
            if detection.score < keyframe.min_person_score and not (track and track.is_person):
                continue
            if not isinstance(now, ColorResult):
                moved = propagate_detection(detection, then.image, now.image)
                if moved and track:
                    tracker.update_track(track, moved)
                elif moved:
                    track = tracker.start_track(moved)
            else:
                if _is_in_background(detection, track, then):
                    static.append(detection)
                track = track or _start_track(
                    detection, regions, pairs, detection in static, tracker
                )
            if track:
                self._record_appearance(track, detection, snapshot.time)
                box = regions.get(track, detection).box
                if not isinstance(now, ColorResult):
                    box = track.detection.box
                elif detection in static:
                    box = box.compute_union(detection.box)
                track.model.keyframe_box = box
        if isinstance(now, ColorResult):
            reference = then if isinstance(then, ColorResult) else now
            self._static_people.replace_people(static, reference.log_gray)

    def _record_appearance(self, track: ColorTrack, detection: Detection, time: float) -> None:
        previous, track.appearance = track.appearance, _describe_detection(detection, time)
        change = track.appearance.floor_probability - (
            previous.floor_probability if previous else 0
        )
        if abs(change) > _THRESHOLDS.max_floor_change:
            self._schedule.request_confirmation()
        track.is_person, track.model.missed_since = True, math.inf


def _expire_appearances(tracks: list[ColorTrack]) -> None:
    for track in tracks:
        if track.appearance and track.is_visible and (box := track.model.keyframe_box):
            is_current = (
                box.compute_shape_change(track.detection.box) <= INTERVALS.min_change_fraction
            )
            track.appearance = track.appearance._replace(is_current=is_current)


def _describe_detection(detection: Detection, time: float) -> Appearance:
    postures, views = detection.posture_probabilities, detection.view_probabilities
    if postures is None:
        aspect_ratio = detection.box.width / detection.box.height
        lying = float(np.interp(aspect_ratio, _THRESHOLDS.lying_aspect_ratios, (0, 1)))
        postures = {"upright": 1 - lying, "lying": lying}
    return Appearance(
        time,
        True,
        math.nan if detection.floor_probability is None else detection.floor_probability,
        tuple(postures.get(name, 0.0) for name in POSTURES),
        tuple(views[name] for name in VIEWS) if views else (),
    )


def _match_detections(
    detections: list[Detection], regions: dict[ColorTrack, Detection], is_camera_moving: bool
) -> dict[Detection, ColorTrack]:
    """Greedily pair by IoU those that overlap or, while the camera moves, are near."""
    candidates = []
    for detection in detections:
        for track, region in regions.items():
            box = detection.box
            gap = box.compute_distance(region.box) / max(*box[2:], *region.box[2:])
            is_near = is_camera_moving and gap < _THRESHOLDS.max_moving_gap_fraction
            if is_near or detection.compute_overlap(region) > _THRESHOLDS.min_overlap_fraction:
                similarity = box.compute_iou(region.box) - gap + 0.2 * track.is_person
                candidates.append((similarity + 0.3 * detection.score, detection, track))
    pairs: dict[Detection, ColorTrack] = {}
    for _, detection, track in sorted(candidates, key=lambda candidate: -candidate[0]):
        if detection not in pairs and track not in pairs.values():
            pairs[detection] = track
    return pairs


def _is_in_background(
    detection: Detection, track: ColorTrack | None, result: SegmentationResult
) -> bool:
    if not isinstance(result, ColorResult):
        return True
    covered = cv2.mean(result.masks.foreground[detection.box.to_slices()], detection.mask)[0] / 255
    if track and track.model.has_translated:
        return covered < _THRESHOLDS.max_translated_foreground_fraction
    return covered < _THRESHOLDS.max_foreground_fraction


def _start_track(
    detection: Detection,
    regions: dict[ColorTrack, Detection],
    pairs: dict[Detection, ColorTrack],
    is_static: bool,
    tracker: ColorTracker,
) -> ColorTrack | None:
    """Start a track for a person who has none, or who shares another person's."""
    shared = [
        (other, track)
        for other, track in pairs.items()
        if detection.compute_overlap(regions[track]) > _THRESHOLDS.min_overlap_fraction
    ]
    if not shared:
        return tracker.start_track(detection, is_person=True) if is_static else None
    other, track = shared[0]
    if min(detection.score, other.score) < _THRESHOLDS.min_split_score:
        return None
    shape = track.model.mask.shape
    first, second = (
        cv2.distanceTransform(~draw_masks([each], shape), cv2.DIST_L1, 3)
        for each in (other, detection)
    )
    parts = [
        Detection.from_mask(track.model.mask * side) for side in (first <= second, first > second)
    ]
    if not (parts[0] and parts[1]):
        return None
    tracker.update_track(track, parts[0])
    track.model.max_area, track.model.color_histogram = track.model.area, None
    return tracker.start_track(parts[1], is_person=True)
