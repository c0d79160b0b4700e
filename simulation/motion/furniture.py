"""Keyframed sitting on chairs, sofas and beds, and lying on the last two."""

from dataclasses import replace

import numpy as np

from simulation.common import Array, Rng, sample_bernoulli, sample_choice
from simulation.motion import skeleton
from simulation.motion.clip import Clip, Seat
from simulation.motion.poses import (
    NOD,
    STAND,
    Keyframe,
    animate_keyframes,
    build_pose,
    place_pose,
    sample_lying_pose,
    sample_seated_pose,
)

PELVIS_SETBACK_M = 0.2
"""How far behind a seat's front edge the pelvis rests."""


def sample_seat(rng: Rng, seat_type: str) -> Seat:
    """Return a "chair", "sofa" or "bed" with its front edge at the origin."""
    height, depth, width = {
        "chair": (rng.uniform(0.4, 0.5), rng.uniform(0.42, 0.5), rng.uniform(0.42, 0.56)),
        "sofa": (rng.uniform(0.36, 0.46), rng.uniform(0.62, 0.78), rng.uniform(1.85, 2.1)),
        "bed": (rng.uniform(0.36, 0.62), rng.uniform(0.9, 1.6), rng.uniform(2.0, 2.15)),
    }[seat_type]
    return Seat(seat_type, height, depth, width)


def sit_down(rng: Rng, seat: Seat, duration_s: float) -> Clip:
    """Sit down from standing; under a second is dropping into the seat."""
    lean = rng.uniform(12, 32) + 10 * min(duration_s, 1.5)
    lowering = build_pose(
        lean,
        spine=(12, 0, 0),
        arms=(rng.uniform(0, 45), 12, 0, 30),
        legs=(lean + 45, 6, 0, 62, -17),
    )
    back = rng.uniform(-25 if seat.seat_type == "sofa" else -12, 12)
    keyframes = [
        (0, STAND),
        (0.6 * duration_s, lowering),
        (0.4 * duration_s, sample_seated_pose(rng, seat.height, 0.7 * lean)),
        (rng.uniform(0.3, 0.8), sample_seated_pose(rng, seat.height, back)),
    ]
    clip = animate_keyframes(rng, keyframes, variation=0.6)
    height_error = seat.height + 0.09 - clip.root[-1, 2]
    root = clip.root - clip.root[-1] * [1, 1, 0] - [PELVIS_SETBACK_M, 0, 0]
    root[:, 2] += height_error * np.linspace(0, 1, len(root))
    return Clip(root, clip.rotations, (seat,))


def stay_seated(rng: Rng, seat: Seat, duration_s: float) -> Clip:
    """Sit, and now and then lean back, lean forwards or reach for the floor."""
    is_active = sample_bernoulli(rng, 0.6)
    keyframes: list[Keyframe] = [
        (
            0,
            place_pose(
                sample_seated_pose(rng, seat.height, rng.uniform(-12, 15)), -PELVIS_SETBACK_M, 0
            ),
        )
    ]
    while sum(step_s for step_s, _ in keyframes) < duration_s:
        lean = (
            sample_choice(rng, (-12, 5, 35, 60, 85)) + rng.normal(0, 5)
            if is_active
            else rng.uniform(-8, 12)
        )
        angles = place_pose(sample_seated_pose(rng, seat.height, lean), -PELVIS_SETBACK_M, 0)
        if sample_bernoulli(rng, 0.3):
            angles += build_pose(
                spine=(0, rng.normal(0, 18), 0),
                arms=(0, 0, 0, 0),
                right_arm=(40, 15, 0, 40),
                legs=(0, 0, 0, 0, 0),
            )
        keyframes += [(rng.uniform(0.6, 1.5), angles), (rng.uniform(0.3, 2), angles)]
    clip = animate_keyframes(rng, keyframes, bed=seat, variation=0.7)
    return replace(clip, root=clip.root * [1, 1, 0] + [0, 0, seat.height + 0.09])


def _sample_resting_pose(rng: Rng, bed: Seat, spin: float) -> Array:
    """Return a pose along the bed: a spin of 0 faces its front, 90 the ceiling, 180 its back."""
    angles = sample_lying_pose(rng, 0, 87, spin, "up" if spin == 90 else "side")
    angles[NOD] += 25 * (spin == 90)
    return place_pose(angles, -min(bed.depth / 2, 0.55) - 0.08 * np.cos(np.radians(spin)), 0)


def lie_down(rng: Rng, bed: Seat, duration_s: float) -> Clip:
    """Lie down from sitting on the edge: sideways, after a swivel, or by flopping back."""
    start = place_pose(sample_seated_pose(rng, bed.height, 5), -PELVIS_SETBACK_M, 0)
    center_x = -min(bed.depth / 2, 0.55)
    style = sample_choice(rng, ("sideways", "swivel", "flop"), (3, 3, 2 if bed.depth > 1 else 0))
    if style == "sideways":
        leaning = build_pose(
            0,
            45,
            spine=(12, 0, 0),
            right_arm=(15, 50, 0, 60),
            legs=(80, 10, 0, 85, 10),
            right_leg=(80, -15, 0, 85, 10),
        )
        waypoints = [place_pose(leaning, -0.25, 0), _sample_resting_pose(rng, bed, 0)]
        waypoints += [_sample_resting_pose(rng, bed, 90)] if sample_bernoulli(rng, 0.55) else []
    elif style == "swivel":
        lifting = build_pose(-28, spine=(22, 0, 0), arms=(-30, 20, 0, 15), legs=(85, 5, 0, 65, 15))
        leaning = build_pose(
            -55, spine=(22, 0, 0), nod=15, arms=(-40, 18, 0, 70), legs=(52, 5, 0, 35, 20)
        )
        waypoints = [
            place_pose(lifting, -0.3, 0, 50),
            place_pose(leaning, center_x, 0, 88),
            place_pose(sample_lying_pose(rng, -rng.uniform(72, 87), 0, 0, "up"), center_x, 0, 90),
        ]
        waypoints[-1][NOD] += 20
    else:
        flattening = build_pose(-88, arms=(0, rng.uniform(15, 140), 0, 25), legs=(3, 8, 0, 75, 15))
        waypoints, duration_s = [place_pose(flattening, -0.33, 0)], 0.4 * duration_s
    fractions = rng.uniform(0.7, 1.3, len(waypoints))
    keyframes = list(
        zip([0, *(fractions * duration_s / fractions.sum())], [start, *waypoints], strict=True)
    )
    return animate_keyframes(rng, [*keyframes, (0.3, waypoints[-1])], bed=bed).limit_speed(2.4)


def sit_in_bed(rng: Rng, bed: Seat, duration_s: float) -> Clip:
    """Sit up against the head of a bed or the arm of a sofa, with the legs along it."""
    back, knees = rng.uniform(15, 50), sample_choice(rng, (0, 0, 40))
    legs = (88 - back + knees, 6, 0, 4 + 2 * knees, 25)
    angles = build_pose(
        -back, spine=(18, 0, 0), nod=12, arms=(12, 8, -25, rng.uniform(30, 100)), legs=legs
    )
    angles = place_pose(angles, -min(bed.depth / 2, 0.45), 0.55 - bed.width / 2, 90)
    return animate_keyframes(rng, [(0, angles), (1, angles)], bed=bed).hold_last_pose(
        rng, duration_s - 1, 7
    )


def stay_in_bed(rng: Rng, bed: Seat, duration_s: float) -> Clip:
    """Lie on a bed or sofa, and turn over now and then."""
    spin = sample_choice(rng, (0, 90, 180))
    keyframes: list[Keyframe] = [(0, _sample_resting_pose(rng, bed, spin))]
    while sum(step_s for step_s, _ in keyframes) < duration_s:
        spin = sample_choice(rng, (0, 180)) if spin == 90 else 90
        keyframes += [
            (rng.uniform(0.5, 3), keyframes[-1][1]),
            (rng.uniform(0.8, 2), _sample_resting_pose(rng, bed, spin)),
        ]
    return animate_keyframes(rng, keyframes, bed=bed, variation=0.5)


def add_fitted_seat(clip: Clip) -> Clip:
    """Add a stool under a motion-capture subject, at their median seated position."""
    points = clip.points
    feet = points[:, skeleton.ANKLES].mean(axis=1)
    resting = (clip.root[:, 2] < 0.8) & (np.linalg.norm((feet - clip.root)[:, :2], axis=1) > 0.15)
    if resting.sum() < 10:
        return clip
    x, y, z = np.median(clip.root[resting], axis=0)
    facing = np.median((points[:, skeleton.KNEES].mean(axis=1) - clip.root)[resting], axis=0)
    stool = Seat("stool", max(z - 0.1, 0.15), 0.38, 0.42, x=0.17)
    return replace(
        clip, seats=(stool.transform_rigid(np.arctan2(facing[1], facing[0]), np.array([x, y, 0])),)
    )
