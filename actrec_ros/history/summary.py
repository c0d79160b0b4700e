"""Totals and timelines of one room's history, by local day and by week."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby

import numpy as np

from actrec_ros.data import Array
from actrec_ros.history.store import STEP_S, HistoryStore, Label, RoomActivity
from actrec_ros.settings.rules import DAY_S

UNMONITORED = "unmonitored"
STATUSES = (*(status.value for status in RoomActivity), UNMONITORED)
COLUMN_S = 120
"""The clock time that one column of a timeline covers."""
NO_COLUMN = -1
"""A column in the future, before the history began, or in the hour that daylight saving skips."""
_MIN_IN_BED_S = 120
_MIN_OUT_OF_BED_S = 30


@dataclass(frozen=True)
class DaySummary:
    day: date
    is_complete: bool  # False for today, and for the day on which the history began.
    seconds_by_status: Counter[str]
    seconds_by_activity: Counter[str]
    columns: Array  # Index into STATUSES or NO_COLUMN, shape (DAY_S // COLUMN_S,).
    bed_exits: list[datetime]
    falls: list[datetime]


@dataclass(frozen=True)
class PeriodSummary:
    """Totals of consecutive days."""

    days: Sequence[DaySummary]

    @property
    def seconds_by_status(self) -> Counter[str]:
        return sum((day.seconds_by_status for day in self.days), Counter())

    @property
    def seconds_by_activity(self) -> Counter[str]:
        return sum((day.seconds_by_activity for day in self.days), Counter())

    @property
    def bed_exit_count(self) -> int:
        return sum(len(day.bed_exits) for day in self.days)

    @property
    def fall_count(self) -> int:
        return sum(len(day.falls) for day in self.days)

    def select_complete_days(self) -> PeriodSummary:
        """Return the days to average: part of a day is biased. With no complete day, return all."""
        return PeriodSummary([day for day in self.days if day.is_complete] or self.days)

    def split_weeks(self) -> list[PeriodSummary]:
        weeks = groupby(self.days, lambda day: day.day.isocalendar()[:2])
        return [PeriodSummary(list(days)) for _, days in weeks]


def summarize_room(
    store: HistoryStore,
    room: str,
    day_count: int,
    fall_times: Sequence[float],
    unix_time: float,
    time_zone: tzinfo | None,
) -> PeriodSummary:
    """Summarise the `day_count` local days up to `unix_time`, from the room's first record."""

    def to_step(day: date, clock_s: int = 0) -> int:
        local_time = datetime.combine(day, time(), time_zone) + timedelta(seconds=clock_s)
        return int(local_time.timestamp()) // STEP_S

    def to_local_times(steps: Array, start: int, end: int) -> list[datetime]:
        selected = steps[slice(*np.searchsorted(steps, (start, end)))]
        return [datetime.fromtimestamp(step * STEP_S, time_zone) for step in selected.tolist()]

    today = datetime.fromtimestamp(unix_time, time_zone).date()
    end_step = int(unix_time // STEP_S)
    first_step = min(store.read_first_times()[room] // STEP_S, end_step)
    days = [today - timedelta(days=age) for age in reversed(range(day_count))]
    days = [day for day in days if to_step(day, DAY_S) > first_step]
    origin, labels = to_step(days[0]), store.read_labels()
    label_ids = _expand_intervals(store, room, origin, end_step)
    status_by_id = np.full(max(labels, default=0) + 1, STATUSES.index(UNMONITORED), np.int8)
    status_by_id[list(labels)] = [STATUSES.index(label.status) for label in labels.values()]
    statuses = status_by_id[label_ids]
    exit_steps = origin + _find_bed_exits(statuses)
    fall_steps = np.sort(np.array(fall_times, np.int64) // STEP_S)
    summaries = []
    for day in days:
        start, end = to_step(day), to_step(day, DAY_S)
        starts = start + np.arange(0, DAY_S, COLUMN_S) // STEP_S
        if end - start != DAY_S // STEP_S:  # Daylight saving starts or ends.
            starts = np.array([to_step(day, clock_s) for clock_s in range(0, DAY_S, COLUMN_S)])
        columns = _compute_columns(statuses, starts - origin, first_step - origin)
        day_ids = label_ids[max(start, first_step) - origin : end - origin]
        events = (to_local_times(steps, start, end) for steps in (exit_steps, fall_steps))
        totals, is_complete = _sum_seconds(day_ids, labels), first_step <= start < end <= end_step
        summaries.append(DaySummary(day, is_complete, *totals, columns, *events))
    return PeriodSummary(summaries)


def _expand_intervals(store: HistoryStore, room: str, start_step: int, end_step: int) -> Array:
    """Return the label id of each step; 0 where there is no interval."""
    rows = store.read_intervals(room, start_step * STEP_S, end_step * STEP_S)
    if not len(rows):
        return np.zeros(end_step - start_step, np.int64)
    steps, starts = np.arange(start_step, end_step), rows[:, 0] // STEP_S
    indices = np.searchsorted(starts, steps, "right") - 1
    is_covered = (indices >= 0) & (steps < (starts + rows[:, 1] // STEP_S)[indices])
    return np.where(is_covered, rows[indices, 2], 0)


def _sum_seconds(label_ids: Array, labels: dict[int, Label]) -> tuple[Counter[str], Counter[str]]:
    by_status: Counter[str] = Counter()
    by_activity: Counter[str] = Counter()
    step_counts = np.bincount(label_ids)
    for label_id in np.flatnonzero(step_counts).tolist():
        label, seconds = labels.get(label_id), int(step_counts[label_id]) * STEP_S
        by_status[label.status.value if label else UNMONITORED] += seconds
        if label and label.activity:
            by_activity[label.activity] += seconds
    return by_status, by_activity


def _compute_columns(statuses: Array, starts: Array, first_index: int) -> Array:
    """Return the most frequent status from each index in `starts`. Time on the floor wins."""
    is_valid = (starts >= first_index) & (starts < len(statuses))
    # A skipped clock time converts to an instant that a later column also has.
    is_valid[:-1] &= starts[:-1] < np.minimum.accumulate(starts[::-1])[::-1][1:]
    indices = np.minimum(starts[is_valid, None] + np.arange(COLUMN_S // STEP_S), len(statuses) - 1)
    counts = (statuses[indices][..., None] == np.arange(len(STATUSES))).sum(axis=1)
    counts[:, STATUSES.index(RoomActivity.ON_FLOOR)] *= COLUMN_S
    columns = np.full(len(starts), NO_COLUMN, np.int8)
    columns[is_valid] = counts.argmax(axis=1)
    return columns


def _find_bed_exits(statuses: Array) -> Array:
    """Return the index of each step that starts a monitored absence after a stay in bed."""
    in_bed = statuses == STATUSES.index(RoomActivity.IN_BED)
    out_of_bed = ~in_bed & (statuses != STATUSES.index(UNMONITORED))
    before, after = _MIN_IN_BED_S // STEP_S, _MIN_OUT_OF_BED_S // STEP_S
    in_bed_counts, out_counts = (np.cumsum(np.append(0, mask)) for mask in (in_bed, out_of_bed))
    indices = np.arange(before, len(statuses) - after + 1)
    was_in_bed = in_bed_counts[indices] - in_bed_counts[indices - before] == before
    return indices[was_in_bed & (out_counts[indices + after] - out_counts[indices] == after)]
