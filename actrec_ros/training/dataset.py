"""Finding the labeled clips of a dataset."""

from __future__ import annotations

import logging
import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from actrec_ros.data import UNKNOWN, Sensor
from actrec_ros.errors import DatasetError
from actrec_ros.recordings import Recording, is_recording, open_recording
from actrec_ros.training.label_file import Span, read_spans, validate_spans

logger = logging.getLogger(__name__)

_PERSON_WORD = r"(?<![^\W\d_])(?:subject|person|actor)[-_ ]?0*(\d+)"
# A single letter must start a word and not be a number's unit: not 1080p_01, 10_s_2 or Ann's 2.
_PERSON_LETTER = r"(?<![^\W_])(?<!['’])(?:[sp]|(?<!\d[-_ ])[sp][-_ ])0*(\d+)"
_COMPACT_CODE = r"(?<![^\W_])(?:[a-z]\d{1,3}){2,}"  # Such as a01s02e01.
_TABLE_SUFFIXES = (".csv", ".tsv")
_LAYOUT_HINT = (
    "put clips in DIR/<label>/, or a CSV of start, end and label beside each long recording"
)


@dataclass(frozen=True)
class Clip:
    """One person doing one thing: a whole recording, or a segment of it in seconds."""

    recording: str  # Its path within the dataset.
    label: str
    person: str = ""
    start: float = 0.0
    end: float = math.inf

    def __str__(self) -> str:
        interval = f" {self.start:g}–{self.end:g} s" if math.isfinite(self.end) else ""
        return self.recording + interval


@dataclass(frozen=True)
class Dataset:
    sensor: Sensor
    recordings: dict[str, Recording]
    clips: list[Clip]


def open_dataset(
    path: str | os.PathLike[str],
    *,
    fps: float | None = None,
    topic: str | None = None,
    person_pattern: str | None = None,
) -> Dataset:
    """Open a directory, a label file, or a recording that has a label file beside it.

    Every recording is opened now, so that an invalid one is reported before training. Where
    neither a directory nor a column names a clip's person, it is parsed from the clip's name.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise DatasetError(f"{path}: no such file or directory")
    reader = _DatasetReader(path, fps, topic)
    clips = reader.find_clips()
    if not clips:
        raise DatasetError(f"{path}: found no labeled recordings; {_LAYOUT_HINT}")
    by_sensor = {recording.sensor: name for name, recording in reader.recordings.items()}
    if len(by_sensor) > 1:
        raise DatasetError(
            f"{path}: {by_sensor[Sensor.COLOR]} is color and {by_sensor[Sensor.DEPTH]} is depth; "
            "a model is for one sensor type"
        )
    spellings = {UNKNOWN: UNKNOWN}
    for index, clip in enumerate(clips):
        label = spellings.setdefault(clip.label.casefold(), clip.label)
        person = clip.person or _parse_person_id(Path(clip.recording).name, person_pattern)
        clips[index] = replace(clip, label=label, person=person)
    return Dataset(next(iter(by_sensor)), reader.recordings, clips)


class _DatasetReader:
    def __init__(self, path: Path, fps: float | None, topic: str | None) -> None:
        self._path, self._fps, self._topic = path, fps, topic
        self._is_directory = path.is_dir() and not (
            is_recording(path) and _find_sibling_tables(path)
        )
        self._root = path if self._is_directory else path.parent
        self.recordings: dict[str, Recording] = {}

    def find_clips(self) -> list[Clip]:
        if not self._is_directory:
            tables = [self._path] if _is_table(self._path) else _find_sibling_tables(self._path)
            return [clip for table in tables for clip in self._read_table(table)]
        entries = _list_entries(self._root)
        clips = [clip for entry in entries for clip in self._read_label_directory(entry)]
        has_label_directories = bool(clips)
        for table in filter(_is_table, entries):
            if (
                has_label_directories
                and not _find_sibling_recordings(table)
                and not _is_label_file(table)
            ):
                logger.warning("%s: skipped, since it is not a table of start, end, label", table)
            else:
                clips += self._read_table(table)
        used_names = [Path(name).parts[0] for name in self.recordings]
        for entry in entries if clips else ():
            if entry.name not in used_names and (entry.is_dir() or is_recording(entry)):
                logger.warning(
                    "%s: skipped, since it has no labeled clips; %s", entry, _LAYOUT_HINT
                )
        return clips

    def _read_label_directory(self, directory: Path) -> Iterator[Clip]:
        if not directory.is_dir() or (directory / "metadata.yaml").exists():
            return
        label = unicodedata.normalize("NFC", directory.name).strip()
        for entry in _list_entries(directory):
            if is_recording(entry):
                if not _find_sibling_tables(entry):
                    yield Clip(self._open_recording(entry), label)
                else:
                    yield from self._read_table(_find_sibling_tables(entry)[0])
            elif entry.is_dir():
                nested = list(filter(is_recording, _list_entries(entry)))
                yield from (
                    Clip(self._open_recording(path), label, entry.name.lower()) for path in nested
                )
                if not nested:
                    logger.warning("%s: skipped, since it holds no images or recordings", entry)

    def _read_table(self, table: Path) -> Iterator[Clip]:
        by_name: dict[str, list[Span]] = defaultdict(list)
        for span in read_spans(table):
            by_name[span.recording].append(span)
        for requested_name, spans in by_name.items():
            name = self._open_recording(_resolve_recording(table, requested_name, spans[0].line))
            recording = self.recordings[name]
            duration_s = recording.frame_count / recording.fps if recording.frame_count else None
            for span in validate_spans(table, spans, duration_s):
                yield Clip(name, span.label, span.person, span.start, span.end)

    def _open_recording(self, path: Path) -> str:
        name = os.path.relpath(path, self._root)
        if name not in self.recordings:
            self.recordings[name] = open_recording(path, fps=self._fps, topic=self._topic)
        return name


def _list_entries(directory: Path) -> list[Path]:
    ignored_prefixes = (".", "~$", "__MACOSX")
    return sorted(
        entry for entry in directory.iterdir() if not entry.name.startswith(ignored_prefixes)
    )


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES and path.is_file()


def _is_label_file(table: Path) -> bool:
    return "label" in table.name.casefold() or any(map(is_recording, _list_entries(table.parent)))


def _matches_name(path: Path, name: str) -> bool:
    return name.casefold() in (path.name.casefold(), path.stem.casefold())


def _find_sibling_tables(recording: Path) -> list[Path]:
    stems = dict.fromkeys((recording.stem, recording.name))
    suffixes = (*_TABLE_SUFFIXES, *map(str.upper, _TABLE_SUFFIXES))
    tables = (recording.parent / (stem + suffix) for stem in stems for suffix in suffixes)
    return [table for table in tables if table.is_file()][:1]


def _find_sibling_recordings(table: Path, name: str = "") -> list[Path]:
    entries = _list_entries(table.parent)
    return [
        path for path in entries if _matches_name(path, name or table.stem) and is_recording(path)
    ]


def _resolve_recording(table: Path, requested_name: str, line: int) -> Path:
    """Find the recording that a row names, else the one named like the table, else the only one."""
    if requested_name and (table.parent / requested_name).exists():
        return table.parent / requested_name
    matches = _find_sibling_recordings(table, requested_name)
    if not matches and not requested_name:
        matches = list(filter(is_recording, _list_entries(table.parent)))
    if len(matches) == 1:
        return matches[0]
    if requested_name:
        raise DatasetError(
            f"{table}: line {line}: found no single recording named {requested_name!r}"
        )
    raise DatasetError(
        f"{table}: line {line}: cannot determine which recording this labels; "
        "name the file after its recording, or fill a column headed `recording`"
    )


def _parse_person_id(name: str, pattern: str | None) -> str:
    """Return the person's ID in a clip's name, or "" if there is none or it is ambiguous."""
    if not pattern:
        name = unicodedata.normalize("NFC", name).lower()
        name = re.sub(_COMPACT_CODE, lambda code: re.sub(r"(\d+)", r"\1_", code[0]), name)
        ids = set(re.findall(_PERSON_WORD, name) or re.findall(_PERSON_LETTER, name))
        return ids.pop() if len(ids) == 1 else ""
    try:
        match = re.search(pattern, name, re.IGNORECASE)
    except re.error as error:
        raise DatasetError(f"--person {pattern!r} is not a regular expression: {error}") from error
    return (match[match.lastindex or 0] or "").lower() if match else ""
