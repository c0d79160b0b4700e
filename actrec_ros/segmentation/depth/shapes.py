"""Shape tests that separate people from objects: at startup, in camera motion, for new tracks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.height_map import HeightMap
from actrec_ros.segmentation.image_ops import KERNEL_3X3

MIN_SEATED_HEIGHT_BH = 0.62  # A person on a chair is taller; an empty chair is not.
MIN_UPRIGHT_HEIGHT_BH = 0.8  # No sitting, kneeling or lying person is taller.
MAX_PERSON_AREA_BH2 = 0.45

_Interval = tuple[float, float]  # Exclusive bounds.


@dataclass(frozen=True)
class _LyingConfig:
    """A lying body is thicker than a coat, longer than a cat and mostly lower than a seat."""

    raised_floor_median_bh: float = 0.08  # A lower blob includes a rug or warped floor...
    raised_floor_height_bh: float = 0.07  # ...which is removed up to this height.
    min_area_bh2: float = 0.03
    max_height_bh: _Interval = (0.11, 0.42)
    median_height_bh: _Interval = (0.065, 0.21)
    max_clearance_bh: float = 0.08
    length_bh: _Interval = (0.55, 1.15)
    width_bh: _Interval = (0.15, 0.9)
    max_compact_width_bh: float = 0.65  # A wider body has spread limbs...
    max_spread_fill_ratio: float = 0.25  # ...and covers little of its footprint.
    min_thickness_std_bh: float = 0.012
    min_ridge_bh: float = 0.095  # The ridge is the height profile along the body.
    max_low_ridge_bh: float = 0.185
    min_low_relief_bh: float = 0.012
    min_low_free_fraction: float = 0.75
    max_high_ridge_bh: float = 0.26  # As high as a low table, so the tests are stricter.
    min_high_relief_bh: float = 0.04
    min_high_free_fraction: float = 0.88
    max_high_median_ratio: float = 0.8
    max_border_height_bh: float = 0.2  # At the border, a higher blob may be the end of a bed.
    min_border_length_bh: float = 0.75


@dataclass(frozen=True)
class _UprightConfig:
    """A head on wider shoulders and a solid torso. Offsets are downward from the head's top."""

    cell_size_bh: float = 0.04
    max_peak_count: int = 12
    min_peak_distance_bh: float = 0.15
    min_person_distance_bh: float = 0.25
    max_height_bh: float = 1.18
    head_offset_bh: _Interval = (-0.02, 0.11)
    head_radius_bh: float = 0.2
    head_width_bh: _Interval = (0.06, 0.22)
    max_head_length_bh: float = 0.17
    min_head_pixel_count: int = 6
    min_head_std_bh: float = 0.006
    torso_offset_bh: _Interval = (0.15, 0.42)
    torso_radius_bh: float = 0.3
    torso_width_bh: _Interval = (0.14, 0.55)
    max_torso_area_bh2: float = 0.11
    min_torso_pixel_count: int = 8
    min_torso_std_bh: float = 0.012
    min_width_ratio: float = 1.4  # Torso to head.
    min_area_ratio: float = 2.5
    min_free_fraction_sum: float = 1.1
    max_isolated_area_bh2: float = 0.32  # A larger or longer blob includes furniture...
    max_isolated_length_bh: float = 0.65
    body_radius_bh: float = 0.27  # ...which is removed outside this radius.


@dataclass(frozen=True)
class _SizeConfig:
    """The size of a moving, possibly partly occluded person. A span is a vertical extent."""

    min_pixel_count: int = 40
    area_bh2: _Interval = (0.025, MAX_PERSON_AREA_BH2)
    max_length_bh: float = 1.3
    max_height_bh: float = 1.35
    min_area_bh2: float = 0.06  # Both apply unless a posture overrides them below.
    min_span_bh: float = 0.3
    min_upright_area_bh2: float = 0.05
    min_upright_span_bh: float = 0.15
    max_chair_height_bh: float = 0.7
    max_chair_area_bh2: float = 0.13
    min_border_span_bh: float = 0.2
    min_low_area_bh2: float = 0.07
    min_low_length_bh: float = 0.55
    min_low_span_bh: float = 0.14


@dataclass(frozen=True)
class _ShapeConfig:
    max_flat_std_bh: float = 0.008
    min_panel_std_bh: float = 0.08
    max_panel_thickness_ratio: float = 0.18
    max_limb_area_bh2: float = 0.045
    max_limb_clearance_bh: float = 0.2
    max_fragment_area_bh2: float = 0.015
    occluder_margin_bh: float = 0.05
    min_occluded_fraction: float = 0.15
    min_suspended_clearance_bh: float = 0.25
    bottom_edge_bh: float = 0.05
    min_gap_below_bh: float = 0.25
    min_gap_below_fraction: float = 0.7
    min_resolved_pixel_count: int = 120
    max_resolved_noise_bh: float = 0.1
    min_free_gap_bh: float = 0.12
    max_floor_height_bh: float = 0.05
    min_outline_ratio: float = 2.5  # Outline pixels per square root of the pixel count.


_LYING, _UPRIGHT, _SIZE, _SHAPE = _LyingConfig(), _UprightConfig(), _SizeConfig(), _ShapeConfig()


def find_people_by_shape(blob: Blob, frame: DepthFrame) -> list[Blob]:
    """The subsets of `blob` that have a lying or upright human shape, without using motion."""
    lying = blob
    if blob.median_height < _LYING.raised_floor_median_bh:
        lying = blob.select_pixels(blob.points[2] > _LYING.raised_floor_height_bh)
    is_large = lying.area > _LYING.min_area_bh2
    if is_large and is_lying(lying, frame) and is_well_resolved(lying, frame):
        is_low = lying.max_height < _LYING.max_border_height_bh
        if is_low and lying.footprint[0] > _LYING.min_border_length_bh:
            return [lying]
        return [] if frame.touches_border(lying, include_bottom=False) else [lying]
    people: list[Blob] = []
    for peak in _find_height_peaks(blob):
        body = _extract_upright_body(peak, blob, frame)
        if body is not None and all(
            math.dist(body.centroid[:2], other.centroid[:2]) > _UPRIGHT.min_person_distance_bh
            for other in people
        ):
            people.append(body)
    return people


def is_lying(blob: Blob, frame: DepthFrame, support_height: float = 0.0) -> bool:
    """Whether `blob` is a body lying in the open, on a surface at `support_height` body heights."""
    min_height, median_height, max_height = (height - support_height for height in blob.heights)
    if not (
        frame.floor.is_observed
        and min_height < _LYING.max_clearance_bh
        and _is_within(median_height, _LYING.median_height_bh)
        and _is_within(max_height, _LYING.max_height_bh)
    ):
        return False
    length, width = blob.footprint
    is_spread = blob.area < _LYING.max_spread_fill_ratio * length * width
    is_sized = _is_within(length, _LYING.length_bh) and _is_within(width, _LYING.width_bh)
    if not (is_sized and (width < _LYING.max_compact_width_bh or is_spread)):
        return False
    axial = np.linalg.eigh(blob.covariance[:2, :2])[1][:, 1] @ blob.points[:2]
    bins = np.digitize(axial, np.linspace(axial.min(), axial.max(), 9)[1:-1])
    profile = [blob.select_pixels(bins == index).max_height for index in np.unique(bins)]
    low, ridge, high = np.percentile(profile, (20, 50, 80)) - support_height
    if ridge < _LYING.min_ridge_bh or blob.principal_stds[0] < _LYING.min_thickness_std_bh:
        return False
    free = 1.0 if support_height else compute_free_outline_fraction(blob, frame)
    if ridge < _LYING.max_low_ridge_bh:
        return bool(high - low > _LYING.min_low_relief_bh and free > _LYING.min_low_free_fraction)
    return bool(
        ridge < _LYING.max_high_ridge_bh
        and high - low > _LYING.min_high_relief_bh
        and median_height < _LYING.max_high_median_ratio * max_height
        and free > _LYING.min_high_free_fraction
    )


def is_flat(blob: Blob) -> bool:
    """Whether `blob` is planar, or a panel wider than a body such as a door or a curtain."""
    thickness, width, _ = blob.principal_stds
    is_thin = thickness < _SHAPE.max_panel_thickness_ratio * width
    return bool(thickness < _SHAPE.max_flat_std_bh or (is_thin and width > _SHAPE.min_panel_std_bh))


def is_person_sized(blob: Blob, frame: DepthFrame) -> bool:
    """Whether a moving `blob` has the size of a person, who may be partly occluded."""
    return (
        len(blob) >= _SIZE.min_pixel_count
        and _is_within(blob.area, _SIZE.area_bh2)
        and _matches_posture_size(blob, frame)
        and blob.footprint[0] < _SIZE.max_length_bh
        and not is_flat(blob)
        and (blob.is_viewed_from_above(frame.floor) or not is_suspended(blob, frame))
    )


def is_exiting_limb(blob: Blob, frame: DepthFrame) -> bool:
    """Whether `blob` is only the leg of a person who is walking out of view."""
    is_low = blob.min_height <= _SHAPE.max_limb_clearance_bh
    if not is_low or blob.max_height > MIN_SEATED_HEIGHT_BH or blob.area > _SHAPE.max_limb_area_bh2:
        return False
    outline = frame.depth[_create_outline_mask(blob, frame) & (frame.depth > 0)]
    occluder_count = np.count_nonzero(outline < blob.depths.min() - _SHAPE.occluder_margin_bh)
    is_occluded = occluder_count > _SHAPE.min_occluded_fraction * len(outline)
    return blob.area < _SHAPE.max_fragment_area_bh2 or frame.touches_border(blob) or is_occluded


def is_suspended(blob: Blob, frame: DepthFrame) -> bool:
    """Whether there is free space under `blob`, as under a coat on a hook."""
    if not frame.floor.is_observed or blob.min_height < _SHAPE.min_suspended_clearance_bh:
        return False
    edge = blob.select_pixels(blob.points[2] < blob.min_height + _SHAPE.bottom_edge_bh)
    below = frame.depth.take(edge.pixels + 4 * frame.depth.shape[1], mode="clip")
    gap_fraction = np.mean(below > edge.depths + _SHAPE.min_gap_below_bh)
    return bool(gap_fraction > _SHAPE.min_gap_below_fraction) and not frame.touches_border(edge)


def is_well_resolved(blob: Blob, frame: DepthFrame) -> bool:
    """Whether `blob` is near enough for its relief to exceed the sensor noise."""
    return len(blob) > _SHAPE.min_resolved_pixel_count and bool(
        frame.camera.compute_noise(blob.depths).mean() < _SHAPE.max_resolved_noise_bh
    )


def compute_free_outline_fraction(blob: Blob, frame: DepthFrame) -> float:
    """The fraction of the outline of `blob` that borders on free space or the floor."""
    mask = _create_outline_mask(blob, frame)
    outline = frame.create_blob(np.flatnonzero(mask & (frame.depth > 0)))
    free = outline.depths > np.median(blob.depths) + _SHAPE.min_free_gap_bh
    free |= outline.points[2] < _SHAPE.max_floor_height_bh
    void_count = np.count_nonzero(mask & frame.void_mask)
    min_count = _SHAPE.min_outline_ratio * math.sqrt(len(blob))
    return (np.count_nonzero(free) + void_count) / max(len(outline) + void_count, min_count)


def _is_within(value: float, interval: _Interval) -> bool:
    return interval[0] < value < interval[1]


def _matches_posture_size(blob: Blob, frame: DepthFrame) -> bool:
    area, height, span = blob.area, blob.max_height, blob.max_height - blob.min_height
    if not frame.floor.is_observed:
        return area > _SIZE.min_area_bh2 and span > _SIZE.min_span_bh
    if height > MIN_UPRIGHT_HEIGHT_BH:
        has_area = area > _SIZE.min_upright_area_bh2 or blob.is_viewed_from_above(frame.floor)
        return has_area and height < _SIZE.max_height_bh and span > _SIZE.min_upright_span_bh
    if height > MIN_SEATED_HEIGHT_BH:
        may_be_chair = height <= _SIZE.max_chair_height_bh and not frame.touches_border(blob)
        has_area = area > (_SIZE.max_chair_area_bh2 if may_be_chair else _SIZE.min_area_bh2)
        return (has_area and span > _SIZE.min_span_bh) or bool(find_people_by_shape(blob, frame))
    is_partial = area > _SIZE.min_area_bh2 and span > _SIZE.min_border_span_bh
    is_low = area > _SIZE.min_low_area_bh2 and span > _SIZE.min_low_span_bh
    return (
        (is_partial and frame.touches_border(blob))
        or (is_low and blob.footprint[0] > _SIZE.min_low_length_bh)
        or is_lying(blob, frame)
    )


def _compute_apparent_width(blob: Blob) -> float:
    """The width perpendicular to the line of sight, which depth noise does not inflate."""
    x, y, _ = blob.centroid
    lateral = np.array([-y, x]) @ blob.points[:2] / max(np.hypot(x, y), 1e-6)
    return float(np.ptp(lateral) + blob.depths.mean() * blob.pixel_angular_size)


def _create_outline_mask(blob: Blob, frame: DepthFrame) -> Array:
    """(h, w) bool: the pixels at a distance of 2 px from `blob`."""
    mask = frame.create_mask([blob]).view(np.uint8)
    return cv2.dilate(mask, KERNEL_3X3, iterations=2) > cv2.dilate(mask, KERNEL_3X3)


def _find_height_peaks(blob: Blob) -> list[Array]:
    """The (3,) points at head height that are local maxima of the height map."""
    if blob.max_height < MIN_SEATED_HEIGHT_BH:
        return []
    height_map, heights = HeightMap(blob.points, _UPRIGHT.cell_size_bh), blob.points[2]
    maxima = cv2.dilate(height_map.heights, np.ones((9, 9), np.uint8))
    is_peak = heights >= maxima.take(height_map.compute_cell_indices(blob.points))
    candidates = blob.points.T[is_peak & (heights > MIN_SEATED_HEIGHT_BH)]
    peaks: list[Array] = []
    for point in candidates[: _UPRIGHT.max_peak_count]:
        if all(np.hypot(*(point - peak)[:2]) > _UPRIGHT.min_peak_distance_bh for peak in peaks):
            peaks.append(point)
    return peaks


def _extract_upright_body(peak: Array, blob: Blob, frame: DepthFrame) -> Blob | None:
    """The body below `peak`, or None if the peak is not a head on a torso."""
    config, offsets = _UPRIGHT, peak[2] - blob.points[2]
    if frame.floor.is_observed and peak[2] > config.max_height_bh:
        return None

    def select_cylinder(axis: Array, radius: float, interval: _Interval) -> Blob:
        inside = blob.compute_horizontal_distances(axis) < radius
        return blob.select_pixels(inside & (offsets > interval[0]) & (offsets < interval[1]))

    head = select_cylinder(peak, config.head_radius_bh, config.head_offset_bh)
    if len(head) < config.min_head_pixel_count or head.principal_stds[0] < config.min_head_std_bh:
        return None
    torso = select_cylinder(head.centroid, config.torso_radius_bh, config.torso_offset_bh)
    if len(torso) < config.min_torso_pixel_count or torso.area > config.max_torso_area_bh2:
        return None
    head_width, torso_width = _compute_apparent_width(head), _compute_apparent_width(torso)
    has_shoulders = torso_width > config.min_width_ratio * head_width
    has_torso = torso.area > config.min_area_ratio * head.area
    if not (
        torso.principal_stds[0] >= config.min_torso_std_bh
        and _is_within(head_width, config.head_width_bh)
        and _is_within(torso_width, config.torso_width_bh)
        and (has_shoulders or head.footprint[0] < config.max_head_length_bh)
        and (has_torso or head.is_viewed_from_above(frame.floor))
    ):
        return None
    free_sum = sum(compute_free_outline_fraction(part, frame) for part in (head, torso))
    if free_sum < config.min_free_fraction_sum:
        return None
    is_small = blob.area < config.max_isolated_area_bh2
    if is_small and blob.footprint[0] < config.max_isolated_length_bh:
        return blob
    below_top = config.head_offset_bh[0], math.inf
    return select_cylinder(torso.centroid, config.body_radius_bh, below_top)
