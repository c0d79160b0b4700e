"""UR Fall's depth clips and Adhikari's frames in millimetres, or exported as 16-bit PNGs.

python -m benchmarks.depth_clips DIRECTORY
"""

from __future__ import annotations

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.recordings import open_recording
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import add_timestamps
from benchmarks.fall_clips import UR_FPS, FallClip, list_ur_fall_clips

ADHIKARI_FPS = 10
_ADHIKARI_CLASSES = ("upright", "sitting", "lying", "bending", "crawling", "empty")


def list_depth_clips(data_directory: Path) -> list[FallClip]:
    """The clips that come with depth. They share their labels with the colour clips."""
    paths = {path.stem: path for path in data_directory.glob("urfall/depth/*.mp4")}
    return [
        clip._replace(path=paths[clip.name])
        for clip in list_ur_fall_clips(data_directory)
        if clip.name in paths
    ]


def read_depth_frames(clip: FallClip) -> Iterator[Frame]:
    return add_timestamps(_read_depth_images(clip), UR_FPS)


def _read_depth_images(clip: FallClip) -> Iterator[Array]:
    """Yield (h, w) uint16 millimeters, from the gray levels in the video's left half."""
    millimeters_per_level = (7000 if clip.start_s is None else 6000) / 255
    for frame in open_recording(clip.path):
        depth_half = frame.image[:, : frame.image.shape[1] // 2]
        yield np.rint(cv2.cvtColor(depth_half, cv2.COLOR_BGR2GRAY) * millimeters_per_level).astype(
            np.uint16
        )


def export_png_sequence(clip: FallClip, root: Path) -> Path:
    """Write a clip as a directory of numbered PNGs under `root`, and return the directory."""
    directory = root / clip.name
    directory.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(_read_depth_images(clip)):
        cv2.imwrite(str(directory / f"{index:04}.png"), image)
    return directory


def read_adhikari_frames(data_directory: Path) -> Iterator[tuple[Frame, str]]:
    """Yield each frame with its authors' class label."""
    with (data_directory / "adhikari/labels.csv").open() as file:
        labels = [_ADHIKARI_CLASSES[int(row["class"]) - 1] for row in csv.DictReader(file)]
    return zip(
        open_recording(data_directory / "adhikari/depth", fps=ADHIKARI_FPS), labels, strict=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output_directory", type=Path, help="receives one directory for each UR Fall clip"
    )
    args = parser.parse_args()
    for clip in list_depth_clips(get_data_directory()):
        print(export_png_sequence(clip, args.output_directory))


if __name__ == "__main__":
    main()
