"""One connection to an RTSP, HTTP MJPEG or Video4Linux camera, through PyAV."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import re
import time
from collections.abc import Iterator
from typing import Any

import av

from actrec_ros.data import check_image_size
from actrec_ros.errors import ImageError, RecordingError
from actrec_ros.settings.urls import expand_url, is_url, redact_url

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPEN_TIMEOUT_S = 10.0
_READ_TIMEOUT_S = 5.0
_TIMEOUT_MESSAGE = "timed out waiting for the camera; check its power, cable and address"
_BACKLOG_WINDOW_S = 10.0
_MIN_WAIT_FRACTION = 0.05
"""A decoder that hardly ever waits for a packet has a backlog, which only reconnecting clears."""
_BACKLOG_MESSAGE = "it cannot be decoded in real time; use a smaller stream, or free some CPU"
_NETWORK_OPTIONS = {
    "protocol_whitelist": "http,https,tcp,tls,udp,rtp",
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of frames.
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # Microseconds. Probing delays the first frame.
}
_DEVICE_OPTIONS = {"video_size": "640x480"}  # The driver selects the nearest size that it has.

logging.getLogger("libav").setLevel(logging.CRITICAL)  # FFmpeg's own messages may quote the URL.


class LoginError(RecordingError):
    """The camera has refused the user name or password."""


class CameraStream:
    """`source` is a URL, which may have `${NAME}` variables, a device's path or its number."""

    def __init__(self, source: str) -> None:
        source = f"/dev/video{source}" if source.isdecimal() else source
        self.name = redact_url(source)
        self._address = expand_url(source, os.environ).strip()
        self._is_device = not is_url(self._address) and self._address.startswith("/dev/")
        scheme, separator, remainder = self._address.partition("://")
        if not self._is_device:
            if not separator or scheme.lower() not in _SCHEMES:
                # Without a scheme, a password cannot be told from the rest.
                name = self.name if separator else re.sub(r".*@|\?.*", "…", self.name)
                raise RecordingError(
                    f"{name}: expected a device such as /dev/video0, or a camera's URL that "
                    f"starts with {', '.join(f'{each}://' for each in _SCHEMES)}"
                )
            self._address = f"{scheme.lower()}://{remainder}"

    @contextlib.contextmanager
    def connect(self) -> Iterator[tuple[float, Iterator[Any]]]:
        """Yield the nominal frame rate and the `av.VideoFrame`s, with None for each corrupt one.

        Any failure to connect or to read, and the end of the stream, raise RecordingError.
        """
        options = _DEVICE_OPTIONS if self._is_device else _NETWORK_OPTIONS
        try:
            with av.open(
                self._address,
                format="v4l2" if self._is_device else None,
                options=dict(options),
                timeout=(_OPEN_TIMEOUT_S, _READ_TIMEOUT_S),
            ) as container:
                stream = next(iter(container.streams.video), None)
                if stream is None:
                    raise RecordingError(f"{self.name}: it has no video stream")
                if container.format.name.endswith("_pipe") or (container.duration or 0) > 0:
                    raise RecordingError(
                        f"{self.name}: it is a file or a single image; expected a live stream"
                    )
                yield float(stream.guessed_rate or 0), self._decode_frames(container, stream)
        except av.error.FFmpegError as error:
            raise self._convert_error(error) from None  # The original quotes the URL.
        except ImageError as error:
            raise RecordingError(f"{self.name}: {error}") from None

    def _decode_frames(self, container: Any, stream: Any) -> Iterator[Any]:
        stream.codec_context.thread_count = 1  # Each further thread delays frames by one.
        waiting_since = window_started_at = time.monotonic()
        window_wait_s = 0.0
        for packet in container.demux(stream):
            # FFmpeg treats a timeout as the end, and then returns the stale frame that it holds.
            now = time.monotonic()
            if now - waiting_since >= _READ_TIMEOUT_S:
                raise RecordingError(f"{self.name}: {_TIMEOUT_MESSAGE}")
            window_wait_s += now - waiting_since
            if now - window_started_at > _BACKLOG_WINDOW_S:
                if window_wait_s < _MIN_WAIT_FRACTION * _BACKLOG_WINDOW_S:
                    raise RecordingError(f"{self.name}: {_BACKLOG_MESSAGE}")
                window_started_at, window_wait_s = now, 0.0
            try:
                frames = packet.decode()
            except av.error.FFmpegError:
                frames = []
                yield None
            for frame in frames:
                check_image_size(frame.width, frame.height)
                yield None if frame.is_corrupt or packet.is_corrupt else frame
            waiting_since = time.monotonic()
        raise RecordingError(f"{self.name}: the stream has ended")

    def _convert_error(self, error: Any) -> RecordingError:
        if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
            return LoginError(f"{self.name}: the camera refuses the user name or password")
        cause = error.strerror
        if isinstance(error, av.error.ExitError | TimeoutError):
            cause = _TIMEOUT_MESSAGE
        elif isinstance(error, av.error.HTTPNotFoundError):
            cause = "the camera has no stream at this path; see its manual"
        elif self._is_device and error.errno in (errno.EBUSY, errno.EACCES):
            cause += "; another program may be using it, or you may need to join the group `video`"
        return RecordingError(f"{self.name}: {cause}")
