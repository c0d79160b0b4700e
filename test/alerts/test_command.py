import csv

import pytest

from actrec_ros.cli.main import main


@pytest.fixture
def run_alerts_command(capsys):
    def run_command(*arguments):
        status = main(["alerts", *map(str, arguments)])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run_command


def test_ack_reaches_running_node(harness, run_alerts_command):
    first = harness.start().create_confirmed_fall(room="bath")
    second = harness.create_confirmed_fall()
    status, output = run_alerts_command("ack")
    assert (status, first.id in output, second.id in output) == (1, True, True)
    assert run_alerts_command("ack", first.id.upper(), "--by", "Ann")[0] == 0
    harness.run_for(1)
    assert (first.is_open, first.acknowledged_by, second.is_open) == (False, "Ann", True)
    assert harness.statuses[-1] == "acknowledged"
    assert first.id in run_alerts_command("list")[1]
    assert first.id not in run_alerts_command("list", "--open")[1]


def test_ack_works_while_node_is_stopped(harness, run_alerts_command):
    harness.start().create_confirmed_fall()
    harness.create_confirmed_fall(room="bath")
    harness.stop()
    assert run_alerts_command("ack", "--all")[0] == 0
    assert [incident.is_open for incident in harness.start().manager.get_overview().incidents] == [
        False
    ] * 2
    assert run_alerts_command("ack") == (1, "actrec: error: no incident is open\n")


def test_list_escapes_names_in_table_and_csv(
    harness, run_alerts_command, tmp_path, special_character_name
):
    incident = harness.start().create_confirmed_fall(
        room=special_character_name, activity="@lying", source="-cam"
    )
    harness.manager.acknowledge("", "+Ann")
    assert len(run_alerts_command("list")[1].splitlines()) == 2
    assert run_alerts_command("list", "--csv", tmp_path / "falls.csv")[0] == 0
    with (tmp_path / "falls.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["incident"], row["delivery"]) == (incident.id, "nobody told")
    cells = [row[column] for column in ("room", "activity", "source", "acknowledged_by")]
    assert cells == [f"'{special_character_name}", "'@lying", "'-cam", "'+Ann"]


def test_recipient_check_reports_each_recipient(run_alerts_command, mail, webhook, monkeypatch):
    status, output = run_alerts_command("test")
    assert (status, "ACTREC_NOTIFY" in output) == (1, True)
    monkeypatch.setenv("ACTREC_NOTIFY", f"{mail.url} {webhook.url}")
    assert run_alerts_command("test")[0] == 0
    assert mail.titles == webhook.titles == ["Test of fall alerts"]
    webhook.failing = True
    status, output = run_alerts_command("test")
    assert status == 1
    assert "FAILED  group 1  URL 2 of ACTREC_NOTIFY" in output
    assert "secret" not in output


def test_forget_removes_expected_room(harness, run_alerts_command):
    harness.start().run_for(1, harness.make_report(), harness.make_report(room="bath"))
    harness.stop()
    assert "hall" in run_alerts_command("forget", "attic")[1]
    assert run_alerts_command("forget", "bath")[0] == 0
    assert [room.name for room, _ in harness.start().manager.get_overview().rooms] == ["hall"]


def test_list_reports_missing_or_damaged_journal_without_changing_it(run_alerts_command, tmp_path):
    path = tmp_path / "notes.txt"
    assert run_alerts_command("list")[0] == 0
    assert "no journal at" in run_alerts_command("list", "--journal", path)[1]
    path.write_text("Not a database. " * 20)
    status, output = run_alerts_command("list", "--journal", path)
    assert (status, "notes.txt is damaged" in output) == (1, True)
    assert path.read_text() == "Not a database. " * 20
