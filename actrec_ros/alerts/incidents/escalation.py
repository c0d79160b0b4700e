"""Decides which status changes are sent to whom, and when an open incident is sent again."""

from __future__ import annotations

import logging
from collections.abc import Callable

from actrec_ros.alerts.delivery.dispatcher import Dispatcher
from actrec_ros.alerts.delivery.notifications import (
    Notification,
    build_incident_notification,
    get_subject,
)
from actrec_ros.alerts.incidents.incident import Incident, IncidentEvent, IncidentType
from actrec_ros.alerts.incidents.incident import IncidentStatus as Status
from actrec_ros.settings.alerts import AlertSettings

MAX_REMINDER_INTERVAL_S = 3600.0
logger = logging.getLogger(__name__)


class Escalator:
    """Returns notifications; the caller journals and enqueues them."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        get_settings: Callable[[str], AlertSettings],
        get_attachment: Callable[[Incident], bytes | None],
        clock: Callable[[], float],
        wall_clock: Callable[[], float],
    ) -> None:
        self._dispatcher, self._get_settings = dispatcher, get_settings
        self._get_attachment, self._clock, self._wall_clock = get_attachment, clock, wall_clock
        self._notified_at: dict[Incident, float] = {}  # Open incidents, on the steady clock.

    def resume_incident(self, incident: Incident) -> None:
        elapsed_s = max(0.0, self._wall_clock() - incident.notified_at)
        self._notified_at[incident] = self._clock() - elapsed_s

    def handle_event(self, event: IncidentEvent) -> Notification | None:
        status, incident = event
        if status is Status.CONFIRMED:
            # A reopened incident goes to everyone who was told that it had been answered.
            level = min(incident.escalation_level, self._count_groups(incident))
            incident.escalation_level = max(level, 1)
            notification = self._create_alert(incident, is_reminder=False)
            notification.attachment = self._get_attachment(incident) if incident.source else None
            return notification
        if not incident.is_open and self._notified_at.pop(incident, None) is not None:
            self._dispatcher.cancel_reminders(get_subject(incident))
        groups = self._dispatcher.get_groups(incident.room)
        count = sum(group <= incident.escalation_level for group in groups)
        is_recovery = status is Status.RECOVERED and incident.kind is not IncidentType.UNMONITORED
        # A single recipient is not notified of their own acknowledgement.
        if (is_recovery and count) or (status is Status.ACKNOWLEDGED and count > 1):
            return build_incident_notification(incident, status, self._get_page_url(incident))
        return None

    def create_reminders(self, is_needed: Callable[[Incident], bool]) -> list[Notification]:
        """Return, for each due incident, a notification that reaches one more group."""
        reminders = []
        for incident in list(self._notified_at):
            if self._clock() >= self._compute_due_time(incident) and is_needed(incident):
                incident.escalation_level += 1
                reminders.append(self._create_alert(incident, is_reminder=True))
                logger.warning("%s (incident %s)", reminders[-1].title, incident.id)
        return reminders

    def _create_alert(self, incident: Incident, is_reminder: bool) -> Notification:
        self._dispatcher.cancel_reminders(get_subject(incident))
        self._notified_at[incident], incident.notified_at = self._clock(), self._wall_clock()
        page_url = self._get_page_url(incident)
        return build_incident_notification(incident, Status.CONFIRMED, page_url, is_reminder)

    def _compute_due_time(self, incident: Incident) -> float:
        exponent = min(max(incident.escalation_level - self._count_groups(incident), 0), 16)
        interval_s = self._get_settings(incident.room).escalate_after_s * 2**exponent
        return self._notified_at[incident] + min(interval_s, MAX_REMINDER_INTERVAL_S)

    def _count_groups(self, incident: Incident) -> int:
        return max(self._dispatcher.get_groups(incident.room), default=1)

    def _get_page_url(self, incident: Incident) -> str:
        return self._get_settings(incident.room).page_url
