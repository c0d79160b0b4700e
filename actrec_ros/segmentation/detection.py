"""The exchange type between segmenters, detectors and the tracker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox, Extent


@dataclass(frozen=True, eq=False)
class Detection:
    """An untracked region that may be a person, in pixels of the image it was found in."""

    box: BoundingBox
    mask: Array | None = None
    """(box.height, box.width) uint8, 255 on the person. None stands for the whole box."""
    score: float = 1.0
    """Confidence from 0 to 1. Background subtraction always reports 1."""
    posture_probabilities: dict[str, float] | None = None
    """Keyed by the names in `POSTURES`."""
    position: tuple[float, float, float] | None = None
    """Centroid in the camera's optical frame, in meters."""
    extent: Extent | None = None
    view_probabilities: dict[str, float] | None = None
    """Keyed by the names in `VIEWS`."""
    floor_probability: float | None = None
    """That the person lies or sits on the floor."""

    @staticmethod
    def from_mask(mask: Array) -> Detection | None:
        """From an (h, w) uint8 mask of the whole image. None if it is empty."""
        box = BoundingBox(*cv2.boundingRect(mask))
        return Detection(box, mask[box.to_slices()]) if box.area else None

    def resize(self, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Detection | None:
        """Convert between image shapes. A box without a mask gains its inscribed ellipse."""
        scale = np.array(new_shape[1::-1]) / shape[1::-1]
        corners = np.rint(np.cumsum(np.reshape(self.box, (2, 2)), axis=0) * scale)
        (x, y), (right, bottom) = corners.clip(0, new_shape[1::-1]).astype(int).tolist()
        size = right - x, bottom - y
        if min(size) < 2:
            return None
        if self.mask is None:
            mask = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, size) * np.uint8(255)
        else:
            mask = cv2.inRange(cv2.resize(self.mask, size, interpolation=cv2.INTER_AREA), 128, 255)
        return replace(self, box=BoundingBox(x, y, *size), mask=mask) if mask.any() else None

    def compute_overlap(self, other: Detection) -> float:
        """The intersection of the two masks, as a fraction of the smaller."""
        if not self.box.compute_intersection_area(other.box):
            return 0.0
        x, y, width, height = self.box.compute_union(other.box)
        first, second = np.zeros((2, y + height, x + width), np.uint8)
        self.draw_mask(first)
        other.draw_mask(second)
        return cv2.countNonZero(first & second) / max(
            min(map(cv2.countNonZero, (first, second))), 1
        )

    def draw_mask(self, image: Array) -> None:
        """Set the detection's pixels to 255 in an (h, w) uint8 `image` that contains its box."""
        image[self.box.to_slices()] |= 255 if self.mask is None else self.mask


@dataclass(frozen=True)
class SegmentationResult:
    """One segmented frame. Subclasses add what their sensor's associator needs."""

    image: Array
    """The whole frame at the working size: (h, w) uint8 gray or uint16 millimeters."""
    detections: Sequence[Detection] | None
    """None if the frame could not be segmented, which differs from an empty scene."""
