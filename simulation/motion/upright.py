"""Everyday movement on the feet: walking, standing, waving, bending and jumping."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simulation.common import (
    MOTION_RATE_HZ,
    Array,
    Rng,
    Split,
    sample_bernoulli,
    sample_choice,
    sample_smooth_noise,
    smoothstep,
)
from simulation.motion import mocap, poses, skeleton
from simulation.motion.clip import Clip
from simulation.motion.poses import STAND, Angles, Keyframe, animate_keyframes, build_pose


def steer_walk(straight: Clip, heading: Array, facing: Array | None = None) -> Clip:
    """Curve a walk along x so that it follows `heading` (T,), in radians."""
    steps = np.diff(straight.root[:, 0], prepend=straight.root[0, 0])
    path = np.cumsum(steps * [np.cos(heading), np.sin(heading)], axis=1).T
    rotations = straight.rotations.copy()
    yaw_rotations = skeleton.build_axis_rotation(2, heading if facing is None else facing)
    rotations[:, 0] = skeleton.multiply_quaternions(yaw_rotations, rotations[:, 0])
    return Clip(np.column_stack([path, straight.root[:, 2]]), rotations)


def sample_walk(rng: Rng, split: Split, duration_s: float, category: str = "walk") -> Clip:
    """Walk or run along a path that curves at random."""
    straight = mocap.sample_gait(rng, split, duration_s, category)
    yaw_rates = sample_smooth_noise(rng, len(straight.root), 1, 1.5)[:, 0] * sample_choice(
        rng, (0.05, 0.3, 0.8)
    )
    return steer_walk(straight, np.cumsum(yaw_rates) / MOTION_RATE_HZ)


def walk_to(
    rng: Rng, split: Split, previous_clip: Clip, target_position: Array, yaw: float
) -> Clip:
    """Extend `previous_clip` by a straight walk to `target_position` that ends facing `yaw`."""
    displacement = (target_position - previous_clip.root[-1])[:2]
    distance, heading = (
        float(np.linalg.norm(displacement)),
        float(np.arctan2(displacement[1], displacement[0])),
    )
    straight = mocap.sample_gait(rng, split, 2 + 5 * distance)
    frame_count = max(int(np.searchsorted(straight.root[:, 0], distance)) + 15, 45)
    straight = straight.slice_time(0, min(frame_count / MOTION_RATE_HZ, straight.duration_s))
    times = np.arange(len(straight.root)) / MOTION_RATE_HZ
    ramp_up, ramp_down = smoothstep(times / 0.7), smoothstep((times[-1] - times) / 0.8)
    steps = np.gradient(straight.root[:, 0]) * ramp_up * ramp_down
    root = straight.root.copy()
    root[:, 0] = np.cumsum(steps) * distance / steps.sum()
    start_yaw_offset, end_yaw_offset = np.angle(
        np.exp(1j * (np.array([previous_clip.final_yaw, yaw]) - heading))
    )
    facing = heading + start_yaw_offset * (1 - ramp_up) + end_yaw_offset * (1 - ramp_down)
    rest = poses.to_rotations(poses.perturb_pose(rng, STAND, 0.4)[None])
    rotations = skeleton.interpolate_quaternions(
        rest, straight.rotations, ramp_down[:, None] ** 0.5
    )
    root[:, 2] -= skeleton.compute_clearance(
        skeleton.compute_forward_kinematics(root, rotations)[0]
    )
    segment = steer_walk(Clip(root, rotations), np.full(len(times), heading), facing)
    return previous_clip.append_clip(
        segment.transform_rigid(0, previous_clip.root[-1] * [1, 1, 0]), align=False
    )


def sample_stand(rng: Rng, split: Split, duration_s: float) -> Clip:
    """Stand, either quite still or shifting about as people who wait do."""
    if sample_bernoulli(rng, 0.5):
        idle_clip = mocap.sample_excerpt(
            rng, sample_choice(rng, mocap.list_clip_names("idle", split)), duration_s
        )
        if idle_clip.points[:, skeleton.HEAD, 2].min() > 1.45:  # One subject idles in a crouch.
            return idle_clip
    hanging, folded, akimbo = (0, 7, 0, 14), (18, 8, -70, 100), (-20, 38, -75, 85)
    arms = sample_choice(rng, (hanging, folded, akimbo, (10, 6, -15, 85)), (5, 1, 1, 1))
    still = build_pose(
        spine=(rng.uniform(-4, 18), 0, 0), arms=arms, legs=(0, rng.uniform(0, 7), 0, 3, 0)
    )
    return animate_keyframes(rng, [(0, still), (0.1, still)], variation=0.4).hold_last_pose(
        rng, duration_s, rng.uniform(0.3, 3)
    )


class WavePosture(NamedTuple):
    """The posture of the rest of the body during a wave, in degrees."""

    stance: float = 3
    """How far each leg is spread; at -3 the feet touch."""
    resting_arm: Angles = (0, 7, 0, 14)
    lean: float = 0
    """To the side, when only one arm waves."""
    elbow: float = 0
    """Added to the bend of an arm that swings overhead."""


def sample_wave_posture(rng: Rng) -> WavePosture:
    resting_arm = rng.uniform(-15, 5), rng.uniform(-3, 8), 0, rng.uniform(0, 25)
    return WavePosture(rng.uniform(-4, 4), resting_arm, rng.uniform(-2, 10), rng.uniform(0, 35))


def sample_wave(
    rng: Rng, duration_s: float, style: str | None = None, posture: WavePosture | None = None
) -> Clip:
    """Swing one arm or both: "overhead", from the "elbow", "forwards" or out to the "sides"."""
    posture = posture or WavePosture()
    style = style or sample_choice(rng, ("overhead", "elbow", "forwards", "sides"), (5, 2, 1, 1.5))
    low, high = {
        "overhead": (
            (0, rng.uniform(20, 100), 80, rng.uniform(5, 30)),
            (0, rng.uniform(135, 170), 80, rng.uniform(15, 65)),
        ),
        "elbow": ((10, rng.uniform(60, 95), 85, 45), (10, rng.uniform(85, 115), 85, 105)),
        "forwards": ((rng.uniform(5, 50), 10, 0, 40), (rng.uniform(85, 165), 10, 0, 10)),
        "sides": ((0, 12, 0, 10), (0, rng.uniform(75, 115), 0, 10)),
    }[style]
    right_arm = None if sample_bernoulli(rng, 0.5) else posture.resting_arm
    half_period_s = rng.uniform(0.22, 0.45) if style == "elbow" else rng.uniform(0.4, 0.95)
    legs = (0, posture.stance, 0, 2, 0)
    lean, bend = posture.lean if right_arm else 0, posture.elbow if style == "overhead" else 0
    ends = [
        build_pose(
            spine=(0, tilt, 0), arms=(*arms[:3], arms[3] + bend), right_arm=right_arm, legs=legs
        )
        for arms, tilt in ((high, lean), (low, 0.4 * lean))
    ]
    swings = [
        (half_period_s * rng.uniform(0.9, 1.1), ends[n % 2])
        for n in range(max(int(duration_s / half_period_s), 2))
    ]
    keyframes = [(0, STAND), (0.55, ends[0]), *swings[1:], (0.6, STAND)]
    clip = animate_keyframes(rng, keyframes, variation=0.4)
    return clip.mirror_sides() if sample_bernoulli(rng, 0.5) else clip


def sample_jump(rng: Rng, duration_s: float) -> Clip:
    """Do jumping jacks, or hop on the spot or forwards."""
    jacks, half_period_s = sample_bernoulli(rng, 0.6), rng.uniform(0.42, 0.62)
    dip = build_pose(10, arms=(0, 10, 0, 20), legs=(32, 2, 0, 42, -18))
    spread = build_pose(3, arms=(0, rng.uniform(130, 170), 80, 25), legs=(15, 18, 0, 22, -8))
    flight = build_pose(arms=(0, 85, 60, 15), legs=(3, 10, 0, 8, 25)) if jacks else STAND
    jump_count = max(int(duration_s / half_period_s), 2)
    keyframes: list[Keyframe] = [(0, dip)]
    for index in range(jump_count):
        keyframes += [
            (half_period_s / 2, flight),
            (half_period_s / 2, spread if jacks and index % 2 == 0 else dip),
        ]
    clip = animate_keyframes(rng, keyframes, variation=0.4)
    times = np.arange(len(clip.root)) / MOTION_RATE_HZ
    lift = np.maximum(-np.cos(2 * np.pi * times / half_period_s) + 0.3, 0) * rng.uniform(
        0.04, 0.07 if jacks else 0.2
    )
    distances = times * (0 if jacks else sample_choice(rng, (0, 0.7)))
    return replace(clip, root=clip.root + np.column_stack([distances, 0 * times, lift]))


def sample_bend(rng: Rng, dwell_s: float) -> Clip:
    """Bend from the hips, often deeply and quickly, reach down, and straighten up."""
    depth, knees = rng.uniform(55, 130), sample_choice(rng, (5, 20, 45, 70)) * rng.uniform(0.7, 1.2)
    pitch = 0.62 * depth
    low = build_pose(
        pitch,
        spine=(depth - pitch, rng.normal(0, 6), rng.normal(0, 10)),
        arms=(depth * rng.uniform(0.7, 1), 6, 0, 12),
        right_arm=None if sample_bernoulli(rng, 0.5) else (rng.uniform(-10, 50), 12, 0, 45),
        legs=(pitch + 8 + 0.6 * knees, 5, 0, knees, 8 - 0.4 * knees),
    )
    keyframes = [
        (0, STAND),
        (rng.uniform(0.5, 1.5), low),
        (dwell_s, low),
        (rng.uniform(0.6, 1.5), STAND),
    ]
    clip = animate_keyframes(rng, keyframes)
    return clip.mirror_sides() if sample_bernoulli(rng, 0.5) else clip


def sample_crouch(rng: Rng, dwell_s: float, style: str | None = None) -> Clip:
    """Go down to "squat", "kneel" or tie a "shoe", stay there, and stand up."""
    style = style or sample_choice(rng, ("squat", "kneel", "shoe"), (2, 1.3, 1))
    base = {
        "squat": poses.SQUAT,
        "kneel": sample_choice(rng, (poses.KNEEL, poses.ON_HEELS)),
        "shoe": poses.HALF_KNEEL,
    }[style]
    lean = rng.uniform(25, 45) if style == "shoe" else rng.uniform(-10, 35)
    low = base + build_pose(lean, spine=(lean, 0, 0), arms=(lean, 0, 0, 0), legs=(lean, 0, 0, 0, 0))
    intermediate_poses = [poses.HALF_KNEEL] if style == "kneel" else []
    step = rng.uniform(0.3, 0.8)
    down = [(step, key) for key in (poses.CROUCH, *intermediate_poses, low)]
    up = [(step * 1.2, key) for key in (*intermediate_poses, poses.CROUCH, STAND)]
    clip = animate_keyframes(
        rng, [(0, STAND), *down, (dwell_s / 2, low), (dwell_s / 2, low), *up]
    ).limit_speed(rng.uniform(1, 2.2))
    return clip.mirror_sides() if sample_bernoulli(rng, 0.5) else clip
