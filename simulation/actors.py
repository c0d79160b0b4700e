"""The moving objects of a scene: people, and props that must not be classified as people."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simulation.common import Array
from simulation.labels import Labels, compute_labels
from simulation.motion import skeleton
from simulation.motion.clip import Clip
from simulation.rendering.bodies import BodyModel
from simulation.rendering.shapes import transform_solids


@dataclass(frozen=True)
class Person:
    """A body model and its motion."""

    body_model: BodyModel
    clip: Clip

    @cached_property
    def labels(self) -> Labels:
        """The labels of each frame of the clip."""
        return compute_labels(self.clip)

    def compute_poses(self, times: Array) -> tuple[Array, Array, Array]:
        """Return the solids (T, P, 25), landmarks (T, 19, 3) and chest axes (T, 3, 3)."""
        points, axes = skeleton.compute_forward_kinematics(*self.clip.sample_poses(times))
        joints = self.body_model.joints
        solids = transform_solids(self.body_model.solids, axes[:, joints], points[:, joints])
        return solids, points, axes[:, skeleton.CHEST]


@dataclass(frozen=True)
class Prop:
    """Rigid solids (P, 25). `trajectory` maps times (T,) to x, y, z, yaw and pitch (T, 5)."""

    solids: Array
    trajectory: Callable[[Array], Array]

    def compute_poses(self, times: Array) -> tuple[Array, Array, Array]:
        """Return the solids (T, P, 25), landmarks (T, P, 3) and axes (T, 3, 3)."""
        trajectory = self.trajectory(times)
        rotations = skeleton.multiply_quaternions(
            skeleton.build_axis_rotation(2, trajectory[:, 3]),
            skeleton.build_axis_rotation(1, trajectory[:, 4]),
        )
        axes = skeleton.to_matrices(rotations)
        solids = transform_solids(self.solids, axes[:, None], trajectory[:, None, :3])
        return solids, solids[..., :3], axes


def interpolate_trajectory(*keyframes: tuple[float, ...]) -> Callable[[Array], Array]:
    """Return a piecewise linear trajectory through keyframes of (time, x, y, z, yaw, pitch)."""
    key_times, *columns = np.array(keyframes).T
    return lambda times: np.column_stack(
        [np.interp(times, key_times, column) for column in columns]
    )
