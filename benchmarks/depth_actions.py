"""MSRAction3D and UTD-MHAD as frames, or exported in the directory layout of `actrec train`.

python -m benchmarks.depth_actions msr|utd DIRECTORY
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.io import loadmat

from actrec_ros.data import Array, Frame
from actrec_ros.training.dataset import Clip
from actrec_ros.training.examples import Example, ExampleExtractor
from benchmarks.data import get_data_directory

MSR_FPS, UTD_FPS = 15, 30


class ActionTrial(NamedTuple):
    """One subject doing one action once."""

    path: Path
    key: str
    fps: float

    @property
    def clip(self) -> Clip:
        action, subject = map(int, re.findall(r"\d+", self.path.name)[:2])
        return Clip(self.path.stem, f"action{action:02}", str(subject))

    @property
    def repeat_index(self) -> int:
        return int(re.findall(r"\d+", self.path.name)[2])

    @property
    def is_training(self) -> bool:
        """MSRAction3D's protocol: the odd subjects train."""
        return int(self.clip.person) % 2 == 1

    def read_images(self) -> Array:
        return np.moveaxis(loadmat(self.path)[self.key], 2, 0).astype(np.uint16, order="C")

    def read_frames(self) -> Iterator[Frame]:
        return add_timestamps(self.read_images(), self.fps)


def list_msr_trials(data_directory: Path) -> list[ActionTrial]:
    return [
        ActionTrial(path, "depth", MSR_FPS)
        for path in sorted(data_directory.glob("msr_action3d/*.mat"))
    ]


def split_msr_trials(
    data_directory: Path, repeats: int
) -> tuple[list[ActionTrial], list[ActionTrial]]:
    """Return the training trials, and the first `repeats` trials of each test subject's action."""
    trials = list_msr_trials(data_directory)
    tests = [trial for trial in trials if not trial.is_training and trial.repeat_index <= repeats]
    return [trial for trial in trials if trial.is_training], tests


def parse_repeats(description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--takes", type=int, choices=(1, 2, 3), default=3, help="test trials for each action"
    )
    return parser.parse_args().takes


def list_utd_trials(data_directory: Path) -> list[ActionTrial]:
    return [
        ActionTrial(path, "d_depth", UTD_FPS)
        for path in sorted(data_directory.glob("utd_mhad/*.mat"))
    ]


def add_timestamps(images: Iterable[Array], fps: float) -> Iterator[Frame]:
    return (Frame(image, round(index * 1e9 / fps)) for index, image in enumerate(images))


def extract_examples(trials: Sequence[ActionTrial], features: Any) -> list[Example]:
    """Extract features with the stages that `actrec train` uses."""
    extractor = ExampleExtractor(features, features.rate_hz)
    return [extractor.extract_clips(trial.read_frames(), [trial.clip])[0] for trial in trials]


def export_trial(trial: ActionTrial, root: Path) -> None:
    directory = root / trial.clip.label / trial.clip.recording
    directory.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(trial.read_images()):
        cv2.imwrite(str(directory / f"{index:04}.png"), image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("msr", "utd"))
    parser.add_argument(
        "output_directory", type=Path, help="for msr with subdirectories `train` and `test`"
    )
    args = parser.parse_args()
    for trial in (list_msr_trials if args.name == "msr" else list_utd_trials)(get_data_directory()):
        split = "" if args.name == "utd" else "train" if trial.is_training else "test"
        export_trial(trial, args.output_directory / split)


if __name__ == "__main__":
    main()
