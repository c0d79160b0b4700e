"""Random trajectories of a hand-held, panning or driving camera."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simulation.common import MOTION_RATE_HZ, Rng, sample_choice, sample_sign, sample_smooth_noise
from simulation.motion.clip import Clip
from simulation.rendering.camera import Camera

_MIN_SUBJECT_DISTANCE_M = 1.8


def sample_camera_trajectory(rng: Rng, camera: Camera, clip: Clip) -> Callable[[float], Camera]:
    """Return a function of time that moves `camera` and keeps the person of `clip` in view."""
    frame_count = len(clip.root)
    progress = np.linspace(0, 1, frame_count)
    motion_type = sample_choice(rng, ("hand_held", "pan", "drive"))
    jitter_rad = rng.uniform(0.008, 0.03) if motion_type == "hand_held" else 0.002
    # Columns: x, y, height, yaw, pitch, roll.
    offsets = jitter_rad * (
        sample_smooth_noise(rng, frame_count, 6, 1.2)
        + 0.25 * sample_smooth_noise(rng, frame_count, 6, 0.2)
    )
    if motion_type == "pan":
        pan_rad = sample_sign(rng) * rng.uniform(0.2, 0.5) * camera.field_of_view
        offsets[:, 3] += pan_rad * min(camera.aspect, 1) * (progress - 0.5)
    elif motion_type == "drive":
        displacement = (clip.root[-1] - camera.position)[:2]
        distance = float(np.linalg.norm(displacement))
        max_travel = max(distance - _MIN_SUBJECT_DISTANCE_M, 0.2 * distance)
        travel = min(rng.uniform(0.15, 0.5) * clip.duration_s, max_travel)
        offsets[:, :2] += np.outer(progress, displacement * travel / distance)
    times = np.arange(frame_count) / MOTION_RATE_HZ
    fields = ("x", "y", "height", "yaw", "pitch", "roll")
    return lambda time: replace(
        camera,
        **{
            name: getattr(camera, name) + float(np.interp(time, times, column))
            for name, column in zip(fields, offsets.T, strict=True)
        },
    )
