"""Connected components of a foreground mask, and operations on groups of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox
from actrec_ros.segmentation.detection import Detection

_MIN_BOX_AREA_FRACTION = 0.0006
_MAX_COMPONENT_COUNT = 64
_MAX_GROUP_GAP_FRACTION = 0.3  # Of the group's longer side.


@dataclass(frozen=True, eq=False, kw_only=True)
class Component(Detection):
    mask: Array
    area: int

    def count_overlap(self, mask: Array) -> int:
        """Count the pixels shared with an (h, w) uint8 mask of the whole image."""
        return cv2.countNonZero(self.mask & mask[self.box.to_slices()])


def find_components(mask: Array, origin: tuple[int, int] = (0, 0)) -> list[Component]:
    """Return hole-filled components, largest first, of a uint8 mask placed at `origin` (x, y)."""
    components = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        if width * height >= _MIN_BOX_AREA_FRACTION * mask.size:
            filled = np.zeros((height, width), np.uint8)
            cv2.drawContours(filled, [contour], 0, (255,), cv2.FILLED, offset=(-x, -y))
            box = BoundingBox(x + origin[0], y + origin[1], width, height)
            components.append(Component(box, mask=filled, area=cv2.countNonZero(filled)))
    return sorted(components, key=lambda component: -component.area)[:_MAX_COMPONENT_COUNT]


def extract_group(seed: Component, others: list[Component], min_size_px: int) -> list[Component]:
    """Remove from `others` all that chain to `seed`, since camouflage fragments a body."""
    group, box = [seed], seed.box
    while True:
        max_gap_px = _MAX_GROUP_GAP_FRACTION * max(min_size_px, box.width, box.height)
        neighbors = [other for other in others if other.box.compute_distance(box) <= max_gap_px]
        if not neighbors:
            return group
        group += neighbors
        others[:] = [other for other in others if other not in neighbors]
        box = reduce(BoundingBox.compute_union, (other.box for other in neighbors), box)


def draw_masks(detections: Iterable[Detection], shape: tuple[int, ...]) -> Array:
    """Return the union of `detections` as a uint8 mask of `shape`."""
    mask = np.zeros(shape, np.uint8)
    for detection in detections:
        detection.draw_mask(mask)
    return mask


def merge_detections(detections: Iterable[Detection], shape: tuple[int, ...]) -> Detection:
    mask = draw_masks(detections, shape)
    box = BoundingBox(*cv2.boundingRect(mask))
    return Detection(box, mask[box.to_slices()])
