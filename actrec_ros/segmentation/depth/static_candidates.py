"""Static objects in the background model, any of which may be a person who has not moved yet."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.shapes import (
    MIN_SEATED_HEIGHT_BH,
    compute_free_outline_fraction,
    is_lying,
    is_person_sized,
    is_well_resolved,
)
from actrec_ros.segmentation.depth.track_model import compute_horizontal_distance
from actrec_ros.segmentation.image_ops import KERNEL_3X3


@dataclass(frozen=True)
class CandidateThresholds:
    surface_clearance_bh: float = 0.03
    min_candidate_area_bh2: float = 0.04
    max_candidate_count: int = 30
    max_duplicate_distance_bh: float = 0.4
    limb_area_range_bh2: tuple[float, float] = (0.004, 0.04)
    min_limb_height_bh: float = 0.45
    max_limb_height_above_body_bh: float = 0.2
    body_radius_bh: float = 0.35
    max_body_length_bh: float = 0.65
    min_free_outline_fraction: float = 0.6
    check_interval_s: float = 0.09
    displaced_timeout_s: float = 5.0  # To be verified as a person after it has moved.
    vacated_margin_bh: float = 0.03
    min_vacated_pixel_count: int = 12
    min_vacated_area_bh2: float = 0.005
    min_vacated_depth_bh: float = 0.15
    min_vacated_fraction: float = 0.03
    min_low_vacated_fraction: float = 0.3
    lying_length_range_bh: tuple[float, float] = (0.4, 1.2)
    max_lying_aspect_ratio: float = 0.6
    min_lying_area_bh2: float = 0.03


_THRESHOLDS = CandidateThresholds()


class StaticCandidates:
    """A candidate that moves with no tracked person nearby is a person."""

    def __init__(self, blobs: Sequence[Blob]) -> None:
        self._blobs = [blob for blob in blobs if blob.area > _THRESHOLDS.min_candidate_area_bh2]
        self._checked_at = -math.inf
        self._moved_at: dict[Blob, float] = {}

    def add_candidate(self, blob: Blob) -> None:
        self._blobs = [*self._blobs[-_THRESHOLDS.max_candidate_count :], blob]

    def remove_nearby(self, person: Blob) -> None:
        """Remove the candidates that coincide with a newly tracked person."""
        radius = _THRESHOLDS.max_duplicate_distance_bh
        self._blobs = [b for b in self._blobs if math.dist(b.centroid, person.centroid) > radius]

    def find_limb_owner(self, frame: DepthFrame, limbs: Sequence[Blob]) -> Blob | None:
        """Remove and return the candidate, if any, of which one of the moving `limbs` is an arm."""
        limits = _THRESHOLDS
        min_area, max_area = limits.limb_area_range_bh2
        for limb, blob in itertools.product(limbs, self._blobs):
            if (
                min_area < limb.area < max_area
                and limb.centroid[2] > limits.min_limb_height_bh
                and limb.centroid[2] < blob.max_height + limits.max_limb_height_above_body_bh
                and blob.max_height > MIN_SEATED_HEIGHT_BH
                and blob.footprint[0] < limits.max_body_length_bh
                and compute_horizontal_distance(limb, blob) < limits.body_radius_bh
                and is_person_sized(blob, frame)
                and compute_free_outline_fraction(blob, frame) > limits.min_free_outline_fraction
            ):
                self._blobs.remove(blob)
                return blob
        return None

    def find_moved_candidate(
        self, frame: DepthFrame, is_near_track: Callable[[Blob], bool]
    ) -> Blob | None:
        """Remove and return the person, as first observed, behind whom the camera now sees."""
        if frame.time < self._checked_at + _THRESHOLDS.check_interval_s:
            return None
        self._checked_at = frame.time
        self._moved_at = {b: time for b, time in self._moved_at.items() if b in self._blobs}
        for blob in self._blobs:
            vacated = _find_vacated_part(blob, frame)
            if vacated is None:
                self._moved_at.pop(blob, None)
                continue
            is_handled = is_near_track(vacated)
            body = None if is_handled else _extract_body(vacated, blob, frame)
            displaced_s = frame.time - self._moved_at.setdefault(blob, frame.time)
            if is_handled or body is not None or displaced_s > _THRESHOLDS.displaced_timeout_s:
                self._blobs.remove(blob)
                return body
        return None


def _find_vacated_part(blob: Blob, frame: DepthFrame) -> Blob | None:
    """Return the part of `blob` that is no longer there. An opening removes edge flicker."""
    min_count, min_area = _THRESHOLDS.min_vacated_pixel_count, _THRESHOLDS.min_vacated_area_bh2
    margin = _THRESHOLDS.vacated_margin_bh + 2 * frame.camera.compute_noise(blob.depths)
    is_vacated = frame.depth.take(blob.pixels) - blob.depths > margin
    if np.count_nonzero(is_vacated) < max(min_count, min_area * len(blob) / blob.area):
        return None
    mask = frame.create_mask([blob.select_pixels(is_vacated)]).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, KERNEL_3X3)
    vacated = blob.select_pixels(mask.take(blob.pixels) > 0)
    return vacated if len(vacated) >= min_count and vacated.area > min_area else None


def _extract_body(vacated: Blob, blob: Blob, frame: DepthFrame) -> Blob | None:
    """Return the person within `blob`, given its `vacated` part."""
    limits = _THRESHOLDS
    support_height = blob.min_height - limits.surface_clearance_bh
    if is_lying(blob, frame, support_height) and is_well_resolved(blob, frame):
        return blob
    distances = blob.compute_horizontal_distances(vacated.centroid)
    nearby = blob.select_pixels(distances < limits.body_radius_bh)
    if nearby and (
        (is_tall := nearby.max_height > MIN_SEATED_HEIGHT_BH) or frame.touches_border(vacated)
    ):
        body = blob if blob.footprint[0] < limits.max_body_length_bh else nearby
        depth_change = np.median(frame.depth.take(vacated.pixels) - vacated.depths)
        min_fraction = limits.min_vacated_fraction if is_tall else limits.min_low_vacated_fraction
        if (
            depth_change > limits.min_vacated_depth_bh
            and vacated.area > min_fraction * body.area
            and is_person_sized(body, frame)
        ):
            return body
    # A person lying on furniture cannot be separated from it, so only the vacated part is used.
    length, (min_length, max_length) = vacated.footprint[0], limits.lying_length_range_bh
    is_lying_body = (
        min_length < length < max_length
        and vacated.max_height - vacated.min_height < limits.max_lying_aspect_ratio * length
        and vacated.area > limits.min_lying_area_bh2
        and vacated.max_height < MIN_SEATED_HEIGHT_BH
    )
    return vacated if is_lying_body else None
