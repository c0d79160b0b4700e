"""Time on the floor (long lies) and time upright (recoveries), from one track's states alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from actrec_ros.data import UNKNOWN, BoundingBox, Monitoring, State


@dataclass(frozen=True)
class TrackHistoryConfig:
    max_state_gap_s: float = 1.5  # After a longer gap, a restarted node may have reused the id.
    max_floor_gap_s: float = 10.0  # A floor interval bridges shorter dropouts and id changes.
    min_upright_s: float = 2.0  # Ends a long lie. For a fall, the classifier has already waited.
    max_distance_ratio: float = 0.25  # Between boxes of one person, per longest box side.
    first_sight_s: float = 5.0  # `on_floor` needs up to this long to settle on a new track.
    max_first_sight_up_s: float = 1.0  # A track that is up for longer was not found down.
    min_found_fraction: float = 0.7  # Of the floor interval, for which the person is seen down.
    passing_found_after_s: float = 1.5  # A moving camera gets no longer view.
    min_sweep_ratio: float = 0.3  # Box displacement, per longest side, that implies camera motion.
    max_sweep_aspect_change: float = 1.5


CONFIG = TrackHistoryConfig()


class Timestamp(NamedTuple):
    now: float  # Receipt time on the steady clock, in seconds.
    stamp_ns: int  # The camera's stamp.

    def compute_elapsed_s(self, earlier: Timestamp) -> float:
        """Use the clock that advanced more: stamps may stall, and states may arrive in a burst."""
        return max(self.now - earlier.now, (self.stamp_ns - earlier.stamp_ns) / 1e9)

    def is_contiguous_with(self, earlier: Timestamp) -> bool:
        gap_s = abs(self.stamp_ns - earlier.stamp_ns) / 1e9 or self.now - earlier.now
        return gap_s <= CONFIG.max_state_gap_s

    def to_steady_time(self, stamp_ns: int) -> float:
        """Convert another stamp of the same camera to the steady clock."""
        return self.now + (stamp_ns - self.stamp_ns) / 1e9


@dataclass
class FloorInterval:
    start: Timestamp
    end: Timestamp
    box: BoundingBox
    is_reported: bool = False
    is_found: bool = False  # The person was already down when first seen.
    is_passing: bool = False  # The camera moved during the interval.
    seen_s: float = 0.0
    first_box: BoundingBox | None = None

    def is_due(self, long_lie_after_s: float, found_after_s: float) -> bool:
        """Return whether the interval warrants an incident."""
        duration_s = self.end.compute_elapsed_s(self.start)
        if self.is_passing:
            found_after_s = min(found_after_s, CONFIG.passing_found_after_s)
        min_seen_s = max(found_after_s, CONFIG.min_found_fraction * duration_s)
        return duration_s >= long_lie_after_s or (self.is_found and self.seen_s >= min_seen_s)

    def is_resumable(self, now: float) -> bool:
        return not self.is_reported and now - self.end.now < CONFIG.max_floor_gap_s


@dataclass(eq=False)
class TrackHistory:
    """One track, for as long as its states are contiguous."""

    state: State
    timestamp: Timestamp  # Of `state`.
    floor_interval: FloorInterval | None = None
    upright_since: Timestamp | None = None
    still_view_s: float = 0.0  # The track's age, without the time for which the camera moved.
    up_s: float = 0.0  # Total time seen on their feet.
    _down_step_s: float = 0.0  # Since the previous state, if both are observations on the floor.

    def add_state(self, state: State, timestamp: Timestamp) -> None:
        step_s = min(timestamp.compute_elapsed_s(self.timestamp), CONFIG.max_state_gap_s)
        is_down = all(each.on_floor and _is_observed(each) for each in (self.state, state))
        self._down_step_s = step_s if is_down else 0.0
        # An approaching camera may see someone for long before it sees the floor under them.
        if state.moment.monitoring != Monitoring.CAMERA_MOVING:
            self.still_view_s += step_s
        if _is_observed(state) and not state.on_floor and state.posture in ("upright", "bending"):
            self.up_s += step_s
        self.state, self.timestamp = state, timestamp

    @property
    def was_seen_up(self) -> bool:
        return self.up_s > CONFIG.max_first_sight_up_s

    def is_monitored(self, now: float) -> bool:
        is_current = now - self.timestamp.now <= CONFIG.max_state_gap_s
        return is_current and (
            self.state.moment.monitoring == Monitoring.OK or _is_observed(self.state)
        )

    def is_seen_down(self, now: float) -> bool:
        return self.is_monitored(now) and (self.state.on_floor or self.state.fall is not None)

    def extend_floor_interval(self, orphaned: list[FloorInterval]) -> FloorInterval:
        """Add an on-floor state. A new interval resumes, and removes, a nearby `orphaned` one."""
        timestamp, box, interval = self.timestamp, self.state.track.box, self.floor_interval
        if interval is None or timestamp.compute_elapsed_s(interval.end) > CONFIG.max_floor_gap_s:
            interval = next((other for other in orphaned if is_near(other.box, box)), None)
            if interval:
                orphaned.remove(interval)
            if interval is None:
                is_found = self.still_view_s <= CONFIG.first_sight_s and not self.was_seen_up
                is_found &= self.state.fall is None
                interval = FloorInterval(
                    timestamp, timestamp, box, is_found=is_found, first_box=box
                )
            self.floor_interval = interval
        interval.seen_s += self._down_step_s
        interval.is_passing |= self.state.moment.monitoring == Monitoring.CAMERA_MOVING
        interval.is_passing |= _has_swept(interval.first_box or box, box)
        interval.end, interval.box = timestamp, box
        # Without visibility a camera repeats an old fall, even if another has seen the recovery.
        if self.state.fall and not self.is_monitored(timestamp.now):
            interval.start = timestamp
        return interval

    def update_upright_duration(self, is_fall_pending: bool) -> float | None:
        """Return the seconds for which the person has been seen up, or None if they are not.

        While a fall is unconfirmed, its retraction in any known posture counts as up.
        """
        state = self.state
        is_retracted = is_fall_pending and self.floor_interval and state.posture != UNKNOWN
        is_up = (state.posture == "upright" or is_retracted) and not (state.fall or state.on_floor)
        if not (is_up and state.track.seen and self.is_monitored(self.timestamp.now)):
            self.upright_since = None
            return None
        self.upright_since = self.upright_since or self.timestamp
        upright_s = self.timestamp.compute_elapsed_s(self.upright_since)
        if upright_s >= CONFIG.min_upright_s:
            self.floor_interval = None
        return upright_s


def _is_observed(state: State) -> bool:
    return state.track.seen and state.moment.monitoring in (Monitoring.OK, Monitoring.CAMERA_MOVING)


def _has_swept(a: BoundingBox, b: BoundingBox) -> bool:
    """Return whether two opposite edges moved the same way: a translation, not a resize."""
    shapes = sorted((a.width * b.height, b.width * a.height))
    if shapes[1] > CONFIG.max_sweep_aspect_change * shapes[0]:  # The person is getting up.
        return False
    displacement_px = math.hypot(
        _compute_common_shift(b.x - a.x, b.x + b.width - a.x - a.width),
        _compute_common_shift(b.y - a.y, b.y + b.height - a.y - a.height),
    )
    return displacement_px > CONFIG.min_sweep_ratio * max(a.width, a.height, b.width, b.height)


def _compute_common_shift(first_px: int, second_px: int) -> int:
    return min(abs(first_px), abs(second_px)) if first_px * second_px > 0 else 0


def is_near(a: BoundingBox, b: BoundingBox) -> bool:
    longest_side = max(a.width, a.height, b.width, b.height)
    return a.compute_distance(b) <= CONFIG.max_distance_ratio * longest_side
