"""Replays, people found on the floor, reopened incidents and drills."""

from dataclasses import replace

import pytest

from actrec_ros.alerts.delivery.notifications import build_incident_notification, format_headline
from actrec_ros.alerts.incidents.incident import IncidentStatus, Location
from actrec_ros.alerts.storage.journal import Journal

ALERT = ["detected", "confirmed"]


@pytest.fixture
def journal(harness, ros_home):
    harness.start()
    return Journal(ros_home / "journal.sqlite3")


def read_titles(journal):
    return [each.title for each in journal.read_notifications() if each.type != "reminder"]


def pass_person(harness, track, location=None, state_count=10):
    """A moving camera sees someone on the floor at 4 Hz, and then nobody for five minutes."""
    for index in range(state_count):
        harness.run_for(
            0.25, (*harness.make_down_report(track, x=50 * index), location), step_s=0.25
        )
    harness.run_for(300, harness.make_report(), step_s=2)


def test_replayed_states_are_published_but_neither_sent_nor_stored(harness, journal):
    state, *origin = harness.make_down_report(fall=harness.make_fall(), room="demo")
    replayed = (replace(state, moment=replace(state.moment, is_replay=True)), *origin)
    harness.run_for(5, replayed, harness.make_report())
    harness.run_for(300, harness.make_report(), step_s=2)
    assert (harness.statuses, harness.incidents[0].is_replay) == (ALERT, True)
    assert journal.read_notifications() == journal.read_incidents() == []
    assert [room.name for room, _ in harness.manager.get_overview().rooms] == ["hall"]


def test_person_first_seen_on_floor_is_reported_within_ten_seconds(harness, journal):
    harness.run_for(2, harness.make_down_report(on_floor=False))
    harness.run_for(8, harness.make_down_report())
    assert read_titles(journal) == ["Person on the floor in hall"]


def test_approaching_camera_reports_person_whose_on_floor_state_comes_late(harness, journal):
    harness.run_for(9, harness.make_down_report(on_floor=False, monitoring="CAMERA_MOVING"))
    harness.run_for(2, harness.make_down_report(monitoring="CAMERA_MOVING"))
    assert harness.statuses == ALERT


@pytest.mark.parametrize("floor_track", [1, 2])
def test_lying_down_deliberately_waits_for_long_lie_timeout(harness, journal, floor_track):
    harness.run_for(3, harness.make_up_report(1))
    harness.send_reports(harness.make_up_report(1, ended=floor_track != 1))
    harness.run_for(55, harness.make_down_report(floor_track))
    assert harness.statuses == []


def test_brief_or_intermittent_on_floor_is_not_reported(harness, journal):
    pass_person(harness, 1, state_count=4)
    for _ in range(8):
        harness.run_for(3, harness.make_down_report(2))
        harness.run_for(3, harness.make_down_report(2, on_floor=False))
    assert harness.statuses == []


@pytest.mark.parametrize(("second_x_m", "incident_count"), [(None, 1), (2.6, 1), (6.0, 2)])
def test_next_round_matches_by_map_position_or_open_incident(
    harness, journal, second_x_m, incident_count
):
    for track, x_m in enumerate([2.0, second_x_m], 1):
        location = second_x_m and Location(x_m, 1.0, 0.1, "map", 5, True, "Ward 2", (0.0, 0.0))
        pass_person(harness, track, location)
        harness.start()
    incidents = journal.read_incidents()
    assert len(incidents) == incident_count
    assert format_headline(incidents[0]).endswith("Ward 2" if second_x_m else "hall")


def test_fall_soon_after_acknowledgement_is_a_new_incident(harness, journal):
    harness.manager.acknowledge(harness.create_confirmed_fall("first").id)
    harness.run_for(7, harness.make_report(1, "sitting", fall=harness.make_fall("first")))
    harness.create_confirmed_fall("second")
    assert harness.statuses == [*ALERT, "acknowledged", *ALERT]


def test_person_still_on_floor_after_acknowledgement_is_reported_again(harness, journal):
    down = harness.make_down_report(fall=harness.make_fall())
    harness.run_for(5, down)
    harness.manager.acknowledge("", "Ann")
    harness.start().run_for(890, down, step_s=1)
    assert read_titles(journal) == ["Fall in hall"]
    harness.run_for(20, down)
    assert read_titles(journal)[1:] == ["Still on the floor: Fall in hall"]
    assert [incident.is_open for incident in journal.read_incidents()] == [True]


def test_undone_acknowledgement_notifies_again_and_survives_restart(harness, journal):
    incident_id = harness.create_confirmed_fall().id
    harness.manager.acknowledge(incident_id, "Ann")
    harness.manager.undo_acknowledgement(incident_id, "Ann")
    assert read_titles(journal)[-1] == "Answer withdrawn: Fall in hall"
    harness.start().manager.acknowledge("", "Bob")
    assert journal.read_incident(incident_id).acknowledged_by == "Bob"


def test_retained_fall_is_reported_once_and_leaves_live_tracks_alone(harness, journal):
    state, room, source, _ = harness.make_down_report(7, harness.make_fall(), ended=True)
    harness.run_for(100, harness.make_up_report())
    for _ in range(2):
        harness.manager.add_retained_fall(state, room, source)
    assert harness.statuses == ALERT
    assert harness.incidents[0].occurred_at == pytest.approx(state.fall.stamp_ns / 1e9, abs=0.01)
    assert len(harness.manager.get_overview().rooms[0][1]) == 1


def test_late_fall_has_its_true_time_and_no_contradictory_label(harness, journal):
    harness.run_for(2, harness.make_report())
    fall = harness.make_fall()
    harness.now += 600
    report = harness.make_down_report(fall=fall, activity="standing")
    harness.send_reports(report, stamp_ns=fall.stamp_ns)
    (incident,) = journal.read_incidents()
    assert incident.occurred_at == fall.stamp_ns / 1e9
    assert "standing" not in build_incident_notification(incident, IncidentStatus.CONFIRMED).body


@pytest.mark.parametrize(("down_s", "is_retracted"), [(2, True), (9, False)])
def test_journal_distinguishes_retraction_from_recovery(harness, journal, down_s, is_retracted):
    harness.run_for(down_s, harness.make_down_report(fall=harness.make_fall()))
    harness.run_for(2, harness.make_up_report())
    assert [incident.is_retracted for incident in journal.read_incidents()] == [is_retracted]


def test_drill_marks_one_fall_in_one_room(harness, journal):
    harness.run_for(1, harness.make_report())
    harness.manager.start_drill("hall")
    harness.start().create_confirmed_fall("other room", room="bath")
    harness.create_confirmed_fall("staged")
    harness.create_confirmed_fall("real", track=2, x=400)
    assert [title for title in read_titles(journal) if "Fall" in title] == [
        "Fall in bath",
        "Drill: Fall in hall",
        "Fall in hall",
    ]


def test_drill_ends_by_itself(harness, journal):
    harness.run_for(1, harness.make_report())
    harness.manager.start_drill("hall")
    harness.run_for(602, harness.make_report(), step_s=2)
    assert not harness.create_confirmed_fall().is_drill


@pytest.mark.parametrize("gets_up", [False, True])
def test_drill_becomes_real_if_person_stays_down(harness, journal, gets_up):
    harness.run_for(1, harness.make_report())
    harness.manager.start_drill("hall")
    down = harness.make_down_report(fall=harness.make_fall())
    harness.run_for(5, down)
    harness.manager.acknowledge("")
    harness.run_for(190, harness.make_up_report() if gets_up else down, step_s=1)
    (incident,) = journal.read_incidents()
    assert (incident.is_drill, incident.is_open) == (gets_up, not gets_up)
