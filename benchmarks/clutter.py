"""The effect of surround suppression on MSRAction3D clips composited into a cluttered room.

python -m benchmarks.clutter [--takes N]

Whole frames are used, with no segmentation. Each model learns from the training subjects in the
still room. The last two rows use the default path: people are found first, and the model learns
from the clean clips. `--takes` also limits what the whole-frame models learn from.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.features.stip import InterestPoints, layout
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.examples import Example, ExampleExtractor
from benchmarks.action_accuracy import classify_test_clips
from benchmarks.cluttered_room import ClutteredRoom
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import (
    MSR_FPS,
    ActionTrial,
    add_timestamps,
    extract_examples,
    parse_repeats,
    split_msr_trials,
)

_ROOMS = ("still", "moving")
_MAX_SHIFT_PX = 25
_DILATION_KERNEL = np.ones((7, 7), np.uint8)
_EMPTY_MASK = np.zeros((240, 320), bool)
_BACKGROUND_FRAME_COUNT = 5
"""Frames of the empty room that initialize the background model."""


def extract_room_examples(
    data_directory: Path,
    trials: Sequence[ActionTrial],
    moving: bool,
    suppression: bool,
    whole_frame: bool,
) -> tuple[list[Example], Array]:
    """Return the examples, and for each interest point whether it lies on the person."""
    features = InterestPoints(suppression=suppression)
    extractor = ExampleExtractor(features, features.rate_hz, whole_frame=whole_frame)
    room, rng = ClutteredRoom(data_directory, moving), np.random.default_rng(0)
    examples, on_person = [], []
    for trial in trials:
        shift = int(rng.integers(-_MAX_SHIFT_PX, _MAX_SHIFT_PX + 1))
        composites = [
            (room.render_background(), _EMPTY_MASK)
            for _ in range(0 if whole_frame else _BACKGROUND_FRAME_COUNT)
        ]
        composites += room.composite_trial(trial, shift)
        images, masks = zip(*composites, strict=True)
        (example,) = extractor.extract_clips(add_timestamps(images, MSR_FPS), [trial.clip])
        examples.append(example)
        for points, time in zip(example.steps, example.times, strict=True):
            on_person.append(_find_points_on_person(points, masks[: round(time * MSR_FPS) + 1]))
    return examples, np.concatenate(on_person)


def _find_points_on_person(points: Array, masks: Sequence[Array]) -> Array:
    """Test for a distance of at most 3 pixels from the masks of a point's three source frames."""
    dilated_mask = cv2.dilate(np.any(masks[-3:], axis=0).astype(np.uint8), _DILATION_KERNEL)
    x, y = (
        np.clip(points[:, [layout.X, layout.Y]], 0, np.array(dilated_mask.shape[::-1]) - 1)
        .astype(int)
        .T
    )
    return dilated_mask[y, x]


def main() -> None:
    data_directory = get_data_directory()
    repeats = parse_repeats(__doc__)
    training_trials, tests = split_msr_trials(data_directory, repeats)
    training_subset = [trial for trial in training_trials if trial.repeat_index <= repeats]
    print("| Input | Suppression | Room | Points a step | On the person | Fisher | GMMs |")
    print("|---|---|---|---|---|---|---|")
    for whole_frame, suppression in ((True, False), (True, True), (False, True)):
        if whole_frame:
            training, _ = extract_room_examples(
                data_directory, training_subset, False, suppression, whole_frame
            )
        else:
            training = extract_examples(training_trials, InterestPoints())
        rooms = [
            extract_room_examples(data_directory, tests, moving, suppression, whole_frame)
            for moving in (False, True)
        ]
        test_examples = [example for examples, _ in rooms for example in examples]
        is_correct = [
            classify_test_clips(TrainingConfig("stip", classifier), training, test_examples)
            for classifier in ("fisher", "gmm")
        ]
        accuracies = np.reshape(is_correct, (2, len(rooms), -1)).mean(axis=2).T
        for room, (examples, on_person), room_accuracies in zip(
            _ROOMS, rooms, accuracies, strict=True
        ):
            cells = (
                "whole frames" if whole_frame else "person crops",
                "on" if suppression else "off",
                room,
                f"{len(on_person) / sum(len(example.steps) for example in examples):.0f}",
                f"{on_person.mean():.1%}",
                *(f"{accuracy:.1%}" for accuracy in room_accuracies),
            )
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
