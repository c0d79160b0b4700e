"""How often MSRAction3D actions that were left out of training are labeled `unknown`.

python -m benchmarks.unknown_actions [--choices N]
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence

import numpy as np

from actrec_ros.data import UNKNOWN, Sensor
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.evaluation import evaluate_model
from actrec_ros.training.fitting import fit_model
from actrec_ros.training.results import ClipResult
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import extract_examples, list_msr_trials

HELD_OUT_COUNT = 3
HEADING = (
    "Left out", "Left out: unknown", "Known: correct", "Known: correct with no threshold",
    "Live, left out", "Live, known",
)  # fmt: skip


def compute_rates(results: Sequence[ClipResult]) -> list[float]:
    """Return the values of `HEADING`. A clip's live label is its most frequent published one."""
    unseen = [result for result in results if result.expected == UNKNOWN]
    known = [result for result in results if result.expected != UNKNOWN]
    flag_lists = (
        [result.is_correct for result in unseen],
        [result.is_correct and not result.is_rejected for result in known],
        [result.is_correct for result in known],
        [_is_majority_correct(result) for result in unseen],
        [_is_majority_correct(result) for result in known],
    )
    return [float(np.mean(flags)) for flags in flag_lists]


def _is_majority_correct(result: ClipResult) -> bool:
    label_counts = Counter(activity for _, activity in result.timeline)
    return bool(label_counts) and label_counts.most_common(1)[0][0] == result.expected


def _print_row(title: str, values: Sequence[float]) -> None:
    print(f"| {title} | {' | '.join(f'{value:.1%}' for value in values)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--choices", type=int, default=7, help="7 leave out every action")
    choices, config = parser.parse_args().choices, TrainingConfig("stip", "fisher")
    trials = list_msr_trials(get_data_directory())
    training = extract_examples(
        [trial for trial in trials if trial.is_training], config.create_features()
    )
    tests = extract_examples(
        [trial for trial in trials if not trial.is_training], config.create_features()
    )
    labels = sorted({example.clip.label for example in training})

    # Sampled without replacement, so that every action is left out equally often.
    rng, rows = np.random.default_rng(0), []
    remaining_labels: list[str] = []
    print(f"| {' | '.join(HEADING)} |\n{'|---' * len(HEADING)}|")
    for _ in range(choices):
        if len(remaining_labels) < HELD_OUT_COUNT:
            remaining_labels += rng.permutation(labels).tolist()
        held_out = list(dict.fromkeys(remaining_labels))[:HELD_OUT_COUNT]
        for label in held_out:
            remaining_labels.remove(label)
        known_examples = [example for example in training if example.clip.label not in held_out]
        rows.append(
            compute_rates(
                evaluate_model(fit_model(known_examples, config, Sensor.DEPTH), tests).results
            )
        )
        _print_row(", ".join(sorted(held_out)), rows[-1])
    _print_row("Mean", np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
