"""Depth segmentation results, and their conversion to pixels of the working image and meters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox, Extent
from actrec_ros.segmentation.depth.background import DepthBackgroundModel
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.detection import Detection, SegmentationResult


@dataclass(frozen=True, eq=False, kw_only=True)
class BlobDetection(Detection):
    blob: Blob
    is_isolated: bool = True
    """False if the blob was split from another person's."""


@dataclass(frozen=True)
class DepthResult(SegmentationResult):
    detections: Sequence[BlobDetection]
    frame: DepthFrame
    background: DepthBackgroundModel | None = None
    person_blobs: Sequence[Blob] = ()
    """Without a `background`, the blobs that may start a track after `confirmation_delay_s`."""
    confirmation_delay_s: float = 0.0
    is_single_person: bool = False
    """The only detection is known to continue the only track."""
    unmatched_blobs: list[Blob] = field(default_factory=list)
    """Filled in by the associator, so that the background model does not learn moving ones."""


def create_detection(blob: Blob, frame: DepthFrame, is_isolated: bool = True) -> BlobDetection:
    """Wrap `blob` with its box. Only reported tracks need `measure_blob`, which costs more."""
    grid_box = cv2.boundingRect(frame.create_mask([blob]).view(np.uint8))
    box = BoundingBox(*(frame.camera.grid_stride * value for value in grid_box))
    return BlobDetection(box, blob=blob, is_isolated=is_isolated)


def measure_blob(blob: Blob, frame: DepthFrame, support_height: float = 0.0) -> BlobDetection:
    """Wrap `blob` with its box, mask, position and extent. `support_height` is in body heights."""
    grid_box, mask = crop_mask(frame.create_mask([blob]))
    box = BoundingBox(*(frame.camera.grid_stride * value for value in grid_box))
    mask = cv2.resize(mask, box[2:], interpolation=cv2.INTER_NEAREST)
    scale = frame.camera.subject_height_m
    x, y, z = (frame.floor.transform_to_camera(blob.centroid) * scale).tolist()
    extent = Extent(
        *(size * scale for size in (*blob.heights[::-1], *blob.footprint, support_height))
    )
    return BlobDetection(box, mask, position=(x, y, z), extent=extent, blob=blob)


def crop_mask(mask: Array) -> tuple[BoundingBox, Array]:
    """Return the bounding box of an (h, w) bool mask, and its content as uint8 0 and 255."""
    box = BoundingBox(*cv2.boundingRect(mask.view(np.uint8)))
    return box, mask[box.to_slices()] * np.uint8(255)
