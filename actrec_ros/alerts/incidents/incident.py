"""Incidents and their statuses. The enum values are stored and published."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from actrec_ros.data import BoundingBox
from actrec_ros.errors import ActrecError


class IncidentStatus(str, Enum):
    DETECTED = "detected"
    CONFIRMED = "confirmed"
    RECOVERED = "recovered"
    ACKNOWLEDGED = "acknowledged"


class IncidentType(str, Enum):
    FALL = "fall"
    LONG_LIE = "long_lie"  # On the floor, though no fall was seen.
    RULE = "rule"
    UNMONITORED = "unmonitored"


class Outcome(str, Enum):
    FALL = "fall"
    FALSE_ALARM = "false_alarm"
    DRILL = "drill"


class Situation(str, Enum):
    """What the cameras currently show of an incident's person."""

    ON_FLOOR = "on_floor"
    OFF_FLOOR = "off_floor"  # In view, for example on a chair, but not seen upright.
    OUT_OF_VIEW = "out_of_view"
    NOT_MONITORED = "not_monitored"
    GOT_UP = "got_up"


class Location(NamedTuple):
    """A person's position in metres. `is_fixed`: `frame_id` does not move with the camera."""

    x: float
    y: float
    z: float
    frame_id: str
    stamp_ns: int
    is_fixed: bool
    area: str = ""
    camera_xy: tuple[float, float] | None = None

    def compute_distance_m(self, other: Location | None) -> float | None:
        """Return the horizontal distance, or None unless both are in the same fixed frame."""
        if other and self.is_fixed and other.is_fixed and self.frame_id == other.frame_id:
            return math.hypot(self.x - other.x, self.y - other.y)
        return None


@dataclass(eq=False)
class Incident:
    """`times` and the `*_at` fields are in Unix seconds."""

    id: str
    kind: IncidentType
    room: str
    source: str = ""  # The first camera to report it; `track`, `stamp_ns` and `box` refer to it.
    track: int = 0
    stamp_ns: int = 0
    box: BoundingBox = BoundingBox(0, 0, 0, 0)  # noqa: RUF009
    activity: str = ""  # The last label up to the confirmation.
    falls: list[tuple[str, str]] = field(default_factory=list)  # (source, fall id) of each report.
    times: dict[IncidentStatus, float] = field(default_factory=dict)
    down_at: float = 0.0  # Approximate time of the last on-floor state.
    acknowledged_by: str = ""
    escalation_level: int = 0  # The number of alerts and reminders so far.
    notified_at: float = 0.0  # Time of the last one.
    occurred_at: float = 0.0  # Precedes the `detected` time if the states arrived late.
    title: str = ""  # A rule's name, or an unmonitored room's headline.
    text: str = ""  # The description of either.
    fall_probability: float = 0.0  # The peak.
    image_size: tuple[int, int] = (0, 0)  # Zeros if it is unknown, or the camera has moved.
    location: Location | None = None
    is_retracted: bool = False  # Recovered, because the person proved not to be on the floor.
    is_drill: bool = False
    is_replay: bool = False
    is_recalled: bool = False  # Reopened, because the person is still on the floor.
    revoked_acknowledgement_at: float = 0.0  # Identifies the one that the last reopening removed.
    outcome: Outcome | None = None
    note: str = ""
    resolved_by: str = ""

    @property
    def status(self) -> IncidentStatus:
        """The most advanced status reached."""
        return next(status for status in reversed(IncidentStatus) if status in self.times)

    @property
    def is_open(self) -> bool:
        times = self.times
        if self.kind is IncidentType.UNMONITORED and IncidentStatus.RECOVERED in times:
            return False
        return IncidentStatus.CONFIRMED in times and IncidentStatus.ACKNOWLEDGED not in times

    @property
    def is_person_down(self) -> bool:
        """Whether the incident is a fall or a long lie, whatever its status."""
        return self.kind in (IncidentType.FALL, IncidentType.LONG_LIE)

    def copy(self) -> Incident:
        return replace(self, times=dict(self.times), falls=list(self.falls))


class Resolution(NamedTuple):
    incident_id: str
    outcome: Outcome
    note: str
    by: str
    unix_time: float


class Drill(NamedTuple):
    """The next incident of `room` before the Unix time `until` is a drill."""

    room: str
    until: float


class IncidentEvent(NamedTuple):
    status: IncidentStatus
    incident: Incident


class AcknowledgeError(ActrecError):
    """A caregiver's action is refused, for example because its id is not known."""


MAX_NOTE_LENGTH = 2000


def validate_resolution(outcome: str, note: str) -> Outcome:
    if len(note) > MAX_NOTE_LENGTH:
        raise AcknowledgeError(
            f"the note has {len(note)} characters; the limit is {MAX_NOTE_LENGTH}"
        )
    if outcome not in list(Outcome):
        raise AcknowledgeError(
            f"the outcome is {outcome!r}; it must be one of {', '.join(Outcome)}"
        )
    return Outcome(outcome)


def select_incident(incidents: Iterable[Incident], incident_id: str) -> Incident:
    """Return the confirmed incident `incident_id`, or the only open one if the id is empty.

    An unmonitored room does not count while another kind of incident is open.
    """
    by_id = {incident.id: incident for incident in incidents}
    open_ids = [incident.id for incident in by_id.values() if incident.is_open]
    incident_id = incident_id.strip().lower()
    candidates = [key for key in open_ids if by_id[key].kind is not IncidentType.UNMONITORED]
    if not incident_id and len(candidates or open_ids) == 1:
        return by_id[(candidates or open_ids)[0]]
    if incident_id in by_id and IncidentStatus.CONFIRMED in by_id[incident_id].times:
        return by_id[incident_id]
    hint = f"open incidents: {', '.join(open_ids)}" if open_ids else "no incident is open"
    if incident_id in by_id:
        raise AcknowledgeError(f"incident {incident_id} has not been confirmed; {hint}")
    if incident_id:
        raise AcknowledgeError(f"there is no incident {incident_id!r}; {hint}")
    raise AcknowledgeError(f"an incident id is required; {hint}" if open_ids else hint)
