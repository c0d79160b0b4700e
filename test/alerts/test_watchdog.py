import pytest

from actrec_ros.alerts.storage.journal import Journal

LOST, RESTORED = "Monitoring lost in hall", "Monitoring restored in hall"
PARTLY, DARK = "Monitoring partly lost in hall", "Monitoring lost in hall: too dark"
COVERED = "Monitoring lost in hall: dark or covered"


@pytest.fixture(autouse=True)
def recipient(ros_home, webhook):
    (ros_home / "recipients.txt").write_text(webhook.url)


@pytest.fixture
def get_titles(ros_home):
    return lambda: [
        message.title
        for message in Journal(ros_home / "journal.sqlite3").read_notifications()
        if message.type != "reminder"
    ]


def get_room_statuses(harness):
    return {room.name: room.is_monitored for room, _ in harness.manager.get_overview().rooms}


@pytest.mark.parametrize("fault", ["silence", "NO_FRAMES", "FROZEN", "CANNOT_SEE"])
def test_sustained_fault_notifies_lost_then_restored(harness, get_titles, fault):
    ok_report = harness.make_report(sensor="depth")
    harness.start().run_for(5, ok_report)
    harness.run_for(
        30, *([] if fault == "silence" else [harness.make_report(sensor="depth", monitoring=fault)])
    )
    assert (get_titles(), get_room_statuses(harness)) == ([LOST], {"hall": False})
    harness.run_for(15, ok_report)
    assert (get_titles(), get_room_statuses(harness)) == ([LOST, RESTORED], {"hall": True})


def test_slow_startup_short_outages_and_camera_motion_are_not_notified(harness, get_titles):
    harness.start().run_for(20, harness.make_report(monitoring="NO_FRAMES"))
    for _ in range(10):
        harness.run_for(60, harness.make_report())
        harness.run_for(5, harness.make_report(monitoring="NO_FRAMES"))
        harness.run_for(30, harness.make_report())
        harness.run_for(120, harness.make_report(monitoring="CAMERA_MOVING"))
    assert get_titles() == []
    assert get_room_statuses(harness) == {"hall": False}
    harness.run_for(300, harness.make_report(monitoring="CAMERA_MOVING"))
    assert get_titles() == [LOST]


@pytest.mark.parametrize(("ok_s", "outage_s"), [(1, 8), (15, 20), (60, 60)])
def test_flapping_camera_is_debounced(harness, get_titles, ok_s, outage_s):
    harness.start()
    while harness.now < 3600:
        harness.run_for(ok_s, harness.make_report(), step_s=1)
        harness.run_for(outage_s, harness.make_report(monitoring="NO_FRAMES"), step_s=1)
    assert len(get_titles()) <= 5
    assert get_titles()[-1] == LOST
    harness.run_for(1000, harness.make_report(), step_s=1)
    assert get_titles()[-1] == RESTORED


def test_listed_room_without_states_is_lost(harness, get_titles):
    harness.start(rooms="hall, back bedroom").run_for(60, harness.make_report())
    assert get_titles() == ["Monitoring lost in back bedroom"]


def test_default_room_without_states_is_lost(harness, get_titles):
    harness.start().run_for(60)
    harness.run_for(15, harness.make_report())
    assert get_titles() == [LOST, RESTORED]


def test_default_room_is_not_expected_when_another_reports(harness, get_titles):
    harness.start().run_for(60, harness.make_report(room="kitchen"))
    assert (get_titles(), get_room_statuses(harness)) == ([], {"kitchen": True})


def test_listed_topic_without_states_is_lost(harness, get_titles):
    kitchen = harness.make_report(room="Kitchen", topic="/kitchen/activity")
    harness.start(topics=["kitchen", "bedrom"]).run_for(60, kitchen)
    assert get_room_statuses(harness) == {"Kitchen": True, "bedrom": False}
    bedroom = harness.make_report(room="bedroom", source="/bed", topic="/bedroom/activity")
    harness.start(topics=["kitchen", "bedroom"]).run_for(60, kitchen, bedroom)
    assert get_room_statuses(harness) == {"Kitchen": True, "bedroom": True}
    assert get_titles() == ["Monitoring lost in bedrom"]


def test_renamed_room_replaces_old_room(harness, get_titles):
    harness.start().run_for(
        5, harness.make_report(room=""), harness.make_report(room="", sensor="depth")
    )
    for _ in range(2):
        harness.start().run_for(60, harness.make_report())
        assert (get_titles(), get_room_statuses(harness)) == ([PARTLY], {"hall": True})


def test_darkness_without_recipients_is_notified_again_to_first_recipient(
    harness, get_titles, ros_home, webhook
):
    (ros_home / "recipients.txt").unlink()
    harness.start().run_for(60, harness.make_report(monitoring="CANNOT_SEE"))
    harness.start(webhook.url).run_for(60, harness.make_report(monitoring="CANNOT_SEE"))
    assert get_titles() == [DARK, DARK]


def test_stored_rooms_and_cameras_are_expected_and_notified_once(harness, get_titles):
    color, depth, bath = (
        harness.make_report(),
        harness.make_report(sensor="depth"),
        harness.make_report(room="bath"),
    )
    harness.start().run_for(5, color, depth, bath)
    for _ in range(2):
        harness.start().run_for(60, color)
        assert sorted(get_titles()) == ["Monitoring lost in bath", PARTLY]
    harness.start().run_for(60, color, depth, bath)
    assert sorted(get_titles()[2:]) == ["Monitoring restored in bath", RESTORED]


def test_new_camera_topic_replaces_old_topic(harness, get_titles):
    harness.start().run_for(5, harness.make_report(source="/old"))
    harness.start().run_for(60, harness.make_report(source="/new"))
    assert get_titles() == []


def test_darkness_is_notified_on_first_night_only(harness, get_titles):
    harness.start(dark_hours="0-24")
    for _ in range(3):
        harness.run_for(600, harness.make_report(), step_s=2)
        harness.run_for(3600, harness.make_report(monitoring="CANNOT_SEE"), step_s=2)
        harness.run_for(4, harness.make_report(monitoring="NO_FRAMES"))
        assert get_room_statuses(harness) == {"hall": False}
        harness.start(dark_hours="0-24").run_for(
            600, harness.make_report(monitoring="CANNOT_SEE"), step_s=2
        )
    assert get_titles() == [DARK, RESTORED]
    assert harness.manager.get_overview().incidents == []


@pytest.mark.parametrize(
    ("monitoring", "duration_s", "expected_title"),
    [("NO_FRAMES", 30, LOST), ("CANNOT_SEE", 15 * 3600, COVERED)],
)
def test_camera_failure_at_night_or_long_darkness_is_notified(
    harness, get_titles, monitoring, duration_s, expected_title
):
    harness.start(dark_hours="0-24")
    for _ in range(2):
        harness.run_for(60, harness.make_report())
        harness.run_for(60, harness.make_report(monitoring="CANNOT_SEE"))
    harness.run_for(duration_s, harness.make_report(monitoring=monitoring), step_s=10)
    assert get_titles() == [DARK, RESTORED, expected_title]


def test_depth_camera_keeps_dark_room_monitored_until_it_fails(harness, get_titles):
    dark, depth = harness.make_report(monitoring="CANNOT_SEE"), harness.make_report(sensor="depth")
    harness.start().run_for(600, dark, depth)
    assert (get_titles(), get_room_statuses(harness)) == ([], {"hall": True})
    harness.run_for(30, dark)
    assert (get_titles(), get_room_statuses(harness)) == ([LOST], {"hall": False})


def test_simultaneous_camera_failures_give_one_notification(harness, get_titles):
    both = harness.make_report(), harness.make_report(sensor="depth")
    harness.start().run_for(40, *both)
    harness.run_for(2, both[0])
    harness.run_for(30)
    harness.run_for(2, both[1])
    harness.run_for(30, *both)
    assert get_titles() == [LOST, RESTORED]


def test_lost_room_escalates_until_acknowledged(harness, ros_home, webhook, second_webhook):
    (ros_home / "recipients.txt").write_text(f"{webhook.url}\n[escalate]\n{second_webhook.url}")
    harness.start().run_for(5, harness.make_report())
    harness.run_for(300, step_s=5)
    harness.start().run_for(300, step_s=5)
    harness.manager.acknowledge("", "Ann")
    harness.run_for(7200, step_s=60)
    messages = Journal(ros_home / "journal.sqlite3").read_notifications()
    assert [(message.title, message.group_count) for message in messages] == [
        (LOST, 1),
        *((f"Still unanswered: {LOST}", count) for count in (2, 3, 4)),
        (f"Answered: {LOST}", 4),
    ]
    assert harness.events == []


def test_restored_room_closes_its_incident(harness):
    harness.start().run_for(60)
    assert [i.is_open for i in harness.manager.get_overview().incidents] == [True]
    harness.run_for(15, harness.make_report())
    assert [i.is_open for i in harness.manager.get_overview().incidents] == [False]


def test_darkness_outside_dark_hours_is_an_incident(harness, get_titles):
    harness.start(dark_hours="").run_for(
        2000, harness.make_report(monitoring="CANNOT_SEE"), step_s=2
    )
    assert get_titles() == [DARK, COVERED]
    assert harness.manager.get_overview().incidents[0].is_open


@pytest.mark.parametrize(
    ("before", "after", "is_reported"),
    [
        ("upright", None, True),
        ("upright", "lying", True),
        ("upright", "upright", False),
        ("lying", None, False),
    ],
)
def test_short_interruption_is_reported_if_a_person_is_unaccounted_for(
    harness, get_titles, before, after, is_reported
):
    harness.start().run_for(40, harness.make_report(1, before))
    harness.run_for(2.5)
    report = harness.make_report(1, after) if after else harness.make_report()
    harness.run_for(3, report)
    assert get_room_statuses(harness) == {"hall": not is_reported}
    harness.run_for(60, report)
    assert get_titles() == ([LOST, RESTORED] if is_reported else [])
    assert any(i.is_open for i in harness.manager.get_overview().incidents) == is_reported


@pytest.mark.parametrize(
    ("gap_s", "expected"), [(2, []), (30, [LOST, "Monitoring restored in den"])]
)
def test_room_renamed_while_running_replaces_old_room(harness, get_titles, gap_s, expected):
    harness.start().run_for(40, harness.make_report())
    harness.run_for(gap_s)
    harness.run_for(60, harness.make_report(room="den"))
    assert (get_titles(), get_room_statuses(harness)) == (expected, {"den": True})
    assert not any(i.is_open for i in harness.manager.get_overview().incidents)


def test_stale_zones_are_notified_once(harness, get_titles):
    harness.start().run_for(600, harness.make_report(zones_stale=True), step_s=2)
    assert get_titles() == ["Camera moved in hall"]
