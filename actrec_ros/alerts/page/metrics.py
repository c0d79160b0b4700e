"""The status document as Prometheus gauges."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_ROOM_GAUGES = {
    "monitored": "1 if a fall in the room would be reported.",
    "detector_ok": "1 unless a camera that needs the person detector lacks it.",
    "zones_stale": "1 if a camera has moved since its zones were drawn.",
    "drill": "1 during a drill.",
    "people": "People in view.",
    "people_on_floor": "People in view who are on the floor.",
    "open_incidents": "Confirmed incidents that nobody has acknowledged.",
    "oldest_open_incident_age_seconds": "Age of the oldest open incident, or 0.",
}


def render_metrics(status: Mapping[str, Any]) -> bytes:
    """`status` is the result of `build_status`."""
    registry = CollectorRegistry()
    for name, description, value in (
        ("healthy", "1 if /healthz succeeds.", status["healthy"]),
        ("problems", "Faults of the recipients, journal or heartbeat.", len(status["problems"])),
    ):
        Gauge(f"actrec_{name}", description, registry=registry).set(value)
    gauges = {
        name: Gauge(f"actrec_room_{name}", description, ["room"], registry=registry)
        for name, description in _ROOM_GAUGES.items()
    }
    for room in status["rooms"]:
        ages_s = [
            status["time"] - incident["occurred_at"]
            for incident in status["incidents"]
            if incident["open"] and incident["room"] == room["name"]
        ]
        values = room | {
            "detector_ok": room["detector"] == "ok",
            "drill": room["drill_until"] is not None,
            "open_incidents": len(ages_s),
            "oldest_open_incident_age_seconds": max(ages_s, default=0),
        }
        for name, gauge in gauges.items():
            gauge.labels(room["name"]).set(values[name])
    return generate_latest(registry)
