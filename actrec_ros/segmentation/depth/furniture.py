"""Separates a tracked body from the chair, wheelchair or walking frame that it touches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.background import DepthBackgroundModel
from actrec_ros.segmentation.depth.blobs import Blob
from actrec_ros.segmentation.depth.shapes import MIN_SEATED_HEIGHT_BH, MIN_UPRIGHT_HEIGHT_BH
from actrec_ros.segmentation.depth.track_model import (
    MAX_LYING_HEIGHT_BH,
    DepthTrackModel,
    compute_horizontal_distance,
)


@dataclass(frozen=True)
class FurnitureThresholds:
    min_height_drop_bh: float = 0.12
    min_height_bh: float = 0.3
    min_abandoned_height_bh: float = 0.33
    min_abandoned_static_s: float = 0.5
    max_revealed_area_ratio: float = 0.4
    min_revealed_inpainted_fraction: float = 0.8
    min_fallen_area_bh2: float = 0.025
    max_fallen_distance_bh: float = 1.0
    min_fallen_motion_fraction: float = 0.8
    max_seat_motion_fraction: float = 0.5
    min_seat_abandoned_fraction: float = 0.4
    min_static_s: float = 0.7
    standing_margin_bh: float = 0.05
    chest_depth_bh: float = 0.25  # Below the top of the head.
    standing_radius_bh: float = 0.28
    max_moving_static_fraction: float = 0.3
    moving_radius_bh: float = 0.15
    min_seat_height_bh: float = 0.25
    min_seat_area_bh2: float = 0.015
    top_thickness_bh: float = 0.1
    min_top_abandoned_fraction: float = 0.35
    seat_radius_bh: float = 0.35
    seat_core_radius_bh: float = 0.25
    min_lying_area_bh2: float = 0.01


_THRESHOLDS = FurnitureThresholds()


def find_abandoned_pixels(
    model: DepthTrackModel, blob: Blob, time: float, background: DepthBackgroundModel
) -> Array:
    """Return an (n,) bool mask of the pixels of `blob` that stayed static while the body sank."""
    min_height = max(blob.max_height + _THRESHOLDS.min_height_drop_bh, MIN_SEATED_HEIGHT_BH)
    taller_times = [t for t, height in model.height_history if height > min_height]
    if not taller_times or blob.max_height < _THRESHOLDS.min_abandoned_height_bh:
        return np.zeros(len(blob), bool)
    min_static_s = max(time - taller_times[-1], _THRESHOLDS.min_abandoned_static_s)
    return background.compute_static_durations(blob, time) > min_static_s


def is_revealed_furniture(
    model: DepthTrackModel, blob: Blob, background: DepthBackgroundModel
) -> bool:
    """Whether `blob` is furniture that the body occluded when it was first observed."""
    limits = _THRESHOLDS
    max_height = model.blob.max_height - limits.min_height_drop_bh
    return bool(
        blob.area < limits.max_revealed_area_ratio * model.initial_area
        and limits.min_height_bh < blob.max_height < max_height
        and background.get_inpainted_mask(blob).mean() > limits.min_revealed_inpainted_fraction
    )


def has_fallen_from_seat(
    model: DepthTrackModel, blob: Blob, background: DepthBackgroundModel
) -> bool:
    """Whether the track has stayed on a seat, while its body is now the unmatched `blob`."""
    limits, seat, time = _THRESHOLDS, model.blob, model.time
    return (
        blob.area > limits.min_fallen_area_bh2
        and blob.max_height < MAX_LYING_HEIGHT_BH < seat.max_height < MIN_SEATED_HEIGHT_BH
        and compute_horizontal_distance(blob, seat) < limits.max_fallen_distance_bh
        and background.compute_motion_fraction(blob, time) > limits.min_fallen_motion_fraction
        and background.compute_motion_fraction(seat, time) < limits.max_seat_motion_fraction
        and find_abandoned_pixels(model, seat, time, background).mean()
        > limits.min_seat_abandoned_fraction
    )


def find_attached_furniture(
    model: DepthTrackModel, background: DepthBackgroundModel
) -> Blob | None:
    """Return the part of a track's blob that the body's own motion shows to be furniture."""
    limits, blob, heights = _THRESHOLDS, model.blob, model.blob.points[2]
    is_static = background.compute_static_durations(blob, model.time) > limits.min_static_s
    if blob.max_height > MIN_UPRIGHT_HEIGHT_BH + limits.standing_margin_bh:
        # A standing person has no low, static part to one side.
        chest = blob.select_pixels(heights > blob.max_height - limits.chest_depth_bh)
        mask = is_static & (heights < MIN_SEATED_HEIGHT_BH)
        mask &= blob.compute_horizontal_distances(chest.centroid) > limits.standing_radius_bh
    elif np.count_nonzero(is_static) < limits.max_moving_static_fraction * len(blob):
        mask = is_static & background.get_inpainted_mask(blob) & (heights < MIN_SEATED_HEIGHT_BH)
        mask &= blob.compute_horizontal_distances(blob.centroid) > limits.moving_radius_bh
    else:
        # The highest part of a body that has sunk cannot have been static.
        mask = find_abandoned_pixels(model, blob, model.time, background)
        seat = blob.select_pixels(mask & (heights > limits.min_seat_height_bh))
        top = mask[heights > blob.max_height - limits.top_thickness_bh]
        if seat.area < limits.min_seat_area_bh2 or top.mean() < limits.min_top_abandoned_fraction:
            return None
        distances = blob.compute_horizontal_distances(seat.centroid)
        # A person who sinks slowly also appears static, but has no body lying next to them.
        beside = ~mask & (distances > limits.seat_radius_bh) & (heights < limits.min_seat_height_bh)
        if blob.select_pixels(beside).area < limits.min_lying_area_bh2:
            return None
        mask &= distances < limits.seat_radius_bh
        mask |= (distances < limits.seat_core_radius_bh) & (heights > limits.min_height_bh)
    return blob.select_pixels(mask) if mask.any() else None
