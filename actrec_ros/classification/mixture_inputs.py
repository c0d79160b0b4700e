"""Input handling shared by the GMM and Fisher vector classifiers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.classification.mixture import DiagonalGmm
from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.errors import DatasetError
from actrec_ros.features.base import FeatureSequence
from actrec_ros.features.stip import layout

_MAX_SAMPLE_COUNT = 16_000
_POSITION_WEIGHT = 5.0  # Scales positions, in body lengths, to the deviation of the descriptors.
_WINDOW_STEP_RANGE = (15, 60)


class DescriptorLayout(NamedTuple):
    """How feature rows split into descriptors. Model files store the fields in this order."""

    has_points: bool  # Rows are interest points; otherwise each step is one row.
    uses_position: bool  # Each point's position on the body is prepended to its descriptors.

    @classmethod
    def from_clips(cls, clips: Sequence[FeatureSequence], uses_position: bool) -> DescriptorLayout:
        steps = [step for clip in clips for step in clip]
        if not any(map(len, steps)):
            raise DatasetError(
                "no clip contains motion, which interest points require; "
                "for static postures use --features pca"
            )
        has_points = bool(layout.get_descriptor_slices(steps[0])) and set(map(len, steps)) != {1}
        return cls(has_points, has_points and uses_position)

    def split_descriptors(self, features: FeatureMatrix) -> list[Array]:
        if not self.has_points:
            return [features]
        parts = [features[:, columns] for columns in layout.get_descriptor_slices(features)]
        if not self.uses_position:
            return parts
        positions = features[:, layout.POSITION] * _POSITION_WEIGHT
        return [np.hstack([positions, part]) for part in parts]

    def get_motion(self, features: FeatureMatrix) -> Array:
        return features[:, layout.MOTION] if self.has_points else np.ones(len(features), np.float32)

    def fit_universal_background_models(
        self, clips: Sequence[FeatureSequence], component_count: int
    ) -> list[DiagonalGmm]:
        """Fit one GMM per descriptor to the clips of all labels."""
        rng = np.random.default_rng(0)
        parts = self.split_descriptors(sample_features(clips, rng))
        return [DiagonalGmm.fit(part, component_count, rng) for part in parts]


def sample_features(clips: Sequence[FeatureSequence], rng: np.random.Generator) -> FeatureMatrix:
    """Draw about _MAX_SAMPLE_COUNT rows at most, which bounds the fitting time."""
    steps = [step for clip in clips for step in clip]
    fraction = _MAX_SAMPLE_COUNT / max(sum(map(len, steps)), 1)
    return np.concatenate([step[rng.random(len(step)) < fraction] for step in steps])


def compute_window_steps(clips: Sequence[FeatureSequence]) -> int:
    """Return the median clip length, limited to _WINDOW_STEP_RANGE."""
    return int(np.clip(np.median([len(clip) for clip in clips]), *_WINDOW_STEP_RANGE))
