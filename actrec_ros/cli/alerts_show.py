"""`actrec alerts show`: one incident with its evidence."""

from __future__ import annotations

import json
from typing import Any

from actrec_ros.alerts.delivery.notifications import format_headline, get_subject, sanitize_text
from actrec_ros.alerts.incidents.incident import Incident
from actrec_ros.alerts.listing import build_row, group_alerts
from actrec_ros.alerts.review.clips import ClipStore
from actrec_ros.alerts.storage.journal import Journal

_ROW_INTERVAL_S = 0.5
_BAR_WIDTH = 20


def print_incident(incident: Incident, journal: Journal, clips: ClipStore, as_json: bool) -> None:
    alerts = group_alerts(journal.read_notifications(subject=get_subject(incident)))
    row = build_row(incident, alerts.get(incident.id, []))
    evidence = journal.read_evidence(incident.id)
    samples = evidence.samples if evidence else []
    if as_json:
        values: dict[str, Any] = {
            "track": incident.track,
            "open": incident.is_open,
            "drill": incident.is_drill,
            "fall_probability": round(incident.fall_probability, 3),
            "threshold": evidence and evidence.threshold,
            "location": incident.location and incident.location._asdict(),
            "has_clip": clips.has_clip(incident.id),
            "evidence": [sample._asdict() for sample in samples],
        }
        print(json.dumps(row | values))
        return
    print(format_headline(incident))
    row |= {"text": incident.text, "clip": "yes" if clips.has_clip(incident.id) else "no"}
    for name, value in row.items():
        if value:
            print(f"  {name.replace('_', ' '):<17}{sanitize_text(value, max_length=None)}")
    if samples:
        print(f"\n{'TIME':>7}  {'FALL PROBABILITY':<{_BAR_WIDTH + 5}}  POSTURE  ON FLOOR  BOX")
    # Each interval is represented by its most probable state, so that the peak is always shown.
    by_probability = sorted(samples, key=lambda sample: sample.fall_probability)
    for sample in sorted({s.time_s // _ROW_INTERVAL_S: s for s in by_probability}.values()):
        bar = "#" * round(sample.fall_probability * _BAR_WIDTH)
        print(
            f"{sample.time_s:+6.1f}s  {sample.fall_probability:.2f} {bar:<{_BAR_WIDTH}}  "
            f"{sanitize_text(sample.posture):<7}  {'yes' if sample.on_floor else 'no':<8}  "
            f"{' '.join(map(str, sample.box))}"
        )
