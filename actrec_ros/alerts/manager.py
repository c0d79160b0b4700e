"""The logic of the fall-alert node, without ROS."""

from __future__ import annotations

import dataclasses
import logging
import os
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from actrec_ros.alerts.delivery.dispatcher import Dispatcher
from actrec_ros.alerts.delivery.notifications import (
    Notification,
    build_coverage_notification,
    format_headline,
    format_room_name,
    get_subject,
    sanitize_text,
)
from actrec_ros.alerts.incidents.drills import DrillSchedule
from actrec_ros.alerts.incidents.escalation import Escalator
from actrec_ros.alerts.incidents.incident import (
    AcknowledgeError,
    Incident,
    IncidentEvent,
    IncidentType,
    Location,
    Outcome,
    Resolution,
    Situation,
    select_incident,
    validate_resolution,
)
from actrec_ros.alerts.incidents.incident import IncidentStatus as Status
from actrec_ros.alerts.incidents.tracker import IncidentTracker
from actrec_ros.alerts.monitoring.heartbeat import HeartbeatClient
from actrec_ros.alerts.monitoring.watchdog import Coverage, CoverageChange, RoomStatus, Watchdog
from actrec_ros.alerts.paths import get_clip_directory, get_journal_path
from actrec_ros.alerts.review.archive import Archive, RecentRecords
from actrec_ros.alerts.review.clips import ClipStore
from actrec_ros.alerts.review.evidence import Evidence
from actrec_ros.alerts.review.recorder import EvidenceRecorder
from actrec_ros.alerts.review.rest_zones import ACCEPTED, DISMISSED, RestZoneFilter
from actrec_ros.alerts.storage.buffered_journal import BufferedJournal
from actrec_ros.alerts.storage.journal import Journal
from actrec_ros.alerts.storage.rows import JournalEntry
from actrec_ros.data import State
from actrec_ros.falls.track_history import Timestamp
from actrec_ros.settings import Settings
from actrec_ros.settings.alerts import AlertSettings

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class ManagerConfig:
    history_length: int = 200  # Closed incidents kept in memory.
    drain_timeout_s: float = 3.0  # Wait at shutdown for notifications that no journal holds.
    max_down_age_s: float = 2.0  # Of an on-floor state, for the person to count as still down.


CONFIG = ManagerConfig()


class Overview(NamedTuple):
    """A snapshot for the page and the diagnostics."""

    rooms: list[tuple[RoomStatus, list[State]]]  # Each with its visible people.
    lost_rooms: list[str]  # Unmonitored, after debouncing.
    incidents: list[Incident]
    problems: list[str]
    replay: bool
    situations: dict[str, Situation]  # By incident id, for falls and long lies.
    drills: dict[str, float]  # Room -> the Unix time at which its drill ends.
    tick_age_s: float
    can_deliver: bool


class AlertManager:
    """Turns states into notifications. Thread-safe; no method blocks on a server.

    `node_name` keys its journal rows. `placeholder_rooms`: see `Watchdog`. `topic_settings` replace
    `settings` for the rooms that report on those topics. `publish_event` receives each status
    change, except those of unmonitored rooms. `get_attachment` may return PNG bytes for an alert.
    A caregiver's action that is refused raises AcknowledgeError.

    Attributes:
        archive: Incidents of any age, with their evidence.
        problem_sources: Functions whose sentences are added to `Overview.problems`.
    """

    def __init__(
        self,
        settings: AlertSettings,
        *,
        node_name: str = "",
        placeholder_rooms: Mapping[str, str],
        topic_settings: Mapping[str, Settings] | None = None,
        publish_event: Callable[[IncidentEvent], None] = lambda event: None,
        get_attachment: Callable[[Incident], bytes | None] = lambda incident: None,
        environ: Mapping[str, str] = os.environ,
        clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._clock, self._wall_clock, self._publish_event = clock, wall_clock, publish_event
        self._lock = threading.RLock()
        self.set_settings(settings, topic_settings or {})
        self._topics_by_room = {room: topic for topic, room in placeholder_rooms.items() if topic}
        self._rooms_by_camera: dict[tuple[str, str], str] = {}  # (topic, source) -> room.
        journal_path = None if settings.replay else get_journal_path(settings)
        self._journal = BufferedJournal(journal_path, node_name, clock)
        get_settings = self._get_alert_settings
        self._dispatcher = Dispatcher(get_settings, environ, self._lock, self._journal.save_entries)
        self._escalator = Escalator(
            self._dispatcher, get_settings, get_attachment, clock, wall_clock
        )
        ping_url = "" if settings.replay else environ.get("ACTREC_PING_URL", "").strip()
        self._heartbeat = HeartbeatClient(ping_url) if ping_url else None
        # Replayed states must neither join nor recover a live incident.
        self._tracker, self._replay_tracker = (
            IncidentTracker(settings, wall_clock, get_settings) for _ in range(2)
        )
        stored_rooms = self._journal.try_operation(Journal.read_rooms) or []
        self._watchdog = Watchdog(get_settings, clock(), stored_rooms, placeholder_rooms)
        self._drills, self._rest_zones = DrillSchedule(wall_clock), RestZoneFilter()
        self._replay_directory = tempfile.TemporaryDirectory() if settings.replay else None
        replay_path = self._replay_directory and Path(self._replay_directory.name)
        self._clips = ClipStore(replay_path or get_clip_directory(settings))
        self._recorder = EvidenceRecorder(self._clips, self._get_room_settings)
        self._incidents: dict[str, Incident] = {}
        self._evidence: dict[str, Evidence] = {}
        self.archive = Archive(journal_path, node_name, self._clips, self._copy_recent_records)
        self.problem_sources: list[Callable[[], list[str]]] = []
        self._is_restored, self._ticked_at = False, clock()
        with self._lock:
            self._read_journal_changes()

    @property
    def settings(self) -> AlertSettings:
        return self._node_settings.alerts

    def set_settings(self, settings: AlertSettings, topic_settings: Mapping[str, Settings]) -> None:
        with self._lock:
            self._node_settings, self._topic_settings = Settings(alerts=settings), topic_settings

    def update(
        self,
        state: State,
        room: str,
        source: str,
        topic: str = "",
        location: Location | None = None,
    ) -> None:
        with self._lock:
            now, tracker = self._clock(), self._select_tracker(state.moment.is_replay)
            if tracker is self._tracker:
                self._topics_by_room[room], self._rooms_by_camera[topic, source] = topic, room
                self._watchdog.update(state, now, room, source, topic)
                self._recorder.add_state(state, now, room, source)
            state = self._rest_zones.filter_state(state, room, source)
            if events := tracker.update(state, now, room, source, location):
                self._dispatch_events(events)

    def add_retained_fall(self, state: State, room: str, source: str) -> None:
        """Process the last state of a fall that may have ended while this node was not running."""
        with self._lock:
            state = self._rest_zones.filter_state(state, room, source)
            tracker = self._select_tracker(state.moment.is_replay)
            self._dispatch_events(tracker.add_retained_fall(state, self._clock(), room, source))

    def add_clip_frame(
        self, topic: str, source: str, stamp_ns: int, kind: str, data: bytes
    ) -> None:
        with self._lock:
            if (room := self._rooms_by_camera.get((topic, source))) is not None:
                timestamp = Timestamp(self._clock(), stamp_ns)
                self._recorder.add_frame(room, source, timestamp, kind, data)

    def tick(self) -> None:
        """Run the timers. Call at least once a second."""
        with self._lock:
            now = self._ticked_at = self._clock()
            self._read_journal_changes()
            self._dispatcher.tick([room.name for room in self._watchdog.get_room_statuses(now)])
            self._update_coverage(now)
            events = [*self._tracker.tick(now), *self._replay_tracker.tick(now)]
            events += self._reopen_unattended_incidents(now)
            self._dispatch_events(events)
            self._dispatch_events([], self._escalator.create_reminders(self._needs_reminder))
            if self._heartbeat and self._dispatcher.can_deliver():
                self._heartbeat.tick(now, self.settings.ping_every_s)

    def acknowledge(self, incident_id: str, by: str = "") -> Incident:
        """Close the incident that `select_incident` returns. The first responder is kept."""
        with self._lock:
            incident = select_incident(self._incidents.values(), incident_id)
            if incident.is_open:
                self._close_incident(incident, self._wall_clock(), sanitize_text(by))
            return incident

    def undo_acknowledgement(self, incident_id: str, by: str = "") -> Incident:
        """Reopen an incident, and notify its recipients again."""
        with self._lock:
            incident = select_incident(self._incidents.values(), incident_id)
            if incident.outcome:
                raise AcknowledgeError(f"incident {incident.id} already has an outcome")
            is_over = (
                incident.kind is IncidentType.UNMONITORED and Status.RECOVERED in incident.times
            )
            if Status.ACKNOWLEDGED in incident.times and not is_over:
                logger.warning(
                    "%s reopened incident %s", sanitize_text(by) or "Someone", incident.id
                )
                self._dispatch_events([self._reopen_incident(incident, is_recalled=False)])
            return incident

    def resolve(self, incident_id: str, outcome: str, note: str = "", by: str = "") -> Incident:
        """Record the Outcome of an incident of any age, and acknowledge it."""
        outcome, by = validate_resolution(outcome, note), sanitize_text(by)
        stored = self.archive.get_incident(incident_id)
        with self._lock:
            incident = self._incidents.get(incident_id, stored)
            if incident is None:
                raise AcknowledgeError(f"there is no incident {incident_id!r}")
            incident.outcome, incident.note, incident.resolved_by = outcome, note, by
            if not incident.is_replay:
                resolution = Resolution(incident.id, outcome, note, by, self._wall_clock())
                self._journal.save_entries(resolution)
            if incident.is_open:
                self._close_incident(incident, self._wall_clock(), by)
            return incident

    def raise_rule_incident(
        self, room: str, name: str, text: str, state: State | None = None, source: str = ""
    ) -> Incident:
        """Confirm an incident for the rule `name`, or return its open one that has not ended."""
        with self._lock:
            for incident in self._list_ongoing_incidents(IncidentType.RULE):
                if (incident.room, incident.title) == (room, name) and incident.is_open:
                    return incident
            incident = self._create_incident(IncidentType.RULE, room, name, text)
            if state:
                incident.source, incident.stamp_ns = source, state.moment.stamp_ns
                incident.track, incident.box = state.track.id, state.track.box
                incident.activity, incident.image_size = state.activity, state.moment.size
            self._dispatch_events([IncidentEvent(status, incident) for status in incident.times])
            return incident

    def end_rule_incident(self, room: str, name: str) -> None:
        with self._lock:
            for incident in self._list_ongoing_incidents(IncidentType.RULE):
                if (incident.room, incident.title) == (room, name):
                    incident.times[Status.RECOVERED] = self._wall_clock()
                    self._dispatch_events([IncidentEvent(Status.RECOVERED, incident)])

    def start_drill(self, room: str, by: str = "") -> None:
        with self._lock:
            if room not in [each.name for each in self._watchdog.get_room_statuses(self._clock())]:
                raise AcknowledgeError(f"there is no room {room!r}")
            logger.warning(
                "%s started a drill in %s", sanitize_text(by) or "Someone", format_room_name(room)
            )
            self._drills.start_drill(room, self._get_alert_settings(room).drill_duration_s)
            self._dispatch_events([])

    def end_drill(self, room: str) -> None:
        with self._lock:
            self._drills.end_drill(room)
            self._dispatch_events([])

    def accept_rest_zone(self, zone_id: str, by: str = "") -> None:
        self._set_rest_zone_status(zone_id, ACCEPTED, by)

    def dismiss_rest_zone(self, zone_id: str, by: str = "") -> None:
        """Reject a suggested zone, or remove an accepted one."""
        self._set_rest_zone_status(zone_id, DISMISSED, by)

    def get_overview(self) -> Overview:
        with self._lock:
            now = self._clock()
            statuses = self._watchdog.get_room_statuses(now)
            problems = [
                *self._dispatcher.get_problems(),
                self._journal.problem,
                self._clips.problem,
                self._heartbeat.problem if self._heartbeat else "",
                *(problem for get_problems in self.problem_sources for problem in get_problems()),
            ]
            incidents = self._incidents.values()
            blind_rooms = {room.name for room in statuses if not room.is_monitored}
            return Overview(
                [(room, self._tracker.get_visible_people(room.name, now)) for room in statuses],
                self._watchdog.get_lost_rooms(),
                [incident.copy() for incident in incidents],
                list(filter(None, problems)),
                self.settings.replay,
                {i.id: self._get_situation(i, blind_rooms) for i in incidents if i.is_person_down},
                self._drills.get_active_drills(),
                now - self._ticked_at,
                self._dispatcher.can_deliver(),
            )

    def close(self) -> None:
        is_volatile = self.settings.replay or self._journal.problem
        self._dispatcher.close(CONFIG.drain_timeout_s if is_volatile else 0.0)
        with self._lock:
            self._journal.save_entries(*self._recorder.collect_evidence(float("inf")))
            self._journal.save_entries(*self._take_dirty_entries())
            self._journal.close()
        self._recorder.close()
        if self._replay_directory:
            self._replay_directory.cleanup()

    def _get_room_settings(self, room: str | None) -> Settings:
        topic = None if room is None else self._topics_by_room.get(room)
        return self._topic_settings.get(topic or "", self._node_settings)

    def _get_alert_settings(self, room: str | None) -> AlertSettings:
        return self._get_room_settings(room).alerts

    def _select_tracker(self, is_replay: bool) -> IncidentTracker:
        return self._replay_tracker if is_replay and not self.settings.replay else self._tracker

    def _get_situation(self, incident: Incident, blind_rooms: set[str]) -> Situation:
        situation = self._select_tracker(incident.is_replay).get_situation(incident, self._clock())
        is_blind = situation is Situation.OUT_OF_VIEW and incident.room in blind_rooms
        return Situation.NOT_MONITORED if is_blind else situation

    def _copy_recent_records(self) -> RecentRecords:
        with self._lock:
            incidents = {key: incident.copy() for key, incident in self._incidents.items()}
            return RecentRecords(incidents, dict(self._evidence), dict(self._rest_zones.zones))

    def _set_rest_zone_status(self, zone_id: str, status: str, by: str) -> None:
        zone = next((zone for zone in self.archive.get_rest_zones() if zone.id == zone_id), None)
        if zone is None:
            raise AcknowledgeError(f"there is no rest zone {zone_id!r}; it may have changed")
        zone = dataclasses.replace(zone, status=status, decided_by=sanitize_text(by))
        with self._lock:
            self._rest_zones.zones[zone.id] = zone
            self._journal.save_entries(zone)

    def _list_ongoing_incidents(self, kind: IncidentType) -> list[Incident]:
        incidents = self._incidents.values()
        return [i for i in incidents if i.kind is kind and Status.RECOVERED not in i.times]

    def _create_incident(self, kind: IncidentType, room: str, title: str, text: str) -> Incident:
        unix_time = self._wall_clock()
        times = {Status.DETECTED: unix_time, Status.CONFIRMED: unix_time}
        return Incident(
            uuid.uuid4().hex[:10],
            kind,
            room,
            times=times,
            occurred_at=unix_time,
            title=title,
            text=text,
        )

    def _update_coverage(self, now: float) -> None:
        """Keep one ongoing incident for each unwatched room; other changes are only notices."""
        changes = self._watchdog.tick(now, self._wall_clock())
        unwatched = self._watchdog.get_unwatched_rooms()
        ongoing = {i.room: i for i in self._list_ongoing_incidents(IncidentType.UNMONITORED)}
        if self._is_restored:  # The journal of an earlier release has lost rooms and no incidents.
            missing = unwatched.keys() - ongoing.keys() - {change.room for change in changes}
            changes += [CoverageChange(room, unwatched[room], []) for room in missing]
        events, notices = [], []
        for change in changes:
            notice = build_coverage_notification(change, self._wall_clock())
            level = logging.INFO if change.coverage is Coverage.FULL else logging.WARNING
            logger.log(level, "%s. %s", notice.title, notice.body.replace("\n", " "))
            incident = ongoing.get(change.room)
            if change.coverage is unwatched.get(change.room) and incident is None:
                kind = IncidentType.UNMONITORED
                incident = self._create_incident(kind, change.room, notice.title, notice.body)
                events.append(IncidentEvent(Status.CONFIRMED, incident))
                continue
            if incident:
                notice.group_count, notice.fields["incident"] = (
                    incident.escalation_level,
                    incident.id,
                )
                if change.coverage is Coverage.FULL and self._watchdog.is_unchecked(change.room):
                    notice.body += "\nSomeone who was in view before has not been seen since."
            notices.append(notice)
        for room, incident in ongoing.items():
            is_unchecked = incident.is_open and self._watchdog.is_unchecked(room)
            if room not in unwatched and not is_unchecked:
                incident.times[Status.RECOVERED] = self._wall_clock()
                events.append(IncidentEvent(Status.RECOVERED, incident))
        if events or notices:
            self._dispatch_events(events, notices)

    def _needs_reminder(self, incident: Incident) -> bool:
        """A camera that works again is not reminded of while its hold-down time runs."""
        if incident.kind is not IncidentType.UNMONITORED or self._watchdog.is_unchecked(
            incident.room
        ):
            return True
        statuses = self._watchdog.get_room_statuses(self._clock())
        return not any(room.is_monitored for room in statuses if room.name == incident.room)

    def _reopen_unattended_incidents(self, now: float) -> Iterator[IncidentEvent]:
        """Report again someone who stays on the floor after an acknowledgement or a drill."""
        for incident in self._incidents.values():
            is_dismissed = (
                incident.outcome is Outcome.FALSE_ALARM or Status.RECOVERED in incident.times
            )
            if is_dismissed or incident.is_replay or Status.CONFIRMED not in incident.times:
                continue
            is_down = self._tracker.get_time_since_down_s(incident, now) <= CONFIG.max_down_age_s
            age_s = self._wall_clock() - incident.times.get(Status.ACKNOWLEDGED, float("inf"))
            if self._drills.is_overdue(incident) and (is_down or incident.is_open):
                incident.is_drill = False
                yield self._reopen_incident(incident, is_recalled=True)
            elif is_down and age_s >= self._get_alert_settings(incident.room).recall_after_s:
                yield self._reopen_incident(incident, is_recalled=True)

    def _reopen_incident(self, incident: Incident, is_recalled: bool) -> IncidentEvent:
        if Status.ACKNOWLEDGED in incident.times:
            incident.revoked_acknowledgement_at = incident.times.pop(Status.ACKNOWLEDGED)
        incident.acknowledged_by, incident.is_recalled = "", is_recalled
        return IncidentEvent(Status.CONFIRMED, incident)

    def _close_incident(self, incident: Incident, acknowledged_at: float, by: str) -> None:
        incident.times[Status.ACKNOWLEDGED], incident.acknowledged_by = acknowledged_at, by
        if incident.kind is IncidentType.UNMONITORED:
            self._watchdog.mark_checked(incident.room)
        self._dispatch_events([IncidentEvent(Status.ACKNOWLEDGED, incident)])

    def _read_journal_changes(self) -> None:
        """Resume after a restart, and apply what the command line has written since."""
        stored = self._journal.read_if_changed(
            lambda journal: (
                journal.read_incidents(CONFIG.history_length),
                journal.read_notifications(unsent=True),
                journal.read_drills(),
                journal.read_rest_zones(),
                [journal.read_incident(i.id) for i in self._incidents.values() if i.is_open],
            )
        )
        if stored is None:
            return
        incidents, notifications, drills, zones, previously_open = stored
        self._drills.end_times |= drills
        self._rest_zones.zones |= {zone.id: zone for zone in zones}
        for incident in [*incidents, *filter(None, previously_open)]:
            if incident.id in self._incidents:
                self._merge_incident(self._incidents[incident.id], incident)
            elif not self._is_restored:
                self._restore_incident(incident)
        if not self._is_restored:
            open_subjects = {get_subject(i) for i in self._incidents.values() if i.is_open}
            for notification in notifications:
                self._dispatcher.enqueue(notification)
            for subject in {each.subject for each in notifications} - open_subjects:
                self._dispatcher.cancel_reminders(subject)
        self._is_restored = True

    def _restore_incident(self, incident: Incident) -> None:
        self._incidents[incident.id] = incident
        if incident.is_person_down:
            self._tracker.restore_incident(incident, self._clock())
        if incident.is_open:
            self._escalator.resume_incident(incident)
            self._log_and_publish(IncidentEvent(incident.status, incident))

    def _merge_incident(self, incident: Incident, stored: Incident) -> None:
        if stored.outcome:
            incident.outcome, incident.note = stored.outcome, stored.note
            incident.resolved_by = stored.resolved_by
        acknowledged_at = stored.times.get(Status.ACKNOWLEDGED)
        if incident.is_open and acknowledged_at not in (None, incident.revoked_acknowledgement_at):
            self._close_incident(
                incident, stored.times[Status.ACKNOWLEDGED], stored.acknowledged_by
            )

    def _dispatch_events(
        self, events: list[IncidentEvent], notifications: Iterable[Notification] = ()
    ) -> None:
        """Write to the journal first; then enqueue the notifications and publish the events."""
        notifications = [*filter(None, map(self._handle_event, events)), *notifications]
        for notification in notifications:
            notification.created_at = self._wall_clock()
            # A recipient added later receives reminders, not the backlog.
            notification.is_done = not self._dispatcher.get_groups(notification.room)
            if self.settings.replay and not notification.fields["replay"]:
                notification.title = f"Replay: {notification.title}"
                notification.fields["replay"] = True
        evidence = self._recorder.collect_evidence(self._clock())
        self._evidence |= {each.incident_id: each for each in evidence}
        changed_ids = [event.incident.id for event in events]
        changed_ids += [each.fields["incident"] for each in notifications]
        changed_ids += [each.incident_id for each in evidence]
        changed = filter(None, map(self._incidents.get, changed_ids))
        self._journal.save_entries(
            *(incident for incident in changed if not incident.is_replay),
            *self._take_dirty_entries(),
            *evidence,
            *notifications,
        )
        for notification in notifications:
            self._dispatcher.enqueue(notification)
        for event in events:
            self._log_and_publish(event)
        if events:
            self._evict_closed_incidents()

    def _take_dirty_entries(self) -> list[JournalEntry]:
        entries: list[JournalEntry] = [*self._tracker.dirty_incidents, *self._drills.dirty_drills]
        for room in self._watchdog.dirty_rooms.values():
            if not self._dispatcher.get_groups(room.name):
                # A notice is not repeated, so the first recipient must still receive it.
                is_notice = room.last_notified in (Coverage.DARK, Coverage.PARTIAL)
                coverage = Coverage.FULL if is_notice else room.last_notified
                room = dataclasses.replace(room, last_notified=coverage, darkness_notified=False)
            entries.append(room)
        self._tracker.dirty_incidents.clear()
        self._replay_tracker.dirty_incidents.clear()
        self._drills.dirty_drills.clear()
        self._watchdog.dirty_rooms.clear()
        return entries

    def _evict_closed_incidents(self) -> None:
        """An answered incident that has not ended is evicted last: it may be reported again."""
        closed = [incident for incident in self._incidents.values() if not incident.is_open]
        excess_count = max(len(closed) - CONFIG.history_length, 0)
        older = sorted(closed[: len(closed) // 2], key=lambda i: Status.RECOVERED not in i.times)
        for incident in older[:excess_count]:
            del self._incidents[incident.id]
            self._evidence.pop(incident.id, None)

    def _handle_event(self, event: IncidentEvent) -> Notification | None:
        status, incident = event
        self._incidents[incident.id] = incident
        if self._select_tracker(incident.is_replay) is self._tracker:
            self._drills.handle_event(event)
            if status is Status.DETECTED:
                self._recorder.start_recording(incident, self._clock())
            if status is Status.CONFIRMED and incident.is_person_down:
                self._watchdog.mark_checked(incident.room)
        if incident.is_replay and not self.settings.notify_in_replay:
            return None
        return self._escalator.handle_event(event)

    def _log_and_publish(self, event: IncidentEvent) -> None:
        status, incident = event
        level = logging.WARNING if status is Status.CONFIRMED else logging.INFO
        if incident.kind is IncidentType.UNMONITORED:
            return  # Logged as a change of coverage; subscribers would take it for a fall.
        headline = format_headline(incident)
        logger.log(level, "%s: %s (incident %s)", headline, status.value, incident.id)
        is_live = not (self.settings.replay or incident.is_replay)
        if (
            status is Status.CONFIRMED
            and is_live
            and not self._dispatcher.get_groups(incident.room)
        ):
            logger.error("NOBODY HAS BEEN NOTIFIED: there are no recipients.")
        self._publish_event(event)
