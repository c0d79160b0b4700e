"""`actrec alerts test`: sends a message to every recipient, and shows where each one points."""

from __future__ import annotations

import argparse
import dataclasses
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor

from actrec_ros.alerts.delivery.notifications import (
    Notification,
    NotificationType,
    format_iso_time,
    format_local_time,
)
from actrec_ros.alerts.delivery.recipients import Recipient, load_recipients
from actrec_ros.alerts.paths import get_recipients_path
from actrec_ros.errors import ActrecError
from actrec_ros.settings.alerts import AlertSettings
from actrec_ros.settings.files import read_node_sections


def send_test_messages(args: argparse.Namespace, settings: AlertSettings) -> None:
    if args.verbose:
        logging.getLogger("apprise").addHandler(logging.StreamHandler())
    recipients: dict[str, Recipient] = {}
    problems: list[str] = []
    for file in _list_recipients_files(args, settings):
        loaded = load_recipients(dataclasses.replace(settings, recipients_file=file), os.environ)
        recipients |= {each.fingerprint: each for each in loaded.recipients}
        problems += [problem for problem in loaded.problems if problem not in problems]
        if file and not loaded.recipients and not loaded.problems:
            problems.append(f"{file} has no URL")
    if not recipients:
        path = get_recipients_path(settings)
        hint = f"there are no recipients; set ACTREC_NOTIFY or write {path}"
        raise ActrecError("; ".join(problems) or hint)

    notification = _build_test_notification()
    with ThreadPoolExecutor(len(recipients)) as pool:
        results = list(
            pool.map(
                lambda r: r.send_notification(notification, is_urgent=True), recipients.values()
            )
        )
    for each, is_sent in zip(recipients.values(), results, strict=True):
        result = "sent" if is_sent else "FAILED"
        print(f"{result:6}  group {each.group}  {each.name}: {each.destination}")
    if not all(results):
        hint = "" if args.verbose else "; --verbose shows why"
        problems.append(f"{results.count(False)} of {len(results)} could not be sent{hint}")
    if problems:
        raise ActrecError("; ".join(problems))


def _list_recipients_files(args: argparse.Namespace, settings: AlertSettings) -> list[str]:
    """Return the file of `settings`, and every room's unless an option selects one."""
    files = [settings.recipients_file]
    if args.params and args.namespace is None and not args.recipients_file:
        sections = read_node_sections(args.params).values()
        files += filter(None, (values.get("alerts.recipients_file") for values in sections))
    return list(dict.fromkeys(files))


def _build_test_notification() -> Notification:
    now = time.time()
    body = f"This is a test, sent at {format_local_time(now)}. Nobody has fallen."
    fields: dict[str, object] = {"incident": "", "room": "", "status": "test"}
    fields |= {"time": format_iso_time(now), "kind": "test", "drill": False, "replay": False}
    return Notification(
        "test", NotificationType.WARNING, "Test of fall alerts", body, fields=fields
    )
