"""Detects a frame rate at which falls are missed."""

from __future__ import annotations

from collections import deque

MIN_FRAME_RATE_HZ = 2.8
"""3 Hz passes in spite of jitter. See benchmarks/camera_health.py."""
_RESTORED_FRAME_RATE_HZ = 2.95
_INTERVAL_COUNT = 12
_MIN_INTERVAL_COUNT = 3


class FrameRateMeter:
    def __init__(self) -> None:
        self.is_low = False
        self._intervals_s = deque[float](maxlen=_INTERVAL_COUNT)
        self._time: float | None = None

    def update(self, time: float) -> None:
        """Average the recent intervals except the longest, so that one stall is not a low rate."""
        if self._time is not None:
            self._intervals_s.append(time - self._time)
        self._time, intervals_s = time, self._intervals_s
        if len(intervals_s) >= _MIN_INTERVAL_COUNT:
            min_rate_hz = _RESTORED_FRAME_RATE_HZ if self.is_low else MIN_FRAME_RATE_HZ
            self.is_low = (sum(intervals_s) - max(intervals_s)) * min_rate_hz > len(intervals_s) - 1
