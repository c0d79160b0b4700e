"""The temporal convolutional network of the built-in models.

From the last seconds of a body's shape and motion it computes the logits in `NetworkOutputs`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from actrec_ros.classification.base import Scores, softmax
from actrec_ros.classification.network_inputs import (
    HISTORY_LENGTH,
    build_inputs,
    project_silhouettes,
)
from actrec_ros.data import ACTIVITIES, POSTURES, VIEWS, Array, FeatureMatrix
from actrec_ros.features import body
from actrec_ros.features.base import FeatureSequence

DILATIONS = (1, 2, 4, 8, 16, 24)
"""In steps. The receptive field is finite, so no state drifts while a person lies for hours."""


class NetworkOutputs(NamedTuple):
    """Float32 logits on the last axis: one per ACTIVITIES, POSTURES, VIEWS; then one each."""

    activity: Array
    posture: Array
    view: Array
    person: Array
    on_floor: Array
    fall: Array


_OFFSETS = list(accumulate((len(ACTIVITIES), len(POSTURES), len(VIEWS), 1, 1, 1), initial=0))
OUTPUT_COUNT = _OFFSETS[-1]


def split_outputs(logits: Array) -> NetworkOutputs:
    return NetworkOutputs(*(logits[..., start:end] for start, end in pairwise(_OFFSETS)))


class NetworkClassifier:
    """An ensemble: each weight has shape (network_count, input_size, output_size)."""

    name = "network"

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)
        self.shape_basis = arrays["shape_basis"].astype(np.float32)
        self.layers = [
            (arrays[f"weight{i}"].astype(np.float32), arrays[f"bias{i}"].astype(np.float32))
            for i in range(len(DILATIONS) + 3)
        ]

    def create_scorer(self) -> NetworkScorer:
        return NetworkScorer(self)

    def score_clip(self, steps: FeatureSequence) -> Scores | None:
        scorer = self.create_scorer()
        scores = [scorer.score_step(step).label_scores for step in steps]
        return _create_scores(np.log(np.exp(scores).mean(axis=0))) if scores else None

    def to_arrays(self) -> dict[str, Array]:
        return self._arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> NetworkClassifier:
        return cls(arrays)


class NetworkScorer:
    def __init__(self, network: NetworkClassifier) -> None:
        self._network = network
        self._positions: Array | None = None
        zeros = np.zeros_like(network.layers[0][1])
        self._delay_lines = [deque[Array]([zeros] * dilation) for dilation in DILATIONS]

    def compute_outputs(self, features: FeatureMatrix) -> NetworkOutputs:
        """Add one step, float32 (1, `body.FEATURE_COUNT`), and return the mean logits."""
        position = features[:, body.POSITION]
        history = position.repeat(HISTORY_LENGTH, 0) if self._positions is None else self._positions
        self._positions = np.concatenate([history[1:], position])
        projected = project_silhouettes(features, self._network.shape_basis)
        first, *temporal, hidden, (weight, bias) = self._network.layers
        values = _apply_layer(first, build_inputs(projected, self._positions[None]))
        for layer, delay_line in zip(temporal, self._delay_lines, strict=True):
            delay_line.append(values)
            values = values + _apply_layer(
                layer, np.concatenate([values, delay_line.popleft()], -1)
            )
        return split_outputs((_apply_layer(hidden, values) @ weight + bias).mean(axis=0)[0])

    def score_step(self, features: FeatureMatrix) -> Scores:
        return compute_activity_scores(softmax(self.compute_outputs(features).activity))


def _apply_layer(layer: tuple[Array, Array], values: Array) -> Array:
    return np.maximum(values @ layer[0] + layer[1], 0)


def compute_activity_scores(probabilities: Array) -> Scores:
    return _create_scores(np.log(probabilities + 1e-9))


def _create_scores(log_probabilities: Array) -> Scores:
    return Scores(log_probabilities, float(log_probabilities.max()))
