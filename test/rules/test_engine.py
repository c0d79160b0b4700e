from dataclasses import replace
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from actrec_ros.data import (
    FULL_FRAME_TRACK_ID,
    BoundingBox,
    FrameInfo,
    Monitoring,
    Sensor,
    State,
    Track,
)
from actrec_ros.rules.engine import RuleEngine
from actrec_ros.settings.rules import Rule

BERLIN = ZoneInfo("Europe/Berlin")
INFO = FrameInfo(0, 0.0, Sensor.COLOR, (640, 480))
EMPTY, DARK = State(INFO), State(replace(INFO, monitoring=Monitoring.CANNOT_SEE))
IN_BED = State(INFO, Track(1, BoundingBox(0, 300, 160, 60)), "lying", posture="lying", zone="bed")
WALKING = State(INFO, Track(2, BoundingBox(500, 100, 60, 200)), "walking", posture="upright")
WAVING = replace(WALKING, activity="Help")
LOST_IN_BED = replace(IN_BED, track=replace(IN_BED.track, ended=True))
OUT_OF_BED = Rule("out_of_bed", zone="Bed", absent=True, duration_s=600, hours="23:00-06:00")
NO_MOVEMENT = Rule("no_movement", activity="moving", hours="06:00-10:00", by="10:00")


class Room:
    """Feeds an engine with simulated clocks, and records the local times of its alerts."""

    def __init__(self, rule, start="2026-01-10 23:00", step_s=2.5):
        self.now, self.step_s, self.rule, self.events = 0.0, step_s, rule, []
        self.unix_time = datetime.fromisoformat(start).replace(tzinfo=BERLIN).timestamp()
        self.engine = RuleEngine(lambda: self.unix_time, BERLIN)
        self.engine.tick(self.now)

    def run(self, minutes, *states, **states_by_source):
        for _ in range(max(1, round(minutes * 60 / self.step_s))):
            self.now += self.step_s
            self.unix_time += self.step_s
            for source, state in [*(("a", s) for s in states), *states_by_source.items()]:
                self.engine.update(state, self.now, "bedroom", source, [self.rule])
            for event in self.engine.tick(self.now):
                self.events.append((datetime.fromtimestamp(self.unix_time + 15, BERLIN), event))
        return self

    @property
    def alert_times(self):
        return [f"{time:%H:%M}" for time, event in self.events if event.is_active]


def test_absence_alerts_once_after_duration_and_ends_on_return():
    room = Room(OUT_OF_BED).run(5, IN_BED).run(9, EMPTY).run(1, IN_BED).run(30, WALKING)
    assert room.alert_times == ["23:25"]
    assert not room.run(1, IN_BED).events[-1][1].is_active


@pytest.mark.parametrize(
    "states", [[DARK], [], [replace(EMPTY, zones_stale=True)]], ids=["dark", "silent", "stale"]
)
def test_unmonitored_time_pauses_absence(states):
    room = Room(OUT_OF_BED).run(1, IN_BED).run(6, EMPTY).run(60, *states)
    assert room.alert_times == []
    assert room.run(10, EMPTY).alert_times == ["00:11"]


def test_stalled_process_does_not_count_as_absence():
    room = Room(OUT_OF_BED).run(1, EMPTY)
    room.now += 3600
    assert room.run(1, EMPTY).alert_times == []


def test_absence_needs_every_camera():
    room = Room(OUT_OF_BED).run(15, a=EMPTY, b=IN_BED).run(15, a=EMPTY, b=DARK)
    assert room.alert_times == []
    assert room.run(15, a=EMPTY, b=EMPTY).alert_times == ["23:40"]


def test_track_lost_in_bed_is_in_bed_until_somebody_is_seen_nearby():
    room = Room(OUT_OF_BED).run(1, IN_BED).run(0, LOST_IN_BED).run(20, EMPTY)
    assert room.run(1, WALKING).run(20, EMPTY).alert_times == []
    beside_bed = replace(WALKING, track=Track(3, BoundingBox(170, 200, 60, 200)))
    assert room.run(1, beside_bed).run(20, EMPTY).alert_times == ["23:52"]


def test_track_lost_in_bed_is_forgotten_after_unmonitored_time():
    room = Room(OUT_OF_BED).run(1, IN_BED).run(0, LOST_IN_BED).run(5, DARK)
    assert room.run(20, EMPTY).alert_times == ["23:16"]


def test_rule_applies_only_in_its_hours_and_again_on_the_next_day():
    rule = replace(OUT_OF_BED, hours="23:00-23:30")
    room = Room(rule, "2026-01-10 22:30").run(70, EMPTY)
    room.unix_time += 23 * 3600
    assert room.run(40, EMPTY).alert_times == ["23:10", "23:10"]
    assert len(room.events) == 2


@pytest.mark.parametrize(
    ("day", "hours", "expected"),
    [
        ("2026-03-29", "01:55-06:00", "03:05"),  # 02:00 to 03:00 is skipped.
        ("2026-03-29", "02:30-06:00", "03:10"),
        ("2026-10-25", "02:30-06:00", "02:40"),  # 02:00 to 03:00 repeats.
        ("2026-10-25", "02:55-06:00", "02:05"),
        ("2026-10-25", "04:00-06:00", "04:10"),
    ],
)
def test_daylight_saving_alerts_once_after_elapsed_duration(day, hours, expected):
    room = Room(replace(OUT_OF_BED, hours=hours), f"{day} 01:50")
    assert room.run(210, EMPTY).alert_times == [expected]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ([(310, IN_BED)], ["10:00"]),
        ([(1, WALKING), (309, IN_BED)], ["10:00"]),  # Before `hours`.
        ([(70, IN_BED), (1, WALKING), (240, EMPTY)], []),
        ([(100, IN_BED), (5, DARK), (205, IN_BED)], ["10:00"]),
        ([(1, IN_BED), (209, DARK), (130, IN_BED)], ["10:30"]),  # Two monitored hours are needed.
        ([(1, IN_BED), (298, DARK), (180, IN_BED)], ["11:59"]),
    ],
)
def test_deadline_rule(schedule, expected):
    room = Room(NO_MOVEMENT, "2026-01-10 05:00")
    for minutes, state in schedule:
        room.run(minutes, state)
    assert room.alert_times == expected


def test_taught_activity_alerts_each_time_but_not_on_flicker():
    room = Room(Rule("help", activity="help"), step_s=0.5)
    for _ in range(20):
        room.run(1 / 60, WAVING).run(3 / 60, WALKING)
    assert room.alert_times == []
    room.run(1, WAVING).run(1, WALKING).run(0.1, WAVING)
    assert [e.state for _, e in room.events if e.is_active] == [WAVING, WAVING]


def test_taught_activity_needs_a_visible_person_or_the_full_frame():
    hidden = replace(WAVING, track=replace(WAVING.track, seen=False))
    full_frame = replace(WAVING, track=replace(WAVING.track, id=FULL_FRAME_TRACK_ID))
    room = Room(Rule("help", activity="help")).run(1, hidden)
    assert room.alert_times == []
    assert len(room.run(1, full_frame).alert_times) == 1


@pytest.mark.parametrize(
    ("status", "expected"), [(Monitoring.LOW_FRAME_RATE, 1), (Monitoring.FROZEN, 0)]
)
def test_presence_alerts_whenever_the_camera_sees(status, expected):
    state = replace(WAVING, moment=replace(INFO, monitoring=status))
    assert len(Room(Rule("help", activity="help")).run(1, state).alert_times) == expected


def test_long_presence_survives_brief_misclassification():
    room = Room(Rule("long_rest", activity="lying", duration_s=3600))
    assert room.run(30, IN_BED).run(0.2, WALKING).run(31, IN_BED).alert_times == ["00:00"]


def test_problems_name_missing_label_and_stale_zones():
    state = replace(WALKING, probabilities={"walking": 1.0, "Help": 0.0}, zones_stale=True)
    room = Room(Rule("call", activity="help, hlep, moving", zone="bed")).run(0, state)
    moved, missing = room.engine.get_problems(room.now)
    assert "camera has moved" in moved
    assert missing.endswith("the model lacks hlep")


@pytest.mark.parametrize("seed", range(10))
def test_absence_equals_reference_count_of_monitored_minutes(seed):
    random, room = Random(seed), Room(replace(OUT_OF_BED, hours="", duration_s=150))
    room.run(1, IN_BED)
    absent_minutes = expected_count = 0
    for state in random.choices([IN_BED, EMPTY, WALKING, DARK], k=60):
        absent_minutes = 0 if state is IN_BED else absent_minutes + (state is not DARK)
        expected_count += absent_minutes == 3 and state is not DARK
        assert len(room.run(1, state).alert_times) == expected_count
