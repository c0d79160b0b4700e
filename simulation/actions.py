"""Short actions by scene kind. To add one, write a function and register it in `ACTIONS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simulation.common import MOTION_RATE_HZ, Rng, Split, sample_bernoulli, sample_choice
from simulation.motion import falls, floor, furniture, mocap, poses, skeleton, upright
from simulation.motion.clip import Clip, Seat

_MOCAP_FALL_INTERVALS_S = {"90_18": (0.45, 1.15), "90_17": (2.9, 3.75), "90_16": (3.0, 3.85)}


@dataclass(frozen=True)
class ActionContext:
    """An action's random generator and split, and a speed factor: small bodies fall faster."""

    rng: Rng
    split: Split
    fall_speed: float = 1.0


@dataclass(frozen=True)
class Action:
    """A clip, and the interval in seconds that a scene must include and keep in view."""

    clip: Clip
    start: float
    end: float


def sample_walk_or_stand(
    context: ActionContext, duration_s: float, walk_probability: float = 0.5
) -> Clip:
    if sample_bernoulli(context.rng, walk_probability):
        return upright.sample_walk(context.rng, context.split, duration_s)
    return upright.sample_stand(context.rng, context.split, duration_s)


def _join_action(
    previous_clip: Clip, action_clip: Clip, next_clip: Clip | None = None, blend_s: float = 0.4
) -> Action:
    clip = previous_clip.append_clip(action_clip, blend_s)
    return Action(
        clip.append_clip(next_clip, 0.5) if next_clip else clip,
        previous_clip.duration_s,
        clip.duration_s,
    )


def wrap_clip(clip: Clip) -> Action:
    return Action(clip, 0, clip.duration_s)


def _embed_action(context: ActionContext, action_clip: Clip) -> Action:
    """Insert a clip that starts and ends standing between segments of standing or walking."""
    return _join_action(
        sample_walk_or_stand(context, 3), action_clip, sample_walk_or_stand(context, 3, 0.35)
    )


def append_rest(
    context: ActionContext, action: Action, jitter_deg: tuple[float, ...] = (0.3, 2, 7)
) -> Action:
    return replace(
        action,
        clip=action.clip.hold_last_pose(context.rng, 5, sample_choice(context.rng, jitter_deg)),
    )


def append_fall(context: ActionContext, previous_clip: Clip, fall: Clip) -> Action:
    """Append `fall` to `previous_clip`, followed by lying still, small movements or recovery."""
    clip = previous_clip.append_clip(fall, 0.25)
    start, landing = clip.falls[0]
    if sample_bernoulli(context.rng, 0.17):
        clip = clip.slice_time(0, min(clip.duration_s, landing + context.rng.uniform(0.8, 2)))
        clip = floor.get_up(context.rng, clip, context.rng.uniform(2, 4.5))
    return append_rest(context, Action(clip, start, landing + 0.6))


def sample_physics_fall(context: ActionContext, *styles: str) -> Clip:
    return falls.sample_fall(
        context.rng, context.split, sample_choice(context.rng, styles), context.fall_speed
    )


def _sample_standing_fall(context: ActionContext) -> Action:
    return append_fall(
        context,
        sample_walk_or_stand(context, 4, 0.3),
        sample_physics_fall(context, *falls.STANDING_STYLES),
    )


def _sample_walking_fall(context: ActionContext) -> Action:
    return append_fall(
        context,
        sample_walk_or_stand(context, 4, 1),
        sample_physics_fall(context, "trip", "trip", "slip"),
    )


def _sample_keyframed_fall(context: ActionContext) -> Action:
    return append_fall(
        context,
        sample_walk_or_stand(context, 4, 0.4),
        floor.sample_keyframed_fall(context.rng).scale_speed(context.fall_speed),
    )


def _sample_mocap_fall(context: ActionContext) -> Action:
    if context.split == "test":  # All motion-capture falls are by one subject.
        return _sample_walking_fall(context)
    name = sample_choice(context.rng, list(_MOCAP_FALL_INTERVALS_S))
    clip = replace(mocap.load_clip(name), falls=(_MOCAP_FALL_INTERVALS_S[name],))
    clip = clip.slice_time(
        max(clip.falls[0][0] - 1.2, 0),
        clip.duration_s,
        context.fall_speed * context.rng.uniform(0.7, 1),
    )
    return append_fall(context, sample_walk_or_stand(context, 3), clip)


def _sample_seat_fall(style: str, context: ActionContext) -> Action:
    if style != "roll_off" and sample_bernoulli(context.rng, 0.5):
        seat = furniture.sample_seat(context.rng, "chair" if style == "chair" else "bed")
        fall = floor.sample_keyframed_fall(context.rng, seat).scale_speed(context.fall_speed)
    else:
        fall = sample_physics_fall(context, style)
    if style != "roll_off" and sample_bernoulli(context.rng, 0.3):
        sitting = furniture.sit_down(context.rng, fall.seats[0], 1.2).hold_last_pose(
            context.rng, 0.6, 3
        )
        sitting = sitting.append_clip(
            fall.freeze_first_pose().hold_last_pose(context.rng, 0.6), 0.6, align=False
        )
        return append_fall(context, sitting.hold_first_pose(context.rng, 2, 2), fall)
    return append_fall(
        context,
        fall.freeze_first_pose().hold_first_pose(context.rng, 4, context.rng.uniform(1, 9)),
        fall,
    )


def _sample_locomotion(category: str, context: ActionContext) -> Action:
    """Walk or run; only the middle is kept in view, so the person often enters or leaves."""
    clip = upright.sample_walk(context.rng, context.split, 8, category)
    half_duration_s = context.rng.uniform(0.3, 1.6 if category == "walk" else 0.7)
    return Action(clip, 4 - half_duration_s, 4 + half_duration_s)


def _sample_start_or_stop(context: ActionContext) -> Action:
    walking, standing = sample_walk_or_stand(context, 4, 1), sample_walk_or_stand(context, 4, 0)
    first, second = (
        (walking, standing) if sample_bernoulli(context.rng, 0.5) else (standing, walking)
    )
    return Action(first.append_clip(second, 0.5), first.duration_s - 0.7, first.duration_s + 0.7)


def _sample_mocap_action(category: str, context: ActionContext) -> Action:
    """Return a motion-capture excerpt, around a frame with the head low if there is one."""
    name = sample_choice(
        context.rng,
        mocap.list_clip_names(category, context.split)
        or mocap.list_clip_names("bend", context.split),
    )
    full_clip = mocap.load_clip(name)
    head_heights = full_clip.points[:, skeleton.HEAD, 2]
    low_frames = np.flatnonzero(head_heights < 1.25)
    center_s = context.rng.choice(low_frames) / MOTION_RATE_HZ if len(low_frames) else None
    clip = mocap.sample_excerpt(context.rng, name, 8, center_s)
    return wrap_clip(furniture.add_fitted_seat(clip) if category == "sit" else clip)


def _sample_any_seat(context: ActionContext) -> Seat:
    return furniture.sample_seat(
        context.rng, sample_choice(context.rng, ("chair", "sofa", "bed"), (3, 1, 1.3))
    )


def _sample_bed_or_sofa(context: ActionContext) -> Seat:
    return furniture.sample_seat(context.rng, sample_choice(context.rng, ("bed", "sofa"), (2.5, 1)))


def _sample_approach(context: ActionContext, sitting: Clip) -> Clip:
    """Return the motion up to the position where `sitting` starts."""
    target_position = sitting.root[0]
    if sample_bernoulli(context.rng, 0.4):
        return sitting.freeze_first_pose().hold_first_pose(context.rng, 2.5, 3)
    origin = target_position + context.rng.uniform((0.5, -2, 0), (2, 2, 0))
    standing = upright.sample_stand(context.rng, context.split, 0.3).set_pose(
        origin, np.arctan2(*(target_position - origin)[1::-1])
    )
    return upright.walk_to(context.rng, context.split, standing, target_position, 0)


def _sample_sit_down(context: ActionContext) -> Action:
    seat = _sample_any_seat(context)
    sitting = furniture.sit_down(
        context.rng,
        seat,
        sample_choice(context.rng, (0.65, 1.2, 2)) * context.rng.uniform(0.85, 1.2),
    )
    previous_clip = _sample_approach(context, sitting)
    clip = previous_clip.append_clip(sitting, align=False).append_clip(
        furniture.stay_seated(context.rng, seat, 4), 0.8, align=False
    )
    return Action(clip, previous_clip.duration_s, previous_clip.duration_s + sitting.duration_s)


def _sample_stand_up(context: ActionContext) -> Action:
    seat = _sample_any_seat(context)
    rising = furniture.sit_down(context.rng, seat, context.rng.uniform(0.9, 2)).reverse_time()
    return _join_action(
        rising.freeze_first_pose().hold_first_pose(context.rng, 3, 5),
        rising,
        sample_walk_or_stand(context, 4, 0.7),
    )


def _sample_lie_on_bed(context: ActionContext) -> Action:
    bed = _sample_bed_or_sofa(context)
    sitting = furniture.sit_down(context.rng, bed, context.rng.uniform(0.7, 1.5))
    previous_clip = (
        _sample_approach(context, sitting)
        .append_clip(sitting, align=False)
        .hold_last_pose(context.rng, sample_choice(context.rng, (0.1, 0.8, 3)), 4)
    )
    clip = previous_clip.append_clip(
        furniture.lie_down(context.rng, bed, context.rng.uniform(1.2, 3.5)), align=False
    )
    return append_rest(context, Action(clip, previous_clip.duration_s - 0.5, clip.duration_s))


def _sample_leave_bed(context: ActionContext) -> Action:
    bed = _sample_bed_or_sofa(context)
    rising = (
        furniture.lie_down(context.rng, bed, context.rng.uniform(1.8, 3.5))
        .reverse_time()
        .hold_first_pose(context.rng, 3, 3)
    )
    standing = furniture.sit_down(context.rng, bed, 1.3).reverse_time()
    clip = rising.hold_last_pose(context.rng, context.rng.uniform(0.2, 2), 3).append_clip(
        standing, align=False
    )
    return Action(clip.append_clip(sample_walk_or_stand(context, 3)), 3, rising.duration_s + 1)


def _sample_lie_on_floor(context: ActionContext) -> Action:
    duration_s = 1.8 + 3.2 * context.rng.beta(1.3, 1.6)
    return append_rest(
        context,
        _join_action(
            sample_walk_or_stand(context, 3, 0.4), floor.lie_down(context.rng, duration_s)
        ),
    )


def _sample_leave_floor(context: ActionContext) -> Action:
    descent = sample_choice(context.rng, (floor.lie_down, floor.sit_down), (3, 1))(
        context.rng, context.rng.uniform(2, 5)
    )
    rising = descent.reverse_time()
    return _join_action(
        rising.freeze_first_pose().hold_first_pose(context.rng, 3, 4),
        rising,
        sample_walk_or_stand(context, 3),
    )


def _sample_stay_on_floor(context: ActionContext) -> Action:
    lying = floor.lie_down(context.rng, 2)
    orientations = [(0, "down"), (90, "side"), (180, "up")][:: sample_choice(context.rng, (1, -1))]
    keyframes = [
        (context.rng.uniform(1, 2.5), poses.sample_lying_pose(context.rng, 89, 0, *orientation))
        for orientation in orientations
    ]
    rolling = (
        poses.animate_keyframes(context.rng, keyframes)
        if sample_bernoulli(context.rng, 0.6)
        else lying.reverse_time().freeze_first_pose()
    )
    return wrap_clip(rolling.hold_first_pose(context.rng, 1.5, 6).hold_last_pose(context.rng, 4, 9))


def _sample_seated_on_floor(context: ActionContext) -> Action:
    return wrap_clip(floor.stay_sitting(context.rng, 8))


def _sample_wave(context: ActionContext) -> Action:
    posture = upright.sample_wave_posture(context.rng.spawn(1)[0])
    waving = upright.sample_wave(context.rng, context.rng.uniform(3, 7), posture=posture)
    return _join_action(
        sample_walk_or_stand(context, 1, 0.2), waving, sample_walk_or_stand(context, 1, 0)
    )


ACTIONS: dict[str, tuple[float, Callable[[ActionContext], Action]]] = {
    "fall_standing": (13, _sample_standing_fall),
    "fall_walking": (5, _sample_walking_fall),
    "fall_staged": (7, _sample_keyframed_fall),
    "fall_captured": (0.7, _sample_mocap_fall),
    "fall_chair": (5, partial(_sample_seat_fall, "chair")),
    "fall_bed_edge": (2.3, partial(_sample_seat_fall, "bed_edge")),
    "fall_roll_off": (2.5, partial(_sample_seat_fall, "roll_off")),
    "walk": (5, partial(_sample_locomotion, "walk")),
    "run": (1.3, partial(_sample_locomotion, "run")),
    "start_or_stop": (2, _sample_start_or_stop),
    "stand": (2.5, lambda context: wrap_clip(sample_walk_or_stand(context, 8, 0))),
    "wave": (4.5, _sample_wave),
    "jump": (
        1.5,
        lambda context: _embed_action(
            context, upright.sample_jump(context.rng, context.rng.uniform(2.5, 6))
        ),
    ),
    "gesture": (1.5, partial(_sample_mocap_action, "gesture")),
    "chore": (1.3, partial(_sample_mocap_action, "chore")),
    "stumble": (0.4, partial(_sample_mocap_action, "stumble")),
    "pick_up": (3.5, partial(_sample_mocap_action, "bend")),
    "bend": (
        3.5,
        lambda context: _embed_action(
            context, upright.sample_bend(context.rng, context.rng.uniform(0.1, 2))
        ),
    ),
    "get_low": (
        4,
        lambda context: _embed_action(
            context, upright.sample_crouch(context.rng, context.rng.uniform(0.3, 4))
        ),
    ),
    "crawl": (
        1.3,
        lambda context: _join_action(
            sample_walk_or_stand(context, 2), floor.crawl_forward(context.rng, 4)
        ),
    ),
    "push_ups": (
        0.7,
        lambda context: _join_action(
            sample_walk_or_stand(context, 2), floor.do_push_ups(context.rng, 4)
        ),
    ),
    "sit_down": (4, _sample_sit_down),
    "sit_captured": (2, partial(_sample_mocap_action, "sit")),
    "seated": (
        2.5,
        lambda context: wrap_clip(furniture.stay_seated(context.rng, _sample_any_seat(context), 8)),
    ),
    "stand_up": (2, _sample_stand_up),
    "lie_on_bed": (5, _sample_lie_on_bed),
    "in_bed": (
        1.3,
        lambda context: wrap_clip(
            furniture.stay_in_bed(context.rng, _sample_bed_or_sofa(context), 8)
        ),
    ),
    "sit_in_bed": (
        0.8,
        lambda context: wrap_clip(
            furniture.sit_in_bed(context.rng, _sample_bed_or_sofa(context), 8)
        ),
    ),
    "leave_bed": (1.7, _sample_leave_bed),
    "lie_on_floor": (5.5, _sample_lie_on_floor),
    "floor_captured": (0.5, partial(_sample_mocap_action, "floor")),
    "sit_on_floor": (
        1.5,
        lambda context: append_rest(
            context,
            _join_action(
                sample_walk_or_stand(context, 3),
                floor.sit_down(context.rng, context.rng.uniform(1.8, 4)),
            ),
            (3, 8),
        ),
    ),
    "seated_on_floor": (1.2, _sample_seated_on_floor),
    "on_floor": (0.8, _sample_stay_on_floor),
    "leave_floor": (2, _sample_leave_floor),
}
"""The sampling weight and the factory of each scene kind."""
