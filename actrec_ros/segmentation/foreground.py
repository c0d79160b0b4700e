"""The interface between the segmentation stage and each sensor's segmenter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from actrec_ros.data import Array, Frame
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.detection import SegmentationResult
from actrec_ros.segmentation.tracker import Associator, Tracker, TrackState
from actrec_ros.settings import Settings


class ForegroundSegmenter(Protocol):
    """Segments frames of one size and sensor. A new instance relearns the scene."""

    floor_mask: Array | None
    """Coarse (h, w) uint8 mask of the visible floor over the whole frame, for the overlay."""

    def create_associator(self) -> Associator[Any]:
        """Return the strategy with which the tracker matches this segmenter's results."""

    def segment_frame(self, frame: Frame, time: float, tracker: Tracker[Any]) -> SegmentationResult:
        """Find the foreground at `time` (seconds, non-decreasing).

        `tracker` holds the previous frame's tracks; those that camera motion voids are removed.
        """

    def update_background(self, tracker: Tracker[Any], expired: Sequence[TrackState[Any]]) -> None:
        """Learn from the last segmented frame, after `Tracker.update` has returned `expired`."""


SegmenterFactory = Callable[[Settings, CameraMonitor], ForegroundSegmenter]
