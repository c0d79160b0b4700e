"""Matches alarms to labels, and counts detections, false alarms and delays."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from actrec_ros.scoring.labels import FALL, ON_FLOOR, Label, LabeledRecording
from actrec_ros.scoring.replay import Alarm, Replay

EARLY_TOLERANCE_S = 1.0
"""Labels are only this precise, so an alarm may precede its label by as much."""
MAX_DELAY_S = 75.0
"""An alarm belongs to a label up to this delay: the default long-lie timeout plus a margin."""
SIMULTANEOUS_INTERVAL_S = 3.0
"""Labels this close are falls of different people. Otherwise a label supersedes earlier ones."""


@dataclass(frozen=True)
class RecordingScore:
    """Each alarm is in `matches`, in `false_alarms`, or repeats a match (`duplicate_count`)."""

    recording: LabeledRecording
    duration_s: float
    matches: list[tuple[Label, Alarm]]
    misses: list[Label]
    false_alarms: list[Alarm]
    duplicate_count: int

    @property
    def is_correct(self) -> bool:
        return not self.misses and not self.false_alarms


def get_min_duration_s(recording: LabeledRecording) -> float:
    """Return how long a replay must last for its `ON_FLOOR` labels to have time to match."""
    starts_s = [label.start_s for label in recording.labels if label.kind == ON_FLOOR]
    return max(starts_s) + MAX_DELAY_S if starts_s else 0.0


def score_recording(recording: LabeledRecording, replay: Replay) -> RecordingScore:
    """Match each alarm to at most one label, and each label to its first alarm."""
    labels = sorted(recording.labels, key=lambda label: label.start_s)
    misses, matches, false_alarms, duplicate_count = labels.copy(), [], [], 0
    for alarm in sorted(replay.alarms, key=lambda alarm: alarm.time_s):
        candidates = [
            label
            for label in labels
            if -EARLY_TOLERANCE_S <= round(alarm.time_s - label.start_s, 3) <= MAX_DELAY_S
        ]
        if not candidates:
            false_alarms.append(alarm)
            continue
        min_start_s = candidates[-1].start_s - SIMULTANEOUS_INTERVAL_S
        label = next((c for c in candidates if c.start_s >= min_start_s and c in misses), None)
        if label is None:
            duplicate_count += 1
        else:
            misses.remove(label)
            matches.append((label, alarm))
    return RecordingScore(
        recording, replay.duration_s, matches, misses, false_alarms, duplicate_count
    )


def summarize_scores(scores: Sequence[RecordingScore]) -> dict[str, Any]:
    """Return the metrics under their JSON keys. A ratio or delay without data is None."""
    kinds = [label.kind for score in scores for label in score.recording.labels]
    matches = [match for score in scores for match in score.matches]
    fall_matches = [(label, alarm) for label, alarm in matches if label.kind == FALL]
    delays_s = [alarm.time_s - label.start_s for label, alarm in fall_matches]
    false_alarms = [alarm for score in scores for alarm in score.false_alarms]
    hours = sum(score.duration_s for score in scores) / 3600
    return {
        "recordings": len(scores),
        "falls": kinds.count(FALL),
        "detected": len(fall_matches),
        "confirmed": sum(alarm.confirmed for _, alarm in fall_matches),
        "on_floor": kinds.count(ON_FLOOR),
        "on_floor_detected": len(matches) - len(fall_matches),
        "recall": len(matches) / len(kinds) if kinds else None,
        "false_alarms": len(false_alarms),
        "false_alarms_confirmed": sum(alarm.confirmed for alarm in false_alarms),
        "duplicates": sum(score.duplicate_count for score in scores),
        "hours": round(hours, 6),
        "false_alarms_per_hour": round(len(false_alarms) / hours, 3) if hours else None,
        "median_delay_s": round(statistics.median(delays_s), 3) if delays_s else None,
        "max_delay_s": round(max(delays_s), 3) if delays_s else None,
    }


def group_scores(scores: Sequence[RecordingScore], column: str) -> dict[str, list[RecordingScore]]:
    """Group by `room` or `camera`, sorted by value; empty if no recording has a value."""
    groups: dict[str, list[RecordingScore]] = {}
    for score in scores:
        groups.setdefault(getattr(score.recording, column), []).append(score)
    return dict(sorted(groups.items())) if any(groups) else {}
