import dataclasses
import time
from contextlib import closing

import pytest

from actrec_ros.alerts.manager import AlertManager
from actrec_ros.data import (
    NO_TRACK_ID,
    BoundingBox,
    Fall,
    FrameInfo,
    Monitoring,
    Sensor,
    State,
    Track,
)
from actrec_ros.settings.alerts import AlertSettings

EPOCH_S = 1_800_000_000.0


class AlertHarness:
    """An AlertManager on a simulated clock, and builders of the states that it receives."""

    def __init__(self):
        self.now = 0.0
        self.events = []
        self.manager = None
        self.stamp_offset_s = EPOCH_S

    def start(
        self, notify="", environ=(), node="/fall_alert", attachment=None, topics=(), **settings
    ):
        self.stop()
        self.manager = AlertManager(
            AlertSettings(**settings),
            node_name=node,
            placeholder_rooms={"": "hall"} | {f"/{room}/activity": room for room in topics},
            publish_event=self.events.append,
            get_attachment=lambda incident: attachment,
            environ={"ACTREC_NOTIFY": notify, **dict(environ)},
            clock=lambda: self.now,
            wall_clock=lambda: EPOCH_S + self.now,
        )
        return self

    def stop(self):
        if self.manager:
            self.manager.close()
        self.manager = None

    @property
    def statuses(self):
        return [event.status.value for event in self.events]

    @property
    def incidents(self):
        return list(dict.fromkeys(event.incident for event in self.events))

    @property
    def stamp_ns(self):
        return round((self.stamp_offset_s + self.now) * 1e9)

    def make_fall(self, name="fall", age_s=0.0):
        return Fall(name, self.stamp_ns - round(age_s * 1e9))

    def make_report(
        self,
        track=NO_TRACK_ID,
        posture="unknown",
        *,
        room="hall",
        sensor="color",
        source=None,
        topic="/activity",
        monitoring="OK",
        x=100,
        seen=True,
        ended=False,
        **fields,
    ):
        """Return (state, room, source, topic), for `send_reports` and `run_for`."""
        frame_info = FrameInfo(0, 0.0, Sensor(sensor), (640, 480), Monitoring[monitoring])
        track_state = Track(track, BoundingBox(x, 300, 120, 60), seen=seen, ended=ended)
        return (
            State(frame_info, track_state, posture=posture, **fields),
            room,
            source or f"/{sensor}",
            topic,
        )

    def make_down_report(self, track=1, fall=None, **details):
        return self.make_report(track, "lying", fall=fall, **{"on_floor": True, **details})

    def make_up_report(self, track=1, **details):
        return self.make_report(track, "upright", **details)

    def send_reports(self, *reports, stamp_ns=None):
        for state, *origin in reports:
            frame_stamp_ns = self.stamp_ns if stamp_ns is None else stamp_ns
            frame_info = dataclasses.replace(state.moment, stamp_ns=frame_stamp_ns)
            self.manager.update(dataclasses.replace(state, moment=frame_info), *origin)

    def run_for(self, duration_s, *reports, step_s=0.5, stamp_ns=None):
        for _ in range(round(duration_s / step_s)):
            self.now += step_s
            self.send_reports(*reports, stamp_ns=stamp_ns)
            self.manager.tick()

    def create_confirmed_fall(self, name="fall", **details):
        self.run_for(5, self.make_down_report(fall=self.make_fall(name), **details))
        return self.incidents[-1]


@pytest.fixture(autouse=True)
def ros_home(tmp_path, monkeypatch):
    """Isolates every test from the user's journal and recipients."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    for name in ("ACTREC_NOTIFY", "ACTREC_PING_URL", "ACTREC_PAGE_TOKEN", "ACTREC_MQTT_URL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "actrec").mkdir()
    return tmp_path / "actrec"


@pytest.fixture
def harness():
    harness = AlertHarness()
    yield harness
    harness.stop()


@pytest.fixture
def servers():
    pytest.importorskip("apprise")
    pytest.importorskip("aiosmtpd")
    from benchmarks import alert_servers

    return alert_servers


@pytest.fixture
def mail(servers):
    with closing(servers.MailServer()) as server:
        yield server


@pytest.fixture
def webhook(servers):
    with closing(servers.Webhook()) as server:
        yield server


@pytest.fixture
def second_webhook(servers):
    with closing(servers.Webhook()) as server:
        yield server


@pytest.fixture
def wait_until():
    def poll_condition(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline, "condition not met within 60 s"
            time.sleep(0.01)
        return result

    return poll_condition


@pytest.fixture
def special_character_name():
    return '=1+1 "Nan\'s" <b>room</b> & café\r\nBcc: other@example.org'
