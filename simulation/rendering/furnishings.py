"""Pieces of furniture as lists of solids, each with its front edge at the origin, facing x."""

from itertools import pairwise, product

import numpy as np

from simulation.common import Array, Rng, sample_bernoulli, sample_choice
from simulation.motion.clip import Seat
from simulation.rendering import shapes
from simulation.rendering.shapes import (
    build_box,
    build_cone,
    build_material,
    sample_color,
    sample_fabric,
    sample_wood_color,
)


def _sample_finish(rng: Rng) -> Array:
    return build_material(
        sample_wood_color(rng) if sample_bernoulli(rng, 0.65) else sample_color(rng, saturation=0.3)
    )


def _build_legs(depth: float, width: float, height: float, material: Array) -> list[Array]:
    corners = product((-0.04, 0.04 - depth), (0.04 - width / 2, width / 2 - 0.04))
    return [
        build_box((x - 0.02, y - 0.02, 0), (x + 0.02, y + 0.02, height), material)
        for x, y in corners
    ]


def build_seat(rng: Rng, seat: Seat) -> list[Array]:
    """Return a chair, stool, sofa or bed."""
    depth, half_width, top = seat.depth, seat.width / 2, seat.height - 0.02
    frame, fabric = (
        _sample_finish(rng),
        sample_fabric(
            rng, pattern_probability=0.6 if seat.seat_type == "bed" else 0.25, pattern_size=0.14
        ),
    )
    armchair = seat.seat_type == "chair" and sample_bernoulli(rng, 0.25)
    if seat.seat_type == "sofa" or armchair:
        arms = [
            build_box(
                (-depth, side * half_width, 0.03),
                (0, side * (half_width + 0.14), top + 0.18),
                fabric,
            )
            for side in (1, -1)
        ]
        back = build_box(
            (-depth - 0.18, -half_width - 0.14, 0.03),
            (-depth, half_width + 0.14, top + rng.uniform(0.35, 0.5)),
            fabric,
        )
        return [build_box((-depth, -half_width, 0.05), (0, half_width, top), fabric), back, *arms]
    if seat.seat_type == "bed":
        pillow = build_cone(
            (-0.3, 0.22 - half_width, top),
            (0.3 - depth, 0.22 - half_width, top),
            (0.17, 0.17),
            sample_fabric(rng),
            0.5,
        )
        mattress = build_box(
            (-depth, -half_width, rng.uniform(0.03, top - 0.12)), (0, half_width, top), fabric
        )
        board = build_box(
            (-depth, -half_width - 0.05, 0), (0, -half_width, top + rng.uniform(0, 0.5)), frame
        )
        return [mattress, pillow, board, *_build_legs(depth, seat.width, top - 0.05, frame)]
    solids = [
        build_box((-depth, -half_width, top - 0.05), (0, half_width, top), fabric),
        *_build_legs(depth, seat.width, top - 0.04, frame),
    ]
    if seat.seat_type == "chair":
        high = top + rng.uniform(0.38, 0.55)
        solids.append(
            build_box(
                (-depth - 0.03, -half_width, top + rng.uniform(0, 0.22)),
                (-depth, half_width, high),
                fabric,
            )
        )
        solids += [
            build_box((-depth - 0.03, y - 0.02, top), (-depth + 0.01, y + 0.02, high), frame)
            for y in (-half_width, half_width)
        ]
    return solids


def build_table(rng: Rng, depth: float, width: float) -> list[Array]:
    """Return a dining or coffee table with objects on it."""
    material, top = _sample_finish(rng), sample_choice(rng, (0.42, 0.74))
    solids = [
        build_box(
            (-depth, -width / 2, top - sample_choice(rng, (0.04, 0.04, 0.25))),
            (0, width / 2, top),
            material,
        )
    ]
    for _ in range(rng.integers(3)):
        corner = np.array([-depth * rng.uniform(0.4, 0.9), width * rng.uniform(-0.45, 0.25), top])
        solids.append(build_box(corner, corner + rng.uniform(0.05, 0.25, 3), sample_fabric(rng)))
    return solids + _build_legs(depth, width, top - 0.02, material)


def build_cupboard(rng: Rng, depth: float, width: float, height: float) -> list[Array]:
    """Return a cupboard or a set of full shelves."""
    material = _sample_finish(rng)
    solids = [build_box((-depth, -width / 2, 0), (0, width / 2, height), material)]
    front = (
        sample_fabric(rng, pattern_probability=1, pattern_size=0.08)
        if sample_bernoulli(rng, 0.5)
        else build_material(material[:3] * 0.85)
    )
    levels = np.linspace(0.06, height, max(round(height / 0.45), 1) + 1)
    for low, high in pairwise(levels):
        solids.append(
            build_box((0, 0.04 - width / 2, low), (0.01, width / 2 - 0.04, high - 0.05), front)
        )
    return solids


def build_wall_item(rng: Rng) -> list[Array]:
    """Return a door, window, curtain or image for a wall at x = 0."""
    item_type = sample_choice(rng, ("door", "window", "curtain", "image"))
    half_width, low, high, material = {
        "door": (0.42, 0.0, 2.0, _sample_finish(rng)),
        "window": (
            rng.uniform(0.3, 0.8),
            0.9,
            2.1,
            build_material((255, 245, 235), sample_color(rng, (0.6, 1)), shapes.GLOW, 0.5),
        ),
        "curtain": (
            rng.uniform(0.4, 1),
            rng.uniform(0.05, 0.9),
            2.2,
            build_material(sample_color(rng), sample_color(rng), shapes.STRIPES, 0.09),
        ),
        "image": (
            rng.uniform(0.15, 0.45),
            1.3,
            rng.uniform(1.6, 2),
            sample_fabric(rng, pattern_probability=1, pattern_size=0.12),
        ),
    }[item_type]
    frame = build_box(
        (0, -half_width - 0.05, low - 0.05),
        (0.02, half_width + 0.05, high + 0.05),
        _sample_finish(rng),
    )
    return [
        frame,
        build_box((0, -half_width, low), (rng.uniform(0.025, 0.04), half_width, high), material),
    ]
