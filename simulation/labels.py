"""Per-frame posture and activity labels, computed from the joints. Transitions get None."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from simulation.common import MOTION_RATE_HZ, Array
from simulation.motion import skeleton
from simulation.motion.clip import Clip
from simulation.motion.skeleton import ANKLES, CHEST, KNEES, NECK, PELVIS, SHOULDERS, WRISTS


@dataclass(frozen=True)
class LabelThresholds:
    """Lengths refer to the unscaled 1.70 m skeleton. Tilt is the trunk's, from the vertical."""

    min_hip_flexion_cosine: float = 0.45  # Between trunk and thighs.
    seat_margin_m: float = 0.03
    max_hip_below_seat_m: float = 0.05
    max_hip_above_seat_m: float = 0.22
    max_seated_knee_drop_m: float = 0.37
    near_seat_window_s: float = 0.9
    min_extended_tilt_deg: float = 65
    max_extended_hip_height_m: float = 0.48
    min_extended_foot_distance_m: float = 0.68
    max_extended_knee_drop_m: float = 0.2
    max_floor_hip_height_m: float = 0.21
    max_legs_out_hip_height_m: float = 0.3
    min_legs_out_foot_distance_m: float = 0.3
    min_side_lying_roll_sine: float = 0.6
    max_sitting_tilt_deg: float = 45
    min_lying_tilt_deg: float = 60
    max_upright_tilt_deg: float = 28
    min_upright_hip_height_m: float = 0.74
    min_bending_tilt_deg: float = 42
    max_crouching_hip_height_m: float = 0.62
    speed_window_s: float = 0.7
    hand_speed_window_s: float = 0.9
    raised_hand_window_s: float = 1.1
    max_raised_hand_drop_m: float = 0.15  # Below the shoulder.
    min_bounce_speed_mps: float = 0.25
    min_walking_speed_mps: float = 0.3
    max_waving_speed_mps: float = 0.25
    max_standing_speed_mps: float = 0.15
    min_waving_hand_speed_mps: float = 0.5
    max_idle_hand_speed_mps: float = 0.4
    max_idle_raised_hand_speed_mps: float = 0.15
    max_frontal_angle_deg: float = 27
    min_side_angle_deg: float = 63


_LIMITS = LabelThresholds()


@dataclass(frozen=True)
class Labels:
    """Arrays (T,) for a clip: activity and posture names or None, and a boolean `on_floor`."""

    activity: Array
    posture: Array
    on_floor: Array


def _select_first_label(**conditions: Array) -> Array:
    names = np.array([*conditions, None], dtype=object)
    fallback = np.ones_like(next(iter(conditions.values())))
    return np.asarray(names[np.argmax([*conditions.values(), fallback], axis=0)])


def _normalize_vectors(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _smooth_values(values: Array, duration_s: float) -> Array:
    return np.asarray(
        uniform_filter1d(values, round(duration_s * MOTION_RATE_HZ), axis=0, mode="nearest")
    )


def compute_labels(clip: Clip) -> Labels:
    """Label every frame. Squatting, kneeling and crawling count as bending; running as walking."""
    points, axes = skeleton.compute_forward_kinematics(clip.root, clip.rotations)
    posture, on_floor = _classify_postures(clip, points, axes)
    return Labels(_classify_activities(clip, points, axes, posture), posture, on_floor)


def _classify_postures(clip: Clip, points: Array, axes: Array) -> tuple[Array, Array]:
    """Return the posture names (T,), and whether the body is on the floor (T,)."""
    pelvis = points[:, PELVIS]
    hip_height = pelvis[:, 2]
    trunk = _normalize_vectors(points[:, NECK] - pelvis)
    tilt_deg = np.degrees(np.arccos(np.clip(trunk[:, 2], -1, 1)))
    to_knees, to_feet = (points[:, pair].mean(axis=1) - pelvis for pair in (KNEES, ANKLES))
    knee_drop, foot_distance = -to_knees[:, 2], np.linalg.norm(to_feet[:, :2], axis=1)
    is_horizontal = tilt_deg > _LIMITS.min_lying_tilt_deg

    on_seat = np.zeros(len(points), bool)
    for seat in clip.seats:
        on_seat |= (
            seat.contains_points(pelvis, _LIMITS.seat_margin_m)
            & (hip_height > seat.height - _LIMITS.max_hip_below_seat_m)
            & (hip_height < seat.height + _LIMITS.max_hip_above_seat_m)
        )
    on_seat &= (knee_drop < _LIMITS.max_seated_knee_drop_m) | is_horizontal
    near_seat = maximum_filter1d(on_seat, round(_LIMITS.near_seat_window_s * MOTION_RATE_HZ))
    is_extended = (
        (tilt_deg > _LIMITS.min_extended_tilt_deg)
        & (hip_height < _LIMITS.max_extended_hip_height_m)
        & (foot_distance > _LIMITS.min_extended_foot_distance_m)
        & (knee_drop < _LIMITS.max_extended_knee_drop_m)
    )
    has_legs_out = foot_distance > _LIMITS.min_legs_out_foot_distance_m
    has_legs_out &= hip_height < _LIMITS.max_legs_out_hip_height_m
    is_low = hip_height < _LIMITS.max_floor_hip_height_m
    on_floor = ~on_seat & (is_low | has_legs_out | is_extended)
    is_supported = on_seat | on_floor
    is_on_side = np.abs(axes[:, PELVIS, 2, 1]) > _LIMITS.min_side_lying_roll_sine
    hip_flexion_cosine = (trunk * _normalize_vectors(to_knees)).sum(axis=1)
    leans_forward = on_seat & (hip_flexion_cosine > _LIMITS.min_hip_flexion_cosine) & ~is_on_side
    is_vertical = tilt_deg < _LIMITS.max_upright_tilt_deg
    is_crouching = hip_height < _LIMITS.max_crouching_hip_height_m
    is_bent = (tilt_deg > _LIMITS.min_bending_tilt_deg) | is_crouching
    posture = _select_first_label(
        sitting=is_supported & ((tilt_deg < _LIMITS.max_sitting_tilt_deg) | leans_forward),
        lying=is_supported & is_horizontal,
        upright=~is_supported & is_vertical & (hip_height > _LIMITS.min_upright_hip_height_m),
        bending=~is_supported & ~near_seat & is_bent,
    )
    return posture, on_floor


def _classify_activities(clip: Clip, points: Array, axes: Array, posture: Array) -> Array:
    velocity = np.gradient(points[:, PELVIS], axis=0) * MOTION_RATE_HZ
    speed = np.linalg.norm(_smooth_values(velocity[:, :2], _LIMITS.speed_window_s), axis=1)
    vertical_speed = _smooth_values(np.abs(velocity[:, 2]), _LIMITS.speed_window_s)
    hands = (points[:, WRISTS] - points[:, [CHEST]]) @ axes[:, CHEST]
    hand_steps = np.linalg.norm(np.gradient(hands, axis=0), axis=2).max(axis=1)
    hand_speed = _smooth_values(hand_steps * MOTION_RATE_HZ, _LIMITS.hand_speed_window_s)
    hand_drop = (points[:, SHOULDERS, 2] - points[:, WRISTS, 2]).min(axis=1)
    is_raised = hand_drop < _LIMITS.max_raised_hand_drop_m
    was_raised = maximum_filter1d(is_raised, round(_LIMITS.raised_hand_window_s * MOTION_RATE_HZ))
    is_waving = was_raised & (hand_speed > _LIMITS.min_waving_hand_speed_mps)
    is_idle = hand_speed < np.where(
        is_raised, _LIMITS.max_idle_raised_hand_speed_mps, _LIMITS.max_idle_hand_speed_mps
    )
    is_bouncing = vertical_speed > _LIMITS.min_bounce_speed_mps
    times = np.arange(len(points)) / MOTION_RATE_HZ
    is_falling = np.zeros(len(points), bool)
    for start_s, landing_s in clip.falls:
        is_falling |= (times >= start_s) & (times <= landing_s)
    is_upright = posture == "upright"
    return _select_first_label(
        falling=is_falling,
        lying=posture == "lying",
        sitting=posture == "sitting",
        bending=posture == "bending",
        walking=is_upright & (speed > _LIMITS.min_walking_speed_mps),
        arms_moving=is_upright & (speed < _LIMITS.max_waving_speed_mps) & is_waving,
        standing=is_upright & (speed < _LIMITS.max_standing_speed_mps) & ~is_bouncing & is_idle,
    )


def classify_views(chest_axes: Array, view_directions: Array) -> Array:
    """Return the view names (T,) for chest axes (T, 3, 3) and camera-to-body vectors (T, 3)."""
    shoulders = chest_axes[:, :, 1]
    horizontal = _normalize_vectors(view_directions * [1, 1, 0] + 1e-6)
    angle_deg = np.degrees(np.arcsin(np.minimum(np.abs((shoulders * horizontal).sum(axis=1)), 1)))
    return _select_first_label(
        frontal=angle_deg < _LIMITS.max_frontal_angle_deg,
        half_profile=angle_deg < _LIMITS.min_side_angle_deg,
        side=angle_deg >= _LIMITS.min_side_angle_deg,
    )
