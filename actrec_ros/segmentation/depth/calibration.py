"""Detects a wrong depth unit and a rotated camera, under which falls would be missed."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actrec_ros.data import Array, Monitoring
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.floor import Floor
from actrec_ros.segmentation.depth.planes import Plane
from actrec_ros.segmentation.depth.shapes import MIN_SEATED_HEIGHT_BH, find_people_by_shape
from actrec_ros.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CalibrationThresholds:
    # The 5th, 50th and 95th percentile of a room's depths.
    max_near_depth_m: float = 5.0
    max_median_depth_m: float = 9.0
    min_far_depth_bh: float = 0.85
    range_check_interval_s: float = 0.5
    # The height of a moving figure with a head and shoulders.
    person_height_bh: tuple[float, float] = (MIN_SEATED_HEIGHT_BH, 1.25)
    min_figure_height_bh: float = 0.3  # Above a cat.
    min_small_aspect_ratio: float = 2.2  # Above someone who sits on the floor, or a dog.
    min_figure_pixel_count: int = 60
    implausible_score: int = -2
    verified_score: int = 25
    max_roll_deg: float = 45.0
    ceiling_normal_z: float = -0.8  # A steeper view has no upright direction.


_THRESHOLDS = CalibrationThresholds()


class CalibrationMonitor:
    """Judges one stream by its depth range, the height of its people, and its floor's normal."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._range_status = Monitoring.OK
        self._range_checked_at = -math.inf
        self._was_range_plausible = False
        self._height_score = 0  # Plausible minus implausible observations.
        self._rotation_deg = 0

    @property
    def status(self) -> Monitoring:
        if self._rotation_deg:
            return Monitoring.WRONG_ROTATION
        if self._height_score <= _THRESHOLDS.implausible_score:
            return Monitoring.WRONG_DEPTH_SCALE
        return self._range_status

    def check_range(self, image: Array, time: float) -> None:
        """Check that the uint16 millimeters of `image` are those of a room."""
        limits = _THRESHOLDS
        if time < self._range_checked_at + limits.range_check_interval_s:
            return
        sample = image[::4, ::4]
        if not sample.any():
            return
        near, median, far = np.percentile(sample[sample > 0], (5, 50, 95)) / 1000
        status = Monitoring.OK
        if near > limits.max_near_depth_m or median > limits.max_median_depth_m:
            status = Monitoring.WRONG_DEPTH_SCALE
        elif far < limits.min_far_depth_bh * self._settings.subject_height_m:
            # A stream keeps its unit, so a range that shrinks means that the view is blocked.
            is_blocked = self._was_range_plausible
            status = Monitoring.CANNOT_SEE if is_blocked else Monitoring.WRONG_DEPTH_SCALE
        if status is Monitoring.WRONG_DEPTH_SCALE and status is not self._range_status:
            self._warn_about_unit(f"Depths of {near:.2g} to {far:.3g} m are not those of a room")
        self._range_status, self._range_checked_at = status, time
        self._was_range_plausible |= status is Monitoring.OK

    def check_heights(self, frame: DepthFrame, moving_blobs: Sequence[Blob]) -> None:
        """Score the largest of `moving_blobs`, until plausible heights have verified the unit."""
        limits = _THRESHOLDS
        if self._height_score >= limits.verified_score or not frame.floor.is_observed:
            return
        blob = max(moving_blobs, key=lambda blob: blob.area, default=None)
        if blob is None or len(blob) < limits.min_figure_pixel_count:
            return
        height, (min_height, max_height) = blob.max_height, limits.person_height_bh
        is_slender = height > limits.min_small_aspect_ratio * blob.footprint[0]
        is_small = limits.min_figure_height_bh < height and is_slender
        if min_height < height < max_height:
            self._height_score += bool(find_people_by_shape(blob, frame))
        elif (height >= max_height or is_small) and _has_human_shape(blob, frame):
            if self._height_score == limits.implausible_score + 1:
                height_m = height * self._settings.subject_height_m
                self._warn_about_unit(f"A person measures {height_m:.2g} m (see subject_height_m)")
            self._height_score = max(self._height_score - 1, 2 * limits.implausible_score)

    def check_rotation(self, floor: Floor) -> None:
        """Check the floor's roll. Only `FloorValidator` selects a rolled floor, from walking."""
        x, y, z = floor.plane.normal.tolist()
        roll_deg = math.degrees(math.atan2(-x, -y))
        is_rolled = abs(roll_deg) > _THRESHOLDS.max_roll_deg and z > _THRESHOLDS.ceiling_normal_z
        rotation_deg = 90 * round(roll_deg / 90) % 360 if is_rolled and floor.is_observed else 0
        if rotation_deg not in (0, self._rotation_deg):
            _log.warning(
                "People walk sideways or upside down in the depth image: "
                "set segmentation.rotation_deg to %d.",
                (self._settings.segmentation.rotation_deg + rotation_deg) % 360,
            )
        self._rotation_deg = rotation_deg

    def _warn_about_unit(self, evidence: str) -> None:
        _log.warning(
            "%s: check that depth.unit_m (%g) is the camera's unit, such as 0.001, 0.00025 or "
            "0.0001, and that nothing blocks the view.",
            evidence,
            self._settings.depth.unit_m,
        )


def _has_human_shape(blob: Blob, frame: DepthFrame) -> bool:
    """Whether `blob` is an upright person once it is scaled to one body height."""
    scale, plane = 1 / blob.max_height, frame.floor.plane
    floor = Floor(Plane(plane.normal, plane.distance * scale))
    scaled_frame = DepthFrame(frame.camera, floor, frame.depth * np.float32(scale), frame.time)
    return bool(find_people_by_shape(scaled_frame.create_blob(blob.pixels), scaled_frame))
