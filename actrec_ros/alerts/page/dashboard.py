"""Selects and orders what needs attention, and summarizes it in the banner."""

from __future__ import annotations

from typing import NamedTuple

from actrec_ros.alerts.delivery.notifications import format_headline, format_room_name
from actrec_ros.alerts.incidents.incident import (
    Incident,
    IncidentStatus,
    IncidentType,
    Situation,
)
from actrec_ros.alerts.manager import Overview
from actrec_ros.alerts.monitoring.watchdog import RoomStatus
from actrec_ros.alerts.page import texts
from actrec_ros.data import DetectorStatus

OUTCOME_PROMPT_DURATION_S = 3600.0  # An acknowledged incident without an outcome stays this long.
MAX_TICK_AGE_S = 10.0
# Worst first. None is a rule or a monitoring fault.
_SITUATION_ORDER = (
    Situation.ON_FLOOR,
    Situation.NOT_MONITORED,
    Situation.OUT_OF_VIEW,
    None,
    Situation.OFF_FLOOR,
    Situation.GOT_UP,
)


class Card(NamedTuple):
    incident: Incident
    situation: Situation | None
    level: str  # A CSS class: urgent, danger, warning or good.


class Banner(NamedTuple):
    level: str
    title: str
    detail: str


class Dashboard(NamedTuple):
    cards: list[Card]  # Open first, then the worst situation, then the newest.
    unmonitored_rooms: list[RoomStatus]  # Those that no card covers.
    banner: Banner
    alarm_ids: list[str]  # The page rings while there are any.


def build_dashboard(overview: Overview, now: float) -> Dashboard:
    cards = list(filter(None, (build_card(i, overview, now) for i in overview.incidents)))
    cards.sort(
        key=lambda card: (
            not card.incident.is_open,
            card.incident.is_open and card.incident.kind is IncidentType.UNMONITORED,
            _SITUATION_ORDER.index(card.situation),
            -card.incident.occurred_at,
        )
    )
    covered = {c.incident.room for c in cards if c.incident.kind is IncidentType.UNMONITORED}
    rooms = [r for r, _ in overview.rooms if not r.is_monitored and r.name not in covered]
    alarm_ids = [card.incident.id for card in cards if card.incident.is_open]
    alarm_ids += ["stalled"] if is_stalled(overview) else []
    return Dashboard(cards, rooms, _build_banner(overview, cards), alarm_ids)


def build_card(incident: Incident, overview: Overview, now: float) -> Card | None:
    """Return None if `incident` no longer needs attention."""
    situation = overview.situations.get(incident.id)
    if incident.is_open:
        return Card(incident, situation, "urgent")
    acknowledged_at = incident.times.get(IncidentStatus.ACKNOWLEDGED)
    if acknowledged_at is None:
        return None
    is_recovered = IncidentStatus.RECOVERED in incident.times
    if incident.kind is IncidentType.UNMONITORED:
        return None if is_recovered else Card(incident, None, "warning")
    if situation is Situation.ON_FLOOR and incident.outcome in (None, "fall"):
        return Card(incident, situation, "danger")
    if incident.outcome or now - acknowledged_at > OUTCOME_PROMPT_DURATION_S:
        return None
    is_safe = is_recovered or situation is Situation.OFF_FLOOR
    return Card(incident, situation, "good" if is_safe else "warning")


def is_stalled(overview: Overview) -> bool:
    return overview.tick_age_s > MAX_TICK_AGE_S


def _build_banner(overview: Overview, cards: list[Card]) -> Banner:
    """Report the worst condition. The text is stable: screen readers announce each change."""
    if open_incidents := [card.incident for card in cards if card.incident.is_open]:
        newest = max(
            open_incidents, key=lambda i: (i.kind is not IncidentType.UNMONITORED, i.occurred_at)
        )
        count = len(open_incidents)
        detail = f"{count} alerts need an answer" if count > 1 else "Nobody has answered yet"
        return Banner("urgent", format_headline(newest), detail)
    if is_stalled(overview):
        return Banner("urgent", "Alerts have stopped", "Restart the alert computer")
    if cards and cards[0].level == "danger":
        return _build_card_banner(cards[0])
    if names := [format_room_name(r.name) for r, _ in overview.rooms if not r.is_monitored]:
        return Banner("warning", f"Not monitored: {', '.join(names)}", "A fall would be missed")
    if cards and cards[0].level == "warning":
        return _build_card_banner(cards[0])
    for room, people in overview.rooms:
        if any(state.on_floor for state in people):
            return Banner("warning", "Someone is on the floor", f"In {format_room_name(room.name)}")
    if overview.problems:
        return Banner("warning", "Alerts need attention", texts.capitalize(overview.problems[0]))
    if overview.replay:
        return Banner("warning", "This is a replay", "No live camera is watched")
    count = len(overview.rooms)
    detail = "The room is monitored" if count == 1 else f"All {count} rooms are monitored"
    if any(room.detector is not DetectorStatus.OK for room, _ in overview.rooms):
        detail += ", with limits"
    return Banner("good", "No alerts", detail)


def _build_card_banner(card: Card) -> Banner:
    detail = [texts.SITUATIONS.get(card.situation), texts.format_responder(card.incident)]
    return Banner(card.level, format_headline(card.incident), " · ".join(filter(None, detail)))
