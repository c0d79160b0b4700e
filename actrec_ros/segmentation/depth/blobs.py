"""Connected components of a depth image, and their measurements in body heights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.camera import FAR_DEPTH, DepthCamera
from actrec_ros.segmentation.depth.floor import Floor
from actrec_ros.segmentation.depth.planes import PlaneSegmentation
from actrec_ros.segmentation.image_ops import KERNEL_3X3

MIN_BLOB_PIXEL_COUNT = 5


@dataclass(frozen=True)
class _BlobConfig:
    min_area_bh2: float = 0.001
    # Removing planes.
    floor_margin_bh: float = 0.03
    max_wall_cosine: float = 0.25  # Between the normals of a plane and of the floor.
    min_tabletop_cosine: float = 0.98
    min_tabletop_height_bh: float = 0.18
    max_foreshortening_ratio: int = 4
    min_furniture_area_bh2: float = 0.2  # No flat part of a body is this large.
    max_nonplanar_gap_bh: float = 0.12
    min_nonplanar_area_bh2: float = 0.02


_CONFIG = _BlobConfig()


@dataclass(frozen=True)
class DepthFrame:
    """One filtered depth image with its geometry."""

    camera: DepthCamera
    floor: Floor
    depth: Array  # (h, w) float32 in body heights, 0 where missing.
    time: float  # Seconds.

    @cached_property
    def void_mask(self) -> Array:
        """(h, w) bool: large regions without depth, such as windows and walls out of range."""
        holes = (self.depth == 0).view(np.uint8)
        # borderValue excludes the invalid strip that many sensors have along an image border.
        cores = cv2.erode(holes, KERNEL_3X3, iterations=8, borderValue=0)
        return cv2.dilate(cores, KERNEL_3X3, iterations=12) & holes > 0

    def create_blob(self, pixels: Array) -> Blob:
        """A blob of the (n,) flat indices `pixels`."""
        depths = self.depth.take(pixels)
        points = self.floor.transform_to_floor(self.camera.backproject_pixels(depths, pixels))
        return Blob(pixels, depths, points, self.camera.pixel_angular_size)

    def extract_blobs(
        self, mask: Array, max_depth_gap: float, min_area: float = _CONFIG.min_area_bh2
    ) -> list[Blob]:
        """The components of an (h, w) bool mask, split at depth steps over `max_depth_gap`."""
        pixels = np.flatnonzero(mask)
        if len(pixels) < MIN_BLOB_PIXEL_COUNT:
            return []
        depths, masked = self.depth.take(pixels), np.full(mask.shape, FAR_DEPTH, np.float32)
        masked.ravel()[pixels] = depths
        steps = depths - cv2.erode(masked, KERNEL_3X3).take(pixels)
        connected = steps < max_depth_gap + self.camera.compute_noise(depths)
        pixels, depths, kept = pixels[connected], depths[connected], np.zeros(mask.shape, np.uint8)
        kept.ravel()[pixels] = 1
        labels = cv2.connectedComponents(kept, connectivity=4)[1].take(pixels).astype(np.intp)
        areas = np.bincount(labels, depths * depths) * self.camera.pixel_angular_size**2
        large = np.flatnonzero((np.bincount(labels) >= MIN_BLOB_PIXEL_COUNT) & (areas > min_area))
        return [self.create_blob(pixels[labels == label]) for label in large]

    def touches_border(self, blob: Blob, include_bottom: bool = True) -> bool:
        height, width = self.depth.shape
        rows, columns = np.divmod(blob.pixels, width)
        margins = rows.min(), columns.min(), width - 1 - columns.max(), height - 1 - rows.max()
        return bool(min(margins[: 3 + include_bottom]) < 2)

    def create_mask(self, blobs: Sequence[Blob]) -> Array:
        """(h, w) bool: the pixels of `blobs`."""
        mask = np.zeros(self.depth.size, bool)
        for blob in blobs:
            mask[blob.pixels] = True
        return mask.reshape(self.depth.shape)


@dataclass(eq=False)
class Blob:
    """A set of pixels of one frame. Treated as immutable; compared by identity."""

    pixels: Array  # (n,) flat indices.
    depths: Array  # (n,) float32.
    points: Array  # (3, n) float32 in the floor frame.
    pixel_angular_size: float

    def __post_init__(self) -> None:
        # The projected area: about 0.2 for a person from the front, 0.05 from above.
        self.area = float(self.depths @ self.depths) * self.pixel_angular_size**2

    def __len__(self) -> int:
        return len(self.pixels)

    def select_pixels(self, selected: Array) -> Blob:
        """The subset given by an (n,) bool array."""
        points = self.points.compress(selected, axis=1)
        return Blob(self.pixels[selected], self.depths[selected], points, self.pixel_angular_size)

    def change_floor(self, old: Floor, new: Floor) -> Blob:
        """The same pixels, with `points` transformed from the frame of `old` to that of `new`."""
        points = new.transform_to_floor(old.transform_to_camera(self.points.T).T)
        return Blob(self.pixels, self.depths, points, self.pixel_angular_size)

    @staticmethod
    def merge_blobs(blobs: Sequence[Blob]) -> Blob:
        if len(blobs) == 1:
            return blobs[0]
        return Blob(
            np.concatenate([blob.pixels for blob in blobs]),
            np.concatenate([blob.depths for blob in blobs]),
            np.concatenate([blob.points for blob in blobs], axis=1),
            blobs[0].pixel_angular_size,
        )

    @staticmethod
    def merge_nearby(blobs: Sequence[Blob], max_distance: float, min_area: float = 0) -> list[Blob]:
        """Merge each blob into a larger one whose centroid is horizontally within `max_distance`.

        The remaining blobs below `min_area` are discarded.
        """
        groups: list[list[Blob]] = []
        for blob in sorted(blobs, key=lambda blob: -blob.area):
            for group in groups:
                if math.dist(group[0].centroid[:2], blob.centroid[:2]) < max_distance:
                    group.append(blob)
                    break
            else:
                if blob.area > min_area:
                    groups.append([blob])
        return [Blob.merge_blobs(group) for group in groups]

    @cached_property
    def centroid(self) -> Array:
        return self.points.sum(axis=1) / np.float32(len(self))

    @cached_property
    def covariance(self) -> Array:
        offsets = self.points - self.centroid[:, None]
        return offsets @ offsets.T / len(self)

    @cached_property
    def principal_stds(self) -> Array:
        """(3,) standard deviations along the principal axes, ascending."""
        return np.sqrt(np.maximum(np.linalg.eigvalsh(self.covariance), 0))

    @cached_property
    def heights(self) -> tuple[float, float, float]:
        """Minimum, median and maximum height above the floor, without outliers."""
        return _compute_robust_range(self.points[2])

    @property
    def min_height(self) -> float:
        return self.heights[0]

    @property
    def median_height(self) -> float:
        return self.heights[1]

    @property
    def max_height(self) -> float:
        return self.heights[2]

    @cached_property
    def footprint(self) -> tuple[float, float]:
        """Length and width along the horizontal principal axes."""
        (xx, xy, _), (_, yy, _), _ = self.covariance.tolist()
        angle = math.atan2(2 * xy, xx - yy) / 2
        cos, sin = math.cos(angle), math.sin(angle)
        rotated = np.array([[cos, sin], [-sin, cos]], np.float32) @ self.points[:2]
        first, second = (high - low for low, _, high in map(_compute_robust_range, rotated))
        return max(first, second), min(first, second)

    def compute_horizontal_distances(self, point: Array) -> Array:
        """(n,) distances in x and y from `point`, which is in the floor frame."""
        return np.hypot(self.points[0] - point[0], self.points[1] - point[1])

    def is_viewed_from_above(self, floor: Floor) -> bool:
        """Whether the line of sight to the centroid is steeper than 45°."""
        x, y, z = self.centroid
        return bool(np.hypot(x, y) < floor.plane.distance - z)


def extract_nonplanar_blobs(
    frame: DepthFrame, segmentation: PlaneSegmentation, excluded: Sequence[Blob] = ()
) -> list[Blob]:
    """The blobs that remain without `excluded`, the floor, walls and large horizontal planes."""
    floor = frame.floor.plane
    removed = (frame.depth == 0) | frame.create_mask(excluded)
    if frame.floor.is_observed:
        removed |= segmentation.compute_inlier_mask(floor)
        removed |= segmentation.compute_heights(floor) < _CONFIG.floor_margin_bh
    areas = np.square(frame.depth * frame.camera.pixel_angular_size)
    for plane in segmentation.planes:
        cosine, height = abs(plane.normal @ floor.normal), abs(floor.distance - plane.distance)
        is_top = cosine > _CONFIG.min_tabletop_cosine and height > _CONFIG.min_tabletop_height_bh
        if cosine > _CONFIG.max_wall_cosine and not is_top:
            continue
        inliers = segmentation.compute_inlier_mask(plane)
        core = inliers & segmentation.compute_parallel_mask(plane)
        count, labels = cv2.connectedComponents(core.view(np.uint8))
        ratios = np.minimum(frame.depth[core] / plane.distance, _CONFIG.max_foreshortening_ratio)
        plane_areas = np.bincount(labels[core], areas[core] * ratios, count)
        large = (plane_areas > _CONFIG.min_furniture_area_bh2).view(np.uint8)
        if large.any():
            # Normals are blurred near edges, so the border of a surface is matched by depth only.
            removed |= inliers & (cv2.dilate(large.take(labels), KERNEL_3X3, iterations=4) > 0)
    max_gap, min_area = _CONFIG.max_nonplanar_gap_bh, _CONFIG.min_nonplanar_area_bh2
    return frame.extract_blobs(~removed, max_gap, min_area)


def _compute_robust_range(values: Array) -> tuple[float, float, float]:
    """The 1st, 50th and 99th percentiles of at most 500 samples of `values`."""
    ordered = np.sort(values[:: 1 + len(values) // 500])
    trim = len(ordered) // 100
    return float(ordered[trim]), float(ordered[len(ordered) // 2]), float(ordered[-1 - trim])
