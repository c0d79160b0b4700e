"""Suggests rest zones from repeated false alarms, and applies those that a person has accepted."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from actrec_ros.alerts.incidents.incident import Incident, Outcome
from actrec_ros.data import BoundingBox, State

SUGGESTED, ACCEPTED, DISMISSED = "suggested", "accepted", "dismissed"


@dataclass(frozen=True)
class RestZoneConfig:
    min_false_alarm_count: int = 3
    min_overlap_ratio: float = 0.5  # Of the smaller box, for two incidents at one location.
    min_inside_fraction: float = 0.7  # Of the box's lower half, as for `zones.rest`.
    max_image_fraction: float = 0.35  # A larger zone would silence too much of the room.
    max_fall_id_count: int = 1000


CONFIG = RestZoneConfig()


@dataclass(frozen=True)
class RestZone:
    id: str
    room: str
    source: str
    box: BoundingBox
    image_size: tuple[int, int]
    incident_ids: tuple[str, ...]
    status: str = SUGGESTED
    decided_by: str = ""

    @property
    def false_alarm_count(self) -> int:
        return len(self.incident_ids)

    @property
    def polygon(self) -> list[tuple[float, float]]:
        """The corners, in fractions of the image."""
        (x, y, width, height), (columns, rows) = self.box, self.image_size
        corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
        return [(round(min(u / columns, 1), 3), round(min(v / rows, 1), 3)) for u, v in corners]

    def contains_box(self, box: BoundingBox) -> bool:
        top = box.height // 2
        lower_half = BoundingBox(box.x, box.y + top, box.width, box.height - top)
        inside_area = self.box.compute_intersection_area(lower_half)
        return inside_area > CONFIG.min_inside_fraction * lower_half.area


def suggest_rest_zones(
    incidents: Sequence[Incident], decided: Iterable[RestZone]
) -> list[RestZone]:
    """Return a zone for each cluster of false alarms in which no real fall has been recorded.

    `incidents` are oldest first. Those of an accepted or dismissed zone do not count again.
    """
    used_ids = {incident_id for zone in decided for incident_id in zone.incident_ids}
    incidents = [i for i in incidents if i.is_person_down and all(i.image_size) and i.box.area]
    falls = [i for i in incidents if i.outcome is Outcome.FALL]
    clusters: list[list[Incident]] = []
    for incident in incidents:
        if incident.outcome is Outcome.FALSE_ALARM and incident.id not in used_ids:
            if cluster := next((c for c in clusters if _is_same_location(c[0], incident)), None):
                cluster.append(incident)
            else:
                clusters.append([incident])
    zones = []
    for cluster in clusters:
        first, ids = cluster[0], tuple(incident.id for incident in cluster)
        box = reduce(BoundingBox.compute_union, (incident.box for incident in cluster))
        # The id depends on every member, so that nobody accepts a larger zone than they saw.
        zone_id = hashlib.sha256(" ".join(ids).encode()).hexdigest()[:10]
        is_small = box.area <= CONFIG.max_image_fraction * first.image_size[0] * first.image_size[1]
        has_fall = any(_is_same_location(replace(first, box=box), fall) for fall in falls)
        if len(ids) >= CONFIG.min_false_alarm_count and is_small and not has_fall:
            zones.append(RestZone(zone_id, first.room, first.source, box, first.image_size, ids))
    return zones


def _is_same_location(a: Incident, b: Incident) -> bool:
    is_same_view = (a.room, a.source, a.image_size) == (b.room, b.source, b.image_size)
    min_area = CONFIG.min_overlap_ratio * min(a.box.area, b.box.area)
    return is_same_view and a.box.compute_intersection_area(b.box) >= min_area


class RestZoneFilter:
    """Removes from states the falls that begin, and the time on the floor, in an accepted zone."""

    def __init__(self) -> None:
        self.zones: dict[str, RestZone] = {}  # Accepted and dismissed.
        self._is_suppressed: dict[str, bool] = {}  # By fall id, decided at its first state.

    def filter_state(self, state: State, room: str, source: str) -> State:
        if not (state.fall or state.on_floor):
            return state
        is_inside = not state.moment.view_changed and any(
            (zone.status, zone.room, zone.source) == (ACCEPTED, room, source)
            and zone.image_size == state.moment.size
            and zone.contains_box(state.track.box)
            for zone in self.zones.values()
        )
        if len(self._is_suppressed) > CONFIG.max_fall_id_count:
            del self._is_suppressed[next(iter(self._is_suppressed))]
        if state.fall and not self._is_suppressed.setdefault(state.fall.id, is_inside):
            return state
        return replace(state, fall=None, on_floor=state.on_floor and not is_inside)
