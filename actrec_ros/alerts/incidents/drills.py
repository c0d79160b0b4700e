"""Drills: the next incident in one room is marked, and otherwise treated as a real one."""

from __future__ import annotations

from collections.abc import Callable

from actrec_ros.alerts.incidents.incident import Drill, Incident, IncidentEvent, IncidentStatus

MAX_STAGED_FALL_S = 180.0
"""After this time, a staged fall that is unanswered or still on the floor is reported as real."""


class DrillSchedule:
    def __init__(self, wall_clock: Callable[[], float]) -> None:
        self.end_times: dict[str, float] = {}  # By room, in Unix seconds.
        self.dirty_drills: list[Drill] = []  # The caller clears it.
        self._wall_clock = wall_clock
        self._latest_incidents: dict[str, Incident] = {}

    def start_drill(self, room: str, duration_s: float) -> None:
        self._set_end_time(room, self._wall_clock() + duration_s)

    def end_drill(self, room: str) -> None:
        self._set_end_time(room, 0.0)

    def get_active_drills(self) -> dict[str, float]:
        return {room: until for room, until in self.end_times.items() if until > self._wall_clock()}

    def handle_event(self, event: IncidentEvent) -> None:
        """Mark one incident at a time, and end the drill when one is confirmed."""
        status, incident = event
        room, latest = incident.room, self._latest_incidents.get(incident.room)
        if status is IncidentStatus.CONFIRMED and incident.is_drill:
            self.end_drill(room)
        elif status is IncidentStatus.DETECTED and room in self.get_active_drills():
            is_taken = latest and latest.status is IncidentStatus.DETECTED
            if incident.is_person_down and not is_taken:
                incident.is_drill, self._latest_incidents[room] = True, incident

    def is_overdue(self, incident: Incident) -> bool:
        age_s = self._wall_clock() - incident.times[IncidentStatus.DETECTED]
        return incident.is_drill and age_s >= MAX_STAGED_FALL_S

    def _set_end_time(self, room: str, until: float) -> None:
        self.end_times[room] = until
        self.dirty_drills.append(Drill(room, until))
