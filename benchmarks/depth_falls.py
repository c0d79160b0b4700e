"""Falls on UR Fall's depth clips and postures on Adhikari's frames, with default settings.

python -m benchmarks.depth_falls [--altered]
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.data import NO_TRACK_ID, Frame
from actrec_ros.pipeline import Pipeline
from benchmarks.data import get_data_directory
from benchmarks.depth_clips import list_depth_clips, read_adhikari_frames, read_depth_frames
from benchmarks.fall_clips import PERTURBATIONS
from benchmarks.falls import print_results, replay_pipeline

CLASSES = ("upright", "sitting", "lying", "bending", "empty")


def drop_random_pixels(frames: Iterable[Frame]) -> Iterator[Frame]:
    rng = np.random.default_rng(0)
    for frame in frames:
        yield replace(frame, image=frame.image * (rng.random(frame.image.shape) > 0.2))


def _create_resizer(factor: float) -> Callable[[Iterable[Frame]], Iterable[Frame]]:
    return lambda frames: (
        replace(f, image=cv2.resize(f.image, None, None, factor, factor, cv2.INTER_NEAREST))
        for f in frames
    )


DEPTH_PERTURBATIONS = {
    **{
        name: PERTURBATIONS[name]
        for name in ("as recorded", "mirrored", "15 fps", "10 fps", "5 fps")
    },
    "half the size": _create_resizer(0.5),
    "twice the size": _create_resizer(2),
    "a fifth of pixels lost": drop_random_pixels,
}


def count_postures(data_directory: Path) -> Counter[tuple[str, str]]:
    """Count (true class, predicted posture of the largest person) pairs, except crawling."""
    pipeline, counts = Pipeline(), Counter[tuple[str, str]]()
    for frame, label in read_adhikari_frames(data_directory):
        states = pipeline.process(frame).states
        people = [s for s in states if s.track.id != NO_TRACK_ID and not s.track.ended]
        largest = max(people, key=lambda s: s.track.box.area, default=None)
        if label in CLASSES:
            counts[label, largest.posture if largest else "empty"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--altered", action="store_true", help="also mirrored, slower, smaller...")
    args = parser.parse_args()
    data_directory = get_data_directory()
    clips = list_depth_clips(data_directory)
    for name, perturb in list(DEPTH_PERTURBATIONS.items())[: None if args.altered else 1]:
        print_results(name, {c: replay_pipeline(perturb(read_depth_frames(c))) for c in clips})

    counts = count_postures(data_directory)
    correct_count = sum(counts[label, label] for label in CLASSES)
    accuracy = correct_count / counts.total()
    print(f"Adhikari: {correct_count} of {counts.total()} frames correct, {accuracy:.1%}")
    print(f"{'predicted':>12}", *(f"{label:>8}" for label in CLASSES))
    for label in CLASSES:
        print(f"{label:>12}", *(f"{counts[label, predicted]:8}" for predicted in CLASSES))


if __name__ == "__main__":
    main()
