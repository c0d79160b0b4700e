"""The page over HTTP, without a browser."""

import csv
import dataclasses
import html
import http.client
import json
import re
import socket
import sys
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import pytest

from actrec_ros.alerts.page.server import MAX_CONNECTION_COUNT, start_page_server
from actrec_ros.cli.main import main
from actrec_ros.data import DetectorStatus

TOKEN = "correct horse battery"
READ_PATHS = "/ /history /incident /clip /zone-image /rooms /report /healthz /status.json /metrics"
WRITE_PATHS = "/acknowledge /undo /resolve /start-drill /end-drill /accept-zone /dismiss-zone"


@pytest.fixture
def start_server(harness):
    with ExitStack() as stack:

        def start(token="", history_report=None, **settings):
            harness.start(**{"page_port": 0, **settings})
            server = start_page_server(harness.manager, token, history_report)
            return stack.enter_context(closing(server))

        yield start


def send_request(page, method, path, form=None, **headers):
    if form:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    with closing(http.client.HTTPConnection("127.0.0.1", page.port, timeout=60)) as connection:
        connection.request(method, path, form and urlencode(form), headers)
        response = connection.getresponse()
        return response, response.read().decode()


def get_html(page, path="/", **headers):
    response, body = send_request(page, "GET", path, **headers)
    assert response.status == 200
    return body


def get_form_key(page, **headers):
    return re.search('name="key" value="(.*?)"', get_html(page, "/rooms", **headers))[1]


def submit_form(page, path, **form):
    return send_request(page, "POST", path, {"key": get_form_key(page), **form})[0].status


def get_banner(page):
    return re.search(r'data-level="(\w+)".*?<b>(.*?)</b>', get_html(page), re.DOTALL).groups()


def test_get_request_does_not_acknowledge(harness, start_server):
    page = start_server()
    incident = harness.create_confirmed_fall()
    response, _ = send_request(page, "GET", "/")
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    form = {"incident": incident.id, "key": get_form_key(page)}
    for path in ("/", "/acknowledge"):
        send_request(page, "GET", f"{path}?{urlencode(form)}")
    assert incident.is_open
    response, _ = send_request(page, "POST", "/acknowledge", form)
    assert (response.status, response.headers["Location"]) == (303, "./")
    assert not incident.is_open


def test_post_without_form_key_changes_nothing(harness, start_server):
    page = start_server()
    incident = harness.create_confirmed_fall()
    form = {"incident": incident.id, "outcome": "drill", "room": "hall", "key": "é"}
    for path in WRITE_PATHS.split():
        assert send_request(page, "POST", path, form)[0].status == 403
    assert incident.is_open
    assert not harness.manager.get_overview().drills


@pytest.mark.parametrize(
    ("token", "headers"),
    [
        ("", {"Host": "example.org"}),
        ("", {"X-Forwarded-For": "192.0.2.1"}),
        ("", {"Forwarded": "for=192.0.2.1"}),
        (TOKEN, {}),
        (TOKEN, {"Cookie": "actrec=0", "Authorization": "Bearer wrong"}),
    ],
)
def test_unauthorized_request_gets_no_data(harness, start_server, token, headers):
    page = start_server(token)
    incident = harness.create_confirmed_fall()
    form = {"incident": incident.id, "key": get_form_key(page, Authorization=f"Bearer {TOKEN}")}
    for path in READ_PATHS.split():
        response, body = send_request(page, "GET", f"{path}?id={incident.id}", **headers)
        assert (response.status, "hall" in body, form["key"] in body) == (403, False, False)
    for path in WRITE_PATHS.split():
        assert send_request(page, "POST", path, form, **headers)[0].status == 403
    assert incident.is_open


def test_token_in_query_or_form_sets_session_cookie(start_server):
    page, form = start_server(TOKEN), {"token": TOKEN}
    for request in ("GET", f"/?{urlencode(form)}"), ("POST", "/login", form):
        cookie = send_request(page, *request)[0].headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        assert "Hall" in get_html(page, Cookie=cookie.split(";")[0], Host="robot.example.org")
    assert send_request(page, "GET", "/?token=wrong")[0].status == 403


@pytest.mark.parametrize("token", ["", "short"])
def test_non_loopback_host_without_valid_token_binds_loopback(start_server, caplog, token):
    assert start_server(token, page_host="0.0.0.0").host == "127.0.0.1"
    assert "ACTREC_PAGE_TOKEN" in caplog.text


def test_occupied_port_falls_back_to_free_port(start_server, caplog):
    port = start_server().port
    assert get_html(start_server(page_port=port))
    assert f"cannot use 127.0.0.1 port {port}" in caplog.text


def test_missing_waitress_disables_only_the_page(harness, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "waitress", None)
    assert start_page_server(harness.start().manager, "") is None
    assert "pip install waitress" in caplog.text


def test_connections_over_limit_evict_oldest(start_server):
    page = start_server()
    with ExitStack() as stack:
        clients = []
        for _ in range(MAX_CONNECTION_COUNT + 20):
            clients.append(
                stack.enter_context(socket.create_connection((page.host, page.port), 60))
            )
        assert "Hall" in get_html(page)
        assert [client.recv(1) for client in clients[:20]] == [b""] * 20


def test_invalid_input_is_refused_and_changes_nothing(harness, start_server):
    page = start_server()
    incident = harness.create_confirmed_fall()
    assert submit_form(page, "/acknowledge", incident="other") == 409
    assert submit_form(page, "/resolve", incident=incident.id, outcome="other") == 409
    assert submit_form(page, "/resolve", incident=incident.id) == 400
    assert submit_form(page, "/accept-zone", zone="other") == 409
    for path in ("/incident?id=other", "/clip?id=../x", "/zone-image", "/report", "/routes.py"):
        assert send_request(page, "GET", path)[0].status == 404
    assert incident.is_open


def test_user_text_is_escaped_in_page_and_csv(
    harness, start_server, special_character_name, tmp_path
):
    page, text = start_server(), '=1+1 "Nan\'s" <b>x</b> & {{ 7 * 7 }}</textarea>'
    incident = harness.create_confirmed_fall(room=special_character_name)
    form = {"incident": incident.id, "outcome": "fall", "note": text, "by": text}
    assert submit_form(page, "/resolve", **form) == 303
    for path in ("/", "/history", f"/incident?id={incident.id}"):
        body = get_html(page, path)
        assert text in html.unescape(body)
        assert not re.search("<b>x|<b>room", body)
    assert "<b>room" not in get_html(page, "/rooms")
    assert main(["alerts", "list", "--csv", str(tmp_path / "falls.csv")]) == 0
    (row,) = csv.DictReader((tmp_path / "falls.csv").read_text("utf-8-sig").splitlines())
    assert row["note"] == row["acknowledged_by"] == f"'{text}"


def test_acknowledged_incident_shows_each_situation(harness, start_server):
    page = start_server()
    incident = harness.create_confirmed_fall()
    assert get_banner(page) == ("urgent", "Fall in hall")
    submit_form(page, "/acknowledge", incident=incident.id, by="Ann")
    submit_form(page, "/acknowledge", incident=incident.id, by="Bob")
    assert get_banner(page) == ("danger", "Fall in hall")
    assert "Still on the floor · Ann is responding" in get_html(page)
    harness.run_for(5, harness.make_report())
    assert get_banner(page) == ("warning", "Fall in hall")
    assert "Out of the camera" in get_html(page)
    harness.run_for(5)
    assert get_banner(page) == ("warning", "Not monitored: hall")
    assert re.search("The camera is not working.*Since <time", get_html(page), re.DOTALL)


def test_unmonitored_room_rings_until_answered(harness, start_server):
    page = start_server()
    harness.run_for(1, harness.make_report())
    harness.run_for(60)
    (incident_id,) = re.search('data-alarms="(.*?)"', get_html(page))[1].split()
    assert submit_form(page, "/acknowledge", incident=incident_id, by="Ann") == 303
    assert 'data-alarms=""' in get_html(page)
    assert "Ann is responding" in get_html(page)
    assert get_banner(page) == ("warning", "Not monitored: hall")
    harness.run_for(15, harness.make_report())
    assert "Ann is responding" not in get_html(page)


def test_history_pages_reach_fall_behind_stumbles(harness, start_server):
    page = start_server()
    fall = harness.create_confirmed_fall()
    for index in range(33):
        stumble = harness.make_fall(f"stumble {index}")
        harness.run_for(1, harness.make_down_report(2, stumble, room="bath"))
        harness.run_for(4, harness.make_up_report(2, room="bath"), harness.make_up_report())
    assert f"past-{fall.id}" in get_html(page, "/history")
    first_page = get_html(page, "/history?all=1")
    older_url = html.unescape(re.search('href="([^"]*)">Older', first_page)[1])
    ids = re.findall(r"past-(\w+)", first_page + get_html(page, f"/{older_url}"))
    assert ids == [incident.id for incident in reversed(harness.incidents)]
    assert len(ids) == 34


def test_drill_starts_ends_and_marks_next_fall(harness, start_server):
    page = start_server()
    harness.run_for(1, harness.make_report())
    assert submit_form(page, "/start-drill", room="hall") == 303
    assert "Drill until" in get_html(page)
    assert submit_form(page, "/end-drill", room="hall") == 303
    assert "Drill until" not in get_html(page)
    submit_form(page, "/start-drill", room="hall")
    harness.create_confirmed_fall()
    assert get_banner(page) == ("urgent", "Drill: Fall in hall")


def test_room_without_detector_names_its_limits(harness, start_server):
    page = start_server()
    state, *origin = harness.make_report()
    moment = dataclasses.replace(state.moment, detector=DetectorStatus.NO_WEIGHTS)
    harness.run_for(1, (dataclasses.replace(state, moment=moment), *origin))
    assert re.search("Misses people who keep still.*actrec download", get_html(page))
    assert json.loads(get_html(page, "/status.json"))["rooms"][0]["detector"] == "no_weights"


def test_report_is_linked_and_served_without_scripts(start_server):
    page = start_server(history_report=lambda room, days: f"{room} {days}")
    assert 'href="report?room=hall"' in get_html(page, "/rooms")
    response, body = send_request(page, "GET", "/report?room=hall&days=3")
    assert body == "hall 3"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_status_endpoints_report_incident_and_stall(harness, start_server, special_character_name):
    parser = pytest.importorskip("prometheus_client.parser")
    page, room = start_server(), special_character_name.replace("\r", "")
    incident = harness.create_confirmed_fall(room=room)
    assert get_html(page, "/healthz") == "ok\n"
    status = json.loads(get_html(page, "/status.json"))
    assert [(i["id"], i["open"], i["situation"]) for i in status["incidents"]] == [
        (incident.id, True, "on_floor")
    ]
    values = {
        (sample.name, sample.labels.get("room")): sample.value
        for family in parser.text_string_to_metric_families(get_html(page, "/metrics"))
        for sample in family.samples
    }
    for name in ("monitored", "people_on_floor", "open_incidents"):
        assert values[f"actrec_room_{name}", room] == 1
    harness.manager.acknowledge(incident.id)
    harness.now += 30
    assert send_request(page, "GET", "/healthz")[0].status == 503
    assert get_banner(page) == ("urgent", "Alerts have stopped")


def test_suggested_rest_zone_is_accepted_by_name_and_removed(harness, start_server):
    page = start_server()
    for index in range(3):
        incident = harness.create_confirmed_fall(f"fall {index}", track=index + 1)
        assert submit_form(page, "/resolve", incident=incident.id, outcome="false_alarm") == 303
        harness.run_for(5, harness.make_up_report(index + 1))
    assert "Repeated false alarms in hall" in get_html(page)
    body = get_html(page, "/rooms")
    x, y = re.search(r'<polygon points="([\d.]+),([\d.]+)', body).groups()
    assert (float(x), float(y)) == pytest.approx((100, 300), abs=1)
    zone_id = re.search('name="zone" value="(.*?)"', body)[1]
    assert submit_form(page, "/accept-zone", zone=zone_id, by="Ann") == 303
    assert "Accepted by Ann" in get_html(page, "/rooms")
    assert submit_form(page, "/dismiss-zone", zone=zone_id) == 303
    assert "<polygon" not in get_html(page, "/rooms")
