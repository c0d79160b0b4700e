"""CPU time of one new step against all templates, beside dtaidistance's C code.

python -m benchmarks.dtw_speed
"""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim

from actrec_ros.classification.dtw import DtwClassifier
from actrec_ros.data import Array
from actrec_ros.features.appearance import AppearanceFeatures
from benchmarks.data import get_data_directory
from benchmarks.weizmann import read_examples

WINDOW_STEP_COUNT = 15
LABEL_COUNT = 10
TEMPLATE_FRAME_COUNTS = (500, 5_000, 50_000)
ROUND_COUNT = 5


def read_feature_steps(data_directory: Path) -> Array:
    """Return the concatenated features of the Weizmann clips, shape (steps, 80)."""
    clips = [example.steps for example in read_examples(data_directory, "default")]
    features = AppearanceFeatures().fit(clips, [0] * len(clips))
    return features.transform(np.concatenate([rows for steps in clips for rows in steps]))


def compare_speed(steps: Array, frame_count: int) -> tuple[float, float]:
    """Return ms a step for DtwClassifier and dtaidistance, on the same one-second templates."""
    templates = np.resize(
        steps, (-(-frame_count // WINDOW_STEP_COUNT), WINDOW_STEP_COUNT, steps.shape[1])
    )
    clips = [list(template[:, None]) for template in templates]
    labels = [index % LABEL_COUNT for index in range(len(clips))]
    scorer = (
        DtwClassifier(WINDOW_STEP_COUNT, max_frames=2 * frame_count)
        .fit(clips, labels)
        .create_scorer()
    )
    float64_templates, queries = list(templates.astype(np.float64)), steps.astype(np.float64)

    def score_with_classifier(index: int) -> object:
        return scorer.score_step(steps[index : index + 1])

    def score_with_dtaidistance(index: int) -> object:
        query = queries[index : index + WINDOW_STEP_COUNT]
        return min(dtw_ndim.distance_fast(query, template) for template in float64_templates)

    rounds = [
        (_measure_cpu_ms(score_with_classifier, 500), _measure_cpu_ms(score_with_dtaidistance, 10))
        for _ in range(ROUND_COUNT)
    ]
    our_ms, their_ms = np.median(rounds, axis=0)
    return our_ms, their_ms


def _measure_cpu_ms(step: Callable[[int], object], count: int) -> float:
    started = time.process_time()
    for index in range(count):
        step(index)
    return 1000 * (time.process_time() - started) / count


def main() -> None:
    steps = read_feature_steps(get_data_directory())
    print("| Template frames | Ours, ms | dtaidistance, ms | Ratio |\n|---|---|---|---|")
    for frame_count in TEMPLATE_FRAME_COUNTS:
        our_ms, their_ms = compare_speed(steps, frame_count)
        print(f"| {frame_count:,} | {our_ms:.3f} | {their_ms:.1f} | {their_ms / our_ms:.0f} |")


if __name__ == "__main__":
    main()
