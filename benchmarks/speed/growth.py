"""How the chained stages' cost grows with resolution and people, and what an empty room costs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from actrec_ros.data import Array
from actrec_ros.pipeline import Pipeline
from actrec_ros.recordings import open_recording
from benchmarks.speed.footage import HD, VGA, crop_and_resize, measure_cpu_ms

# Each recording starts with an empty room, which one person then enters.
ROOMS = {"colour": "intel/one-by-one-person-detection.mp4", "depth": "adhikari/depth"}
EMPTY, OCCUPIED = slice(10, 50), slice(70, 150)
SIZES = ((320, 240), VGA, HD, (1920, 1080))
_TILE_COUNT = 6


def load_room(data_directory: Path, sensor: str) -> list[Array]:
    frames = itertools.islice(open_recording(data_directory / ROOMS[sensor]), OCCUPIED.stop)
    return [frame.image for frame in frames]


def tile_people(images: Sequence[Array], people: int) -> Iterator[Array]:
    """Tile six copies of the room in one image; `people` of them are occupied."""
    for index, image in enumerate(images):
        tiles = [image] * people + [images[index % EMPTY.stop]] * (_TILE_COUNT - people)
        tiles = [crop_and_resize(tile, (VGA[0] // 3, VGA[1] // 2)) for tile in tiles]
        yield crop_and_resize(np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])]), VGA)


def measure_pipeline(images: Iterable[Array]) -> tuple[float, float, float]:
    """Return ms per frame when empty and when occupied, and the mean occupied track count."""
    pipeline = Pipeline()
    costs, tracks = measure_cpu_ms(lambda frame: len(pipeline.process(frame).scene.people), images)
    return costs[EMPTY].mean(), costs[OCCUPIED].mean(), float(np.mean(tracks[OCCUPIED]))


def report_growth(data_directory: Path, round_count: int) -> None:
    print("Stages chained directly: CPU ms a frame")
    for sensor in ROOMS:
        images = load_room(data_directory, sensor)
        runs = [
            [measure_pipeline(crop_and_resize(i, size) for i in images) for size in SIZES]
            for _ in range(round_count)
        ]
        for size, (empty, occupied, _) in zip(SIZES, np.median(runs, axis=0), strict=True):
            print(f"  {sensor} {size[0]}×{size[1]}: {occupied:.2f} occupied, {empty:.2f} empty")
    images, counts = load_room(data_directory, "colour"), range(1, _TILE_COUNT + 1)
    runs = [
        [measure_pipeline(tile_people(images, people)) for people in counts]
        for _ in range(round_count)
    ]
    for people, (_, occupied, tracks) in zip(counts, np.median(runs, axis=0), strict=True):
        print(f"  colour, {people} in view: {occupied:.2f}, with {tracks:.1f} tracks")
