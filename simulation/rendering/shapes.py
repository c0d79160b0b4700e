"""The geometric primitives that everything is built from, and their materials.

A solid is one row of numbers, so that the ray caster can take a whole scene as one array.
"""

import colorsys
from collections.abc import Sequence

import numpy as np

from simulation.common import Array, Rng, sample_bernoulli, sample_choice

Vector = Sequence[float] | Array

# Columns: origin, axes (a 3x3 matrix, row by row), three sizes, the primitive, the material.
ORIGIN, AXES, SIZE, PRIMITIVE = 0, 3, 12, 15
COLOR, SECOND_COLOR, PATTERN, PATTERN_SIZE, NOISE_AMPLITUDE = 16, 19, 22, 23, 24
COLUMN_COUNT = 25
CONE, BOX = 0, 1
PLAIN, HOOPS, STRIPES, CHECKS, BLOTCHES, PLANKS, TILES, SPLIT, HAIR, GLOW = range(10)

SKIN_LIGHT, SKIN_DARK = np.array([165.0, 185.0, 228.0]), np.array([38.0, 52.0, 80.0])


def build_material(
    color: Vector,
    second_color: Vector | None = None,
    pattern: int = PLAIN,
    pattern_size: float = 0.1,
    noise_amplitude: float = 0.1,
) -> Array:
    """Return a material (9,): two BGR colours, a pattern, its size in metres, and texture noise."""
    return np.array(
        [
            *color,
            *(color if second_color is None else second_color),
            pattern,
            pattern_size,
            noise_amplitude,
        ]
    )


def build_cone(
    start: Vector, end: Vector, radii: tuple[float, float], material: Array, flattening: float = 1.0
) -> Array:
    """Return a tapered capsule (25,), scaled along its own x axis by `flattening`."""
    axis = np.subtract(end, start, dtype=float)
    length = float(np.sqrt(axis @ axis))
    x, y, z = axis / length
    # The shortest rotation from the nearer vertical keeps the local x axis pointing forwards.
    sign = 1.0 if z >= 0 else -1.0
    k = 1 / (1 + abs(z))
    axes = [
        flattening * (1 - x * x * k),
        -x * y * k,
        x,
        -flattening * x * y * k,
        1 - y * y * k,
        y,
        -flattening * sign * x,
        -sign * y,
        z,
    ]
    return np.array([*start, *axes, *radii, length, CONE, *material])


def build_box(low: Vector, high: Vector, material: Array) -> Array:
    """Return a box between two opposite corners."""
    center, half_size = np.add(low, high) / 2, np.abs(np.subtract(high, low)) / 2
    return np.array([*center, 1, 0, 0, 0, 1, 0, 0, 0, 1, *half_size, BOX, *material])


def transform_solids(solids: Array, axes: Array, origin: Array) -> Array:
    """Return solids (P, 25) rotated by `axes` (..., 3, 3) and moved to `origin` (..., 3)."""
    origins = (axes @ solids[:, :AXES, None])[..., 0] + origin
    transformed = np.empty((*origins.shape[:-1], COLUMN_COUNT))
    transformed[..., :AXES] = origins
    transformed[..., AXES:SIZE] = (axes @ solids[:, AXES:SIZE].reshape(-1, 3, 3)).reshape(
        *origins.shape[:-1], 9
    )
    transformed[..., SIZE:] = solids[:, SIZE:]
    return transformed


def sample_color(
    rng: Rng, value: tuple[float, float] = (0.08, 0.95), saturation: float = 0.8
) -> Array:
    """Return a BGR colour, more often dull than vivid."""
    rgb = colorsys.hsv_to_rgb(rng.random(), saturation * rng.random() ** 1.5, rng.uniform(*value))
    return np.array(rgb[::-1]) * 255


def sample_wood_color(rng: Rng) -> Array:
    """Return the BGR colour of some wood."""
    rgb = colorsys.hsv_to_rgb(
        rng.uniform(0.04, 0.11), rng.uniform(0.3, 0.7), rng.uniform(0.2, 0.85)
    )
    return np.array(rgb[::-1]) * 255


def sample_fabric(
    rng: Rng,
    color: Array | None = None,
    pattern_probability: float = 0.4,
    pattern_size: float = 0.06,
) -> Array:
    """Return a plain or patterned fabric."""
    color = sample_color(rng) if color is None else color
    pattern = (
        sample_choice(rng, (HOOPS, STRIPES, CHECKS, BLOTCHES))
        if sample_bernoulli(rng, pattern_probability)
        else PLAIN
    )
    second_color = color + (sample_color(rng) - color) * rng.uniform(0.3, 1)
    return build_material(
        color, second_color, pattern, pattern_size * rng.uniform(0.5, 1.8), rng.uniform(0.1, 0.4)
    )
