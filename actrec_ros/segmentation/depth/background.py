"""The depth background model.

Surfaces are opaque, so a depth beyond the background replaces it immediately: a person present at
startup leaves no ghost. A nearer depth is learned only if it is static and belongs to no track, so
a motionless person never merges into the background.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.camera import FAR_DEPTH
from actrec_ros.segmentation.image_ops import KERNEL_3X3


@dataclass(frozen=True)
class _BackgroundConfig:
    update_interval_s: float = 0.19
    learning_rate: float = 0.1
    min_static_duration_s: float = 2.0
    motion_window_s: float = 0.5
    min_foreground_fraction: float = 0.3
    min_curtain_height_bh: float = 0.6
    max_curtain_displacement_bh: float = 0.12
    min_body_thickness_bh: float = 0.07
    edge_depth_ratio: float = 0.96  # A neighbor below this ratio of the depth is across an edge.
    floor_clearance_bh: float = 0.025


_CONFIG = _BackgroundConfig()


class DepthBackgroundModel:
    """`depth` is (h, w) float32 in body heights, FAR_DEPTH where unknown. Times are in seconds."""

    def __init__(self, frame: DepthFrame) -> None:
        self.depth = np.where(frame.depth > 0, frame.depth, np.float32(FAR_DEPTH))
        self._static_depth = frame.depth.copy()
        self._changed_at = np.full(frame.depth.shape, -np.inf)
        self._inpainted = np.zeros(frame.depth.shape, bool)
        self._updated_at = frame.time
        self._void_mask = np.zeros(frame.depth.shape, bool)
        self._update_thresholds(frame)

    def get_observed_depth(self) -> Array:
        """`depth`, with 0 where it is unknown or inpainted."""
        return self.depth * ((self.depth < FAR_DEPTH) & ~self._inpainted)

    def compute_foreground_mask(self, frame: DepthFrame) -> Array:
        """(h, w) bool: the pixels in front of the background and above the floor."""
        return (frame.depth < self._threshold) & (frame.depth > 0)

    def compute_static_durations(self, blob: Blob, time: float) -> Array:
        """(n,) seconds since each pixel's depth changed; infinite if it never has."""
        change = np.abs(blob.depths - self._static_depth.take(blob.pixels))
        static = change < self._static_tolerance.take(blob.pixels)
        return np.where(static, time - self._changed_at.take(blob.pixels), 0)

    def compute_motion_fraction(self, blob: Blob, time: float) -> float:
        """The fraction of `blob` that changed within `motion_window_s`."""
        durations = self.compute_static_durations(blob, time)
        return np.count_nonzero(durations < _CONFIG.motion_window_s) / len(blob)

    def get_inpainted_mask(self, blob: Blob) -> Array:
        """(n,) bool: the pixels in front of inpainted depth, which may be background themselves."""
        return self._inpainted.take(blob.pixels)

    def is_foreground(self, blob: Blob) -> bool:
        """False for a swaying curtain, and for background that a person has uncovered."""
        is_tall = blob.max_height > _CONFIG.min_curtain_height_bh
        margin = _CONFIG.max_curtain_displacement_bh if is_tall else 0
        in_front = self.depth.take(blob.pixels) - blob.depths > margin
        count = np.count_nonzero(in_front & ~self.get_inpainted_mask(blob))
        return count > _CONFIG.min_foreground_fraction * len(blob)

    def is_update_due(self, time: float) -> bool:
        return time - self._updated_at >= _CONFIG.update_interval_s

    def update_model(
        self, frame: DepthFrame, people: Sequence[Blob], moving_blobs: Sequence[Blob]
    ) -> None:
        """Learn from `frame`, excluding `people` and the `moving_blobs` that may become tracks."""
        depth, valid = frame.depth, frame.depth > 0
        tolerance = frame.camera.compute_tolerance(depth)
        changed = valid & (np.abs(depth - self._static_depth) > tolerance)
        np.copyto(self._static_depth, depth, where=changed)
        self._changed_at[changed] = frame.time

        tracked = cv2.dilate(frame.create_mask(people).view(np.uint8), KERNEL_3X3, iterations=3)
        untracked = valid & (tracked == 0)
        difference = self.depth - depth
        matched = untracked & (np.abs(difference) < tolerance)
        cv2.accumulateWeighted(depth, self.depth, _CONFIG.learning_rate, matched.view(np.uint8))
        uncovered = valid & ~changed & (difference < -tolerance)
        static = (self._changed_at < frame.time - _CONFIG.min_static_duration_s) & ~matched
        unknown = (self.depth == FAR_DEPTH) | (self._inpainted & ~changed)
        replaced = uncovered | (untracked & (static | (unknown & ~frame.create_mask(moving_blobs))))
        np.copyto(self.depth, depth, where=replaced)
        self._inpainted &= ~(replaced | matched)
        self._updated_at = frame.time
        self._update_thresholds(frame)

    def invalidate_voids(self, frame: DepthFrame) -> None:
        """Reset pixels that are void in two consecutive calls: no depth replaces a ghost there."""
        self.depth[frame.void_mask & self._void_mask] = FAR_DEPTH
        self._void_mask = frame.void_mask

    def merge_blob(self, blob: Blob) -> None:
        """Add `blob` to the background, effective from the next `update_model`."""
        self.depth.put(blob.pixels, blob.depths)
        self._inpainted.put(blob.pixels, False)

    def remove_people(self, frame: DepthFrame, people: Sequence[Blob]) -> None:
        """Inpaint the background behind `people` from the nearest pixels outside them."""
        if not people:
            return
        mask = frame.create_mask(people)
        occluded = cv2.dilate(mask.view(np.uint8), KERNEL_3X3, iterations=2)
        if occluded.all():
            return
        _, labels = cv2.distanceTransformWithLabels(
            occluded, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        adjacent = self.depth[occluded == 0][labels - 1]
        tolerance = frame.camera.compute_tolerance(self.depth)
        behind = self.depth + tolerance + _CONFIG.min_body_thickness_bh
        # Include a 1 px border, or _update_thresholds would erode it back over the outline.
        region = cv2.dilate(mask.view(np.uint8), KERNEL_3X3) > 0
        estimate = np.where(mask, np.maximum(adjacent, behind), adjacent)
        np.copyto(self.depth, np.clip(estimate, self.depth, FAR_DEPTH), where=region)
        self._inpainted |= region
        self._update_thresholds(frame)

    def _update_thresholds(self, frame: DepthFrame) -> None:
        # Edge pixels flicker between the near and the far surface, so use the nearer one.
        camera, nearest = frame.camera, cv2.erode(self.depth, KERNEL_3X3)
        np.copyto(nearest, self.depth, where=nearest > _CONFIG.edge_depth_ratio * self.depth)
        self._threshold = nearest - camera.compute_tolerance(nearest) * (nearest < FAR_DEPTH)
        self._static_tolerance = camera.compute_tolerance(self._static_depth)
        if frame.floor.is_observed:
            plane = frame.floor.plane
            descent = np.maximum(camera.rays.reshape(-1, 3) @ -plane.normal, 1e-3)
            floor = ((plane.distance - _CONFIG.floor_clearance_bh) / descent).reshape(nearest.shape)
            floor = floor - camera.compute_noise(frame.depth) / 2
            np.minimum(self._threshold, floor, out=self._threshold)
