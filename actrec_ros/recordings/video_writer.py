"""Writing images to an MP4 file that browsers play: H.264 in 4:2:0, with its index at the front."""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from actrec_ros.data import Array

_TIME_BASE = Fraction(1, 90_000)


class VideoWriter:
    """Writes (h, w, 3) uint8 BGR images, all resized to the first, whose sides must be even."""

    def __init__(self, path: Path, fps: float) -> None:
        path.touch()  # Raises OSError now if the path is not writable.
        self._container = av.open(
            str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}
        )
        self._fps = Fraction(fps).limit_denominator(1001)
        self._stream: Any = None
        self._last_pts = -1

    def write(self, image: Array, time_s: float) -> None:
        stream = self._stream = self._stream or self._create_stream(image)
        codec = stream.codec_context
        if image.shape[:2] != (codec.height, codec.width):
            image = cv2.resize(image, (codec.width, codec.height))
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = self._last_pts = max(round(time_s / _TIME_BASE), self._last_pts + 1)
        frame.time_base = _TIME_BASE
        self._container.mux(stream.encode(frame))

    def close(self) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode(None))
        self._container.close()

    def _create_stream(self, image: Array) -> Any:
        options = {"preset": "ultrafast", "crf": "23"}
        stream: Any = self._container.add_stream("libx264", rate=self._fps, options=options)
        codec = stream.codec_context
        codec.height, codec.width = image.shape[:2]
        codec.pix_fmt, codec.time_base = "yuv420p", _TIME_BASE
        return stream
