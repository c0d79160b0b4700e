"""Lets only one of several identical alert nodes run, so that no fall is notified twice."""

from __future__ import annotations

import fcntl
import hashlib
from contextlib import ExitStack, suppress
from pathlib import Path


class InstanceLock:
    """A file lock beside the journal, which the kernel releases if the process dies."""

    def __init__(self, journal_path: Path, identity: object) -> None:
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
        self._path = journal_path.with_name(f".{journal_path.name}.{digest}.lock")
        self._files = ExitStack()

    def acquire(self) -> bool:
        """Return False only if another process holds it: a disk error must not stop alerts."""
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            file = self._files.enter_context(self._path.open("a"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self.release()
                return False
        return True

    def release(self) -> None:
        self._files.close()
