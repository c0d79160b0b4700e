"""Locations of the alert node's files."""

import os
from pathlib import Path

from actrec_ros.settings.alerts import AlertSettings


def get_data_directory() -> Path:
    return Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "actrec"


def get_journal_path(settings: AlertSettings) -> Path:
    return Path(settings.journal_file or get_data_directory() / "journal.sqlite3").expanduser()


def get_clip_directory(settings: AlertSettings) -> Path:
    return get_journal_path(settings).with_suffix(".clips")


def get_recipients_path(settings: AlertSettings) -> Path:
    return Path(settings.recipients_file or get_data_directory() / "recipients.txt").expanduser()
