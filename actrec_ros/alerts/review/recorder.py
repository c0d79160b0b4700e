"""Cuts each incident's evidence and clip from the latest states and frames."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from actrec_ros.alerts.incidents.incident import Incident, IncidentStatus
from actrec_ros.alerts.review.clips import Clip, ClipStore
from actrec_ros.alerts.review.evidence import (
    WINDOW_S,
    Evidence,
    Sample,
    WindowBuffer,
    format_camera_key,
)
from actrec_ros.data import NO_TRACK_ID, State
from actrec_ros.falls.track_history import Timestamp
from actrec_ros.settings import Settings

_CLEANUP_INTERVAL_S = 600.0
_END_MARGIN_S = 1.0  # For states that are still in transit.


@dataclass
class _Recording:
    detected_at: float
    saved_status: IncidentStatus | None = None


class EvidenceRecorder:
    """Saves at each status change and at the window's end, so that a crash keeps the start.

    Clips are written on a worker thread. `get_settings` returns a room's, and the node's for None.
    """

    def __init__(self, clips: ClipStore, get_settings: Callable[[str | None], Settings]) -> None:
        self._clips, self._get_settings = clips, get_settings
        self._samples = WindowBuffer[tuple[int, Sample]]()
        self._frames = WindowBuffer[tuple[str, bytes]]()
        self._recordings: dict[Incident, _Recording] = {}
        self._worker = ThreadPoolExecutor(1, "clips")
        self._cleanup_at = -float("inf")

    def add_state(self, state: State, now: float, room: str, source: str) -> None:
        track = state.track
        if track.id != NO_TRACK_ID:
            probability = round(float(state.fall_probability), 3)
            sample = Sample(0.0, probability, state.posture, bool(state.on_floor), track.box)
            timestamp = Timestamp(now, state.moment.stamp_ns)
            self._samples.append(format_camera_key(room, source), timestamp, (track.id, sample))

    def add_frame(
        self, room: str, source: str, timestamp: Timestamp, kind: str, data: bytes
    ) -> None:
        self._frames.append(format_camera_key(room, source), timestamp, (kind, data))

    def start_recording(self, incident: Incident, now: float) -> None:
        self._recordings[incident] = _Recording(now)

    def collect_evidence(self, now: float) -> list[Evidence]:
        """Return the evidence that is due, and update each incident's peak probability."""
        if now >= self._cleanup_at:
            self._cleanup_at = now + _CLEANUP_INTERVAL_S
            self._worker.submit(self._clips.delete_expired_clips, self._get_settings(None).alerts)
        collected = []
        for incident, recording in list(self._recordings.items()):
            is_complete = now - recording.detected_at >= WINDOW_S + _END_MARGIN_S
            if is_complete or incident.status is not recording.saved_status:
                recording.saved_status = incident.status
                collected.append(self._cut_evidence(incident, recording.detected_at))
                self._save_clip(incident, recording.detected_at, is_complete)
            if is_complete:
                del self._recordings[incident]
        return [evidence for evidence in collected if evidence.samples]

    def close(self) -> None:
        self._worker.shutdown()

    def _cut_evidence(self, incident: Incident, detected_at: float) -> Evidence:
        samples = [
            sample._replace(time_s=time_s)
            for time_s, (track_id, sample) in self._samples.get_window(incident, detected_at)
            if track_id == incident.track
        ]
        probabilities = [sample.fall_probability for sample in samples]
        incident.fall_probability = max([round(incident.fall_probability, 3), *probabilities])
        return Evidence(incident.id, samples, self._get_settings(incident.room).falls.threshold)

    def _save_clip(self, incident: Incident, detected_at: float, is_complete: bool) -> None:
        window = self._frames.get_window(incident, detected_at)
        is_dismissed = incident.status is IncidentStatus.RECOVERED and not incident.is_open
        is_pending = incident.status is IncidentStatus.DETECTED
        # A fall that is still pending at the window's end may yet be confirmed.
        if window and not is_dismissed and (is_complete or not is_pending):
            clip = Clip(window[0][1][0], [(time_s, data) for time_s, (_, data) in window])
            settings = self._get_settings(None).alerts
            self._worker.submit(self._clips.write_clip, incident.id, clip, settings)
