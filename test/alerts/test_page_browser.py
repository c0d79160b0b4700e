"""The page in Chromium at a phone's size, and against the real node."""

import contextlib
import re
import resource
import signal
import socket
import threading
import time
import urllib.request
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="no ROS 2: run scripts/test")

from actrec_ros.msg import ActivityState
from sensor_msgs.msg import CompressedImage

from actrec_ros.alerts.review.frames import encode_silhouette_frame
from actrec_ros.data import BoundingBox, Fall, FrameInfo, PersonCrop, Scene, Sensor, State, Track
from actrec_ros.messages import Origin, set_fields, to_state_fields

TOKEN = "correct horse battery"
ROOMS = ("bath", "hall", "kitchen")
NAME = 'Ann "<b>" Müller'
NOTE = "=1+1 <i>slipped</i> by the sink"
# Records sound and vibration, and still calls the browser's own implementations.
OUTPUT_SPY = """
window.outputs = {start: 0, vibrate: 0};
for (const [type, name] of [[OscillatorNode, "start"], [Navigator, "vibrate"]]) {
  const original = type.prototype[name];
  type.prototype[name] = function (...args) { outputs[name]++; return original.apply(this, args); };
}
"""


class Home:
    """Publishes one person per room, who stands until their room is in `falls`."""

    def __init__(self, graph, env, **parameters):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.graph, self.falls, self.url = graph, {}, f"http://127.0.0.1:{self.port}/"
        self._env, self._parameters = (
            env,
            {
                "alerts.confirm_after_s": 0.5,
                "alerts.lost_after_s": 600.0,
                "alerts.report_within_s": 600.0,
                "alerts.page_port": self.port,
                "alerts.topics": " ".join(f"/{room}/activity" for room in ROOMS),
                **parameters,
            },
        )
        self._publishers = {
            room: (
                graph.node.create_publisher(ActivityState, f"/{room}/activity", 10),
                graph.node.create_publisher(CompressedImage, f"/{room}/clip_frames/silhouette", 10),
            )
            for room in ROOMS
        }
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._publish_states)
        self._thread.start()

    def start_node(self):
        self.node = self.graph.start_node("fall_alert", self._parameters, env=self._env)
        self.graph.wait_until(lambda: f"page is at {self.url}" in self.node.output)

    def start_fall(self, room):
        self.falls[room] = Fall(f"fall in {room}", time.time_ns())

    def close(self):
        self._stop_event.set()
        self._thread.join()

    def _publish_states(self):
        while not self._stop_event.wait(0.2):
            for room, (states, frames) in self._publishers.items():
                fall = self.falls.get(room)
                box = BoundingBox(100, 180, 120, 40) if fall else BoundingBox(140, 80, 40, 140)
                info = FrameInfo(time.time_ns(), time.monotonic(), Sensor.COLOR, (320, 240))
                track, mask = Track(1, box), np.full((box.height, box.width), 255, np.uint8)
                state = State(
                    info,
                    track,
                    posture="lying" if fall else "upright",
                    on_floor=bool(fall),
                    fall=fall,
                    fall_probability=0.97 if fall else 0.02,
                )
                origin = Origin(room=room, source=f"/{room}/image", frame_id="camera")
                scene = Scene(info, (PersonCrop(track, mask, mask, box),))
                message = set_fields(ActivityState(), to_state_fields(state, origin))
                states.publish(message)
                frame = CompressedImage(format="png; silhouette")
                frame.header.stamp, frame.header.frame_id = message.header.stamp, origin.source
                frame.data.frombytes(encode_silhouette_frame(scene)[1])
                frames.publish(frame)


class Phone:
    def __init__(self, browser, graph):
        self.browser, self.wait_until = browser, graph.wait_until
        self._output_directory = graph.output_directory
        self.run_script = browser.execute_script

    def find_element(self, selector):
        return self.wait_until(lambda: self.browser.find_elements("css selector", selector))[0]

    def get_text(self, selector="main"):
        return self.run_script("return document.querySelector(arguments[0])?.innerText", selector)

    def wait_for_text(self, text, selector="main"):
        self.wait_until(lambda: time.sleep(0.1) or text in (self.get_text(selector) or ""))

    def sign_in(self, url, name):
        self.browser.get(url)
        self.find_element("#token").send_keys(f"{TOKEN}\n")
        self.wait_for_text("All 3 rooms are monitored", "#banner")
        self.find_element("#name").send_keys(name)

    def save_screenshots(self, name):
        """Save both colour schemes in the test's temporary directory, for inspection."""
        for scheme in ("dark", "light"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.browser.save_screenshot(self._output_directory / f"{name}-{scheme}.png")

    def get_center(self, selector):
        return self.run_script(
            "arguments[0].scrollIntoView({block: 'center'});"
            "const box = arguments[0].getBoundingClientRect();"
            "return {x: box.x + box.width / 2, y: box.y + box.height / 2}",
            self.find_element(selector),
        )

    def tap_point(self, point):
        for event_type, points in ("touchStart", [point]), ("touchEnd", []):
            self.browser.execute_cdp_cmd(
                "Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points}
            )

    def tap_button(self, selector):
        self.find_element(selector)
        time.sleep(1.1)  # TAP_GUARD_MS in page.js.
        point = self.get_center(selector)
        self.tap_point(point)
        return point


def test_two_phones_answer_falls_and_survive_killed_node(graph, start_browser, webhook):
    env = {"ACTREC_PAGE_TOKEN": TOKEN, "ACTREC_NOTIFY": webhook.url}
    with contextlib.closing(Home(graph, env, **{"alerts.clip": "silhouette"})) as home:
        home.start_node()
        ann, bob = Phone(start_browser(), graph), Phone(start_browser(), graph)
        bob.browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
        ann.sign_in(home.url, NAME)
        bob.sign_in(home.url, "Bob")
        metrics = {"width": 360, "height": 560, "deviceScaleFactor": 1, "mobile": True}
        ann.browser.refresh()
        ann.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        ann.run_script(OUTPUT_SPY)

        # A fall is seen, heard and felt from the bottom of another tab.
        ann.find_element("#tabs [href=rooms]").click()
        ann.wait_for_text("Start a drill")
        ann.run_script("scrollTo(0, 9999)")
        home.start_fall("kitchen")
        ann.wait_for_text("Fall in kitchen", "#banner")
        assert ann.run_script("return [scrollY > 0, banner.getBoundingClientRect().top]") == [
            True,
            0,
        ]
        graph.wait_until(lambda: all(ann.run_script("return outputs").values()))
        home.start_fall("bath")
        ann.wait_for_text("2 alerts", "#banner")
        ann.find_element("#banner a").click()

        # A second tap at the same point answers nothing else, and the answer can be undone.
        point = ann.tap_button("button.answer")
        time.sleep(1.0)
        ann.tap_point(point)
        bob.wait_for_text(f"{NAME} is responding")
        assert re.findall(r"Fall in \w+", bob.get_text()) == ["Fall in kitchen", "Fall in bath"]
        assert bob.get_text().count("is responding") == 1
        assert bob.get_text().count("Still on the floor") == 2
        bob.save_screenshots("answered")
        fall_time = datetime.fromisoformat(bob.find_element("time").get_attribute("datetime"))
        local_time = fall_time.astimezone(timezone(timedelta(hours=5.5)))
        assert f":{local_time:%M}" in bob.get_text("time")
        ann.wait_until(lambda: "kitchen" in ann.get_text("article"))
        ann.tap_button("[action=undo] button")
        bob.wait_for_text("2 alerts", "#banner")
        ann.wait_until(lambda: "bath" in ann.get_text("article"))
        ann.tap_button("button.answer")
        ann.wait_for_text("Record what happened")
        ann.run_script("[...document.links].find((a) => a.text.startsWith('Record')).click()")

        # The note and its focus outlast refreshes and a killed node.
        ann.find_element(".player img[src]")
        ann.tap_button("[value=fall]")
        ann.find_element("#note").send_keys(NOTE)
        home.node.stop(signal.SIGKILL)
        bob.wait_until(bob.find_element("#offline").is_displayed)
        bob.tap_button("button.answer")
        bob.wait_for_text("No connection", "#message")
        bob.save_screenshots("offline")
        ann.wait_until(ann.find_element("#offline").is_displayed)
        home.start_node()
        for phone in ann, bob:
            phone.wait_until(lambda phone=phone: not phone.find_element("#offline").is_displayed())
        assert ann.run_script("return document.activeElement.value") == NOTE
        ann.tap_button("[action=resolve] button")
        ann.wait_for_text(f"A real fall, recorded by {NAME}")
        bob.wait_for_text(f"{NAME} is responding")
        bob.tap_button("button.answer")
        bob.wait_for_text("Bob is responding")
        home.start_fall("hall")
        bob.wait_for_text("Fall in hall", "#banner")

        home.node.stop(signal.SIGKILL)
        home.start_node()
        bob.browser.get(ann.browser.current_url)
        bob.wait_for_text(NOTE, "#record")
        assert "at most 97%" in bob.get_text("#plot")
        first_frame = bob.find_element(".player img[src]").get_attribute("src")
        bob.tap_button(".player button")
        bob.wait_until(lambda: bob.find_element(".player img").get_attribute("src") != first_frame)
        assert bob.run_script("return document.querySelector('.player img').naturalWidth") == 320
        bob.save_screenshots("clip")
        assert bob.run_script("return document.documentElement.scrollWidth") <= 360


def test_slow_connections_do_not_block_delivery(graph, webhook):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, 2048), hard_limit))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft_limit, hard_limit))
        home = stack.enter_context(contextlib.closing(Home(graph, {"ACTREC_NOTIFY": webhook.url})))
        home.start_node()
        resource.prlimit(home.node.pid, resource.RLIMIT_NOFILE, (1024, 1024))
        for _ in range(1010):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", home.port), 60))
            client.send(b"GET / HTTP/1.1\r\n")
        home.start_fall("hall")
        graph.wait_until(lambda: "Fall in hall" in webhook.titles)
        assert b"Fall in hall" in urllib.request.urlopen(home.url, timeout=60).read()
        assert len(list(Path(f"/proc/{home.node.pid}/fd").iterdir())) < 200
