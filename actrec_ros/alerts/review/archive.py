"""Read access to incidents of any age, for the page."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from actrec_ros.alerts.incidents.incident import Incident, IncidentStatus
from actrec_ros.alerts.review.clips import ClipStore
from actrec_ros.alerts.review.evidence import Evidence
from actrec_ros.alerts.review.rest_zones import DISMISSED, RestZone, suggest_rest_zones
from actrec_ros.alerts.storage.journal import Journal, JournalError

T = TypeVar("T")
_MAX_RESOLVED_COUNT = 500  # The latest ones, from which zones are suggested.


class RecentRecords(NamedTuple):
    """A copy of what the node holds in memory, by id. It may be newer than the journal."""

    incidents: dict[str, Incident]
    evidence: dict[str, Evidence]
    rest_zones: dict[str, RestZone]


class Archive:
    """Each read opens its own connection, and holds none of the node's locks."""

    def __init__(
        self,
        journal_path: Path | None,
        node_name: str,
        clips: ClipStore,
        get_recent: Callable[[], RecentRecords],
    ) -> None:
        self._journal_path, self._node_name = journal_path, node_name
        self._clips, self._get_recent = clips, get_recent

    def get_incident(self, incident_id: str) -> Incident | None:
        recent = self._get_recent().incidents.get(incident_id)
        return recent or self._read_journal(lambda journal: journal.read_incident(incident_id))

    def list_incidents(
        self, before: str = "", limit: int = 50, confirmed_only: bool = False
    ) -> list[Incident]:
        """Return up to `limit` incidents older than the one with the id `before`, newest first."""
        last = self.get_incident(before) if before else None
        end_key = _get_sort_key(last) if last else (math.inf, "")
        stored = self._read_journal(lambda j: j.read_page(end_key, limit, confirmed_only)) or []
        incidents = [
            incident
            for incident in self._merge_recent(stored)
            if _get_sort_key(incident) < end_key
            if IncidentStatus.CONFIRMED in incident.times or not confirmed_only
        ]
        return incidents[::-1][:limit]

    def get_evidence(self, incident_id: str) -> Evidence | None:
        recent = self._get_recent().evidence.get(incident_id)
        return recent or self._read_journal(lambda journal: journal.read_evidence(incident_id))

    def has_clip(self, incident_id: str) -> bool:
        return self._clips.has_clip(incident_id)

    def get_clip(self, incident_id: str) -> list[tuple[float, bytes]]:
        """Return (seconds from the landing, 8-bit JPEG or PNG) for each frame."""
        clip = self._clips.read_clip(incident_id)
        if clip and clip.kind == "depth":
            from actrec_ros.alerts.review.frames import render_depth_frame  # Imports OpenCV.

            return [(time_s, render_depth_frame(data)) for time_s, data in clip.frames]
        return list(clip.frames) if clip else []

    def get_rest_zones(self) -> list[RestZone]:
        """Return the suggested zones, then the accepted ones."""
        stored = self._read_journal(lambda j: j.read_resolved_incidents(_MAX_RESOLVED_COUNT)) or []
        incidents = [incident for incident in self._merge_recent(stored) if not incident.is_replay]
        decided = list(self._get_recent().rest_zones.values())
        zones = suggest_rest_zones(incidents, decided) + decided
        return [zone for zone in zones if zone.status != DISMISSED]

    def get_rest_zone_image(self, zone_id: str) -> bytes | None:
        """Return the frame at the latest of the zone's false alarms that has a clip."""
        ids = [i for zone in self.get_rest_zones() if zone.id == zone_id for i in zone.incident_ids]
        frames = next(filter(None, map(self.get_clip, reversed(ids))), None)
        return min(frames, key=lambda frame: abs(frame[0] - 1))[1] if frames else None

    def _merge_recent(self, stored: list[Incident]) -> list[Incident]:
        by_id = {incident.id: incident for incident in stored} | self._get_recent().incidents
        return sorted(by_id.values(), key=_get_sort_key)

    def _read_journal(self, read: Callable[[Journal], T]) -> T | None:
        """Return None if there is no usable journal; the node reports that itself."""
        if self._journal_path is None:
            return None
        try:
            with closing(Journal(self._journal_path, self._node_name)) as journal:
                return read(journal)
        except JournalError:
            return None


def _get_sort_key(incident: Incident) -> tuple[float, str]:
    return incident.times[IncidentStatus.DETECTED], incident.id
