"""The `ForegroundSegmenter` for color and grayscale cameras."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.color.association import (
    ColorAssociator,
    ColorResult,
    ColorTrack,
    ColorTracker,
)
from actrec_ros.segmentation.color.camera_motion import ColorMotionDetector, compensate_translation
from actrec_ros.segmentation.color.components import draw_masks, find_components
from actrec_ros.segmentation.color.static_people import StaticPeople
from actrec_ros.segmentation.detection import SegmentationResult
from actrec_ros.segmentation.image_ops import convert_to_gray, downscale_image
from actrec_ros.settings import Settings

_WORKING_PIXEL_COUNT = 160 * 120
_UPDATE_INTERVAL_S = 0.19
_MAX_UPDATE_STEP_S = 0.5
_CLOSING_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


class ColorSegmenter:
    floor_mask: Array | None = None

    def __init__(self, settings: Settings, monitor: CameraMonitor) -> None:
        self._monitor = monitor
        self._motion: ColorMotionDetector | None = None
        self._updated_at = 0.0
        self.static_people = StaticPeople()

    def create_associator(self) -> ColorAssociator:
        return ColorAssociator()

    def segment_frame(self, frame: Frame, time: float, tracker: ColorTracker) -> SegmentationResult:
        aspect_ratio = max(frame.image.shape[:2]) / min(frame.image.shape[:2])
        image = downscale_image(frame.image, round(math.sqrt(_WORKING_PIXEL_COUNT * aspect_ratio)))
        gray = convert_to_gray(image)
        if not self._monitor.check_color_visibility(gray):
            return SegmentationResult(gray, None)
        self._image = image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
        if self._motion is None:
            self._motion = self._monitor.motion_detector = ColorMotionDetector(image)

        background, background_mask = self._motion.background, self._mask_out(tracker.tracks)
        self._motion.people_mask = draw_masks((t.detection for t in tracker.tracks), gray.shape)
        aligned = self._motion.align_image(image, background_mask, time, frame.robot_moving)
        if self._motion.background is not background:
            tracker.remove_tracks(lambda track: not (track.is_person and track.is_visible))
            people = [track.detection for track in tracker.tracks]
            self.static_people.clear_people()
            self.static_people.replace_people(people, self._motion.background.gray)
        if aligned is None:
            return SegmentationResult(gray, None)
        log_image, log_gray = aligned
        masks = background.subtract_background(log_image, log_gray, time)
        foreground = self.static_people.add_to_foreground(masks.foreground, log_gray)
        foreground = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, _CLOSING_KERNEL)
        gray = compensate_translation(gray, self._motion.shift)
        self._result = ColorResult(gray, find_components(foreground), log_image, log_gray, masks)
        return self._result

    def update_background(self, tracker: ColorTracker, expired: Sequence[ColorTrack]) -> None:
        elapsed_s = tracker.time - self._updated_at
        if elapsed_s < _UPDATE_INTERVAL_S or self._motion is None:
            return
        self._updated_at = tracker.time
        # Motion within a track that never translates, such as a screen, is dynamic background.
        translated = (track for track in tracker.tracks if track.model.has_translated)
        self._motion.background.update_model(
            self._result.log_image,
            self._mask_out(tracker.tracks),
            self._result.masks.motion & self._mask_out(translated),
            min(elapsed_s, _MAX_UPDATE_STEP_S),
        )
        if self._motion.view_changed:
            self._motion.check_initial_view(self._image)

    def _mask_out(self, tracks: Iterable[ColorTrack]) -> Array:
        """Return an (h, w) uint8 mask that is 0 around `tracks` and 255 elsewhere."""
        mask = np.full(self._image.shape[:2], 255, np.uint8)
        for track in tracks:
            mask[track.detection.box.to_slices(margin=2)] = 0
        return mask
