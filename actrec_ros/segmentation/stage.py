"""The segmentation stage: converts each frame to one crop per tracked person."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from actrec_ros.data import (
    Array,
    BoundingBox,
    DetectorStatus,
    Frame,
    PersonCrop,
    Scene,
    Track,
    check_image_size,
)
from actrec_ros.errors import ImageError
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.color.cascade import DetectorCascade
from actrec_ros.segmentation.color.segmenter import ColorSegmenter
from actrec_ros.segmentation.detector.base import PersonDetector
from actrec_ros.segmentation.detector.builtin import BuiltinDetector
from actrec_ros.segmentation.foreground import ForegroundSegmenter, SegmenterFactory
from actrec_ros.segmentation.passthrough import create_full_frame_crop
from actrec_ros.segmentation.registry import SegmenterSelector
from actrec_ros.segmentation.rotation import rotate_frame, rotate_point
from actrec_ros.segmentation.tracker import Tracker, TrackState
from actrec_ros.settings import Settings

_CROP_MARGIN_FRACTION = 0.25  # On each side, of the longer side of the person's box.
_MIN_CROP_SIDE_FRACTION = 140 / 320  # Of the frame's longer side: Mandal's (2016) fixed crop.


class Segmenter:
    """Chains `CameraMonitor`, a `ForegroundSegmenter` and `Tracker`.

    `find_people=False` yields only the full-frame track, and therefore no falls.
    `create_segmenter` replaces the default, which the registry selects from the frames.
    `detector` replaces the built-in person detector, which serves colour cameras.
    """

    _segmenter: ForegroundSegmenter
    _tracker: Tracker[Any]

    def __init__(
        self,
        settings: Settings,
        find_people: bool = True,
        create_segmenter: SegmenterFactory | None = None,
        detector: PersonDetector | None = None,
    ) -> None:
        self.settings = settings
        self._find_people = find_people
        self._injected_factory = create_segmenter
        if detector is None and settings.detector.source == "builtin":
            detector = BuiltinDetector(settings.detector)
        self._detector = detector
        self._track_ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Discard the background model and all tracks. Track IDs are never reused."""
        self.floor_mask: Array | None = None
        """See `ForegroundSegmenter.floor_mask`."""
        self._monitor = CameraMonitor()
        self._factory: SegmenterFactory | None = None
        self._cascade: DetectorCascade | None = None
        self._crops: dict[int, PersonCrop] = {}

    def process(self, frame: Frame) -> Scene:
        """Return the tracks that ended with this frame, then the live ones."""
        _validate_image(frame.image)
        frame = rotate_frame(frame, self.settings.segmentation.rotation_deg)
        time, restarted = self._monitor.start_frame(frame)
        previous_crops = self._crops
        if self._find_people:
            self._prepare_segmenter(frame, restarted)
            self._crops = self._track_people(frame, time)
            tracks = (crop.track for crop in self._crops.values())
            self._monitor.check_orientation(tracks, min(frame.image.shape[:2]))
        people = [_mark_ended(crop) for i, crop in previous_crops.items() if i not in self._crops]
        people += self._crops.values()
        settings = self.settings.segmentation
        if settings.whole_frame:
            full_frame = create_full_frame_crop(frame.image)
            people.append(_mark_ended(full_frame) if restarted else full_frame)
        info = self._monitor.get_frame_info(frame, settings.frozen_after_s)
        if self._cascade:
            info = self._cascade.update_frame_info(info)
        elif self._factory is ColorSegmenter:
            info = replace(info, detector=DetectorStatus.DISABLED)
        return Scene(info, tuple(people))

    def _prepare_segmenter(self, frame: Frame, restarted: bool) -> None:
        current = None if restarted else self._factory
        if restarted or current is None:
            self._selector = SegmenterSelector(self.settings.segmentation.input_mode)
        self._factory = self._injected_factory or self._selector.select_segmenter(frame)
        if self._factory is not current:
            self._monitor.reset_view()
            self._segmenter = self._factory(self.settings, self._monitor)
            self._cascade = None
            if self._detector and isinstance(self._segmenter, ColorSegmenter):
                self._cascade = DetectorCascade(self._detector, self._segmenter.static_people)
            max_people = self.settings.segmentation.max_people
            self._tracker = Tracker(
                self._segmenter.create_associator(), max_people, self._track_ids
            )

    def _track_people(self, frame: Frame, time: float) -> dict[int, PersonCrop]:
        if self._cascade and self._cascade.is_camera_unsettled(time):
            frame = replace(frame, robot_moving=True)
        result = self._segmenter.segment_frame(frame, time, self._tracker)
        expired = self._tracker.update(result, time)
        if self._cascade and self._monitor.has_visibility:
            self._cascade.process_frame(frame, result, self._tracker)
        self.floor_mask = None
        if result.detections is not None:
            self._segmenter.update_background(self._tracker, expired)
            self.floor_mask = (self._cascade or self._segmenter).floor_mask
        tracks = self._tracker.report_tracks()
        rotation_deg = self.settings.segmentation.rotation_deg
        return {t.track_id: _crop_person(t, result.image, frame, rotation_deg) for t in tracks}


def _validate_image(image: Array) -> None:
    is_color = image.dtype == np.uint8 and image.shape[2:] in ((), (3,))
    if image.ndim < 2 or not (is_color or (image.dtype == np.uint16 and image.ndim == 2)):
        raise ImageError(
            f"unsupported image of shape {image.shape} and dtype {image.dtype}: "
            "expected uint8 BGR or grayscale, or uint16 depth in millimeters"
        )
    check_image_size(image.shape[1], image.shape[0])


def _mark_ended(crop: PersonCrop) -> PersonCrop:
    return replace(crop, track=replace(crop.track, seen=False, ended=True))


def _crop_person(
    state: TrackState[Any], image: Array, frame: Frame, rotation_deg: int
) -> PersonCrop:
    """Crop the working `image` around a track, and scale its boxes to pixels of `frame`."""
    detection = state.detection
    x, y, width, height = detection.box
    margin = _CROP_MARGIN_FRACTION * max(width, height)
    min_side = _MIN_CROP_SIDE_FRACTION * max(image.shape)
    margin_x, margin_y = (round(max(margin, (min_side - side) / 2)) for side in (width, height))
    left, top = max(x - margin_x, 0), max(y - margin_y, 0)
    crop = image[top : y + height + margin_y, left : x + width + margin_x].copy()
    mask = np.zeros(crop.shape, np.uint8)
    box_slices = BoundingBox(x - left, y - top, width, height).to_slices()
    mask[box_slices] = 255 if detection.mask is None else detection.mask

    scale_x, scale_y = frame.image.shape[1] / image.shape[1], frame.image.shape[0] / image.shape[0]
    box = BoundingBox(*map(round, (x * scale_x, y * scale_y, width * scale_x, height * scale_y)))
    crop_box = left * scale_x, top * scale_y, crop.shape[1] * scale_x, crop.shape[0] * scale_y
    position = detection.position and rotate_point(detection.position, -rotation_deg)
    track = Track(
        state.track_id,
        box,
        position,
        detection.extent,
        state.is_visible,
        appearance=state.appearance,
    )
    return PersonCrop(track, crop, mask, crop_box)
