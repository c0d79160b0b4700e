"""Video files, through PyAV: OpenCV's reader loses timestamps and aborts on some AVI files."""

from __future__ import annotations

import contextlib
import logging
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av
import cv2
import numpy as np

from actrec_ros.data import Array, Frame, check_image_size
from actrec_ros.errors import ImageError, RecordingError
from actrec_ros.recordings.base import DEFAULT_FPS, Recording

logger = logging.getLogger(__name__)

_RAW_FORMATS = ("h264", "hevc", "m4v", "mjpeg", "mpjpeg", "jpeg_pipe")  # Without timestamps.
_FFMPEG_DEFAULT_FPS = 25.0
_MAX_MISSING_FRAMES = 4
_ROTATIONS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class Video(Recording):
    def __init__(self, path: Path, fps: float | None = None) -> None:
        """`fps` applies only to a stream without timestamps, such as raw H.264."""
        super().__init__(path)
        with self._open_container() as (container, stream):
            self.fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
            self._has_timestamps = container.format.name not in _RAW_FORMATS
            if not self._has_timestamps:
                self.fps = fps or self._read_header_fps(stream)
            duration_s = (container.duration or 0) / av.time_base
            self.frame_count = stream.frames or round(duration_s * self.fps) or None
        with path.open("rb") as file:
            self._rotation = _read_mp4_rotation(file, path.stat().st_size)
        self.sensor = self._read_first_frame().sensor

    def _read_header_fps(self, stream: Any) -> float:
        fps = float(stream.codec_context.framerate or stream.average_rate or _FFMPEG_DEFAULT_FPS)
        if fps == _FFMPEG_DEFAULT_FPS:
            logger.warning(
                "%s has no timestamps: assuming %g frames a second; set --fps to change it",
                self.path, fps,
            )  # fmt: skip
        return fps

    @contextlib.contextmanager
    def _open_container(self) -> Iterator[tuple[Any, Any]]:
        try:
            # An absolute path, since FFmpeg would take the start of "12:30.mp4" for a protocol.
            container = av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"})
        except av.error.FFmpegError as error:
            raise RecordingError(
                f"{self.path}: not a video, or truncated before its index was written "
                f"({error.strerror})"
            ) from error
        with container:
            stream = next(iter(container.streams.video), None)
            # FFmpeg's tty format renders text files as video.
            if stream is None or container.format.name == "tty":
                raise RecordingError(f"{self.path}: not a video, an image sequence or a bag")
            codec = stream.codec_context
            try:
                check_image_size(codec.width, codec.height)
            except ImageError as error:
                raise RecordingError(f"{self.path}: {error}") from error
            # Decoding HD costs more than all the stages, so it runs on a second thread.
            codec.thread_type = "AUTO"
            codec.thread_count = 2 if codec.width * codec.height > 640 * 480 else 1
            yield container, stream

    def _read_frames(self) -> Iterator[Frame | ImageError]:
        with self._open_container() as (container, stream):
            converter = av.video.reformatter.VideoReformatter()
            origin_s = None
            time_s, decoded_count = -1 / self.fps, 0
            for decoded in self._decode_packets(container, stream):
                if isinstance(decoded, ImageError):
                    yield decoded
                    continue
                if decoded.time is None or not self._has_timestamps:
                    time_s += 1 / self.fps
                else:
                    origin_s = decoded.time if origin_s is None else origin_s
                    time_s = decoded.time - origin_s
                decoded_count += 1
                stamp_ns = round(time_s * 1e9)
                image = _convert_to_array(decoded, converter)
                rotate_code = _ROTATIONS.get(getattr(decoded, "rotation", self._rotation) % 360)
                image = image if rotate_code is None else cv2.rotate(image, rotate_code)
                yield Frame(image, stamp_ns, arrival_ns=stamp_ns)
            self._warn_if_truncated(container, stream, time_s, decoded_count)

    def _warn_if_truncated(self, container: Any, stream: Any, read_s: float, count: int) -> None:
        """FFmpeg reports the end of a truncated file like any other end."""
        # FFmpeg scales an AVI's duration to the file's size, but keeps its count of ticks.
        tick_count = stream.frames if container.format.name == "avi" else stream.duration
        duration_s = float((tick_count or 0) * stream.time_base)
        if "matroska" in container.format.name:
            if container.duration is None:
                logger.warning("%s was not finalized, and may be truncated", self.path)
            elif tag := stream.metadata.get("DURATION"):  # The container's includes the audio.
                hours, minutes, seconds = map(float, tag.split(":"))
                duration_s = 3600 * hours + 60 * minutes + seconds
            else:
                duration_s = container.duration / av.time_base
            duration_s -= float((stream.start_time or 0) * stream.time_base)
        if duration_s - read_s > _MAX_MISSING_FRAMES * max(1 / self.fps, read_s / max(count, 1)):
            logger.warning(
                "%s is truncated: it ends after %.1f s of %.1f s", self.path, read_s, duration_s
            )

    def _decode_packets(self, container: Any, stream: Any) -> Iterator[Any]:
        try:
            for packet in container.demux(stream):
                try:
                    yield from packet.decode()
                except av.error.FFmpegError as error:
                    yield ImageError(f"a packet of {packet.size} bytes: {error.strerror}")
        except av.error.FFmpegError as error:
            logger.warning("%s: the rest cannot be read: %s", self.path, error.strerror)


def _convert_to_array(decoded: Any, converter: Any) -> Array:
    pixel_format = "gray16le" if decoded.format.name.startswith("gray16") else "bgr24"
    return np.ascontiguousarray(converter.reformat(decoded, format=pixel_format).to_ndarray())


def _read_mp4_rotation(file: BinaryIO, end: int) -> int:
    """Read counterclockwise degrees from the track headers; apt's PyAV does not report them."""
    while (start := file.tell()) + 16 <= end:
        size, box_type, long_size = struct.unpack(">I4sQ", file.read(16))
        size = long_size if size == 1 else size
        if size < 8:
            break
        file.seek(start + 8)
        if box_type in (b"moov", b"trak") and (
            rotation := _read_mp4_rotation(file, min(start + size, end))
        ):
            return rotation
        if box_type == b"tkhd" and 52 <= size <= end - start:
            file.seek(start + size - 44)
            cos, sin = struct.unpack(">ii", file.read(8))
            return round(math.degrees(math.atan2(-sin, cos)))
        file.seek(min(start + size, end))
    return 0
