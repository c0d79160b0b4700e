"""Riding a wheelchair, and falling out of it."""

from dataclasses import replace

import numpy as np

from simulation.common import MOTION_RATE_HZ, Array, Rng, Split, smoothstep
from simulation.motion import falls
from simulation.motion.clip import Clip

_STOP_DURATION_S = 2


def ride_and_fall(rng: Rng, split: Split, duration_s: float, start_position: Array) -> Clip:
    """Ride from `start_position` on the -x axis to the origin, stop, and fall at `duration_s`."""
    fall = falls.sample_fall(rng, split, "chair")
    riding = fall.freeze_first_pose().hold_last_pose(rng, duration_s, 5)
    remaining_fraction = 1 - smoothstep(
        np.arange(len(riding.root)) / MOTION_RATE_HZ / (duration_s - _STOP_DURATION_S)
    )
    clip = replace(
        riding, root=riding.root + np.outer(remaining_fraction, start_position)
    ).append_clip(fall, align=False)
    # The long seat labels the whole ride as sitting; the wheelchair prop is rendered instead.
    return replace(clip, seats=(replace(fall.seats[0], seat_type="invisible", depth=4.2),))
