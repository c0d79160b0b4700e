"""Camera motion detection: people change a depth image locally, camera motion globally."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.camera import FAR_DEPTH, DepthCamera
from actrec_ros.segmentation.image_ops import KERNEL_3X3


@dataclass(frozen=True)
class _MotionConfig:
    check_interval_s: float = 0.06
    motion_timeout_s: float = 0.6
    min_changed_fraction: float = 0.015
    occluder_depth_ratios: tuple[float, float] = (0.8, 1.25)  # A change outside is an occluder.
    max_uncovered_fraction: float = 0.5
    tile_grid: tuple[int, int] = (8, 6)
    min_tile_count: int = 24
    min_tile_valid_fraction: float = 0.25
    min_tile_changed_fraction: float = 0.1
    global_change_tile_fraction: float = 0.35
    translation_tile_fraction: float = 0.12  # Suffices if a translation explains the change.
    max_translation_residual_ratio: float = 0.5


_CONFIG = _MotionConfig()


class DepthEnvelope:
    """The depth interval that each pixel may have while the camera is stationary."""

    def __init__(self, camera: DepthCamera, depth: Array) -> None:
        """`depth` is (h, w) float32 in body heights; 0 or FAR_DEPTH where unknown."""
        known = (depth > 0) & (depth < FAR_DEPTH)
        tolerance = camera.compute_tolerance(depth * known)[::2, ::2]
        nearest = cv2.erode(np.where(known, depth, np.float32(FAR_DEPTH)), KERNEL_3X3)[::2, ::2]
        self._min = nearest - tolerance
        self._max = cv2.dilate(depth * known, KERNEL_3X3)[::2, ::2] + tolerance
        self._known = known[::2, ::2].copy()

    def detect_global_change(self, depth: Array, people_mask: Array) -> bool:
        """Whether `depth` has another viewpoint, ignoring the (h, w) bool `people_mask`."""
        depth, people_mask = depth[::2, ::2].copy(), people_mask[::2, ::2].astype(np.uint8)
        compared = self._known & (depth > 0)
        compared &= cv2.dilate(people_mask, KERNEL_3X3, iterations=3) == 0
        changed = compared & ((depth < self._min) | (depth > self._max))
        if np.count_nonzero(changed) < _CONFIG.min_changed_fraction * depth.size:
            return False
        # A wide region that appears or disappears far in front of the scene is probably a person.
        near_ratio, far_ratio = _CONFIG.occluder_depth_ratios
        abrupt = changed & ((depth < near_ratio * self._min) | (depth > far_ratio * self._max))
        wide = cv2.morphologyEx(abrupt.view(np.uint8), cv2.MORPH_OPEN, KERNEL_3X3, iterations=2)
        uncovered_count = np.count_nonzero(wide & (depth > self._max))
        if uncovered_count > _CONFIG.max_uncovered_fraction * depth.size:
            return True
        background = compared & (cv2.dilate(wide, KERNEL_3X3) == 0)
        valid, moved = (
            cv2.resize(mask.astype(np.float32), _CONFIG.tile_grid, interpolation=cv2.INTER_AREA)
            for mask in (background, background & changed)
        )
        tiles = valid > _CONFIG.min_tile_valid_fraction
        moved_count = np.count_nonzero(tiles & (moved > _CONFIG.min_tile_changed_fraction * valid))
        fraction = moved_count / max(np.count_nonzero(tiles), _CONFIG.min_tile_count)
        return fraction > _CONFIG.global_change_tile_fraction or (
            fraction > _CONFIG.translation_tile_fraction
            and self._is_translation(depth * compared, np.count_nonzero(changed))
        )

    def _is_translation(self, depth: Array, changed_count: int) -> bool:
        """Whether shifting `depth` in x or y removes most of the change."""
        for axis, shift in itertools.product((1, 0), (1, -1, 2, -2, 4, -4)):
            shifted = np.roll(depth, shift, axis)
            residual = self._known & (shifted > 0) & ((shifted < self._min) | (shifted > self._max))
            residual.swapaxes(0, axis)[np.s_[:shift] if shift > 0 else np.s_[shift:]] = False
            if np.count_nonzero(residual) < _CONFIG.max_translation_residual_ratio * changed_count:
                return True
        return False


class CameraMotionDetector:
    """Sets `is_moving`, and `view_changed` while the viewpoint differs from the initial one."""

    def __init__(self, camera: DepthCamera, depth: Array) -> None:
        self._camera = camera
        self._initial = self._latest = DepthEnvelope(camera, depth)
        self._moved_at = self._checked_at = -np.inf
        self.is_moving = self.view_changed = False

    def set_reference(self, background_depth: Array) -> None:
        """Compare later frames with this (h, w) background, which includes moved furniture."""
        self._latest = DepthEnvelope(self._camera, background_depth)
        if not self.view_changed:
            self._initial = self._latest

    def update(self, frame: DepthFrame, people: Sequence[Blob], robot_moving: bool) -> None:
        depth, time, was_moving = frame.depth, frame.time, self.is_moving
        if time < self._checked_at + _CONFIG.check_interval_s and not (was_moving or robot_moving):
            return
        self._checked_at, people_mask = time, frame.create_mask(people)
        if robot_moving or self._latest.detect_global_change(depth, people_mask):
            self._latest, self._moved_at = DepthEnvelope(self._camera, depth * ~people_mask), time
        self.is_moving = time - self._moved_at < _CONFIG.motion_timeout_s
        if self.is_moving or was_moving:
            self.view_changed = self._initial.detect_global_change(depth, people_mask)
