"""Assigns the blobs of a depth frame to tracks, greedily by position, area and height."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actrec_ros.segmentation.depth.blobs import MIN_BLOB_PIXEL_COUNT, Blob
from actrec_ros.segmentation.depth.furniture import find_abandoned_pixels, is_revealed_furniture
from actrec_ros.segmentation.depth.result import DepthResult
from actrec_ros.segmentation.depth.shapes import MIN_UPRIGHT_HEIGHT_BH
from actrec_ros.segmentation.depth.track_model import (
    MAX_BODY_MAHALANOBIS_SQ,
    MAX_DEPTH_GAP_BH,
    MIN_MOVING_FRACTION,
    MIN_OBSERVED_AREA_BH2,
    DepthTrackModel,
    compute_horizontal_distance,
)


@dataclass(frozen=True)
class MatchingThresholds:
    max_distance_bh: float = 0.4  # Grows by one body height per second since the last observation.
    max_gate_growth_s: float = 0.4
    max_rise_bh: float = 0.35
    max_rise_speed_bh_per_s: float = 0.5
    area_cost_weight: float = 0.15
    height_cost_weight: float = 0.3
    furniture_cost_weight: float = 0.8
    min_body_area_bh2: float = 0.03
    min_furniture_static_s: float = 0.5
    max_tracked_helper_distance_bh: float = 0.8
    max_untracked_helper_distance_bh: float = 0.5
    min_helper_height_difference_bh: float = 0.4
    lying_share_timeout_s: float = 0.5
    min_shared_blob_area_ratio: float = 0.5
    min_shared_overlap_ratio: float = 0.25
    max_fragment_distance_bh: float = 0.7
    max_fragment_gap_bh: float = 0.35
    max_adjacent_gap_bh: float = 0.15
    max_static_motion_fraction: float = 0.1
    max_head_area_bh2: float = 0.015
    min_torso_height_bh: float = 0.35
    max_head_offset_bh: float = 0.3
    max_lying_head_offset_bh: float = 0.05


_THRESHOLDS = MatchingThresholds()


class BlobAssignment:
    """The assignment of one frame's blobs to track models."""

    def __init__(self, models: Sequence[DepthTrackModel], result: DepthResult) -> None:
        self.parts: dict[DepthTrackModel, list[Blob]] = {model: [] for model in models}
        self.touching: set[DepthTrackModel] = set()
        """The models whose parts were split from another person's blob."""
        self.unmatched_blobs: list[Blob] = []
        self._frame, self._background = result.frame, result.background

        blobs, time = [detection.blob for detection in result.detections], result.frame.time
        for model in models:
            if self._is_lying_with_helper(model, blobs):
                blobs = self._reserve_lying_body(model, blobs)
        matches = self._match_blobs(blobs, [m for m in models if m not in self.touching])
        for blob, owners in matches.items():
            if len(owners) == 1:
                self.parts[owners[0]].append(blob)
                continue
            self.touching.update(owners)
            nearest = np.argmin([m.compute_mahalanobis_sq(blob.points, time) for m in owners], 0)
            for index, model in enumerate(owners):
                self.parts[model].append(blob.select_pixels(nearest == index))
        for blob in blobs:
            if blob not in matches:
                owner = self._find_fragment_owner(blob)
                (self.unmatched_blobs if owner is None else self.parts[owner]).append(blob)

    def _is_lying_with_helper(self, model: DepthTrackModel, blobs: list[Blob]) -> bool:
        if not model.is_lying():
            return False
        limits, centroid = _THRESHOLDS, model.shape.centroid
        min_height = model.shape.max_height + limits.min_helper_height_difference_bh
        has_helper = any(
            other.blob.compute_horizontal_distances(centroid).min()
            < limits.max_tracked_helper_distance_bh
            for other in self.parts
            if other is not model
        ) or any(
            blob.compute_horizontal_distances(centroid).min()
            < limits.max_untracked_helper_distance_bh
            for blob in blobs
            if blob.area > MIN_OBSERVED_AREA_BH2
            and blob.max_height > max(MIN_UPRIGHT_HEIGHT_BH, min_height)
        )
        return has_helper and model.is_position_occupied(self._frame)

    def _reserve_lying_body(self, model: DepthTrackModel, blobs: list[Blob]) -> list[Blob]:
        """Assign only the region where the body lay, and return the remaining blobs.

        Its shape is not updated meanwhile, so the track cannot drift onto the helper.
        """
        self.touching.add(model)
        frame, remaining = self._frame, []
        for blob in blobs:
            body = model.find_body_pixels(blob, frame)
            reserved = body | model.find_blanket_pixels(blob)
            if body.any():
                self.parts[model].append(blob.select_pixels(body))
            if reserved.any():
                mask = frame.create_mask([blob.select_pixels(~reserved)])
                remaining += frame.extract_blobs(mask, MAX_DEPTH_GAP_BH)
            else:
                remaining.append(blob)
        return remaining

    def _match_blobs(
        self, blobs: list[Blob], models: list[DepthTrackModel]
    ) -> dict[Blob, list[DepthTrackModel]]:
        """Find each model's main blob. People who touch share one."""
        limits, time = _THRESHOLDS, self._frame.time
        blobs = [blob for blob in blobs if blob.area > MIN_OBSERVED_AREA_BH2]
        costs = {
            pair: cost
            for pair in itertools.product(models, blobs)
            if (cost := self._compute_cost(*pair)) < math.inf
        }
        if len(costs) > 1:
            costs = {
                pair: cost + self._compute_furniture_cost(*pair) for pair, cost in costs.items()
            }
        matches: dict[Blob, list[DepthTrackModel]] = {}
        unmatched_models = list(models)
        for model, blob in sorted(costs, key=costs.__getitem__):
            if model in unmatched_models and blob not in matches:
                matches[blob] = [model]
                unmatched_models.remove(model)
        for model in unmatched_models:
            if time - model.time > limits.lying_share_timeout_s and model.is_lying():
                continue
            overlaps = {
                blob: blob.select_pixels(
                    model.compute_mahalanobis_sq(blob.points, time) < MAX_BODY_MAHALANOBIS_SQ
                ).area
                for blob in blobs
                if blob.area > limits.min_shared_blob_area_ratio * model.shape.area
            }
            best = max(overlaps, key=overlaps.__getitem__, default=None)
            if best and overlaps[best] > limits.min_shared_overlap_ratio * model.shape.area:
                matches.setdefault(best, []).append(model)
        return matches

    def _compute_cost(self, model: DepthTrackModel, blob: Blob) -> float:
        """Return the cost of `blob` as the model's next observation; infinite outside the gate."""
        limits, time = _THRESHOLDS, self._frame.time
        if self._background and is_revealed_furniture(model, blob, self._background):
            return math.inf
        elapsed_s = min(time - model.time, limits.max_gate_growth_s)
        distance = math.dist(model.predict_centroid(time), blob.centroid)
        if distance > limits.max_distance_bh + elapsed_s:
            return math.inf
        rise = blob.max_height - model.blob.max_height
        max_rise = limits.max_rise_bh + limits.max_rise_speed_bh_per_s * elapsed_s
        if model.is_lying() and rise > max_rise:
            return math.inf
        area_change = abs(math.log(blob.area / model.blob.area))
        return (
            distance + limits.area_cost_weight * area_change + limits.height_cost_weight * abs(rise)
        )

    def _compute_furniture_cost(self, model: DepthTrackModel, blob: Blob) -> float:
        """Penalize static blobs, so that a track leaves a chair together with its person."""
        limits, background, time = _THRESHOLDS, self._background, self._frame.time
        if background is None:
            return 0.0
        if blob.area < limits.min_body_area_bh2:
            return limits.furniture_cost_weight
        mask = background.compute_static_durations(blob, time) > limits.min_furniture_static_s
        mask &= background.get_inpainted_mask(blob)
        mask |= find_abandoned_pixels(model, blob, time, background)
        return limits.furniture_cost_weight * float(mask.mean())

    def _find_fragment_owner(self, blob: Blob) -> DepthTrackModel | None:
        """Return the model of which `blob` is a limb, disconnected by a hole or an occluder."""
        limits, background, time = _THRESHOLDS, self._background, self._frame.time
        owner, min_gap = None, limits.max_fragment_gap_bh
        for model, parts in self.parts.items():
            if not parts or len(main := parts[0]) < MIN_BLOB_PIXEL_COUNT:
                continue
            if compute_horizontal_distance(main, blob) > limits.max_fragment_distance_bh:
                continue
            gap = float(main.compute_horizontal_distances(blob.centroid).min())
            if gap >= min_gap or (
                gap >= limits.max_adjacent_gap_bh
                and model.compute_mahalanobis_sq(blob.centroid[:, None], time)[0]
                >= MAX_BODY_MAHALANOBIS_SQ
            ):
                continue
            is_abandoned = background is not None and (
                background.compute_motion_fraction(blob, time) < limits.max_static_motion_fraction
                and background.compute_motion_fraction(main, time) > 2 * MIN_MOVING_FRACTION
            )
            # A fragment above the main blob may be a head, unless the person is lying.
            is_raised = main.max_height > limits.min_torso_height_bh
            offset = limits.max_head_offset_bh if is_raised else limits.max_lying_head_offset_bh
            is_too_high = (
                blob.area < limits.max_head_area_bh2 and blob.max_height > main.max_height + offset
            )
            if not (is_abandoned or is_too_high):
                owner, min_gap = model, gap
        return owner
