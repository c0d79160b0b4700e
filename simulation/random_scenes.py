"""Random short scenes for training and testing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simulation import props
from simulation.actions import ACTIONS, Action, ActionContext
from simulation.actors import Prop
from simulation.common import MOTION_RATE_HZ, Array, Rng, Split, sample_bernoulli, sample_choice
from simulation.motion import furniture, skeleton, upright
from simulation.motion.clip import Clip
from simulation.rendering.camera import Camera, place_camera
from simulation.rendering.camera_motion import sample_camera_trajectory
from simulation.scene import Scene
from simulation.scene_builder import build_scene, collect_path_points, create_rng
from simulation.unstaged import UNSTAGED_RECIPES, SceneRecipe

ROBOT_HEIGHT_M = 0.6
_PROP_FACTORIES: dict[str, Callable[[Rng, Array, float, float], Prop]] = {
    "cat": props.build_cat,
    "coat": props.build_coat,
    "chair_pushed": props.build_pushed_chair,
    "door": lambda rng, position, yaw, start_s: props.build_door(
        rng, position, rng.uniform(0, 7), start_s
    ),
    "curtain": lambda rng, position, yaw, _: props.build_curtain(
        rng, position + np.array([0, 0, rng.uniform(1.7, 2.4)]), rng.uniform(0, 7)
    ),
    "screen": lambda rng, position, yaw, _: props.build_screen(
        rng, position + np.array([0, 0, rng.uniform(0.6, 1.6)]), rng.uniform(0, 7)
    ),
}
KINDS = {name: weight for name, (weight, _) in ACTIONS.items()} | {
    "to_lens": 1.5,
    "cat": 1.0,
    "coat": 0.7,
    "chair_pushed": 0.9,
    "door": 0.9,
    "curtain": 0.6,
    "screen": 0.6,
    "empty": 0.6,
}
"""The kinds that are sampled by default, and their weights. Those with a fall start "fall_"."""
UNSTAGED_KINDS = tuple(UNSTAGED_RECIPES)
"""Further kinds, which are selected only by name: falls as in care homes, and their negatives."""


def random_scene(
    seed: int, *, kind: str | None = None, split: Split = "train", robot: bool = False
) -> Scene:
    """Return a scene of 4 to 8 s. The splits share no mocap subject, fall or room."""
    if kind is not None and kind not in (names := (*KINDS, *UNSTAGED_KINDS)):
        raise ValueError(f"kind must be one of {', '.join(names)}; got {kind!r}")
    rng = create_rng(seed, split, f"{kind} {robot}")
    kind = kind or sample_choice(rng, list(KINDS), list(KINDS.values()))
    world_scale = (ROBOT_HEIGHT_M if robot else 1.45 + 0.5 * rng.beta(2, 2)) / skeleton.HEIGHT_M
    if kind in _PROP_FACTORIES or kind == "empty":
        scene = _build_prop_scene(rng, kind, world_scale)
    else:
        scene = _build_people_scene(
            ActionContext(rng, split, world_scale**-0.5), kind, world_scale, robot
        )
    return replace(scene, illumination=_sample_illumination(rng, scene.duration_s))


def _trim_action(rng: Rng, action: Action) -> Action:
    """Trim an action to a scene's duration, keeping its interval or, if too long, its start."""
    action_duration_s = action.end - action.start
    duration_s = float(np.clip(max(rng.uniform(4, 8), action_duration_s + 1.6), 4, 8))
    lead_in_s = 0.8 + max(duration_s - action_duration_s - 1.2, 0) * rng.uniform(0.1, 0.85)
    lead_in_s = rng.uniform(0.25, 0.8) if sample_bernoulli(rng, 0.13) else lead_in_s
    start = max(min(action.start - lead_in_s, action.clip.duration_s - duration_s), 0)
    duration_s = max(min(duration_s, action.clip.duration_s - start), 4)
    return Action(
        action.clip.slice_time(start, start + duration_s),
        action.start - start,
        min(action.end - start, duration_s),
    )


def _build_people_scene(
    context: ActionContext, kind: str, world_scale: float, robot: bool
) -> Scene:
    rng = context.rng
    recipe = UNSTAGED_RECIPES.get(kind) or SceneRecipe(
        ACTIONS["walk" if kind == "to_lens" else kind][1]
    )
    action = _trim_action(rng, recipe.sample_action(context))
    clip = action.clip
    start = (
        0
        if kind not in ("walk", "run", "to_lens") and sample_bernoulli(rng, 0.55)
        else action.start
    )
    subject_points = clip.points[
        np.linspace(start * MOTION_RATE_HZ, action.end * MOTION_RATE_HZ - 1, 5).astype(int)
    ]
    companions = recipe.sample_companions(context, clip)
    clips = [clip, *(companion for companion in companions if isinstance(companion, Clip))]
    moving_props = [companion for companion in companions if isinstance(companion, Prop)]
    path = collect_path_points(clips)
    camera = place_camera(rng, subject_points, path, clip.seats)
    if kind == "to_lens":
        camera = _place_camera_on_path(rng, camera, clip)
    if sample_bernoulli(rng, 0.09):
        clips += _sample_bystander(context, clip, camera)
    if sample_bernoulli(rng, 0.04):
        position = (subject_points.mean(axis=(0, 1)) + rng.normal(0, 1, 3)) * [1, 1, 0]
        moving_props.append(
            sample_choice(rng, list(_PROP_FACTORIES.values()))(
                rng, position, rng.uniform(0, 7), rng.uniform(0.5, 3)
            )
        )
    scene = build_scene(
        rng,
        kind,
        clip.duration_s,
        clips,
        camera,
        props=moving_props,
        world_scale=world_scale,
        robot=robot,
        occluded=sample_bernoulli(rng, recipe.occlusion_probability),
    )
    if not recipe.has_moving_camera:
        return scene
    trajectory = sample_camera_trajectory(rng, camera, clip)
    return replace(scene, unscaled_camera=trajectory(0), camera_trajectory=trajectory)


def _place_camera_on_path(rng: Rng, camera: Camera, walk: Clip) -> Camera:
    """Move a camera to one end of a walk, so that the person comes up to it or passes under it."""
    near, far = (
        walk.root[[-1, len(walk.root) // 2]]
        if sample_bernoulli(rng, 0.7)
        else walk.root[[0, len(walk.root) // 2]]
    )
    direction = (far - near)[:2] / max(float(np.linalg.norm((far - near)[:2])), 1e-3)
    x, y = near[:2] - direction * (
        rng.uniform(0.45, 0.9) if camera.height < 2 else rng.uniform(-0.8, 0.3)
    )
    pitch = np.arctan2(camera.height - 1, rng.uniform(2, 4))
    return replace(
        camera,
        x=x,
        y=y,
        yaw=np.arctan2(direction[1], direction[0]) + rng.normal(0, 0.12),
        pitch=pitch,
    )


def _sample_bystander(context: ActionContext, main_clip: Clip, camera: Camera) -> list[Clip]:
    """Return a clip of someone who walks, stands or sits nearby; none if no position is free."""
    rng, duration_s = context.rng, main_clip.duration_s
    bystander = sample_choice(
        rng,
        (
            lambda: upright.sample_walk(rng, context.split, duration_s),
            lambda: upright.sample_stand(rng, context.split, duration_s),
            lambda: furniture.stay_seated(rng, furniture.sample_seat(rng, "chair"), duration_s),
        ),
        (3, 1, 1),
    )().slice_time(0, duration_s)
    middle_index = len(main_clip.root) // 2
    for _ in range(8):
        candidate = bystander.set_pose(
            main_clip.root[middle_index] + rng.normal(0, 1.3, 3), rng.uniform(0, 7), middle_index
        )
        distances = [
            np.linalg.norm((candidate.root - obstacle)[:, :2], axis=1).min()
            for obstacle in (main_clip.root, camera.position)
        ]
        if min(distances) > 0.9 and not any(
            seat.contains_points(candidate.root, 0.3).any() for seat in main_clip.seats
        ):
            return [candidate]
    return []


def _build_prop_scene(rng: Rng, kind: str, world_scale: float) -> Scene:
    seats = (
        [furniture.sample_seat(rng, sample_choice(rng, ("sofa", "bed")))]
        if kind == "cat" and sample_bernoulli(rng, 0.7)
        else []
    )
    position = np.array([-0.2, 0, seats[0].height if seats else 0])
    subject_points: Array = np.array([[[0, 0, 0.1], [1.2, 0, 0.1], [0, 0, 1.0]]])
    camera = place_camera(rng, subject_points, subject_points[0], seats)
    moving_props = (
        [_PROP_FACTORIES[kind](rng, position, rng.normal(0, 0.3), rng.uniform(0.8, 2.5))]
        if kind in _PROP_FACTORIES
        else []
    )
    return build_scene(
        rng,
        kind,
        rng.uniform(4, 7),
        [],
        camera,
        props=moving_props,
        seats=seats,
        world_scale=world_scale,
    )


def _sample_illumination(rng: Rng, duration_s: float) -> Callable[[float], float] | None:
    """Return brightness over time (a slow drift or a lamp switch), or None for constant light."""
    transition_s, log_amplitude = sample_choice(
        rng, ((0, 0), (rng.uniform(1, 4), 0.3), (0.05, 0.9)), (16, 3, 1)
    )
    start_s, brightness = rng.uniform(0, duration_s), np.exp(rng.uniform(-1, 0.7) * log_amplitude)
    return (
        (lambda time: float(np.interp(time, (start_s, start_s + transition_s), (1, brightness))))
        if transition_s
        else None
    )
