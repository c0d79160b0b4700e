"""Gaussian mixture models (GMMs) with diagonal covariances.

scikit-learn fits them. Inference, and MAP adaptation, which scikit-learn lacks, use NumPy.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actrec_ros.data import Array


@dataclass(frozen=True)
class GmmConfig:
    em_iteration_count: int = 12
    min_samples_per_component: int = 20
    regularization_ratio: float = 0.02  # Of the data's mean variance; added to each variance.
    map_iteration_count: int = 3
    map_relevance_samples: float = 8.0  # The prior's weight per component.


_CONFIG = GmmConfig()
_EPSILON = 1e-6
_MIN_EXPONENT = -30  # Avoids denormal numbers, which slow every later product tenfold.


@dataclass(frozen=True, eq=False)
class DiagonalGmm:
    weights: Array  # (k,)
    means: Array  # (k, d)
    variances: Array  # (k, d)

    @classmethod
    def fit(cls, samples: Array, component_count: int, rng: np.random.Generator) -> DiagonalGmm:
        """Fit to `samples` (n, d) by EM, with fewer components if n is small."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        count = max(1, min(component_count, len(samples) // _CONFIG.min_samples_per_component))
        # scikit-learn requires two samples, and float32 is too coarse for its variances.
        samples = samples.astype(np.float64).repeat(2 if len(samples) == 1 else 1, axis=0)
        variances = samples.var(axis=0) + _EPSILON
        gmm = GaussianMixture(
            count,
            covariance_type="diag",
            reg_covar=_CONFIG.regularization_ratio * variances.mean(),
            max_iter=_CONFIG.em_iteration_count,
            init_params="random",  # Skips k-means; the three values below replace its result.
            weights_init=np.full(count, 1 / count),
            means_init=samples[rng.choice(len(samples), count, replace=False)],
            precisions_init=np.tile(1 / variances, (count, 1)),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            gmm.fit(samples)
        return cls(
            *(each.astype(np.float32) for each in (gmm.weights_, gmm.means_, gmm.covariances_))
        )

    @classmethod
    def from_table(cls, table: Array) -> DiagonalGmm:
        return cls(table[:, 0], *map(np.ascontiguousarray, np.hsplit(table[:, 1:], 2)))

    def to_table(self) -> Array:
        """Return each component's weight, means and variances, shape (k, 1 + 2d)."""
        return np.column_stack([self.weights, self.means, self.variances])

    def adapt_map(self, samples: Array) -> DiagonalGmm:
        """Adapt to `samples` (n, d) by MAP EM, with this GMM as the prior."""
        gmm, relevance = self, _CONFIG.map_relevance_samples
        prior_squares = relevance * (self.variances + self.means**2)
        for _ in range(_CONFIG.map_iteration_count if len(samples) else 0):
            posteriors = gmm.compute_posteriors(samples)
            counts = posteriors.sum(axis=0)[:, None] + relevance
            means = (posteriors.T @ samples + relevance * self.means) / counts
            squares = posteriors.T @ (samples * samples) + prior_squares
            variances = np.maximum(squares / counts - means**2, self.variances / 2)
            gmm = DiagonalGmm(counts[:, 0] / counts.sum(), means, variances)
        return gmm

    def compute_log_densities(self, samples: Array) -> Array:
        """Return log(weight × density) of each sample under each component, shape (n, k)."""
        linear, quadratic, constant = self._coefficients
        return samples @ linear + (samples * samples) @ quadratic + constant

    def compute_log_likelihoods(self, samples: Array) -> Array:
        return logsumexp(self.compute_log_densities(samples))

    def compute_posteriors(self, samples: Array) -> Array:
        logs = self.compute_log_densities(samples)
        densities = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), _MIN_EXPONENT))
        return densities / densities.sum(axis=1, keepdims=True)

    @cached_property
    def _coefficients(self) -> tuple[Array, Array, Array]:
        linear = self.means / self.variances
        offset = (np.log(2 * np.pi * self.variances) + self.means * linear).sum(axis=1)
        return linear.T.copy(), (-0.5 / self.variances).T.copy(), np.log(self.weights) - offset / 2


def logsumexp(logs: Array) -> Array:
    """Return log(Σ exp) over the last axis."""
    peak = logs.max(axis=-1)
    return peak + np.log(np.exp(np.maximum(logs - peak[..., None], _MIN_EXPONENT)).sum(axis=-1))


def serialize_gmms(gmms: Sequence[DiagonalGmm], prefix: str) -> dict[str, Array]:
    return {f"{prefix}{index}": gmm.to_table() for index, gmm in enumerate(gmms)}


def deserialize_gmms(arrays: Mapping[str, Array], prefix: str) -> list[DiagonalGmm]:
    count = sum(key.rstrip("0123456789") == prefix for key in arrays)
    return [DiagonalGmm.from_table(arrays[f"{prefix}{index}"]) for index in range(max(count, 1))]
