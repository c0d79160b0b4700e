"""GStreamer's RTSP server on loopback, which can be killed, stalled and restarted."""

from __future__ import annotations

import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

PASSWORD = "s3cr@t#/$x 9"  # With the characters that break a URL.
_SYSTEM_PYTHON = ("/usr/bin/python3", "-I")


def is_rtsp_server_installed() -> bool:
    check = "import gi; gi.require_version('GstRtspServer', '1.0')"
    if not Path(_SYSTEM_PYTHON[0]).exists():
        return False
    return not subprocess.run([*_SYSTEM_PYTHON, "-c", check], capture_output=True).returncode


class RtspServer:
    """`clips` are H.264 MP4 files without B-frames, by stream name. Each connection loops one."""

    def __init__(self, clips: Mapping[str, Path]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._clips = [f"{name}={path}" for name, path in clips.items()]
        self.start()

    def get_url(self, name: str, password: str = PASSWORD) -> str:
        return f"rtsp://viewer:{password}@127.0.0.1:{self.port}/{name}"

    def start(self) -> None:
        script = Path(__file__).with_name("rtsp_server.py")
        self._process = subprocess.Popen(
            [*_SYSTEM_PYTHON, str(script), str(self.port), PASSWORD, *self._clips],
            stdout=subprocess.PIPE,
        )
        assert self._process.stdout
        with self._process.stdout as output:
            if not output.readline():
                raise RuntimeError(f"the RTSP server exited with status {self._process.wait()}")

    def stall(self) -> None:
        """Keep the connections open, and send nothing."""
        self._process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
