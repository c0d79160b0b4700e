"""`actrec locate` on MSRAction3D's test clips, joined end to end in a cluttered room.

python -m benchmarks.locating [--takes N]

Each subject's clips are shuffled into one recording. The models learn from the clean clips of the
training subjects.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.data import Array, Sensor
from actrec_ros.features.stip import InterestPoints
from actrec_ros.locating import Action, locate_actions_in_tracks
from actrec_ros.settings import Settings
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.fitting import fit_model
from actrec_ros.training.tracks import extract_tracks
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

_MIN_TEMPORAL_IOU = 0.5


class ActionInterval(NamedTuple):
    start: float
    end: float
    activity: str


def concatenate_trials(
    room: ClutteredRoom, trials: Sequence[ActionTrial], true_intervals: list[ActionInterval]
) -> Iterator[Array]:
    """Yield a second of the empty room, then the trials, appending each to `true_intervals`."""
    yield from (room.render_background() for _ in range(MSR_FPS))
    for trial in trials:
        images = [image for image, _ in room.composite_trial(trial)]
        start = true_intervals[-1].end if true_intervals else 1.0
        true_intervals.append(
            ActionInterval(start, start + len(images) / MSR_FPS, trial.clip.label)
        )
        yield from images


def is_match(action: Action, interval: ActionInterval) -> bool:
    intersection_s = min(action.end, interval.end) - max(action.start, interval.start)
    union_s = max(action.end, interval.end) - min(action.start, interval.start)
    return action.activity == interval.activity and intersection_s >= _MIN_TEMPORAL_IOU * union_s


def main() -> None:
    data_directory, features = get_data_directory(), InterestPoints()
    training_trials, tests = split_msr_trials(data_directory, parse_repeats(__doc__))
    training = extract_examples(training_trials, features)
    models = [
        fit_model(training, TrainingConfig("stip", classifier), Sensor.DEPTH)
        for classifier in ("fisher", "gmm")
    ]
    shuffled = [tests[index] for index in np.random.default_rng(0).permutation(len(tests))]
    shuffled.sort(key=lambda trial: trial.clip.person)
    print("| Room | Classifier | Actions located | Boxes that are correct |\n|---|---|---|---|")
    for moving in (False, True):
        located, reported = np.zeros((2, len(models)), int)
        for _, subject_trials in itertools.groupby(shuffled, lambda trial: trial.clip.person):
            true_intervals: list[ActionInterval] = []
            frames = add_timestamps(
                concatenate_trials(
                    ClutteredRoom(data_directory, moving), list(subject_trials), true_intervals
                ),
                MSR_FPS,
            )
            raw_tracks = extract_tracks(frames, features, features.rate_hz, Settings())
            for index, model in enumerate(models):
                tracks = {
                    track: [
                        step._replace(features=model.features.transform(step.features))
                        for step in steps
                    ]
                    for track, steps in raw_tracks.items()
                }
                actions = locate_actions_in_tracks(tracks, model)
                located[index] += sum(
                    any(is_match(a, interval) for a in actions) for interval in true_intervals
                )
                reported[index] += len(actions)
        for model, located_count, box_count in zip(models, located, reported, strict=True):
            print(
                f"| {'moving' if moving else 'still'} | {model.classifier.name} "
                f"| {located_count} of {len(tests)}, {located_count / len(tests):.1%} "
                f"| {located_count} of {box_count}, {located_count / max(box_count, 1):.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
