"""Incidents as table rows and CSV."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

from actrec_ros.alerts.delivery.notifications import Notification, NotificationType
from actrec_ros.alerts.incidents.incident import Incident, IncidentStatus

CSV_COLUMNS = (
    "incident", "kind", "room", "source", "track", "activity", "status", "open",
    "detected", "confirmed", "recovered", "acknowledged", "acknowledged_by", "delivery",
    "occurred", "outcome", "note", "resolved_by", "drill", "fall_probability", "area", "title",
)  # fmt: skip


def group_alerts(notifications: Iterable[Notification]) -> dict[str, list[Notification]]:
    """Return the alerts and reminders by incident id."""
    alerts: dict[str, list[Notification]] = {}
    for each in notifications:
        if each.type in (NotificationType.ALERT, NotificationType.REMINDER):
            alerts.setdefault(each.fields.get("incident", each.subject), []).append(each)
    return alerts


def build_row(incident: Incident, alerts: Sequence[Notification]) -> dict[str, str]:
    """Return the text of each of CSV_COLUMNS."""
    reached = {recipient for notification in alerts for recipient in notification.delivered_to}
    delivery = f"sent to {len(reached)}" if reached else "nobody told"
    if not all(notification.is_done for notification in alerts):
        delivery += ", still trying"
    return {
        "incident": incident.id,
        "kind": incident.kind.value,
        "room": incident.room,
        "source": incident.source,
        "track": str(incident.track),
        "activity": incident.activity,
        "status": "retracted" if incident.is_retracted else incident.status.value,
        "open": "yes" if incident.is_open else "no",
        **{status.value: _format_time(incident.times.get(status)) for status in IncidentStatus},
        "acknowledged_by": incident.acknowledged_by,
        "delivery": delivery if alerts else "",
        "occurred": _format_time(incident.occurred_at),
        "outcome": incident.outcome.value if incident.outcome else "",
        "note": incident.note,
        "resolved_by": incident.resolved_by,
        "drill": "yes" if incident.is_drill else "no",
        "fall_probability": f"{incident.fall_probability:.3f}" if incident.fall_probability else "",
        "area": incident.location.area if incident.location else "",
        "title": incident.title,
    }


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[dict[str, str]]) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([escape_formula(row[column]) for column in columns] for row in rows)


def escape_formula(cell: str) -> str:
    """Prevent a spreadsheet from evaluating `cell` as a formula."""
    has_operator = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if has_operator or cell.startswith(("\t", "\r", "\n")) else cell


def _format_time(unix_time: float | None) -> str:
    if not unix_time:
        return ""
    return datetime.fromtimestamp(unix_time).astimezone().isoformat(" ", "seconds")
