import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from actrec_ros.alerts.delivery.recipients import Recipient
from actrec_ros.alerts.storage.instance_lock import InstanceLock
from actrec_ros.alerts.storage.journal import Journal, JournalError


@pytest.fixture
def path(ros_home):
    return ros_home / "journal.sqlite3"


def test_journal_is_written_before_sending(harness, webhook, path, wait_until, monkeypatch):
    observations = []

    def record_journal_state(*_):
        observations.append(
            (
                Journal(path).read_incidents()[0].is_open,
                len(Journal(path).read_notifications(unsent=True)),
            )
        )
        return True

    monkeypatch.setattr(Recipient, "send_notification", record_journal_state)
    harness.start(webhook.url).create_confirmed_fall()
    assert wait_until(lambda: observations) == [(True, 1)]
    assert path.stat().st_mode & 0o077 == 0


def test_incident_resumes_after_restarts(harness):
    fallen = harness.make_down_report(fall=harness.make_fall())
    harness.start().run_for(1, fallen)
    harness.start().run_for(5)
    harness.start().run_for(100, fallen)
    harness.run_for(1, harness.make_up_report())
    harness.start().manager.acknowledge("")
    harness.start().run_for(5, fallen)
    # An open incident is published again at each start.
    assert harness.statuses == ["detected", *["confirmed"] * 2, *["recovered"] * 2, "acknowledged"]
    assert len({event.incident.id for event in harness.events}) == 1


def test_long_lie_is_not_duplicated_after_restart(harness):
    harness.start().run_for(4000, harness.make_down_report(), step_s=1)
    harness.start().run_for(100, harness.make_down_report())
    assert len({event.incident.id for event in harness.events}) == 1


def test_unwritable_ros_home_still_alerts(harness, webhook, wait_until, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "file"))
    harness.start(webhook.url).create_confirmed_fall()
    assert wait_until(lambda: webhook.titles) == ["Fall in hall"]


def test_instance_lock_excludes_only_an_identical_node(path):
    first, second, other = (InstanceLock(path, identity) for identity in ("a", "a", "b"))
    assert [lock.acquire() for lock in (first, second, other)] == [True, False, True]
    first.release()
    assert second.acquire()


def test_nodes_sharing_journal_resume_only_their_rows(harness, path):
    harness.start(node="/a").create_confirmed_fall(room="a")
    harness.start(node="/b").create_confirmed_fall(room="b")
    overview = harness.start(node="/a").manager.get_overview()
    assert [incident.room for incident in overview.incidents] == ["a"]
    assert [incident.room for incident in Journal(path).read_incidents()] == ["a", "b"]


@pytest.mark.parametrize("damage", ["garbage", "truncated", "zeroed page"])
@pytest.mark.parametrize("is_running", [False, True])
def test_damaged_journal_is_renamed_and_alerts_are_sent(
    harness, webhook, path, wait_until, damage, is_running
):
    harness.start(webhook.url).run_for(1, harness.make_report())
    data = path.read_bytes()
    # A changed header makes SQLite drop what it has cached.
    header = data[:24] + b"\xff" * 4 + data[28:4096]
    damaged_bytes = {
        "garbage": b"x" * 5000,
        "truncated": header,
        "zeroed page": header.ljust(len(data), b"\0"),
    }
    path.write_bytes(damaged_bytes[damage])
    if not is_running:
        harness.start(webhook.url)
    incident = harness.create_confirmed_fall()
    assert wait_until(lambda: webhook.titles) == ["Fall in hall"]
    harness.run_for(10, harness.make_report())
    assert [stored.id for stored in Journal(path).read_incidents()] == [incident.id]
    assert [file.read_bytes() for file in path.parent.glob("*.damaged-*")] == [
        damaged_bytes[damage]
    ]


def test_full_disk_buffers_entries_and_alerts_are_sent(harness, webhook, path, wait_until):
    resource = pytest.importorskip("resource")
    harness.start(webhook.url)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        harness.create_confirmed_fall()
        titles = wait_until(lambda: webhook.titles)
        problems = harness.manager.get_overview().problems
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert titles == ["Fall in hall"]
    assert "journal" in problems[0]
    harness.run_for(10, harness.make_report())
    assert Journal(path).read_incidents()[0].is_open
    assert harness.manager.get_overview().problems == []


def test_journal_locked_at_startup_is_restored_later(harness, path):
    harness.start().create_confirmed_fall()
    harness.stop()
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert harness.start().manager.get_overview().incidents == []
    harness.run_for(10, harness.make_report())
    assert [incident.is_open for incident in harness.manager.get_overview().incidents] == [True]


@pytest.mark.parametrize(
    ("statement", "expected_error"),
    [("PRAGMA user_version = 99", "upgrade"), ("PRAGMA application_id = 0", "another program")],
)
def test_newer_or_foreign_database_is_not_modified(
    harness, webhook, path, wait_until, statement, expected_error
):
    Journal(path).close()
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)
    before = path.read_bytes()
    with pytest.raises(JournalError, match=expected_error):
        Journal(path)
    harness.start(webhook.url).create_confirmed_fall()
    assert wait_until(lambda: webhook.titles) == ["Fall in hall"]
    assert path.read_bytes() == before


def test_version_1_sql_dump_opens(harness, webhook, path, wait_until):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(Path(__file__).with_name("journal_v1.sql").read_text())
    overview = harness.start(webhook.url).manager.get_overview()
    assert [(i.room, i.is_open, i.acknowledged_by) for i in overview.incidents] == [
        ("kitchen", False, "Ann"),
        ("hall", True, ""),
    ]
    wait_until(lambda: "Fall in hall" in webhook.titles)
