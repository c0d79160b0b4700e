"""A motion clip with the furniture it uses, and operations that slice, move and join clips."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from simulation.common import (
    MOTION_RATE_HZ,
    Array,
    Rng,
    build_yaw_matrix,
    sample_smooth_noise,
    smoothstep,
)
from simulation.motion import skeleton


@dataclass(frozen=True)
class Seat:
    """A "chair", "stool", "sofa" or "bed", or an "invisible" support that is not rendered.

    (x, y) is the centre of the front edge, which faces `yaw`. Units are metres and radians.
    """

    seat_type: str
    height: float
    depth: float
    width: float
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def contains_points(self, points: Array, margin: float = 0.0) -> Array:
        """Return which points (..., 3) lie over the seat's footprint, grown by `margin`."""
        local = (points - [self.x, self.y, 0]) @ build_yaw_matrix(self.yaw)
        within_depth = np.abs(local[..., 0] + self.depth / 2) < self.depth / 2 + margin
        return np.asarray(within_depth & (np.abs(local[..., 1]) < self.width / 2 + margin))

    def transform_rigid(self, yaw: float, translation: Array) -> Seat:
        """Return the seat rotated by `yaw` about the origin, then translated."""
        x, y, _ = build_yaw_matrix(yaw) @ [self.x, self.y, 0] + translation
        return replace(self, x=x, y=y, yaw=self.yaw + yaw)


@dataclass(frozen=True)
class Clip:
    """Pelvis positions (T, 3) in metres and joint quaternions (T, 14, 4) at `MOTION_RATE_HZ`.

    `falls` holds the start and landing time of each fall, in seconds. Methods return new clips.
    """

    root: Array
    rotations: Array
    seats: tuple[Seat, ...] = ()
    falls: tuple[tuple[float, float], ...] = ()

    @property
    def duration_s(self) -> float:
        """The time of the last frame."""
        return (len(self.root) - 1) / MOTION_RATE_HZ

    @cached_property
    def points(self) -> Array:
        """Every point of the skeleton, shaped (T, 19, 3)."""
        return skeleton.compute_forward_kinematics(self.root, self.rotations)[0]

    @property
    def final_yaw(self) -> float:
        """The body's heading in the last frame, in radians."""
        return float(skeleton.compute_yaw(self.rotations[-1, 0]))

    def sample_poses(self, times: Array) -> tuple[Array, Array]:
        """Return root and rotations at `times` in seconds, clamped to the clip."""
        position = np.clip(times * MOTION_RATE_HZ, 0, len(self.root) - 1)
        lower_indices = position.astype(int)
        upper_indices = np.minimum(lower_indices + 1, len(self.root) - 1)
        fraction = (position - lower_indices)[:, None]
        root = self.root[lower_indices] * (1 - fraction) + self.root[upper_indices] * fraction
        return root, skeleton.interpolate_quaternions(
            self.rotations[lower_indices], self.rotations[upper_indices], fraction
        )

    def slice_time(self, start: float, end: float, speed: float = 1.0) -> Clip:
        """Return the part between two times, played at the given speed."""
        frame_count = max(round((end - start) * MOTION_RATE_HZ / speed), 1) + 1
        root, rotations = self.sample_poses(start + np.arange(frame_count) * speed / MOTION_RATE_HZ)
        falls = tuple(
            ((begin - start) / speed, (landing - start) / speed)
            for begin, landing in self.falls
            if landing > start and begin < end
        )
        return Clip(root, rotations, self.seats, falls)

    def scale_speed(self, speed: float) -> Clip:
        """Return the whole clip played faster or slower."""
        return self.slice_time(0, self.duration_s, speed)

    def limit_speed(self, max_speed_mps: float) -> Clip:
        """Return a clip without falls, slowed where head or pelvis exceed `max_speed_mps`."""
        steps = np.diff(self.points[:, [skeleton.PELVIS, skeleton.HEAD]], axis=0)
        speed = np.linalg.norm(steps, axis=-1).max(axis=1) * MOTION_RATE_HZ
        time_scales = gaussian_filter1d(
            (1 + (speed / max_speed_mps) ** 4) ** 0.25, 1, mode="nearest"
        )
        output_indices = np.append(0, np.cumsum(time_scales))
        source_indices = np.interp(
            np.arange(output_indices[-1] + 1), output_indices, np.arange(len(output_indices))
        )
        return Clip(*self.sample_poses(source_indices / MOTION_RATE_HZ), self.seats)

    def freeze_first_pose(self) -> Clip:
        """Return just the first pose."""
        return Clip(self.root[[0, 0]], self.rotations[[0, 0]], self.seats)

    def reverse_time(self) -> Clip:
        """Return the clip played backwards, which turns lying down into getting up."""
        return Clip(self.root[::-1], self.rotations[::-1], self.seats)

    def mirror_sides(self) -> Clip:
        """Return the clip with left and right exchanged."""
        rotations = self.rotations[:, skeleton.MIRRORED_JOINTS] * [-1, 1, -1, 1]
        seats = tuple(replace(seat, y=-seat.y, yaw=-seat.yaw) for seat in self.seats)
        return Clip(self.root * [1, -1, 1], rotations, seats, self.falls)

    def transform_rigid(self, yaw: float, translation: Array) -> Clip:
        """Return the clip rotated by `yaw` about the origin, then translated."""
        rotations = self.rotations.copy()
        rotations[:, 0] = skeleton.multiply_quaternions(
            skeleton.build_axis_rotation(2, yaw), rotations[:, 0]
        )
        seats = tuple(seat.transform_rigid(yaw, translation) for seat in self.seats)
        return Clip(self.root @ build_yaw_matrix(yaw).T + translation, rotations, seats, self.falls)

    def set_pose(self, position: Array, yaw: float, frame_index: int = 0) -> Clip:
        """Return the clip moved so that the body has `position` and `yaw` at `frame_index`."""
        yaw_delta = yaw - float(skeleton.compute_yaw(self.rotations[frame_index, 0]))
        return self.transform_rigid(
            yaw_delta, (position - build_yaw_matrix(yaw_delta) @ self.root[frame_index]) * [1, 1, 0]
        )

    def append_clip(self, other: Clip, blend_s: float = 0.35, *, align: bool = True) -> Clip:
        """Append `other`, blending the pose over `blend_s`. `align` moves it to this clip's end."""
        if align:
            other = self._align_clip(other)
        blend_frame_count = min(max(round(blend_s * MOTION_RATE_HZ), 2), len(other.root))
        fade_weights = 1 - smoothstep(np.linspace(0, 1, blend_frame_count))[:, None]
        rotation_offset = skeleton.multiply_quaternions(
            self.rotations[-1], skeleton.invert_quaternions(other.rotations[0])
        )
        faded_offsets = skeleton.interpolate_quaternions(
            np.array([0.0, 0.0, 0.0, 1.0]), rotation_offset[None], fade_weights
        )
        root, rotations = other.root.copy(), other.rotations.copy()
        root[:blend_frame_count] += fade_weights * (self.root[-1] - other.root[0])
        rotations[:blend_frame_count] = skeleton.multiply_quaternions(
            faded_offsets, rotations[:blend_frame_count]
        )
        falls = tuple(
            (start + self.duration_s, end + self.duration_s) for start, end in other.falls
        )
        return Clip(
            np.concatenate([self.root, root[1:]]),
            np.concatenate([self.rotations, rotations[1:]]),
            self.seats or other.seats,
            self.falls + falls,
        )

    def _align_clip(self, other: Clip) -> Clip:
        rotation_delta = skeleton.multiply_quaternions(
            self.rotations[-1, 0], skeleton.invert_quaternions(other.rotations[0, 0])
        )
        yaw_delta = float(skeleton.compute_yaw(rotation_delta))
        other = other.transform_rigid(
            yaw_delta, (self.root[-1] - build_yaw_matrix(yaw_delta) @ other.root[0]) * [1, 1, 0]
        )
        if other.seats:
            return other
        # Momentum carries over, so that the root velocity is continuous.
        velocity_offset = (self.root[-1] - self.root[-2] - other.root[1] + other.root[0]) * [
            1,
            1,
            0,
        ]
        momentum_gains = _MOMENTUM_DECAY_FRAMES * (
            1 - np.exp(-np.arange(len(other.root)) / _MOMENTUM_DECAY_FRAMES)
        )
        return replace(other, root=other.root + np.outer(momentum_gains, velocity_offset))

    def hold_last_pose(self, rng: Rng, duration_s: float, jitter_deg: float = 1.0) -> Clip:
        """Append the last pose for `duration_s`, with joint noise of about `jitter_deg`."""
        frame_count = max(round(duration_s * MOTION_RATE_HZ), 1)
        noise = sample_smooth_noise(
            rng, frame_count, 3 * skeleton.JOINT_COUNT, rng.uniform(0.6, 1.6)
        )
        half_angles = (
            noise.reshape(frame_count, -1, 3)
            * _JOINT_JITTER_SCALES[:, None]
            * np.radians(jitter_deg)
            / 2
        )
        half_angles *= smoothstep(np.arange(frame_count) / MOTION_RATE_HZ)[:, None, None]
        jitter = np.concatenate(
            [half_angles, np.ones((frame_count, skeleton.JOINT_COUNT, 1))], axis=-1
        )
        jitter /= np.linalg.norm(jitter, axis=-1, keepdims=True)
        return replace(
            self,
            root=np.concatenate([self.root, np.repeat(self.root[-1:], frame_count, axis=0)]),
            rotations=np.concatenate(
                [self.rotations, skeleton.multiply_quaternions(self.rotations[-1], jitter)]
            ),
        )

    def hold_first_pose(self, rng: Rng, duration_s: float, jitter_deg: float = 1.0) -> Clip:
        """Prepend the first pose for `duration_s`, with jitter as in `hold_last_pose`."""
        extended = self.reverse_time().hold_last_pose(rng, duration_s, jitter_deg).reverse_time()
        delay = extended.duration_s - self.duration_s
        return replace(
            extended, falls=tuple((start + delay, end + delay) for start, end in self.falls)
        )


_MOMENTUM_DECAY_FRAMES = 6
_JOINT_JITTER_SCALES = np.array([0.1, 0.3, 0.3, 1.5, 1, 1.5, 1, 1.5, 0.4, 0.6, 1, 0.4, 0.6, 1])
