"""Selects the default `ForegroundSegmenter` for a stream."""

from __future__ import annotations

import logging
from collections.abc import Callable

from actrec_ros.data import Frame, Sensor
from actrec_ros.segmentation.color.segmenter import ColorSegmenter
from actrec_ros.segmentation.depth.segmenter import DepthSegmenter
from actrec_ros.segmentation.foreground import SegmenterFactory
from actrec_ros.segmentation.passthrough import MaskSegmenter, is_binary_mask

_log = logging.getLogger(__name__)

SEGMENTERS: dict[SegmenterFactory, Callable[[Frame], bool]] = {
    DepthSegmenter: lambda frame: frame.sensor is Sensor.DEPTH,
    MaskSegmenter: lambda frame: is_binary_mask(frame.image),
    ColorSegmenter: lambda frame: True,
}
"""Each segmenter with a predicate for the frames that it accepts. The first match is used."""


class SegmenterSelector:
    """Applies `segmentation.input_mode` to one stream. A camera never becomes mask input."""

    def __init__(self, input_mode: str) -> None:
        self._input_mode = input_mode
        self._factory: SegmenterFactory | None = None
        self._has_warned = False

    def select_segmenter(self, frame: Frame) -> SegmenterFactory:
        if frame.sensor is Sensor.COLOR and self._input_mode != "auto":
            is_mask = self._input_mode == "presegmented"
            self._check_mode(frame, is_mask)
            return MaskSegmenter if is_mask else ColorSegmenter
        if self._factory is MaskSegmenter and not is_binary_mask(frame.image, allow_empty=True):
            self._factory = ColorSegmenter
        if self._factory is not None:
            return self._factory
        factory = next(factory for factory, accepts in SEGMENTERS.items() if accepts(frame))
        if factory is MaskSegmenter:
            _log.warning(
                "The input looks like white silhouettes on black, and is used as masks. "
                "If it is a camera in the dark, set segmentation.input_mode to scene."
            )
        # A black frame, or one with only a small white region, may come
        # from either a camera or a mask video.
        if factory is not ColorSegmenter or not is_binary_mask(frame.image, allow_empty=True):
            self._factory = factory
        return factory

    def _check_mode(self, frame: Frame, is_mask: bool) -> None:
        if is_mask and not self._has_warned and not is_binary_mask(frame.image, allow_empty=True):
            self._has_warned = True
            _log.warning(
                "segmentation.input_mode is presegmented, but the image is not a white silhouette "
                "on black: set it to scene."
            )
