"""The label table of `actrec score`: what happens in each recording, and when."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from actrec_ros.errors import DatasetError
from actrec_ros.tables import TIME_UNIT, Row, read_table

FALL, NO_FALL, ON_FLOOR = "fall", "no_fall", "on_floor"
GROUP_COLUMNS = ("room", "camera")
_HEADINGS = {
    "file": "file(name)?",
    "kind": "kind",
    "fall_start_s": f"fallstart{TIME_UNIT}",
    **{column: column for column in GROUP_COLUMNS},
}


class Label(NamedTuple):
    """An expected incident: a `FALL` or `ON_FLOOR`, `start_s` after the first frame."""

    kind: str
    start_s: float


@dataclass(frozen=True)
class LabeledRecording:
    """`name` is the path relative to the table. Without labels, every alarm is false."""

    name: str
    labels: tuple[Label, ...] = ()
    room: str = ""
    camera: str = ""


def read_labels(table_path: Path) -> list[LabeledRecording]:
    """Return one entry for each file, in table order, with the labels of all its rows."""
    recordings: dict[str, LabeledRecording] = {}
    spellings: dict[tuple[str, str], str] = {}
    for row in read_table(table_path, _HEADINGS, ("file", "kind"), ("fall_start_s",)):
        location = f"{table_path}: line {row.line}"
        name = posixpath.normpath(row.cells["file"].replace("\\", "/"))
        previous = recordings.get(name, LabeledRecording(name))
        groups = {}
        for column in GROUP_COLUMNS:
            previous_value = getattr(previous, column)
            value = row.cells[column] or previous_value
            groups[column] = spellings.setdefault((column, value.casefold()), value)
            if previous_value not in ("", groups[column]):
                raise DatasetError(
                    f"{location}: {column} is {value!r}, but an earlier row "
                    f"of {name} has {previous_value!r}"
                )
        labels = (*previous.labels, *_parse_labels(row, location))
        recordings[name] = LabeledRecording(name, labels, **groups)
    return list(recordings.values())


def _parse_labels(row: Row, location: str) -> list[Label]:
    kinds = {kind.replace("_", ""): kind for kind in (FALL, NO_FALL, ON_FLOOR)}
    kind = kinds.get(re.sub(r"[ _-]", "", row.cells["kind"].casefold()))
    if kind is None:
        raise DatasetError(
            f"{location}: kind is {row.cells['kind']!r}; expected {FALL}, {NO_FALL} or {ON_FLOOR}"
        )
    if kind == FALL and not row.seconds:
        raise DatasetError(
            f"{location}: a fall needs fall_start_s, in seconds from the first frame"
        )
    return [] if kind == NO_FALL else [Label(kind, row.seconds.get("fall_start_s", 0.0))]
