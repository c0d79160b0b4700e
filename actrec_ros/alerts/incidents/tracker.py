"""Associates falls and long lies with incidents, across tracks, cameras and restarts.

Ambiguity resolves to an alert: a duplicate is better than a miss, and a recovery requires a
contiguous track of the same person.
"""

from __future__ import annotations

import hashlib
import math
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from actrec_ros.alerts.incidents.incident import (
    Incident,
    IncidentEvent,
    IncidentType,
    Location,
    Situation,
)
from actrec_ros.alerts.incidents.incident import IncidentStatus as Status
from actrec_ros.data import FULL_FRAME_TRACK_ID, NO_TRACK_ID, Fall, Monitoring, State
from actrec_ros.falls.track_history import CONFIG as HISTORY_CONFIG
from actrec_ros.falls.track_history import FloorInterval, Timestamp, TrackHistory, is_near
from actrec_ros.settings.alerts import AlertSettings


@dataclass(frozen=True)
class AssociationConfig:
    cross_camera_window_s: float = 3.0  # Two cameras of a room report one fall within this time.
    repeat_fall_window_s: float = 30.0  # Another fall without a recovery joins the incident.
    open_suppression_s: float = 3600.0  # From the last on-floor state, for an open incident.
    acknowledged_suppression_s: float = 120.0  # The same, for an acknowledged one.
    max_distance_m: float = 1.5  # Between two map positions of one person.
    takeover_window_s: float = 3.0  # A new track where someone just stood was not found down.
    retraction_window_s: float = 3.5  # Nobody lands and gets up again in less.
    max_clock_offset_s: float = 60.0  # Within it, a camera's stamps are taken as Unix time.
    max_retained_fall_age_s: float = 3600.0
    down_at_update_interval_s: float = 30.0  # Limits journal writes.
    max_incident_count: int = 1000


CONFIG = AssociationConfig()


@dataclass(eq=False)
class _IncidentState:
    """An incident with its times on the steady clock."""

    incident: Incident
    started_at: float
    last_down_at: float
    is_pairable: bool = True  # `started_at` is accurate enough to match another camera's fall.

    def suppresses_new_incident(self, now: float) -> bool:
        times = self.incident.times
        # A robot's next round can take long, but the map position identifies the person.
        is_mapped = self.incident.location and self.incident.location.is_fixed
        is_closed = Status.ACKNOWLEDGED in times and (self.incident.outcome or not is_mapped)
        timeout_s = CONFIG.acknowledged_suppression_s if is_closed else CONFIG.open_suppression_s
        return Status.RECOVERED not in times and now - self.last_down_at < timeout_s


@dataclass(eq=False)
class _LinkedTrack(TrackHistory):
    linked: _IncidentState | None = None
    location: Location | None = None
    is_identity_confirmed: bool = False  # It is the incident's person, and so can recover it.


@dataclass
class _CameraTracks:
    room: str
    source: str
    timestamp: Timestamp  # Of the latest state.
    tracks: dict[int, _LinkedTrack] = field(default_factory=dict)
    orphaned_intervals: list[FloorInterval] = field(default_factory=list)
    last_up: dict[int, _LinkedTrack] = field(default_factory=dict)  # Recently removed tracks.
    moved_at: float = -math.inf
    is_synchronized: bool = False  # Its stamps are Unix time.

    def remove_track(self, track_id: int) -> None:
        track = self.tracks.pop(track_id)
        if track.floor_interval:
            self.orphaned_intervals.append(track.floor_interval)
        elif track.was_seen_up:
            self.last_up[track_id] = track

    def advance(self, state: State, timestamp: Timestamp, unix_time: float) -> None:
        """Drop the tracks that `state` shows to have been interrupted, and expired intervals."""
        now, step_ns = timestamp.now, timestamp.stamp_ns - self.timestamp.stamp_ns
        is_current = abs(unix_time - timestamp.stamp_ns / 1e9) < CONFIG.max_clock_offset_s
        if step_ns:
            self.is_synchronized = step_ns > 0 and (is_current or self.is_synchronized)
        self.timestamp = timestamp
        if state.moment.monitoring == Monitoring.CAMERA_MOVING:
            self.moved_at = now
        for track_id, track in list(self.tracks.items()):
            if state.track.id == NO_TRACK_ID or not timestamp.is_contiguous_with(track.timestamp):
                self.remove_track(track_id)
        self.orphaned_intervals = [i for i in self.orphaned_intervals if i.is_resumable(now)]
        self.last_up = {
            track_id: track
            for track_id, track in self.last_up.items()
            if now - track.timestamp.now < CONFIG.takeover_window_s
        }


class IncidentTracker:
    """`now` is in seconds on any monotonic clock; `wall_clock` only dates the status changes.

    `get_room_settings`, if given, replaces `settings` for each room.
    """

    def __init__(
        self,
        settings: AlertSettings,
        wall_clock: Callable[[], float] = time.time,
        get_room_settings: Callable[[str], AlertSettings] | None = None,
    ) -> None:
        self.settings = settings
        self.dirty_incidents: set[Incident] = set()  # Changed with no event; the caller clears it.
        self._wall_clock = wall_clock
        self._get_settings = get_room_settings or (lambda room: self.settings)
        self._cameras: dict[tuple[str, str], _CameraTracks] = {}
        self._entries: dict[Incident, _IncidentState] = {}
        self._pending: list[_IncidentState] = []  # Neither confirmed nor recovered.
        self._entries_by_fall: dict[tuple[str, str, str], _IncidentState] = {}

    def restore_incident(self, incident: Incident, now: float) -> None:
        """Resume an incident from before a restart. Call in chronological order."""
        detected_at = incident.times[Status.DETECTED]
        down_age_s = max(0.0, self._wall_clock() - max(incident.down_at, detected_at))
        started_at = now - max(0.0, self._wall_clock() - detected_at)
        is_pairable = now - started_at < CONFIG.repeat_fall_window_s
        self._add_entry(_IncidentState(incident, started_at, now - down_age_s, is_pairable))

    def update(
        self,
        state: State,
        now: float,
        room: str = "",
        source: str = "",
        location: Location | None = None,
    ) -> list[IncidentEvent]:
        """Process one state and return the status changes that it causes."""
        timestamp = Timestamp(now, state.moment.stamp_ns)
        camera = self._cameras.get((room, source))
        if camera is None:
            camera = self._cameras[room, source] = _CameraTracks(room, source, timestamp)
        camera.advance(state, timestamp, self._wall_clock())
        is_person = state.track.id not in (NO_TRACK_ID, FULL_FRAME_TRACK_ID)
        events = list(self._update_track(camera, state, location)) if is_person else []
        return events + self.tick(now)

    def add_retained_fall(
        self, state: State, now: float, room: str, source: str
    ) -> list[IncidentEvent]:
        """Confirm a fall that no later state repeats, unless it is known. No track is affected."""
        if state.fall is None or (room, source, state.fall.id) in self._entries_by_fall:
            return []
        age_s = self._wall_clock() - state.fall.stamp_ns / 1e9
        camera = _CameraTracks(room, source, Timestamp(now, state.moment.stamp_ns))
        if 0 <= age_s < CONFIG.max_retained_fall_age_s:
            camera.timestamp = Timestamp(now, round(self._wall_clock() * 1e9))
        track = _LinkedTrack(state, camera.timestamp)
        events = list(self._handle_fall(camera, track, state.fall))
        if state.track.ended and track.linked in self._pending:
            events.append(self._set_status(track.linked, Status.CONFIRMED))
        return events

    def tick(self, now: float) -> list[IncidentEvent]:
        """Confirm pending falls older than `confirm_after_s`, even if no state has arrived."""
        due = [e for e in self._pending if e.started_at <= now - self._get_confirm_after_s(e)]
        return [self._set_status(entry, Status.CONFIRMED) for entry in due]

    def finish(self) -> list[IncidentEvent]:
        """Confirm all pending falls, at the end of a recording."""
        return self.tick(float("inf"))

    def get_visible_people(self, room: str, now: float) -> list[State]:
        """Return the current states of the camera of `room` that has the most tracks."""
        states_by_camera = [
            [track.state for track in camera.tracks.values() if track.is_monitored(now)]
            for camera in self._cameras.values()
            if camera.room == room
        ]
        return max(states_by_camera, key=len, default=[])

    def get_situation(self, incident: Incident, now: float) -> Situation:
        """Return what the cameras show of the incident's person; never NOT_MONITORED."""
        if Status.RECOVERED in incident.times:
            return Situation.GOT_UP
        entry = self._entries.get(incident)
        tracks = (track for camera in self._cameras.values() for track in camera.tracks.values())
        states = [t.state for t in tracks if entry and t.linked is entry and t.is_monitored(now)]
        states = [state for state in states if state.track.seen]
        if any(state.on_floor or (state.fall and state.posture == "lying") for state in states):
            return Situation.ON_FLOOR
        return Situation.OFF_FLOOR if states else Situation.OUT_OF_VIEW

    def get_time_since_down_s(self, incident: Incident, now: float) -> float:
        """Return the age of the last `on_floor` state of the incident's person."""
        entry = self._entries.get(incident)
        return now - entry.last_down_at if entry else math.inf

    def _get_confirm_after_s(self, entry: _IncidentState) -> float:
        return self._get_settings(entry.incident.room).confirm_after_s

    def _update_track(
        self, camera: _CameraTracks, state: State, location: Location | None
    ) -> Iterator[IncidentEvent]:
        track = camera.tracks.get(state.track.id)
        if track is None:
            track = camera.tracks[state.track.id] = _LinkedTrack(state, camera.timestamp)
            for previous in camera.last_up.values():
                if is_near(previous.state.track.box, state.track.box):
                    track.up_s = previous.up_s
        track.add_state(state, camera.timestamp)
        track.location = location or track.location
        if state.fall:
            yield from self._handle_fall(camera, track, state.fall)
        if state.on_floor:
            yield from self._handle_on_floor(camera, track)
        upright_s = track.update_upright_duration(track.linked in self._pending)
        if upright_s is not None:
            yield from self._handle_upright(track, upright_s)
        if state.track.ended:
            camera.remove_track(state.track.id)
            entry = track.linked
            if entry in self._pending and not self._is_seen_down(entry, camera.timestamp.now):
                yield self._set_status(entry, Status.CONFIRMED)

    def _handle_fall(
        self, camera: _CameraTracks, track: _LinkedTrack, fall: Fall
    ) -> Iterator[IncidentEvent]:
        now = camera.timestamp.now
        # A fall cannot be in the future, and another recognizer may leave its stamp unset.
        fell_at = min(camera.timestamp.to_steady_time(fall.stamp_ns), now) if fall.stamp_ns else now
        key = (camera.room, camera.source, fall.id)
        entry = self._entries_by_fall.get(key)
        if entry is None:
            entry = self._match_fall(camera, track, fall, fell_at)
            if entry is None:
                entry = self._create_entry(camera, track, fall, fell_at)
                yield self._set_status(entry, Status.DETECTED)
            entry.incident.falls.append((camera.source, fall.id))
            self._entries_by_fall[key] = track.linked = entry
            self.dirty_incidents.add(entry.incident)
        track.linked = track.linked or entry
        track.is_identity_confirmed |= track.linked is entry
        if entry in self._pending:
            incident, state = entry.incident, track.state
            incident.activity = state.activity
            incident.fall_probability = max(incident.fall_probability, state.fall_probability)
            if now - fell_at >= self._get_confirm_after_s(entry):
                yield self._set_status(entry, Status.CONFIRMED)

    def _match_fall(
        self, camera: _CameraTracks, track: _LinkedTrack, fall: Fall, fell_at: float
    ) -> _IncidentState | None:
        """Return the incident that a new fall id duplicates, if any."""
        linked = track.linked
        is_recent = linked and fell_at - linked.started_at < CONFIG.repeat_fall_window_s
        is_answered = linked and Status.ACKNOWLEDGED in linked.incident.times
        if linked and is_recent and not is_answered and linked.suppresses_new_incident(fell_at):
            return linked
        gaps_s = {}
        for entry in self._iterate_entries(camera.room):
            incident = entry.incident
            is_dismissed = incident.status is Status.RECOVERED and not incident.is_open
            is_matched = any(source == camera.source for source, _ in incident.falls)
            is_candidate = entry.is_pairable and not (is_dismissed or is_matched)
            if incident.kind is IncidentType.FALL and is_candidate:
                gaps_s[entry] = abs(fell_at - entry.started_at)
                # This camera's states may be late: also convert the stamp by the first camera's.
                first = self._cameras.get((camera.room, incident.source))
                max_age_s = HISTORY_CONFIG.max_state_gap_s
                if first and camera.timestamp.now - first.timestamp.now <= max_age_s:
                    gap_s = abs(first.timestamp.to_steady_time(fall.stamp_ns) - entry.started_at)
                    gaps_s[entry] = min(gaps_s[entry], gap_s)
        matches = (entry for entry in gaps_s if gaps_s[entry] <= CONFIG.cross_camera_window_s)
        return min(matches, key=gaps_s.__getitem__, default=None)

    def _handle_on_floor(
        self, camera: _CameraTracks, track: _LinkedTrack
    ) -> Iterator[IncidentEvent]:
        now, box = camera.timestamp.now, track.state.track.box
        interval = track.extend_floor_interval(camera.orphaned_intervals)
        if not (track.linked and track.linked.suppresses_new_incident(now)):
            track.linked, track.is_identity_confirmed = self._match_location(camera, track), False
        settings = self._get_settings(camera.room)
        if not track.linked and interval.is_due(settings.long_lie_after_s, settings.found_after_s):
            track.linked = self._create_entry(camera, track, None, interval.start.now)
            track.is_identity_confirmed = True
            yield self._set_status(track.linked, Status.DETECTED)
            yield self._set_status(track.linked, Status.CONFIRMED)
        interval.is_reported = track.linked is not None
        if track.linked:
            track.linked.last_down_at, incident = now, track.linked.incident
            if incident.source == camera.source:
                incident.box = box
            incident.location = track.location or incident.location
            if abs(self._wall_clock() - incident.down_at) > CONFIG.down_at_update_interval_s:
                incident.down_at = self._wall_clock()
                self.dirty_incidents.add(incident)

    def _match_location(self, camera: _CameraTracks, track: _LinkedTrack) -> _IncidentState | None:
        """Return an incident that has no track in this camera and may be the person of `track`."""
        now = camera.timestamp.now
        tracked = {other.linked for other in camera.tracks.values() if other.is_seen_down(now)}
        entries = (e for e in self._iterate_entries(camera.room) if e not in tracked)
        candidates = (entry for entry in entries if entry.suppresses_new_incident(now))
        return next((e for e in candidates if self._is_same_person(e, camera, track)), None)

    def _is_same_person(
        self, entry: _IncidentState, camera: _CameraTracks, track: _LinkedTrack
    ) -> bool:
        incident, now = entry.incident, camera.timestamp.now
        distance_m = (
            track.location.compute_distance_m(incident.location) if track.location else None
        )
        if distance_m is not None:
            return distance_m <= CONFIG.max_distance_m
        is_recent = now - entry.last_down_at < CONFIG.acknowledged_suppression_s
        if incident.source != camera.source:  # The boxes of two cameras are not comparable.
            return is_recent or self._is_seen_down(entry, now)
        is_passing = track.floor_interval is not None and track.floor_interval.is_passing
        if is_passing or camera.moved_at > entry.last_down_at:  # Nor are those of two views.
            return is_recent or incident.is_open
        return is_near(incident.box, track.state.track.box)

    def _handle_upright(self, track: _LinkedTrack, upright_s: float) -> Iterator[IncidentEvent]:
        entry, min_s = track.linked, HISTORY_CONFIG.min_upright_s
        if entry is None or (entry.incident.kind is IncidentType.LONG_LIE and upright_s < min_s):
            return
        if not self._is_seen_down(entry, track.timestamp.now):
            if track.is_identity_confirmed and Status.RECOVERED not in entry.incident.times:
                is_early = track.timestamp.now - entry.started_at <= CONFIG.retraction_window_s
                is_refuted = is_early or track.state.posture != "upright"
                entry.incident.is_retracted = entry in self._pending and is_refuted
                yield self._set_status(entry, Status.RECOVERED)
        elif upright_s < min_s + CONFIG.cross_camera_window_s:
            return  # The other camera may lag; after this time, it is tracking another person.
        track.linked, track.is_identity_confirmed, track.floor_interval = None, False, None

    def _is_seen_down(self, entry: _IncidentState, now: float) -> bool:
        tracks = (track for camera in self._cameras.values() for track in camera.tracks.values())
        return any(track.linked is entry and track.is_seen_down(now) for track in tracks)

    def _iterate_entries(self, room: str) -> Iterator[_IncidentState]:
        return (entry for entry in reversed(self._entries.values()) if entry.incident.room == room)

    def _create_entry(
        self, camera: _CameraTracks, track: _LinkedTrack, fall: Fall | None, started_at: float
    ) -> _IncidentState:
        """Create an incident for `fall`, or for a long lie if it is None."""
        room, source, state = camera.room, camera.source, track.state
        if fall:  # A deterministic id is the same after a restart without a journal.
            digest = hashlib.sha256(repr((room, source, fall.id)).encode()).hexdigest()
            kind, stamp_ns = IncidentType.FALL, fall.stamp_ns
        else:
            kind, digest, stamp_ns = IncidentType.LONG_LIE, uuid.uuid4().hex, state.moment.stamp_ns
        incident = Incident(
            digest[:10], kind, room, source, state.track.id, stamp_ns, state.track.box
        )
        incident.activity, incident.times = state.activity, {Status.DETECTED: self._wall_clock()}
        incident.location, incident.is_replay = track.location, state.moment.is_replay
        incident.image_size = (0, 0) if state.moment.view_changed else state.moment.size
        age_s = camera.timestamp.now - started_at if fall else 0.0
        incident.occurred_at = self._wall_clock() - age_s
        if camera.is_synchronized and stamp_ns:
            incident.occurred_at = min(incident.occurred_at, stamp_ns / 1e9)
        return self._add_entry(_IncidentState(incident, started_at, camera.timestamp.now))

    def _add_entry(self, entry: _IncidentState) -> _IncidentState:
        incident = entry.incident
        self._entries[incident] = entry
        self._entries_by_fall.update({(incident.room, *fall): entry for fall in incident.falls})
        if incident.status is Status.DETECTED:
            self._pending.append(entry)
        if len(self._entries) > CONFIG.max_incident_count:
            oldest = self._entries.pop(next(iter(self._entries))).incident
            for fall in oldest.falls:
                self._entries_by_fall.pop((oldest.room, *fall), None)
        return entry

    def _set_status(self, entry: _IncidentState, status: Status) -> IncidentEvent:
        entry.incident.times.setdefault(status, self._wall_clock())
        if status is not Status.DETECTED and entry in self._pending:
            self._pending.remove(entry)
        return IncidentEvent(status, entry.incident)
