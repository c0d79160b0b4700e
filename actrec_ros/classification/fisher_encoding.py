"""Fisher vectors of a sequence of steps, from gradients that are computed once per step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actrec_ros.classification.mixture import DiagonalGmm
from actrec_ros.classification.mixture_inputs import DescriptorLayout
from actrec_ros.data import Array
from actrec_ros.features.base import FeatureSequence

_PHASE_CENTERS = (np.arange(3, dtype=np.float32)[:, None] + 0.5) / 3  # Fractions of an action.
_PHASE_STD = 1 / 6
_NORMALIZATION_EXPONENT = 0.8  # 1 would weight all components equally, whatever their point count.
MIN_BIAS_ENERGY = 1e-6


@dataclass(frozen=True)
class FisherEncoder:
    layout: DescriptorLayout
    gmms: Sequence[DiagonalGmm]
    bias_energy: float = MIN_BIAS_ENERGY
    """The square of an appended constant, the only nonzero entry for a sequence without motion."""

    def compute_gradients(self, steps: FeatureSequence) -> tuple[Array, Array]:
        """Return each step's gradient with respect to the GMM means (t, d), and its motion (t,)."""
        features = np.concatenate(steps)
        motion = self.layout.get_motion(features)
        pad = _create_padder([len(step) for step in steps])
        gradients = []
        for gmm, part in zip(self.gmms, self.layout.split_descriptors(features), strict=True):
            weights = pad(gmm.compute_posteriors(part) * np.sqrt(motion)[:, None])
            gradient: Array = weights.transpose(0, 2, 1) @ pad(part)
            gradient -= weights.sum(axis=1)[..., None] * gmm.means
            gradients.append(gradient.reshape(len(steps), -1))
        return np.hstack(gradients) * self._scales, pad(motion).sum(axis=1)

    def encode_gradients(self, gradients: Array, temporal_weights: Array) -> Array:
        """Pool `gradients` (t, d) by `temporal_weights` (3, t) into a unit vector (3d + 1,)."""
        normalized = self.apply_intra_normalization(temporal_weights @ gradients)
        vector = np.append(normalized, np.float32(self.bias_energy**0.5))
        return vector / np.sqrt(vector @ vector)

    def apply_intra_normalization(self, pooled: Array) -> Array:
        """Suppress bursts of similar points, so that a swaying trunk does not outweigh a hand."""
        return pooled * self._compute_gains(pooled)

    def compute_contributions(self, steps: FeatureSequence, weights: Array) -> Array:
        """Return what each feature row adds to `weights @ vector`, up to a common factor."""
        gradients, motion = self.compute_gradients(steps)
        temporal_weights = compute_temporal_weights(motion)
        gains = self._compute_gains(temporal_weights @ gradients)
        slopes = temporal_weights.T @ (weights[:-1].reshape(gains.shape) * gains)
        contributions = [
            self.compute_gradients(list(step[:, None]))[0] @ slope
            for step, slope in zip(steps, slopes, strict=True)
            if len(step)
        ]
        return np.concatenate(contributions)

    def _compute_gains(self, pooled: Array) -> Array:
        sizes = self._component_sizes
        energies = np.add.reduceat(pooled * pooled, sizes.cumsum() - sizes, axis=1)
        return ((energies + np.float32(1e-8)) ** (-_NORMALIZATION_EXPONENT / 2)).repeat(sizes, 1)

    @cached_property
    def _component_sizes(self) -> Array:
        return np.array([len(mean) for gmm in self.gmms for mean in gmm.means])

    @cached_property
    def _scales(self) -> Array:
        variances = [(gmm.variances * gmm.weights[:, None]).ravel() for gmm in self.gmms]
        return 1 / np.sqrt(np.concatenate(variances))


def compute_temporal_weights(motion: Array) -> Array:
    """Return each step's weight per phase (3, t). Cumulative motion replaces time."""
    cumulative = np.cumsum(motion + np.float32(1e-6))
    progress = (cumulative - motion / 2) / cumulative[-1]
    return np.exp(-0.5 * ((progress - _PHASE_CENTERS) / _PHASE_STD) ** 2)


def _create_padder(counts: Sequence[int]) -> Callable[[Array], Array]:
    """Return a function that zero-pads (sum(counts), ...) to (len(counts), max(counts), ...)."""
    if len(counts) == 1:
        return lambda values: values[None]
    mask = np.arange(max(counts)) < np.array(counts)[:, None]

    def pad_values(values: Array) -> Array:
        padded = np.zeros(mask.shape + values.shape[1:], np.float32)
        padded[mask] = values
        return padded

    return pad_values
