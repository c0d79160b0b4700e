import logging
import logging.handlers
import time

import cv2
import numpy as np
import pytest

from actrec_ros.alerts.delivery import dispatcher, notification_queue
from actrec_ros.alerts.delivery.attachments import encode_attachment
from actrec_ros.alerts.delivery.recipients import load_recipients
from actrec_ros.alerts.storage.journal import Journal
from actrec_ros.data import BoundingBox, PersonCrop, Track
from actrec_ros.settings.alerts import AlertSettings

FALL_TITLE, REMINDER_TITLE = "Fall in hall", "Still unanswered: Fall in hall"


@pytest.fixture(autouse=True)
def short_retry_delays(monkeypatch):
    config = notification_queue.RetryConfig(initial_delay_s=0.02, max_delay_s=0.1)
    monkeypatch.setattr(notification_queue, "CONFIG", config)


@pytest.fixture
def wait_until_sent(ros_home, wait_until):
    return lambda: wait_until(
        lambda: not Journal(ros_home / "journal.sqlite3").read_notifications(unsent=True)
    )


def test_recipients_receive_fall_recovery_and_acknowledgement(
    harness, mail, webhook, wait_until_sent
):
    incident = harness.start(f"{mail.url} {webhook.url}").create_confirmed_fall()
    harness.run_for(1, harness.make_up_report())
    harness.manager.acknowledge(incident.id, "Ann")
    wait_until_sent()
    for server in (mail, webhook):
        assert server.titles == [FALL_TITLE, f"Recovered: {FALL_TITLE}", f"Answered: {FALL_TITLE}"]
        assert all(incident.id in message.body for message in server.received)
        assert "Ann answered" in server.received[2].body
        assert "replay" not in server.received[0].body
    assert not list(mail.received[0].raw.iter_attachments())
    assert not webhook.received[0].raw["attachments"]


def test_recovery_before_confirmation_is_stored_but_not_sent(harness, webhook, ros_home):
    harness.start(webhook.url).run_for(1, harness.make_down_report(fall=harness.make_fall()))
    harness.run_for(10, harness.make_up_report())
    journal = Journal(ros_home / "journal.sqlite3")
    assert [incident.status for incident in journal.read_incidents()] == ["recovered"]
    assert journal.read_notifications() == []


def test_escalation_continues_until_acknowledged(
    harness, webhook, second_webhook, ros_home, wait_until_sent
):
    (ros_home / "recipients.txt").write_text(f"{webhook.url}\n[escalate]\n{second_webhook.url}\n")
    harness.start().create_confirmed_fall()
    for duration_s, first, second in (110, 1, 0), (15, 2, 1), (120, 3, 2), (200, 3, 2), (45, 4, 3):
        harness.run_for(duration_s, harness.make_report())
        wait_until_sent()
        assert (len(webhook.received), len(second_webhook.received)) == (first, second)
    harness.manager.acknowledge("")
    harness.run_for(7200, harness.make_report(), step_s=2)
    wait_until_sent()
    assert second_webhook.titles == [REMINDER_TITLE] * 3 + [f"Answered: {FALL_TITLE}"]


def test_restarts_do_not_delay_escalation(harness, webhook, wait_until_sent):
    harness.start(webhook.url).create_confirmed_fall()
    for _ in range(5):
        wait_until_sent()
        harness.start(webhook.url).run_for(25, harness.make_report())
    wait_until_sent()
    assert webhook.titles == [FALL_TITLE, REMINDER_TITLE]


@pytest.mark.parametrize("failure_mode", ["down", "failing"])
def test_retries_keep_order_and_collapse_reminders(
    harness, mail, webhook, wait_until, wait_until_sent, failure_mode
):
    mail.close() if failure_mode == "down" else setattr(mail, "failing", True)
    harness.start(f"{mail.url} {webhook.url}").run_for(
        1000, harness.make_down_report(fall=harness.make_fall())
    )
    harness.run_for(1, harness.make_up_report())
    wait_until(lambda: f"Recovered: {FALL_TITLE}" in webhook.titles)
    wait_until(lambda: "not getting through" in str(harness.manager.get_overview().problems))
    mail.failing = False
    mail.start()
    wait_until_sent()
    assert mail.titles == [FALL_TITLE, REMINDER_TITLE, f"Recovered: {FALL_TITLE}"]
    assert harness.manager.get_overview().problems == []


def test_slow_server_blocks_no_other_recipient_and_receives_one_copy(
    harness, webhook, second_webhook, wait_until, wait_until_sent
):
    webhook.delay_s = 10
    harness.start(f"{webhook.url} {second_webhook.url}").create_confirmed_fall()
    wait_until(lambda: webhook.attempts)
    webhook.delay_s = 0
    harness.create_confirmed_fall(room="bath")
    wait_until(lambda: len(second_webhook.received) == 2)
    assert webhook.received == []
    wait_until_sent()
    assert webhook.titles == [FALL_TITLE, "Fall in bath"]


def test_restart_resends_only_to_missing_recipients(
    harness, mail, webhook, second_webhook, ros_home, wait_until, wait_until_sent
):
    webhook.close()
    harness.start(f"{mail.url} {webhook.url}").create_confirmed_fall()
    wait_until(lambda: Journal(ros_home / "journal.sqlite3").read_notifications()[0].delivered_to)
    harness.start(f"{mail.url} {second_webhook.url}")  # The mistyped address is corrected.
    wait_until_sent()
    assert mail.titles == second_webhook.titles == [FALL_TITLE]


@pytest.mark.parametrize("option", ["", "&format=html"])
def test_mail_escapes_names(harness, mail, wait_until, special_character_name, option):
    harness.start(mail.url + option).create_confirmed_fall(
        room=special_character_name, activity="<i>lying</i>"
    )
    message = wait_until(lambda: mail.received)[0]
    assert message.title == "Fall in " + special_character_name.replace("\r\n", " ")
    assert message.raw["Bcc"] is None
    if markup := message.raw.get_body(("html",)):
        assert "&lt;i&gt;lying" in markup.get_content()
        assert "<b>room" not in markup.get_content()
    else:
        assert "<i>lying</i>" in message.raw.get_body(("plain",)).get_content()


def test_recipient_secrets_are_absent_from_log_journal_and_overview(
    harness, mail, webhook, ros_home, caplog, wait_until, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    records = logging.handlers.BufferingHandler(10**6)  # All that would reach a log file.
    monkeypatch.setattr(logging.root, "handlers", [*logging.root.handlers, records])
    webhook.failing = True
    harness.start(f"{mail.url} {webhook.url} nonsense://carer:secret@").create_confirmed_fall()
    wait_until(lambda: webhook.attempts > 1 and "Sent to" in caplog.text)
    overview = repr(harness.manager.get_overview())
    harness.stop()
    logged = [r.getMessage() for r in records.buffer if not r.name.startswith(("mail.", "asyncio"))]
    exposed_text = str(logged) + overview + (ros_home / "journal.sqlite3").read_text("latin-1")
    assert "URL 3 of ACTREC_NOTIFY is not" in exposed_text
    for secret in ("carer", "secret"):  # The server is shown, so that a wrong one is noticed.
        assert secret not in exposed_text


def test_missing_recipients_are_logged_at_startup_and_each_fall(harness, caplog):
    harness.start().create_confirmed_fall()
    errors = [record.message for record in caplog.records if record.levelname == "ERROR"]
    assert "ACTREC_NOTIFY" in errors[0]
    assert "NOBODY HAS BEEN NOTIFIED" in errors[1]


def test_replay_sends_and_stores_nothing_by_default(harness, webhook, ros_home):
    environ = {"ACTREC_PING_URL": f"http://127.0.0.1:{webhook.port}/ping"}
    harness.start(webhook.url, environ, replay=True).create_confirmed_fall()
    harness.start(webhook.url, environ, replay=True, notify_in_replay=True).create_confirmed_fall(
        room="lab"
    )
    harness.stop()
    assert webhook.titles == ["Replay: Fall in lab"]
    assert list(ros_home.iterdir()) == []


def test_old_stamps_add_replay_warning(harness, webhook, wait_until):
    harness.stamp_offset_s -= 86400
    harness.start(webhook.url).create_confirmed_fall()
    assert "may be a replay" in wait_until(lambda: webhook.received)[0].body


def test_heartbeat_is_periodic_and_stops_when_delivery_fails(
    harness, webhook, second_webhook, wait_until, monkeypatch
):
    second_webhook.failing = True
    harness.start(second_webhook.url, {"ACTREC_PING_URL": f"http://127.0.0.1:{webhook.port}/ping"})
    for count in (1, 2):
        wait_until(
            lambda count=count: (
                harness.run_for(1, harness.make_report()) or len(webhook.received) == count
            )
        )
    assert harness.now > 60
    monkeypatch.setattr(dispatcher, "UNDELIVERED_TIMEOUT_S", 1e-9)
    harness.create_confirmed_fall()
    time.sleep(0.1)
    before = webhook.attempts
    harness.run_for(600, harness.make_report())
    time.sleep(0.1)
    assert webhook.attempts == before


def test_heartbeat_is_disabled_when_all_recipients_are_invalid(harness, webhook):
    harness.start("nonsense", {"ACTREC_PING_URL": f"http://127.0.0.1:{webhook.port}/ping"}).run_for(
        120
    )
    time.sleep(0.1)
    assert webhook.attempts == 0


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_silhouette_attachment_is_independent_of_camera_pixels(dtype):
    mask = np.zeros((30, 60), np.uint8)
    mask[10:20, 10:50] = 255
    patches = np.random.default_rng(0).integers(0, 255, (2, 30, 60)).astype(dtype)
    people = [
        PersonCrop(Track(1, BoundingBox(0, 0, 9, 9)), patch, mask, (0, 0, 120, 60))
        for patch in patches
    ]
    assert len({encode_attachment(person, "silhouette") for person in people}) == 1
    assert len({encode_attachment(person, "camera") for person in people}) == 2
    image = cv2.imdecode(np.frombuffer(encode_attachment(people[0], "silhouette"), np.uint8), 0)
    assert (image.shape, image[80, 160], image[0, 0]) == ((160, 320), 0, 255)


URL_A, URL_B, URL_C = (f"json://127.0.0.1:9/{name}" for name in "abc")


@pytest.mark.parametrize(
    "text",
    [
        f"{URL_A}\n{URL_B}\n[escalate]\n{URL_C}",
        f"\ufeff# Family\r\n  {URL_A}  # Ann\r\n\r\n{URL_B}\t\r\n"
        f"{URL_A}\r\n[Escalate]\r\n{URL_C}\r\n",
        f'“{URL_A}”;"{URL_B}"\n[escalate]\n\u202a{URL_C}\u202c',
        f'[escalate]\n{URL_A}, {URL_B}\nescalate:\n[escalate]\n- "{URL_C}"\n',
    ],
)
def test_recipients_file_accepts_format_variants(servers, ros_home, text):
    (ros_home / "recipients.txt").write_bytes(text.encode())
    recipients, problems = load_recipients(AlertSettings(), {})
    expected = load_recipients(
        AlertSettings(), {"ACTREC_NOTIFY": f"{URL_A} {URL_B} {URL_C}"}
    ).recipients
    assert [r.fingerprint for r in recipients] == [r.fingerprint for r in expected]
    assert ([recipient.group for recipient in recipients], problems) == ([1, 1, 2], [])


@pytest.mark.parametrize(
    "text", [f"{URL_A},{URL_B}", f'"{URL_A} {URL_B}"', f"'{URL_A}' ; '{URL_B}'"]
)
def test_notify_variable_accepts_separator_variants(servers, text):
    loaded, expected = (
        load_recipients(AlertSettings(), {"ACTREC_NOTIFY": urls})
        for urls in (text, f"{URL_A} {URL_B}")
    )
    assert [r.fingerprint for r in loaded.recipients] == [
        r.fingerprint for r in expected.recipients
    ]
    assert loaded.problems == []


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "No such file"),
        (b"# Ann\nann@example.org", "line 2 of people.txt"),
        (f"{URL_B} Ann's phone".encode(), "start a comment with #"),
        (URL_B.encode("utf-16"), "UTF-8"),
        (b"#" * 200_000, "at most"),
    ],
    ids=["missing", "no URL", "note", "UTF-16", "huge"],
)
def test_invalid_recipients_file_is_reported_and_other_recipients_load(
    servers, tmp_path, content, problem
):
    path = tmp_path / "people.txt"
    if content:
        path.write_bytes(content)
    loaded = load_recipients(AlertSettings(recipients_file=str(path)), {"ACTREC_NOTIFY": URL_A})
    assert len(loaded.recipients) == 1
    assert problem in loaded.problems[0]
