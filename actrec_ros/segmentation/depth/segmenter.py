"""The `ForegroundSegmenter` for depth cameras."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.depth.association import DepthAssociator
from actrec_ros.segmentation.depth.calibration import CalibrationMonitor
from actrec_ros.segmentation.depth.camera import DepthCamera
from actrec_ros.segmentation.depth.presegmented import (
    MAX_VALID_FRACTION,
    PresegmentedDepthSegmenter,
    is_presegmented,
)
from actrec_ros.segmentation.depth.scene import SceneSegmenter
from actrec_ros.segmentation.depth.track_model import DepthTrack, DepthTracker
from actrec_ros.segmentation.detection import SegmentationResult
from actrec_ros.settings import Settings

_log = logging.getLogger(__name__)
_PRESEGMENTED_LOST_TIMEOUT_S = 1.5


class DepthSegmenter:
    """Filters each frame, and delegates to the method for full scenes or presegmented depth."""

    def __init__(self, settings: Settings, monitor: CameraMonitor) -> None:
        self.floor_mask: Array | None = None
        self._settings, self._monitor = settings, monitor
        self._camera: DepthCamera | None = None
        self._method: SceneSegmenter | PresegmentedDepthSegmenter | None = None
        self._input_mode = settings.segmentation.input_mode
        self._calibration = CalibrationMonitor(settings)

    def create_associator(self) -> DepthAssociator:
        return DepthAssociator()

    def segment_frame(self, frame: Frame, time: float, tracker: DepthTracker) -> SegmentationResult:
        if self._camera is None or not self._camera.matches_intrinsics(frame):
            self._camera, self._method = DepthCamera(frame, self._settings), None
        image = self._camera.convert_image(frame.image)
        depth = self._camera.filter_depth(image)
        valid_fraction = np.count_nonzero(depth > 0) / depth.size
        if self._settings.segmentation.input_mode == "auto" and self._input_mode != "scene":
            self._infer_input_mode(frame, depth, valid_fraction, tracker)
        is_presegmented_input = self._input_mode == "presegmented"
        if not self._monitor.check_depth_visibility(valid_fraction, is_presegmented_input):
            if is_presegmented_input:  # Everybody has left, or the sensor has lost them.
                cutoff_time = time - _PRESEGMENTED_LOST_TIMEOUT_S
                tracker.remove_tracks(lambda track: track.observed_at < cutoff_time)
            tracker.restart_lost_timeouts(time)
            return SegmentationResult(image, None)
        if self._method is None and is_presegmented_input:
            self._method = PresegmentedDepthSegmenter(self._camera, depth)
        elif self._method is None:
            self._input_mode = "scene"
            self._method = SceneSegmenter(self._camera, depth, self._calibration)
            self._monitor.motion_detector = self._method.motion_detector
        result = self._method.segment_depth(image, depth, time, tracker, frame.robot_moving)
        if not is_presegmented_input:
            self._calibration.check_range(image, time)
            self._calibration.check_rotation(result.frame.floor)
            self._monitor.segmenter_status = self._calibration.status
        return result

    def update_background(self, tracker: DepthTracker, expired: Sequence[DepthTrack]) -> None:
        """Also completes each track's detection with its mask, position and extent."""
        assert self._method is not None
        if isinstance(self._method, SceneSegmenter):
            self._method.update_background(tracker, expired)
        self._method.measure_tracks(tracker.tracks)
        self.floor_mask = self._method.floor_mask

    def _infer_input_mode(
        self, frame: Frame, depth: Array, valid_fraction: float, tracker: DepthTracker
    ) -> None:
        """Only a recording is inferred to be presegmented, and only until it shows a room."""
        is_live = frame.arrival_ns is not None and not frame.is_replay
        if is_live or valid_fraction > MAX_VALID_FRACTION:
            self._input_mode, self._method = "scene", None
            tracker.tracks.clear()
        elif self._input_mode == "auto" and is_presegmented(depth):
            self._input_mode = "presegmented"
            _log.warning(
                "The depth background is zero, so everything else is taken to be a person. "
                "If this is a room, set segmentation.input_mode to scene."
            )
