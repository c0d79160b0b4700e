"""Space-time interest points after Liu and Wang, computed online."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features.base import FeatureSequence
from actrec_ros.features.stip import layout
from actrec_ros.features.stip.extractor import PointExtractor
from actrec_ros.sampling import subsample_uniformly

_MAX_FIT_STEP_COUNT = 1500
_HOG_WEIGHT = 0.5


class InterestPoints:
    """One row per point (see `layout`), and no rows without motion.

    The published variant outputs HOG and HOF unchanged. The default detects more points, adds
    motion in depth, and reduces the descriptors by PCA.
    """

    name = "stip"
    rate_hz = 15.0
    mirrored = False  # Flipping lowers accuracy: which hand moves is informative.

    def __init__(self, variant: str = "default", suppression: bool = True) -> None:
        self._published = variant == "published"
        self._suppression = suppression
        self._bases: list[tuple[Array, Array]] = []

    def create_extractor(self) -> PointExtractor:
        return PointExtractor(self._published, self._suppression)

    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> InterestPoints:
        if not self._published:
            nonempty = [step for clip in clips for step in clip if len(step)]
            zero_row = np.zeros((1, layout.HISTORY.stop), np.float32)
            sample = np.concatenate([*subsample_uniformly(nonempty, _MAX_FIT_STEP_COUNT), zero_row])
            self._bases = [
                _fit_basis(group, columns.stop - columns.start)
                for group, columns in zip(_group_descriptors(sample), layout.REDUCED, strict=True)
            ]
        return self

    def transform(self, descriptors: FeatureMatrix) -> FeatureMatrix:
        if self._published:
            return descriptors
        pairs = zip(_group_descriptors(descriptors), self._bases, strict=True)
        reduced = [(group - mean) @ axes for group, (mean, axes) in pairs]
        return np.hstack([descriptors[:, : layout.POSITION.stop], *reduced])

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"published": np.array(self._published), "suppress": np.array(self._suppression)}
        for index, (mean, axes) in enumerate(self._bases):
            arrays |= {f"mean{index}": mean, f"axes{index}": axes}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> InterestPoints:
        features = cls("published" if arrays["published"] else "default", bool(arrays["suppress"]))
        count = 0 if features._published else len(layout.REDUCED)
        features._bases = [(arrays[f"mean{i}"], arrays[f"axes{i}"]) for i in range(count)]
        return features


def _group_descriptors(descriptors: FeatureMatrix) -> tuple[Array, Array, Array]:
    """The PCA input for each slice of `layout.REDUCED`."""
    motion = descriptors[:, layout.HOF.start : layout.DEPTH_FLOW.stop]
    motion = motion / (np.linalg.norm(motion, axis=1, keepdims=True) + 1e-6)
    shape = np.hstack([descriptors[:, layout.CHANGE], _HOG_WEIGHT * descriptors[:, layout.HOG]])
    return motion, shape, descriptors[:, layout.HISTORY]


def _fit_basis(samples: Array, axis_count: int) -> tuple[Array, Array]:
    """The mean and the half-whitened principal axes, scaled to a mean variance of 1."""
    mean = samples.mean(axis=0)
    centered = (samples - mean).astype(np.float64)
    variances, axes = np.linalg.eigh(centered.T @ centered / len(samples))
    stds = np.sqrt(np.abs(variances[-axis_count:]) + 1e-6)
    return mean, (axes[:, -axis_count:] / np.sqrt(stds * stds.mean())).astype(np.float32)
