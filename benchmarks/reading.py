"""CPU time to read each recording format.

python -m benchmarks.reading

The frames are real: a 720p clip of GMDCSA-24 and raw Kinect depth of UR Fall, from ACTREC_DATA.
"""

from __future__ import annotations

import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2

from actrec_ros.data import Array
from actrec_ros.recordings import open_recording
from benchmarks.data import get_data_directory
from benchmarks.writers import FPS, write_bag, write_image_sequence, write_video

SIZES = ((320, 240), (640, 480), (1280, 720), (1920, 1080))
FRAME_COUNT = 60
REPEAT_COUNT = 3


WRITERS: dict[str, Callable[[Path, Sequence[Array]], Path]] = {
    "H.264 video": write_video,
    "JPEG directory": partial(write_image_sequence, suffix=".jpg"),
    "PNG directory": partial(write_image_sequence, suffix=".png"),
    "MCAP, raw": partial(write_bag, storage="MCAP"),
    "SQLite, raw": partial(write_bag, storage="SQLITE3"),
    "MCAP, JPEG": partial(write_bag, storage="MCAP", suffix=".jpg"),
    "Depth, PNG directory": partial(write_image_sequence, suffix=".png"),
    "Depth, MCAP, raw": partial(write_bag, storage="MCAP"),
}


def measure_reading_ms(path: Path) -> float:
    """CPU time a frame over all threads, opening included; the minimum of several passes."""
    costs = []
    for _ in range(REPEAT_COUNT):
        start = time.process_time()
        count = sum(1 for _ in open_recording(path, fps=FPS))
        costs.append((time.process_time() - start) / count)
    return 1000 * min(costs)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    data_directory = get_data_directory()
    hd_clip = data_directory / "gmdcsa24/Subject 1/ADL/10.mp4"
    color = [frame.image for frame in itertools.islice(open_recording(hd_clip), FRAME_COUNT)]
    depth = [
        frame.image // 11 for frame in open_recording(data_directory / "urfall/depth16", fps=FPS)
    ] * 3

    print_row("Reading, ms of CPU a frame", *(f"{width}×{height}" for width, height in SIZES))
    print_row(*["---"] * (1 + len(SIZES)))
    for name, write in WRITERS.items():
        source, method = (depth, cv2.INTER_NEAREST) if "Depth" in name else (color, cv2.INTER_AREA)
        costs = []
        for size in SIZES:
            images = [cv2.resize(image, size, interpolation=method) for image in source]
            with tempfile.TemporaryDirectory() as directory:
                costs.append(f"{measure_reading_ms(write(Path(directory, 'clip'), images)):.2f}")
        print_row(name, *costs)

    print(
        f"\nThe 720p clip as its authors encoded it: {measure_reading_ms(hd_clip):.2f} ms a frame"
    )


if __name__ == "__main__":
    main()
