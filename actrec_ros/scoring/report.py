"""Formats scores as text tables or as JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence

from actrec_ros.formatting import format_duration
from actrec_ros.scoring.labels import GROUP_COLUMNS
from actrec_ros.scoring.metrics import RecordingScore, group_scores, summarize_scores

Scores = Sequence[RecordingScore]

_COLUMNS = {
    "Falls": "{detected}/{falls}",
    "Confirmed": "{confirmed}",
    "On floor": "{on_floor_detected}/{on_floor}",
    "False alarms": "{false_alarms}",
    "Hours": "{hours:.3f}",
    "Per hour": "{false_alarms_per_hour:.1f}",
    "Delay, s": "{median_delay_s:.2f}",
}


def format_errors(score: RecordingScore) -> str:
    """Describe the misses and false alarms of a recording; empty if it has none."""
    errors = [f"missed {label.kind} at {format_duration(label.start_s)}" for label in score.misses]
    errors += [f"false alarm at {format_duration(alarm.time_s)}" for alarm in score.false_alarms]
    return ", ".join(errors)


def format_table(title: str, groups: Mapping[str, Scores]) -> str:
    """Return a table with one row of metrics for each group."""
    rows = [[title, *_COLUMNS]]
    for name, scores in groups.items():
        summary = summarize_scores(scores)
        missing = [key for key, value in summary.items() if value is None]
        cells = [
            "-" if any(key in template for key in missing) else template.format_map(summary)
            for template in _COLUMNS.values()
        ]
        rows.append([name or "(none)", *cells])
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )


def format_text_report(scores: Scores, sweep: Mapping[float, Scores]) -> Iterator[str]:
    """Yield the wrong recordings, a table for each grouping, and the totals."""
    if errors := [f"{s.recording.name}: {format_errors(s)}" for s in scores if not s.is_correct]:
        yield "\n".join([*errors, ""])
    tables = {column.title(): group_scores(scores, column) for column in GROUP_COLUMNS}
    for title, groups in tables.items():
        if groups:
            yield format_table(title, groups) + "\n"
    if sweep:
        yield format_table("falls.threshold", {f"{key:g}": sweep[key] for key in sweep}) + "\n"
    yield format_table("", {"Total": scores})


def format_json_report(scores: Scores, sweep: Mapping[float, Scores]) -> Iterator[str]:
    """Yield a line for each recording, group and threshold, and the `score` line last."""

    def format_line(event: str, group: Scores, **values: object) -> str:
        return json.dumps({"event": event, **values, **summarize_scores(group)})

    for score in scores:
        yield format_line(
            "recording",
            [score],
            file=score.recording.name,
            room=score.recording.room,
            camera=score.recording.camera,
            correct=score.is_correct,
            missed_at_s=[label.start_s for label in score.misses],
            false_alarms_at_s=[alarm.time_s for alarm in score.false_alarms],
        )
    for column in GROUP_COLUMNS:
        for name, group in group_scores(scores, column).items():
            yield format_line(column, group, **{column: name})
    for threshold, threshold_scores in sweep.items():
        yield format_line("threshold", threshold_scores, threshold=threshold)
    yield format_line("score", scores, wrong=[s.recording.name for s in scores if not s.is_correct])
