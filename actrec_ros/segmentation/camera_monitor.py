"""Decides whether a fall could be seen, by combining the checks in `health`."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable
from typing import Protocol

from actrec_ros.data import Array, Frame, FrameInfo, Monitoring, Sensor, Track
from actrec_ros.segmentation.health.frame_rate import FrameRateMeter
from actrec_ros.segmentation.health.freeze import FreezeDetector
from actrec_ros.segmentation.health.occlusion import OcclusionDetector
from actrec_ros.segmentation.health.orientation import OrientationEstimator
from actrec_ros.segmentation.health.visibility import Obstruction, detect_streaks, find_obstruction
from actrec_ros.segmentation.timestamps import SanitizedTime, TimestampSanitizer

_log = logging.getLogger(__name__)

STATUS_DESCRIPTIONS = {
    Monitoring.CANNOT_SEE: "no visibility: the room is dark, or the lens is covered",
    Monitoring.CAMERA_MOVING: "the camera is moving",
    Monitoring.NO_FRAMES: "no frames arrive",
    Monitoring.FROZEN: "the camera repeats the same image: restart it or its driver",
    Monitoring.LOW_FRAME_RATE: "under 3 frames a second: check the camera's rate and the CPU load",
    Monitoring.WRONG_ROTATION: "the image is not upright: set segmentation.rotation_deg",
    Monitoring.WRONG_DEPTH_SCALE: "the depths are implausible: set depth.unit_m",
}
_MIN_VALID_DEPTH_FRACTION = 0.1  # Below it, a depth camera is covered or saturated.
_LOG_INTERVAL_S = 60.0  # Per message, since a fault may come and go with every frame.


class MotionDetector(Protocol):
    is_moving: bool
    view_changed: bool
    """The camera no longer points where it did at first."""


class CameraMonitor:
    """Call `start_frame`, let the segmenter submit its working image, then `get_frame_info`."""

    def __init__(self) -> None:
        self._timestamps = TimestampSanitizer()
        self._frame_rate, self._freeze = FrameRateMeter(), FreezeDetector()
        self._format: tuple[Sensor, tuple[int, ...]] | None = None
        self._time = 0.0
        self._message = ""
        self._logged_at: dict[str, float] = {}
        self.reset_view()

    def reset_view(self) -> None:
        """Discard what the previous segmenter submitted."""
        self.motion_detector: MotionDetector | None = None
        """Set by the segmenter, because motion is measured against its background model."""
        self.has_visibility = True
        self.segmenter_status = Monitoring.OK
        """A fault that only the segmenter can detect, such as an implausible depth scale."""
        self._is_color_scene = False
        self._obstruction: Obstruction | None = None
        self._occlusion, self._orientation = OcclusionDetector(), OrientationEstimator()

    def start_frame(self, frame: Frame) -> SanitizedTime:
        """Return the frame's time. A new sensor or image size restarts the stream."""
        self._time, restarted = self._timestamps.advance_time(frame)
        size = frame.image.shape[1::-1]
        if self._format not in (None, (frame.sensor, size)):
            _log.warning("The image is now %d×%d: resetting the background model.", *size)
            restarted = True
        self._format = frame.sensor, size
        self._frame_rate.update(self._time)
        return SanitizedTime(self._time, restarted)

    def check_color_visibility(self, gray: Array) -> bool:
        """Update and return `has_visibility` for an (h, w) uint8 image of about 160×120."""
        obstruction = find_obstruction(gray, was_obstructed=not self.has_visibility)
        if obstruction is None and detect_streaks(gray):
            obstruction = Obstruction.STREAKS
        if obstruction is None and self._occlusion.detect_occlusion(gray, self._time):
            obstruction = Obstruction.PARTIAL
        self._obstruction, self._is_color_scene = obstruction, True
        self.has_visibility = obstruction is None
        return self.has_visibility

    def check_depth_visibility(self, valid_fraction: float, is_presegmented: bool) -> bool:
        """Update and return `has_visibility`, given the fraction of pixels that have a depth."""
        self.has_visibility = valid_fraction > (0 if is_presegmented else _MIN_VALID_DEPTH_FRACTION)
        return self.has_visibility

    def check_orientation(self, tracks: Iterable[Track], shorter_side_px: int) -> None:
        """Submit the current tracks, and the length of the shorter side of their frame."""
        if self._is_color_scene:
            self._orientation.update(tracks, shorter_side_px, self._time)

    def get_frame_info(self, frame: Frame, frozen_after_s: float) -> FrameInfo:
        self._freeze.update(frame.image, self._time, frozen_after_s, self._is_color_scene)
        status, motion = self._get_status(), self.motion_detector
        self._log_status(status)
        size = frame.image.shape[1], frame.image.shape[0]
        view_changed = motion is not None and motion.view_changed
        return FrameInfo(
            frame.stamp_ns, self._time, frame.sensor, size, status, view_changed, frame.is_replay
        )

    def _get_status(self) -> Monitoring:
        # Darkness comes first, because cameras lower their rate and repeat black images in it.
        if self._obstruction is Obstruction.DARK:
            return Monitoring.CANNOT_SEE
        if self._freeze.is_frozen and self._obstruction is Obstruction.BLANK:
            return Monitoring.FROZEN  # A "no signal" card.
        if self._frame_rate.is_low and not self._freeze.is_frozen:
            return Monitoring.LOW_FRAME_RATE
        if not self.has_visibility:
            return Monitoring.CANNOT_SEE
        if self._freeze.is_frozen:
            return Monitoring.FROZEN
        if self.segmenter_status != Monitoring.OK:
            return self.segmenter_status
        if self.motion_detector is not None and self.motion_detector.is_moving:
            return Monitoring.CAMERA_MOVING
        return Monitoring.WRONG_ROTATION if self._orientation.is_sideways else Monitoring.OK

    def _log_status(self, status: Monitoring) -> None:
        message = ""
        if status == Monitoring.CANNOT_SEE and self._obstruction:
            message = self._obstruction.value
        elif status not in (Monitoring.OK, Monitoring.CAMERA_MOVING):
            message = STATUS_DESCRIPTIONS[status]
        is_due = self._time - self._logged_at.get(message, -math.inf) >= _LOG_INTERVAL_S
        if message and message != self._message and is_due:
            self._logged_at[message] = self._time
            _log.warning("Not monitoring: %s.", message)
        self._message = message
