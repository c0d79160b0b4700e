"""Rounded and irregular objects that may be mistaken for a person on the floor."""

import numpy as np

from simulation.common import Array, Rng, sample_choice
from simulation.motion.furniture import sample_seat
from simulation.rendering.furnishings import build_seat
from simulation.rendering.shapes import build_box, build_cone, sample_fabric, transform_solids

_TIP_BACKWARDS = np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]])


def _build_heap(rng: Rng, fabric: Array) -> list[Array]:
    """Return laundry, a duvet or a group of bags."""
    spread, max_radius = rng.uniform((0.08, 0.05, 0), (0.4, 0.22, 0)), rng.uniform(0.07, 0.22)
    radii = max_radius * rng.uniform(0.4, 1, (rng.integers(2, 12), 2))
    starts = rng.uniform(-1, 1, (len(radii), 3)) * spread
    starts[:, 2] = radii[:, 0] * rng.uniform(-0.3, 1.2, len(radii))
    return [
        build_cone(start, start + rng.normal(0, (0.15, 0.15, 0.04)), (a, b), fabric)
        for start, (a, b) in zip(starts, radii, strict=True)
    ]


def _build_bag(rng: Rng, fabric: Array) -> list[Array]:
    """Return a bag, a bolster, a rolled carpet, a bin or a beanbag."""
    radius = rng.uniform(0.07, 0.33)
    end = sample_choice(
        rng, ((rng.uniform(0.1, 1.6), 0, radius), (0.05, 0, rng.uniform(0.35, 0.7)))
    )
    return [build_cone((0, 0, 0.7 * radius), end, (radius, radius * rng.uniform(0.6, 1)), fabric)]


def _build_boxes(rng: Rng, fabric: Array) -> list[Array]:
    corners = rng.normal(0, (0.3, 0.15, 0), (rng.integers(1, 5), 3))
    return [build_box(low, low + rng.uniform(0.08, (0.8, 0.5, 0.6)), fabric) for low in corners]


def _build_lying_dog(rng: Rng, fabric: Array) -> list[Array]:
    size, head_height = rng.uniform(0.5, 1.1), rng.uniform(0.08, 0.4)
    parts = [
        ((-0.3, 0, 0.11), (0.2, 0, 0.13), (0.13, 0.15)),
        ((0.3, 0, 0.15), (0.42, 0, head_height), (0.09, 0.09)),
        ((0.45, 0, head_height), (0.6, 0.05, head_height - 0.03), (0.07, 0.04)),
        *(((x, 0.1, 0.05), (x + 0.2, 0.35, 0.03), (0.05, 0.03)) for x in (-0.3, 0.15)),
    ]
    return [
        build_cone(np.multiply(start, size), np.multiply(end, size), (a * size, b * size), fabric)
        for start, end, (a, b) in parts
    ]


def _build_office_chair(rng: Rng, fabric: Array) -> list[Array]:
    top, radius = rng.uniform((0.6, 0.15), (0.95, 0.25))
    legs = [
        build_cone((0, 0, 0.15), (0.3 * np.cos(a), 0.3 * np.sin(a), 0.04), (0.03, 0.03), fabric)
        for a in np.linspace(0, 2 * np.pi, 5, endpoint=False)
    ]
    return [
        *legs,
        build_cone((0, 0, 0.1), (0, 0, 0.42), (0.035, 0.035), fabric),
        *(
            build_cone((x, -0.16, 0.44), (x, 0.16, 0.44), (0.07, 0.07), fabric)
            for x in (-0.1, 0, 0.1)
        ),
        build_cone((-0.22, 0, 0.65), (-0.27, 0, top), (radius, radius), fabric, 0.3),
    ]


def _build_upholstered_seat(rng: Rng, fabric: Array) -> list[Array]:
    """Return an armchair or a sofa with rounded cushions."""
    y, radius, top = rng.uniform((0.25, 0.08, 0.55), (0.8, 0.18, 0.85))
    rows = [(0.25, 0.3), (0.1, 0.33), (-0.1, 0.33), (-0.3, 0.5), (-0.33, top), (0.25, 0.12)]
    return [
        *(build_cone((x, -y, z), (x, y, z), (radius, radius), fabric) for x, z in rows),
        *(
            build_cone((-0.3, side, z), (0.25, side, z), (radius, radius), fabric)
            for side in (-y - radius, y + radius)
            for z in (0.15, 0.35, 0.5)
        ),
    ]


def _build_tipped_chair(rng: Rng, _: Array) -> list[Array]:
    chair = sample_seat(rng, "chair")
    solids = np.array(build_seat(rng, chair))
    return list(transform_solids(solids, _TIP_BACKWARDS, np.array([0.4, 0, chair.depth + 0.03])))


_BUILDER_WEIGHTS = {
    _build_heap: 4,
    _build_bag: 2,
    _build_boxes: 2,
    _build_lying_dog: 1.5,
    _build_office_chair: 2,
    _build_upholstered_seat: 2,
    _build_tipped_chair: 0.7,
}


def sample_clutter(rng: Rng) -> list[Array]:
    """Return the solids of one random object on the floor at the origin."""
    build_object = sample_choice(rng, list(_BUILDER_WEIGHTS), list(_BUILDER_WEIGHTS.values()))
    return build_object(rng, sample_fabric(rng))
