"""`actrec score`: detected falls and false alarms on labeled recordings."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from actrec_ros.cli import options
from actrec_ros.errors import ActrecError, DatasetError

if TYPE_CHECKING:
    from actrec_ros.data import Sensor
    from actrec_ros.recordings import Recording
    from actrec_ros.scoring.labels import LabeledRecording
    from actrec_ros.scoring.metrics import RecordingScore
    from actrec_ros.settings import Settings

_DEFAULT_THRESHOLDS = [tenths / 10 for tenths in range(1, 10)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS.csv", help="columns: file, kind, fall_start_s")
    options.add_reader_arguments(parser)
    options.add_parameter_arguments(parser)
    add("--room", metavar="NAME", help="score only the rows with this `room`")
    add("--json", action="store_true", help="print JSON Lines")
    add("--sweep", type=float, nargs="*", metavar="T", help="falls.threshold values (0.1 to 0.9)")
    add("--min-recall", type=float, metavar="R", help="exit with 1 below this recall, 0 to 1")
    add("--max-false-alarms", type=int, metavar="N", help="exit with 1 above this count")
    add("--jobs", type=int, metavar="N", help="number of processes (one for each core)")


def main(args: argparse.Namespace) -> int:
    from actrec_ros.scoring.metrics import summarize_scores
    from actrec_ros.scoring.report import format_json_report, format_text_report
    from actrec_ros.settings.fields import apply_overrides
    from actrec_ros.settings.files import load_settings
    from actrec_ros.workers import WorkerPool, get_core_count

    _check_options(args)
    settings = load_settings(args.params, namespace=args.namespace)
    thresholds = _DEFAULT_THRESHOLDS if args.sweep == [] else sorted(set(args.sweep or ()))
    for threshold in thresholds:
        apply_overrides(settings, {"falls.threshold": threshold})
    entries = _select_entries(args)
    _, sensor, required_by = options.load_model_and_sensor(settings, settings.model, args.params)
    open_entry = partial(_open_entry, args, sensor, required_by)
    for entry in entries:  # Report a bad row before the first replay, not after the last.
        recording = open_entry(entry)
        options.warn_about_frame_rate(recording, settings, args.fps)
        _check_label_times(entry, recording)

    pool = WorkerPool(args.jobs or get_core_count(), show_progress=True)
    results = pool.map(partial(_score_entry, open_entry, settings, thresholds), entries, "Scoring")
    scores, *sweep_scores = zip(*results, strict=True)
    format_report = format_json_report if args.json else format_text_report
    print(*format_report(scores, dict(zip(thresholds, sweep_scores, strict=True))), sep="\n")
    _check_limits(args, summarize_scores(scores))
    return 0


def _check_options(args: argparse.Namespace) -> None:
    if args.min_recall is not None and not 0 <= args.min_recall <= 1:
        raise ActrecError(f"--min-recall is {args.min_recall:g}; expected a fraction from 0 to 1")
    if args.max_false_alarms is not None and args.max_false_alarms < 0:
        raise ActrecError(f"--max-false-alarms is {args.max_false_alarms}; expected 0 or more")
    if args.jobs is not None and args.jobs < 1:
        raise ActrecError(f"--jobs is {args.jobs}; expected 1 or more")


def _select_entries(args: argparse.Namespace) -> list[LabeledRecording]:
    from actrec_ros.scoring.labels import read_labels

    entries = read_labels(args.labels)
    if args.room:
        rooms = ", ".join(sorted({entry.room for entry in entries if entry.room})) or "none"
        entries = [entry for entry in entries if entry.room.casefold() == args.room.casefold()]
        if not entries:
            raise DatasetError(f"--room is {args.room!r}; the rooms in {args.labels} are: {rooms}")
    if args.min_recall and not any(entry.labels for entry in entries):
        raise DatasetError(f"--min-recall needs a fall or on_floor row in {args.labels}")
    return entries


def _open_entry(
    args: argparse.Namespace, sensor: Sensor | None, required_by: str, entry: LabeledRecording
) -> Recording:
    # The path is absolute, so a missing file named 0 is not taken for a webcam's number.
    path = args.labels.absolute().parent / entry.name
    if path.is_char_device():
        raise DatasetError(f"{path} is a device; expected a recording")
    reader_args = argparse.Namespace(recording=path, fps=args.fps, topic=args.topic)
    return options.open_input_recording(reader_args, sensor, required_by)


def _check_label_times(entry: LabeledRecording, recording: Recording) -> None:
    from actrec_ros.scoring.metrics import EARLY_TOLERANCE_S

    if recording.frame_count and entry.labels:
        duration_s = recording.frame_count / recording.fps
        start_s = max(label.start_s for label in entry.labels)
        if start_s > duration_s + EARLY_TOLERANCE_S:
            raise DatasetError(
                f"{entry.name}: fall_start_s is {start_s:g}, "
                f"but the recording lasts {duration_s:.1f} s"
            )


def _score_entry(
    open_entry: partial[Recording],
    settings: Settings,
    thresholds: list[float],
    entry: LabeledRecording,
) -> list[RecordingScore]:
    from actrec_ros.scoring.metrics import get_min_duration_s, score_recording
    from actrec_ros.scoring.replay import replay_frames

    recording, min_duration_s = open_entry(entry), get_min_duration_s(entry)
    replays = replay_frames(recording, settings, thresholds, min_duration_s=min_duration_s)
    return [score_recording(entry, replay) for replay in replays]


def _check_limits(args: argparse.Namespace, summary: dict[str, Any]) -> None:
    recall, false_alarm_count, violations = summary["recall"], summary["false_alarms"], []
    if args.min_recall and recall < args.min_recall:
        violations.append(f"recall is {recall:.4g}, below --min-recall {args.min_recall:g}")
    if args.max_false_alarms is not None and false_alarm_count > args.max_false_alarms:
        violations.append(
            f"the false alarm count is {false_alarm_count}, "
            f"above --max-false-alarms {args.max_false_alarms}"
        )
    if violations:
        raise ActrecError("; ".join(violations))
