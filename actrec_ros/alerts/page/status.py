"""The node's health and status, for other programs. docs/page.md gives the format."""

from __future__ import annotations

from typing import Any

from actrec_ros.alerts.incidents.incident import IncidentStatus
from actrec_ros.alerts.manager import Overview
from actrec_ros.alerts.page.dashboard import build_dashboard, is_stalled

STATUS_VERSION = 1


def get_health_fault(overview: Overview) -> str:
    """Return why the node could not report a fall, or "". A lost room is not the node's fault."""
    if is_stalled(overview):
        return f"the alert timers have not run for {overview.tick_age_s:.0f} s"
    return "" if overview.can_deliver else "notifications cannot be delivered"


def build_status(overview: Overview, now: float) -> dict[str, Any]:
    """Times are in Unix seconds."""
    rooms = [
        {
            "name": room.name,
            "monitored": room.is_monitored,
            "unmonitored_since": room.unmonitored_since,
            "faults": room.faults,
            "zones_stale": room.zones_stale,
            "detector": room.detector.name.lower(),
            "drill_until": overview.drills.get(room.name),
            "people": len(people),
            "people_on_floor": sum(state.on_floor for state in people),
        }
        for room, people in overview.rooms
    ]
    incidents = [
        {
            "id": incident.id,
            "kind": incident.kind.value,
            "room": incident.room,
            "status": incident.status.value,
            "open": incident.is_open,
            "occurred_at": incident.occurred_at,
            "acknowledged_at": incident.times.get(IncidentStatus.ACKNOWLEDGED),
            "acknowledged_by": incident.acknowledged_by,
            "situation": situation.name.lower() if situation else None,
            "drill": incident.is_drill,
            "replay": incident.is_replay,
        }
        for incident, situation, _ in build_dashboard(overview, now).cards
    ]
    return {
        "version": STATUS_VERSION,
        "time": now,
        "healthy": not get_health_fault(overview),
        "replay": overview.replay,
        "problems": overview.problems,
        "rooms": rooms,
        "incidents": incidents,
    }
