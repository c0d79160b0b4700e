"""Scene kinds that resemble unstaged falls in care homes, and counterparts without a fall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simulation import props
from simulation.actions import (
    ACTIONS,
    Action,
    ActionContext,
    append_fall,
    append_rest,
    sample_physics_fall,
    wrap_clip,
)
from simulation.actors import Prop
from simulation.common import Array, build_yaw_matrix, sample_bernoulli, sample_choice, sample_sign
from simulation.motion import falls, floor, frail, furniture, skeleton, upright, wheelchair
from simulation.motion.clip import Clip

_RIDE_START = np.array([-1.2, 0, 0])


@dataclass(frozen=True)
class SceneRecipe:
    """The main person's action, and the people and props that accompany their trimmed clip."""

    sample_action: Callable[[ActionContext], Action]
    sample_companions: Callable[[ActionContext, Clip], Sequence[Clip | Prop]] = lambda *_: ()
    occlusion_probability: float = 0.22
    has_moving_camera: bool = False


def _sample_frail_walk(context: ActionContext, holds_frame: bool = False) -> Action:
    walk = frail.sample_stooped_walk(context.rng, context.split, 8, holds_frame=holds_frame)
    return Action(walk, 2.5, 5.5)


def _sample_frail_fall(
    context: ActionContext, holds_frame: bool = False, sitting_probability: float = 0.4
) -> Action:
    rng = context.rng
    walk = frail.sample_stooped_walk(rng, context.split, 4, holds_frame=holds_frame)
    fall = (
        frail.fall_to_sitting(rng).scale_speed(context.fall_speed)
        if sample_bernoulli(rng, sitting_probability)
        else sample_physics_fall(context, *falls.STANDING_STYLES)
    )
    return append_fall(context, frail.add_stagger(rng, walk), fall)


def _sample_wall_slide(context: ActionContext) -> Action:
    clip = frail.slide_down_wall(context.rng)
    return append_rest(context, Action(clip, clip.falls[0][0], clip.falls[0][1] + 0.6))


def _sample_wheelchair_fall(context: ActionContext) -> Action:
    """Topple out of a wheelchair after a ride, or fall while getting out of it."""
    rng = context.rng
    if sample_bernoulli(rng, 0.5):
        clip = wheelchair.ride_and_fall(rng, context.split, 4, _RIDE_START)
        return append_rest(context, Action(clip, clip.falls[0][0], clip.falls[0][1] + 0.6))
    seat = replace(furniture.sample_seat(rng, "chair"), seat_type="invisible")
    fall = floor.sample_keyframed_fall(rng, seat)
    return append_fall(context, fall.freeze_first_pose().hold_first_pose(rng, 4, 5), fall)


def _sample_wheelchair_ride(context: ActionContext) -> Action:
    clip = wheelchair.ride_and_fall(context.rng, context.split, 8, 2 * _RIDE_START)
    return Action(clip.slice_time(0, 7.9), 2, 5)


def _get_fall_start(clip: Clip) -> float:
    """Return the start of the fall in seconds, or the clip's duration if it has none."""
    return max(clip.falls[0][0], 0.1) if clip.falls else clip.duration_s


def _compute_fall_direction(clip: Clip) -> tuple[float, float]:
    """Return the heading at the start of the fall, and the fall's direction relative to it."""
    start_s = _get_fall_start(clip)
    root, rotations = clip.sample_poses(np.array([start_s, start_s + 1.5]))
    chest = skeleton.compute_forward_kinematics(root, rotations)[0][1, skeleton.CHEST]
    heading = float(skeleton.compute_yaw(rotations[0, 0]))
    return heading, float(np.arctan2(*(chest - root[0])[1::-1])) - heading


def _sample_mobility_aid(
    build_aid: Callable[[Clip, float], Prop],
    roll_direction: float,
    context: ActionContext,
    clip: Clip,
) -> list[Prop]:
    """Return an aid that tips over with its user, or rolls away in `roll_direction`."""
    rng, aid = context.rng, build_aid(clip, _get_fall_start(clip))
    if not clip.falls:
        return [aid]
    interval_s = clip.falls[0][0], clip.falls[0][1] + rng.uniform(0, 0.4)
    if sample_bernoulli(rng, 0.7):
        direction = _compute_fall_direction(clip)[1] + rng.normal(0, 0.4)
        return [props.displace_prop(aid, interval_s, direction, rng.uniform(0, 0.2), np.pi / 2)]
    direction = roll_direction + rng.normal(0, 0.3)
    return [props.displace_prop(aid, interval_s, direction, rng.uniform(0.3, 1), 0)]


def _sample_side_offset(context: ActionContext, clip: Clip) -> Array:
    """Return an offset (3,) within arm's reach, on the side that the person does not fall to."""
    heading, direction = _compute_fall_direction(clip)
    side = -np.sign(np.sin(direction)) if clip.falls else sample_sign(context.rng)
    return np.asarray(
        build_yaw_matrix(heading) @ context.rng.uniform((-0.3, 0.5, 0), (0.2, 0.8, 0)) * side
    )


def _sample_companion(context: ActionContext, clip: Clip) -> list[Clip]:
    """Return someone who walks beside the person, and bends or crouches to them after a fall."""
    rng = context.rng
    beside = clip.slice_time(0, _get_fall_start(clip))
    rotations = beside.mirror_sides().rotations
    rotations[:, skeleton.PELVIS] = beside.rotations[:, skeleton.PELVIS]
    rotations[:, [skeleton.WAIST, skeleton.CHEST]] = (0, 0, 0, 1)
    companion = Clip(beside.root + _sample_side_offset(context, clip), rotations)
    if not clip.falls:
        return [companion]
    heading = float(np.arctan2(*(clip.root[-1] - companion.root[-1])[1::-1]))
    reaction = sample_choice(rng, (upright.sample_bend, upright.sample_crouch))(rng, 4)
    reaction = reaction.hold_first_pose(rng, rng.uniform(0.5, 2.5), 4)
    return [companion.append_clip(reaction.set_pose(companion.root[-1], heading), 0.8, align=False)]


def _sample_dog(context: ActionContext, clip: Clip) -> list[Prop]:
    return [props.build_dog(context.rng, clip, 1.2 * _sample_side_offset(context, clip)[:2])]


def _sample_default_action(has_fall: bool, context: ActionContext) -> Action:
    """Return one of the `ACTIONS` with or without a fall, by their weights."""
    entries = [entry for kind, entry in ACTIONS.items() if kind.startswith("fall_") == has_fall]
    return sample_choice(context.rng, entries, [weight for weight, _ in entries])[1](context)


_sample_walking_frame = partial(_sample_mobility_aid, props.build_walking_frame, 0)
_sample_wheelchair = partial(_sample_mobility_aid, props.build_wheelchair, np.pi)

UNSTAGED_RECIPES = {
    "fall_walking_frame": SceneRecipe(
        partial(_sample_frail_fall, holds_frame=True), _sample_walking_frame
    ),
    "walking_frame": SceneRecipe(
        partial(_sample_frail_walk, holds_frame=True), _sample_walking_frame
    ),
    "fall_wheelchair": SceneRecipe(_sample_wheelchair_fall, _sample_wheelchair),
    "wheelchair": SceneRecipe(_sample_wheelchair_ride, _sample_wheelchair),
    "fall_companion": SceneRecipe(_sample_frail_fall, _sample_companion),
    "companion": SceneRecipe(_sample_frail_walk, _sample_companion),
    "fall_dog": SceneRecipe(_sample_frail_fall, _sample_dog),
    "dog": SceneRecipe(_sample_frail_walk, _sample_dog),
    "fall_wall_slide": SceneRecipe(_sample_wall_slide, occlusion_probability=0.4),
    "lean_on_wall": SceneRecipe(lambda context: wrap_clip(frail.lean_on_wall(context.rng, 7))),
    "fall_to_sitting": SceneRecipe(
        partial(_sample_frail_fall, sitting_probability=1), occlusion_probability=0.5
    ),
    "fall_moving_camera": SceneRecipe(
        partial(_sample_default_action, True), occlusion_probability=0, has_moving_camera=True
    ),
    "moving_camera": SceneRecipe(
        partial(_sample_default_action, False), occlusion_probability=0, has_moving_camera=True
    ),
}
