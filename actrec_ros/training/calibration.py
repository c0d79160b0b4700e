"""Temperature scaling and the `unknown` threshold, fitted to held-out scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from actrec_ros.classification.base import Scores
from actrec_ros.classification.model import Calibration
from actrec_ros.data import Array


@dataclass(frozen=True)
class CalibrationConfig:
    max_false_rejection_rate: float = 0.085  # Of correctly classified held-out samples.
    unseen_rejection_rate: float = 0.9  # A threshold that rejects this many is high enough.
    margin_fraction: float = 0.25  # Of the gap between those two thresholds, above the lower.
    offset_shrinkage: float = 0.5  # A label's mean score is estimated from few people.
    default_inverse_temperature: float = 10.0
    max_log_temperature: float = 4.605  # ln(100), relative to the scores' standard deviation.
    min_score_std: float = 1e-3


CONFIG = CalibrationConfig()


class ValidationScore(NamedTuple):
    """A clip or window, scored by a classifier that was not trained on it."""

    scores: Scores
    label: int

    @property
    def is_correct(self) -> bool:
        return int(self.scores.label_scores.argmax()) == self.label


@dataclass
class ValidationScores:
    known: list[ValidationScore] = field(default_factory=list)
    unseen: list[ValidationScore] = field(default_factory=list)
    """Samples of classes withheld from training; `label` is the predicted one."""

    def extend(self, other: ValidationScores) -> None:
        self.known += other.known
        self.unseen += other.unseen

    @property
    def accuracy(self) -> float:
        return sum(sample.is_correct for sample in self.known) / max(len(self.known), 1)


def fit_calibration(validation: ValidationScores, clip_count: int) -> Calibration:
    """`clip_count` is the number of clips behind `known`; fewer give a lower threshold."""
    correct = [sample for sample in validation.known if sample.is_correct]
    if not correct:
        return Calibration(CONFIG.default_inverse_temperature)
    label_count = len(correct[0].scores.label_scores)
    residuals = _subtract_offsets(correct, np.zeros(label_count))
    residuals -= residuals.mean()
    labels = [sample.label for sample in correct]
    counts = np.maximum(np.bincount(labels, minlength=label_count), 1)
    offsets = CONFIG.offset_shrinkage * np.bincount(labels, residuals, label_count) / counts

    known = _subtract_offsets(correct, offsets)
    std = max(float(known.std()), CONFIG.min_score_std)
    threshold = float(np.quantile(known, CONFIG.max_false_rejection_rate)) - 3 * std / clip_count
    if validation.unseen:
        # Held-out clips often share a person and a day with the training clips, and live data will
        # not. So if a lower threshold also rejects unseen classes, most of the margin is given up.
        unseen = _subtract_offsets(validation.unseen, offsets)
        lower = float(np.quantile(unseen, CONFIG.unseen_rejection_rate))
        threshold = min(threshold, lower + CONFIG.margin_fraction * (threshold - lower))
    inverse_temperature = _fit_inverse_temperature(validation.known, clip_count)
    return Calibration(inverse_temperature, threshold, std / 2, tuple(offsets.tolist()))


def _subtract_offsets(samples: Sequence[ValidationScore], offsets: Array) -> Array:
    return np.array([scores.in_distribution_score - offsets[label] for scores, label in samples])


def _fit_inverse_temperature(samples: Sequence[ValidationScore], clip_count: int) -> float:
    """Minimize cross-entropy. Targets are smoothed as in Platt scaling, against overconfidence."""
    scores = np.array([sample.scores.label_scores for sample in samples], np.float64)
    smoothing = 1 / (clip_count + 2)
    true_scores = scores[np.arange(len(samples)), [sample.label for sample in samples]]
    target = np.mean((1 - smoothing) * true_scores + smoothing * scores.mean(axis=1))
    std = max(float(scores.std(axis=1).mean()), CONFIG.min_score_std)

    def compute_loss(log_scale: float) -> float:
        return logsumexp(np.exp(log_scale) / std * (scores - target), axis=1).mean()

    bounds = -CONFIG.max_log_temperature, CONFIG.max_log_temperature
    return float(np.exp(minimize_scalar(compute_loss, bounds=bounds, method="bounded").x) / std)
