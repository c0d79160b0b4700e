"""The skeleton as a MuJoCo ragdoll whose joint springs pull toward key poses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from simulation.common import MOTION_RATE_HZ, Array
from simulation.motion import poses, skeleton
from simulation.motion.clip import Clip, Seat

_SUBSTEPS = 10
_NO_HINGE = None
_SPINE = ((-18, 40), (-18, 18), (-25, 25))
_ELBOW, _KNEE, _ANKLE = (
    ((low, high), _NO_HINGE, _NO_HINGE) for low, high in ((-145, 0), (0, 150), (-35, 60))
)
_JOINT_RANGES_DEG = (
    *((), _SPINE, _SPINE, ((-45, 45), (-30, 30), (-65, 65))),
    *(((-175, 55), (-20, 85), (-80, 80)), _ELBOW, ((-175, 55), (-85, 20), (-80, 80)), _ELBOW),
    *(
        ((-125, 20), (-20, 45), (-35, 35)),
        _KNEE,
        _ANKLE,
        ((-125, 20), (-45, 20), (-35, 35)),
        _KNEE,
        _ANKLE,
    ),
)
_STIFFNESS = np.array([0, 300, 300, 25, 45, 30, 45, 30, 220, 160, 70, 220, 160, 70])
"""Newton metres per radian, at full muscle tone."""
_ARM = (("0 0 0 0 0 -.29", 0.045, 2.0), ("0 0 0 0 0 -.3", 0.035, 1.5))
_LEG = (
    ("0 0 0 0 0 -.42", 0.07, 7.5),
    ("0 0 0 0 0 -.39", 0.05, 3.3),
    ("-.04 0 -.035 .15 0 -.035", 0.035, 1.0),
)
_CAPSULES = (
    *(("0 -.06 .02 0 .06 .02", 0.11, 10), ("0 -.05 .07 0 .05 .07", 0.105, 9)),
    *(("0 -.07 .12 0 .07 .12", 0.11, 15), (".01 0 .1 .015 0 .15", 0.09, 5)),
    *(_ARM * 2 + _LEG * 2),
)
_HINGES = [
    (joint, axis)
    for joint, axes in enumerate(_JOINT_RANGES_DEG)
    for axis, span in enumerate(axes)
    if span
]
_HINGE_INDICES = [3 * joint + axis for joint, axis in _HINGES]
_WEIGHT_N = 9.81 * sum(mass for _, _, mass in _CAPSULES)


@dataclass
class FallScenario:
    """The initial state of a fall, the external forces, and the person's reaction.

    `muscle_targets` are (time, pose, muscle tone from 0 to 1). `push` and `hip_push` are forces in
    newtons on the chest and the pelvis, for `push_duration_s`. `foot_force` acts on both feet for
    0.25 s, to trip or slip. `descent_damping` slows the chest's descent, as reaching for support
    does; `righting_gain` keeps the trunk upright.
    """

    start_pose: Array
    muscle_targets: Sequence[tuple[float, Array, float]]
    root: Array | None = None
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    push: Array = field(default_factory=lambda: np.zeros(3))
    push_duration_s: float = 0.3
    hip_push: Array = field(default_factory=lambda: np.zeros(3))
    foot_force: Array = field(default_factory=lambda: np.zeros(3))
    descent_damping: float = 0.0
    righting_gain: float = 0.0
    friction: float = 0.8
    seat: Seat | None = None


def _build_body_xml(joint: int) -> str:
    hinges = "".join(
        f'<joint axis="{("0 1 0", "1 0 0", "0 0 1")[axis]}" range="{span[0]} {span[1]}"/>'
        for axis, span in enumerate(_JOINT_RANGES_DEG[joint])
        if span
    )
    ends, radius, mass = _CAPSULES[joint]
    children = (child for child in range(skeleton.JOINT_COUNT) if skeleton.PARENTS[child] == joint)
    return (
        f'<body name="{joint}" pos="{" ".join(map(str, skeleton.OFFSETS[joint]))}">'
        f'{hinges or "<freejoint/>"}<geom type="capsule" fromto="{ends}" size="{radius}" '
        f'mass="{mass}" contype="0"/>{"".join(map(_build_body_xml, children))}</body>'
    )


def _build_world_xml(scenario: FallScenario) -> str:
    seat = ""
    if (box := scenario.seat) is not None:
        size = f"{box.depth / 2} {box.width / 2} {box.height / 2}"
        seat = f'<geom type="box" size="{size}" pos="{-box.depth / 2} 0 {box.height / 2 - 0.02}"/>'
        if box.seat_type != "bed":
            seat += f'<geom type="box" size=".03 {box.width / 2} .45" pos="{-box.depth} 0 .45"/>'
    return (
        f'<mujoco><option timestep="{1 / MOTION_RATE_HZ / _SUBSTEPS}" integrator="implicitfast"/>'
        f'<default><joint armature=".03"/>'
        f'<geom friction="{scenario.friction}" solref=".025 1"/></default>'
        f'<worldbody><geom type="plane" size="9 9 1"/>{seat}'
        f"{_build_body_xml(0)}</worldbody></mujoco>"
    )


def simulate_fall(scenario: FallScenario, duration_s: float) -> Clip:
    """Simulate `scenario` for `duration_s` in MuJoCo, and return the motion."""
    import mujoco  # Slow to import, and not needed once the falls are cached.

    model = mujoco.MjModel.from_xml_string(_build_world_xml(scenario))
    data = mujoco.MjData(model)
    bodies = [model.body(str(joint)).id for joint in range(skeleton.JOINT_COUNT)]
    chest, feet = bodies[skeleton.CHEST], [bodies[joint] for joint in skeleton.ANKLES]
    rotations = poses.to_rotations(scenario.start_pose[None])
    standing_height = (
        -skeleton.compute_clearance(
            skeleton.compute_forward_kinematics(np.zeros((1, 3)), rotations)[0]
        )[0]
        + 0.01
    )
    data.qpos[:3] = (0, 0, standing_height) if scenario.root is None else scenario.root
    data.qpos[3:7] = np.roll(rotations[0, 0], 1)
    data.qpos[7:] = np.clip(np.radians(scenario.start_pose[_HINGE_INDICES]), *model.jnt_range[1:].T)
    data.qvel[:3] = scenario.velocity
    mujoco.mj_forward(model, data)

    stiffness = _STIFFNESS[[joint for joint, _ in _HINGES]]
    times = [time for time, _, _ in scenario.muscle_targets]
    targets = np.array(
        [
            [*np.radians(angles[_HINGE_INDICES]), muscle_tone]
            for _, angles, muscle_tone in scenario.muscle_targets
        ]
    )
    root, world = [], []
    height = data.xpos[chest, 2]
    for time in np.arange(round(duration_s * MOTION_RATE_HZ)) / MOTION_RATE_HZ:
        root.append(data.qpos[:3].copy())
        world.append(np.roll(data.xquat[bodies], -1, axis=1))
        *angles, muscle_tone = (np.interp(time, times, column) for column in targets.T)
        model.qpos_spring[7:] = angles
        model.jnt_stiffness[1:] = stiffness * muscle_tone
        model.dof_damping[6:] = stiffness * (0.012 + 0.06 * muscle_tone)
        descent_speed, height = (height - data.xpos[chest, 2]) * MOTION_RATE_HZ, data.xpos[chest, 2]
        support = _WEIGHT_N * min(scenario.descent_damping * max(descent_speed, 0), 0.8)
        data.xfrc_applied[chest, :3] = scenario.push * (time < scenario.push_duration_s) + [
            0,
            0,
            support,
        ]
        data.xfrc_applied[chest, 3:] = scenario.righting_gain * (
            np.cross(data.xmat[chest, 2::3], [0, 0, 1]) - 0.05 * data.cvel[chest, :3]
        )
        data.xfrc_applied[bodies[skeleton.PELVIS], :3] = scenario.hip_push * (
            time < scenario.push_duration_s
        )
        data.xfrc_applied[feet, :3] = scenario.foot_force * (time < 0.25)
        mujoco.mj_step(model, data, _SUBSTEPS)

    local = np.array(world)
    parents = skeleton.PARENTS[1 : skeleton.JOINT_COUNT]
    local[:, 1:] = skeleton.multiply_quaternions(
        skeleton.invert_quaternions(local[:, parents]), local[:, 1:]
    )
    return Clip(np.array(root), local, (scenario.seat,) if scenario.seat else ())
