"""Runs frames through the pipeline and records when each incident was raised."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from actrec_ros.alerts.incidents.incident import IncidentStatus
from actrec_ros.alerts.incidents.tracker import IncidentTracker
from actrec_ros.data import Frame, Sensor, State
from actrec_ros.pipeline import Pipeline
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

HOLD_DURATION_S = 6.0
"""The last frame is repeated this long, so that a fall at the end of a clip can be confirmed."""
_NOISE_AMPLITUDES = {Sensor.COLOR: 2, Sensor.DEPTH: 10}  # Gray levels; millimeters.


@dataclass
class Alarm:
    """One incident: its `detected` time in seconds from the first frame, and its outcome."""

    time_s: float
    confirmed: bool = False


@dataclass(frozen=True)
class Replay:
    """The alarms of one recording. `duration_s` excludes the held last frame."""

    duration_s: float
    alarms: list[Alarm]


def repeat_frame(frame: Frame, duration_s: float, fps: float) -> Iterator[Frame]:
    """Yield later copies of `frame`, with seeded noise so that the camera is not `FROZEN`."""
    rng, amplitude = np.random.default_rng(0), _NOISE_AMPLITUDES[frame.sensor]
    image = frame.image
    for index in range(1, round(duration_s * fps) + 1):
        noisy = image + rng.integers(-amplitude, amplitude + 1, image.shape, np.int32)
        if frame.sensor is Sensor.DEPTH:
            noisy[image == 0] = 0
        offset_ns = round(index * 1e9 / fps)
        yield replace(
            frame,
            image=noisy.clip(0, np.iinfo(image.dtype).max).astype(image.dtype),
            stamp_ns=frame.stamp_ns + offset_ns,
            arrival_ns=None if frame.arrival_ns is None else frame.arrival_ns + offset_ns,
        )


class _AlarmRecorder:
    """Never calls `IncidentTracker.finish`, which confirms whatever is open at the end."""

    def __init__(self, settings: Settings) -> None:
        self._tracker = IncidentTracker(settings.alerts)
        self.alarms: dict[str, Alarm] = {}

    def record_states(self, states: Iterable[State]) -> None:
        for state in states:
            time_s = state.moment.time
            for event in self._tracker.update(state, time_s):
                alarm = self.alarms.setdefault(event.incident.id, Alarm(round(time_s, 3)))
                alarm.confirmed |= event.status is IncidentStatus.CONFIRMED


def replay_frames(
    frames: Iterable[Frame],
    settings: Settings,
    thresholds: Sequence[float] = (),
    hold_s: float = HOLD_DURATION_S,
    min_duration_s: float = 0.0,
) -> list[Replay]:
    """Return one result for `settings`, then one for each `falls.threshold` in `thresholds`.

    Decoding, segmentation and feature extraction run once. The last frame is held at the mean
    frame rate for `hold_s`, or until `min_duration_s` if that is later. `frames` is not empty.
    """
    pipeline = Pipeline(settings)
    classifiers = [
        Pipeline(apply_overrides(settings, {"falls.threshold": threshold})).classifier
        for threshold in thresholds
    ]
    recorders = [_AlarmRecorder(settings) for _ in range(1 + len(classifiers))]

    def process_frame(frame: Frame) -> float:
        result = pipeline.process(frame)
        recorders[0].record_states(result.states)
        for classifier, recorder in zip(classifiers, recorders[1:], strict=True):
            recorder.record_states(classifier.process(result.features))
        return result.scene.moment.time

    interval_count = -1
    for frame in frames:
        duration_s = process_frame(frame)
        interval_count += 1
    if duration_s:  # A single frame has no frame rate.
        hold_s = max(hold_s, min_duration_s - duration_s)
        for held_frame in repeat_frame(frame, hold_s, interval_count / duration_s):
            process_frame(held_frame)
    return [Replay(round(duration_s, 3), list(r.alarms.values())) for r in recorders]
