"""Dressed people and a humanoid robot, as solids fixed to the skeleton's joints."""

from dataclasses import dataclass

import numpy as np

from simulation.common import Array, Rng, sample_bernoulli, sample_choice
from simulation.motion.skeleton import (
    ANKLES,
    CHEST,
    ELBOWS,
    HIPS,
    KNEES,
    NECK,
    PELVIS,
    SHIN_LENGTH_M,
    SHOULDERS,
    THIGH_LENGTH_M,
    WAIST,
)
from simulation.rendering import shapes
from simulation.rendering.shapes import (
    build_box,
    build_cone,
    build_material,
    sample_color,
    sample_fabric,
)

_BodyPart = tuple[int, Array]
_ORIGIN = (0, 0, 0)


@dataclass(frozen=True)
class BodyModel:
    """Solids (P, 25), each in the frame of the joint with the same index in `joints`."""

    joints: Array
    solids: Array


@dataclass(frozen=True)
class Outfit:
    """Materials for top and legs, and the style: "trousers", "shorts", "skirt" or "robe"."""

    top: Array
    bottom: Array
    style: str = "trousers"


def _assemble_body(parts: list[_BodyPart]) -> BodyModel:
    joints, solids = zip(*parts, strict=True)
    return BodyModel(np.array(joints), np.array(solids))


def sample_outfit(rng: Rng, room_colors: list[Array]) -> Outfit:
    """Return clothes that are often close in colour to one of the given BGR colours."""

    def sample_outfit_color(dark_probability: float) -> Array:
        if sample_bernoulli(rng, 0.2):
            return np.clip(
                sample_choice(rng, room_colors) * rng.uniform(0.75, 1.15) + rng.normal(0, 8, 3),
                0,
                255,
            )
        return (
            sample_color(rng, (0.05, 0.3))
            if sample_bernoulli(rng, dark_probability)
            else sample_color(rng)
        )

    top = sample_fabric(rng, sample_outfit_color(0.2))
    style = sample_choice(rng, ("trousers", "shorts", "skirt", "robe"), (6.5, 1.2, 1.2, 1.1))
    return Outfit(
        top, top if style == "robe" else sample_fabric(rng, sample_outfit_color(0.5), 0.12), style
    )


def _build_sleeve_material(fabric: Array, skin: Array, length: float) -> Array:
    return build_material(fabric[:3], skin[:3], shapes.SPLIT, length, 0.15)


def _sample_head(rng: Rng, skin: Array, top: Array) -> list[_BodyPart]:
    hair = sample_choice(
        rng, ((22, 22, 25), (30, 45, 70), (90, 140, 175), (185, 185, 190)), (5, 3, 1, 2)
    )
    size, hairline = rng.uniform(0.92, 1.1), sample_choice(rng, (0.005, 0.03, 0.2), (5, 4, 1))
    face = build_material(skin[:3], hair, shapes.HAIR, hairline)
    parts = [
        (NECK, build_cone((-0.005, 0, -0.03), (0.005, 0, 0.07), (0.056, 0.048), skin)),
        (
            NECK,
            build_cone(
                (0.03, 0, 0.095), (0.012, 0, 0.155), (0.06 * size, 0.081 * size), face, 1.17
            ),
        ),
    ]
    if sample_bernoulli(rng, 0.3):
        hair_material = (
            top if sample_bernoulli(rng, 0.2) else build_material(hair, noise_amplitude=0.3)
        )
        tip = (-0.06, 0, rng.uniform(-0.14, 0.07))
        parts.append(
            (
                NECK,
                build_cone(
                    (-0.018, 0, 0.155),
                    tip,
                    (0.092 * size, rng.uniform(0.05, 0.1)),
                    hair_material,
                    0.9,
                ),
            )
        )
    return parts


def sample_human_body(rng: Rng, outfit: Outfit, girth: float | None = None) -> BodyModel:
    """Return a person; `girth` runs from 0.85, thin, to 1.5, obese."""
    girth = girth or 0.85 + 0.65 * rng.beta(1.4, 3.2)
    limb_scale, clothing_offset = girth**0.75, rng.uniform(0, 0.022)
    top, bottom = outfit.top, outfit.bottom
    skin = build_material(
        shapes.SKIN_DARK + rng.random() * (shapes.SKIN_LIGHT - shapes.SKIN_DARK),
        noise_amplitude=0.05,
    )
    shoe = (
        skin
        if sample_bernoulli(rng, 0.3)
        else build_material(sample_color(rng, sample_choice(rng, ((0.05, 0.3), (0.1, 0.95)))))
    )
    hips = rng.uniform(0.15, 0.172) * girth**0.7
    waist = rng.uniform(0.125, 0.14) * girth**1.15 + clothing_offset
    chest = rng.uniform(0.14, 0.16) * girth**0.6 + clothing_offset
    flattening = 0.5 + 0.2 * girth
    belly = 0.07 * (girth - 1)
    parts = [
        *_sample_head(rng, skin, top),
        (
            PELVIS,
            build_cone(
                (-0.01, 0, 0.03),
                (0, 0, 0.09),
                (hips, waist - 0.01),
                bottom,
                flattening,
            ),
        ),
        (
            WAIST,
            build_cone(
                (belly, 0, 0.03),
                (0, 0, 0.17),
                (waist + 0.012, (waist + chest) / 2),
                top,
                flattening + 0.04,
            ),
        ),
        (
            CHEST,
            build_cone(
                (0.005, 0, 0), (0.005, 0, 0.1), ((waist + chest) / 2, chest), top, flattening
            ),
        ),
    ]
    sleeve = sample_choice(rng, ("long", "short", "none"), (5, 4, 0.7))
    upper_arm_material = {
        "long": top,
        "short": _build_sleeve_material(top, skin, 0.17),
        "none": skin,
    }[sleeve]
    forearm_material, cuff = (top, clothing_offset / 2) if sleeve == "long" else (skin, 0)
    long_skirt = outfit.style == "robe" or (outfit.style == "skirt" and sample_bernoulli(rng, 0.4))
    bare_shins = outfit.style != "trousers" and not long_skirt
    for side, sign in enumerate((1, -1)):
        knee = 0.058 * limb_scale + clothing_offset
        parts += [
            (
                CHEST,
                build_cone(
                    (-0.01, 0.04 * sign, 0.215),
                    (0, 0.165 * sign, 0.185),
                    (0.055, 0.056 * limb_scale),
                    top,
                ),
            ),
            (
                SHOULDERS[side],
                build_cone(
                    (0, 0, -0.015),
                    (0, 0, -0.29),
                    (0.05 * limb_scale + clothing_offset / 2, 0.039 * limb_scale + cuff),
                    upper_arm_material,
                ),
            ),
            (
                ELBOWS[side],
                build_cone(
                    _ORIGIN,
                    (0, 0, -0.24),
                    (0.04 * limb_scale + cuff, 0.027 + cuff),
                    forearm_material,
                ),
            ),
            (ELBOWS[side], build_cone((0, 0, -0.28), (0.005, 0, -0.37), (0.025, 0.018), skin, 1.5)),
            (
                HIPS[side],
                build_cone(
                    (0, -0.008 * sign, -0.02),
                    (0, 0, -THIGH_LENGTH_M),
                    (0.086 * limb_scale + clothing_offset / 2, knee),
                    bottom,
                ),
            ),
            (
                KNEES[side],
                build_cone(
                    (0, 0, -0.01),
                    (0, 0, 0.03 - SHIN_LENGTH_M),
                    (knee, 0.034) if bare_shins else (knee, 0.042 + clothing_offset),
                    skin if bare_shins else bottom,
                ),
            ),
            (ANKLES[side], build_cone((-0.03, 0, -0.025), (0.15, 0, -0.04), (0.045, 0.034), shoe)),
        ]
        if outfit.style in ("skirt", "robe"):
            hem = 0.12 * limb_scale + 2 * clothing_offset
            parts.append(
                (
                    HIPS[side],
                    build_cone(
                        (0, -0.03 * sign, -0.03),
                        (0, -0.02 * sign, -0.37),
                        (0.115 * limb_scale, hem),
                        bottom,
                        0.9,
                    ),
                )
            )
            if long_skirt:
                parts.append(
                    (
                        KNEES[side],
                        build_cone(
                            (0, -0.02 * sign, 0), (0, -0.02 * sign, -0.24), (hem, hem), bottom, 0.85
                        ),
                    )
                )
    if sample_bernoulli(rng, 0.07):
        held_object = build_box(
            (-0.02, -0.04, -0.33),
            rng.uniform((0.08, 0.03, -0.55), (0.25, 0.15, -0.42)),
            sample_fabric(rng),
        )
        parts.append((sample_choice(rng, ELBOWS), held_object))
    return _assemble_body(parts)


def sample_robot_body(rng: Rng) -> BodyModel:
    """Return a blocky humanoid with a large head and large feet, at the skeleton's size."""
    shell = build_material(
        sample_color(rng, sample_choice(rng, ((0.75, 0.98), (0.1, 0.7)), (2, 1)), 0.2),
        noise_amplitude=0.03,
    )
    trim = build_material(sample_color(rng, (0.15, 0.9), 1), noise_amplitude=0.03)
    bulk, head = rng.uniform(0.9, 1.3), rng.uniform(0.11, 0.17)

    def build_block(
        joint: int, x: float, y: float, low: float, high: float, material: Array
    ) -> _BodyPart:
        return joint, build_box((-x * bulk, -y * bulk, low), (x * bulk, y * bulk, high), material)

    round_head = (NECK, build_cone((0, -0.03, 0.12), (0, 0.03, 0.12), (head, head), shell))
    parts = [
        build_block(PELVIS, 0.09, 0.14, -0.05, 0.1, trim),
        build_block(WAIST, 0.09, 0.11, -0.03, 0.18, shell),
        build_block(CHEST, 0.12, 0.15, -0.04, 0.24, shell),
        round_head
        if sample_bernoulli(rng, 0.5)
        else build_block(NECK, 0.8 * head, 0.9 * head, -0.01, 0.25, shell),
    ]
    for side, sign in enumerate((1, -1)):
        parts += [
            (
                SHOULDERS[side],
                build_cone((0, 0, 0), (0, 0.04 * sign, 0), (0.08 * bulk, 0.08 * bulk), trim),
            ),
            build_block(SHOULDERS[side], 0.05, 0.05, -0.28, 0, shell),
            build_block(ELBOWS[side], 0.055, 0.055, -0.34, 0.01, sample_choice(rng, (shell, trim))),
            build_block(HIPS[side], 0.075, 0.062, -0.4, -0.03, shell),
            build_block(KNEES[side], 0.08, 0.066, -0.39, 0.03, shell),
            (ANKLES[side], build_box((-0.12, -0.085, -0.07), (0.22, 0.085, 0.01), trim)),
        ]
    return _assemble_body(parts)
