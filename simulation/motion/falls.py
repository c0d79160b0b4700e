"""A seeded bank of physics falls. Each is simulated on first use, then cached on disk."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from simulation.common import (
    MOTION_RATE_HZ,
    Array,
    Rng,
    Split,
    sample_bernoulli,
    sample_choice,
    sample_sign,
)
from simulation.motion import poses, skeleton
from simulation.motion.clip import Clip, Seat
from simulation.motion.furniture import PELVIS_SETBACK_M, sample_seat
from simulation.motion.poses import build_pose, perturb_pose
from simulation.motion.ragdoll import FallScenario, simulate_fall
from simulation.source_digest import compute_source_digest

BANK_SIZE = {"train": 120, "test": 40}
"""Falls of each style in each split."""


@dataclass(frozen=True)
class _FallCriteria:
    """When a simulation counts as a fall, and how it is timed. Heights are the trunk's mean."""

    max_final_pelvis_height_m: float = 0.24
    min_drop_m: float = 0.25
    landing_drop_fraction: float = 0.1  # Of the drop that remains at the landing.
    min_landing_margin_m: float = 0.05
    onset_drop_m: float = 0.03
    onset_lead_frames: int = 3
    max_duration_s: float = 1.7


_CRITERIA = _FallCriteria()


def _compute_direction(degrees: float) -> Array:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0])


def _sample_muscle_targets(
    rng: Rng, start_pose: Array, direction: float, knee_angle_deg: float
) -> list[tuple[float, Array, float]]:
    """Return muscle targets that flex the knees, reach toward the floor, and then relax."""
    forward, leftward, _ = _compute_direction(direction)
    reach = rng.uniform(0.5, 1.1) if sample_bernoulli(rng, 0.8) else 0.0
    swing = reach * (80 * forward if forward > 0 else sample_choice(rng, (40, -50)) * forward)
    arms = [(swing, 12 + reach * (20 + 40 * max(side * leftward, 0)), 0, 25) for side in (1, -1)]
    hip_angle_deg = knee_angle_deg * (0.75 - 0.35 * forward)
    step = rng.normal(0, 14)
    bracing = build_pose(
        spine=(rng.uniform(0, 20) - 15 * forward, 15 * leftward, rng.normal(0, 12)),
        nod=-20 * forward,
        arms=arms[0],
        right_arm=arms[1],
        legs=(hip_angle_deg + step, 6, 0, knee_angle_deg, -10),
        right_leg=(hip_angle_deg - step, 6, 0, knee_angle_deg, -10),
    )
    propped = sample_bernoulli(rng, 0.22)
    lying = poses.sample_lying_pose(
        rng, 0, 0, 0, sample_choice(rng, ("up", "side", "down"), (2, 2, 2))
    )
    rest = (poses.PROPPED_PRONE if forward > -0.3 else poses.RECLINED) if propped else lying
    muscle_tone, reaction_time_s = rng.uniform(0.2, 0.9), rng.uniform(0.3, 0.6)
    hold_time_s = reaction_time_s + rng.uniform(0.3, 0.7)
    return [
        (0, start_pose, muscle_tone),
        (reaction_time_s, perturb_pose(rng, bracing), muscle_tone),
        (hold_time_s, perturb_pose(rng, bracing), muscle_tone * 0.6),
        (
            hold_time_s + rng.uniform(0.4, 0.9),
            perturb_pose(rng, rest),
            0.7 if propped else rng.uniform(0.03, 0.2),
        ),
    ]


def _sample_damping(rng: Rng) -> float:
    return rng.uniform(0.1, 0.45) if sample_bernoulli(rng, 0.45) else 0.0


def _sample_topple(rng: Rng, direction: float) -> FallScenario:
    direction += rng.normal(0, 20)
    start_pose = perturb_pose(rng, poses.STAND, 0.6)
    muscle_targets = _sample_muscle_targets(rng, start_pose, direction, rng.uniform(10, 100))
    return FallScenario(
        start_pose,
        muscle_targets,
        push=_compute_direction(direction) * rng.uniform(70, 190),
        push_duration_s=0.4,
        descent_damping=_sample_damping(rng),
    )


def _sample_collapse(rng: Rng) -> FallScenario:
    """Let the knees buckle, as in a faint."""
    direction, start_pose = rng.uniform(0, 360), perturb_pose(rng, poses.STAND)
    muscle_targets = _sample_muscle_targets(rng, start_pose, direction, rng.uniform(100, 145))
    tone_scale = rng.uniform(0.08, 0.5)
    muscle_targets = [
        (time, angles, max(muscle_tone * tone_scale, 0.03))
        for time, angles, muscle_tone in muscle_targets
    ]
    return FallScenario(
        start_pose,
        muscle_targets,
        push=_compute_direction(direction) * 60,
        push_duration_s=0.9,
        descent_damping=_sample_damping(rng),
    )


def _sample_buttocks_fall(rng: Rng) -> FallScenario:
    start_pose, end = (
        perturb_pose(rng, poses.STAND),
        perturb_pose(rng, sample_choice(rng, (poses.FLOOR_SIT, poses.LONG_SIT))),
    )
    muscle_targets = [
        (0.0, start_pose, 0.5),
        (0.4, perturb_pose(rng, poses.CROUCH), 0.3),
        (0.8, end, 0.3),
        (1.5, end, 0.6),
    ]
    push = _compute_direction(rng.normal(180, 25)) * rng.uniform(80, 160)
    return FallScenario(
        start_pose,
        muscle_targets,
        push=push,
        righting_gain=rng.uniform(60, 130),
        friction=0.35,
        descent_damping=_sample_damping(rng) / 2,
    )


def _sample_gait_fall(rng: Rng, *, slip: bool) -> FallScenario:
    start_pose = perturb_pose(
        rng, build_pose(4, legs=(22, 2, 0, 10, -5), right_leg=(-10, 2, 0, 25, 0))
    )
    direction = rng.normal(180 if slip else 0, 30)
    speed = rng.uniform(0.6, 1.5)
    return FallScenario(
        start_pose,
        _sample_muscle_targets(rng, start_pose, direction, rng.uniform(20, 90)),
        velocity=np.array([speed, 0, 0]),
        push=_compute_direction(direction) * rng.uniform(60, 160),
        foot_force=_compute_direction(direction) * -(rng.uniform(120, 240) if slip else 60),
        friction=0.3 if slip else 0.9,
        descent_damping=_sample_damping(rng),
    )


def _sample_seat_fall(rng: Rng, seat_type: str) -> FallScenario:
    """Topple from a chair or a bed's edge, or slide off it feet first."""
    seat = sample_seat(rng, seat_type)
    start_pose = poses.sample_seated_pose(rng, seat.height, rng.uniform(0, 25))
    root = np.array([-PELVIS_SETBACK_M * rng.uniform(0.5, 1), 0, seat.height + 0.08])
    if sample_bernoulli(rng, 0.2):
        slumped = perturb_pose(rng, build_pose(legs=(35, 8, 0, 25, 30)))
        end = perturb_pose(rng, poses.LONG_SIT)
        muscle_targets = [
            (0.0, start_pose, 0.4),
            (0.6, slumped, 0.3),
            (1.4, end, rng.uniform(0.05, 0.4)),
        ]
        push = _compute_direction(sample_sign(rng) * 60) * rng.uniform(0, 70)
        slide = np.array([130.0, 0, 0])
        return FallScenario(
            start_pose,
            muscle_targets,
            root,
            push=push,
            hip_push=slide,
            friction=0.15,
            seat=seat,
            push_duration_s=0.7,
        )
    direction = rng.uniform(-100, 100) if seat_type == "chair" else rng.uniform(-45, 45)
    muscle_targets = _sample_muscle_targets(rng, start_pose, direction, rng.uniform(90, 125))
    push = _compute_direction(direction) * rng.uniform(110, 210)
    return FallScenario(
        start_pose,
        muscle_targets,
        root,
        push=push,
        hip_push=push * rng.uniform(0, 0.7),
        push_duration_s=rng.uniform(0.6, 1),
        descent_damping=_sample_damping(rng) / 2,
        friction=0.55,
        seat=seat,
    )


def _sample_roll_off(rng: Rng) -> FallScenario:
    seat = sample_seat(rng, sample_choice(rng, ("bed", "sofa"), (3, 1)))
    start_pose = poses.sample_lying_pose(rng, 0, 88, *sample_choice(rng, ((0, "side"), (80, "up"))))
    muscle_targets = _sample_muscle_targets(rng, start_pose, 0, rng.uniform(20, 70))
    root = np.array([-rng.uniform(0.18, 0.3), 0, seat.height + 0.15])
    push, hip_fraction = np.array([rng.uniform(180, 270), 0, 60]), rng.uniform(0.4, 0.75)
    return FallScenario(
        start_pose,
        muscle_targets,
        root,
        push=push * (1 - hip_fraction),
        hip_push=push * hip_fraction,
        push_duration_s=rng.uniform(0.6, 0.9),
        foot_force=np.array([40.0, 0, 0]),
        friction=0.35,
        descent_damping=_sample_damping(rng) / 2,
        seat=seat,
    )


STYLES: dict[str, Callable[[Rng], FallScenario]] = {
    "forwards": lambda rng: _sample_topple(rng, 0),
    "backwards": lambda rng: _sample_topple(rng, 180),
    "sideways": lambda rng: _sample_topple(rng, 90),
    "collapse": _sample_collapse,
    "buttocks": _sample_buttocks_fall,
    "trip": lambda rng: _sample_gait_fall(rng, slip=False),
    "slip": lambda rng: _sample_gait_fall(rng, slip=True),
    "chair": lambda rng: _sample_seat_fall(rng, "chair"),
    "bed_edge": lambda rng: _sample_seat_fall(rng, sample_choice(rng, ("bed", "sofa"), (3, 1))),
    "roll_off": _sample_roll_off,
}
STANDING_STYLES = ("forwards", "backwards", "sideways") * 2 + ("collapse", "buttocks")
"""The styles to pick from for someone who stands; toppling is twice as likely."""


def annotate_fall(clip: Clip) -> Clip | None:
    """Set the fall's start and landing times; None if it is too slow or ends off the floor."""
    trunk_heights = clip.points[:, [skeleton.PELVIS, skeleton.CHEST, skeleton.HEAD], 2]
    height = trunk_heights.mean(axis=1)
    drop = height[0] - height[-1]
    if trunk_heights[-1, 0] > _CRITERIA.max_final_pelvis_height_m or drop < _CRITERIA.min_drop_m:
        return None
    margin = max(_CRITERIA.landing_drop_fraction * drop, _CRITERIA.min_landing_margin_m)
    landing_index = int(np.argmax(height < height[-1] + margin))
    before_onset = height[:landing_index] > height[0] - _CRITERIA.onset_drop_m
    start_index = int(np.flatnonzero(before_onset)[-1]) - _CRITERIA.onset_lead_frames
    if landing_index - start_index > _CRITERIA.max_duration_s * MOTION_RATE_HZ:
        return None
    return replace(
        clip, falls=((max(start_index, 0) / MOTION_RATE_HZ, landing_index / MOTION_RATE_HZ),)
    )


@cache
def _get_cache_directory() -> Path:
    """Return a directory keyed on a digest of the code that simulates the falls."""
    digest = compute_source_digest(__name__)
    cache_root = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    directory = cache_root / "actrec_ros" / f"falls-{digest}"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def _simulate_bank_fall(style: str, split: Split, index: int) -> Clip:
    rng = np.random.default_rng([list(STYLES).index(style), split == "test", index])
    while True:
        if (clip := annotate_fall(simulate_fall(STYLES[style](rng), 3.2))) is not None:
            return clip


def load_fall(style: str, split: Split, index: int) -> Clip:
    """Return one fall of the bank."""
    path = _get_cache_directory() / f"{style}-{split}-{index}.npz"
    if not path.exists():
        clip = _simulate_bank_fall(style, split, index)
        temporary_path = path.with_suffix(f".{os.getpid()}.npz")
        seat_types = [seat.seat_type for seat in clip.seats]
        sizes = [(seat.height, seat.depth, seat.width) for seat in clip.seats]
        np.savez(
            temporary_path,
            root=clip.root,
            rotations=clip.rotations,
            falls=clip.falls,
            seat_types=seat_types,
            sizes=sizes,
        )
        temporary_path.replace(path)
    with np.load(path) as stored:
        seats = zip(stored["seat_types"].tolist(), stored["sizes"].tolist(), strict=True)
        start, landing = stored["falls"][0].tolist()
        return Clip(
            stored["root"],
            stored["rotations"],
            tuple(Seat(seat_type, *size) for seat_type, size in seats),
            ((start, landing),),
        )


def sample_fall(rng: Rng, split: Split, style: str, speed: float = 1.0) -> Clip:
    """Return a fall from the bank, a little faster or slower, and perhaps mirrored."""
    clip = load_fall(style, split, int(rng.integers(BANK_SIZE[split])))
    clip = clip.scale_speed(speed * rng.uniform(0.85, 1.1))
    return clip.mirror_sides() if sample_bernoulli(rng, 0.5) else clip
