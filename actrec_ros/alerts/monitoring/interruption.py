"""Detects an interruption of one camera's states during which a visible person may have fallen."""

from __future__ import annotations

from dataclasses import dataclass

from actrec_ros.data import FULL_FRAME_TRACK_ID, NO_TRACK_ID, Monitoring, State
from actrec_ros.falls.track_history import CONFIG as HISTORY_CONFIG
from actrec_ros.falls.track_history import Timestamp


@dataclass(frozen=True)
class InterruptionConfig:
    max_up_age_s: float = 3.0  # Someone seen up this long before the gap may have been falling.
    min_check_s: float = 1.0  # Time for which they must be seen up again.


CONFIG = InterruptionConfig()


class InterruptionTracker:
    """A restarted node takes a few seconds, which is too short to count as a lost camera.

    Attributes:
        is_unchecked: Someone was up before an interruption, and nobody has been seen up since.
        is_unreported: The same, until the owner resets it on notifying the caregivers.
    """

    def __init__(self) -> None:
        self.is_unchecked = self.is_unreported = False
        self._last: Timestamp | None = None
        self._last_up: Timestamp | None = None
        self._posture = ""
        self._checked_s = 0.0

    def clear(self) -> None:
        self.is_unchecked = self.is_unreported = False

    def update(self, state: State, now: float) -> None:
        timestamp, monitoring = Timestamp(now, state.moment.stamp_ns), state.moment.monitoring
        last, self._last = self._last or timestamp, timestamp
        is_gap = monitoring == Monitoring.NO_FRAMES or not timestamp.is_contiguous_with(last)
        if is_gap and self._last_up:
            if last.compute_elapsed_s(self._last_up) <= CONFIG.max_up_age_s:
                self.is_unchecked = self.is_unreported = True
            self._last_up, self._checked_s = None, 0.0
        is_person = state.track.id not in (NO_TRACK_ID, FULL_FRAME_TRACK_ID) and state.track.seen
        if not is_person or monitoring not in (Monitoring.OK, Monitoring.CAMERA_MOVING):
            return
        if state.fall:  # It raises an incident of its own.
            self._last_up = None
        elif state.on_floor or state.posture == "lying":
            return
        elif not self.is_unchecked:
            self._last_up, self._posture = timestamp, state.posture
        elif state.posture == "upright" or state.posture == self._posture == "sitting":
            step_s = timestamp.compute_elapsed_s(last)
            self._checked_s += 0.0 if is_gap else min(step_s, HISTORY_CONFIG.max_state_gap_s)
            if self._checked_s >= CONFIG.min_check_s:
                self.clear()
