"""Live cameras, against an HTTP MJPEG server on loopback. RTSP is in test/nodes/test_site.py."""

import base64
import contextlib
import itertools
import json
import random
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from actrec_ros.cli.main import main
from actrec_ros.errors import RecordingError
from actrec_ros.recordings import open_recording, stream
from actrec_ros.recordings.live import StreamClock

PASSWORD = "hunter@2#"


class CameraHandler(BaseHTTPRequestHandler):
    """Each frame's grey level is the server's `level` when it is sent."""

    def do_GET(self):
        server = self.server
        expected = "Basic " + base64.b64encode(f"user:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != expected or not server.is_up:
            self.send_response(401 if server.is_up else 503)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        if self.path == "/snapshot":
            self.end_headers()
            self.wfile.write(self.encode_frame())
            return
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with contextlib.suppress(OSError):
            while server.is_up:
                data = server.damaged.pop() if server.damaged else self.encode_frame()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
                self.wfile.write(head.encode() + data + b"\r\n")
                time.sleep(0.02)

    def encode_frame(self):
        return cv2.imencode(".jpg", np.full((48, 64, 3), self.server.level, np.uint8))[1].tobytes()

    def log_message(self, *_):
        pass


@pytest.fixture
def camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), CameraHandler) as server:
        server.is_up, server.level, server.damaged = True, 50, []
        server.name = f"http://127.0.0.1:{server.server_port}/video"
        server.url = server.name.replace("//", f"//user:{PASSWORD}@")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.is_up = False
        server.shutdown()


def test_live_camera_yields_newest_frame_and_skips_corrupt_ones(camera):
    recording = open_recording(camera.url)
    frames = iter(recording)
    first = next(frames)
    assert (recording.is_live, recording.name, first.is_replay) == (True, camera.name, False)
    assert first.arrival_ns <= time.monotonic_ns()
    camera.damaged.append(b"\xff\xd8 not a JPEG")
    time.sleep(0.3)
    camera.level = 200
    time.sleep(0.7)
    assert next(frames).image.mean() == pytest.approx(200, abs=3)
    assert recording.dropped_count == 1


def test_run_reports_outage_and_reconnects(camera):
    command = [sys.executable, "-m", "actrec_ros", "run", camera.url, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        watchdog = threading.Timer(90, process.kill)
        watchdog.start()
        statuses = (json.loads(line).get("status") for line in process.stdout)
        assert next(statuses) != "no_frames"  # The image is featureless.
        camera.is_up = False
        assert "no_frames" in statuses
        camera.is_up = True
        assert next(statuses) != "no_frames"
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
        watchdog.cancel()
    assert process.returncode == 130
    assert "Reconnecting" in errors
    assert "hunter" not in errors


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("2#", "3#", "refuses the user name or password"),
        ("/video", "/snapshot", "expected a live stream"),
        ("http:", "htp:", "starts with rtsp://"),
        (PASSWORD, "${UNSET_VARIABLE}", "environment variable UNSET_VARIABLE"),
    ],
)
def test_run_with_bad_url_prints_one_line_without_password(
    camera, capfd, old, new, expected_message
):
    assert main(["run", camera.url.replace(old, new)]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert expected_message in line
    assert "hunter" not in line


def test_stream_fails_when_decoding_falls_behind(camera, monkeypatch):
    monkeypatch.setattr(stream, "_BACKLOG_WINDOW_S", 1.0)

    def read_slowly():
        with stream.CameraStream(camera.url).connect() as (_, frames):
            for _ in itertools.islice(frames, 100):
                time.sleep(0.2)

    with pytest.raises(RecordingError, match="cannot be decoded in real time"):
        read_slowly()


def test_device_that_is_no_camera_is_refused():
    with pytest.raises(RecordingError, match="/dev/null: "):
        open_recording("/dev/null")


@pytest.mark.parametrize("clock_ratio", [0.4, 1.0, 1.2])
def test_stream_clock_is_monotonic_and_near_arrival(clock_ratio):
    rng, clock = random.Random(0), StreamClock()
    delays = [0.0] + [rng.uniform(0, 0.09) for _ in range(999)]
    arrivals = [10**18 + round((index / 10 + delay) * 1e9) for index, delay in enumerate(delays)]
    stamps = [clock.compute_stamp_ns(i / 10 * clock_ratio, now) for i, now in enumerate(arrivals)]
    gaps = [later - earlier for earlier, later in itertools.pairwise(stamps)]
    assert min(gaps) > 0
    assert all(0 <= now - stamp <= 3e8 for now, stamp in zip(arrivals, stamps, strict=True))
    if clock_ratio == 1:
        assert gaps == pytest.approx([1e8] * 999)
