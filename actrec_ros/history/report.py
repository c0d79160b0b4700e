"""The report of the activity history, as an HTML page and as CSV rows."""

from __future__ import annotations

import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, tzinfo

import jinja2
import numpy as np

from actrec_ros.alerts.delivery.notifications import format_room_name
from actrec_ros.alerts.incidents.incident import IncidentStatus, IncidentType, Outcome
from actrec_ros.alerts.paths import get_journal_path
from actrec_ros.alerts.storage.journal import Journal
from actrec_ros.data import Array
from actrec_ros.history.store import HistoryError, get_history_path, open_history
from actrec_ros.history.summary import COLUMN_S, STATUSES, PeriodSummary, summarize_room
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import normalize_name
from actrec_ros.settings.history import MAX_HISTORY_DAYS


@dataclass(frozen=True)
class Report:
    created_at: datetime
    rooms: dict[str, PeriodSummary]
    has_journal: bool  # Without it, the number of falls is unknown.


def render_report(settings: Settings, room: str | None, day_count: int) -> str:
    return render_html(build_report(settings, room, day_count, time.time()))


def build_report(
    settings: Settings,
    room: str | None,
    day_count: int,
    unix_time: float,
    time_zone: tzinfo | None = None,
) -> Report:
    """`room` None or empty: every room. `time_zone` None: the computer's."""
    if not 1 <= day_count <= MAX_HISTORY_DAYS:
        raise HistoryError(f"days is {day_count}; it must be from 1 to {MAX_HISTORY_DAYS}")
    fall_times = _read_fall_times(settings)
    with open_history(get_history_path(settings.history)) as store:
        stored = list(store.read_first_times())
        if not stored:
            raise HistoryError("the history is empty: it starts a minute after a room is monitored")
        names = [n for n in stored if not room or normalize_name(n) == normalize_name(room)]
        if not names:
            known = ", ".join(map(format_room_name, stored))
            raise HistoryError(f"there is no history of room {room!r}; there is one of {known}")
        rooms = {
            name: summarize_room(
                store, name, day_count, (fall_times or {}).get(name, []), unix_time, time_zone
            )
            for name in names
        }
    created_at = datetime.fromtimestamp(unix_time).astimezone(time_zone)
    return Report(created_at, rooms, fall_times is not None)


def render_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        duration=_format_duration, room_name=format_room_name, paths=_build_paths, column=_to_column
    )
    return environment.get_template("report.html").render(report=report)


def build_csv_rows(report: Report) -> list[list[str]]:
    """Return a header, and one row for each room and day. Cells are not escaped."""
    activities = sorted(
        {name for room in report.rooms.values() for name in room.seconds_by_activity}
    )
    header = ["room", "date", *(f"{status}_min" for status in STATUSES), "bed_exits", "falls"]
    rows = [header + [f"activity_{name}_min" for name in activities]]
    for room, period in report.rooms.items():
        for day in period.days:
            rows.append(
                [
                    room,
                    day.day.isoformat(),
                    *(str(round(day.seconds_by_status[status] / 60)) for status in STATUSES),
                    str(len(day.bed_exits)),
                    str(len(day.falls)) if report.has_journal else "",
                    *(str(round(day.seconds_by_activity[name] / 60)) for name in activities),
                ]
            )
    return rows


def _read_fall_times(settings: Settings) -> dict[str, list[float]] | None:
    """Return the Unix times of real, confirmed falls and long lies by room; None if unknown."""
    path = get_journal_path(settings.alerts)
    if not path.exists():
        return None
    times = defaultdict(list)
    with closing(Journal(path)) as journal:
        for incident in journal.read_incidents():
            if (
                incident.kind in (IncidentType.FALL, IncidentType.LONG_LIE)
                and (IncidentStatus.CONFIRMED in incident.times or incident.outcome is Outcome.FALL)
                and incident.outcome in (None, Outcome.FALL)
                and (incident.outcome is Outcome.FALL or not incident.is_drill)
            ):
                times[incident.room].append(incident.occurred_at)
    return times


def _build_paths(columns: Array) -> dict[str, str]:
    """Return SVG path data by status: a horizontal line for each run of columns."""
    starts = np.flatnonzero(np.diff(columns, prepend=-2))
    runs = starts.tolist(), np.diff(starts, append=len(columns)).tolist(), columns[starts].tolist()
    paths: dict[str, str] = defaultdict(str)
    for start, length, index in zip(*runs, strict=True):
        if index >= 0:
            paths[STATUSES[index]] += f"M{start} 0h{length}"
    return paths


def _to_column(local_time: datetime) -> int:
    return (local_time.hour * 3600 + local_time.minute * 60) // COLUMN_S


def _format_duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if not (hours or minutes):
        return "<1\xa0min" if seconds else "0\xa0min"
    return f"{hours}\xa0h\xa0{minutes:02}" if hours else f"{minutes}\xa0min"
