"""Selects each room's recipients, and owns the queue of their notifications."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Mapping

from actrec_ros.alerts.delivery.notification_queue import NotificationQueue
from actrec_ros.alerts.delivery.notifications import Notification
from actrec_ros.alerts.delivery.recipient_list import RecipientList
from actrec_ros.alerts.delivery.recipients import Recipient
from actrec_ros.settings.alerts import AlertSettings

UNDELIVERED_TIMEOUT_S = 300.0
logger = logging.getLogger(__name__)


class Dispatcher:
    """`get_settings` returns a room's settings, and the node's for None. Call with `lock` held."""

    def __init__(
        self,
        get_settings: Callable[[str | None], AlertSettings],
        environ: Mapping[str, str],
        lock: threading.RLock,
        on_change: Callable[[Notification], None],
    ) -> None:
        self._get_settings, self._environ = get_settings, environ
        self._lists: dict[str, RecipientList] = {}  # By `recipients_file`.
        self._rooms: list[str] = []
        self._logged_problems: list[str] = []
        self._queue = NotificationQueue(self._get_recipients, lock, on_change)
        settings = get_settings(None)
        self._is_enabled = settings.notify_in_replay or not settings.replay
        if self._is_enabled:
            self._get_list(None)
        else:
            logger.info("This is a replay: nobody will be contacted, and no journal is kept.")

    def tick(self, rooms: Iterable[str]) -> None:
        """Load the files of all `rooms`, and reload those that changed. Call once a second."""
        if not self._is_enabled:
            return
        self._rooms = list(rooms)
        if sum(each.reload_if_changed() for each in self._lists.values()):
            self._queue.reassign_jobs()
        problems = self._list_room_problems()
        for problem in problems:
            if problem not in self._logged_problems:
                logger.error("%s, then run `actrec alerts test`.", problem)
        self._logged_problems = problems

    def enqueue(self, notification: Notification) -> None:
        self._queue.enqueue(notification)

    def cancel_reminders(self, subject: str) -> None:
        self._queue.cancel_reminders(subject)

    def get_groups(self, room: str) -> list[int]:
        """Return the group of each recipient of `room`."""
        return [recipient.group for recipient in self._get_recipients(room)]

    def get_problems(self) -> list[str]:
        if not self._is_enabled:
            return []
        problems = self._list_room_problems()
        problems += [problem for each in self._lists.values() for problem in each.problems]
        names = self._queue.get_failing_recipients()
        problems += [f"messages to {name} are not getting through" for name in names]
        return list(dict.fromkeys(problems))

    def can_deliver(self) -> bool:
        """False if a message reaches nobody, or a room has recipients and all are invalid."""
        is_stalled = self._queue.get_undelivered_age_s() >= UNDELIVERED_TIMEOUT_S
        has_invalid_url = any(each.problems for each in self._lists.values())
        return not (is_stalled or (has_invalid_url and self._list_rooms_without_recipients()))

    def close(self, timeout_s: float = 0.0) -> None:
        self._queue.close(timeout_s)

    def _get_list(self, room: str | None) -> RecipientList:
        settings = self._get_settings(room)
        if settings.recipients_file not in self._lists:
            self._lists[settings.recipients_file] = RecipientList(settings, self._environ)
        return self._lists[settings.recipients_file]

    def _get_recipients(self, room: str | None) -> list[Recipient]:
        if not self._is_enabled:
            return []
        own = self._get_list(room)
        return (own if own.has_file_recipients else self._get_list(None)).recipients

    def _list_rooms_without_recipients(self) -> list[str | None]:
        rooms: list[str | None] = [*self._rooms] or [None]
        return [room for room in rooms if not self._get_recipients(room)]

    def _list_room_problems(self) -> list[str]:
        default = self._get_list(None)
        problems = [
            f"{room} uses the node's recipients instead of its own: add a URL to {own.path}"
            for room in self._rooms
            if (own := self._get_list(room)) is not default and not own.has_file_recipients
        ]
        if rooms := self._list_rooms_without_recipients():
            scope = f" in {', '.join(map(str, rooms))}" if len(rooms) < len(self._rooms) else ""
            problems.append(
                f"there are no recipients, so nobody will be told of a fall{scope}: "
                f"set ACTREC_NOTIFY or write {default.path}"
            )
        return problems
