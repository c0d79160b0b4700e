"""Renders the training examples in shards, optionally cached so that fitting can be repeated."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from actrec_ros.data import Sensor
from actrec_ros.workers import WorkerPool
from simulation.learning.examples import (
    Example,
    generate_examples,
    generate_multi_activity_examples,
)
from simulation.source_digest import compute_source_digest

_SCENES_PER_SHARD, _MULTI_ACTIVITY_SCENES_PER_SHARD = 50, 10


def render_dataset(
    sensor: Sensor,
    seeds: range,
    workers: WorkerPool,
    cache_directory: Path | None = None,
    multi_activity: bool = False,
) -> list[Example]:
    """Return the tracks of one scene for each of `seeds`.

    Shards are cached in a subdirectory of `cache_directory` named by a digest of the code that
    this module imports: the simulator, segmentation, features and settings, but not the fitting.
    """
    if cache_directory:
        cache_directory /= compute_source_digest(__name__)
        cache_directory.mkdir(parents=True, exist_ok=True)
    shard_size = _MULTI_ACTIVITY_SCENES_PER_SHARD if multi_activity else _SCENES_PER_SHARD
    shard_seeds = [seeds[start : start + shard_size] for start in range(0, len(seeds), shard_size)]
    task = partial(_render_shard, sensor, cache_directory, multi_activity)
    shards = workers.map(task, shard_seeds, f"Rendering {sensor.value} scenes")
    return [track for shard in shards for track in shard]


def _render_shard(
    sensor: Sensor, cache_directory: Path | None, multi_activity: bool, seeds: range
) -> list[Example]:
    generate = generate_multi_activity_examples if multi_activity else generate_examples
    name = f"{'multi' if multi_activity else 'single'}-{sensor.value}-{seeds.start}-{seeds.stop}"
    path = cache_directory and cache_directory / f"{name}.npz"
    if path and path.exists():
        return _load_shard(path)
    tracks = [track for seed in seeds for track in generate(seed, sensor)]
    if path and tracks:
        _save_shard(path, tracks)
    return tracks


def _load_shard(path: Path) -> list[Example]:
    with np.load(path) as stored:
        boundaries = stored["ends"][:-1]
        features, labels = (np.split(stored[key], boundaries) for key in ("features", "labels"))
        return list(map(Example, features, labels, stored["is_overhead"].tolist()))


def _save_shard(path: Path, tracks: list[Example]) -> None:
    """Write atomically, so that an interrupted build leaves no truncated shard."""
    temporary_path = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(
        temporary_path,
        features=np.vstack([track.features for track in tracks]),
        labels=np.vstack([track.labels for track in tracks]),
        ends=np.cumsum([len(track.features) for track in tracks]),
        is_overhead=[track.is_overhead for track in tracks],
    )
    temporary_path.replace(path)
