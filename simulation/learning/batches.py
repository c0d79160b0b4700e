"""Samples training batches of augmented track sequences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from actrec_ros.classification.network_inputs import (
    HISTORY_LENGTH,
    build_inputs,
    project_silhouettes,
)
from actrec_ros.data import ACTIVITIES, VIEWS, Array
from actrec_ros.features import body
from actrec_ros.features.pca import fit_subspace
from actrec_ros.sampling import subsample_uniformly
from simulation.common import Rng
from simulation.learning.augmentation import (
    add_feature_noise,
    mirror_features,
    perturb_silhouettes,
    scale_body_width,
    transpose_features,
)
from simulation.learning.examples import (
    ACTIVITY_COLUMN,
    FALL_COLUMN,
    NO_LABEL,
    PERSON_COLUMN,
    POSTURE_COLUMN,
    VIEW_COLUMN,
    Example,
)

_SHAPE_COMPONENT_COUNT = 40
_BASIS_TRACK_COUNT = 1500
MAX_SEQUENCE_LENGTH = 90


@dataclass(frozen=True)
class _SamplingConfig:
    min_waving_fraction: float = 0.4  # Of a track's steps, for it to be narrowed.
    fall_onset_fraction: float = 0.4
    posture_change_weight: float = 2.5
    non_person_weight: float = 5  # Tracks that are not people are rare in the scenes.
    frontal_wave_weight: float = 2
    other_wave_weight: float = 0.5


_CONFIG = _SamplingConfig()


class Batch(NamedTuple):
    """Concatenated sequences: float32 inputs (steps, D), labels (steps, 6), weights (steps,)."""

    inputs: Array
    step_indices: Array
    """The index of each step in its sequence."""
    labels: Array
    weights: Array


def build_batch(features: Array, lengths: list[int], labels: Array, weights: Array) -> Batch:
    """Build the network inputs from the projected `features` of sequences with these `lengths`."""
    step_indices = np.concatenate([np.arange(length) for length in lengths])
    lags = np.minimum(np.arange(HISTORY_LENGTH)[::-1], step_indices[:, None])
    positions = features[:, body.POSITION].take(np.arange(len(features))[:, None] - lags, axis=0)
    return Batch(build_inputs(features, positions), step_indices, labels, weights)


def _generate_symmetries(example: Example) -> Iterator[Array]:
    """Yield a track and its mirror image; from overhead, in all four 90-degree rotations."""
    features = example.features.astype(np.float32)
    for _ in range(4 if example.is_overhead else 1):
        yield features
        features = mirror_features(features)
        yield features
        features = transpose_features(features)


def _generate_variants(rng: Rng, example: Example) -> Iterator[Array]:
    # Real people who wave are slimmer and reach less far than rendered ones, and so seem turned.
    waving = (
        np.mean(example.labels[:, ACTIVITY_COLUMN] == ACTIVITIES.index("arms_moving"))
        > _CONFIG.min_waving_fraction
    )
    for features in _generate_symmetries(example):
        yield perturb_silhouettes(
            rng, scale_body_width(features, rng.uniform(0.72, 1.08)) if waving else features
        )


def _fit_shape_basis(examples: Sequence[Example]) -> Array:
    subset = subsample_uniformly(examples, _BASIS_TRACK_COUNT)
    features = np.vstack([example.features for example in subset]).astype(np.float32)
    activity = np.tile(
        np.concatenate([example.labels[:, ACTIVITY_COLUMN] for example in subset]), 2
    )
    shapes = np.vstack([features, mirror_features(features)])[:, body.SHAPE]
    classes = [shapes[activity == label] for label in np.unique(activity[activity >= 0])]
    return fit_subspace(classes, _SHAPE_COMPONENT_COUNT).components.T.astype(np.float16)


class BatchSampler:
    """Fits the silhouette basis to `examples`, and samples tracks in proportion to length."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.shape_basis = _fit_shape_basis(examples).astype(np.float32)
        rng = np.random.default_rng(0)
        self._variants = [
            [
                project_silhouettes(features, self.shape_basis)
                for features in _generate_variants(rng, example)
            ]
            for example in examples
        ]
        self._labels = [mask_fall_onset_labels(example.labels) for example in examples]
        self._weights = [compute_sample_weights(example.labels) for example in examples]
        self.labels = np.vstack(self._labels)
        self._cumulative_weights = np.cumsum(
            [max(len(example.features) / MAX_SEQUENCE_LENGTH, 1) for example in examples]
        )

    def sample_batch(self, rng: Rng, step_count: int) -> Batch:
        sequences = []
        while step_count > 0:
            sequences.append(tuple(part[:step_count] for part in self._sample_sequence(rng)))
            step_count -= len(sequences[-1][0])
        features, labels, weights = map(np.concatenate, zip(*sequences, strict=True))
        lengths = [len(sequence[0]) for sequence in sequences]
        add_feature_noise(rng, features, lengths)
        return build_batch(features, lengths, labels, weights)

    def _sample_sequence(self, rng: Rng) -> tuple[Array, Array, Array]:
        index = np.searchsorted(
            self._cumulative_weights, rng.random() * self._cumulative_weights[-1]
        )
        variants = self._variants[index]
        features = variants[rng.integers(len(variants))]
        max_start = max(len(features) - MAX_SEQUENCE_LENGTH, 0)
        start = min(
            max(round(rng.uniform(-HISTORY_LENGTH, max_start + HISTORY_LENGTH)), 0), max_start
        )
        span = slice(start, start + MAX_SEQUENCE_LENGTH)
        labels = self._labels[index][span].copy()
        if start:  # These falls began before the sequence did.
            labels[:HISTORY_LENGTH, FALL_COLUMN][labels[:HISTORY_LENGTH, FALL_COLUMN] == 1] = (
                NO_LABEL
            )
        return features[span], labels, self._weights[index][span]


def compute_sample_weights(labels: Array) -> Array:
    """Return loss weights (steps,), higher after a posture change: falls and hard negatives."""
    changes = np.flatnonzero(np.diff(labels[:, POSTURE_COLUMN])) + 1
    last_change = np.zeros(len(labels), int) - HISTORY_LENGTH
    last_change[changes] = changes
    recent = np.arange(len(labels)) - np.maximum.accumulate(last_change) < HISTORY_LENGTH * 2 / 3
    weights = np.where(
        recent & (labels[:, FALL_COLUMN] != NO_LABEL), _CONFIG.posture_change_weight, 1
    )
    weights[labels[:, PERSON_COLUMN] == 0] = _CONFIG.non_person_weight
    # Scenes face any way, but people wave at someone, and so mostly face the camera.
    waving = labels[:, ACTIVITY_COLUMN] == ACTIVITIES.index("arms_moving")
    weights[waving] *= np.where(
        labels[waving, VIEW_COLUMN] == VIEWS.index("frontal"),
        _CONFIG.frontal_wave_weight,
        _CONFIG.other_wave_weight,
    )
    return weights.astype(np.float32)


def mask_fall_onset_labels(labels: Array) -> Array:
    """Unlabel the onset of falls, which looks like any other step and would cause false alarms."""
    falling = labels[:, ACTIVITY_COLUMN] == ACTIVITIES.index("falling")
    labels = labels.copy()
    labels[
        falling & (np.cumsum(falling) <= _CONFIG.fall_onset_fraction * falling.sum()),
        ACTIVITY_COLUMN,
    ] = NO_LABEL
    return labels
