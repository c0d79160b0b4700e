"""Detects a color camera on its side, from people who walk horizontally elongated."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass

from actrec_ros.data import BoundingBox, Track

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OrientationThresholds:
    min_aspect_ratio: float = 2.0
    min_length_fraction: float = 0.25  # Of the image's shorter side.
    sample_interval_s: float = 0.29
    min_speed_per_s: float = 0.1  # Of the box's corners, in lengths of the box.
    max_length_change_ratio: float = 1.25
    warning_duration_s: float = 0.8
    fault_duration_s: float = 10.0
    upright_weight: float = 5.0
    evidence_limits_s: tuple[float, float] = (-30.0, 11.0)


_THRESHOLDS = OrientationThresholds()


class OrientationEstimator:
    """Compares the time that tracks spend moving sideways and upright.

    A pet, a crawling person and the view from a ceiling also look sideways, so little evidence only
    logs a warning, and any upright walker outweighs much more of it.
    """

    def __init__(self) -> None:
        self.is_sideways = self._has_warned = False
        self._boxes: dict[int, BoundingBox] = {}
        self._upright_ids: set[int] = set()  # A wide box of theirs is a person who lay down.
        self._sampled_at = -math.inf
        self._evidence_s = 0.0  # Positive for sideways.

    def update(self, tracks: Iterable[Track], shorter_side_px: int, time: float) -> None:
        limits = _THRESHOLDS
        if (elapsed_s := time - self._sampled_at) < limits.sample_interval_s:
            return
        previous, self._sampled_at = self._boxes, time
        self._boxes = {track.id: track.box for track in tracks if track.seen}
        min_length_px = limits.min_length_fraction * shorter_side_px
        self._upright_ids = {
            track_id
            for track_id, box in self._boxes.items()
            if track_id in self._upright_ids or box.height > max(box.width, min_length_px)
        }
        for track_id in self._boxes.keys() & previous.keys():
            box = self._boxes[track_id]
            if not _is_walking(previous[track_id], box, min_length_px, elapsed_s):
                continue
            if box.height > box.width:
                self._evidence_s -= limits.upright_weight * elapsed_s
            elif track_id not in self._upright_ids:
                self._evidence_s += elapsed_s
        # The limits bound the time to notice that the camera was turned, or turned back.
        lower, upper = limits.evidence_limits_s
        evidence_s = self._evidence_s = min(max(self._evidence_s, lower), upper)
        self.is_sideways = evidence_s >= limits.fault_duration_s
        if evidence_s >= limits.warning_duration_s and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "People appear to walk sideways. If the camera is on its side, "
                "set segmentation.rotation_deg to 90 or 270: otherwise falls are missed."
            )


def _is_walking(
    previous: BoundingBox, box: BoundingBox, min_length_px: float, elapsed_s: float
) -> bool:
    limits = _THRESHOLDS
    if any(max(b[2:]) < limits.min_aspect_ratio * min(b[2:]) for b in (previous, box)):
        return False
    short, long = sorted((max(previous[2:]), max(box[2:])))
    corners = [(b.x, b.y, b.x + b.width, b.y + b.height) for b in (previous, box)]
    return (
        min_length_px < short
        and long < limits.max_length_change_ratio * short
        and math.dist(*corners) > limits.min_speed_per_s * elapsed_s * long
    )
