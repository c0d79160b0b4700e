"""Evaluates the rules in each room, and reports when one becomes active or inactive."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from actrec_ros.data import ACTIVITIES, FULL_FRAME_TRACK_ID, POSTURES, UNKNOWN, State
from actrec_ros.rules.occupancy import RESTING_POSTURES, Occupancy, RoomSnapshot
from actrec_ros.settings.fields import normalize_name
from actrec_ros.settings.rules import Rule, split_names

MOVING = "moving"
_MOVING_LABELS = frozenset(("upright", "standing", "walking", "arms_moving", "bending"))
_BUILTIN_LABELS = frozenset((*ACTIVITIES, *POSTURES, MOVING, UNKNOWN))


@dataclass(frozen=True)
class EngineConfig:
    max_tick_interval_s: float = 3.0  # A longer one is a stall or a suspend, so is not monitored.
    # An interruption resets a rule's timer once it has lasted this long. For a presence, that grows
    # with `duration_s`: one misclassified second must not restart two hours of sitting.
    min_reset_s: float = 1.0
    max_reset_s: float = 30.0
    reset_fraction: float = 0.02
    min_monitored_fraction: float = 0.5  # Of the time up to `by`.
    deadline_grace_s: float = 7200.0  # A rule applies for at least this long after `by`.


CONFIG = EngineConfig()


class RuleEvent(NamedTuple):
    rule: Rule
    room: str
    is_active: bool  # False: the condition was observed not to hold. May repeat daily, either way.
    state: State  # Of a matching person if there is one, or else without a track.
    source: str


class RuleEngine:
    """`now` is in seconds on a steady clock; `wall_clock` decides only the hours of the day.

    `time_zone` None is the computer's. Not thread-safe.
    """

    def __init__(
        self, wall_clock: Callable[[], float] = time.time, time_zone: tzinfo | None = None
    ) -> None:
        self._wall_clock, self._time_zone = wall_clock, time_zone
        self._occupancy = Occupancy()
        self._timers: dict[str, dict[Rule, _RuleTimer]] = defaultdict(dict)
        self._labels_by_room: dict[str, set[str]] = defaultdict(set)
        self._ticked_at = -float("inf")

    def update(
        self, state: State, now: float, room: str, source: str, rules: Sequence[Rule]
    ) -> None:
        """`rules` are those of this camera. A room has the rules of all of its cameras."""
        self._occupancy.update(state, now, room, source)
        self._labels_by_room[room].update(state.probabilities)
        for rule in rules:
            if rule not in self._timers[room]:
                self._timers[room][rule] = _RuleTimer(rule, room)

    def tick(self, now: float) -> list[RuleEvent]:
        """Call at least once a second."""
        elapsed_s, self._ticked_at = now - self._ticked_at, now
        if elapsed_s > CONFIG.max_tick_interval_s:
            return []
        local_time = datetime.fromtimestamp(self._wall_clock(), self._time_zone)
        events = (
            timer.advance(snapshot, local_time, elapsed_s)
            for room, snapshot in self._occupancy.take_snapshots(now).items()
            for timer in self._timers[room].values()
        )
        return list(filter(None, events))

    def get_problems(self, now: float) -> list[str]:
        """Return a sentence for each rule that cannot work as written."""
        problems = []
        for room, snapshot in self._occupancy.take_snapshots(now).items():
            labels = set(map(normalize_name, self._labels_by_room[room]))
            for rule in self._timers[room]:
                prefix = f'the rule "{rule.title}" cannot work in {room or "the room"}'
                if rule.zone and snapshot.zones_stale:
                    problems.append(f"{prefix}: the camera has moved since its zones were drawn")
                if labels and (missing := split_names(rule.activity) - labels - _BUILTIN_LABELS):
                    problems.append(f"{prefix}: the model lacks {', '.join(sorted(missing))}")
        return problems


class _RuleTimer:
    """One rule in one room. Unmonitored time neither advances nor resets it."""

    def __init__(self, rule: Rule, room: str) -> None:
        self._rule, self._room = rule, room
        self._activities, self._zones = split_names(rule.activity), split_names(rule.zone)
        self._is_absence = rule.absent or bool(rule.by)
        self._deadline_s = rule.deadline_s
        self._start_s, self._length_s = rule.window_s
        if rule.by:
            self._length_s = max(self._length_s, int(self._deadline_s + CONFIG.deadline_grace_s))
        self._duration_s = max(rule.duration_s, CONFIG.min_monitored_fraction * self._deadline_s)
        reset_s = 0 if self._is_absence else CONFIG.reset_fraction * rule.duration_s
        self._reset_s = min(max(reset_s, CONFIG.min_reset_s), CONFIG.max_reset_s)
        self._window_date: date | None = None
        self._held_s = self._interrupted_s = 0.0
        self._is_satisfied = False  # Somebody has matched a `by` rule in this window.
        self._is_active: bool | None = None  # None until the first event of this window.

    def advance(
        self, snapshot: RoomSnapshot, local_time: datetime, elapsed_s: float
    ) -> RuleEvent | None:
        offset_s = self._update_window(local_time)
        if self._zones and snapshot.zones_stale:
            return None
        match = next((each for each in snapshot.occupants if self._matches(each.state)), None)
        if not (match or snapshot.is_monitored):
            return None
        was_active, is_in_window = self._is_active, offset_s < self._length_s
        if bool(match) == self._is_absence:
            self._interrupted_s += elapsed_s
            if self._interrupted_s >= self._reset_s:
                self._held_s = self._interrupted_s = 0.0
                self._is_active, self._is_satisfied = False, bool(self._rule.by)
        else:
            self._interrupted_s = max(0.0, self._interrupted_s - elapsed_s)
            if is_in_window and not self._is_satisfied:
                self._held_s += elapsed_s
                if self._held_s >= self._duration_s and offset_s >= self._deadline_s:
                    self._is_active = True
        if self._is_active == was_active:
            return None
        state, source = match or snapshot.latest
        return RuleEvent(self._rule, self._room, bool(self._is_active), state, source)

    def _update_window(self, local_time: datetime) -> int:
        """Reset at each start of `hours`, and return the seconds of clock time since then."""
        shifted = local_time.replace(tzinfo=None) - timedelta(seconds=self._start_s)
        is_daily = self._rule.hours or self._rule.by
        # The hour that repeats when daylight saving ends may contain the start of `hours`.
        is_repeat = self._window_date and shifted.date() == self._window_date - timedelta(days=1)
        if is_repeat and is_daily:
            return 0
        if is_daily and shifted.date() != self._window_date:
            self._window_date, self._held_s = shifted.date(), 0.0
            self._is_active, self._is_satisfied = None, False
        return shifted.hour * 3600 + shifted.minute * 60 + shifted.second

    def _matches(self, state: State) -> bool:
        if state.track.id == FULL_FRAME_TRACK_ID:
            return not self._zones and normalize_name(state.activity) in self._activities
        if self._zones and normalize_name(state.zone) not in self._zones:
            return False
        return not self._activities or bool(self._activities & _get_labels(state))


def _get_labels(state: State) -> set[str]:
    if not state.track.seen:  # The last activity is stale, but a resting posture persists.
        return {state.posture}.intersection(RESTING_POSTURES)
    labels = {normalize_name(state.activity), state.posture}
    return labels | {MOVING} if labels & _MOVING_LABELS else labels
