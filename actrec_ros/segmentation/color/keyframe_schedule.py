"""Decides in which frames the person detector is needed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from actrec_ros.data import BoundingBox
from actrec_ros.segmentation.color.association import ColorTrack


@dataclass(frozen=True)
class KeyframeIntervals:
    """The shortest time since the last keyframe, for each reason to take another."""

    descent_s: float = 0.4
    moving_camera_s: float = 0.7
    change_s: float = 0.6
    exhausted_descent_s: float = 1.5  # Once descents have spent the whole budget.
    occupied_s: float = 15.0
    empty_s: float = 30.0
    sustained_s: float = 6.0  # The budget gains one keyframe in this time.
    max_budget: int = 12
    descent_reserve: int = 7  # The part of the budget that only descents may spend.
    descent_window_s: float = 1.5
    min_descent_fraction: float = 0.22  # Of the track's size, within the window.
    min_further_descent_fraction: float = 0.08  # Shape change since the last keyframe.
    min_change_fraction: float = 0.2  # See `BoundingBox.compute_shape_change`.


INTERVALS = KeyframeIntervals()


class KeyframeSchedule:
    """A token bucket bounds the mean rate on a still camera. Possible falls have priority."""

    def __init__(self) -> None:
        self._keyframe_at = -math.inf
        self._keyframe_boxes: dict[ColorTrack, BoundingBox] = {}
        self._budget = float(INTERVALS.max_budget)
        self._is_descending = self._follows_descent = self._needs_confirmation = False

    def is_due(
        self,
        time: float,
        tracks: list[ColorTrack],
        earlier_boxes: Sequence[Mapping[ColorTrack, BoundingBox]],
        is_camera_moving: bool,
    ) -> bool:
        """`earlier_boxes` samples the last `descent_window_s`."""
        elapsed_s, budget = time - self._keyframe_at, self._compute_budget(time)
        changes = {track: self._measure_change(track) for track in tracks if track.is_visible}
        self._is_descending |= any(
            change > INTERVALS.min_further_descent_fraction and _has_descended(track, earlier_boxes)
            for track, change in changes.items()
        )
        if self._is_descending or self._follows_descent:
            is_prompt = budget >= 1 or is_camera_moving
            return elapsed_s >= (
                INTERVALS.descent_s if is_prompt else INTERVALS.exhausted_descent_s
            )
        if is_camera_moving:
            return elapsed_s >= INTERVALS.moving_camera_s
        has_changed = max(changes.values(), default=0) > INTERVALS.min_change_fraction
        if (has_changed or self._needs_confirmation) and budget >= INTERVALS.descent_reserve + 1:
            return elapsed_s >= INTERVALS.change_s
        return elapsed_s >= (INTERVALS.occupied_s if tracks else INTERVALS.empty_s)

    def record_keyframe(self, time: float, tracks: list[ColorTrack]) -> None:
        self._budget, self._keyframe_at = max(self._compute_budget(time) - 1, 0), time
        self._keyframe_boxes = {track: track.detection.box for track in tracks}
        # One more keyframe shows where a descent ended.
        self._follows_descent = self._is_descending
        self._is_descending = self._needs_confirmation = False

    def request_confirmation(self) -> None:
        self._needs_confirmation = True

    def _compute_budget(self, time: float) -> float:
        earned = (time - self._keyframe_at) / INTERVALS.sustained_s
        return min(self._budget + earned, INTERVALS.max_budget)

    def _measure_change(self, track: ColorTrack) -> float:
        box = self._keyframe_boxes.get(track)
        return box.compute_shape_change(track.detection.box) if box else math.inf


def _has_descended(
    track: ColorTrack, earlier_boxes: Sequence[Mapping[ColorTrack, BoundingBox]]
) -> bool:
    """Whether the top of the box dropped and its height shrank, as walking does not do."""
    box = track.detection.box
    for boxes in earlier_boxes:
        if earlier := boxes.get(track):
            drop = min(
                box.y - earlier.y, earlier.height - box.height + abs(box.width - earlier.width)
            )
            if drop > INTERVALS.min_descent_fraction * max(earlier.width, earlier.height):
                return True
    return False
