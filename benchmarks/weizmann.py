"""The appearance method on the Weizmann silhouettes: four actors train and five test.

python -m benchmarks.weizmann [--every N] [--jobs N]
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from actrec_ros.classification.dtw import DtwClassifier, pool_scores
from actrec_ros.data import Array, Frame
from actrec_ros.features.appearance import AppearanceFeatures
from actrec_ros.features.base import FeatureSequence
from actrec_ros.training.dataset import Clip
from actrec_ros.training.examples import Example, ExampleExtractor
from actrec_ros.workers import WorkerPool
from benchmarks.data import get_data_directory

FPS = 25
TRAINING_ACTOR_COUNT = 4
COMPONENT_COUNTS = range(20, 201, 20)


def read_silhouette_clips(data_directory: Path) -> Iterator[tuple[Clip, list[Frame]]]:
    masks = loadmat(data_directory / "weizmann/classification_masks.mat", simplify_cells=True)
    for name, mask_sequence in masks["original_masks"].items():
        actor, action = name.split("_")
        label = action if action.startswith("wave") else action.rstrip("12")
        images = np.moveaxis(mask_sequence > 0, 2, 0).astype(np.uint8, order="C") * np.uint8(255)
        frames = [Frame(image, index * 10**9 // FPS) for index, image in enumerate(images)]
        yield Clip(name, label, actor), frames


def read_examples(data_directory: Path, variant: str) -> list[Example]:
    features = AppearanceFeatures(variant)
    extractor = ExampleExtractor(features, features.rate_hz, mirror=features.mirrored)
    return [
        extractor.extract_clips(frames, [clip])[0]
        for clip, frames in read_silhouette_clips(data_directory)
    ]


def score_split(
    examples: Sequence[Example], variant: str, sizes: Sequence[int], actors: Sequence[str]
) -> Array:
    """Return clip and window accuracy for each component count, shape (len(sizes), 2)."""
    names = sorted({example.clip.label for example in examples})
    training = [
        (steps, names.index(example.clip.label))
        for example in examples
        if example.clip.person in actors
        for steps in (example.steps, example.mirrored)
        if steps
    ]
    clips, labels = zip(*training, strict=True)
    # A smaller PCA is the first components of a larger one, so one fit serves the whole sweep.
    features = AppearanceFeatures(variant, max(sizes)).fit(clips, labels)

    def project_steps(steps: FeatureSequence) -> Array:
        return features.transform(np.concatenate(steps))[:, None]

    templates = [project_steps(steps) for steps in clips]
    tests = [
        (project_steps(example.steps), names.index(example.clip.label))
        for example in examples
        if example.clip.person not in actors
    ]
    accuracies = []
    for size in sizes:
        classifier = DtwClassifier(round(features.rate_hz))
        classifier.fit([list(steps[..., :size]) for steps in templates], labels)
        correct_clips, correct_windows = [], []
        for steps, label in tests:
            windows = classifier.score_windows(list(steps[..., :size]))
            correct_clips.append(pool_scores(windows).label_scores.argmax() == label)
            correct_windows += [scores.label_scores.argmax() == label for scores in windows]
        accuracies.append((np.mean(correct_clips), np.mean(correct_windows)))
    return np.array(accuracies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every Nth of the 126 splits")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    workers, results = WorkerPool(args.jobs, show_progress=True), []
    for variant in ("default", "published"):
        examples = read_examples(get_data_directory(), variant)
        actors = sorted({example.clip.person for example in examples})
        splits = list(itertools.combinations(actors, TRAINING_ACTOR_COUNT))[:: args.every]
        results.append(
            workers.map(partial(score_split, examples, variant, COMPONENT_COUNTS), splits, variant)
        )

    print(f"Mean of {len(splits)} splits of {len(examples)} clips\n")
    print(
        "| Components | Default, clips | Default, windows | Published, clips | Published, windows |"
    )
    print("|---|---|---|---|---|")
    for size, accuracies in zip(COMPONENT_COUNTS, np.hstack(np.mean(results, axis=1)), strict=True):
        print(f"| {size} | {' | '.join(f'{accuracy:.1%}' for accuracy in accuracies)} |")


if __name__ == "__main__":
    main()
