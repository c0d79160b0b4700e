"""Types, random sampling and math helpers that the whole simulator shares."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rng = np.random.Generator
Split = Literal["train", "test"]

MOTION_RATE_HZ = 30.0
"""Frame rate of every motion clip."""

Item = TypeVar("Item")


def sample_choice(rng: Rng, items: Sequence[Item], weights: Sequence[float] | None = None) -> Item:
    """Return one of `items`, uniformly or with probability proportional to `weights`."""
    if weights is None:
        return items[int(rng.integers(len(items)))]
    cumulative_weights = np.cumsum(weights)
    return items[int(np.searchsorted(cumulative_weights, rng.random() * cumulative_weights[-1]))]


def sample_bernoulli(rng: Rng, probability: float) -> bool:
    """Return True with the given probability."""
    return bool(rng.random() < probability)


def sample_sign(rng: Rng) -> float:
    """Return 1 or -1."""
    return 1.0 if sample_bernoulli(rng, 0.5) else -1.0


def smoothstep(x: Array) -> Array:
    """Rise smoothly from 0 at x <= 0 to 1 at x >= 1."""
    x = np.clip(x, 0.0, 1.0)
    return np.asarray(x * x * (3 - 2 * x))


def sample_smooth_noise(rng: Rng, frame_count: int, channel_count: int, period_s: float) -> Array:
    """Return smooth noise (frame_count, channel_count) of about unit variance."""
    position = np.arange(frame_count)[:, None] / (period_s * MOTION_RATE_HZ) + rng.random(
        channel_count
    )
    knots = rng.normal(size=(int(position.max()) + 2, channel_count))
    index, column = position.astype(int), np.arange(channel_count)
    fraction = smoothstep(position - index)
    return np.asarray(knots[index, column] * (1 - fraction) + knots[index + 1, column] * fraction)


def build_yaw_matrix(yaw: float) -> Array:
    """Return the rotation matrix (3, 3) for `yaw` radians about the z axis."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
