"""The recipients of one file and `ACTREC_NOTIFY`, reloaded when the file changes."""

from __future__ import annotations

import logging
from collections.abc import Mapping

from actrec_ros.alerts.delivery.recipients import Recipient, load_recipients
from actrec_ros.alerts.paths import get_recipients_path
from actrec_ros.settings.alerts import AlertSettings

logger = logging.getLogger(__name__)


class RecipientList:
    def __init__(self, settings: AlertSettings, environ: Mapping[str, str]) -> None:
        self.path = get_recipients_path(settings)
        self.recipients: list[Recipient] = []
        self.problems: list[str] = []
        self.has_file_recipients = False
        self._settings, self._environ = settings, environ
        self._loaded_version = self._polled_version = self._read_version()
        self._load_recipients()

    def reload_if_changed(self) -> bool:
        """A change must be the same in two calls, so that a half-written file is not loaded."""
        previous_version, self._polled_version = self._polled_version, self._read_version()
        if not previous_version == self._polled_version != self._loaded_version:
            return False
        self._loaded_version = self._polled_version
        self._load_recipients()
        return True

    def _read_version(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _load_recipients(self) -> None:
        recipients, self.problems = load_recipients(self._settings, self._environ)
        from_file = load_recipients(self._settings, {})
        is_broken = not recipients or (from_file.problems and not from_file.recipients)
        if is_broken and self.has_file_recipients:
            self.problems.append(
                f"{self.path.name} has no usable URL, so its previous recipients stay in use "
                "until it is corrected or the node restarts"
            )
        else:
            self.recipients, self.has_file_recipients = recipients, bool(from_file.recipients)
            for each in recipients:
                logger.info(
                    "Recipient in group %d: %s: %s", each.group, each.name, each.destination
                )
        for problem in self.problems:
            logger.error("Recipients: %s", problem)
