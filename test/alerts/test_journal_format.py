"""journal_v1.sqlite3 was written by release 0.1.0 from scripted states. Never change that file."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import pytest

from actrec_ros.alerts.incidents.incident import Incident
from actrec_ros.alerts.monitoring.watchdog import Coverage, RoomRecord
from actrec_ros.alerts.storage.journal import Journal

EPOCH_S = 1_800_000_000
CLOSED_ID, RECOVERED_ID, OPEN_ID = "4a666cd893", "550d6ae0b0", "d9445c8676"


@pytest.fixture
def path(ros_home):
    source = Path(__file__).with_name("journal_v1.sqlite3")
    return shutil.copyfile(source, ros_home / "journal.sqlite3")


KILL_DURING_MIGRATION = """
import os, pathlib, signal, sqlite3, sys
from actrec_ros.alerts.storage.journal import Journal
connect = sqlite3.connect
def kill_at_trigger(sql):
    if "TRIGGER" in sql:
        os.kill(os.getpid(), signal.SIGKILL)
def connect_with_trace(*args, **kwargs):
    connection = connect(*args, **kwargs)
    connection.set_trace_callback(kill_at_trigger)
    return connection
sqlite3.connect = connect_with_trace
Journal(pathlib.Path(sys.argv[1]))
"""


def read_tables(path, columns_by_table=None):
    """Return (columns by table, rows by table); all columns of all tables by default."""
    with closing(sqlite3.connect(path)) as connection:
        columns_by_table = columns_by_table or {
            table: ", ".join(row[1] for row in connection.execute(f"PRAGMA table_info({table})"))
            for table in ("incidents", "acknowledgements", "messages", "rooms")
        }
        return columns_by_table, {
            table: connection.execute(f"SELECT {columns} FROM {table} ORDER BY rowid").fetchall()
            for table, columns in columns_by_table.items()
        }


def test_version_1_incidents_load_with_all_fields(path):
    closed, recovered, unacknowledged = Journal(path).read_incidents()
    assert vars(closed) == vars(Incident("", "", "")) | {
        "occurred_at": EPOCH_S + 1.5,
        "id": CLOSED_ID,
        "kind": "fall",
        "room": "Küche",
        "source": "/color",
        "track": 3,
        "stamp_ns": (EPOCH_S + 1) * 10**9,
        "box": (100, 300, 120, 60),
        "activity": "lying",
        "falls": [("/color", "c"), ("/depth", "d")],
        "times": {
            "detected": EPOCH_S + 1.5,
            "confirmed": EPOCH_S + 5,
            "recovered": EPOCH_S + 6.5,
            "acknowledged": EPOCH_S + 8,
        },
        "down_at": EPOCH_S + 1.5,
        "acknowledged_by": "Zoë",
        "escalation_level": 1,
        "notified_at": EPOCH_S + 5,
    }
    assert [(i.id, i.kind, i.status, i.is_open) for i in (closed, recovered, unacknowledged)] == [
        (CLOSED_ID, "fall", "acknowledged", False),
        (RECOVERED_ID, "fall", "recovered", False),
        (OPEN_ID, "long_lie", "confirmed", True),
    ]


def test_version_1_notifications_and_rooms_load_with_all_fields(path):
    journal = Journal(path)
    notifications = journal.read_notifications()
    assert [
        (n.subject, n.type, n.group_count, n.created_at - EPOCH_S, len(n.delivered_to), n.is_done)
        for n in notifications
    ] == [
        (CLOSED_ID, "alert", 1, 5, 2, True),
        (CLOSED_ID, "relief", 1, 6.5, 2, True),
        (CLOSED_ID, "relief", 1, 8, 2, True),
        ("room hall", "warning", 1, 12.5, 2, True),
        (OPEN_ID, "alert", 1, 17.5, 1, False),
        (OPEN_ID, "reminder", 2, 37.5, 0, False),
    ]
    unsent = journal.read_notifications(unsent=True)
    assert list(map(astuple, unsent)) == list(map(astuple, notifications[-2:]))
    assert journal.read_rooms() == [
        RoomRecord("hall", {"/hall/image": "color"}, Coverage.DARK, darkness_notified=True),
        RoomRecord("Küche", {"/color": "color", "/depth": "depth"}),
        RoomRecord("bath", {"/bath/depth": "depth"}),
    ]


def test_version_1_round_trip_preserves_every_column(path, tmp_path):
    expected = read_tables(path)
    source, copy_path = Journal(path), tmp_path / "copy.sqlite3"
    entries = [*source.read_incidents(), *source.read_notifications(), *source.read_rooms()]
    Journal(copy_path, "/fall_alert").write_entries(entries)
    assert read_tables(copy_path, expected[0]) == expected


def test_large_version_1_journal_migrates_whole_after_a_killed_migration(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"""
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT 100000)
            INSERT INTO incidents SELECT printf('%010x', n), node, kind, room, source, track,
                stamp_ns, box, activity, falls, rounds, called_at, detected_at + n, confirmed_at,
                recovered_at, down_at FROM numbers, incidents WHERE id = '{CLOSED_ID}';
            INSERT INTO acknowledgements SELECT id, detected_at, 'Ann' FROM incidents
                WHERE id LIKE '00000%' AND id != '0000000007';""")
    expected = read_tables(path)
    killed = subprocess.run([sys.executable, "-c", KILL_DURING_MIGRATION, path], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert path.with_name(f"{path.name}-journal").stat().st_size > 0
    journal = Journal(path)
    journal.check_integrity()
    assert len(expected[1]["incidents"]) == 100_003
    assert read_tables(path, expected[0]) == expected
    assert [i.id for i in journal.read_incidents(max_count=0)] == [OPEN_ID, "0000000007"]


def test_version_1_open_incident_and_unsent_notifications_resume(
    harness, webhook, path, wait_until
):
    harness.now = 40.0
    harness.start(webhook.url)
    assert [incident.id for incident in harness.incidents] == [OPEN_ID]
    wait_until(lambda: not Journal(path).read_notifications(unsent=True))
    title = "Person on the floor in bath"
    assert [t for t in webhook.titles if title in t] == [title, f"Still unanswered: {title}"]
    assert all(OPEN_ID in message.body for message in webhook.received if title in message.title)
