"""A live camera: a thread decodes its stream and reconnects, and readers take the newest frame."""

from __future__ import annotations

import contextlib
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av

from actrec_ros.data import Frame, Sensor
from actrec_ros.errors import RecordingError
from actrec_ros.recordings.base import DEFAULT_FPS, Recording
from actrec_ros.recordings.stream import CameraStream, LoginError

logger = logging.getLogger(__name__)

_MIN_BACKOFF_S, _MAX_BACKOFF_S = 0.5, 8.0
_MAX_LOGIN_BACKOFF_S = 120.0  # Cameras lock an account after a few failures in a short time.
_LOGIN_BACKOFF_FACTOR = 8.0
_MAX_JITTER_NS = 300_000_000
_FRAME_TIMEOUT_S = 1.0


class StreamClock:
    """Stamps frames in Unix time, at the camera's own intervals unless those drift from it."""

    def __init__(self) -> None:
        self._offset_ns = math.inf

    def compute_stamp_ns(self, stream_time_s: float | None, now_ns: int) -> int:
        """The result is from `now_ns - _MAX_JITTER_NS` to `now_ns`."""
        if stream_time_s is None:
            return now_ns
        stream_ns = round(stream_time_s * 1e9)
        latest_ns = now_ns - stream_ns
        self._offset_ns = max(min(self._offset_ns, latest_ns), latest_ns - _MAX_JITTER_NS)
        return stream_ns + int(self._offset_ns)


class FrameGrabber:
    """Reads `stream` until closed. `on_frame` is called on the reader thread, and must be quick."""

    def __init__(self, stream: CameraStream, on_frame: Callable[[], object]) -> None:
        self.error: RecordingError | None = None
        """Why the last connection failed; None again from the next frame."""
        self.received_count = self.corrupt_count = self.failure_count = 0
        self._stream, self._on_frame = stream, on_frame
        self._newest: deque[tuple[Any, int, int]] = deque(maxlen=1)
        self._converter = av.video.reformatter.VideoReformatter()
        self._closed, self._callback_lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def take_frame(self) -> Frame | None:
        """Return the newest frame, unless it has been taken already."""
        if not self._newest:
            return None
        decoded, stamp_ns, arrival_ns = self._newest.pop()
        image = self._converter.reformat(decoded, format="bgr24").to_ndarray()
        return Frame(image, stamp_ns, arrival_ns=arrival_ns)

    def close(self) -> None:
        """`on_frame` is not called afterwards. A blocked read ends with its own timeout."""
        with self._callback_lock:
            self._closed.set()
        self._thread.join(_FRAME_TIMEOUT_S)

    def _run(self) -> None:
        backoff_s = 0.0
        while not self._closed.wait(backoff_s):
            previous_count = self.received_count
            try:
                self._read_connection()
            except RecordingError as error:
                self.error = error
            except Exception as error:  # Nothing may end the thread. The text could quote the URL.
                self.error = RecordingError(f"{self._stream.name}: {type(error).__name__}")
            self.failure_count += 1
            if self.received_count > previous_count:
                backoff_s = 0.0
            factor, limit_s = 2.0, _MAX_BACKOFF_S
            if isinstance(self.error, LoginError):
                factor, limit_s = _LOGIN_BACKOFF_FACTOR, _MAX_LOGIN_BACKOFF_S
            backoff_s = min(max(factor * backoff_s, _MIN_BACKOFF_S), limit_s)

    def _read_connection(self) -> None:
        clock = StreamClock()
        with self._stream.connect() as (_, frames):
            for decoded in frames:
                with self._callback_lock:
                    if self._closed.is_set():
                        return
                    if decoded is None:
                        self.corrupt_count += 1
                        continue
                    stamp_ns = clock.compute_stamp_ns(decoded.time, time.time_ns())
                    self._newest.append((decoded, stamp_ns, time.monotonic_ns()))
                    self.received_count += 1
                    self.error = None
                    self._on_frame()


class LiveCamera(Recording):
    """An endless recording. The constructor raises RecordingError if it cannot connect."""

    sensor = Sensor.COLOR
    is_live = True

    def __init__(self, source: str) -> None:
        self._stream = CameraStream(source)
        super().__init__(Path(self._stream.name))
        self.name = self._stream.name
        with self._stream.connect() as (fps, _):
            self.fps = fps or DEFAULT_FPS

    def poll_frames(self) -> Iterator[Frame | None]:
        """Yield the newest frame each time, or None after each second without one."""
        has_frame, logged_error = threading.Event(), ""
        with contextlib.closing(FrameGrabber(self._stream, has_frame.set)) as grabber:
            while True:
                is_signaled = has_frame.wait(_FRAME_TIMEOUT_S)
                has_frame.clear()
                frame, error = grabber.take_frame(), str(grabber.error or "")
                if error and error != logged_error:
                    logger.warning("%s. Reconnecting", error)
                logged_error, self.dropped_count = error, grabber.corrupt_count
                is_connecting = not (grabber.received_count or grabber.corrupt_count or error)
                if frame or not (is_signaled or is_connecting):
                    yield frame

    def _read_frames(self) -> Iterator[Frame]:
        return (frame for frame in self.poll_frames() if frame)
