"""Scoring a model on labeled clips, or a training configuration by cross-validation."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from actrec_ros.classification.base import Scores
from actrec_ros.classification.model import Model
from actrec_ros.data import UNKNOWN, Sensor
from actrec_ros.errors import DatasetError
from actrec_ros.training.calibration import ValidationScore
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.examples import Example
from actrec_ros.training.fitting import TrainingRun, calibrate_model, should_use_mirrors
from actrec_ros.training.folds import assign_group_folds
from actrec_ros.training.results import ClipResult, Evaluation
from actrec_ros.training.validation import FitResult, select_window_scores
from actrec_ros.workers import WorkerPool

logger = logging.getLogger(__name__)

_MIN_STEPS_FOR_PARALLELISM = 3000


def evaluate_model(
    model: Model, examples: Sequence[Example], pool: WorkerPool | None = None
) -> Evaluation:
    """A clip with a label that the model lacks is correct if it is predicted `unknown`."""
    spellings = {label.casefold(): label for label in model.labels}
    expected = [spellings.get(example.clip.label.casefold(), UNKNOWN) for example in examples]
    unseen = {e.clip.label for e in examples if e.clip.label.casefold() not in spellings}
    if unseen := unseen - {UNKNOWN}:
        names = ", ".join(sorted(unseen))
        logger.warning("the model has no label %s: `unknown` counts as correct for those", names)
    pool = pool or WorkerPool()
    if sum(len(example.steps) for example in examples) < _MIN_STEPS_FOR_PARALLELISM:
        pool = WorkerPool(1, pool.show_progress)
    scored = pool.map(partial(_score_example, model), examples, "Scoring clips")
    results = list(map(partial(_build_result, model), examples, expected, scored))
    return Evaluation(results, model.features, model.classifier.name)


def cross_validate(
    examples: Sequence[Example],
    config: TrainingConfig,
    sensor: Sensor,
    max_folds: int = 5,
    pool: WorkerPool | None = None,
) -> Evaluation:
    """Score each clip by a model that never saw its person, or else its recording."""
    folds = assign_group_folds([example.clip for example in examples], max_folds)
    fold_count = max(folds.indices) + 1
    label_folds = set(zip((example.clip.label for example in examples), folds.indices, strict=True))
    fold_counts = Counter(label for label, _ in label_folds)
    if confined := sorted(label for label, count in fold_counts.items() if count < 2):
        raise DatasetError(
            f"cannot cross-validate by {folds.grouped_by}: every clip of "
            f"{', '.join(map(repr, confined))} is in one fold; add such clips from another "
            f"{folds.grouped_by}, raise --folds, or score a trained model with --model"
        )
    if folds.grouped_by == "clip":
        logger.warning("all clips come from one recording, so these metrics are optimistic")
    task = partial(_run_fold, examples, folds.indices, config, sensor)
    fold_results = (pool or WorkerPool()).map(task, range(fold_count), "Cross-validating")
    selected = [_calibrate_on_other_folds(variants, fold_results) for variants in fold_results]
    queues = [iter(variant.scored) for variant in selected]
    results = [
        _build_result(selected[fold].model, example, example.clip.label, next(queues[fold]))
        for example, fold in zip(examples, folds.indices, strict=True)
    ]
    model = selected[0].model
    return Evaluation(results, model.features, model.classifier.name, folds.grouped_by, fold_count)


class _ClipScores(NamedTuple):
    clip: Scores | None
    windows: list[Scores | None]


class _FoldResult(NamedTuple):
    """A model that has not seen one fold, and how it scores that fold's clips."""

    model: Model
    scored: list[_ClipScores]
    fit: FitResult


def _run_fold(
    examples: Sequence[Example], folds: list[int], config: TrainingConfig, sensor: Sensor, fold: int
) -> dict[bool, _FoldResult]:
    """Fit without mirror augmentation and, if the features allow, with it."""
    assigned = list(zip(examples, folds, strict=True))
    run = TrainingRun([example for example, index in assigned if index != fold], config, sensor)
    held_out = [example for example, index in assigned if index == fold]
    variants = {}
    for mirror in run.mirror_options:
        fit = run.validator.run_outer_fold(mirror, fold)
        model = run.build_model(fit.classifiers.pop())
        scored = [_score_example(model, example) for example in held_out]
        for example, (clip, windows) in zip(held_out, scored, strict=True):
            label = model.labels.index(example.clip.label)
            fit.clips.known += [ValidationScore(clip, label)] if clip else []
            fit.windows.known += select_window_scores(windows, label, model.rate_hz)
        variants[mirror] = _FoldResult(model, scored, fit)
    return variants


def _calibrate_on_other_folds(
    current: dict[bool, _FoldResult], fold_results: Sequence[dict[bool, _FoldResult]]
) -> _FoldResult:
    """Calibrate on the other folds' scores; nested folds would cost three times as much."""
    fits = {mirror: FitResult() for mirror in current}
    for other in fold_results:
        for mirror, variant in other.items() if other is not current else ():
            fits[mirror].extend(variant.fit)
    mirror = should_use_mirrors(fits)
    return current[mirror]._replace(model=calibrate_model(current[mirror].model, fits[mirror]))


def _score_example(model: Model, example: Example) -> _ClipScores:
    steps = [model.features.transform(matrix) for matrix in example.steps]
    clip = model.classifier.score_clip(steps) if steps else None
    return _ClipScores(clip, list(map(model.classifier.create_scorer().score_step, steps)))


def _build_result(model: Model, example: Example, expected: str, scored: _ClipScores) -> ClipResult:
    scores = scored.clip
    prediction = model.predict(scores, whole_clip=True)
    ranking = [model.labels[i] for i in (-scores.label_scores).argsort()] if scores else []
    live = [model.predict(window).activity for window in scored.windows]
    timeline = list(zip(example.times, live, strict=True))
    return ClipResult(example.clip, expected, prediction, ranking, timeline, example.thumbnails)
