"""Builds a scene from motion clips, with a random room, clothes and sensor models."""

from collections.abc import Sequence

import numpy as np

from simulation.actors import Person, Prop
from simulation.common import Array, Rng, Split
from simulation.motion.clip import Clip, Seat
from simulation.rendering import bodies
from simulation.rendering.camera import Camera
from simulation.rendering.room import build_room
from simulation.rendering.sensors import ColorSensorConfig, DepthSensorConfig
from simulation.scene import Scene


def create_rng(seed: int, split: Split, stream_name: str) -> Rng:
    """Return a generator that is independent for each `seed`, `split` and `stream_name`."""
    if split not in ("train", "test"):
        raise ValueError(f"split must be 'train' or 'test'; got {split!r}")
    return np.random.default_rng([seed, split == "test", *stream_name.encode()])


def collect_path_points(clips: Sequence[Clip]) -> Array:
    """Return points (N, 3) that the bodies pass through."""
    return np.vstack([clip.points[::8, [0, 14, 10, 13]].reshape(-1, 3) for clip in clips])


def build_scene(
    rng: Rng,
    kind: str,
    duration_s: float,
    clips: Sequence[Clip],
    camera: Camera,
    *,
    props: Sequence[Prop] = (),
    seats: Sequence[Seat] = (),
    world_scale: float = 1.0,
    robot: bool = False,
    occluded: bool = False,
    camera_path: Array | None = None,
) -> Scene:
    """Build a room around the clips, their seats and `seats`, and give each clip a body model.

    `camera_path` (N, 3) is kept free of furniture.
    """
    times = np.linspace(0, duration_s, 12)
    prop_paths = [prop.trajectory(times)[:, :3] for prop in props]
    path = np.vstack([*prop_paths, collect_path_points(clips) if clips else [[0, 0, 0.5]]])
    if camera_path is not None:
        path = np.vstack([path, camera_path])
    seats = [
        *seats,
        *(seat for clip in clips for seat in clip.seats if seat.seat_type != "invisible"),
    ]
    room = build_room(rng, camera, path, seats, occluded=occluded)
    people = [
        Person(
            bodies.sample_robot_body(rng)
            if robot
            else bodies.sample_human_body(rng, bodies.sample_outfit(rng, room.colors)),
            clip,
        )
        for clip in clips
    ]
    color_config, depth_config = (
        ColorSensorConfig.sample_random(rng),
        DepthSensorConfig.sample_random(rng),
    )
    return Scene(
        kind,
        duration_s,
        (*people, *props),
        room,
        camera,
        world_scale,
        color_config,
        depth_config,
        int(rng.integers(2**31)),
    )
