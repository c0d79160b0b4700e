"""Who is in each room now, and whether all of it is monitored, from its cameras' states."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import NamedTuple

from actrec_ros.data import FULL_FRAME_TRACK_ID, NO_TRACK_ID, BoundingBox, Monitoring, State

RESTING_POSTURES = ("lying", "sitting")
_SEEING_STATUSES = (Monitoring.OK, Monitoring.CAMERA_MOVING, Monitoring.LOW_FRAME_RATE)
"""A visible person is evidence with any of these; seeing nobody is evidence only with OK."""


@dataclasses.dataclass(frozen=True)
class OccupancyConfig:
    state_timeout_s: float = 3.0  # A camera publishes at least once a second.
    # After this long without monitoring, a person lost in a zone may have left it unobserved.
    resting_timeout_s: float = 60.0
    camera_timeout_s: float = 86400.0  # A camera that is silent for this long was removed.
    release_distance_boxes: float = 0.5  # In longer sides of the lost person's box.


CONFIG = OccupancyConfig()


class Occupant(NamedTuple):
    state: State
    source: str


class RoomSnapshot(NamedTuple):
    occupants: list[Occupant]  # Includes the full-frame track.
    is_monitored: bool  # By every camera, so that an absence from `occupants` is evidence.
    zones_stale: bool
    latest: Occupant  # The last state of any camera, without its person.


class Occupancy:
    """`now` is in seconds on a steady clock."""

    def __init__(self) -> None:
        self._cameras: dict[str, dict[str, _CameraOccupancy]] = defaultdict(dict)

    def update(self, state: State, now: float, room: str, source: str) -> None:
        cameras = self._cameras[room]
        if source not in cameras and state.moment.monitoring in _SEEING_STATUSES:
            cameras[source] = _CameraOccupancy(state, now)
        if source in cameras:
            cameras[source].update(state, now)

    def take_snapshots(self, now: float) -> dict[str, RoomSnapshot]:
        """Return a snapshot of each room that has been monitored, by room name."""
        snapshots = {}
        for room, cameras in self._cameras.items():
            for source, camera in list(cameras.items()):
                if now - camera.updated_at > CONFIG.camera_timeout_s:
                    del cameras[source]
            if not cameras:
                continue
            source = max(cameras, key=lambda each: cameras[each].updated_at)
            snapshots[room] = RoomSnapshot(
                [Occupant(state, s) for s, c in cameras.items() for state in c.get_states(now)],
                all(camera.is_monitoring(now) for camera in cameras.values()),
                any(camera.latest.zones_stale for camera in cameras.values()),
                Occupant(State(cameras[source].latest.moment), source),
            )
        return snapshots


class _CameraOccupancy:
    """Trackers lose people who keep still, for example under a blanket. A person whose track ends
    while they rest in a named zone stays an occupant until somebody is seen near that position.
    """

    def __init__(self, state: State, now: float) -> None:
        self.latest, self.updated_at, self._monitored_at = state, now, now
        self._tracks: dict[int, tuple[State, float]] = {}
        self._resting_by_zone: dict[str, State] = {}

    def update(self, state: State, now: float) -> None:
        self.latest, self.updated_at, track = state, now, state.track
        if state.zones_stale or now - self._monitored_at > CONFIG.resting_timeout_s:
            self._resting_by_zone.clear()
        if state.moment.monitoring == Monitoring.OK:
            self._monitored_at = now
        if track.ended:
            was_active = self._tracks.pop(track.id, None)  # Ended falls are republished.
            if was_active and state.zone and state.posture in RESTING_POSTURES:
                hidden = dataclasses.replace(track, seen=False)
                if not (state.on_floor or state.fall):
                    self._resting_by_zone[state.zone] = dataclasses.replace(state, track=hidden)
        elif track.id != NO_TRACK_ID:
            self._tracks[track.id] = state, now
            if track.seen and track.id != FULL_FRAME_TRACK_ID:
                self._release_resting(track.box)

    def is_monitoring(self, now: float) -> bool:
        is_recent = now - self.updated_at <= CONFIG.state_timeout_s
        return is_recent and self.latest.moment.monitoring == Monitoring.OK

    def get_states(self, now: float) -> list[State]:
        cutoff = now - CONFIG.state_timeout_s
        self._tracks = {key: entry for key, entry in self._tracks.items() if entry[1] >= cutoff}
        states = [state for state, _ in self._tracks.values()]
        if self.is_monitoring(now):
            return [*states, *self._resting_by_zone.values()]
        is_seeing = self.latest.moment.monitoring in _SEEING_STATUSES
        return [state for state in states if state.track.seen and is_seeing]

    def _release_resting(self, box: BoundingBox) -> None:
        for zone, state in list(self._resting_by_zone.items()):
            resting = state.track.box
            max_distance_px = CONFIG.release_distance_boxes * max(resting.width, resting.height)
            if resting.compute_distance(box) <= max_distance_px:
                del self._resting_by_zone[zone]
