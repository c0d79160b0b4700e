"""Delivers notifications with retries. Each recipient has a thread, so none blocks another."""

from __future__ import annotations

import bisect
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from actrec_ros.alerts.delivery.notifications import Notification, NotificationType
from actrec_ros.alerts.delivery.recipients import Recipient

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetryConfig:
    initial_delay_s: float = 1.0
    max_delay_s: float = 60.0
    timeout_s: float = 24 * 3600.0  # Applies only once another recipient has the notification.


CONFIG = RetryConfig()


@dataclass(eq=False)
class _DeliveryJob:
    notification: Notification
    recipient: Recipient
    queued_at: float
    due_at: float = 0.0
    failure_count: int = 0

    def get_priority(self) -> tuple[bool, int, float]:
        is_alert = self.notification.type is NotificationType.ALERT
        return not is_alert, self.failure_count, self.queued_at


class NotificationQueue:
    """`lock` guards the notifications, and is held while `on_change` is called with one.

    `get_recipients` returns the current recipients of a room.
    """

    def __init__(
        self,
        get_recipients: Callable[[str | None], Sequence[Recipient]],
        lock: threading.RLock,
        on_change: Callable[[Notification], None],
    ) -> None:
        # By fingerprint. An entry exists as long as its worker thread does.
        self._queues: dict[str, list[_DeliveryJob]] = {}
        self._get_recipients, self._on_change = get_recipients, on_change
        self._condition = threading.Condition(lock)
        self._is_closed = False

    def enqueue(self, notification: Notification) -> None:
        with self._condition:
            if not self._is_queued(notification) and self._get_recipients(notification.room):
                self._assign_jobs(notification, time.monotonic())

    def reassign_jobs(self) -> None:
        """Address the queued notifications to the current recipients."""
        with self._condition:
            jobs = sorted(self._list_jobs(), key=lambda job: job.queued_at)
            for notification, queued_at in {j.notification: j.queued_at for j in jobs}.items():
                self._assign_jobs(notification, queued_at)

    def cancel_reminders(self, subject: str) -> None:
        """Remove the queued reminders on `subject`, which a later notification supersedes."""
        with self._condition:
            for queue in self._queues.values():
                for job in [job for job in queue if job.notification.subject == subject]:
                    if job.notification.type is NotificationType.REMINDER:
                        queue.remove(job)
                        self._update_completion(job.notification)

    def get_failing_recipients(self) -> list[str]:
        with self._condition:
            return sorted({job.recipient.name for job in self._list_jobs() if job.failure_count})

    def get_undelivered_age_s(self) -> float:
        """Return the age of the oldest notification that no recipient has received, or 0."""
        with self._condition:
            jobs = [job for job in self._list_jobs() if not job.notification.delivered_to]
            return max((time.monotonic() - job.queued_at for job in jobs), default=0.0)

    def close(self, timeout_s: float = 0.0) -> None:
        """Wait up to `timeout_s` for the queues to drain, then stop the workers."""
        with self._condition:
            self._condition.wait_for(lambda: not any(self._queues.values()), timeout_s)
            self._is_closed = True
            self._condition.notify_all()

    def _list_jobs(self) -> list[_DeliveryJob]:
        return [job for queue in self._queues.values() for job in queue]

    def _assign_jobs(self, notification: Notification, queued_at: float) -> None:
        pending = {
            recipient.fingerprint: recipient
            for recipient in self._get_recipients(notification.room)
            if recipient.group <= notification.group_count
            and recipient.fingerprint not in notification.delivered_to
        }
        for fingerprint, queue in self._queues.items():
            for job in [job for job in queue if job.notification is notification]:
                if fingerprint in pending:
                    job.recipient = pending.pop(fingerprint)
                else:
                    queue.remove(job)
        for fingerprint, recipient in pending.items():
            if fingerprint not in self._queues:
                self._queues[fingerprint] = []
                threading.Thread(target=self._run_worker, args=(fingerprint,), daemon=True).start()
            job = _DeliveryJob(notification, recipient, queued_at)
            bisect.insort(self._queues[fingerprint], job, key=lambda job: job.queued_at)
        if not self._is_queued(notification):
            self._update_completion(notification)
        self._condition.notify_all()

    def _run_worker(self, fingerprint: str) -> None:
        while job := self._wait_for_job(fingerprint):
            # Retry without the attachment, which may be what the service rejects.
            attachment = None if job.failure_count else job.notification.attachment
            try:
                is_sent = job.recipient.send_notification(job.notification, attachment)
            except Exception:  # Not logged: its text may contain the URL.
                is_sent = False
            with self._condition:
                if not self._is_closed:
                    self._record_attempt(job, is_sent)
                self._condition.notify_all()

    def _wait_for_job(self, fingerprint: str) -> _DeliveryJob | None:
        """Return the next due job, in FIFO order per subject and alerts first; None at the end."""
        with self._condition:
            queue = self._queues[fingerprint]
            while queue and not self._is_closed:
                heads = list({job.notification.subject: job for job in reversed(queue)}.values())
                now = time.monotonic()
                if due := [job for job in heads if job.due_at <= now]:
                    return min(due, key=_DeliveryJob.get_priority)
                self._condition.wait(min(job.due_at - now for job in heads))
            del self._queues[fingerprint]
            return None

    def _record_attempt(self, job: _DeliveryJob, is_sent: bool) -> None:
        recipient, notification, now = job.recipient, job.notification, time.monotonic()
        queue = self._queues[recipient.fingerprint]
        if is_sent:
            logger.info("Sent to %s: %s", recipient.name, notification.title)
            notification.delivered_to.add(recipient.fingerprint)
            for other_job in queue:
                other_job.due_at = 0.0  # The server is reachable again.
        else:
            delay_s = CONFIG.initial_delay_s * 2 ** min(job.failure_count, 16)
            job.due_at = now + min(delay_s, CONFIG.max_delay_s)
            job.failure_count += 1
            if job.failure_count == 1 or job.failure_count % 60 == 0:
                logger.error(
                    "Sending to %s failed; retrying: %s. `actrec alerts test --verbose` shows why.",
                    recipient.name,
                    notification.title,
                )
            if not notification.delivered_to or now - job.queued_at < CONFIG.timeout_s:
                return
        queue[:] = [other for other in queue if other.notification is not notification]
        self._update_completion(notification)

    def _is_queued(self, notification: Notification) -> bool:
        return any(job.notification.id == notification.id for job in self._list_jobs())

    def _update_completion(self, notification: Notification) -> None:
        notification.is_done = not self._is_queued(notification)
        self._on_change(notification)
