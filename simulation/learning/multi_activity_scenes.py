"""Longer training scenes with a sequence of activities, some of which end in a fall."""

import numpy as np

from simulation.activity_sequences import (
    ROOM_CORNERS,
    sample_activity_sequence,
    walk_to_free_position,
)
from simulation.common import MOTION_RATE_HZ, Rng, build_yaw_matrix, sample_bernoulli, sample_choice
from simulation.motion import falls, floor, skeleton, upright
from simulation.motion.clip import Clip
from simulation.random_scenes import ROBOT_HEIGHT_M
from simulation.rendering.camera import place_camera
from simulation.scene import Scene
from simulation.scene_builder import build_scene, create_rng

_FALL_STYLES = (*falls.STANDING_STYLES, "trip", "slip")
_OVERHEAD_WEIGHT = 2.0
"""Most false falls are seen from the ceiling, so more of these scenes are."""


def sample_multi_activity_scene(seed: int, robot: bool) -> Scene:
    """Return 10 to 40 s of activities. After a fall, a second person may come to help."""
    rng = create_rng(seed, "train", "story")
    world_scale = (ROBOT_HEIGHT_M if robot else rng.uniform(1.45, 1.95)) / skeleton.HEIGHT_M
    ends_in_fall = sample_bernoulli(rng, 0.4)
    duration_s = rng.uniform(3, 10) if ends_in_fall else rng.uniform(14, 22)
    clips = [
        sample_activity_sequence(
            rng, "train", duration_s, (0.5, 4), include_floor_rest=sample_bernoulli(rng, 0.5)
        )
    ]
    if ends_in_fall:
        clips = _append_fall(rng, clips[0], world_scale**-0.5)
    main_clip = clips[0]
    path = np.vstack([clip.root[::8] for clip in clips])
    if ends_in_fall:
        subject_points = main_clip.points[
            np.round(np.array(main_clip.falls[0]) * MOTION_RATE_HZ).astype(int)
        ]
        camera = place_camera(
            rng, subject_points, path, main_clip.seats, overhead_weight=_OVERHEAD_WEIGHT
        )
    else:
        show_all = sample_bernoulli(rng, 0.6)
        subject_points = (
            ROOM_CORNERS
            if show_all
            else main_clip.points[rng.integers(len(main_clip.root), size=2)]
        )
        camera = place_camera(
            rng,
            subject_points,
            path,
            main_clip.seats,
            show_all=show_all,
            overhead_weight=_OVERHEAD_WEIGHT,
        )
    duration_s = max(clip.duration_s for clip in clips)
    occluded = sample_bernoulli(rng, 0.2)
    return build_scene(
        rng,
        "story",
        duration_s,
        clips,
        camera,
        world_scale=world_scale,
        robot=robot,
        occluded=occluded,
    )


def _append_fall(rng: Rng, previous_clip: Clip, speed: float) -> list[Clip]:
    fall = (
        floor.sample_keyframed_fall(rng).scale_speed(speed)
        if sample_bernoulli(rng, 0.4)
        else falls.sample_fall(rng, "train", sample_choice(rng, _FALL_STYLES), speed)
    )
    fallen = walk_to_free_position(rng, "train", previous_clip).append_clip(fall, 0.25)
    landing = fallen.falls[0][1]
    fallen = fallen.hold_last_pose(
        rng, max(landing + 4.5 - fallen.duration_s, 0), sample_choice(rng, (0.3, 2, 7))
    )
    if sample_bernoulli(rng, 0.25):
        return [
            fallen,
            _sample_helper(rng, fallen).hold_first_pose(rng, landing + rng.uniform(0, 2)),
        ]
    if sample_bernoulli(rng, 0.25):
        fallen = walk_to_free_position(rng, "train", floor.get_up(rng, fallen, rng.uniform(2, 4.5)))
    return [fallen]


def _sample_helper(rng: Rng, fallen: Clip) -> Clip:
    """Walk up to someone on the floor, bend or kneel there, and go."""
    bearing = rng.uniform(0, 2 * np.pi)
    position, direction = fallen.root[-1] * [1, 1, 0], build_yaw_matrix(bearing)[:, 0]
    waiting = upright.sample_stand(rng, "train", 0.5).set_pose(
        position + 2.6 * direction, bearing + np.pi
    )
    assisting = sample_choice(rng, (upright.sample_bend, upright.sample_crouch))(
        rng, rng.uniform(1, 3)
    )
    beside = upright.walk_to(rng, "train", waiting, position + 0.6 * direction, bearing + np.pi)
    return upright.walk_to(
        rng, "train", beside.append_clip(assisting), position + 2 * direction, bearing
    )
