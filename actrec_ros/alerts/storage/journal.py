"""The SQLite file that stores incidents, their evidence, notifications and rooms.

Several alert nodes may share one file: each row has a node name. The command line reads all rows.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from actrec_ros.alerts.delivery.notifications import Notification
from actrec_ros.alerts.incidents.incident import Incident, IncidentStatus
from actrec_ros.alerts.monitoring.watchdog import RoomRecord
from actrec_ros.alerts.review.evidence import Evidence
from actrec_ros.alerts.review.rest_zones import RestZone
from actrec_ros.alerts.storage import rows
from actrec_ros.alerts.storage.rows import JournalEntry
from actrec_ros.alerts.storage.schema import APPLICATION_ID, MIGRATIONS
from actrec_ros.errors import ActrecError

T = TypeVar("T")
_IS_OWNED = "node = coalesce(?1, node)"
_SELECT_INCIDENTS = f"""SELECT incidents.*, at, name, outcome, note, resolved_by FROM incidents
    LEFT JOIN acknowledgements ON acknowledgements.incident = id
    LEFT JOIN outcomes ON outcomes.incident = id WHERE {_IS_OWNED}"""


class JournalError(ActrecError):
    """The journal cannot be read or written at present."""


class DamagedJournalError(JournalError):
    """The file is corrupt."""


class Journal:
    """Opens, creates or migrates a journal. `path` None: in memory. `node_name` None: all nodes."""

    def __init__(self, path: Path | None, node_name: str | None = None) -> None:
        self.path, self.node_name = path, node_name
        with self._translate_errors():
            if path and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)  # It contains health data.
            self._db = sqlite3.connect(path or ":memory:", timeout=1.0, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            try:
                # FULL does not sync the rollback file's deletion, so a power cut can undo a commit.
                self._db.execute("PRAGMA synchronous = EXTRA")
                self._migrate_schema()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._db.close()

    def check_integrity(self) -> None:
        result = self._fetch_rows("PRAGMA quick_check(1)")[0][0]
        if result != "ok":
            raise DamagedJournalError(f"the journal {self.path} is damaged: {result}")

    def write_entries(self, entries: Iterable[JournalEntry]) -> None:
        """Insert or update `entries` in one durable transaction."""
        with self._translate_errors(), self._db:
            for entry in entries:
                table, row = rows.serialize_entry(entry, self.node_name)
                self._db.execute(
                    f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)}) "
                    f"ON CONFLICT DO UPDATE SET {', '.join(f'{key} = :{key}' for key in row)}",
                    row,
                )
                if isinstance(entry, Incident) and entry.revoked_acknowledgement_at:
                    self._db.execute(
                        "DELETE FROM acknowledgements WHERE incident = ? AND at = ?",
                        (entry.id, entry.revoked_acknowledgement_at),
                    )
                if isinstance(entry, Incident) and IncidentStatus.ACKNOWLEDGED in entry.times:
                    unix_time = entry.times[IncidentStatus.ACKNOWLEDGED]
                    self._insert_acknowledgement(entry.id, unix_time, entry.acknowledged_by)

    def write_acknowledgement(self, incident_id: str, unix_time: float, name: str) -> None:
        """Only the first acknowledgement is kept. A running node reads it within a second."""
        with self._translate_errors(), self._db:
            self._insert_acknowledgement(incident_id, unix_time, name)

    def read_data_version(self) -> int:
        """Return a number that changes when another connection writes."""
        return int(self._fetch_rows("PRAGMA data_version")[0][0])

    def read_incident(self, incident_id: str) -> Incident | None:
        return next(iter(self._query_incidents("id = ?2", incident_id)), None)

    def read_incidents(self, max_count: int = -1) -> list[Incident]:
        """Return the latest `max_count` (-1: all) and every open incident, oldest first."""
        latest = f"SELECT rowid FROM incidents WHERE {_IS_OWNED} ORDER BY rowid DESC LIMIT ?2"
        selected = f"SELECT rowid FROM incidents WHERE is_open = 1 UNION SELECT * FROM ({latest})"
        condition = f"incidents.rowid IN ({selected}) ORDER BY incidents.rowid"
        return self._query_incidents(condition, max_count)

    def read_page(
        self, end_key: tuple[float, str], limit: int, confirmed_only: bool
    ) -> list[Incident]:
        """Return the incidents whose (detection time, id) precedes `end_key`, newest first."""
        condition = """(detected_at, id) < (?2, ?3) AND (confirmed_at NOTNULL OR NOT ?4)
            ORDER BY detected_at DESC, id DESC LIMIT ?5"""
        return self._query_incidents(condition, *end_key, confirmed_only, limit)

    def read_resolved_incidents(self, max_count: int = -1) -> list[Incident]:
        """Return the `max_count` (-1: all) incidents last given an outcome, oldest first."""
        latest = "SELECT incident FROM outcomes ORDER BY rowid DESC LIMIT ?2"
        return self._query_incidents(f"id IN ({latest}) ORDER BY incidents.rowid", max_count)

    def read_evidence(self, incident_id: str) -> Evidence | None:
        query = "SELECT * FROM evidence WHERE incident = ?"
        return next(iter(self._query(rows.deserialize_evidence, query, incident_id)), None)

    def read_notifications(self, unsent: bool = False, subject: str = "") -> list[Notification]:
        """Return only the `unsent` ones, and only those of `subject`, if these are given."""
        conditions = [
            _IS_OWNED,
            "done = 0" if unsent else "1",
            "subject = ?2" if subject else "?2 = ''",
        ]
        query = f"SELECT * FROM messages WHERE {' AND '.join(conditions)} ORDER BY rowid"
        return self._query(rows.deserialize_notification, query, self.node_name, subject)

    def read_rooms(self) -> list[RoomRecord]:
        query = f"SELECT * FROM rooms WHERE {_IS_OWNED}"
        return self._query(rows.deserialize_room, query, self.node_name)

    def read_drills(self) -> dict[str, float]:
        """Return the Unix time at which each room's latest drill ends or ended."""
        return {row["room"]: row["until"] for row in self._fetch_rows("SELECT * FROM drills")}

    def read_rest_zones(self) -> list[RestZone]:
        return self._query(rows.deserialize_rest_zone, "SELECT * FROM rest_zones")

    def delete_room(self, name: str) -> None:
        with self._translate_errors(), self._db:
            self._db.execute("DELETE FROM rooms WHERE name = ?", (name,))

    def _query_incidents(self, condition: str, *values: Any) -> list[Incident]:
        """`values` are the parameters of `condition`, from ?2."""
        query = f"{_SELECT_INCIDENTS} AND {condition}"
        return self._query(rows.deserialize_incident, query, self.node_name, *values)

    def _query(self, deserialize: Callable[[sqlite3.Row], T], query: str, *values: Any) -> list[T]:
        selected = self._fetch_rows(query, *values)
        with self._translate_errors():
            return list(map(deserialize, selected))

    def _insert_acknowledgement(self, *values: Any) -> None:
        self._db.execute("INSERT OR IGNORE INTO acknowledgements VALUES (?, ?, ?)", values)

    def _read_version(self) -> int:
        version = self._fetch_rows("PRAGMA user_version")[0][0]
        is_journal = self._fetch_rows("PRAGMA application_id")[0][0] == APPLICATION_ID
        if not is_journal and self._fetch_rows("SELECT 1 FROM sqlite_master"):
            raise JournalError(f"{self.path} is another program's database, not a journal")
        if version > len(MIGRATIONS):
            raise JournalError(
                f"the journal {self.path} has version {version}, and this release reads up to "
                f"{len(MIGRATIONS)}; upgrade actrec_ros"
            )
        return int(version)

    def _migrate_schema(self) -> None:
        with self._db:
            self._db.execute("BEGIN")
            if self._read_version() == len(MIGRATIONS):
                return
        is_read_only = self.path and not all(
            os.access(p, os.W_OK) for p in (self.path, self.path.parent)
        )
        if is_read_only:  # Migrate a copy, so that it can still be read.
            with closing(self._db) as original:
                self._db = sqlite3.connect(":memory:", check_same_thread=False)
                self._db.row_factory = sqlite3.Row
                original.backup(self._db)
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")  # Another node may be starting too.
            for statements in MIGRATIONS[self._read_version() :]:
                for statement in statements:
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        self._db.execute(f"PRAGMA query_only = {bool(is_read_only)}")

    def _fetch_rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self._translate_errors():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise JournalError(f"the journal {self.path} cannot be used: {error}") from error
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise DamagedJournalError(f"the journal {self.path} is damaged: {error}") from error
