"""The running node's journal: disk and file errors never block an alert."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from actrec_ros.alerts.storage.journal import DamagedJournalError, Journal, JournalError
from actrec_ros.alerts.storage.rows import JournalEntry

T = TypeVar("T")
RETRY_INTERVAL_S = 5.0
logger = logging.getLogger(__name__)


class BufferedJournal:
    """Buffers entries until a write succeeds. A damaged file is renamed, never deleted."""

    def __init__(self, path: Path | None, node_name: str, clock: Callable[[], float]) -> None:
        self.path = path
        self.problem = ""
        self._node_name, self._clock = node_name, clock
        self._journal: Journal | None = None
        self._retry_at = clock()
        self._buffer: dict[int, JournalEntry] = {}
        self._data_version: int | None = None

    def save_entries(self, *entries: JournalEntry) -> None:
        """Write `entries` and the buffered ones in one transaction."""
        self._buffer.update({id(entry): entry for entry in entries})
        if self._buffer or self.problem:
            self.try_operation(self._flush_buffer)

    def try_operation(self, operation: Callable[[Journal], T]) -> T | None:
        """Return the result of `operation`, or None if the journal is unavailable."""
        if self._journal is None and self._clock() < self._retry_at:
            return None
        try:
            self._journal = self._journal or self._open_journal()
            return operation(self._journal)
        except JournalError as error:
            self.close()
            self._retry_at = self._clock() + RETRY_INTERVAL_S
            if str(error) != self.problem:
                logger.error("%s. Alerts are still sent, but would not survive a restart.", error)
            self.problem = str(error)
            return None

    def read_if_changed(self, read: Callable[[Journal], T]) -> T | None:
        """Return the result of `read` after each opening, and after another process has written."""

        def read_changes(journal: Journal) -> T | None:
            version = journal.read_data_version()
            if version == self._data_version:
                return None
            self._flush_buffer(journal)
            result, self._data_version = read(journal), version
            return result

        return self.try_operation(read_changes)

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = self._data_version = None

    def _flush_buffer(self, journal: Journal) -> None:
        journal.write_entries(self._buffer.values())
        self._buffer.clear()
        if self.problem:
            logger.info("The journal is available again, and the buffered entries are written.")
        self.problem = ""

    def _open_journal(self) -> Journal:
        try:
            journal = Journal(self.path, self._node_name)
            journal.check_integrity()
            journal.read_incidents(max_count=0)
        except DamagedJournalError as error:
            assert self.path is not None
            backup_path = self.path.with_name(f"{self.path.name}.damaged-{time.time_ns()}")
            with suppress(OSError):
                self.path.rename(backup_path)
                logger.error("%s. Renamed to %s; creating a new one.", error, backup_path.name)
            journal = Journal(self.path, self._node_name)
        return journal
