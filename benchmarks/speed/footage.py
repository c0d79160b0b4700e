"""Real frames for the speed benchmarks, and the CPU time that each takes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.recordings import open_recording
from benchmarks.fall_clips import limit_frame_rate

T = TypeVar("T")
FPS = 15
VGA, HD = (640, 480), (1280, 720)


def crop_and_resize(image: Array, size: tuple[int, int]) -> Array:
    """Center-crop to the aspect ratio of `size`, then resize, so bodies are not distorted."""
    rows, columns = image.shape[:2]
    scale = min(columns / size[0], rows / size[1])
    left, top = round((columns - scale * size[0]) / 2), round((rows - scale * size[1]) / 2)
    interpolation = cv2.INTER_NEAREST if image.dtype == np.uint16 else cv2.INTER_LINEAR
    return cv2.resize(
        image[top : rows - top, left : columns - left], size, interpolation=interpolation
    )


def load_images(path: Path, size: tuple[int, int] = VGA, fps: int = FPS) -> list[Array]:
    return [
        crop_and_resize(frame.image, size) for frame in limit_frame_rate(open_recording(path), fps)
    ]


def measure_cpu_ms(process: Callable[[Frame], T], images: Iterable[Array]) -> tuple[Array, list[T]]:
    """Process `images` stamped at 15 Hz; return each one's CPU ms over all threads, and results."""
    costs, results = [], []
    for index, image in enumerate(images):
        frame = Frame(image, round(index * 1e9 / FPS))
        started_at = time.process_time()
        results.append(process(frame))
        costs.append(1000 * (time.process_time() - started_at))
    return np.array(costs), results
