"""Input that needs no background subtraction: binary masks, and the full frame as one track."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import (
    FULL_FRAME_TRACK_ID,
    Array,
    BoundingBox,
    Frame,
    Monitoring,
    PersonCrop,
    Track,
)
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.detection import Detection, SegmentationResult
from actrec_ros.segmentation.image_ops import convert_to_gray, downscale_image, threshold_image
from actrec_ros.segmentation.tracker import (
    Associator,
    Tracker,
    TrackProposal,
    TrackState,
    TrackTimeouts,
    make_inclusive,
)
from actrec_ros.settings import Settings

_MAX_SIDE_PX = 320


@dataclass(frozen=True)
class MaskThresholds:
    min_black_fraction: float = 0.5
    min_white_fraction: float = 0.002
    max_gray_to_white_ratio: float = 0.6  # Allows for a video codec's ringing.
    min_height_fraction: float = 0.15
    min_aspect_ratio: float = 1.15  # Height to width.
    min_changed_fraction: float = 0.15
    max_unchanged_s: float = 1.0


_THRESHOLDS = MaskThresholds()


def is_binary_mask(image: Array, allow_empty: bool = False) -> bool:
    """Whether `image` is a white shape on black, or with `allow_empty` also all black."""
    stride = max(image.shape[0] // 64, 1)
    sample = image[::stride, ::stride]
    black, white = np.mean(sample < 4), np.mean(sample > 240)
    return bool(
        black > _THRESHOLDS.min_black_fraction
        and 1 - white - np.mean(sample < 32) <= _THRESHOLDS.max_gray_to_white_ratio * white
        and (allow_empty or (white > _THRESHOLDS.min_white_fraction and _is_tall(sample)))
    )


def _is_tall(sample: Array) -> bool:
    """Whether a white region is taller than a line of text, and not round like a lamp."""
    mask = threshold_image(convert_to_gray(np.ascontiguousarray(sample)), 127)
    stats = cv2.connectedComponentsWithStats(mask)[2][1:]
    widths, heights = stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]
    is_tall = heights >= _THRESHOLDS.min_height_fraction * len(sample)
    return bool(np.any(is_tall & (heights > _THRESHOLDS.min_aspect_ratio * widths)))


class MaskAssociator(Associator[None]):
    """The only detection continues the only track, which ends with the first empty frame."""

    def create_model(self, detection: Detection, time: float) -> None:
        return None

    def associate_detections(
        self, tracker: Tracker[None], result: SegmentationResult
    ) -> list[TrackProposal]:
        detections = result.detections or []
        for track, detection in zip(tracker.tracks, detections, strict=False):
            tracker.update_track(track, detection)
        return [(detection, 0.0) for detection in detections[len(tracker.tracks) :]]

    def get_timeouts(self, track: TrackState[None]) -> TrackTimeouts:
        return TrackTimeouts(lost_s=make_inclusive(0))


class MaskSegmenter:
    """A `ForegroundSegmenter` for one person's silhouette, as data sets provide it."""

    floor_mask: Array | None = None

    def __init__(self, settings: Settings, monitor: CameraMonitor) -> None:
        self._monitor = monitor
        self._is_verified = settings.segmentation.input_mode != "auto"
        self._first: tuple[Array, float] | None = None

    def create_associator(self) -> MaskAssociator:
        return MaskAssociator()

    def segment_frame(
        self, frame: Frame, time: float, tracker: Tracker[None]
    ) -> SegmentationResult:
        gray = convert_to_gray(downscale_image(frame.image, _MAX_SIDE_PX))
        mask = threshold_image(gray, 127)
        if not self._is_verified:
            self._verify_motion(mask, time)
        box = BoundingBox(*cv2.boundingRect(mask))
        return SegmentationResult(gray, [Detection(box, mask[box.to_slices()])] if box.area else [])

    def update_background(
        self, tracker: Tracker[None], expired: Sequence[TrackState[None]]
    ) -> None:
        """Masks have no background model."""

    def _verify_motion(self, mask: Array, time: float) -> None:
        """A white shape that has never changed is a window or a display in a dark room."""
        first, start = self._first = self._first or (mask, time)
        min_area = _THRESHOLDS.min_changed_fraction * cv2.countNonZero(first)
        self._is_verified = cv2.countNonZero(mask ^ first) > min_area
        is_dark = not self._is_verified and time - start > _THRESHOLDS.max_unchanged_s
        self._monitor.segmenter_status = Monitoring.CANNOT_SEE if is_dark else Monitoring.OK


def create_full_frame_crop(image: Array) -> PersonCrop:
    """Return the whole image as one track, for features that need no silhouette."""
    gray = convert_to_gray(downscale_image(image, _MAX_SIDE_PX))
    box = BoundingBox(0, 0, image.shape[1], image.shape[0])
    mask = np.full(gray.shape, 255, np.uint8)
    return PersonCrop(Track(FULL_FRAME_TRACK_ID, box), gray.copy(), mask, box)
