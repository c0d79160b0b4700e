import contextlib
import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import av
import pytest

from actrec_ros.cli.main import main
from actrec_ros.data import ACTIVITIES, UNKNOWN, VIEWS
from actrec_ros.messages import state_from_message
from actrec_ros.recordings import open_recording

DEMO = Path(__file__).parents[2] / "demo/fall.mp4"
COMMAND = [sys.executable, "-m", "actrec_ros", "run", str(DEMO)]


@pytest.fixture(scope="module")
def demo_run(tmp_path_factory):
    """Run the demo once with every output; return its JSON lines and the output directory."""
    output_directory = tmp_path_factory.mktemp("run")
    outputs = [
        "--overlay",
        output_directory / "overlay.mp4",
        "--output-bag",
        output_directory / "bag",
    ]
    process = subprocess.run(
        [*COMMAND, "--json", "--namespace", "hall", *outputs], capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (0, "")
    return [json.loads(line) for line in process.stdout.splitlines()], output_directory


def filter_events(lines, event):
    return [line for line in lines if line["event"] == event]


def test_run_json_has_documented_keys(demo_run):
    lines, _ = demo_run
    times = [line["time"] for line in lines]
    assert times == sorted(times)
    assert len(filter_events(lines, "state")) > 50
    for state in filter_events(lines, "state"):
        assert state["track"] >= 1
        assert state["activity"] in (*ACTIVITIES, UNKNOWN)
        assert state["view"] in (*VIEWS, UNKNOWN)
        assert 0 <= state["confidence"] <= 1
        assert list(map(type, state["box"])) == [int] * 4
    assert [fall["status"] for fall in filter_events(lines, "fall")][:2] == [
        "detected",
        "confirmed",
    ]
    assert (lines[-1]["frames"], lines[-1]["falls"]) == (open_recording(DEMO).frame_count, 1)


def test_run_overlay_is_streamable_h264(demo_run):
    lines, output_directory = demo_run
    data = (output_directory / "overlay.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(output_directory / "overlay.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    frames = [
        (f.stamp_ns / 1e9, f.image[2, 2]) for f in open_recording(output_directory / "overlay.mp4")
    ]
    assert len(frames) == lines[-1]["frames"]
    first_banner = next(time for time, (blue, _, red) in frames if red > 220 and blue < 50)
    assert first_banner == pytest.approx(filter_events(lines, "fall")[0]["time"], abs=0.002)


def read_bag_messages(output_directory, topic):
    from rosbags.highlevel import AnyReader

    with AnyReader([output_directory / "bag"]) as reader:
        return [
            (data, reader.deserialize(data, connection.msgtype))
            for connection, _, data in reader.messages(reader.topics[topic].connections)
        ]


def test_run_output_bag_matches_json(demo_run):
    lines, output_directory = demo_run
    states = [
        state_from_message(message)
        for _, message in read_bag_messages(output_directory, "/hall/activity")
    ]
    people = [state for state in states if state.track.id and not state.track.ended]
    assert [(state.activity, list(state.track.box)) for state in people] == [
        (line["activity"], line["box"]) for line in filter_events(lines, "state")
    ]
    assert [
        (alert.room, alert.status)
        for _, alert in read_bag_messages(output_directory, "/hall/fall_alert")
    ] == [("hall", line["status"]) for line in filter_events(lines, "fall")]


def test_run_output_bag_deserializes_with_rclpy(demo_run):
    serialization = pytest.importorskip("rclpy.serialization")
    from actrec_ros.msg import ActivityState, FallAlert

    for data, rosbags_message in read_bag_messages(demo_run[1], "/hall/activity"):
        ros_message = serialization.deserialize_message(data, ActivityState)
        assert state_from_message(ros_message) == state_from_message(rosbags_message)
    data, _ = read_bag_messages(demo_run[1], "/hall/fall_alert")[0]
    alert = serialization.deserialize_message(data, FallAlert)
    assert (alert.status, alert.replay) == (FallAlert.DETECTED, True)


def test_run_on_terminal_prints_progress_and_changes_only():
    master_fd, slave_fd = pty.openpty()
    fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with subprocess.Popen(COMMAND, stdout=slave_fd, stderr=slave_fd) as process:
        os.close(slave_fd)
        output = b""
        with contextlib.suppress(OSError):  # A closed pty raises EIO.
            while chunk := os.read(master_fd, 4096):
                output += chunk
    os.close(master_fd)
    assert process.returncode == 0
    for expected_text in (
        b" frames/s",
        b"walking (",
        b"FALL DETECTED",
        b"FALL CONFIRMED",
        b" 1 fall.",
    ):
        assert expected_text in output
    assert output.count(b"\n") < 50


def test_run_with_parameter_file_applies_values(demo_run, tmp_path, capsys):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    alerts.confirm_after_s: 2")
    assert main(["run", str(DEMO), "--json", "--params", str(tmp_path / "params.yaml")]) == 0
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    overridden, default = filter_events(lines, "fall")[1], filter_events(demo_run[0], "fall")[1]
    assert default["time"] - overridden["time"] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("interruption", ["closed pipe", "ctrl-c"])
def test_run_interrupted_exits_silently_with_playable_video(tmp_path, interruption):
    command = [*COMMAND, "--json", "--overlay", tmp_path / "overlay.mp4"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        for _ in range(3):
            process.stdout.readline()
        if interruption == "ctrl-c":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == (130 if interruption == "ctrl-c" else 141)
    assert list(open_recording(tmp_path / "overlay.mp4"))


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["missing.mp4"], "missing.mp4: No such file"),
        (["clip.mp4", "--model", "missing.model"], "missing.model"),
        (["clip.mp4", "--model", "clip.mp4"], "clip.mp4"),
        (["clip.mp4", "--params", "missing.yaml"], "missing.yaml: No such file"),
        (["clip.mp4", "--fps", "-3"], "--fps is -3"),
        (["clip.mp4", "--overlay", "overlay.gif"], "must end in .mp4"),
        (["clip.mp4", "--overlay", "missing/overlay.mp4"], "missing/overlay.mp4: No such file"),
        (["clip.mp4", "--overlay", "./clip.mp4"], "would overwrite"),
        (["clip.mp4", "--output-bag", "."], "exists already"),
    ],
)
def test_run_with_invalid_argument_prints_one_error(
    tmp_path, monkeypatch, capsys, arguments, expected_text
):
    monkeypatch.chdir(tmp_path)
    Path("clip.mp4").write_bytes(DEMO.read_bytes())
    assert main(["run", *arguments, "--json"]) == 1
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert expected_text in error
    assert Path("clip.mp4").read_bytes() == DEMO.read_bytes()
