"""Long sequences of everyday activities in one room, without a fall."""

from dataclasses import replace

import numpy as np

from simulation.common import Array, Rng, Split, build_yaw_matrix, sample_bernoulli, sample_choice
from simulation.motion import floor, furniture, mocap, skeleton, upright
from simulation.motion.clip import Clip, Seat
from simulation.rendering.camera import place_camera
from simulation.scene import Scene
from simulation.scene_builder import build_scene, create_rng

_FREE_RADIUS_M = 1.35
ROOM_CORNERS: Array = np.array(
    [[[x, y, z] for x in (-1.8, 0.8) for y in (-1.2, 1.2) for z in (0.3, 1.3)]]
)
"""Points (1, 8, 3) that a camera must show to cover most of the action."""


def everyday_life(seed: int, seconds: float, split: Split = "test") -> Scene:
    """Return a scene of one person moving between a bed, a sofa, a chair and other activities."""
    rng = create_rng(seed, split, "life")
    clip = sample_activity_sequence(rng, split, seconds, dwell_range_s=(4, 25))
    world_scale = rng.uniform(1.5, 1.9) / skeleton.HEIGHT_M
    camera = place_camera(rng, ROOM_CORNERS, clip.root[::8], clip.seats, show_all=True)
    return build_scene(rng, "everyday_life", seconds, [clip], camera, world_scale=world_scale)


def sample_activity_sequence(
    rng: Rng,
    split: Split,
    duration_s: float,
    dwell_range_s: tuple[float, float],
    include_floor_rest: bool = False,
) -> Clip:
    """Return a clip of at least `duration_s` that ends upright.

    `dwell_range_s` bounds the time spent on a seat. `include_floor_rest` adds intentional sitting
    and lying on the floor.
    """
    seats = [
        furniture.sample_seat(rng, seat_type)
        .transform_rigid(0, np.array([-_FREE_RADIUS_M - 0.45, 0, 0]))
        .transform_rigid(yaw, np.zeros(3))
        for seat_type, yaw in (("bed", 0.0), ("sofa", np.pi / 2), ("chair", -np.pi / 2))
    ]
    episodes = [upright.sample_stand(rng, split, 2)]
    while sum(episode.duration_s for episode in episodes) < duration_s:
        last_pose = episodes[-1].reverse_time().freeze_first_pose()
        episode = (
            _sample_seat_visit(rng, split, last_pose, sample_choice(rng, seats), dwell_range_s)
            if sample_bernoulli(rng, 0.4)
            else _sample_standing_activity(rng, split, last_pose, include_floor_rest)
        )
        episodes.append(episode)
    root, rotations = (
        np.concatenate([getattr(part, name) for part in episodes]) for name in ("root", "rotations")
    )
    return Clip(root, rotations, tuple(seats))


def walk_to_free_position(rng: Rng, split: Split, previous_clip: Clip) -> Clip:
    """Extend `previous_clip` by a walk to a random position between the seats."""
    bearing = rng.uniform(0, 2 * np.pi)
    target_position = build_yaw_matrix(bearing) @ [_FREE_RADIUS_M * rng.uniform(0.2, 0.8), 0, 0]
    return upright.walk_to(
        rng, split, previous_clip, target_position, bearing + np.pi + rng.normal(0, 0.8)
    )


def _sample_seat_visit(
    rng: Rng, split: Split, previous_clip: Clip, seat: Seat, dwell_range_s: tuple[float, float]
) -> Clip:
    """Walk to a seat, sit or lie there for a while, and stand up."""
    local_seat = replace(seat, x=0.0, y=0.0, yaw=0.0)
    visit = furniture.sit_down(rng, local_seat, rng.uniform(0.7, 2))
    if seat.seat_type != "chair" and sample_bernoulli(rng, 0.6):
        lying = furniture.lie_down(rng, local_seat, rng.uniform(1.5, 3.5))
        visit = (
            visit.append_clip(lying, align=False)
            .hold_last_pose(rng, rng.uniform(*dwell_range_s), 4)
            .append_clip(lying.reverse_time(), 0.8, align=False)
        )
    else:
        visit = visit.append_clip(
            furniture.stay_seated(rng, local_seat, rng.uniform(*dwell_range_s)), 0.8, align=False
        )
    visit = visit.append_clip(
        furniture.sit_down(rng, local_seat, rng.uniform(1, 2)).reverse_time(), 0.8, align=False
    )
    visit = visit.transform_rigid(seat.yaw, np.array([seat.x, seat.y, 0]))
    return upright.walk_to(rng, split, previous_clip, visit.root[0], seat.yaw).append_clip(
        visit, align=False
    )


def _sample_mocap_activity(rng: Rng, split: Split) -> Clip:
    """Return a motion-capture segment that starts and ends upright, and stays near its start."""
    while True:
        category = sample_choice(rng, ("bend", "chore", "gesture", "idle"))
        clip = mocap.sample_excerpt(
            rng, sample_choice(rng, mocap.list_clip_names(category, split)), rng.uniform(4, 10)
        )
        if (
            clip.points[[0, -1], skeleton.HEAD, 2].min() > 1.4
            and np.ptp(clip.root, axis=0).max() < 1.2
        ):
            return clip


def _sample_standing_activity(
    rng: Rng, split: Split, previous_clip: Clip, include_floor_rest: bool
) -> Clip:
    """Walk to a free position, and perform a random activity there."""

    def sample_floor_rest() -> Clip:
        descent = sample_choice(rng, (floor.lie_down, floor.sit_down))(rng, rng.uniform(2.5, 5))
        return floor.get_up(
            rng, descent.hold_last_pose(rng, rng.uniform(1, 5), 6), rng.uniform(2.5, 5)
        )

    activity = sample_choice(
        rng,
        (
            lambda: _sample_mocap_activity(rng, split),
            lambda: upright.sample_bend(rng, rng.uniform(0.2, 3)),
            lambda: upright.sample_crouch(rng, rng.uniform(1, 8)),
            lambda: upright.sample_wave(rng, rng.uniform(2, 5)),
            lambda: upright.sample_jump(rng, rng.uniform(1.5, 3)),
            sample_floor_rest,
        ),
        (5, 2, 2, 1, 0.4, 1.5 * include_floor_rest),
    )()
    return walk_to_free_position(rng, split, previous_clip).append_clip(activity, 0.6)
