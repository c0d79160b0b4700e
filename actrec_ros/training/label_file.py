"""Label files: tables of start, end and label."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from actrec_ros.errors import DatasetError
from actrec_ros.tables import TIME_UNIT, read_table

logger = logging.getLogger(__name__)

_TIME_COLUMNS = ("start", "end")
_HEADINGS = {
    "start": f"(start|begin|from){TIME_UNIT}",
    "end": f"(end|stop|to){TIME_UNIT}",
    "label": "(labels?|activity|action|class)(name)?",
    "recording": "(recording|file|video)(name)?",
    "person": "person|subject|actor",
}
_END_TOLERANCE_S = 1.0


class Span(NamedTuple):
    """One row of a label file, with times in seconds from the recording's first frame."""

    start: float
    end: float
    label: str
    recording: str
    person: str
    line: int
    is_whole_minutes: bool  # Both times were written as h:mm:00.


def read_spans(path: Path) -> list[Span]:
    """Labels are lowercased. Without a header, the columns are start, end and label."""
    spans = []
    rows = read_table(path, _HEADINGS, (*_TIME_COLUMNS, "label"), _TIME_COLUMNS, True)
    for line, cells, seconds in rows:
        if seconds["end"] <= seconds["start"]:
            raise DatasetError(f"{path}: line {line}: end {cells['end']} is not after the start")
        is_whole = all(re.search(r":\d+:00([.,]0+)?( |$)", cells[name]) for name in _TIME_COLUMNS)
        names = cells["label"].lower(), cells["recording"], cells["person"].lower()
        spans.append(Span(seconds["start"], seconds["end"], *names, line, is_whole))
    return spans


def validate_spans(path: Path, spans: Sequence[Span], duration_s: float | None) -> list[Span]:
    """Sort and merge one recording's spans; reject conflicting overlaps and rows past its end."""
    max_end_s = float("inf") if duration_s is None else duration_s + _END_TOLERANCE_S
    last = max(spans, key=lambda span: span.end)
    if last.end / 60 <= max_end_s < last.end and all(span.is_whole_minutes for span in spans):
        # Given 1:30, a spreadsheet saves 01:30:00. Only minutes and seconds fit the recording.
        logger.warning("%s: reading times such as 01:30:00 as minutes and seconds", path)
        spans = [span._replace(start=span.start / 60, end=span.end / 60) for span in spans]
    elif last.end > max_end_s:
        raise DatasetError(
            f"{path}: line {last.line} ends at {last.end:g} s, but the recording lasts "
            f"{duration_s:.1f} s; write seconds or mm:ss, and set an image sequence's --fps"
        )
    merged: list[Span] = []
    for span in sorted(spans):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.label == merged[-1].label:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            raise DatasetError(
                f"{path}: lines {merged[-1].line} and {span.line} overlap from {span.start:g} s, "
                f"with the labels {merged[-1].label!r} and {span.label!r}; expected one at a time"
            )
    return merged
