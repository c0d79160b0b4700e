"""Principal components of the total scatter, with every class weighted equally."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.data import Array

_MIN_VARIANCE_RATIO = 1e-6  # Relative to the largest; anything less is float32 rounding error.


class Subspace(NamedTuple):
    mean: Array  # (n,) float32.
    components: Array  # (d, n) float32, orthonormal, by descending variance.

    def transform(self, samples: Array) -> Array:
        return (samples - self.mean) @ self.components.T


def fit_subspace(classes: Sequence[Array], component_count: int) -> Subspace:
    """Equations 1 and 2 of Mandal (2016), with equal priors.

    `classes` holds one (samples, n) array per class. Data of lower rank give fewer than
    `component_count` components, and at least one.
    """
    from scipy.linalg import eigh

    mean = np.mean([samples.mean(axis=0) for samples in classes], axis=0, dtype=np.float32)
    weighted = np.concatenate(classes, dtype=np.float32)
    counts = np.array([len(samples) for samples in classes])
    weighted -= mean
    weighted /= np.sqrt(np.repeat(counts, counts) * len(classes), dtype=np.float32)[:, None]

    # With fewer samples than dimensions the Gram matrix is smaller and has the same eigenvalues.
    use_gram = len(weighted) < weighted.shape[1]
    product = weighted @ weighted.T if use_gram else weighted.T @ weighted
    subset = max(len(product) - component_count, 0), len(product) - 1
    variances, vectors = eigh(product, subset_by_index=subset, overwrite_a=True, check_finite=False)
    significant = variances > _MIN_VARIANCE_RATIO * variances[-1]
    components = np.ascontiguousarray(vectors.T[significant][::-1])
    if len(components) == 0:
        return Subspace(mean, np.eye(1, len(mean), dtype=np.float32))
    if use_gram:
        components = components @ weighted
        components /= np.linalg.norm(components, axis=1, keepdims=True)
    return Subspace(mean, components)
