"""Video files, image sequences, bags and live cameras, as streams of frames."""

from __future__ import annotations

import os
from pathlib import Path

from actrec_ros.data import Sensor
from actrec_ros.errors import RecordingError
from actrec_ros.recordings.base import Recording, WrongSensorError
from actrec_ros.recordings.image_sequence import ImageSequence, is_image
from actrec_ros.settings.urls import is_url, redact_url

__all__ = ["Recording", "WrongSensorError", "is_recording", "open_recording"]

BAG_SUFFIXES = (".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv",
    ".flv", ".ogv", ".3gp", ".h264", ".mjpeg", ".gif",
)  # fmt: skip
_MIN_FPS, _MAX_FPS = 0.1, 1000


def open_recording(
    path: str | os.PathLike[str],
    *,
    fps: float | None = None,
    topic: str | None = None,
    sensor: Sensor | None = None,
) -> Recording:
    """Open a video file, a directory of numbered images, a bag, or a live camera.

    A live camera is a URL, a device or its number. `fps` is the rate of frames that have no
    timestamps. `topic` selects among a bag's cameras, and so does `sensor` where the bag has only
    one of that type.
    """
    if fps is not None and not _MIN_FPS <= fps <= _MAX_FPS:
        raise RecordingError(f"--fps is {fps:g}; expected {_MIN_FPS} to {_MAX_FPS}")
    try:
        recording = _open_source(os.fspath(path), fps, topic, sensor)
    except OSError as error:
        raise RecordingError(f"{error.filename or path}: {error.strerror or error}") from error
    if sensor not in (None, recording.sensor):
        raise WrongSensorError(
            f"{redact_url(os.fspath(path))}: {recording.topic or 'it'} holds "
            f"{recording.sensor.value} images, but {Sensor(sensor).value} is required"
        )
    return recording


def is_recording(path: Path) -> bool:
    """Decide from file names alone whether a dataset entry is a recording."""
    if path.name.startswith("."):
        return False
    if path.is_dir():
        return _is_bag(path) or any(map(is_image, path.iterdir()))
    return path.name.lower().endswith(VIDEO_SUFFIXES + BAG_SUFFIXES)


def _is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(file.name.endswith(BAG_SUFFIXES[2:]) for file in path.iterdir())
    return path.name.lower().endswith(BAG_SUFFIXES)


def _open_source(
    source: str, fps: float | None, topic: str | None, sensor: Sensor | None
) -> Recording:
    path = Path(source).expanduser()
    if is_url(source) or path.is_char_device() or (source.isdecimal() and not path.exists()):
        from actrec_ros.recordings.live import LiveCamera

        return LiveCamera(source)
    if path.name == "metadata.yaml":
        path = path.parent
    path.stat()
    if _is_bag(path):
        from actrec_ros.recordings.bag import Bag

        return Bag(path, topic, sensor)
    if path.is_dir():
        return ImageSequence(path, fps)
    if is_image(path):
        raise RecordingError(
            f"{path}: this is a single image; expected a directory of numbered images"
        )
    from actrec_ros.recordings.video import Video

    return Video(path, fps)
