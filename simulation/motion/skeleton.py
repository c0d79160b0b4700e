"""The one skeleton that every motion uses: 1.70 m tall, x forward, y left, z up.

At rest the arms hang down. Rotations are quaternions (x, y, z, w), each relative to its parent.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from simulation.common import Array

HEIGHT_M = 1.70
THIGH_LENGTH_M, SHIN_LENGTH_M = 0.42, 0.41

PELVIS, WAIST, CHEST, NECK = 0, 1, 2, 3
SHOULDERS, ELBOWS = [4, 6], [5, 7]
HIPS, KNEES, ANKLES = [8, 11], [9, 12], [10, 13]
JOINT_COUNT = 14
"""The points above are joints; those below are end effectors. Pairs are left, then right."""
HEAD, WRISTS, TOES = 14, [15, 16], [17, 18]

PARENTS = [-1, 0, 1, 2, 2, 4, 2, 6, 0, 8, 9, 0, 11, 12, 3, 5, 7, 10, 13]
OFFSETS = np.array(
    [
        *[(0, 0, 0), (0, 0, 0.12), (0, 0, 0.17), (0, 0, 0.27)],
        *[(0, 0.17, 0.20), (0, 0, -0.29), (0, -0.17, 0.20), (0, 0, -0.29)],
        *[(0, 0.09, 0), (0, 0, -THIGH_LENGTH_M), (0, 0, -SHIN_LENGTH_M)],
        *[(0, -0.09, 0), (0, 0, -THIGH_LENGTH_M), (0, 0, -SHIN_LENGTH_M)],
        *[(0.015, 0, 0.13), (0, 0, -0.25), (0, 0, -0.25), (0.15, 0, -0.04), (0.15, 0, -0.04)],
    ]
)
RADII = np.array(
    [0.11, 0.11, 0.11, 0.06, *(0.06, 0.04) * 2, *(0.09, 0.055, 0.06) * 2, 0.1, *[0.03] * 4]
)
"""The distance in metres from each point to the body surface."""
SUPPORT_POINTS = [point for point in range(len(PARENTS)) if point not in ELBOWS + WRISTS]
"""The points that determine the body's height; arms may intersect the floor."""
MIRRORED_JOINTS = [0, 1, 2, 3, 6, 7, 4, 5, 11, 12, 13, 8, 9, 10]


def multiply_quaternions(a: Array, b: Array) -> Array:
    """Return the quaternion products, broadcast over the leading axes."""
    ax, ay, az, aw = np.moveaxis(a, -1, 0)
    bx, by, bz, bw = np.moveaxis(b, -1, 0)
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by - ax * bz + ay * bw + az * bx
    z = aw * bz + ax * by - ay * bx + az * bw
    return np.stack([x, y, z, aw * bw - ax * bx - ay * by - az * bz], axis=-1)


def invert_quaternions(quaternions: Array) -> Array:
    """Return the opposite rotations."""
    return np.asarray(quaternions * [-1, -1, -1, 1])


def build_axis_rotation(axis: int, radians: Array | float) -> Array:
    """Return rotations about the x (0), y (1) or z (2) axis."""
    half_angles = np.asarray(radians) / 2
    result = np.zeros((*half_angles.shape, 4))
    result[..., axis], result[..., 3] = np.sin(half_angles), np.cos(half_angles)
    return result


def interpolate_quaternions(a: Array, b: Array, fraction: Array) -> Array:
    """Interpolate from `a` to `b` along the shorter arc; `fraction` has no quaternion axis."""
    signed_fraction = np.where((a * b).sum(-1) < 0, -fraction, fraction)
    blend = a * (1 - fraction)[..., None] + b * signed_fraction[..., None]
    return np.asarray(blend / np.sqrt((blend * blend).sum(-1, keepdims=True)))


def compute_yaw(quaternions: Array) -> Array:
    """Return the angle in radians about the z axis that is nearest to each rotation."""
    return np.asarray(2 * np.arctan2(quaternions[..., 2], quaternions[..., 3]))


def to_matrices(quaternions: Array) -> Array:
    """Return the rotations as matrices."""
    matrices = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix()
    return np.asarray(matrices.reshape(*quaternions.shape[:-1], 3, 3))


def compute_forward_kinematics(root: Array, rotations: Array) -> tuple[Array, Array]:
    """Return every point (T, 19, 3) and every joint's axes, as columns (T, 14, 3, 3)."""
    axes = to_matrices(rotations)
    points = np.empty((len(root), len(PARENTS), 3))
    points[:, PELVIS] = root
    for point, parent in enumerate(PARENTS[1:], start=1):
        points[:, point] = points[:, parent] + axes[:, parent] @ OFFSETS[point]
        if point < JOINT_COUNT:
            axes[:, point] = axes[:, parent] @ axes[:, point]
    return points, axes


def compute_clearance(points: Array, point_indices: list[int] = SUPPORT_POINTS) -> Array:
    """Return the height (T,) of the lowest body surface around the points `point_indices`."""
    return np.asarray((points[:, point_indices, 2] - RADII[point_indices]).min(axis=1))
