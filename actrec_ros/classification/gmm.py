"""Liu and Wang's classifier: a universal background model (UBM), adapted to each action."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.classification.base import Scores
from actrec_ros.classification.mixture import (
    DiagonalGmm,
    deserialize_gmms,
    logsumexp,
    serialize_gmms,
)
from actrec_ros.classification.mixture_inputs import (
    DescriptorLayout,
    compute_window_steps,
    sample_features,
)
from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features.base import FeatureSequence

_BATCH_STEPS = 64


class AdaptedGmmClassifier:
    """Scores a point by its log-likelihood ratio between an action's GMM and the UBM.

    The published variant has 3 components. The default has 32, and uses each point's position.
    """

    name = "gmm"
    layout: DescriptorLayout
    window_steps: int
    mean_step_score: float  # What a training step adds to the score of its own label.
    _label_count: int
    _stacked_gmms: list[DiagonalGmm]  # Per descriptor: the UBM's components, then each label's.

    def __init__(self, variant: str = "default", components: int | None = None) -> None:
        self._is_published = variant == "published"
        self._component_count = components or (3 if self._is_published else 32)

    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> AdaptedGmmClassifier:
        self.layout = DescriptorLayout.from_clips(clips, uses_position=not self._is_published)
        self.window_steps, self._label_count = compute_window_steps(clips), max(labels) + 1
        ubms = self.layout.fit_universal_background_models(clips, self._component_count)
        tables, ratios, rng = [[ubm.to_table()] for ubm in ubms], [], np.random.default_rng(0)
        for label in range(self._label_count):
            selected = [clip for clip, other in zip(clips, labels, strict=True) if other == label]
            parts = self.layout.split_descriptors(sample_features(selected, rng))
            for ubm, table, part in zip(ubms, tables, parts, strict=True):
                gmm = ubm.adapt_map(part)
                table.append(gmm.to_table())
                ratios.append(gmm.compute_log_likelihoods(part) - ubm.compute_log_likelihoods(part))
        self._stacked_gmms = [DiagonalGmm.from_table(np.vstack(table)) for table in tables]
        rows_per_step = np.mean([len(step) for clip in clips for step in clip])
        self.mean_step_score = float(np.concatenate(ratios).mean() * len(ubms) * rows_per_step)
        return self

    def score_points(self, features: FeatureMatrix) -> Array:
        """Return log-likelihood ratios, summed over the descriptors, shape (n, label_count)."""
        total = np.zeros((len(features), self._label_count + 1))
        parts = self.layout.split_descriptors(features)
        for gmm, part in zip(self._stacked_gmms, parts, strict=True):
            shape = *total.shape, len(gmm.weights) // total.shape[1]
            total += logsumexp(gmm.compute_log_densities(part).reshape(shape))
        return total[:, 1:] - total[:, :1]

    def score_clip(self, steps: FeatureSequence) -> Scores | None:
        batches = (steps[i : i + _BATCH_STEPS] for i in range(0, len(steps), _BATCH_STEPS))
        return _average_scores([self._sum_scores(np.concatenate(batch)) for batch in batches])

    def create_scorer(self) -> _GmmScorer:
        return _GmmScorer(self)

    def to_arrays(self) -> dict[str, Array]:
        return {
            "reader": np.array(self.layout),
            "sizes": np.array([self.window_steps, self._label_count]),
            "evidence": np.array(self.mean_step_score),
            **serialize_gmms(self._stacked_gmms, "bank"),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> AdaptedGmmClassifier:
        classifier = cls()
        classifier.layout = DescriptorLayout(*arrays["reader"].tolist())
        classifier.window_steps, classifier._label_count = arrays["sizes"].tolist()
        classifier.mean_step_score = float(arrays["evidence"])
        classifier._stacked_gmms = deserialize_gmms(arrays, "bank")
        return classifier

    def _sum_scores(self, features: FeatureMatrix) -> Array:
        """Return each label's score sum followed by the row count, shape (label_count + 1,)."""
        return np.append(self.score_points(features).sum(axis=0), len(features))


class _GmmScorer:
    def __init__(self, classifier: AdaptedGmmClassifier) -> None:
        self._classifier = classifier
        self._sums: deque[Array] = deque(maxlen=classifier.window_steps)

    def score_step(self, features: FeatureMatrix) -> Scores | None:
        self._sums.append(self._classifier._sum_scores(features))
        return _average_scores(self._sums)


def _average_scores(sums: Sequence[Array]) -> Scores | None:
    if not any(each[-1] for each in sums):
        return None
    total = np.sum(sums, axis=0)
    means = total[:-1] / total[-1]
    return Scores(means, float(means.max()))
