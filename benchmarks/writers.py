"""Writes images to a video, an image sequence or a bag, as inputs for benchmarks."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from actrec_ros.data import Array
from actrec_ros.recordings.video_writer import VideoWriter

FPS = 30


def write_video(path: Path, images: Sequence[Array], fps: float = FPS) -> Path:
    writer = VideoWriter(path.with_suffix(".mp4"), fps)
    for index, image in enumerate(images):
        writer.write(image, index / fps)
    writer.close()
    return path.with_suffix(".mp4")


def write_image_sequence(path: Path, images: Sequence[Array], suffix: str) -> Path:
    path.mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(path / f"{index}{suffix}"), image)
    return path


def write_bag(
    path: Path, images: Sequence[Array], storage: str, suffix: str = "", fps: float = FPS
) -> Path:
    """Write raw images, or compressed ones in the format of `suffix`."""
    store = get_typestore(Stores.ROS2_JAZZY)
    message_type = f"sensor_msgs/msg/{'Compressed' if suffix else ''}Image"
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage]) as writer:
        connection = writer.add_connection("/image", message_type, typestore=store)
        for index, image in enumerate(images):
            time_ns = int(index * 10**9 // fps)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
            header = store.types["std_msgs/msg/Header"](stamp, "camera")
            if suffix:
                message = store.types[message_type](
                    header, suffix[1:], cv2.imencode(suffix, image)[1]
                )
            else:
                encoding = "bgr8" if image.ndim == 3 else "16UC1"
                layout: tuple[Any, ...] = *image.shape[:2], encoding, 0, image[0].nbytes
                message = store.types[message_type](header, *layout, image.view(np.uint8).ravel())
            writer.write(connection, time_ns, store.serialize_cdr(message, message_type))
    return path
