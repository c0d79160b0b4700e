"""Tracks whether a fall in each room would be detected, and reports debounced changes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from actrec_ros.alerts.monitoring.interruption import InterruptionTracker
from actrec_ros.data import DetectorStatus, Monitoring, Sensor, State
from actrec_ros.settings.alerts import AlertSettings
from actrec_ros.settings.rules import DAY_S


@dataclass(frozen=True)
class WatchdogConfig:
    state_timeout_s: float = 3.0  # States arrive at 1 Hz or more while the upstream nodes run.
    camera_motion_timeout_s: float = 300.0  # A robot may drive, but detects no falls meanwhile.
    max_night_s: float = 14 * 3600.0  # Longer darkness is a covered lens.
    max_daytime_dark_s: float = 1800.0  # The same, outside `alerts.dark_hours`.
    degradation_timeout_s: float = 60.0
    flap_reset_s: float = 3600.0
    hold_down_factor: float = 4.0  # Multiplies the hold-down time at each flap.
    max_hold_down_s: float = 900.0
    decay_ratio: float = 0.25  # Of the fault's rise rate, so that intermittent faults accumulate.


CONFIG = WatchdogConfig()
_FAULT_DESCRIPTIONS = {
    Monitoring.CANNOT_SEE: "cannot see",
    Monitoring.CAMERA_MOVING: "is moving",
    Monitoring.NO_FRAMES: "sends no pictures",
    Monitoring.FROZEN: "repeats one picture",
    Monitoring.LOW_FRAME_RATE: "sends too few pictures",
    Monitoring.WRONG_ROTATION: "is on its side or upside down",
    Monitoring.WRONG_DEPTH_SCALE: "measures distances wrongly",
}


class Coverage(str, Enum):
    FULL = "full"
    PARTIAL = "partial"
    DARK = "dark"
    COVERED = "covered"  # Dark by day, or for longer than a night.
    LOST = "lost"


class Degradation(Enum):
    """A fault that leaves the room monitored, but less well."""

    ZONES_STALE = "zones_stale"
    DETECTOR_SILENT = "detector_silent"


@dataclass
class RoomRecord:
    """The persistent state of a room. One without cameras is expected only if listed."""

    name: str
    cameras: dict[str, str] = field(default_factory=dict)  # Source -> sensor.
    last_notified: Coverage = Coverage.FULL
    darkness_notified: bool = False


class CoverageChange(NamedTuple):
    room: str
    coverage: Coverage | Degradation
    faults: list[str]


class RoomStatus(NamedTuple):
    """The current status of a room, without debouncing."""

    name: str
    is_monitored: bool
    faults: list[str]
    zones_stale: bool
    unmonitored_since: float | None = None  # Unix seconds.
    detector: DetectorStatus = DetectorStatus.OK


@dataclass
class _DebouncedFault:
    """A leaky integrator, with a hold-down time that grows at each flap."""

    is_active: bool = False
    is_present: bool = False
    level: float = 0.0
    absent_s: float = 0.0
    flap_count: int = 0

    def update(self, is_present: bool, dt: float, set_after_s: float, clear_after_s: float) -> None:
        self.is_present = is_present
        self.absent_s = 0.0 if is_present else self.absent_s + dt
        self.level += (dt if is_present else -CONFIG.decay_ratio * dt) / set_after_s
        self.level = min(max(self.level, 0.0), 1.0)
        if self.absent_s > CONFIG.flap_reset_s:
            self.flap_count = 0
        hold_down_s = clear_after_s * CONFIG.hold_down_factor**self.flap_count
        if self.is_active and self.absent_s >= min(hold_down_s, CONFIG.max_hold_down_s):
            self.is_active, self.level, self.flap_count = False, 0.0, min(self.flap_count + 1, 8)
        elif is_present and self.level >= 1:
            self.is_active = True


@dataclass
class _CameraHealth:
    sensor: str
    outage: _DebouncedFault  # Monitoring is not OK, for any reason.
    failure: _DebouncedFault  # The same, for a reason other than darkness.
    last_status: Monitoring = Monitoring.NO_FRAMES
    last_received_at: float = -math.inf
    has_been_ok: bool = False
    zones_stale: bool = False
    detector: DetectorStatus = DetectorStatus.OK
    topic: str = ""
    first_received_at: float = -math.inf
    interruption: InterruptionTracker = field(default_factory=InterruptionTracker)

    @property
    def has_reported(self) -> bool:
        return self.last_received_at > -math.inf

    def get_status(self, now: float) -> Monitoring:
        is_current = now - self.last_received_at <= CONFIG.state_timeout_s
        is_unchecked = self.interruption.is_unreported and self.last_status == Monitoring.OK
        return self.last_status if is_current and not is_unchecked else Monitoring.NO_FRAMES

    def is_dark(self, now: float) -> bool:
        return self.sensor == Sensor.COLOR and self.get_status(now) == Monitoring.CANNOT_SEE

    def describe_fault(self, source: str, now: float) -> str:
        name = f"the camera {source}".rstrip()
        if not self.has_reported:
            return f"{name} has not reported since the start"
        if now - self.last_received_at > CONFIG.state_timeout_s:
            return f"{name} has stopped reporting"
        if self.last_status == Monitoring.OK:
            return f"{name} was interrupted, and someone who was in view has not been seen since"
        reason = _FAULT_DESCRIPTIONS.get(self.last_status, "is not watched for falls")
        return f"{name} {'is dark or covered' if self.is_dark(now) else reason}"

    def update_faults(self, now: float, dt: float, settings: AlertSettings) -> None:
        status, timeout_s = self.get_status(now), settings.lost_after_s
        if status == Monitoring.CAMERA_MOVING:
            timeout_s = max(timeout_s, CONFIG.camera_motion_timeout_s)
        is_out, clear_after_s = status != Monitoring.OK, settings.restored_after_s
        self.outage.update(is_out, dt, timeout_s, clear_after_s)
        self.failure.update(is_out and not self.is_dark(now), dt, timeout_s, clear_after_s)


@dataclass
class _RoomHealth:
    record: RoomRecord
    cameras: dict[str, _CameraHealth] = field(default_factory=dict)
    outage_s: float = 0.0
    daytime_outage_s: float = 0.0
    unmonitored_since: float | None = None
    degradations: dict[Degradation, _DebouncedFault] = field(
        default_factory=lambda: {each: _DebouncedFault() for each in Degradation}
    )

    def add_camera(self, source: str, sensor: str) -> _CameraHealth:
        # A fault notified before a restart stays active until its hold-down time has passed.
        is_active = self.record.last_notified is not Coverage.FULL
        camera = _CameraHealth(sensor, _DebouncedFault(is_active), _DebouncedFault(is_active))
        self.cameras[source] = camera
        return camera

    def get_coverage(self) -> Coverage | None:
        """Return None while any fault is being debounced."""
        cameras = self.cameras.values()
        if any(f.is_active != f.is_present for c in cameras for f in (c.outage, c.failure)):
            return None
        has_failure = any(camera.failure.is_active for camera in cameras)
        if all(camera.outage.is_active for camera in cameras):
            is_covered = (
                self.record.last_notified is Coverage.COVERED
                or self.outage_s >= CONFIG.max_night_s
                or self.daytime_outage_s >= CONFIG.max_daytime_dark_s
            )
            dark_coverage = Coverage.COVERED if is_covered else Coverage.DARK
            return Coverage.LOST if has_failure else dark_coverage
        return Coverage.PARTIAL if has_failure else Coverage.FULL

    def get_status(self, now: float) -> RoomStatus:
        faults = [
            camera.describe_fault(source, now)
            for source, camera in self.cameras.items()
            if camera.get_status(now) != Monitoring.OK
        ]
        zones_stale = any(camera.zones_stale for camera in self.cameras.values())
        is_monitored = len(faults) < len(self.cameras)
        since = None if is_monitored else self.unmonitored_since
        detector = max((c.detector for c in self.cameras.values()), default=DetectorStatus.OK)
        return RoomStatus(self.record.name, is_monitored, faults, zones_stale, since, detector)

    def update_timers(
        self, now: float, dt: float, unix_time: float, settings: AlertSettings
    ) -> None:
        for camera in self.cameras.values():
            camera.update_faults(now, dt, settings)
        is_out = all(camera.outage.is_active for camera in self.cameras.values())
        self.outage_s = self.outage_s + dt if is_out else 0.0
        is_daytime = is_out and not _is_in_window(unix_time, *settings.get_dark_window_s())
        self.daytime_outage_s = self.daytime_outage_s + dt if is_daytime else 0.0
        is_monitored = self.get_status(now).is_monitored
        self.unmonitored_since = None if is_monitored else self.unmonitored_since or unix_time

    def update_degradations(self, now: float, dt: float) -> list[Degradation]:
        """Return those that have just become active."""
        status, started = self.get_status(now), []
        for degradation, is_present in (
            (Degradation.ZONES_STALE, status.zones_stale),
            (Degradation.DETECTOR_SILENT, status.detector == DetectorStatus.SILENT),
        ):
            fault = self.degradations[degradation]
            was_active = fault.is_active
            fault.update(is_present, dt, CONFIG.degradation_timeout_s, CONFIG.max_hold_down_s)
            if fault.is_active and not was_active:
                started.append(degradation)
        return started


def _is_in_window(unix_time: float, start_s: int, length_s: int) -> bool:
    local = time.localtime(unix_time)
    return (local.tm_hour * 3600 + local.tm_min * 60 - start_s) % DAY_S < length_s


class Watchdog:
    """Expects the rooms in `alerts.rooms`, or else the `stored_rooms` that have cameras.

    Without `alerts.rooms`, `placeholder_rooms` maps each topic to a room that is expected until
    the topic reports its name. The key "" matches any topic, and applies only if no room is known.
    `get_settings` returns a room's settings, and the node's for None.
    """

    def __init__(
        self,
        get_settings: Callable[[str | None], AlertSettings],
        now: float,
        stored_rooms: Iterable[RoomRecord],
        placeholder_rooms: Mapping[str, str],
    ) -> None:
        self._get_settings, settings = get_settings, get_settings(None)
        self.dirty_rooms: dict[str, RoomRecord] = {}  # Changed records; the caller clears it.
        self._started_at = self._last_tick_at = now
        records = {record.name: record for record in stored_rooms}
        self._listed_rooms = [name.strip() for name in settings.rooms.split(",") if name.strip()]
        names = self._listed_rooms or [name for name, record in records.items() if record.cameras]
        self._placeholders = {} if self._listed_rooms else dict(placeholder_rooms)
        if names or len(self._placeholders) > 1:
            self._placeholders.pop("", None)
        self._rooms = {
            name: _RoomHealth(records.get(name, RoomRecord(name)))
            for name in (*names, *self._placeholders.values())
        }
        for room in self._rooms.values():
            for source, sensor in (room.record.cameras or {"": ""}).items():
                room.add_camera(source, sensor)

    def update(self, state: State, now: float, room: str, source: str, topic: str = "") -> None:
        if self._placeholders:
            self._replace_placeholder(topic, room)
        camera = self._rooms[room].cameras.get(source) if room in self._rooms else None
        if camera is None or not camera.has_reported:
            camera = self._register_camera(room, source, state.moment.sensor.value)
        camera.last_status, camera.last_received_at = state.moment.monitoring, now
        camera.has_been_ok |= camera.last_status == Monitoring.OK
        camera.zones_stale, camera.detector = state.zones_stale, state.moment.detector
        if camera.first_received_at == -math.inf:
            camera.first_received_at, camera.topic = now, topic
        camera.interruption.update(state, now)

    def tick(self, now: float, unix_time: float) -> list[CoverageChange]:
        """Return the changes that require a notification. Call about once a second."""
        dt, self._last_tick_at = now - self._last_tick_at, now
        self._remove_moved_cameras(now)
        changes = []
        for name, room in self._rooms.items():
            cameras, settings = room.cameras.values(), self._get_settings(name)
            room.update_timers(now, dt, unix_time, settings)
            coverage = room.get_coverage()
            is_starting = now - self._started_at < settings.report_within_s
            is_waiting = is_starting and not all(camera.has_been_ok for camera in cameras)
            if coverage and not is_waiting:
                if self._record_coverage(room, coverage):
                    changes.append(CoverageChange(name, coverage, room.get_status(now).faults))
                for camera in cameras:
                    if camera.failure.is_active:
                        camera.interruption.is_unreported = False
            changes += [
                CoverageChange(name, each, []) for each in room.update_degradations(now, dt)
            ]
        return changes

    def get_unwatched_rooms(self) -> dict[str, Coverage]:
        """Return the rooms that need a caregiver's answer. A dark night does not."""
        return {
            name: room.record.last_notified
            for name, room in self._rooms.items()
            if room.record.last_notified in (Coverage.LOST, Coverage.COVERED)
        }

    def is_unchecked(self, name: str) -> bool:
        """Return whether someone who was in view before an interruption is unaccounted for."""
        return any(camera.interruption.is_unchecked for camera in self._get_cameras(name))

    def mark_checked(self, name: str) -> None:
        """Record that a caregiver has answered for, or been called to, the room."""
        for camera in self._get_cameras(name):
            camera.interruption.clear()

    def get_room_statuses(self, now: float) -> list[RoomStatus]:
        return [self._rooms[name].get_status(now) for name in sorted(self._rooms)]

    def get_lost_rooms(self) -> list[str]:
        return sorted(name for name, room in self._rooms.items() if room.outage_s)

    def _get_cameras(self, name: str) -> Iterable[_CameraHealth]:
        return self._rooms[name].cameras.values() if name in self._rooms else ()

    def _remove_moved_cameras(self, now: float) -> None:
        """Drop a silent camera that has since started on the same topic under another room."""
        silent_cameras = [
            (name, source, camera)
            for name, room in self._rooms.items()
            for source, camera in room.cameras.items()
            if camera.has_reported and now - camera.last_received_at > CONFIG.state_timeout_s
            if name not in self._listed_rooms
        ]
        for name, source, camera in silent_cameras:
            room = self._rooms[name]
            for new_room in self._rooms.values():
                successor = new_room.cameras.get(source, camera)
                is_later = successor.first_received_at > camera.last_received_at
                if is_later and successor.topic == camera.topic:
                    del room.cameras[source], room.record.cameras[source]
                    self.dirty_rooms[name] = room.record
                    if not room.cameras:
                        if len(new_room.cameras) == 1:  # So that a lost room is reported restored.
                            new_room.record.last_notified = room.record.last_notified
                        del self._rooms[name]
                        self.dirty_rooms[name] = RoomRecord(name)
                    break

    def _replace_placeholder(self, topic: str, name: str) -> None:
        placeholder = self._placeholders.pop(topic, self._placeholders.pop("", name))
        is_unused = placeholder != name and placeholder not in self._placeholders.values()
        if is_unused and placeholder in self._rooms and not self._rooms[placeholder].record.cameras:
            self._rename_room(placeholder, name)

    def _rename_room(self, old_name: str, new_name: str) -> None:
        room = self._rooms.pop(old_name)
        self.dirty_rooms[old_name] = RoomRecord(old_name)
        room.record.name = new_name
        self._rooms.setdefault(new_name, room)

    def _register_camera(self, name: str, source: str, sensor: str) -> _CameraHealth:
        """Handle a camera's first state since startup."""
        # An image topic identifies one camera, so a new room name for it is a rename.
        if name not in self._rooms and source.startswith("/") and not self._listed_rooms:
            for old_name, room in self._rooms.items():
                has_reported = any(camera.has_reported for camera in room.cameras.values())
                if source in room.cameras and not has_reported:
                    self._rename_room(old_name, name)
                    break
        room = self._rooms.setdefault(name, _RoomHealth(RoomRecord(name)))
        # A new source replaces an expected camera of the same sensor that has not reported.
        missing_sources = [
            other_source
            for other_source, camera in room.cameras.items()
            if not camera.has_reported and camera.sensor in (sensor, "")
        ]
        if missing_sources and source not in room.cameras:
            del room.cameras[missing_sources[0]]
        camera = room.add_camera(source, sensor)
        room.record.cameras = {key: other.sensor for key, other in room.cameras.items()}
        self.dirty_rooms[name] = room.record
        return camera

    def _record_coverage(self, room: _RoomHealth, coverage: Coverage) -> bool:
        """Update the room's record, and return whether to notify the recipients."""
        record, is_dark = room.record, coverage is Coverage.DARK
        is_night = is_dark and record.darkness_notified
        if coverage is record.last_notified or (is_night and record.last_notified is Coverage.FULL):
            return False
        record.last_notified = coverage
        record.darkness_notified |= is_dark
        self.dirty_rooms[record.name] = record
        return True
