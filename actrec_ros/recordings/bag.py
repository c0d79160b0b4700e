"""One camera of a ROS 2 or ROS 1 bag: which topic, which camera_info, and its frames."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from actrec_ros.data import Frame, Sensor
from actrec_ros.errors import ImageError, RecordingError
from actrec_ros.formatting import format_count
from actrec_ros.messages import to_nanoseconds
from actrec_ros.recordings.bag_files import BagFiles, Topic
from actrec_ros.recordings.base import DEFAULT_FPS, Recording, prefetch_map
from actrec_ros.recordings.decoding import (
    VIDEO_TOPIC_ERROR,
    decode_camera_info,
    decode_message,
    get_base_topic,
    is_output_topic,
)
from actrec_ros.recordings.recovery import Record

_CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
_COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
_MESSAGE_TYPES = ("sensor_msgs/msg/Image", _COMPRESSED_TYPE, _CAMERA_INFO_TYPE)
_VIDEO_TYPES = (
    "foxglove_msgs/msg/CompressedVideo",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "theora_image_transport/msg/Packet",
)
_MIN_FRAME_COUNT_RATIO = 0.9


class _Stream(NamedTuple):
    topic: str
    frame_count: int
    sensor: Sensor | None  # None if its first images cannot be decoded.
    frame_id: str
    description: str


class Bag(Recording):
    def __init__(self, path: Path, topic: str | None, sensor: Sensor | None) -> None:
        super().__init__(path)
        self._files = BagFiles(path)
        topics, duration_s = self._files.scan_topics(_MESSAGE_TYPES + _VIDEO_TYPES)
        names = sorted(name for name in topics if topics[name].type != _CAMERA_INFO_TYPE)
        streams = [self._probe_stream(name, topics[name]) for name in names]
        if topic:
            stream = self._select_by_topic(streams, topic)
        else:
            stream = self._select_by_sensor(streams, sensor)
        if topics[stream.topic].type in _VIDEO_TYPES:
            raise RecordingError(f"{path}: {stream.topic}: {stream.description}")
        self.topic, self.frame_count = stream.topic, stream.frame_count
        self.frame_id = stream.frame_id or self.frame_id
        self.fps = (duration_s and (stream.frame_count - 1) / duration_s) or DEFAULT_FPS
        self._is_compressed = topics[stream.topic].type == _COMPRESSED_TYPE
        self._camera_info = self._find_camera_info(topics, stream)
        self.sensor = stream.sensor or self._read_first_frame().sensor

    def _read_frames(self) -> Iterator[Frame | ImageError]:
        records = self._files.read_records(self.topic)
        return (prefetch_map if self._is_compressed else map)(self._decode_frame, records)

    def _decode_frame(self, record: Record) -> Frame | ImageError:
        try:
            message = self._files.deserialize_record(record)
            image = decode_message(message)
        except ImageError as error:
            return ImageError(f"{self.topic}: {error}")
        height, width = image.shape[:2]
        intrinsics = self._camera_info and decode_camera_info(self._camera_info, width, height)
        return Frame(image, to_nanoseconds(message.header.stamp), intrinsics, record.received_ns)

    def _probe_stream(self, name: str, topic: Topic) -> _Stream:
        cause, count = "damaged", topic.message_count
        if topic.type in _VIDEO_TYPES:
            return _Stream(name, count, None, "", f"{topic.type} {VIDEO_TOPIC_ERROR}")
        for record in topic.samples:
            try:
                message = self._files.deserialize_record(record)
                frame = Frame(decode_message(message), 0)
            except ImageError as error:
                cause = str(error)
                continue
            height, width = frame.image.shape[:2]
            description = f"{frame.sensor.value}, {width}×{height}, {format_count(count, 'frame')}"
            return _Stream(name, count, frame.sensor, message.header.frame_id, description)
        return _Stream(name, count, None, "", cause)

    def _select_by_topic(self, streams: list[_Stream], topic: str) -> _Stream:
        requested = topic.strip("/")
        exact = [stream for stream in streams if stream.topic.strip("/") == requested]
        matches = exact or [s for s in streams if _get_camera_name(s.topic) == requested]
        if not matches:
            raise self._create_selection_error(f"it has no images on {topic}", streams)
        return _select_transport(matches)

    def _select_by_sensor(self, streams: list[_Stream], sensor: Sensor | None) -> _Stream:
        # `ros2 bag record -a` also records our own image topics.
        inputs = [s for s in streams if not is_output_topic(s.topic)] or streams
        usable = [stream for stream in inputs if stream.sensor] or inputs
        matching = [s for s in usable if sensor is None or s.sensor in (sensor, None)]
        if not matching:
            sensor_name = f"{Sensor(sensor).value} " if sensor else ""
            raise self._create_selection_error(f"it has no {sensor_name}images", streams)
        if len({_get_camera_name(stream.topic) for stream in matching}) > 1:
            raise self._create_selection_error("it has several cameras", matching)
        return _select_transport(matching)

    def _create_selection_error(self, problem: str, streams: list[_Stream]) -> RecordingError:
        listing = "".join(f"\n  {stream.topic} ({stream.description})" for stream in streams)
        remedy = f"; choose one with --topic:{listing}" if streams else ""
        return RecordingError(f"{self.path}: {problem}{remedy}")

    def _find_camera_info(self, topics: dict[str, Topic], stream: _Stream) -> Any:
        """Return the CameraInfo that is the image topic's sibling, else one with its frame_id."""
        infos = {}
        for name, topic in topics.items():
            if topic.type == _CAMERA_INFO_TYPE and topic.samples:
                with contextlib.suppress(ImageError):
                    infos[name.strip("/")] = self._files.deserialize_record(topic.samples[0])
        camera = _get_camera_name(stream.topic)
        sibling = re.sub(r"[^/]*$", "camera_info", camera, count=1)
        realsense_name = re.sub(r"image/data$", "info/camera_info", camera)
        same_frame = [
            name for name, info in infos.items() if info.header.frame_id == stream.frame_id != ""
        ]
        return next((infos[n] for n in (sibling, realsense_name, *same_frame) if n in infos), None)


def _get_camera_name(topic: str) -> str:
    return get_base_topic(topic.strip("/"))


def _select_transport(streams: list[_Stream]) -> _Stream:
    """Prefer a camera's raw transport, unless the recorder dropped many more of its frames."""
    min_count = _MIN_FRAME_COUNT_RATIO * max(stream.frame_count for stream in streams)
    return min(streams, key=lambda stream: (stream.frame_count < min_count, len(stream.topic)))
