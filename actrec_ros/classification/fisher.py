"""Ridge regression on Fisher vectors that are pooled over three phases of an action."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from actrec_ros.classification.base import Scores
from actrec_ros.classification.fisher_encoding import (
    MIN_BIAS_ENERGY,
    FisherEncoder,
    compute_temporal_weights,
)
from actrec_ros.classification.mixture import deserialize_gmms, serialize_gmms
from actrec_ros.classification.mixture_inputs import DescriptorLayout, compute_window_steps
from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features.base import FeatureSequence
from actrec_ros.sampling import subsample_uniformly


@dataclass(frozen=True)
class FisherConfig:
    ridge_alpha: float = 0.05
    max_vector_count: int = 2400  # Bounds fitting time and memory; divided equally among labels.
    bias_energy_ratio: float = 0.002  # Of a typical clip's squared vector norm.
    max_clip_windows: float = 2.5  # A longer clip is a continuous activity, scored in segments.
    min_step_count: int = 4
    ambiguity_weight: float = 0.5


_CONFIG = FisherConfig()


class RidgeClassifier(NamedTuple):
    """Model files store the fields in this order. Both are float32, shape (label_count, d)."""

    weights: Array
    means: Array  # Of each label's training vectors, normalized to unit length.

    @classmethod
    def fit(cls, vectors: Array, labels: Sequence[int]) -> RidgeClassifier:
        from sklearn.linear_model import Ridge

        targets = np.eye(max(labels) + 1, dtype=np.float32)[labels]
        sums = targets.T @ vectors
        ridge = Ridge(_CONFIG.ridge_alpha, fit_intercept=False, copy_X=False).fit(vectors, targets)
        weights = np.ascontiguousarray(ridge.coef_, np.float32).reshape(sums.shape)
        return cls(weights, sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def score_vector(self, vector: Array) -> Scores:
        """An unseen class tends to score on several labels, which lowers the second score."""
        scores = self.weights @ vector
        best = scores.argmax()
        penalty = _CONFIG.ambiguity_weight * np.linalg.norm(np.delete(scores, best))
        return Scores(scores, float(self.means[best] @ vector - penalty))


class FisherClassifier:
    """Has one ridge classifier for whole clips, and one for windows, which hold partial actions."""

    name = "fisher"
    encoder: FisherEncoder
    clip_ridge: RidgeClassifier
    window_ridge: RidgeClassifier
    window_steps: int

    def __init__(self, variant: str = "default", components: int | None = None) -> None:
        """`variant` has no effect, since Liu and Wang use no Fisher vectors."""
        self._component_count = components

    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> FisherClassifier:
        layout = DescriptorLayout.from_clips(clips, uses_position=True)
        count = self._component_count or (48 if layout.has_points else 8)
        self.window_steps = compute_window_steps(clips)
        encoder = FisherEncoder(layout, layout.fit_universal_background_models(clips, count))
        energies = []
        for clip in subsample_uniformly(clips, 20):
            gradients, motion = encoder.compute_gradients(clip[: self.window_steps])
            pooled = compute_temporal_weights(motion) @ gradients
            energies.append(np.sum(encoder.apply_intra_normalization(pooled) ** 2))
        bias_energy = _CONFIG.bias_energy_ratio * float(np.mean(energies)) + MIN_BIAS_ENERGY
        self.encoder = replace(encoder, bias_energy=bias_energy)
        self.clip_ridge = self._fit_ridge(clips, labels, self._split_clip)
        self.window_ridge = self._fit_ridge(clips, labels, self._sample_windows)
        return self

    def score_clip(self, steps: FeatureSequence) -> Scores | None:
        if not len(steps):
            return None
        vectors = map(self._encode_steps, self._split_clip(steps))
        label_scores, in_distribution = zip(
            *map(self.clip_ridge.score_vector, vectors), strict=True
        )
        return Scores(np.mean(label_scores, axis=0), float(np.mean(in_distribution)))

    def create_scorer(self) -> _FisherScorer:
        return _FisherScorer(self)

    def to_arrays(self) -> dict[str, Array]:
        return {
            "reader": np.array(self.encoder.layout),
            "stillness": np.array(self.encoder.bias_energy),
            "window_steps": np.array(self.window_steps),
            "clip_head": np.array(self.clip_ridge),
            "window_head": np.array(self.window_ridge),
            **serialize_gmms(self.encoder.gmms, "mixture"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> FisherClassifier:
        classifier, layout = cls(), DescriptorLayout(*arrays["reader"].tolist())
        gmms = deserialize_gmms(arrays, "mixture")
        classifier.encoder = FisherEncoder(layout, gmms, float(arrays["stillness"]))
        classifier.window_steps = int(arrays["window_steps"])
        classifier.clip_ridge = RidgeClassifier(*arrays["clip_head"])
        classifier.window_ridge = RidgeClassifier(*arrays["window_head"])
        return classifier

    def _fit_ridge(
        self,
        clips: Sequence[FeatureSequence],
        labels: Sequence[int],
        split_clip: Callable[[FeatureSequence], list[FeatureSequence]],
    ) -> RidgeClassifier:
        by_label: dict[int, list[FeatureSequence]] = defaultdict(list)
        for clip, label in zip(clips, labels, strict=True):
            by_label[label] += split_clip(clip)
        limit = max(_CONFIG.max_vector_count // len(by_label), 1)
        samples = [(x, y) for y in by_label for x in subsample_uniformly(by_label[y], limit)]
        vectors = np.array([self._encode_steps(segment) for segment, _ in samples])
        return RidgeClassifier.fit(vectors, [label for _, label in samples])

    def _encode_steps(self, steps: FeatureSequence) -> Array:
        gradients, motion = self.encoder.compute_gradients(steps)
        return self.encoder.encode_gradients(gradients, compute_temporal_weights(motion))

    def _split_clip(self, steps: FeatureSequence) -> list[FeatureSequence]:
        window_count = len(steps) / self.window_steps
        count = round(window_count) if window_count > _CONFIG.max_clip_windows else 1
        return [steps[a:b] for a, b in pairwise(np.linspace(0, len(steps), count + 1).astype(int))]

    def _sample_windows(self, steps: FeatureSequence) -> list[FeatureSequence]:
        length = min(len(steps), self.window_steps)
        ends = range(len(steps), length // 3, -max(length // 4, 1))
        return [steps[max(end - self.window_steps, 0) : end] for end in ends]


class _FisherScorer:
    def __init__(self, classifier: FisherClassifier) -> None:
        self._encoder, self._ridge = classifier.encoder, classifier.window_ridge
        size = sum(gmm.means.size for gmm in self._encoder.gmms)
        self._gradients = np.zeros((classifier.window_steps, size), np.float32)
        self._motion = np.zeros(classifier.window_steps, np.float32)
        self._step_count = 0

    def score_step(self, features: FeatureMatrix) -> Scores | None:
        # Ring buffer: the small weight matrix is rotated instead of the large gradient matrix.
        slot = self._step_count % len(self._motion)
        (self._gradients[slot],), (self._motion[slot],) = self._encoder.compute_gradients(
            [features]
        )
        self._step_count += 1
        if self._step_count < _CONFIG.min_step_count:
            return None
        slots = np.arange(len(self._motion))
        weights = compute_temporal_weights(self._motion.take(slots + slot + 1, mode="wrap"))
        weights = weights.take(slots - slot - 1, axis=1, mode="wrap")
        return self._ridge.score_vector(self._encoder.encode_gradients(self._gradients, weights))
