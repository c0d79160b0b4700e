"""Correction of a wrong floor: one frame may confuse it with a wall, a walking person does not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame, extract_nonplanar_blobs
from actrec_ros.segmentation.depth.camera import DepthCamera
from actrec_ros.segmentation.depth.floor import (
    Floor,
    assume_floor,
    find_floor_candidates,
    is_plane_below,
    select_floor,
)
from actrec_ros.segmentation.depth.planes import Plane, PlaneSegmentation
from actrec_ros.segmentation.depth.shapes import find_people_by_shape, is_suspended


@dataclass(frozen=True)
class _ValidationConfig:
    min_facing_cosine: float = 0.9  # Between a plane's normal and the optical axis.
    max_perpendicular_cosine: float = 0.3
    same_orientation_cosine: float = 0.7
    min_search_interval_s: float = 2.0
    max_search_interval_s: float = 60.0
    min_walk_distance_bh: float = 0.4  # Walking this far on a plane confirms it.
    max_walk_rise_bh: float = 0.1
    max_foot_height_bh: float = 0.1
    max_lying_height_bh: float = 0.35
    # Adjusting an unobserved floor.
    max_person_height_bh: float = 1.1
    adjustment_step_bh: float = 0.01
    min_adjustment_bh: float = 0.005
    # A standing person, on an observed and on an unobserved floor.
    standing_height_bh: tuple[float, float] = (0.72, 1.25)
    max_standing_length_bh: float = 0.55
    min_standing_span_bh: float = 0.4
    min_unobserved_span_bh: float = 0.45
    min_unobserved_aspect_ratio: float = 1.3


_CONFIG = _ValidationConfig()


def estimate_initial_floor(camera: DepthCamera, depth: Array) -> Floor:
    """The best-scoring floor, unless a person on another plane would be suspended above it."""
    segmentation = PlaneSegmentation(camera, depth)
    best = DepthFrame(camera, select_floor(segmentation), depth, 0.0)
    for plane in find_floor_candidates(segmentation):
        is_perpendicular = plane.normal @ best.floor.plane.normal < _CONFIG.max_perpendicular_cosine
        if plane.normal[2] < -_CONFIG.min_facing_cosine and is_perpendicular:
            frame = DepthFrame(camera, Floor(plane), depth, 0.0)
            for blob in extract_nonplanar_blobs(frame, segmentation):
                is_person = find_people_by_shape(blob, frame)
                if is_person and is_suspended(best.create_blob(blob.pixels), best):
                    return frame.floor
    return best.floor


class FloorValidator:
    def __init__(self) -> None:
        self._alternatives: list[Floor] = []
        self._walk_starts: dict[Floor, Array] = {}  # The first centroid, per supporting floor.
        self._is_confirmed = self._is_scaled = False
        self._reset_at = self._next_search_at = 0.0

    def reset(self, frame: DepthFrame, segmentation: PlaneSegmentation) -> None:
        self._walk_starts, self._is_confirmed, self._reset_at = {}, False, frame.time
        self._next_search_at = frame.time + _CONFIG.min_search_interval_s
        floors = *map(Floor, find_floor_candidates(segmentation)), assume_floor(segmentation)
        up, max_cosine = frame.floor.plane.normal, _CONFIG.same_orientation_cosine
        self._alternatives = [floor for floor in floors if floor.plane.normal @ up < max_cosine]

    def find_better_floor(
        self, frame: DepthFrame, background: Array, people: Sequence[Blob], moving: Sequence[Blob]
    ) -> Floor | None:
        """A replacement for `frame.floor`, or None. `background` is (h, w) depth, 0 if unknown."""
        floor = None
        if frame.time > self._next_search_at:
            floor = self._search_background(frame, background)
        if floor is None and not self._is_confirmed and (people or moving):
            floor = self._track_walk(frame, max([*people, *moving], key=lambda blob: blob.area))
        if floor is None and people and not frame.floor.is_observed:
            floor = self._adjust_height(frame.floor, max(people, key=lambda blob: blob.max_height))
        return floor

    def _search_background(self, frame: DepthFrame, background: Array) -> Floor | None:
        """Retry with exponential backoff: a person or sensor warm-up may have hidden the floor."""
        interval_s = min(frame.time - self._reset_at, _CONFIG.max_search_interval_s)
        self._next_search_at = frame.time + interval_s
        if self._is_confirmed and frame.floor.is_observed:
            return None
        found = select_floor(PlaneSegmentation(frame.camera, background))
        if frame.floor.is_observed:
            is_better = is_plane_below(found.plane, frame.floor.plane)
        else:
            cosine = found.plane.normal @ frame.floor.plane.normal
            is_better = bool(cosine > _CONFIG.same_orientation_cosine) or not self._is_confirmed
        return found if found.is_observed and is_better else None

    def _track_walk(self, frame: DepthFrame, blob: Blob) -> Floor | None:
        fits = _is_standing(blob, frame.floor) or blob.max_height < _CONFIG.max_lying_height_bh
        starts, self._walk_starts = self._walk_starts, {}
        floors = [frame.floor] if fits else self._alternatives
        if fits and not frame.floor.is_observed:
            # A person who is upside down in the image also fits an assumed floor.
            floors[:0] = [
                floor
                for floor in self._alternatives
                if floor.is_observed
                and blob.change_floor(frame.floor, floor).min_height < _CONFIG.max_foot_height_bh
            ]
        for floor in floors:
            transformed = blob.change_floor(frame.floor, floor)
            if _is_standing(transformed, floor):
                start = self._walk_starts[floor] = starts.get(floor, transformed.centroid)
                x, y, z = transformed.centroid - start
                is_level = abs(z) < _CONFIG.max_walk_rise_bh
                if is_level and math.hypot(x, y) > _CONFIG.min_walk_distance_bh:
                    self._is_confirmed = True
                    return None if floor is frame.floor else floor
        return None

    def _adjust_height(self, floor: Floor, person: Blob) -> Floor | None:
        """Set an unobserved floor one body height below the first person's head.

        If that person was seated, raise it in small steps: a jump would be classified as a fall.
        """
        rise = 0.0
        if not self._is_scaled:
            self._is_scaled, rise = True, person.max_height - 1
        elif person.max_height > _CONFIG.max_person_height_bh:
            rise = _CONFIG.adjustment_step_bh
        rise = min(rise, person.min_height)
        if abs(rise) < _CONFIG.min_adjustment_bh:
            return None
        return Floor(Plane(floor.plane.normal, floor.plane.distance - rise), is_observed=False)


def _is_standing(blob: Blob, floor: Floor) -> bool:
    span, length = blob.max_height - blob.min_height, blob.footprint[0]
    if not floor.is_observed:
        is_slender = span > _CONFIG.min_unobserved_aspect_ratio * length
        return is_slender and span > _CONFIG.min_unobserved_span_bh
    low, high = _CONFIG.standing_height_bh
    has_span = span > _CONFIG.min_standing_span_bh or blob.is_viewed_from_above(floor)
    return low < blob.max_height < high and length < _CONFIG.max_standing_length_bh and has_span
