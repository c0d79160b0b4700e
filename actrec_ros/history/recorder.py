"""Reduces states to one label per room and step, and writes the intervals on a worker thread."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from actrec_ros.data import ACTIVITIES, FULL_FRAME_TRACK_ID, UNKNOWN, State
from actrec_ros.history.store import (
    MAX_INTERVAL_S,
    STEP_S,
    HistoryError,
    Interval,
    Label,
    RoomActivity,
    open_history,
)
from actrec_ros.rules.occupancy import RESTING_POSTURES, Occupancy, RoomSnapshot

logger = logging.getLogger(__name__)

BED_ZONE = "bed"
_WRITE_INTERVAL_S = 60.0
_MAX_TICK_INTERVAL_S = 3.0  # A longer one is a stall or a suspend, so is not monitored.
_MAX_PENDING_INTERVALS = 100_000  # Kept in memory while the file cannot be written.
_PRIORITY = list(RoomActivity)


class HistoryRecorder:
    """Call from one thread. No method but `close` waits for the disk.

    Attributes:
        problem: Why the last write failed; empty if it succeeded.
    """

    def __init__(
        self,
        path: Path,
        clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self.problem = ""
        self._path, self._clock, self._wall_clock = path, clock, wall_clock
        self._occupancy = Occupancy()
        self._ticked_at, self._step_index = clock(), int(wall_clock() // STEP_S)
        self._seconds_by_room: dict[str, dict[Label, float]] = defaultdict(dict)
        self._retention_days: dict[str, int] = {}
        self._last_by_room: dict[str, Interval] = {}
        self._changed: dict[tuple[str, int], Interval] = {}
        self._pending: dict[tuple[str, int], Interval] = {}  # Only the worker accesses it.
        self._worker = ThreadPoolExecutor(1, "history")
        self._submit_write()

    def update(self, state: State, room: str, source: str, retention_days: int) -> None:
        if not state.moment.is_replay:
            self._retention_days[room] = retention_days
            self._occupancy.update(state, self._clock(), room, source)

    def tick(self) -> None:
        """Call at least once a second."""
        now = self._clock()
        elapsed_s, self._ticked_at = now - self._ticked_at, now
        if (step_index := int(self._wall_clock() // STEP_S)) != self._step_index:
            self._finish_step()
            self._step_index = step_index
        if elapsed_s <= _MAX_TICK_INTERVAL_S:
            for room, snapshot in self._occupancy.take_snapshots(now).items():
                if label := label_room(snapshot):
                    seconds = self._seconds_by_room[room]
                    seconds[label] = seconds.get(label, 0.0) + elapsed_s
        if now - self._submitted_at >= _WRITE_INTERVAL_S and self._write.done():
            self._submit_write()

    def close(self) -> None:
        self._finish_step()
        self._submit_write()
        self._worker.shutdown()

    def _finish_step(self) -> None:
        start_s = self._step_index * STEP_S
        for room, seconds in self._seconds_by_room.items():
            if sum(seconds.values()) < STEP_S / 2:
                continue
            interval = Interval(room, start_s, STEP_S, _select_label(seconds))
            last = self._last_by_room.get(room)
            is_adjacent = last and last.start_s + last.duration_s == start_s
            if last and is_adjacent and last.label == interval.label and start_s % MAX_INTERVAL_S:
                interval = last._replace(duration_s=last.duration_s + STEP_S)
            self._last_by_room[room] = self._changed[room, interval.start_s] = interval
        self._seconds_by_room.clear()

    def _submit_write(self) -> None:
        changed, self._changed, self._submitted_at = self._changed, {}, self._clock()
        self._write: Future[None] = self._worker.submit(
            self._write_intervals, changed, dict(self._retention_days), self._wall_clock()
        )

    def _write_intervals(
        self, changed: dict[tuple[str, int], Interval], retention: dict[str, int], unix_time: float
    ) -> None:
        self._pending = dict(list((self._pending | changed).items())[-_MAX_PENDING_INTERVALS:])
        try:
            with open_history(self._path, create=True) as store:
                store.write_intervals(self._pending.values(), retention)
                store.delete_expired(unix_time)
        except HistoryError as error:
            if not self.problem:
                logger.error("%s", error)
            self.problem = str(error)
        else:
            self._pending, self.problem = {}, ""


def label_room(snapshot: RoomSnapshot) -> Label | None:
    """Return the label of one instant, or None if nobody is seen in an unmonitored room."""
    states = [occupant.state for occupant in snapshot.occupants]
    taught = (s.activity for s in states if s.track.seen)
    activity = next((name for name in taught if name not in (*ACTIVITIES, UNKNOWN)), "")
    people = [state for state in states if state.track.id != FULL_FRAME_TRACK_ID]
    if not people:
        return Label(RoomActivity.EMPTY, "", activity) if snapshot.is_monitored else None
    person = min(people, key=lambda state: _PRIORITY.index(_classify_person(state)))
    return Label(_classify_person(person), person.zone, activity)


def _classify_person(state: State) -> RoomActivity:
    if state.on_floor:
        return RoomActivity.ON_FLOOR
    if state.posture not in RESTING_POSTURES:
        return RoomActivity.UPRIGHT
    if state.zone == BED_ZONE:
        return RoomActivity.IN_BED
    return RoomActivity.LYING if state.posture == "lying" else RoomActivity.SEATED


def _select_label(seconds_by_label: dict[Label, float]) -> Label:
    """Return the longest label of the longest status."""
    totals: dict[RoomActivity, float] = defaultdict(float)
    for label, seconds in seconds_by_label.items():
        totals[label.status] += seconds
    return max(seconds_by_label, key=lambda label: (totals[label.status], seconds_by_label[label]))
