"""Assigns color foreground to tracks by mask overlap, and by appearance where people touch."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox
from actrec_ros.segmentation.color.background import DifferenceMasks
from actrec_ros.segmentation.color.components import (
    Component,
    draw_masks,
    extract_group,
    find_components,
    merge_detections,
)
from actrec_ros.segmentation.color.recurrent_motion import RecurrentMotionMap
from actrec_ros.segmentation.detection import Detection, SegmentationResult
from actrec_ros.segmentation.tracker import (
    Associator,
    Tracker,
    TrackProposal,
    TrackState,
    TrackTimeouts,
    make_inclusive,
)

_ADJACENCY_KERNEL = np.ones((9, 9), np.uint8)


@dataclass(frozen=True)
class AssociationThresholds:
    """Gaps are fractions of the longer side of a track's box."""

    max_match_gap: float = 0.2
    max_merge_gap: float = 0.08
    min_separation_gap: float = 0.1
    min_separation_s: float = 0.8  # Tracks that were apart for this long never merge.
    min_distinct_area_ratio: float = 0.2
    min_overlap_fraction: float = 0.15
    min_person_area_fraction: float = 0.004  # Of the image.
    min_initial_motion_fraction: float = 0.05
    min_motion_fraction: float = 0.01
    min_translation_ratio: float = 0.6  # To the square root of the track's maximum area.
    motion_history_duration_s: float = 1.0
    min_core_motion_history: float = 0.1  # From 0 to 1.
    max_abandoned_motion_ratio: float = 0.4  # To the core component's motion history.
    min_body_contrast_fraction: float = 0.25
    max_shadow_contrast_fraction: float = 0.2
    min_split_area_fraction: float = 0.05
    histogram_smoothing: float = 0.003
    object_timeouts: TrackTimeouts = TrackTimeouts(0.5, make_inclusive(4.0))  # noqa: RUF009
    fragment_timeouts: TrackTimeouts = TrackTimeouts(1.5, make_inclusive(4.0))  # noqa: RUF009
    person_timeouts: TrackTimeouts = TrackTimeouts(1.5, 3600.0)  # noqa: RUF009


_THRESHOLDS = AssociationThresholds()


@dataclass(frozen=True)
class ColorResult(SegmentationResult):
    detections: Sequence[Component]
    log_image: Array
    """(h, w, 3) uint8 BGR in log intensity."""
    log_gray: Array
    masks: DifferenceMasks


@dataclass(eq=False)
class ColorTrackModel:
    """Lengths and areas are in pixels of the working image."""

    mask: Array = field(init=False)
    """(h, w) uint8, over the whole image."""
    size: int = 0
    """Longer side of the box."""
    area: int = 0
    max_area: int = 0
    high_contrast_area: float = 0.0
    """Decaying maximum of the area that differs from the background by more than a shadow."""
    initial_centroid: tuple[float, float] | None = None
    has_translated: bool = False
    """Doors, screens and curtains move without translating."""
    separation_s: dict[ColorTrack, float] = field(default_factory=dict)
    color_histogram: Array | None = None
    keyframe_box: BoundingBox | None = None
    """The track's own box in the keyframe of its `appearance`."""
    missed_since: float = math.inf
    """The time of the first keyframe since then that did not find the person."""

    @property
    def merge_priority(self) -> int:
        """Of two tracks on one person, the one with the higher priority is kept."""
        return self.max_area * (3 if self.has_translated else 1)

    def update_shape(self, detection: Detection, shape: tuple[int, ...]) -> None:
        box = detection.box
        self.mask, self.size = draw_masks([detection], shape), max(box.width, box.height)
        moments = cv2.moments(self.mask[box.to_slices()], True)
        self.area = int(moments["m00"])
        self.max_area = max(self.max_area, self.area)
        centroid = box.x + moments["m10"] / self.area, box.y + moments["m01"] / self.area
        self.initial_centroid = self.initial_centroid or centroid
        min_distance = _THRESHOLDS.min_translation_ratio * math.sqrt(self.max_area)
        self.has_translated |= math.dist(self.initial_centroid, centroid) > min_distance


ColorTrack = TrackState[ColorTrackModel]
ColorTracker = Tracker[ColorTrackModel]


class ColorAssociator(Associator[ColorTrackModel]):
    """Accepts any non-empty `Detection` in the working image, also while the camera moves."""

    _result: ColorResult

    def __init__(self) -> None:
        self._time = self._elapsed_s = 0.0
        self._recurrent_motion: RecurrentMotionMap | None = None
        self._motion_history: Array | None = None
        """(h, w) uint8 motion history image: 255 for current motion, decaying to 0."""

    def start_frame(self, result: SegmentationResult) -> None:
        self._shape = result.image.shape
        self._motion = result.masks.motion if isinstance(result, ColorResult) else None

    def create_model(self, detection: Detection, time: float) -> ColorTrackModel:
        model = ColorTrackModel()
        model.update_shape(detection, self._shape)
        return model

    def update_model(self, track: ColorTrack) -> None:
        model, slices = track.model, track.detection.box.to_slices()
        model.update_shape(track.detection, self._shape)
        if self._motion is not None:
            moving_area = cv2.countNonZero(model.mask[slices] & self._motion[slices])
            if moving_area > _THRESHOLDS.min_motion_fraction * model.area:
                track.moved_at = track.observed_at

    def get_priority(self, track: ColorTrack) -> tuple[float, ...]:
        return (track.model.area,)

    def get_timeouts(self, track: ColorTrack) -> TrackTimeouts:
        limits, model = _THRESHOLDS, track.model
        if not (model.has_translated or track.is_person):
            return limits.object_timeouts
        is_fragment = model.area < limits.min_person_area_fraction * model.mask.size / 2
        return limits.fragment_timeouts if is_fragment else limits.person_timeouts

    def associate_detections(
        self, tracker: ColorTracker, result: ColorResult
    ) -> list[TrackProposal]:
        self._result, motion = result, result.masks.motion
        self._elapsed_s, self._time = tracker.time - self._time, tracker.time
        decay = math.ceil(255 * self._elapsed_s / _THRESHOLDS.motion_history_duration_s)
        history = motion if self._motion_history is None else self._motion_history
        self._motion_history = history = cv2.max(cv2.subtract(history, decay), motion)

        self._recurrent_motion = self._recurrent_motion or RecurrentMotionMap(motion.shape)
        # Something that sways in place must not draw a track away from a body that lies still.
        history = history & ~self._recurrent_motion.update(motion, tracker.time)

        assignments: dict[ColorTrack, list[Component]] = {track: [] for track in tracker.tracks}
        unmatched = [c for c in result.detections if not self._assign_component(c, assignments)]
        tracker.remove_tracks(lambda track: track not in assignments)
        for track, components in assignments.items():
            if components and not self._detect_trailing_shadow(track, components):
                body = _extract_body(track.model, components, history)
                tracker.update_track(track, merge_detections(body, motion.shape))
                unmatched += components
        return [(detection, 0.0) for detection in _find_moving_groups(unmatched, motion)]

    def refine_tracks(self, tracker: ColorTracker) -> None:
        """Merge adjacent tracks, since a torso and legs may each have started one."""
        visible = [track for track in tracker.tracks if track.is_visible]
        visible.sort(key=lambda track: -track.model.merge_priority)
        for main, other in itertools.combinations(visible, 2):
            if (
                _are_within_gap(main, other, _THRESHOLDS.max_merge_gap)
                and {main, other} <= set(tracker.tracks)
                and not _are_distinct_people(main, other)
            ):
                tracker.tracks.remove(other)
                main.is_person |= other.is_person
                parts = main.detection, other.detection
                tracker.update_track(main, merge_detections(parts, self._shape))
        if len(tracker.tracks) > 1:
            for track in tracker.tracks:
                self._update_separation(track, [t for t in tracker.tracks if t is not track])

    def _assign_component(
        self, component: Component, assignments: dict[ColorTrack, list[Component]]
    ) -> bool:
        """Return False if no track is near. Duplicate tracks are removed from `assignments`."""
        gaps = {track: component.box.compute_distance(track.detection.box) for track in assignments}
        overlaps = {
            track: component.count_overlap(track.model.mask)
            for track, gap in gaps.items()
            if gap <= _THRESHOLDS.max_match_gap * track.model.size + 2
        }
        overlapping = [
            track
            for track, overlap in overlaps.items()
            if overlap > _THRESHOLDS.min_overlap_fraction * min(track.model.area, component.area)
        ]
        if len(overlapping) > 1:
            main = max(overlapping, key=lambda track: track.model.merge_priority)
            for track in overlapping.copy():
                if track is not main and not _are_distinct_people(main, track):
                    overlapping.remove(track)
                    assignments[main] += assignments.pop(track)
                    main.model.mask |= track.model.mask
                    main.is_person |= track.is_person
            parts = _split_component(component, overlapping, self._result.log_image)
            for track, components in zip(overlapping, parts, strict=True):
                assignments[track] += components
        elif overlaps:
            best = max(
                overlaps, key=lambda track: (overlaps[track], -gaps[track], track.model.area)
            )
            assignments[best].append(component)
        return bool(overlaps)

    def _detect_trailing_shadow(self, track: ColorTrack, components: list[Component]) -> bool:
        """Whether the person left the image. Their shadow on the floor would resemble a fall."""
        limits, model, mask = _THRESHOLDS, track.model, self._result.masks.high_contrast
        contrast_area = sum(component.count_overlap(mask) for component in components)
        reference_area = min(model.high_contrast_area, sum(c.area for c in components))
        x, y, width, height = track.detection.box
        if (
            min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) <= 1
            and model.high_contrast_area > limits.min_body_contrast_fraction * model.area
            and contrast_area < limits.max_shadow_contrast_fraction * reference_area
        ):
            return True
        decay = math.exp(-self._elapsed_s / limits.motion_history_duration_s)
        model.high_contrast_area = max(contrast_area, model.high_contrast_area * decay)
        return False

    def _update_separation(self, track: ColorTrack, others: list[ColorTrack]) -> None:
        """Accumulate the time apart from each other track, and learn the colors when isolated."""
        model, slices = track.model, track.detection.box.to_slices()
        is_apart = [not _are_within_gap(track, o, _THRESHOLDS.min_separation_gap) for o in others]
        model.separation_s = {
            other: model.separation_s.get(other, 0.0) + self._elapsed_s * apart
            for other, apart in zip(others, is_apart, strict=True)
        }
        if model.color_histogram is None or (all(is_apart) and track.is_visible):
            bins = _quantize_colors(self._result.log_image[slices])[model.mask[slices] > 0]
            model.color_histogram = np.bincount(bins, minlength=512) / len(bins)


def _extract_body(
    model: ColorTrackModel, components: list[Component], motion_history: Array
) -> list[Component]:
    """Remove from `components` and return the body's core and the parts that belong to it.

    Components that stay behind while the core moves on are a chair, a coat or a shadow.
    """
    if len(components) == 1:
        return [components.pop()]
    motion = {c: cv2.mean(motion_history[c.box.to_slices()], c.mask)[0] / 255 for c in components}
    core = max(components, key=lambda c: c.count_overlap(model.mask) + 3 * motion[c] * c.area)
    is_moving = motion[core] > _THRESHOLDS.min_core_motion_history
    max_motion = _THRESHOLDS.max_abandoned_motion_ratio * motion[core]
    abandoned = [c for c in components if is_moving and motion[c] < max_motion]
    components[:] = [c for c in components if c is not core and c not in abandoned]
    body = extract_group(core, components, model.size // 2)
    if abandoned:
        adjacent = cv2.dilate(draw_masks(body, motion_history.shape), _ADJACENCY_KERNEL)
        for component in abandoned:
            (body if component.count_overlap(adjacent) else components).append(component)
    return body


def _find_moving_groups(components: list[Component], motion: Array) -> list[Detection]:
    """Return the groups of `components` that are large and moving enough to start a track."""
    components, detections = sorted(components, key=lambda component: -component.area), []
    while components:
        group = extract_group(components.pop(0), components, max(motion.shape) // 8)
        area = sum(component.area for component in group)
        moving_area = sum(component.count_overlap(motion) for component in group)
        if (
            area >= _THRESHOLDS.min_person_area_fraction * motion.size
            and moving_area >= _THRESHOLDS.min_initial_motion_fraction * area
        ):
            detections.append(merge_detections(group, motion.shape))
    return detections


def _are_within_gap(first: ColorTrack, second: ColorTrack, max_gap: float) -> bool:
    distance = first.detection.box.compute_distance(second.detection.box)
    return distance <= max_gap * max(first.model.size, second.model.size)


def _are_distinct_people(main: ColorTrack, other: ColorTrack) -> bool:
    return (main.is_person and other.is_person) or (
        other.model.max_area > _THRESHOLDS.min_distinct_area_ratio * main.model.max_area
        and other.model.has_translated
        and main.model.separation_s.get(other, 0.0) > _THRESHOLDS.min_separation_s
    )


def _quantize_colors(image: Array) -> Array:
    """Map (h, w, 3) uint8 colors to (h, w) indices of an 8×8×8 histogram."""
    return (image >> 5) @ np.array([64, 8, 1], np.intp)


def _split_component(
    component: Component, tracks: list[ColorTrack], log_image: Array
) -> list[list[Component]]:
    """Return each track's parts. A pixel's cost is its distance from the mask plus color cost."""
    if len(tracks) == 1:
        return [[component]]
    slices, costs = component.box.to_slices(), []
    bins = _quantize_colors(log_image[slices])
    for model in (track.model for track in tracks):
        distance = cv2.distanceTransform(~model.mask[slices], cv2.DIST_L1, 3)
        cost = np.minimum(distance, 200) * (12 / model.size)
        if model.color_histogram is not None:
            log_likelihoods = np.log(model.color_histogram + _THRESHOLDS.histogram_smoothing)
            cost -= cv2.blur(log_likelihoods.astype(np.float32)[bins], (3, 3))
        costs.append(cost)
    track_indices = np.argmin(costs, axis=0)
    return [
        [
            part
            for part in find_components(
                component.mask * (track_indices == index), component.box[:2]
            )
            if part.area > _THRESHOLDS.min_split_area_fraction * track.model.max_area
        ]
        for index, track in enumerate(tracks)
    ]
