"""Converts journal entries to and from rows. Column names are part of the format."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

from actrec_ros.alerts.delivery.notifications import Notification, NotificationType
from actrec_ros.alerts.incidents.incident import (
    Drill,
    Incident,
    IncidentStatus,
    IncidentType,
    Location,
    Outcome,
    Resolution,
)
from actrec_ros.alerts.monitoring.watchdog import Coverage, RoomRecord
from actrec_ros.alerts.review.evidence import Evidence, Sample
from actrec_ros.alerts.review.rest_zones import RestZone
from actrec_ros.data import BoundingBox

# Column -> attribute, for values stored without conversion.
_INCIDENT_FIELDS = {
    "id": "id", "room": "room", "source": "source", "track": "track", "stamp_ns": "stamp_ns",
    "activity": "activity", "down_at": "down_at", "rounds": "escalation_level",
    "called_at": "notified_at", "title": "title", "text": "text",
    "fall_probability": "fall_probability",
    "revoked_acknowledgement_at": "revoked_acknowledgement_at",
}  # fmt: skip
_NOTIFICATION_FIELDS = {
    "id": "id", "subject": "subject", "title": "title", "body": "body", "groups": "group_count",
    "created_at": "created_at", "room": "room",
}  # fmt: skip
_INCIDENT_FLAGS = ("is_retracted", "is_drill", "is_recalled")
_REST_ZONE_FIELDS = ("id", "room", "source", "status", "decided_by")
_STATUS_COLUMNS = {
    "detected_at": IncidentStatus.DETECTED,
    "confirmed_at": IncidentStatus.CONFIRMED,
    "recovered_at": IncidentStatus.RECOVERED,
}
JournalEntry = Incident | Notification | RoomRecord | Resolution | Evidence | Drill | RestZone


def serialize_entry(entry: JournalEntry, node_name: str | None) -> tuple[str, dict[str, Any]]:
    """Return the table name and the values by column."""
    if isinstance(entry, Incident):
        return "incidents", {
            **{column: getattr(entry, name) for column, name in _INCIDENT_FIELDS.items()},
            **{column: entry.times.get(status) for column, status in _STATUS_COLUMNS.items()},
            **{name: bool(getattr(entry, name)) for name in _INCIDENT_FLAGS},
            "node": node_name,
            "kind": entry.kind.value,
            "occurred_at": entry.occurred_at,
            "box": _encode_json(entry.box),
            "image_size": _encode_json(entry.image_size),
            "location": _encode_json(entry.location),
            "falls": json.dumps(entry.falls),
        }
    if isinstance(entry, Notification):
        return "messages", {
            **{column: getattr(entry, name) for column, name in _NOTIFICATION_FIELDS.items()},
            "node": node_name,
            "fields": _encode_json(entry.fields),
            "purpose": entry.type.value,
            "delivered": " ".join(sorted(entry.delivered_to)),
            "done": entry.is_done,
        }
    if isinstance(entry, Resolution):
        columns = "incident", "outcome", "note", "resolved_by", "resolved_at"
        return "outcomes", dict(zip(columns, entry, strict=True)) | {"outcome": entry.outcome.value}
    if isinstance(entry, Evidence):
        return "evidence", {
            "incident": entry.incident_id,
            "samples": _encode_json(entry.samples),
            "threshold": entry.threshold,
        }
    if isinstance(entry, Drill):
        return "drills", entry._asdict()
    if isinstance(entry, RestZone):
        return "rest_zones", {
            **{name: getattr(entry, name) for name in _REST_ZONE_FIELDS},
            "box": _encode_json(entry.box),
            "image_size": _encode_json(entry.image_size),
            "incidents": _encode_json(entry.incident_ids),
        }
    return "rooms", {
        "node": node_name,
        "name": entry.name,
        "cameras": json.dumps(entry.cameras),
        "told": entry.last_notified.value,
        "told_of_dark": entry.darkness_notified,
    }


def deserialize_incident(row: sqlite3.Row) -> Incident:
    columns = {**_STATUS_COLUMNS, "at": IncidentStatus.ACKNOWLEDGED}
    location = json.loads(row["location"])
    return Incident(
        **{name: row[column] for column, name in _INCIDENT_FIELDS.items()},
        kind=IncidentType(row["kind"]),
        box=BoundingBox(*json.loads(row["box"])),
        falls=[(source, fall_id) for source, fall_id in json.loads(row["falls"])],
        times={status: row[key] for key, status in columns.items() if row[key] is not None},
        acknowledged_by=row["name"] or "",
        occurred_at=row["occurred_at"] or row["detected_at"],
        image_size=tuple(json.loads(row["image_size"])),
        location=location
        and Location._make([*location[:-1], location[-1] and tuple(location[-1])]),
        is_retracted=bool(row["is_retracted"]),
        is_drill=bool(row["is_drill"]),
        is_recalled=bool(row["is_recalled"]),
        outcome=row["outcome"] and Outcome(row["outcome"]),
        note=row["note"] or "",
        resolved_by=row["resolved_by"] or "",
    )


def deserialize_notification(row: sqlite3.Row) -> Notification:
    return Notification(
        **{name: row[column] for column, name in _NOTIFICATION_FIELDS.items()},
        type=NotificationType(row["purpose"]),
        delivered_to=set(row["delivered"].split()),
        is_done=bool(row["done"]),
        fields=json.loads(row["fields"]),
    )


def deserialize_room(row: sqlite3.Row) -> RoomRecord:
    cameras = json.loads(row["cameras"])
    return RoomRecord(row["name"], cameras, Coverage(row["told"]), bool(row["told_of_dark"]))


def deserialize_evidence(row: sqlite3.Row) -> Evidence:
    samples = [
        Sample._make([*rest, BoundingBox(*box)]) for *rest, box in json.loads(row["samples"])
    ]
    return Evidence(row["incident"], samples, row["threshold"])


def deserialize_rest_zone(row: sqlite3.Row) -> RestZone:
    return RestZone(
        **{name: row[name] for name in _REST_ZONE_FIELDS},
        box=BoundingBox(*json.loads(row["box"])),
        image_size=tuple(json.loads(row["image_size"])),
        incident_ids=tuple(json.loads(row["incidents"])),
    )


def _encode_json(value: Any) -> str:
    return json.dumps(value, default=lambda scalar: scalar.item())  # For NumPy's scalars.
