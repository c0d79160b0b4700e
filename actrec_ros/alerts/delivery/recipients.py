"""Notification recipients. Their URLs contain credentials, so they never leave this package."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from actrec_ros.alerts.delivery.notifications import Notification, NotificationType
from actrec_ros.alerts.delivery.services import (
    URGENT_OPTIONS,
    InvalidUrlError,
    add_default_options,
    create_service,
    describe_destination,
    has_option,
)
from actrec_ros.alerts.paths import get_recipients_path
from actrec_ros.settings.alerts import AlertSettings

MAX_FILE_CHARACTERS = 100_000
_URGENT_TYPES = (NotificationType.ALERT, NotificationType.REMINDER)
_APPRISE_TYPES = {
    NotificationType.ALERT: "failure",
    NotificationType.REMINDER: "failure",
    NotificationType.WARNING: "warning",
    NotificationType.RESOLVED: "success",
}
_GROUP_SEPARATOR = re.compile(r"\[?\s*escalate\s*\]?:?", re.IGNORECASE)
_URL_SEPARATOR = re.compile(r"""[,;\s]+["'“]?(?=[A-Za-z0-9]+://)""")
_STRIPPED_CHARACTERS = "\"'“”,;"


class Recipient:
    """One Apprise URL. `name` is its location in the configuration; `group` is 1-based."""

    def __init__(self, url: str, name: str, group: int) -> None:
        self._url = url
        self._service, self.defects = create_service(url)
        self._urgent_service = self._service
        service_name = self._service.service_name
        if service_name in URGENT_OPTIONS and not has_option(url, "priority"):
            urgent_url = add_default_options(url, URGENT_OPTIONS[service_name])
            self._urgent_service, _ = create_service(urgent_url)
        is_webhook = service_name in ("JSON", "Form")
        self._url_fields = dict(self._service.payload_extras) if is_webhook else None
        self.name, self.group = f"{name} ({service_name})", group
        self.destination = describe_destination(self._service)
        # Too short to recover the URL, and long enough to distinguish a few recipients.
        self.fingerprint = hashlib.sha256(url.encode()).hexdigest()[:8]

    def send_notification(
        self, notification: Notification, attachment: bytes | None = None, is_urgent: bool = False
    ) -> bool:
        """Not thread-safe. Alerts and reminders are urgent whatever `is_urgent` is."""
        if self._url.lower().startswith(("mqtt://", "mqtts://")):
            return self._publish_to_mqtt(notification)
        is_urgent = is_urgent or notification.type in _URGENT_TYPES
        service = self._urgent_service if is_urgent else self._service
        if self._url_fields is not None:
            service.payload_extras = {**notification.fields, **self._url_fields}
        if attachment is None:
            return _call_apprise(service, notification)
        with tempfile.TemporaryDirectory() as directory:
            file = Path(directory, "picture.png")
            file.write_bytes(attachment)
            return _call_apprise(service, notification, str(file))

    def _publish_to_mqtt(self, notification: Notification) -> bool:
        """Publish the text on each topic, and JSON on its subtopic `json`."""
        # At QoS 0, a message counts as sent even if the broker refuses the login.
        service, _ = create_service(add_default_options(self._url, {"qos": "1"}))
        service.request_rate_per_sec = 0
        try:
            if not _call_apprise(service, notification):
                return False
            service.topics = [f"{topic}/json" for topic in service.topics]
            return bool(service.send(encode_notification(notification)))
        finally:
            service.client.disconnect()
            service.client.loop_stop()


def encode_notification(notification: Notification) -> str:
    """Return JSON with the same keys as a `json://` webhook receives."""
    texts = {"title": notification.title, "message": notification.body}
    return json.dumps({**texts, "type": _APPRISE_TYPES[notification.type], **notification.fields})


def _call_apprise(service: Any, notification: Notification, attachment: str | None = None) -> bool:
    import apprise

    result = apprise.Apprise(service, asset=service.asset).notify(
        notification.body,
        notification.title,
        notify_type=_APPRISE_TYPES[notification.type],
        body_format="text",  # So that Apprise escapes it for services that take markup.
        attach=attachment,
    )
    return bool(result)


class LoadedRecipients(NamedTuple):
    recipients: list[Recipient]
    problems: list[str]


def load_recipients(settings: AlertSettings, environ: Mapping[str, str]) -> LoadedRecipients:
    """Load `ACTREC_NOTIFY` and the recipients file. Invalid URLs are reported and skipped."""
    urls = [url for word in environ.get("ACTREC_NOTIFY", "").split() for url in _split_urls(word)]
    entries = [(url, f"URL {number} of ACTREC_NOTIFY", 1) for number, url in enumerate(urls, 1)]
    problems = []
    path = get_recipients_path(settings)
    try:
        if settings.recipients_file or path.exists():
            entries += _read_recipients_file(path)
    except OSError as error:
        problems.append(f"{path}: {error.strerror}")
    except UnicodeError:
        problems.append(f"{path}: save it as UTF-8 text")
    recipients: dict[str, Recipient] = {}
    for url, name, group in entries:
        if len(url.split()) > 1:
            # Apprise would parse each word as another address, such as a public ntfy topic.
            problems.append(
                f"{name} is ignored because it contains a space; "
                "start a comment with #, and write a space in a URL as %20"
            )
            continue
        try:
            if url not in recipients:
                recipients[url] = Recipient(url, name, group)
                problems += [f"{name} {defect}" for defect in recipients[url].defects]
        except InvalidUrlError as error:
            problems.append(f"{name} {error}")
        except ImportError:
            return LoadedRecipients([], ["sending requires Apprise: pip install apprise"])
    # A group with no usable URL must not delay the following groups.
    groups = sorted({recipient.group for recipient in recipients.values()})
    for recipient in recipients.values():
        recipient.group = groups.index(recipient.group) + 1
    return LoadedRecipients(list(recipients.values()), problems)


def _read_recipients_file(path: Path) -> Iterator[tuple[str, str, int]]:
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_FILE_CHARACTERS + 1)
    if len(text) > MAX_FILE_CHARACTERS:
        raise OSError(0, f"the file may have {MAX_FILE_CHARACTERS} characters at most")
    group = 1
    for number, line in enumerate(text.splitlines(), 1):
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if _GROUP_SEPARATOR.fullmatch(line):
            group += 1
        elif line:
            for url in _split_urls(line.removeprefix("- ")):
                yield url, f"line {number} of {path.name}", group


def _split_urls(text: str) -> list[str]:
    """Strip quotes, and the invisible format characters that a copied phone number may have."""
    text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return [url for part in _URL_SEPARATOR.split(text) if (url := part.strip(_STRIPPED_CHARACTERS))]
