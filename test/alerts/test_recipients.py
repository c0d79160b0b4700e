"""URLs that name hosts other than loopback are only parsed."""

import logging
import random
import threading
from urllib.parse import quote

import pytest

from actrec_ros.alerts.delivery.dispatcher import Dispatcher
from actrec_ros.alerts.delivery.notifications import Notification, NotificationType
from actrec_ros.alerts.delivery.recipients import load_recipients
from actrec_ros.cli.main import main
from actrec_ros.settings.alerts import AlertSettings

pytestmark = pytest.mark.usefixtures("servers")
TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@+15551230000"
PUSHOVER = f"pover://{'u' * 30}@{'t' * 30}"


def load_url(url):
    return load_recipients(AlertSettings(), {"ACTREC_NOTIFY": url})


def send_to_url(url, notification_type=NotificationType.ALERT):
    (recipient,) = load_url(url).recipients
    return recipient.send_notification(Notification("subject", notification_type, "Title", "Body"))


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("ntfy://gran.secret", "ntfys://HOST/TOPIC"),
        ("mqtt://user:secret@home.example", "append /TOPIC"),
        ("mailto://user:secret@home.example?to=daughter", "e-mail address in full"),
        (f"{TWILIO}/12345", "phone number"),
        ("mailtos://user:pass@secret.example@home.example?to=a@home.example", "%40"),
        ("jsons://user:pass@secret@home.example/hook", "%40"),
        ("ntfys://user:pass#secret@home.example/falls", "%23"),
        ("jsons://user:1234#secret@home.example", "%23"),
        ("ntfys://user:pass/secret@home.example/falls", "%2F"),
        ("jsons://user:pass:secret@home.example", "%3A"),
    ],
)
def test_unusable_url_is_rejected_with_remedy(url, remedy):
    recipients, (problem,) = load_url(url)
    assert recipients == []
    assert problem.startswith("URL 1 of ACTREC_NOTIFY")
    assert remedy in problem
    assert "secret" not in problem


@pytest.mark.parametrize(
    ("url", "destination"),
    [
        ("ntfy://secret", "the public server ntfy.sh, to s…"),
        ("ntfy://ntfy.home.example?to=secret", "ntfy.home.example, to s…"),
        ("ntfys://user:pass@home.example:8443/secret", "home.example:8443, to s…"),
        ("mailtos://u:p%40ss@home.example?to=ann@b.example", "home.example:587, to a…@b.example"),
        (
            "mailto://home.example:26/ann@b.example?from=x@b.example",
            "home.example:26, to a…@b.example",
        ),
        ("json://[::1]:8080/secret?-key=a@b", "[::1]:8080"),
        ("gotifys://home.example/secret", "home.example"),
        (f"{TWILIO}/+15551234567", "the Twilio service, to …567"),
        ("tgram://123456789:secret_token/12345", "the Telegram service, to 1…"),
    ],
)
def test_destination_names_server_without_secrets(url, destination):
    (recipient,), problems = load_url(url)
    assert (recipient.destination, problems) == (destination, [])


def test_password_never_reaches_destination_or_problem():
    generator = random.Random(0)
    for _ in range(200):
        password = "zq" + "".join(generator.choices(["@", "#", ":", ".", "zq"], k=4)) + "zq"
        recipients, problems = load_url(f"jsons://user:{password}@home.example/hook")
        assert [r.destination for r in recipients] == ([] if problems else ["home.example"])
        assert "zq" not in str(problems)
        assert not load_url(f"jsons://user:{quote(password)}@home.example/hook").problems


def test_invalid_address_is_reported_and_valid_one_is_delivered(mail):
    assert "invalid address" in load_url(f"{mail.url},daughter").problems[0]
    assert send_to_url(f"{mail.url},daughter")
    assert len(mail.received) == 1


def test_optional_url_does_not_count_failure_as_delivery(webhook):
    webhook.failing = True
    assert "optional=yes" in load_url(f"{webhook.url}?optional=yes").problems[0]
    assert not send_to_url(f"{webhook.url}?optional=yes")


@pytest.mark.parametrize(
    ("scheme", "urgent", "normal", "low"),
    [("ntfy", "max", None, "low"), ("gotify", 10, 5, 0), ("pover", "2", "0", "-2")],
)
def test_alerts_have_highest_priority_unless_url_sets_one(
    webhook, monkeypatch, scheme, urgent, normal, low
):
    from apprise.plugins.pushover import NotifyPushover

    monkeypatch.setattr(NotifyPushover, "notify_url", f"http://127.0.0.1:{webhook.port}/")
    url = PUSHOVER if scheme == "pover" else f"{scheme}://127.0.0.1:{webhook.port}/falls"
    for notification_type in ("alert", "reminder", "relief"):
        assert send_to_url(url, NotificationType(notification_type))
    assert send_to_url(f"{url}?priority=low")
    priorities = [m.raw.get("priority", m.headers["X-Priority"]) for m in webhook.received]
    assert priorities == [urgent, urgent, normal, low]


def test_edited_file_is_reloaded_and_receives_unsent_alert(
    harness, webhook, second_webhook, ros_home, wait_until, caplog
):
    caplog.set_level(logging.INFO)
    path = ros_home / "recipients.txt"
    path.write_text(webhook.url)
    webhook.failing = True
    harness.start().create_confirmed_fall()
    wait_until(lambda: webhook.attempts)
    path.write_text(f"# Corrected\n{second_webhook.url}")
    harness.run_for(2, harness.make_report())
    harness.create_confirmed_fall("second", room="bath")
    wait_until(lambda: second_webhook.titles == ["Fall in hall", "Fall in bath"])
    assert harness.manager.get_overview().problems == []
    assert f"line 2 of recipients.txt (JSON): 127.0.0.1:{second_webhook.port}" in caplog.text


def test_file_created_after_start_is_loaded(harness, webhook, ros_home, wait_until):
    assert harness.start().manager.get_overview().problems
    (ros_home / "recipients.txt").write_text(webhook.url)
    harness.create_confirmed_fall()
    wait_until(lambda: webhook.titles == ["Fall in hall"])
    assert harness.manager.get_overview().problems == []


@pytest.mark.parametrize("content", [None, "", "ntfy://gran.falls"])
def test_edit_that_leaves_nobody_keeps_previous_recipients(
    harness, webhook, ros_home, wait_until, content
):
    path = ros_home / "recipients.txt"
    path.write_text(webhook.url)
    harness.start()
    path.unlink() if content is None else path.write_text(content)
    harness.create_confirmed_fall()
    wait_until(lambda: webhook.titles == ["Fall in hall"])
    assert "previous recipients" in str(harness.manager.get_overview().problems)


def test_webhook_receives_structured_fields(harness, webhook, second_webhook, wait_until):
    form_url = second_webhook.url.replace("json", "form") + "?:room=west"
    incident = harness.start(f"{webhook.url} {form_url}").create_confirmed_fall()
    payload = wait_until(lambda: webhook.received)[0].raw
    expected = {"title": "Fall in hall", "incident": incident.id, "status": "confirmed"}
    assert payload.items() >= {**expected, "room": "hall", "type": "failure"}.items()
    assert payload["time"].startswith("2027-01-1")
    form = wait_until(lambda: second_webhook.received)[0].raw
    assert form.items() >= {**expected, "room": "west"}.items()


def test_room_file_replaces_node_file_and_falls_back_to_it(mail, webhook, second_webhook, ros_home):
    (ros_home / "recipients.txt").write_text(webhook.url)
    (ros_home / "bath.txt").write_text(second_webhook.url)
    files = {room: str(ros_home / f"{room}.txt") for room in ("bath", "attic")}
    dispatcher = Dispatcher(
        lambda room: AlertSettings(recipients_file=files.get(room, "")),
        {"ACTREC_NOTIFY": mail.url},
        threading.RLock(),
        lambda notification: None,
    )
    rooms = ["hall", "bath", "attic"]
    dispatcher.tick(rooms)
    assert "attic uses the node's recipients" in str(dispatcher.get_problems())
    for room in rooms:
        dispatcher.enqueue(Notification(room, NotificationType.ALERT, room, "Body", room=room))
    dispatcher.close(timeout_s=60)
    assert (webhook.titles, second_webhook.titles) == (["hall", "attic"], ["bath"])
    assert mail.titles == rooms


def test_command_tests_every_room_and_shows_destinations(webhook, second_webhook, ros_home, capsys):
    (ros_home / "recipients.txt").write_text(webhook.url)
    (ros_home / "bath.txt").write_text(second_webhook.url)
    site = ros_home / "site.yaml"
    site.write_text(
        "/hall/**: {ros__parameters: {room: hall}}\n"
        f"/bath/**: {{ros__parameters: {{alerts.recipients_file: {ros_home}/bath.txt}}}}\n"
    )
    assert main(["alerts", "test", "--params", str(site)]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"sent    group 1  line 1 of recipients.txt (JSON): 127.0.0.1:{webhook.port}",
        f"sent    group 1  line 1 of bath.txt (JSON): 127.0.0.1:{second_webhook.port}",
    ]
    assert second_webhook.received[0].raw["status"] == "test"
