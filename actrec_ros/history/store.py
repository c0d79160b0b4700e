"""The SQLite file that stores each room's history as intervals. Unmonitored time has no row."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from enum import Enum
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actrec_ros.alerts.paths import get_data_directory
from actrec_ros.data import Array
from actrec_ros.errors import ActrecError
from actrec_ros.settings.history import HistorySettings
from actrec_ros.settings.rules import DAY_S

STEP_S = 15
"""The resolution. It bounds the file's size: at most one interval per step and room."""
APPLICATION_ID = 0x41435448
FORMAT_VERSION = 1
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS rooms (
        id INTEGER PRIMARY KEY, name TEXT UNIQUE, retention_days INTEGER);
    CREATE TABLE IF NOT EXISTS labels (
        id INTEGER PRIMARY KEY, status TEXT, zone TEXT, activity TEXT,
        UNIQUE (status, zone, activity));
    CREATE TABLE IF NOT EXISTS intervals (
        room INTEGER, start_s INTEGER, duration_s INTEGER, label INTEGER,
        PRIMARY KEY (room, start_s)) WITHOUT ROWID;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
MAX_INTERVAL_S = 3600
"""Longer runs are split, so that a range query and the retention limit need only `start_s`."""


class RoomActivity(str, Enum):
    """The values are stored. With several people in a room, the first that applies is recorded."""

    ON_FLOOR = "on_floor"
    IN_BED = "in_bed"
    LYING = "lying"
    SEATED = "seated"
    UPRIGHT = "upright"
    EMPTY = "empty"


class Label(NamedTuple):
    status: RoomActivity
    zone: str = ""
    activity: str = ""  # Only a taught one.


class Interval(NamedTuple):
    room: str
    start_s: int  # Unix time.
    duration_s: int
    label: Label


class HistoryError(ActrecError):
    """The history cannot be read or written."""


def get_history_path(settings: HistorySettings) -> Path:
    return Path(settings.file or get_data_directory() / "history.sqlite3").expanduser()


@contextmanager
def open_history(path: Path, *, create: bool = False) -> Iterator[HistoryStore]:
    """Open the file for one transaction. Raises HistoryError, also for errors in the block."""
    try:
        if not path.exists():
            if not create:
                raise HistoryError(
                    f"there is no history in {path}; set history.enabled to true in the "
                    "fall-alert node's parameter file to record one"
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # It contains health data.
        with closing(sqlite3.connect(path, timeout=5.0)) as db, db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(_SCHEMA)
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise HistoryError(f"{path} is not an activity history")
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise HistoryError(
                    f"{path} has format version {version}; this release reads {FORMAT_VERSION}"
                )
            db.execute("PRAGMA secure_delete = ON")
            yield HistoryStore(db)
    except (sqlite3.Error, OSError) as error:
        raise HistoryError(f"cannot use the history {path}: {error}") from error


class HistoryStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def write_intervals(self, intervals: Iterable[Interval], retention: Mapping[str, int]) -> None:
        """Insert `intervals`; one replaces a stored interval of the same room and start.

        `retention` is in days, by room name.
        """
        room_ids: dict[str, int] = {}
        label_ids = {label: key for key, label in self.read_labels().items()}
        for room, start_s, duration_s, label in intervals:
            if room not in room_ids:
                self._db.execute(
                    "INSERT INTO rooms (name, retention_days) VALUES (?, ?) "
                    "ON CONFLICT (name) DO UPDATE SET retention_days = excluded.retention_days",
                    (room, retention[room]),
                )
                room_ids[room] = self._get_room_id(room)
            if label not in label_ids:
                values = label.status.value, label.zone, label.activity
                self._db.execute("INSERT OR IGNORE INTO labels VALUES (NULL, ?, ?, ?)", values)
                label_ids = {label: key for key, label in self.read_labels().items()}
            self._db.execute(
                "INSERT OR REPLACE INTO intervals VALUES (?, ?, ?, ?)",
                (room_ids[room], start_s, duration_s, label_ids[label]),
            )

    def delete_expired(self, unix_time: float) -> None:
        """Apply each room's own retention, since several nodes may share the file."""
        for room_id, days in self._db.execute("SELECT id, retention_days FROM rooms").fetchall():
            self._db.execute(
                "DELETE FROM intervals WHERE room = ? AND start_s < ?",
                (room_id, unix_time - days * DAY_S),
            )

    def read_first_times(self) -> dict[str, int]:
        """Return the start of each room's earliest interval, by room name."""
        rows = self._db.execute(
            "SELECT name, (SELECT min(start_s) FROM intervals WHERE room = id) AS first_s "
            "FROM rooms WHERE first_s IS NOT NULL ORDER BY name"
        )
        return dict(rows)

    def read_labels(self) -> dict[int, Label]:
        rows = self._db.execute("SELECT id, status, zone, activity FROM labels")
        return {key: Label(RoomActivity(status), *rest) for key, status, *rest in rows}

    def read_intervals(self, room: str, start_s: int, end_s: int) -> Array:
        """Return (start_s, duration_s, label id) rows, shape (n, 3), that cover the range."""
        rows = self._db.execute(
            "SELECT start_s, duration_s, label FROM intervals "
            "WHERE room = ? AND start_s > ? AND start_s < ? ORDER BY start_s",
            (self._get_room_id(room), start_s - MAX_INTERVAL_S, end_s),
        )
        return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 3)

    def _get_room_id(self, room: str) -> int:
        return int(self._db.execute("SELECT id FROM rooms WHERE name = ?", (room,)).fetchone()[0])
