"""Converts a camera's timestamps, however faulty, to a monotonic time."""

from __future__ import annotations

import logging
from typing import NamedTuple

from actrec_ros.data import Frame

_log = logging.getLogger(__name__)

_DEFAULT_PERIOD_S = 1 / 15
_MAX_BACKWARD_JUMP_S = 1.0  # A larger jump is a replay restarting; a smaller one is driver jitter.
_MAX_FORWARD_JUMP_S = 60.0  # After a longer gap the background model is invalid.
_REPEAT_WARNING_COUNT = 3


class SanitizedTime(NamedTuple):
    time: float
    """Seconds since the first frame."""
    restarted: bool
    """The stream is discontinuous, so the scene must be relearned."""


class TimestampSanitizer:
    def __init__(self) -> None:
        self._time = 0.0
        self._period_s = _DEFAULT_PERIOD_S
        self._previous_frame: Frame | None = None
        self._anchor = 0.0, 0
        self._repeat_count = 0

    def advance_time(self, frame: Frame) -> SanitizedTime:
        previous, self._previous_frame = self._previous_frame, frame
        if previous is None:
            return self._set_anchor(frame, 0.0)
        if frame.stamp_ns == previous.stamp_ns:
            return self._set_anchor(frame, self._time + self._get_arrival_gap_s(previous, frame))
        self._repeat_count = 0
        anchor_time, anchor_stamp_ns = self._anchor
        elapsed_s = (frame.stamp_ns - anchor_stamp_ns) / 1e9
        if not -_MAX_BACKWARD_JUMP_S <= elapsed_s <= _MAX_FORWARD_JUMP_S:
            _log.info("Timestamps jumped by %.1f s: resetting the background model.", elapsed_s)
            return self._set_anchor(frame, self._time + self._period_s, restarted=True)
        if elapsed_s <= 0:
            self._time += self._period_s
            return SanitizedTime(self._time, False)
        time = max(round(anchor_time + elapsed_s, 9), self._time)
        if time > self._time:
            self._period_s = min(time - self._time, 2 * self._period_s)
        return self._set_anchor(frame, time)

    def _set_anchor(self, frame: Frame, time: float, restarted: bool = False) -> SanitizedTime:
        self._time = time
        self._anchor = time, frame.stamp_ns
        return SanitizedTime(time, restarted)

    def _get_arrival_gap_s(self, previous: Frame, frame: Frame) -> float:
        self._repeat_count += 1
        if self._repeat_count == _REPEAT_WARNING_COUNT:
            _log.warning("The camera's stamps do not advance: using arrival time instead.")
        if frame.arrival_ns is None or previous.arrival_ns is None:
            return self._period_s
        return max(frame.arrival_ns - previous.arrival_ns, 0) / 1e9
