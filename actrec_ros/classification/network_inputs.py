"""The network's input vector for one step, normalized by the person's apparent size.

The numeric constants are part of the trained networks: changing one requires retraining.
"""

from __future__ import annotations

import numpy as np

from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features import body

HISTORY_LENGTH = 30  # Steps over which size and displacement are measured.
_LAGS = -1 - np.array([0, 1, 3, 6, 10, 18, HISTORY_LENGTH - 1])
_CENTROID_COLUMNS = np.array([4, 5] * 3)
_SIZE_EPSILON = np.float32(0.01)


def project_silhouettes(features: FeatureMatrix, shape_basis: Array) -> FeatureMatrix:
    """Replace the silhouette's pixels with their principal components."""
    return np.hstack([features[:, : body.SHAPE.start], features[:, body.SHAPE] @ shape_basis])


def build_inputs(features: FeatureMatrix, positions: Array) -> Array:
    """Combine projected `features` (n, d) and `positions` (n, HISTORY_LENGTH, 7)."""
    position, flow = features[:, body.POSITION], features[:, body.FLOW]
    sides = positions[..., 2:4] - positions[..., 0:2]
    scale = 1 / (sides.reshape(len(features), -1).max(axis=1, keepdims=True) + _SIZE_EPSILON)
    lagged = positions[:, _LAGS]
    lagged[..., :6] -= position[:, None, _CENTROID_COLUMNS]
    lagged *= scale[..., None]
    speeds = flow[:, :5] * scale
    parts = [
        lagged.reshape(len(features), -1),
        np.hypot(lagged[:, 1:, 4], lagged[:, 1:, 5]),
        np.log(sides[:, -1] + _SIZE_EPSILON),
        position[:, 1:4:2],
        np.tanh(speeds / 2),
        np.tanh(np.hypot(speeds[:, :1], speeds[:, 1:2]) / 2),
        np.tanh(flow[:, 5:7] / 3),
        flow[:, 7:8] * scale,
        (flow[:, 8:] - position[:, 4:6]) * scale * (flow[:, 7:8] > 0),
        features[:, body.EXTENT],
        features[:, body.SECOND_MOMENTS.start : body.FRAMING.stop],
        features[:, body.MOTION.start :],
        _compute_invariants(features, sides[:, -1].max(axis=1), scale[:, 0]),
    ]
    return np.concatenate(parts, axis=1)


def _compute_invariants(features: FeatureMatrix, side: Array, scale: Array) -> Array:
    """Compute rotation-invariant measures, for ceiling cameras."""
    xx, xy, yy = features[:, body.SECOND_MOMENTS].T
    x, y = features[:, body.POSITION][:, 4:6].T
    mean, anisotropy = (xx + yy) / 2 + np.float32(1e-4), np.hypot((xx - yy) / 2, xy)
    length = np.sqrt(mean + anisotropy) * side
    # Seen from above, a standing person's major axis points away from the image center.
    radial = ((xx - yy) * (x * x - y * y) + 4 * xy * x * y) / (x * x + y * y + _SIZE_EPSILON)
    measures = [
        length * scale * 3,
        np.log(length + np.float32(0.003)),
        anisotropy / mean,
        radial / mean,
        np.hypot(x, y),
    ]
    return np.array(measures).T
