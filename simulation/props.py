"""Moving objects that are not people. Positions are (3,) in metres, and yaws in radians."""

from itertools import pairwise

import numpy as np

from simulation.actors import Prop, interpolate_trajectory
from simulation.common import Array, Rng, build_yaw_matrix, sample_bernoulli, sample_choice
from simulation.motion.clip import Clip
from simulation.motion.furniture import sample_seat
from simulation.motion.skeleton import compute_yaw
from simulation.rendering import shapes
from simulation.rendering.furnishings import build_seat
from simulation.rendering.shapes import (
    build_box,
    build_cone,
    build_material,
    sample_color,
    sample_fabric,
    sample_wood_color,
)


def _advance_position(position: Array, yaw: float, distance: float) -> tuple[float, float]:
    return position[0] + distance * np.cos(yaw), position[1] + distance * np.sin(yaw)


def build_cat(rng: Rng, position: Array, yaw: float, start_s: float) -> Prop:
    """Return a cat that jumps down from `position` at `start_s`, walks a little, and lies down."""
    fur = build_material(
        sample_wood_color(rng) * rng.uniform(0.2, 1.2),
        sample_color(rng, saturation=0.1),
        shapes.BLOTCHES,
        0.08,
    )
    solids = [
        build_cone((-0.15, 0, 0.2), (0.12, 0, 0.2), (0.08, 0.075), fur),
        build_cone((0.2, 0, 0.27), (0.24, 0, 0.26), (0.055, 0.04), fur),
        build_cone((-0.22, 0, 0.23), (-0.4, 0.04, 0.33), (0.02, 0.014), fur),
        *(
            build_cone((x, y, 0.18), (x + y, y, 0.02), (0.03, 0.018), fur)
            for x in (-0.16, 0.12)
            for y in (-0.04, 0.04)
        ),
    ]
    walk_distance = rng.uniform(0.3, 1.4)
    trajectory = interpolate_trajectory(
        (start_s - 0.4, *position[:2], position[2] - 0.12, yaw, 0),
        (start_s, *position, yaw, 0),
        (
            start_s + 0.2,
            *_advance_position(position, yaw, 0.35),
            0.85 * position[2],
            yaw,
            0.9 * position[2],
        ),
        (start_s + 0.4, *_advance_position(position, yaw, 0.7), 0, yaw, 0),
        (
            start_s + 0.4 + walk_distance * 1.6,
            *_advance_position(position, yaw, 0.7 + walk_distance),
            0,
            yaw,
            0,
        ),
        (
            start_s + 1.0 + walk_distance * 1.6,
            *_advance_position(position, yaw, 0.7 + walk_distance),
            -0.12,
            yaw + 0.5,
            0,
        ),
    )
    return Prop(np.array(solids), trajectory)


def build_coat(rng: Rng, position: Array, yaw: float, start_s: float) -> Prop:
    """Return a coat that hangs above `position`, and drops to the floor at `start_s`."""
    fabric, length = sample_fabric(rng), rng.uniform(0.25, 0.5)
    solids = [build_cone((0, 0, -length), (0, 0, 0), (0.22, 0.18), fabric, 0.35)]
    solids += [
        build_cone((0, 0.17 * side, 0.05), (0, 0.3 * side, -0.4), (0.06, 0.05), fabric)
        for side in (1, -1)
    ]
    hang_height, fractions = rng.uniform(1.1, 1.6), np.linspace(0, 1, 6)
    keyframes = [
        (
            start_s + 0.6 * s,
            *_advance_position(position, yaw, 0.2 * s),
            hang_height - (hang_height - 0.04) * s * s,
            yaw,
            np.pi / 2 * s**3,
        )
        for s in fractions
    ]
    return Prop(np.array(solids), interpolate_trajectory(*keyframes))


def build_pushed_chair(rng: Rng, position: Array, yaw: float, start_s: float) -> Prop:
    """Return a chair that slides a little way, and perhaps tips over."""
    end, final_yaw = (
        _advance_position(position, yaw, rng.uniform(0.4, 1.2)),
        yaw + rng.normal(0, 0.4),
    )
    keyframes = [(start_s, *position[:2], 0, yaw, 0), (start_s + 1.2, *end, 0, final_yaw, 0)]
    if sample_bernoulli(rng, 0.3):
        keyframes += [
            (start_s + 1.6, *end, 0, final_yaw, 0.5),
            (start_s + 1.9, *end, 0.02, final_yaw, 1.5),
        ]
    return Prop(
        np.array(build_seat(rng, sample_seat(rng, "chair"))), interpolate_trajectory(*keyframes)
    )


def build_door(rng: Rng, hinge: Array, yaw: float, start_s: float) -> Prop:
    """Return a door that swings open."""
    leaf = build_box((-0.02, 0, 0), (0.02, 0.82, 2), build_material(sample_wood_color(rng)))
    open_keyframe = start_s + rng.uniform(0.8, 2), *hinge, yaw - rng.uniform(0.8, 1.6), 0
    return Prop(leaf[None], interpolate_trajectory((start_s, *hinge, yaw, 0), open_keyframe))


def build_curtain(rng: Rng, rail: Array, yaw: float) -> Prop:
    """Return a curtain that sways from a rail."""
    half_width, frequency = rng.uniform(0.25, 0.7), rng.uniform(0.6, 1.6)
    sheet = build_box(
        (-0.01, -half_width, -rng.uniform(1.1, 1.7)),
        (0.01, half_width, 0),
        build_material(sample_color(rng), sample_color(rng), shapes.STRIPES, 0.08),
    )

    def trajectory(times: Array) -> Array:
        sway = np.outer(np.sin(2.1 * frequency * times), [0, 0, 0, 0.1, 0]) + np.outer(
            np.sin(1.3 * frequency * times), [0, 0, 0, 0, 0.07]
        )
        return np.add([*rail, yaw, 0], sway)

    return Prop(sheet[None], trajectory)


def build_plant(rng: Rng, position: Array) -> list[Prop]:
    """Return the branches of a potted plant, each swaying at its own frequency."""
    green = build_material(np.array([45, 125, 60]) * rng.uniform(0.4, 1.3))
    height, spread, sway_amplitude = rng.uniform((0.8, 0.12, 0.02), (1.8, 0.3, 0.09))

    def build_branch() -> Prop:
        stems = rng.normal(0, spread, (rng.integers(4, 10), 3))
        stems[:, 2] = rng.uniform(0.3, 1, len(stems)) * height
        leaves = [
            build_cone(stem, stem + rng.normal(0, 0.09, 3), (0.065, 0.03), green, 0.4)
            for stem in stems
        ]
        yaw, phase, frequency = rng.uniform((0, 0, 2), (7, 7, 9))
        sway = np.array([0, 0, 0, 2 * sway_amplitude, sway_amplitude])
        return Prop(
            np.array(leaves),
            lambda times: (
                np.array([*position, yaw, 0]) + np.outer(np.sin(frequency * times + phase), sway)
            ),
        )

    return [build_branch() for _ in range(6)]


def build_screen(rng: Rng, position: Array, yaw: float) -> Prop:
    """Return a screen that alternates between a bright and a dim image several times a second."""
    materials = [
        build_material(sample_color(rng, value), sample_color(rng, value), shapes.GLOW, 0.2)
        for value in ((0.6, 1), (0.05, 0.4))
    ]
    half_width, frequency = rng.uniform(0.25, 0.6), rng.uniform(0.3, 1.2)
    faces = [
        build_box(
            (0, -half_width, -0.6 * half_width),
            (0.01 * side, half_width, 0.6 * half_width),
            material,
        )
        for side, material in zip((1, -1), materials, strict=True)
    ]
    return Prop(
        np.array(faces),
        lambda times: (
            np.array([*position, yaw, 0])
            + np.outer(np.sin(9 * frequency * times) > np.sin(2.3 * times), [0, 0, 0, np.pi, 0])
        ),
    )


def build_blanket(rng: Rng, lying_clip: Clip, start_s: float) -> Prop:
    """Return a blanket that appears above somebody who is lying, and settles on their body."""
    chest, feet = lying_clip.points[-1, 2], lying_clip.points[-1, [10, 13]].mean(axis=0)
    yaw = float(np.arctan2(*(feet - chest)[1::-1]))
    drape = build_cone(
        (0.15, 0, 0), (0.95, 0, 0), (0.45, 0.42), sample_fabric(rng, pattern_size=0.15), 0.62
    )
    heights = ((start_s - 0.01, -9.0), (start_s, 0.7), (start_s + 1.2, 0.04))
    return Prop(
        drape[None],
        interpolate_trajectory(*((time, *chest[:2], height, yaw, 0) for time, height in heights)),
    )


def _attach_to_user(solids: list[Array], user_clip: Clip, end_s: float) -> Prop:
    def trajectory(times: Array) -> Array:
        root, rotations = user_clip.sample_poses(np.minimum(times, end_s))
        return np.column_stack([root[:, :2], 0 * times, compute_yaw(rotations[:, 0]), 0 * times])

    return Prop(np.array(solids), trajectory)


def build_walking_frame(user_clip: Clip, end_s: float) -> Prop:
    """Return a walking frame that moves ahead of its user until `end_s`."""
    metal, tube = build_material((170, 170, 175)), (0.016, 0.016)
    solids = [
        build_cone((x, y, 0), (x, y, 0.85), tube, metal)
        for x in (0.25, 0.65)
        for y in (-0.27, 0.27)
    ]
    for z in (0.45, 0.85):
        solids += [build_cone((0.25, y, z), (0.65, y, z), tube, metal) for y in (-0.27, 0.27)]
        solids.append(build_cone((0.65, -0.27, z), (0.65, 0.27, z), tube, metal))
    return _attach_to_user(solids, user_clip, end_s)


def build_wheelchair(user_clip: Clip, end_s: float) -> Prop:
    """Return a wheelchair that stays under its user until `end_s`."""
    dark = build_material((45, 42, 40))
    solids = [
        build_box((-0.24, -0.23, 0.38), (0.2, 0.23, 0.44), dark),
        build_box((-0.27, -0.23, 0.44), (-0.23, 0.23, 0.92), dark),
    ]
    rim = [(0.3 * np.cos(a) - 0.08, 0.3 * np.sin(a) + 0.31) for a in np.linspace(0, 2 * np.pi, 11)]
    for y in (-0.3, 0.3):
        solids += [
            build_cone((a[0], y, a[1]), (b[0], y, b[1]), (0.02, 0.02), dark)
            for a, b in pairwise(rim)
        ]
        solids.append(build_cone((0.18, 0.8 * y, 0.42), (0.3, 0.8 * y, 0.04), (0.016, 0.04), dark))
    return _attach_to_user(solids, user_clip, end_s)


def displace_prop(
    prop: Prop, interval_s: tuple[float, float], direction: float, distance: float, tilt: float
) -> Prop:
    """Return `prop` sliding by `distance` and tipping by `tilt` about its edge in `interval_s`.

    `direction` is relative to the prop's heading.
    """
    solids = shapes.transform_solids(prop.solids, build_yaw_matrix(-direction), np.zeros(3))
    pivot_x = solids[:, 0].max()

    def trajectory(times: Array) -> Array:
        x, y, z, yaw, _ = prop.trajectory(times).T
        progress = np.interp(times, interval_s, (0, 1))
        heading, pitch = yaw + direction, tilt * progress**2
        offset = distance * progress * (2 - progress) + pivot_x * (1 - np.cos(pitch))
        x, y = x + offset * np.cos(heading), y + offset * np.sin(heading)
        return np.column_stack([x, y, z + pivot_x * np.sin(pitch), heading, pitch])

    return Prop(solids, trajectory)


def build_dog(rng: Rng, owner_clip: Clip, offset: Array) -> Prop:
    """Return a dog that follows its owner with a delay, at about `offset` (2,) from them."""
    fur = build_material(
        sample_wood_color(rng) * rng.uniform(0.15, 1.2),
        sample_color(rng, saturation=0.1),
        sample_choice(rng, (shapes.PLAIN, shapes.BLOTCHES)),
        0.15,
    )
    parts = [
        ((-0.5, 0, 0.78), (0.35, 0, 0.76), (0.19, 0.24)),
        ((0.45, 0, 0.85), (0.68, 0, 1.12), (0.15, 0.15)),
        ((0.72, 0, 1.12), (1.0, 0, 1.05), (0.11, 0.06)),
        ((-0.65, 0, 0.88), (-1.0, 0.1, 1.05), (0.05, 0.03)),
        *(
            ((x, y, 0.7), (x + y, y, 0.05), (0.09, 0.05))
            for x in (-0.5, 0.35)
            for y in (-0.11, 0.11)
        ),
    ]
    size = rng.uniform(0.3, 0.7)
    solids = [
        build_cone(np.multiply(start, size), np.multiply(end, size), (a * size, b * size), fur)
        for start, end, (a, b) in parts
    ]
    key_times = np.arange(-1, owner_clip.duration_s + 2)
    positions = owner_clip.sample_poses(key_times - 0.5)[0][:, :2] + offset
    positions += rng.normal(0, 0.15, positions.shape)
    yaws = np.unwrap(np.arctan2(*np.gradient(positions, axis=0).T[::-1]))
    keyframes = np.column_stack([key_times, positions, 0 * yaws, yaws, 0 * yaws])
    return Prop(np.array(solids), interpolate_trajectory(*keyframes))
