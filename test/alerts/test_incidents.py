import random

import pytest

from actrec_ros.alerts.incidents.incident import AcknowledgeError, IncidentStatus, IncidentType
from actrec_ros.alerts.incidents.tracker import IncidentTracker
from actrec_ros.settings.alerts import AlertSettings

ALERT = ["detected", "confirmed"]
RECOVERY = [*ALERT, "recovered"]


@pytest.fixture(autouse=True)
def start_replay(harness):
    harness.start(replay=True)


def test_fall_is_detected_immediately_and_confirmed_after_four_seconds(harness):
    fallen_report = harness.make_down_report(fall=harness.make_fall())
    harness.run_for(3.5, fallen_report)
    assert harness.statuses == ["detected"]
    harness.run_for(0.5, fallen_report)
    assert harness.statuses == ALERT


def test_recovery_before_confirmation_prevents_alert(harness):
    harness.run_for(2, harness.make_down_report(fall=harness.make_fall()))
    harness.run_for(60, harness.make_up_report())
    assert harness.statuses == ["detected", "recovered"]
    with pytest.raises(AcknowledgeError, match="not been confirmed"):
        harness.manager.acknowledge(harness.incidents[0].id)


@pytest.mark.parametrize(
    ("down_s", "posture", "statuses"),
    [(2, "sitting", ["detected", "recovered"]), (2, "unknown", ALERT), (5, "sitting", ALERT)],
)
def test_fall_retraction_applies_only_before_confirmation(harness, down_s, posture, statuses):
    harness.run_for(down_s, harness.make_down_report(fall=harness.make_fall()))
    harness.run_for(30, harness.make_report(1, posture))
    assert harness.statuses == statuses


def test_reacquired_track_on_floor_keeps_one_incident(harness):
    harness.run_for(200, harness.make_down_report(fall=harness.make_fall()))
    harness.run_for(200, harness.make_report())
    harness.run_for(200, harness.make_down_report(track=2, x=110))
    assert harness.statuses == ALERT


def test_only_acknowledgement_closes_confirmed_incident(harness):
    incident = harness.create_confirmed_fall()
    harness.run_for(10, harness.make_up_report())
    assert incident.is_open
    harness.manager.acknowledge(incident.id, "Ann")
    harness.manager.acknowledge(incident.id, "Bob")
    assert harness.statuses == [*RECOVERY, "acknowledged"]
    assert (incident.is_open, incident.acknowledged_by) == (False, "Ann")


def test_track_ending_while_down_confirms_immediately(harness):
    harness.send_reports(harness.make_down_report(fall=harness.make_fall(), ended=True))
    assert harness.statuses == ALERT


@pytest.mark.parametrize("monitoring", [None, "CANNOT_SEE", "NO_FRAMES", "CAMERA_MOVING", "OK"])
def test_fall_is_confirmed_without_further_observations(harness, monitoring):
    harness.send_reports(harness.make_down_report(fall=harness.make_fall()))
    harness.run_for(5, *([harness.make_report(monitoring=monitoring)] if monitoring else []))
    assert harness.statuses == ALERT


def test_finish_confirms_pending_falls(harness):
    tracker = IncidentTracker(AlertSettings())
    state = harness.make_down_report(fall=harness.make_fall())[0]
    assert [event.status for event in tracker.update(state, 0.0)] == [IncidentStatus.DETECTED]
    assert [event.status for event in tracker.finish()] == [IncidentStatus.CONFIRMED]


def test_second_person_and_occlusion_are_not_recovery(harness):
    fall = harness.make_fall()
    harness.run_for(10, harness.make_down_report(fall=fall), harness.make_up_report(track=2, x=400))
    harness.run_for(10, harness.make_report(1, "upright", fall=fall))  # The two masks merge.
    harness.run_for(
        10, harness.make_down_report(fall=fall, seen=False), harness.make_up_report(track=2)
    )
    harness.send_reports(harness.make_down_report(fall=fall, seen=False, ended=True))
    harness.run_for(60, harness.make_up_report(track=2))
    assert harness.statuses == ALERT


@pytest.mark.parametrize("interruption", ["gap", "nobody", "ended"])
def test_reused_track_id_is_not_recovery(harness, interruption):
    fall = harness.make_fall()
    harness.run_for(5, harness.make_down_report(fall=fall))
    if interruption == "gap":
        harness.run_for(2)
    else:
        harness.send_reports(
            harness.make_report()
            if interruption == "nobody"
            else harness.make_down_report(fall=fall, ended=True)
        )
    harness.run_for(30, harness.make_up_report())
    assert harness.statuses == ALERT


def test_classifier_restart_creates_no_duplicate_incident(harness):
    harness.create_confirmed_fall()
    harness.run_for(3)
    harness.run_for(300, harness.make_down_report())
    assert harness.statuses == ALERT


def test_same_fall_id_after_gap_allows_recovery(harness):
    fallen_report = harness.make_down_report(fall=harness.make_fall())
    harness.run_for(5, fallen_report)
    harness.run_for(30, harness.make_report(monitoring="NO_FRAMES"))
    harness.run_for(1, fallen_report)
    harness.run_for(1, harness.make_up_report())
    assert harness.statuses == RECOVERY


def test_delayed_states_are_timed_by_stamps(harness):
    fall = harness.make_fall()
    harness.run_for(600)
    for second in range(12):
        make_report = (
            harness.make_down_report(fall=fall) if second < 10 else harness.make_up_report()
        )
        harness.send_reports(make_report, stamp_ns=fall.stamp_ns + second * 10**9)
    assert harness.statuses == RECOVERY


@pytest.mark.parametrize("stamp_ns", [0, 5 * 10**9])
def test_constant_stamps_fall_back_to_steady_clock(harness, stamp_ns):
    harness.stamp_offset_s = stamp_ns / 1e9
    fallen_report = harness.make_down_report(fall=harness.make_fall())
    harness.run_for(3, fallen_report, stamp_ns=stamp_ns)
    assert harness.statuses == ["detected"]
    harness.run_for(2, fallen_report, stamp_ns=stamp_ns)
    harness.run_for(1, harness.make_up_report(), stamp_ns=stamp_ns)
    assert harness.statuses == RECOVERY


@pytest.mark.parametrize("sensors", [["color"], ["color", "depth"]])
def test_looped_bag_creates_one_incident_per_pass(harness, sensors):
    for track in (1, 2, 3):
        harness.stamp_offset_s = 1000 - harness.now
        harness.run_for(3, *(harness.make_up_report(track, sensor=sensor) for sensor in sensors))
        harness.run_for(
            5,
            *(
                harness.make_down_report(track, harness.make_fall(f"{s}{track}"), sensor=s)
                for s in sensors
            ),
        )
    assert harness.statuses == ALERT * 3


def test_concurrent_falls_in_two_rooms_are_separate_incidents(harness):
    first = harness.make_down_report(fall=harness.make_fall(), room="kitchen")
    harness.run_for(2, first)
    harness.run_for(5, first, harness.make_down_report(fall=harness.make_fall(), room="bath"))
    assert [(i.room, i.is_open) for i in harness.incidents] == [("kitchen", True), ("bath", True)]


def test_fall_after_recovery_creates_new_incident(harness):
    harness.create_confirmed_fall("first")
    harness.run_for(5, harness.make_up_report())
    harness.create_confirmed_fall("second")
    assert harness.statuses == [*RECOVERY, *ALERT]


def test_repeated_fall_without_recovery_joins_incident(harness):
    harness.create_confirmed_fall("first")
    harness.create_confirmed_fall("second")
    assert harness.statuses == ALERT


@pytest.mark.parametrize("second_event", ["falls", "sinks"])
def test_acknowledged_incident_stops_suppressing_after_person_leaves_floor(harness, second_event):
    fall = harness.make_fall()
    harness.run_for(5, harness.make_down_report(fall=fall))
    harness.manager.acknowledge("")
    harness.run_for(600, harness.make_report(1, "sitting", fall=fall))
    harness.run_for(
        70,
        harness.make_down_report(
            fall=harness.make_fall("second") if second_event == "falls" else fall
        ),
    )
    assert harness.statuses == [*ALERT, "acknowledged", *ALERT]


class TestTwoCameras:
    def test_one_fall_gives_one_alert_and_one_recovery(self, harness):
        color = harness.make_down_report(1, harness.make_fall("c"))
        harness.run_for(1, color)
        depth = harness.make_down_report(7, harness.make_fall("d"), sensor="depth")
        harness.run_for(100, color, depth)
        harness.run_for(1, harness.make_up_report(1), depth)
        assert harness.statuses == ALERT
        harness.run_for(5, harness.make_up_report(1), harness.make_up_report(7, sensor="depth"))
        assert harness.statuses == RECOVERY

    def test_two_people_give_two_incidents(self, harness):
        cameras = [(sensor, track) for sensor in ("color", "depth") for track in (1, 2)]
        harness.run_for(
            100,
            *(
                harness.make_down_report(t, harness.make_fall(f"{s}{t}"), sensor=s)
                for s, t in cameras
            ),
        )
        assert [incident.is_open for incident in harness.incidents] == [True, True]

    def test_later_fall_in_other_camera_creates_new_incident(self, harness):
        color = harness.make_down_report(1, harness.make_fall("c"))
        harness.run_for(10, color)
        harness.run_for(
            5, color, harness.make_down_report(2, harness.make_fall("d"), sensor="depth")
        )
        assert harness.statuses == ALERT * 2

    def test_delayed_camera_joins_incident(self, harness):
        late = harness.make_fall("d")
        harness.run_for(40, harness.make_down_report(1, harness.make_fall("c")))
        harness.send_reports(
            harness.make_down_report(1, late, sensor="depth"), stamp_ns=late.stamp_ns
        )
        assert harness.statuses == ALERT

    def test_clock_offset_creates_no_duplicate(self, harness):
        color = harness.make_down_report(1, harness.make_fall("c"))
        harness.run_for(1, color)
        harness.stamp_offset_s = 12.0
        harness.run_for(5, harness.make_down_report(1, harness.make_fall("d"), sensor="depth"))
        assert harness.statuses == ALERT

    def test_long_lie_in_other_camera_joins_fall(self, harness):
        harness.run_for(
            300,
            harness.make_down_report(1, harness.make_fall(), on_floor=False),
            harness.make_down_report(4, sensor="depth"),
        )
        assert harness.statuses == ALERT

    def test_depth_reports_recovery_while_color_is_dark(self, harness):
        fall, depth = (
            harness.make_fall("c"),
            harness.make_down_report(1, harness.make_fall("d"), sensor="depth"),
        )
        harness.run_for(5, harness.make_down_report(1, fall), depth)
        dark = harness.make_down_report(1, fall, monitoring="CANNOT_SEE", seen=False)
        harness.run_for(5, dark, depth)
        harness.run_for(300, dark, harness.make_up_report(sensor="depth"))
        harness.run_for(
            3, harness.make_down_report(1, fall), harness.make_up_report(sensor="depth")
        )  # The light is back.
        assert harness.statuses == RECOVERY

    def test_recovery_is_blocked_while_other_camera_sees_person_down(self, harness):
        depth = harness.make_down_report(1, harness.make_fall("d"), sensor="depth")
        harness.run_for(1, harness.make_down_report(1, harness.make_fall("c")), depth)
        harness.run_for(20, harness.make_up_report(), depth)
        harness.run_for(20, harness.make_up_report(), harness.make_report(sensor="depth"))
        assert harness.statuses == ALERT

    def test_open_incident_does_not_suppress_later_long_lie_in_other_camera(self, harness):
        harness.create_confirmed_fall()
        harness.run_for(600, harness.make_report(), harness.make_report(sensor="depth"))
        harness.run_for(70, harness.make_report(), harness.make_down_report(sensor="depth"))
        assert harness.statuses == ALERT * 2


class TestLongLie:
    @pytest.fixture(autouse=True)
    def disable_found_timeout(self, harness, start_replay):
        harness.start(replay=True, found_after_s=3600.0, recall_after_s=3600.0)

    def test_alerts_once_after_one_minute(self, harness):
        harness.run_for(59, harness.make_down_report())
        assert harness.statuses == []
        harness.run_for(600, harness.make_down_report())
        assert harness.statuses == ALERT
        assert harness.incidents[0].kind is IncidentType.LONG_LIE

    def test_night_in_bed_ignores_brief_on_floor_states_but_not_sustained_ones(self, harness):
        harness.start(replay=True)
        in_bed, on_floor = (
            harness.make_down_report(activity="lying", on_floor=flag) for flag in (False, True)
        )
        for _ in range(36):  # Nine hours, with 24 minutes of false `on_floor` in total.
            harness.run_for(860, in_bed, step_s=1)
            harness.run_for(40, on_floor, step_s=1)
        harness.run_for(60, in_bed, step_s=1)
        assert harness.statuses == []
        harness.run_for(62, on_floor, step_s=1)
        assert harness.statuses == ALERT

    def test_short_dropouts_and_track_changes_keep_floor_interval(self, harness):
        for track in range(1, 6):
            harness.run_for(6, harness.make_down_report(track))
            harness.run_for(1, harness.make_report(track, "sitting"))
            harness.run_for(6, harness.make_down_report(track))
            harness.run_for(2, harness.make_report())
        assert harness.statuses == ALERT

    def test_upright_pauses_reset_floor_interval(self, harness):
        for _ in range(5):
            harness.run_for(40, harness.make_down_report())
            harness.run_for(4, harness.make_up_report())
        assert harness.statuses == []

    def test_recovery_requires_sustained_upright_posture(self, harness):
        harness.run_for(70, harness.make_down_report())
        harness.run_for(1, harness.make_up_report())
        harness.run_for(5, harness.make_up_report(seen=False))
        harness.run_for(5, harness.make_down_report())
        assert harness.statuses == ALERT
        harness.run_for(3, harness.make_up_report())
        assert harness.statuses == RECOVERY

    def test_second_location_creates_new_incident(self, harness):
        harness.create_confirmed_fall()
        harness.run_for(70, harness.make_down_report(track=2, x=450))
        assert harness.statuses == ALERT * 2

    def test_open_incident_suppression_expires(self, harness):
        harness.create_confirmed_fall()
        harness.run_for(4000, harness.make_report(), step_s=2)
        harness.run_for(70, harness.make_down_report(track=2))
        assert harness.statuses == ALERT * 2

    def test_acknowledged_incident_is_not_duplicated_while_person_stays_down(self, harness):
        harness.run_for(70, harness.make_down_report())
        harness.manager.acknowledge("")
        harness.run_for(900, harness.make_down_report())
        assert harness.statuses == [*ALERT, "acknowledged"]


@pytest.mark.parametrize("seed", range(25))
def test_random_states_resolve_every_fall_with_ordered_statuses(harness, seed):
    rng = random.Random(seed)
    reported = set()
    for index in range(60):
        reports = []
        for _ in range(rng.randrange(4)):
            origin = {"room": rng.choice("ab"), "sensor": rng.choice(["color", "depth"])}
            details = {**origin, "ended": rng.random() < 0.1, "x": rng.choice([0, 400])}
            track, sample = rng.randint(1, 2), rng.random()
            if sample < 0.3:
                reports.append(
                    harness.make_down_report(track, harness.make_fall(f"f{index}"), **details)
                )
                reported.add((origin["room"], f"/{origin['sensor']}", f"f{index}"))
            else:
                reports.append(
                    (harness.make_up_report if sample < 0.7 else harness.make_down_report)(
                        track, **details
                    )
                )
        harness.run_for(rng.choice([0.5, 1, 6, 70]), *reports)
    harness.run_for(5)

    associated = [(i.room, *fall) for i in harness.incidents for fall in i.falls]
    assert sorted(associated) == sorted(reported)
    for incident in harness.incidents:
        statuses = [event.status.value for event in harness.events if event.incident is incident]
        assert statuses in (ALERT, RECOVERY, ["detected", "recovered"])
