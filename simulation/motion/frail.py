"""Motion of frail people: a stooped gait, staggering, and slow falls that end sitting."""

from dataclasses import replace

import numpy as np

from simulation.common import (
    Array,
    Rng,
    Split,
    sample_bernoulli,
    sample_choice,
    sample_sign,
    sample_smooth_noise,
    smoothstep,
)
from simulation.motion import poses, skeleton, upright
from simulation.motion.clip import Clip, Seat
from simulation.motion.poses import animate_keyframes, build_pose

_SPINE_JOINTS = [skeleton.WAIST, skeleton.CHEST]
_BACK_POINTS = [skeleton.PELVIS, skeleton.CHEST, skeleton.HEAD]
_LEANING = build_pose(-7, spine=(12, 0, 0), arms=(-5, 18, 0, 20), legs=(8, 5, 0, 8, 5))


def sample_stooped_walk(
    rng: Rng, split: Split, duration_s: float, *, holds_frame: bool = False
) -> Clip:
    """Walk slowly with a bent back; with `holds_frame`, with both hands on a walking frame."""
    speed, stoop_deg = rng.uniform(0.35, 0.65), rng.uniform(12, 42)
    walk = upright.sample_walk(rng, split, duration_s * speed).scale_speed(speed)
    pose = build_pose(spine=(stoop_deg, 0, 0), arms=(stoop_deg + 12, 12, 0, 20))
    joints = _SPINE_JOINTS + (skeleton.SHOULDERS + skeleton.ELBOWS if holds_frame else [])
    rotations = walk.rotations.copy()
    rotations[:, joints] = poses.to_rotations(pose[None])[:, joints]
    return replace(walk, rotations=rotations)


def add_stagger(rng: Rng, clip: Clip) -> Clip:
    """Return `clip` with a sway of the pelvis and the trunk that grows over its last 1 to 2 s."""
    frame_count = len(clip.root)
    gains = smoothstep((np.arange(frame_count) - frame_count) / rng.uniform(30, 60) + 1)[:, None]
    sway = sample_smooth_noise(rng, frame_count, 3, 0.55) * gains
    rotations = clip.rotations.copy()
    rotations[:, skeleton.WAIST] = skeleton.multiply_quaternions(
        skeleton.build_axis_rotation(0, 0.2 * sway[:, 2]), rotations[:, skeleton.WAIST]
    )
    return replace(clip, root=clip.root + sway * [0.1, 0.1, 0], rotations=rotations)


def _sample_seated_end_pose(rng: Rng, max_recline_deg: float) -> Array:
    """Return a pose on the floor, sitting or half sitting, perhaps slumped to one side."""
    recline, knee = rng.uniform(8, max_recline_deg), sample_choice(rng, (5, 35, 80))
    slump = sample_sign(rng) * rng.uniform(0, 35) * sample_bernoulli(rng, 0.5)
    return build_pose(
        -recline,
        spine=(rng.uniform(10, 32), slump, 0),
        nod=rng.uniform(0, 30),
        arms=(sample_choice(rng, (-0.8 * recline, 20)), rng.uniform(8, 30), 0, 25),
        legs=(90 - recline + knee / 2, rng.uniform(4, 18), 0, knee, 20),
    )


def fall_to_sitting(rng: Rng) -> Clip:
    """Sink backwards on to the buttocks in 0.9 to 2 s, and stay sitting or half sitting."""
    duration_s, end = rng.uniform(0.9, 2), _sample_seated_end_pose(rng, 55)
    buckling = build_pose(12, spine=(28, 0, 0), arms=(45, 30, 0, 25), legs=(68, 8, 0, 80, -15))
    keyframes = [
        (0, build_pose(spine=(20, 0, 0))),
        (0.65 * duration_s, buckling),
        (0.35 * duration_s, poses.FLOOR_SIT),
        (rng.uniform(0.4, 1), end),
    ]
    return replace(animate_keyframes(rng, keyframes, variation=1.5), falls=((0.1, duration_s),))


def _place_against_wall(rng: Rng, clip: Clip) -> Clip:
    """Add a wall or a cupboard at x = 0, and keep the back in contact with it."""
    support = (
        Seat("wall", 2.5, 0.15, rng.uniform(2, 4))
        if sample_bernoulli(rng, 0.65)
        else Seat("cupboard", rng.uniform(0.9, 2), 0.5, rng.uniform(0.9, 1.8))
    )
    gaps = (clip.points[:, _BACK_POINTS, 0] - skeleton.RADII[_BACK_POINTS]).min(axis=1)
    return replace(clip, root=clip.root - np.outer(gaps, [1, 0, 0]), seats=(support,))


def slide_down_wall(rng: Rng) -> Clip:
    """Lean on a wall for 3 s, then slide down it in 1.5 to 4 s, and end sitting on the floor."""
    duration_s = rng.uniform(1.5, 4)
    keyframes = [
        (0, _LEANING),
        (3, _LEANING),
        (0.5 * duration_s, build_pose(-6, spine=(15, 0, 0), legs=(52, 8, 0, 68, -8))),
        (0.3 * duration_s, build_pose(-10, spine=(22, 0, 0), legs=(92, 10, 0, 100, 5))),
        (0.2 * duration_s, poses.FLOOR_SIT),
        (rng.uniform(0.5, 1.5), _sample_seated_end_pose(rng, 35)),
    ]
    clip = _place_against_wall(rng, animate_keyframes(rng, keyframes))
    return replace(clip, falls=((3, 3 + duration_s),))


def lean_on_wall(rng: Rng, duration_s: float) -> Clip:
    """Lean on a wall, sag a little, and straighten up again."""
    sagging = build_pose(-4, spine=(rng.uniform(15, 45), 0, 0), legs=(30, 6, 0, 36, -5))
    keyframes = [(duration_s / 3, pose) for pose in (_LEANING, sagging, sagging, _LEANING)]
    return _place_against_wall(rng, animate_keyframes(rng, keyframes))
