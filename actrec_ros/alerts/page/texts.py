"""The caregivers' words for incidents, people and rooms."""

from __future__ import annotations

from actrec_ros.alerts.incidents.incident import (
    Incident,
    IncidentStatus,
    IncidentType,
    Outcome,
    Situation,
)
from actrec_ros.data import UNKNOWN, DetectorStatus, State

SITUATIONS: dict[Situation | None, str] = {
    Situation.ON_FLOOR: "Still on the floor",
    Situation.NOT_MONITORED: "The camera is not working",
    Situation.OUT_OF_VIEW: "Out of the camera's view",
    Situation.OFF_FLOOR: "Off the floor",
    Situation.GOT_UP: "Got up again",
}
OUTCOMES = {Outcome.FALL: "A real fall", Outcome.FALSE_ALARM: "False alarm", Outcome.DRILL: "Drill"}
DETECTOR_FAULTS = {
    DetectorStatus.DISABLED: "is switched off",
    DetectorStatus.NO_WEIGHTS: "is not installed (the installer runs “actrec download”)",
    DetectorStatus.SILENT: "has stopped",
}


def capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_sentence(text: str) -> str:
    return capitalize(text.removesuffix(".")) + "."


def format_elapsed_time(elapsed_s: float) -> str:
    minutes = int(elapsed_s) // 60
    if minutes < 120:
        return f"{minutes} min ago" if minutes > 0 else "Just now"
    return f"{minutes // 60} hours ago" if minutes < 48 * 60 else f"{minutes // 1440} days ago"


def format_responder(incident: Incident) -> str:
    return f"{incident.acknowledged_by or 'Someone'} is responding"


def format_outcome(incident: Incident, outcome: Outcome) -> str:
    is_other_kind = incident.kind not in (IncidentType.FALL, IncidentType.LONG_LIE)
    return "A real alert" if is_other_kind and outcome is Outcome.FALL else OUTCOMES[outcome]


def format_result(incident: Incident) -> str:
    """Return a label for the history."""
    is_recovered = IncidentStatus.RECOVERED in incident.times
    if incident.is_open:
        return "Not answered"
    if incident.outcome:
        return format_outcome(incident, incident.outcome)
    if incident.kind is IncidentType.UNMONITORED:
        return "Restored" if is_recovered else "Answered"
    if IncidentStatus.CONFIRMED in incident.times:
        return "Drill" if incident.is_drill else "No outcome yet"
    if incident.is_retracted:
        return "Not a fall"
    return "Got straight up" if is_recovered else "Being checked"


def format_people(people: list[State]) -> str:
    return f"In view: {', '.join(map(_format_person, people))}" if people else "Nobody in view"


def _format_person(state: State) -> str:
    if state.on_floor:
        return "someone on the floor"
    details = [text.replace("_", " ") for text in (state.activity, state.zone) if text != UNKNOWN]
    detail = ", ".join(filter(None, details))
    return f"someone ({detail})" if detail else "someone"
