"""Converts an IncidentEvent to FallAlert fields without ROS, for the node and the bag writer."""

from typing import Any

from actrec_ros.alerts.incidents.incident import IncidentEvent, IncidentStatus
from actrec_ros.messages import to_box_fields, to_point_fields, to_time_fields


def build_alert_fields(event: IncidentEvent, stamp_ns: int, replay: bool) -> dict[str, Any]:
    """Return the fields as plain Python values; a nested message is a dict."""
    status, incident = event
    location = incident.location
    frame_id = location.frame_id if location else ""
    return {
        "header": {"stamp": to_time_fields(stamp_ns), "frame_id": frame_id},
        "incident_id": incident.id,
        "status": status.value,
        "kind": incident.kind.value,
        "open": incident.is_open and status is not IncidentStatus.DETECTED,
        "acknowledged_by": incident.acknowledged_by,
        "room": incident.room,
        "source": incident.source,
        "track_id": incident.track,
        "fall_time": to_time_fields(incident.stamp_ns),
        "box": to_box_fields(incident.box),
        "replay": replay or incident.is_replay,
        "drill": incident.is_drill,
        "retracted": incident.is_retracted,
        "rule": incident.title,
        "has_position": location is not None,
        "position": {
            "header": {
                "stamp": to_time_fields(location.stamp_ns if location else 0),
                "frame_id": frame_id,
            },
            "point": to_point_fields(location[:3] if location else None),
        },
        "area": location.area if location else "",
    }
