"""Keyframed motion to, on and from the floor."""

from dataclasses import replace

import numpy as np

from simulation.common import (
    MOTION_RATE_HZ,
    Array,
    Rng,
    sample_bernoulli,
    sample_choice,
    smoothstep,
)
from simulation.motion import poses, skeleton
from simulation.motion.clip import Clip, Seat
from simulation.motion.furniture import PELVIS_SETBACK_M
from simulation.motion.poses import (
    ALL_FOURS,
    CROUCH,
    STAND,
    Keyframe,
    animate_keyframes,
    build_pose,
    sample_lying_pose,
)

_HANDS_DOWN = build_pose(62, spine=(30, 0, 0), arms=(100, 10, 0, 10), legs=(125, 10, 0, 100, -25))


def _sample_poses_to_all_fours(rng: Rng) -> list[Array]:
    intermediate_poses = sample_choice(
        rng, ([poses.HALF_KNEEL, poses.KNEEL], [poses.HALF_KNEEL], [_HANDS_DOWN], [poses.SQUAT])
    )
    return [STAND, CROUCH, *intermediate_poses, ALL_FOURS]


def _sample_curled_pose(rng: Rng) -> Array:
    """Return a pose on the side, with the knees drawn up."""
    hip_angle_deg = rng.uniform(35, 100)
    legs = [(hip_angle_deg + rng.normal(0, 15), 0, 0, rng.uniform(60, 125), 25) for _ in "lr"]
    arms = [(rng.uniform(20, 100), -5, 0, rng.uniform(30, 120)) for _ in "lr"]
    return build_pose(
        rng.uniform(78, 90),
        0,
        rng.uniform(55, 110),
        spine=(rng.uniform(10, 45), 0, 0),
        arms=arms[0],
        right_arm=arms[1],
        legs=legs[0],
        right_leg=legs[1],
    )


def _sample_descent_poses(rng: Rng, route: str) -> list[Array]:
    """Return the poses from standing to lying, by the "front", the "side" or the "back"."""
    if route == "front":
        return [
            *_sample_poses_to_all_fours(rng),
            poses.PROPPED_PRONE,
            sample_lying_pose(rng, 90, 0, 0, "down"),
        ]
    if route == "side":
        start = (
            _sample_poses_to_all_fours(rng)
            if sample_bernoulli(rng, 0.6)
            else [STAND, CROUCH, poses.HALF_KNEEL, poses.ON_HEELS]
        )
        onto_back = [sample_lying_pose(rng, 90, 0, 180, "up")] if sample_bernoulli(rng, 0.4) else []
        end = (
            _sample_curled_pose(rng)
            if sample_bernoulli(rng, 0.3)
            else sample_lying_pose(rng, 86, 0, 90, "side")
        )
        return [*start, poses.SIDE_SIT, end, *onto_back]
    end = (
        sample_lying_pose(rng, -90, 0, 0, "up")
        if sample_bernoulli(rng, 0.7)
        else sample_lying_pose(rng, -86, 0, 85, "side")
    )
    return [STAND, CROUCH, poses.SQUAT, poses.FLOOR_SIT, poses.RECLINED, end]


def _assign_durations(
    rng: Rng, waypoints: list[Array], duration_s: float, pause_probability: float
) -> list[Keyframe]:
    """Divide `duration_s` unevenly among the poses, with a pause at some of them."""
    key_poses = [waypoints[0], waypoints[1]]
    for angles in waypoints[2:-1]:
        key_poses += [angles] * (2 if sample_bernoulli(rng, pause_probability) else 1)
    key_poses.append(waypoints[-1])
    fractions = rng.uniform(0.7, 1.3, len(key_poses) - 1) * np.linspace(
        0.85, 1.25, len(key_poses) - 1
    )
    return list(zip([0, *(fractions * duration_s / fractions.sum())], key_poses, strict=True))


def _animate_controlled(rng: Rng, waypoints: list[Array], duration_s: float) -> Clip:
    """Interpolate the poses in about `duration_s`, at the limited speed of intentional motion."""
    keyframes = _assign_durations(rng, waypoints, 0.8 * duration_s, 0.3 if duration_s > 2.8 else 0)
    return animate_keyframes(rng, keyframes).limit_speed(0.4 + 3.6 / duration_s)


def _mirror_randomly(rng: Rng, clip: Clip) -> Clip:
    return clip.mirror_sides() if sample_bernoulli(rng, 0.5) else clip


def lie_down(rng: Rng, duration_s: float) -> Clip:
    """Lie down on the floor on purpose, by way of kneeling or sitting."""
    waypoints = _sample_descent_poses(rng, sample_choice(rng, ("front", "side", "back")))
    return _mirror_randomly(rng, _animate_controlled(rng, waypoints, duration_s))


def sit_down(rng: Rng, duration_s: float) -> Clip:
    """Sit down on the floor on purpose."""
    end = sample_choice(rng, (poses.FLOOR_SIT, poses.LONG_SIT, poses.CROSS_LEGGED))
    return _animate_controlled(rng, [STAND, CROUCH, poses.SQUAT, poses.FLOOR_SIT, end], duration_s)


def stay_sitting(rng: Rng, duration_s: float) -> Clip:
    """Sit on the floor, changing between sitting poses and leaning back and forth."""
    sitting_poses = (poses.FLOOR_SIT, poses.LONG_SIT, poses.CROSS_LEGGED)
    keyframes, sitting_pose = [], sample_choice(rng, sitting_poses)
    for _ in range(int(duration_s)):
        sitting_pose = (
            sample_choice(rng, sitting_poses) if sample_bernoulli(rng, 0.3) else sitting_pose
        )
        lean = build_pose(rng.uniform(-8, 18), spine=(rng.uniform(-10, 15), *rng.normal(0, 10, 2)))
        keyframes.append((rng.uniform(1, 2), sitting_pose + lean - STAND))
    return animate_keyframes(rng, keyframes, variation=1.5)


def get_up(rng: Rng, previous_clip: Clip, duration_s: float) -> Clip:
    """Continue a clip that ends on the floor, in any pose, by standing up."""
    front, left, up = skeleton.compute_forward_kinematics(
        previous_clip.root[-1:], previous_clip.rotations[-1:]
    )[1][0, 0].T
    if up[2] > 0.6:
        waypoints = (
            [STAND, CROUCH, poses.SQUAT, poses.FLOOR_SIT]
            if front[2] > -0.2
            else _sample_poses_to_all_fours(rng)
        )
    elif abs(left[2]) > 0.7:
        waypoints = [
            *_sample_poses_to_all_fours(rng),
            poses.SIDE_SIT,
            sample_lying_pose(rng, 86, 0, 90, "side"),
        ]
    elif front[2] > 0:
        waypoints = [
            *_sample_descent_poses(rng, "back")[:-1],
            sample_lying_pose(rng, -90, 0, 0, "up"),
        ]
    else:
        waypoints = _sample_descent_poses(rng, "front")
    rise = _animate_controlled(rng, waypoints, duration_s).reverse_time()
    # The side-lying key poses rest on the right side.
    clip = previous_clip.append_clip(rise.mirror_sides() if left[2] < 0 else rise, 0.9)
    root = clip.root.copy()
    start_index = len(previous_clip.root)
    settling = smoothstep(np.arange(len(root) - start_index) / 8)
    root[start_index:, 2] -= skeleton.compute_clearance(clip.points[start_index:]) * settling
    return replace(clip, root=root)


def crawl_forward(rng: Rng, duration_s: float) -> Clip:
    """Go down on hands and knees, and crawl forwards."""
    descent = _animate_controlled(rng, _sample_poses_to_all_fours(rng), rng.uniform(1.6, 3))
    half_period_s = rng.uniform(0.45, 0.8)
    swing = build_pose(
        arms=(16, 0, 0, 0),
        right_arm=(-16, 0, 0, 0),
        legs=(-18, 0, 0, -18, 0),
        right_leg=(18, 0, 0, 18, 0),
    )
    steps = [
        (half_period_s, ALL_FOURS + swing * (-1) ** index)
        for index in range(int(duration_s / half_period_s) + 1)
    ]
    clip = animate_keyframes(rng, [(0, ALL_FOURS), *steps])
    distances = np.arange(len(clip.root)) / MOTION_RATE_HZ * 0.24 / half_period_s
    return descent.append_clip(
        replace(clip, root=np.column_stack([distances, 0 * distances, clip.root[:, 2]]))
    )


def do_push_ups(rng: Rng, duration_s: float) -> Clip:
    """Go down into a plank, and do push-ups."""
    half_period_s = rng.uniform(0.5, 1.1)
    descent = _animate_controlled(
        rng, [*_sample_poses_to_all_fours(rng), poses.PLANK], rng.uniform(2, 3.2)
    )
    repetitions = [
        (half_period_s, key)
        for key in (poses.LOW_PLANK, poses.PLANK) * (int(duration_s / half_period_s / 2) + 1)
    ]
    return descent.append_clip(
        animate_keyframes(rng, [(0, poses.PLANK), *repetitions], variation=0.4)
    )


def sample_keyframed_fall(rng: Rng, seat: Seat | None = None) -> Clip:
    """Return an acted fall: without a pause, but broken on the knees, hands or buttocks.

    From a `seat`, the person half rises first.
    """
    route = sample_choice(
        rng, ("front", "knees", "side", "back"), (1.1, 1.5, 0.8, 0 if seat else 1)
    )
    brace = build_pose(32, spine=(10, 0, 0), arms=(85, 18, 0, 20), legs=(48, 5, 0, 100, 40))
    tipping = build_pose(24, spine=(12, 0, 0), arms=(55, 18, 0, 30), legs=(35, 4, 0, 45, -25))
    if route == "knees":
        hunched = build_pose(80, spine=(15, 0, 0), arms=(45, 30, 0, 110), legs=(70, 6, 0, 90, 55))
        waypoints = [STAND, tipping, sample_choice(rng, (brace, _HANDS_DOWN)), ALL_FOURS]
        waypoints.append(_sample_curled_pose(rng) if sample_bernoulli(rng, 0.75) else hunched)
    elif route == "front":
        end = sample_choice(
            rng, (poses.PROPPED_PRONE, poses.PRONE, sample_lying_pose(rng, 88, 0, 70, "side"))
        )
        waypoints = [
            STAND,
            tipping,
            brace,
            build_pose(74, arms=(85, 22, 0, 45), legs=(42, 6, 0, 62, 50)),
            end,
        ]
    elif route == "side":
        tipping = build_pose(
            22, 0, 50, spine=(15, 0, 0), right_arm=(25, 45, 0, 20), legs=(42, 0, 0, 65, -15)
        )
        end = sample_choice(
            rng,
            (
                sample_lying_pose(rng, 87, 0, 90, "side"),
                _sample_curled_pose(rng),
                sample_lying_pose(rng, 90, 0, 165, "up"),
            ),
        )
        waypoints = [build_pose(0, 0, 50), tipping, poses.SIDE_SIT, end]
    else:
        tipping = build_pose(-4, spine=(28, 0, 0), arms=(-15, 30, 0, 25), legs=(62, 8, 0, 88, -15))
        rocked = build_pose(
            -85, spine=(15, 0, 0), arms=(5, 45, 0, 40), legs=(rng.uniform(25, 70), 8, 0, 55, 20)
        )
        waypoints = [
            STAND,
            tipping,
            poses.FLOOR_SIT,
            sample_choice(rng, (rocked, poses.RECLINED), (3, 1)),
        ]
    if seat:
        spin_offset = waypoints[0] - STAND
        rising = build_pose(40, spine=(22, 0, 0), arms=(50, 15, 0, 30), legs=(100, 6, 0, 88, -20))
        waypoints[:2] = (
            poses.sample_seated_pose(rng, seat.height, rng.uniform(0, 40)) + spin_offset,
            rising + spin_offset,
        )
    duration_s = rng.uniform(0.75, 1.45)
    fractions = np.array([1.7, *np.ones(len(waypoints) - 2)]) * rng.uniform(
        0.8, 1.2, len(waypoints) - 1
    )
    keyframes = list(zip([0, *(fractions * duration_s / fractions.sum())], waypoints, strict=True))
    rest = (
        sample_lying_pose(rng, -90, 0, 0, "up")
        if route == "back" and sample_bernoulli(rng, 0.7)
        else waypoints[-1]
    )
    clip = animate_keyframes(rng, [*keyframes, (rng.uniform(0.4, 1), rest)], variation=1.5)
    if seat:
        clip = replace(clip.set_pose(np.array([-PELVIS_SETBACK_M, 0, 0]), 0), seats=(seat,))
    return replace(_mirror_randomly(rng, clip), falls=((0.1, 0.95 * duration_s),))
