"""Key poses as joint angles in degrees, and the clips that interpolate them."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from simulation.common import MOTION_RATE_HZ, Array, Rng, sample_smooth_noise
from simulation.motion import skeleton
from simulation.motion.clip import Clip, Seat

Angles = Sequence[float]
Keyframe = tuple[float, Array]
"""The seconds taken to reach a pose, and the pose."""

NOD, YAW, POSITION = 9, 42, slice(43, 45)
"""A pose holds three angles for each joint, then the yaw, then a position (x, y) on a bed."""

_LEFT_ARM, _LEFT_LEG = np.array([-1, 1, 1, -1]), np.array([-1, 1, 1, 1, 1])
_ARM_INDICES, _LEG_INDICES = np.array([0, 1, 2, 3]), np.array([0, 1, 2, 3, 6])
_MIRROR_SIGNS = np.array([1, -1, -1, 1, 1])
_ANGLE_STD_DEG = np.array(
    [(3, 2, 3), (3, 1.5, 3), (3, 1.5, 3), (7, 3, 12)]
    + [(8, 5, 8), (10, 0, 0)] * 2
    + [(3, 3, 4), (4, 0, 0), (4, 0, 0)] * 2
).ravel()


def build_pose(
    pitch: float = 0,
    roll: float = 0,
    spin: float = 0,
    *,
    yaw: float = 0,
    spine: Angles = (0, 0, 0),
    nod: float = 0,
    arms: Angles = (0, 7, 0, 14),
    legs: Angles = (0, 3, 0, 2, 0),
    right_arm: Angles | None = None,
    right_leg: Angles | None = None,
    position: Angles = (0, 0),
) -> Array:
    """Return a pose; the right limbs mirror the left unless given.

    The pelvis pitches forwards, rolls to the right, then spins leftwards about the body's length.
    The spine bends likewise. Arms are (forwards, outwards, twist, elbow), and legs are
    (forwards, outwards, twist, knee, toes down).
    """
    angles = np.zeros(45)
    angles[:10] = (pitch, roll, spin, *np.tile(np.divide(spine, 2), 2), nod)
    angles[12 + _ARM_INDICES] = _LEFT_ARM * arms
    angles[18 + _ARM_INDICES] = _LEFT_ARM * _MIRROR_SIGNS[:4] * (right_arm or arms)
    angles[24 + _LEG_INDICES] = _LEFT_LEG * legs
    angles[33 + _LEG_INDICES] = _LEFT_LEG * _MIRROR_SIGNS * (right_leg or legs)
    angles[YAW], angles[POSITION] = yaw, position
    return angles


def perturb_pose(rng: Rng, angles: Array, scale: float = 1.0) -> Array:
    """Return the pose (45,) with Gaussian noise of `scale` times `_ANGLE_STD_DEG` on each angle."""
    perturbed = angles.copy()
    perturbed[:YAW] += rng.normal(size=YAW) * _ANGLE_STD_DEG * scale
    return perturbed


def to_rotations(angles: Array) -> Array:
    """Return the joint rotations (T, 14, 4) of poses (T, 45)."""
    radians = np.radians(angles[:, :YAW]).reshape(-1, skeleton.JOINT_COUNT, 3)
    swing = skeleton.multiply_quaternions(
        skeleton.build_axis_rotation(1, radians[..., 0]),
        skeleton.build_axis_rotation(0, radians[..., 1]),
    )
    rotations = skeleton.multiply_quaternions(
        swing, skeleton.build_axis_rotation(2, radians[..., 2])
    )
    heading = skeleton.build_axis_rotation(2, np.radians(angles[:, YAW]))
    rotations[:, 0] = skeleton.multiply_quaternions(heading, rotations[:, 0])
    return rotations


def animate_keyframes(
    rng: Rng, keyframes: Sequence[Keyframe], *, bed: Seat | None = None, variation: float = 1.0
) -> Clip:
    """Interpolate the poses, resting on the floor without sliding, or with the trunk on `bed`."""
    times = np.cumsum([0] + [max(duration_s, 0.04) for duration_s, _ in keyframes[1:]])
    targets = np.array([perturb_pose(rng, angles, 0.6 * variation) for _, angles in keyframes])
    # Repeating the end poses makes the motion start and stop gently.
    curve = PchipInterpolator(
        np.r_[-1, times, times[-1] + 1], targets[np.r_[0, : len(keyframes), -1]]
    )
    angles = curve(np.arange(round(times[-1] * MOTION_RATE_HZ) + 1) / MOTION_RATE_HZ)
    angles[:, :YAW] += (
        sample_smooth_noise(rng, len(angles), YAW, 0.9) * _ANGLE_STD_DEG * 0.25 * variation
    )
    rotations = to_rotations(gaussian_filter1d(angles, 1.2, axis=0, mode="nearest"))
    points = skeleton.compute_forward_kinematics(np.zeros((len(angles), 3)), rotations)[0]
    if bed is not None:
        height = (
            bed.height
            - 0.02
            - skeleton.compute_clearance(points, [skeleton.PELVIS, skeleton.CHEST])
        )
        return Clip(np.column_stack([angles[:, POSITION], height]), rotations, (bed,))
    clearance = skeleton.compute_clearance(points)
    height = gaussian_filter1d(-clearance, 1.0, mode="nearest")
    return Clip(np.column_stack([_compute_root_translation(points, clearance), height]), rotations)


def _compute_root_translation(points: Array, clearance: Array) -> Array:
    """Return the pelvis translation (T, 2) that keeps the floor contacts stationary."""
    contact_distances = (points[..., 2] - skeleton.RADII - clearance[:, None])[
        1:, skeleton.SUPPORT_POINTS
    ]
    weights = np.exp(-contact_distances / 0.04)[..., None]
    slip = (np.diff(points[:, skeleton.SUPPORT_POINTS, :2], axis=0) * weights).sum(1) / weights.sum(
        1
    )
    return np.vstack([[0, 0], -np.cumsum(slip, axis=0)])


STAND = build_pose()
CROUCH = build_pose(28, spine=(18, 0, 0), arms=(50, 10, 0, 30), legs=(75, 8, 0, 75, -25))
SQUAT = build_pose(22, spine=(25, 0, 0), arms=(60, 12, 0, 50), legs=(118, 14, 0, 135, -25))
HALF_KNEEL = build_pose(
    10, spine=(15, 0, 0), arms=(30, 10, 0, 40), legs=(95, 6, 0, 95, 0), right_leg=(8, 4, 0, 90, 40)
)
KNEEL = build_pose(8, spine=(8, 0, 0), arms=(20, 10, 0, 25), legs=(15, 5, 0, 100, 60))
ON_HEELS = build_pose(8, spine=(15, 0, 0), arms=(25, 8, 0, 40), legs=(70, 6, 0, 152, 70))
ALL_FOURS = build_pose(78, spine=(10, 0, 0), nod=-25, arms=(88, 8, 0, 10), legs=(82, 6, 0, 96, 60))
PLANK = build_pose(72, nod=-15, arms=(72, 12, 0, 5), legs=(2, 3, 0, 2, 0))
LOW_PLANK = build_pose(85, nod=-15, arms=(0, 40, 0, 110), legs=(0, 3, 0, 2, 0))
PROPPED_PRONE = build_pose(
    86, spine=(-32, 0, 0), nod=-15, arms=(55, 15, 0, 90), legs=(0, 6, 0, 12, 60)
)
PRONE = build_pose(90, nod=-8, arms=(0, 75, 80, 80), legs=(2, 7, 0, 8, 65))
SIDE_SIT = build_pose(
    42,
    0,
    72,
    spine=(10, -10, 0),
    arms=(40, -10, 0, 35),
    right_arm=(15, 55, 0, 20),
    legs=(70, 29, -27, 110, 40),
    right_leg=(62, -34, 34, 110, 40),
)
FLOOR_SIT = build_pose(-25, spine=(28, 0, 0), arms=(-25, 18, 0, 10), legs=(100, 10, 0, 80, 30))
LONG_SIT = build_pose(-25, spine=(28, 0, 0), arms=(20, 10, 0, 35), legs=(66, 8, 0, 8, 20))
CROSS_LEGGED = build_pose(-12, spine=(25, 0, 0), arms=(25, 12, 0, 45), legs=(90, 42, 78, 130, 25))
RECLINED = build_pose(-62, spine=(22, 0, 0), nod=18, arms=(-42, 18, 0, 80), legs=(52, 7, 0, 50, 30))


def sample_lying_pose(rng: Rng, pitch: float, roll: float, spin: float, facing: str) -> Array:
    """Return a lying pose with random limb angles. `facing` is "up", "side" or "down"."""
    legs: list[Angles]
    arms: list[Angles]
    if facing == "side":
        curl = rng.uniform(10, 75)
        legs = [(curl + rng.normal(0, 10), 0, 0, curl * rng.uniform(0.9, 1.5), 25) for _ in "lr"]
        arms = [(rng.uniform(15, 90), -5, 0, rng.uniform(20, 110)) for _ in "lr"]
        spine = (rng.uniform(0, 25), 0.0, 0.0)
    else:
        raised = rng.uniform(25, 60) * (rng.random(2) < (0.35 if facing == "up" else 0))
        legs = [(bend, rng.uniform(1, 12), 0, 2 * bend + 4, 40) for bend in raised]
        spread = 25 if rng.random() < 0.6 else 140
        arms = [(0, rng.uniform(5, spread), -70, rng.uniform(5, 90)) for _ in "lr"]
        spine = (0.0, rng.normal(0, 6), 0.0)
    return build_pose(
        pitch,
        roll,
        spin,
        spine=spine,
        arms=arms[0],
        right_arm=arms[1],
        legs=legs[0],
        right_leg=legs[1],
    )


def place_pose(angles: Array, x: float, y: float, yaw: float = 0) -> Array:
    """Return the pose at (x, y) on a bed, rotated by `yaw` degrees."""
    return np.concatenate([angles[:YAW], [yaw, x, y]])


def sample_seated_pose(rng: Rng, seat_height: float, lean: float) -> Array:
    """Return a pose that puts the pelvis on a seat and the feet on the floor."""
    shin = rng.uniform(-18, 28)
    drop = seat_height + 0.09 - 0.07 - skeleton.SHIN_LENGTH_M * np.cos(np.radians(shin))
    thigh = float(np.degrees(np.arccos(np.clip(drop / skeleton.THIGH_LENGTH_M, -1, 1))))
    pitch = 0.65 * lean - 6
    return build_pose(
        pitch,
        spine=(0.35 * lean + 10, 0, 0),
        arms=(12 + 0.8 * max(lean, 0), 8, -20, rng.uniform(35, 85)),
        legs=(thigh + pitch, rng.uniform(2, 15), 0, thigh - shin, shin),
    )
