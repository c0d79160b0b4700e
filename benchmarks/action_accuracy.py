"""Interest points on MSRAction3D and UTD-MHAD: the default method beside the published one.

python -m benchmarks.action_accuracy [msr|msr-training|utd] [--variant default|published]

`msr-training` leaves out one training subject at a time. Choose settings by it, never by `msr`.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import numpy as np

from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.examples import Example
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import extract_examples, list_msr_trials, list_utd_trials

METHODS = {
    "default": [TrainingConfig("stip", "fisher"), TrainingConfig("stip", "gmm")],
    "published": [TrainingConfig("stip", "gmm", "published", count) for count in range(2, 8)],
}


def classify_test_clips(
    config: TrainingConfig, training: Sequence[Example], tests: Sequence[Example]
) -> list[bool]:
    """Fit, and return whether each test clip's top-scoring label is correct, uncalibrated."""
    names = sorted({example.clip.label for example in training})
    training = [example for example in training if example.steps]
    labels = [names.index(example.clip.label) for example in training]
    features = config.create_features().fit([example.steps for example in training], labels)
    classifier = config.create_classifier(features.rate_hz)
    classifier.fit([list(map(features.transform, example.steps)) for example in training], labels)
    scores = (classifier.score_clip(list(map(features.transform, test.steps))) for test in tests)
    return [
        score is not None and names[score.label_scores.argmax()] == test.clip.label
        for score, test in zip(scores, tests, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", choices=("msr", "msr-training", "utd"), default="msr")
    parser.add_argument("--variant", choices=METHODS, default="default")
    args = parser.parse_args()
    name, variant = args.name, args.variant
    trials = (list_utd_trials if name == "utd" else list_msr_trials)(get_data_directory())
    if name == "msr":
        held_out = [{trial.clip.person for trial in trials if not trial.is_training}]
    else:
        trials = [trial for trial in trials if name == "utd" or trial.is_training]
        held_out = [{person} for person in {trial.clip.person for trial in trials}]
    print("| Variant | Classifier | Components | Correct | Accuracy |\n|---|---|---|---|---|")
    configs = METHODS[variant]
    examples = extract_examples(trials, configs[0].create_features())
    for config in configs:
        is_correct = []
        for people in held_out:
            training = [example for example in examples if example.clip.person not in people]
            tests = [example for example in examples if example.clip.person in people]
            is_correct += classify_test_clips(config, training, tests)
        print(
            f"| {variant} | {config.classifier} | {config.components or 'default'} "
            f"| {sum(is_correct)} of {len(is_correct)} | {np.mean(is_correct):.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
