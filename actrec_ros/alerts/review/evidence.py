"""Keeps the states around each incident. They contain no image."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from actrec_ros.alerts.incidents.incident import Incident
from actrec_ros.data import BoundingBox
from actrec_ros.falls.track_history import Timestamp

T = TypeVar("T")
WINDOW_S = 10.0  # On each side of the landing.
_BUFFER_S = 2 * WINDOW_S + 5.0
_MAX_BUFFER_LENGTH = 8192


class Sample(NamedTuple):
    time_s: float  # From the landing, or from when a long lie was reported.
    fall_probability: float
    posture: str
    on_floor: bool
    box: BoundingBox


class Evidence(NamedTuple):
    incident_id: str
    samples: list[Sample]
    threshold: float | None


class WindowBuffer(Generic[T]):
    """Each camera's latest items. `now` is in seconds on the steady clock."""

    def __init__(self) -> None:
        self._items: dict[str, deque[tuple[Timestamp, T]]] = defaultdict(
            lambda: deque(maxlen=_MAX_BUFFER_LENGTH)
        )

    def append(self, camera: str, timestamp: Timestamp, item: T) -> None:
        items = self._items[camera]
        if items and items[-1][0].stamp_ns - timestamp.stamp_ns > WINDOW_S * 1e9:
            items.clear()  # A looped recording repeats its stamps.
        items.append((timestamp, item))
        while timestamp.now - items[0][0].now > _BUFFER_S:
            items.popleft()

    def get_window(self, incident: Incident, detected_at: float) -> list[tuple[float, T]]:
        """Return (seconds from the incident, item) within WINDOW_S, in order."""
        items: Sequence[tuple[Timestamp, T]] = self._items.get(get_camera_key(incident)) or ()
        has_stamps = items and incident.stamp_ns and items[0][0].stamp_ns != items[-1][0].stamp_ns
        window = [
            ((at.stamp_ns - incident.stamp_ns) / 1e9 if has_stamps else at.now - detected_at, item)
            for at, item in items
        ]
        window = [(round(time_s, 3), item) for time_s, item in window if abs(time_s) <= WINDOW_S]
        return sorted(window, key=lambda pair: pair[0])


def format_camera_key(room: str, source: str) -> str:
    return f"{room}\n{source}"


def get_camera_key(incident: Incident) -> str:
    return format_camera_key(incident.room, incident.source)
