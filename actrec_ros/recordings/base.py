"""The interface that every recording type implements."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from actrec_ros.data import Frame, Sensor
from actrec_ros.errors import ImageError, RecordingError

logger = logging.getLogger(__name__)

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")
DEFAULT_FPS = 30.0
_MAX_LOGGED_DROPS = 3
_MAX_PROBED_FRAMES = 100
_DECODER_THREAD_COUNT = 2


class WrongSensorError(RecordingError):
    """The recording is valid, but holds color where depth is required, or the reverse."""


class Recording(ABC):
    """The frames of one camera, read lazily. It can be iterated more than once."""

    sensor: Sensor
    fps: float  # The mean frame rate; each frame carries its own stamp.
    frame_count: int | None = None
    topic = ""
    frame_id = "camera"
    is_live = False  # Frames arrive in real time, and cannot be read again.
    dropped_count = 0  # Images that could not be decoded in the latest pass.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        """For messages and `ActivityState.source`. A live camera's is its URL without secrets."""

    @abstractmethod
    def _read_frames(self) -> Iterator[Frame | ImageError]:
        """Yield each frame, or the error that prevented decoding it."""

    def __iter__(self) -> Iterator[Frame]:
        self.dropped_count = 0
        for item in self._read_frames():
            if isinstance(item, Frame) and item.sensor == self.sensor:
                yield replace(item, is_replay=not self.is_live)
                continue
            self.dropped_count += 1
            if self.dropped_count <= _MAX_LOGGED_DROPS:
                cause = item if isinstance(item, ImageError) else f"it is not {self.sensor.value}"
                logger.warning("%s: dropped an image: %s", self.path, cause)
        if self.dropped_count > _MAX_LOGGED_DROPS:
            logger.warning("%s: dropped %d images in total", self.path, self.dropped_count)

    def poll_frames(self) -> Iterator[Frame | None]:
        """Like iterating, but a live camera yields None instead of blocking during an outage."""
        return iter(self)

    def _read_first_frame(self) -> Frame:
        """Raise RecordingError if none of the first images can be decoded."""
        cause = "it holds no images"
        for _, item in zip(range(_MAX_PROBED_FRAMES), self._read_frames(), strict=False):
            if isinstance(item, Frame):
                return item
            cause = str(item)
        raise RecordingError(f"{self.path}: {cause}")


def prefetch_map(decode: Callable[[_Input], _Output], items: Iterable[_Input]) -> Iterator[_Output]:
    """`map` with read-ahead on threads: decoding a PNG or JPEG costs more than all the stages."""
    with ThreadPoolExecutor(_DECODER_THREAD_COUNT) as pool:
        pending: deque[Future[_Output]] = deque()
        for item in items:
            pending.append(pool.submit(decode, item))
            if len(pending) > _DECODER_THREAD_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
