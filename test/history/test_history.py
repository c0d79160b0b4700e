import csv
import sqlite3
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import pytest

from actrec_ros.alerts.incidents.incident import (
    Incident,
    IncidentStatus,
    IncidentType,
    Outcome,
    Resolution,
)
from actrec_ros.alerts.storage.journal import Journal
from actrec_ros.cli.main import main
from actrec_ros.data import BoundingBox, FrameInfo, Monitoring, Sensor, State, Track
from actrec_ros.history.recorder import HistoryRecorder
from actrec_ros.history.report import build_csv_rows, build_report
from actrec_ros.history.store import HistoryError, Interval, Label, RoomActivity, open_history
from actrec_ros.history.summary import NO_COLUMN, STATUSES
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

BERLIN = ZoneInfo("Europe/Berlin")
INFO, BOX = FrameInfo(0, 0.0, Sensor.COLOR, (640, 480)), BoundingBox(0, 0, 50, 50)
STATES = {
    "empty": State(INFO),
    "unmonitored": State(replace(INFO, monitoring=Monitoring.FROZEN)),
    "in_bed": State(INFO, Track(1, BOX), "lying", posture="lying", zone="bed"),
    "lying": State(INFO, Track(1, BOX), "lying", posture="lying"),
    "on_floor": State(INFO, Track(1, BOX), "lying", posture="lying", on_floor=True),
    "seated": State(INFO, Track(1, BOX), "reading", posture="sitting", zone="chair"),
    "upright": State(INFO, Track(1, BOX), "walking", posture="upright"),
}


def to_unix_time(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp())


class Session:
    """A recorder on simulated clocks."""

    def __init__(self, directory, start="2026-01-10 12:00", retention_days=90):
        self.path, self.retention_days = directory / "history.sqlite3", retention_days
        paths = {"history.file": self.path, "alerts.journal_file": directory / "journal.sqlite3"}
        self.settings = apply_overrides(Settings(), {k: str(path) for k, path in paths.items()})
        self.now = to_unix_time(start)
        self.recorder = HistoryRecorder(self.path, lambda: self.now, lambda: self.now)

    def run(self, seconds, *states, room="bedroom"):
        for _ in range(seconds):
            for state in states:
                self.recorder.update(STATES.get(str(state), state), room, "a", self.retention_days)
            self.recorder.tick()
            self.now += 1
        return self

    def summarize(self, day_count=28):
        self.recorder.close()
        return build_report(self.settings, None, day_count, self.now, BERLIN).rooms["bedroom"]


@pytest.mark.parametrize("seed", range(3))
def test_totals_equal_simulated_durations(tmp_path, seed):
    random, expected = Random(seed), Counter(empty=60)
    session = Session(tmp_path, "2026-01-10 23:40").run(60, "empty")
    for status in random.choices(list(STATES), k=30):
        seconds = 15 * random.randint(1, 10)
        expected[status] += seconds
        session.run(seconds, status)
    summary = session.summarize()
    assert summary.seconds_by_status == expected
    assert summary.seconds_by_activity == {"reading": expected["seated"]}
    assert [day.is_complete for day in summary.days] == [False, False]


def test_constant_status_is_one_private_interval(tmp_path):
    session = Session(tmp_path).run(900, "in_bed")
    session.recorder.close()
    with open_history(session.path) as store:
        assert store.read_intervals("bedroom", 0, session.now)[:, 1].tolist() == [900]
    assert session.path.stat().st_mode & 0o077 == 0


def test_downtime_silence_and_replay_are_unmonitored(tmp_path):
    Session(tmp_path).run(60, "upright").recorder.close()
    replayed = replace(STATES["on_floor"], moment=replace(INFO, is_replay=True))
    session = Session(tmp_path, "2026-01-10 13:00").run(60, "upright").run(60).run(60, replayed)
    assert session.summarize().seconds_by_status == {"upright": 120, "unmonitored": 3660}


def test_visitor_does_not_interrupt_time_in_bed(tmp_path):
    visitor = replace(STATES["upright"], track=Track(2, BOX))
    summary = Session(tmp_path).run(60, visitor, "in_bed").summarize()
    assert summary.seconds_by_status == {"in_bed": 60}


def test_bed_exit_needs_a_stay_and_a_monitored_absence(tmp_path):
    session = Session(tmp_path)
    for in_bed_s, status, seconds in [
        (180, "upright", 60),
        (60, "upright", 60),
        (180, "upright", 15),
        (180, "unmonitored", 60),
    ]:
        session.run(in_bed_s, "in_bed").run(seconds, status)
    assert [f"{t:%H:%M}" for t in session.summarize().days[0].bed_exits] == ["12:03"]


def test_retention_is_applied_by_room(tmp_path):
    Session(tmp_path, retention_days=2).run(60, "upright").recorder.close()
    Session(tmp_path, retention_days=9).run(60, "upright", room="hall").recorder.close()
    for start, expected in (("2026-01-12 11:00", {"bedroom", "hall"}), ("2026-01-13", {"hall"})):
        session = Session(tmp_path, start)
        session.recorder.close()
        with open_history(session.path) as store:
            assert set(store.read_first_times()) == expected


def test_intervals_survive_an_unwritable_file(tmp_path):
    (tmp_path / "history.sqlite3").mkdir()
    session = Session(tmp_path).run(150, "upright")
    session.recorder._write.result()
    assert "cannot use the history" in session.recorder.problem
    session.path.rmdir()
    assert session.summarize().seconds_by_status == {"upright": 150}
    assert not session.recorder.problem


@pytest.mark.parametrize(("day", "hour_count"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_daylight_saving_day_has_true_length_and_clock_timeline(tmp_path, day, hour_count):
    session = Session(tmp_path, f"{day} 00:00").run(15, "empty")
    end_s, session.now = session.now - 15 + hour_count * 3600, to_unix_time(f"{day} 12:00")
    session.run(1, "upright").run(119, "upright").now = end_s
    summary = session.summarize().days[0]
    assert summary.is_complete
    assert summary.seconds_by_status.total() == hour_count * 3600
    assert summary.columns.tolist().index(STATUSES.index("upright")) == 12 * 30
    assert (summary.columns == NO_COLUMN).sum() == (30 if hour_count == 23 else 0)


def test_falls_exclude_false_alarms_drills_and_rules(tmp_path):
    session = Session(tmp_path).run(60, "upright")
    times = dict.fromkeys((IncidentStatus.DETECTED, IncidentStatus.CONFIRMED), session.now - 30)
    fall = Incident("a", IncidentType.FALL, "bedroom", "a", 1, 0, BOX, times=times)
    fall.occurred_at = session.now - 30
    changes = [
        {},
        {},  # Resolved as a fall below.
        {},  # Resolved as a false alarm below.
        {"is_drill": True},
        {"kind": IncidentType.RULE},
        {"room": "hall"},
        {"times": {IncidentStatus.DETECTED: session.now}},
    ]
    with closing(Journal(tmp_path / "journal.sqlite3", "node")) as journal:
        journal.write_entries(replace(fall, id=str(i), **c) for i, c in enumerate(changes))
        outcomes = {"1": Outcome.FALL, "2": Outcome.FALSE_ALARM}
        journal.write_entries(Resolution(i, each, "", "", 0.0) for i, each in outcomes.items())
    assert session.summarize().fall_count == 2


def test_version_1_file_is_read(tmp_path):
    path = tmp_path / "history.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(Path(__file__).with_name("history_v1.sql").read_text())
    paths = {"history.file": str(path), "alerts.journal_file": str(tmp_path / "none")}
    settings = apply_overrides(Settings(), paths)
    report = build_report(settings, "BEDROOM", 7, to_unix_time("2026-01-10 13:00"), BERLIN)
    assert list(map(",".join, build_csv_rows(report))) == [
        "room,date,on_floor_min,in_bed_min,lying_min,seated_min,upright_min,empty_min,"
        "unmonitored_min,bed_exits,falls,activity_reading_min",
        "Bedroom,2026-01-10,0,30,0,10,0,0,20,1,,10",
    ]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("user_version = 2", "format version 2"), ("application_id = 1", "not an activity history")],
)
def test_foreign_file_is_rejected(tmp_path, statement, message):
    session = Session(tmp_path)
    session.recorder.close()
    with closing(sqlite3.connect(session.path)) as db:
        db.execute(f"PRAGMA {statement}")
    with pytest.raises(HistoryError, match=message), open_history(session.path, create=True):
        pass


def test_command_writes_escaped_page_and_csv(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    command, room = ["report", "--output", str(tmp_path / "week.html")], "=<b>Ann</b>"
    assert main(command) == 1
    assert "history.enabled" in capsys.readouterr().err
    label, start_s = Label(RoomActivity.SEATED, "", "<script>"), int(time.time()) // 15 * 15 - 600
    with open_history(tmp_path / "actrec/history.sqlite3", create=True) as store:
        store.write_intervals([Interval(room, start_s, 600, label)], {room: 90})
    for options in (["--room", "hall"], ["--days", "0"], ["--output", str(tmp_path / "a.csv")]):
        assert main([*command, *options]) == 1
    assert main(command) == 0
    page = (tmp_path / "week.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;Ann" in page
    assert "<script>" not in page
    rows = list(csv.DictReader((tmp_path / "week.csv").read_text("utf-8-sig").splitlines()))
    assert {row["room"] for row in rows} == {f"'{room}"}
    assert sum(int(row["seated_min"]) for row in rows) == pytest.approx(10, abs=1)
