"""Notification texts for caregivers. Each is self-contained, since others may not arrive."""

from __future__ import annotations

import re
import time
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any

from actrec_ros.alerts.incidents.incident import Incident, IncidentStatus, IncidentType
from actrec_ros.alerts.monitoring.watchdog import Coverage, CoverageChange, Degradation
from actrec_ros.data import UNKNOWN

MAX_STAMP_AGE_S = 300.0
MAX_TEXT_LENGTH = 120
_HEADLINES = {IncidentType.FALL: "Fall", IncidentType.LONG_LIE: "Person on the floor"}
_ON_FEET_ACTIVITIES = ("standing", "walking", "arms_moving")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
_COVERAGE_TEXTS: dict[Coverage | Degradation, tuple[str, str]] = {
    Coverage.FULL: ("Monitoring restored in {}", "Falls are being watched for again."),
    Coverage.PARTIAL: ("Monitoring partly lost in {}", "Another camera still watches the room."),
    Coverage.LOST: ("Monitoring lost in {}", "A fall would not be noticed."),
    Coverage.DARK: (
        "Monitoring lost in {}: too dark",
        "A fall would not be noticed. A colour camera needs light; "
        "this notice is not repeated every night.",
    ),
    Coverage.COVERED: (
        "Monitoring lost in {}: dark or covered",
        "A fall would not be noticed. Check the light, and that nothing covers the lens.",
    ),
    Degradation.ZONES_STALE: (
        "Camera moved in {}",
        "Its zones are ignored until it is turned back, or they are drawn again.",
    ),
    Degradation.DETECTOR_SILENT: (
        "Person detector stopped in {}",
        "Someone who lies still may not be noticed.",
    ),
}


class NotificationType(str, Enum):
    ALERT = "alert"
    REMINDER = "reminder"
    WARNING = "warning"
    RESOLVED = "relief"  # The values are stored in the journal.


@dataclass(eq=False)
class Notification:
    subject: str  # An incident id or a room. Delivery is ordered per subject.
    type: NotificationType
    title: str
    body: str
    group_count: int = 1  # Addressed to the recipient groups 1 to `group_count`.
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created_at: float = 0.0
    delivered_to: set[str] = field(default_factory=set)  # Recipient fingerprints.
    is_done: bool = False
    attachment: bytes | None = None  # PNG bytes; never stored.
    room: str = ""
    fields: dict[str, Any] = field(default_factory=dict)  # JSON values, for other systems.


def sanitize_text(text: str, max_length: int | None = MAX_TEXT_LENGTH) -> str:
    """Return one line that is safe in a mail header, a log or a terminal."""
    return _CONTROL_CHARACTERS.sub(" ", text).strip()[:max_length]


def format_room_name(room: str) -> str:
    """`room` is empty for a single camera in the root namespace."""
    return sanitize_text(room) or "the room"


def format_headline(incident: Incident) -> str:
    prefix = "Replay: " if incident.is_replay else "Drill: " if incident.is_drill else ""
    if incident.kind is IncidentType.UNMONITORED:
        return prefix + incident.title
    subject = _HEADLINES.get(incident.kind) or sanitize_text(incident.title)
    return f"{prefix}{subject} in {format_room_name(_get_area_or_room(incident))}"


def format_iso_time(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time).astimezone().isoformat(timespec="seconds")


def get_subject(incident: Incident) -> str:
    """A room's outages share a subject with its other notices, so that they arrive in order."""
    return f"room {incident.room}" if incident.kind is IncidentType.UNMONITORED else incident.id


def format_local_time(unix_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(unix_time))


def build_incident_notification(
    incident: Incident, status: IncidentStatus, page_url: str = "", is_reminder: bool | None = None
) -> Notification:
    """`is_reminder` None: whenever the incident has been sent before."""
    times = incident.times
    occurred_at = incident.occurred_at or times[IncidentStatus.DETECTED]
    headline = format_headline(incident)
    lines = _describe_incident(incident)
    if status is IncidentStatus.ACKNOWLEDGED:
        notification_type, title = NotificationType.RESOLVED, f"Answered: {headline}"
        responder = sanitize_text(incident.acknowledged_by) or "Someone"
        lines.insert(0, f"{responder} answered at {format_local_time(times[status])}.")
    elif status is IncidentStatus.RECOVERED:
        notification_type, title = NotificationType.RESOLVED, f"Recovered: {headline}"
    elif is_reminder or (is_reminder is None and incident.escalation_level > 1):
        notification_type, title = NotificationType.REMINDER, f"Still unanswered: {headline}"
    elif incident.is_recalled:
        notification_type, title = NotificationType.ALERT, f"Still on the floor: {headline}"
    elif incident.revoked_acknowledgement_at:
        notification_type, title = NotificationType.ALERT, f"Answer withdrawn: {headline}"
    else:
        notification_type, title = NotificationType.ALERT, headline

    if incident.is_open:
        action = page_url or f"actrec alerts ack {incident.id}"
        target = "the room" if incident.kind is IncidentType.UNMONITORED else "on them"
        lines.append(f"Please check {target}, and acknowledge: {action}")
    stamp_s = incident.stamp_ns / 1e9
    if stamp_s and occurred_at - stamp_s > MAX_STAMP_AGE_S:
        hint = "this may be a replay, or a wrong clock"
        lines.append(f"The pictures are stamped {format_local_time(stamp_s)}: {hint}.")
    lines.append(f"Incident {incident.id}")
    group_count = max(incident.escalation_level, 1)
    notification = Notification(
        get_subject(incident), notification_type, title, "\n".join(lines), group_count
    )
    notification.room = incident.room
    notification.fields = {
        "incident": incident.id,
        "room": incident.room,
        "status": status.value,
        "time": format_iso_time(occurred_at),
        "kind": incident.kind.value,
        "drill": incident.is_drill,
        "replay": incident.is_replay,
        "acknowledged_by": incident.acknowledged_by,
        "area": incident.location.area if incident.location else "",
    }
    return notification


def build_coverage_notification(change: CoverageChange, unix_time: float) -> Notification:
    title, consequence = _COVERAGE_TEXTS[change.coverage]
    faults = "; ".join(map(sanitize_text, change.faults))
    lines = [f"At {format_local_time(unix_time)}{': ' if faults else ''}{faults}.", consequence]
    is_restored = change.coverage is Coverage.FULL
    notification_type = NotificationType.RESOLVED if is_restored else NotificationType.WARNING
    title = title.format(format_room_name(change.room))
    notification = Notification(f"room {change.room}", notification_type, title, "\n".join(lines))
    notification.room = change.room
    notification.fields = {
        "incident": "",
        "room": change.room,
        "status": "restored" if is_restored else change.coverage.value,
        "time": format_iso_time(unix_time),
        "kind": "monitoring",
        "drill": False,
        "replay": False,
    }
    return notification


def _get_area_or_room(incident: Incident) -> str:
    return (incident.location and incident.location.area) or incident.room


def _describe_incident(incident: Incident) -> list[str]:
    occurred_at = format_local_time(incident.occurred_at or incident.times[IncidentStatus.DETECTED])
    recovered_at = incident.times.get(IncidentStatus.RECOVERED)
    if incident.kind is IncidentType.UNMONITORED:
        return [incident.text]
    if incident.kind is IncidentType.RULE:
        ending = [f"It ended at {format_local_time(recovered_at)}."] if recovered_at else []
        return [f"At {occurred_at}: {incident.text}", *ending]
    lines = ["This is a drill."] if incident.is_drill else []
    if incident.kind is IncidentType.FALL:
        lines.append(f"Someone fell at {occurred_at}.")
    else:
        lines.append(f"Someone was found lying on the floor at {occurred_at}. No fall was seen.")
    if recovered_at:
        return [*lines, f"They were seen upright again at {format_local_time(recovered_at)}."]
    # The activity label lags the fall, and must not contradict it.
    is_known = incident.activity not in ("", UNKNOWN, *_ON_FEET_ACTIVITIES)
    label = f" (last seen: {sanitize_text(incident.activity)})" if is_known else ""
    return [*lines, f"They have not been seen to get up{label}."]
