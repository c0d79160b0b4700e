"""The classifier interface used by the classifier stage, training and the model file."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features.base import FeatureSequence


class Scores(NamedTuple):
    """Uncalibrated output. `Model.predict` converts it to probabilities and `unknown`."""

    label_scores: Array  # Float, shape (label_count,); higher is more probable.
    in_distribution_score: float  # Higher is closer to the training data.


class StreamingScorer(Protocol):
    def score_step(self, features: FeatureMatrix) -> Scores | None:
        """Add one track's next step, float32 (n, d), and score the window; None if too empty."""


class Classifier(Protocol):
    name: str  # Its key in `registry.CLASSIFIERS`.

    def create_scorer(self) -> StreamingScorer: ...

    def score_clip(self, steps: FeatureSequence) -> Scores | None:
        """Score a clip of one activity, float32 (n, d) per step; None if it has no features."""

    def to_arrays(self) -> dict[str, Array]:
        """Return parameters and options as numeric or string arrays, by model file key."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Classifier: ...


class TrainableClassifier(Classifier, Protocol):
    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> TrainableClassifier:
        """Fit to transformed features. `labels` covers every index from 0 to its maximum."""


def softmax(logits: Array) -> Array:
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
