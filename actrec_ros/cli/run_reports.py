"""The standard output of `actrec run`: text, or JSON Lines."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from actrec_ros.alerts.incidents.incident import IncidentEvent
from actrec_ros.data import FULL_FRAME_TRACK_ID, NO_TRACK_ID, UNKNOWN, Monitoring, State
from actrec_ros.formatting import format_count, format_duration, format_track_name

Record = dict[str, Any]

_MIN_ACTIVITY_DURATION_S = 0.4


class Report(ABC):
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._monitoring = Monitoring.OK
        self._incident_numbers: dict[str, int] = {}
        self._track_ids: set[int] = set()
        self._time_s = 0.0
        self._frame_count = 0

    @abstractmethod
    def _format_record(self, record: Record) -> Iterator[str]:
        """Yield the output lines for a record, if any."""

    def write_frame(self, states: Sequence[State], events: Sequence[IncidentEvent]) -> None:
        self._frame_count += 1
        self._time_s = round(states[0].moment.time, 3)
        self._write_records(
            *self._create_state_records(states), *map(self._create_fall_record, events)
        )

    def write_outage(self) -> None:
        """Report that a live camera sends no frames."""
        self._write_records(*self._create_monitoring_records(Monitoring.NO_FRAMES))

    def write_summary(self, events: Sequence[IncidentEvent], dropped_count: int) -> None:
        falls = [self._create_fall_record(event) | {"at_end": True} for event in events]
        summary = self._create_record(
            "summary",
            frames=self._frame_count,
            dropped=dropped_count,
            tracks=len(self._track_ids - {FULL_FRAME_TRACK_ID}),
            falls=len(self._incident_numbers),
        )
        self._write_records(*falls, summary)

    def _write_records(self, *records: Record) -> None:
        if text := "\n".join(text for record in records for text in self._format_record(record)):
            self._write(text)

    def _create_record(self, event: str, **values: Any) -> Record:
        return {"event": event, "time": self._time_s, **values}

    def _create_monitoring_records(self, monitoring: Monitoring) -> Iterator[Record]:
        if monitoring != self._monitoring:
            self._monitoring = monitoring
            yield self._create_record("monitoring", status=monitoring.name.lower())

    def _create_state_records(self, states: Sequence[State]) -> Iterator[Record]:
        yield from self._create_monitoring_records(states[0].moment.monitoring)
        for state in states:
            track = state.track
            if track.ended:
                yield self._create_record("track_ended", track=track.id)
            elif track.id != NO_TRACK_ID:
                self._track_ids.add(track.id)
                yield self._create_record(
                    "state",
                    track=track.id,
                    activity=state.activity,
                    confidence=_round_value(state.confidence),
                    view=state.view,
                    box=[int(value) for value in track.box],
                    posture=state.posture,
                    on_floor=bool(state.on_floor),
                    fall_probability=_round_value(state.fall_probability),
                    zone=state.zone,
                    hidden=not track.seen,
                    position=track.position and list(map(_round_value, track.position)),
                    probabilities={k: _round_value(p) for k, p in state.probabilities.items()},
                )

    def _create_fall_record(self, event: IncidentEvent) -> Record:
        incident = event.incident
        return self._create_record(
            "fall",
            track=incident.track,
            status=event.status.value,
            kind=incident.kind.value,
            incident=self._incident_numbers.setdefault(
                incident.id, len(self._incident_numbers) + 1
            ),
        )


class JsonReport(Report):
    def _format_record(self, record: Record) -> Iterator[str]:
        yield json.dumps(record)


class TextReport(Report):
    """Prints changes only, and activities once they last `_MIN_ACTIVITY_DURATION_S`."""

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__(write)
        self._printed_activities: dict[int, str] = {}
        self._intervals: dict[int, Record] = {}
        """Each track's latest state, with the time at which its activity began."""

    def _format_record(self, record: Record) -> Iterator[str]:
        event, track = record["event"], record.get("track", NO_TRACK_ID)
        if event == "state":
            interval = self._intervals.get(track, record)
            start_s = (
                interval["time"] if interval["activity"] == record["activity"] else record["time"]
            )
            self._intervals[track] = record | {"time": start_s}
            if record["time"] - start_s >= _MIN_ACTIVITY_DURATION_S:
                yield from self._format_activity(track)
        elif event == "fall":
            yield from self._format_activity(track)
            reason = " (still down when the recording ends)" if record.get("at_end") else ""
            yield _format_row(
                record, f"{record['kind'].replace('_', ' ')} {record['status']}".upper() + reason
            )
        elif event == "track_ended":
            self._intervals.pop(track, None)
            if self._printed_activities.pop(track, None):
                yield _format_row(record, "out of view")
        elif event == "monitoring":
            status = record["status"]
            yield _format_row(
                record, "watching again" if status == "ok" else status.replace("_", " ")
            )
        else:
            frames = format_count(record["frames"], "frame")
            dropped = f" ({record['dropped']} more unreadable)" if record["dropped"] else ""
            counts = (format_count(record[f"{noun}s"], noun) for noun in ("track", "fall"))
            yield f"{frames}{dropped} in {format_duration(record['time'])}: {', '.join(counts)}."

    def _format_activity(self, track: int) -> Iterator[str]:
        interval = self._intervals.get(track)
        if interval and interval["activity"] != self._printed_activities.get(track):
            activity = self._printed_activities[track] = interval["activity"]
            confidence = "" if activity == UNKNOWN else f" ({interval['confidence']:.0%})"
            yield _format_row(interval, activity + confidence)


def _format_row(record: Record, message: str) -> str:
    track_name = format_track_name(record.get("track", NO_TRACK_ID))
    return f"{format_duration(record['time']):>8}  {track_name:<9} {message}"


def _round_value(value: float) -> float:
    return round(float(value), 3)
