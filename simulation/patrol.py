"""A robot that drives past one person, with the true poses of both in the map frame."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from simulation.actions import ACTIONS, ActionContext
from simulation.actors import interpolate_trajectory
from simulation.common import Array, Rng, Split, build_yaw_matrix, sample_choice, sample_sign
from simulation.labels import compute_labels
from simulation.motion import furniture, skeleton, upright
from simulation.motion.clip import Clip
from simulation.rendering.camera import Camera
from simulation.scene import Scene
from simulation.scene_builder import build_scene, create_rng
from simulation.unstaged import UNSTAGED_RECIPES

PATROL_SUBJECTS = ("lying_on_floor", "sitting_on_floor", "in_bed", "seated", "walking")
_FLOOR_KINDS = {
    "lying_on_floor": (
        "fall_standing",
        "fall_walking",
        "fall_staged",
        "fall_chair",
        "fall_roll_off",
    ),
    "sitting_on_floor": ("fall_to_sitting", "fall_wall_slide"),
}
_APPROACH_DISTANCE_M = 4.5
_TURN_DURATION_S = 4.0


@dataclass(frozen=True)
class Patrol:
    """A `scene` whose camera is on a robot. The map frame has z up, with the floor at 0."""

    scene: Scene
    is_on_floor: bool

    @property
    def mount(self) -> tuple[Array, Array]:
        """The translation (3,) and quaternion (x, y, z, w) of the optical frame in base_link."""
        camera = replace(self.scene.camera, x=0, y=0, yaw=0)
        return camera.position, Rotation.from_matrix(camera.axes.T).as_quat()

    def get_base_pose(self, stamp: float) -> tuple[float, float, float]:
        """Return x, y and yaw of base_link at `stamp` seconds, in metres and radians."""
        camera = self.scene.get_camera(stamp)
        return camera.x, camera.y, camera.yaw

    def get_person_position(self, stamp: float) -> Array:
        """Return the mean (3,) of the person's joints at `stamp` seconds, in metres."""
        points = self.scene.actors[0].compute_poses(np.array([stamp]))[1][0]
        return np.asarray(points.mean(axis=0) * self.scene.world_scale)


def patrol_pass(
    seed: int,
    subject: str = "lying_on_floor",
    split: Split = "test",
    speed_mps: float | None = None,
    round_count: int = 1,
) -> Patrol:
    """Return a drive along x past one of `PATROL_SUBJECTS`, at 0.2 to 0.5 m/s by default.

    For each further round, the robot turns and drives back along the same line.
    """
    if subject not in PATROL_SUBJECTS:
        raise ValueError(f"subject must be one of {', '.join(PATROL_SUBJECTS)}; got {subject!r}")
    rng = create_rng(seed, split, f"patrol {subject}")
    world_scale = (1.45 + 0.5 * rng.beta(2, 2)) / skeleton.HEIGHT_M
    default_speed_mps = rng.uniform(0.2, 0.5)
    reach = _APPROACH_DISTANCE_M / world_scale
    route_length = 2 * reach if round_count > 1 else reach
    drive_s = route_length * world_scale / (speed_mps or default_speed_mps)
    keyframes = []
    for index in range(round_count):
        start_s, x = index * (drive_s + _TURN_DURATION_S), -reach * (-1) ** index
        keyframes += [
            (start_s, x, 0, 0, index * np.pi, 0),
            (start_s + drive_s, x + route_length * (-1) ** index, 0, 0, index * np.pi, 0),
        ]
    route, duration_s = interpolate_trajectory(*keyframes), keyframes[-1][0]
    height = rng.uniform(0.35, 1.3)
    pitch, field_of_view = rng.uniform(0, 0.25) * height, np.radians(rng.uniform(58, 87))
    camera = Camera(-reach, 0, height / world_scale, 0, pitch, field_of_view=field_of_view)

    def get_camera(time: float) -> Camera:
        x, y, _, yaw, _ = route(np.array([time]))[0].tolist()
        return replace(camera, x=x, y=y, yaw=yaw)

    clip = _place_beside_route(rng, _sample_motion(ActionContext(rng, split), subject, duration_s))
    scene = build_scene(
        rng,
        subject,
        duration_s,
        [clip],
        camera,
        world_scale=world_scale,
        camera_path=route(np.linspace(0, drive_s, 20))[:, :3] + np.array([0, 0, camera.height]),
    )
    return Patrol(replace(scene, camera_trajectory=get_camera), subject in _FLOOR_KINDS)


def _sample_motion(context: ActionContext, subject: str, duration_s: float) -> Clip:
    rng = context.rng
    if subject in _FLOOR_KINDS:
        return _sample_fallen_pose(context, subject).hold_last_pose(rng, duration_s, 0.2)
    if subject == "in_bed":
        bed = furniture.sample_seat(rng, sample_choice(rng, ("bed", "sofa"), (2.5, 1)))
        return furniture.stay_in_bed(rng, bed, duration_s)
    if subject == "seated":
        seat = furniture.sample_seat(rng, sample_choice(rng, ("chair", "sofa", "bed")))
        return furniture.stay_seated(rng, seat, duration_s)
    clip = upright.sample_stand(rng, context.split, 0.3)
    while clip.duration_s < duration_s:
        target_position = np.append(rng.uniform((-2, -0.6), (2, 0.6)), 0)
        clip = upright.walk_to(rng, context.split, clip, target_position, clip.final_yaw)
    return clip


def _sample_fallen_pose(context: ActionContext, subject: str) -> Clip:
    """Return the last pose of a fall that ends in the subject's posture, with its furniture."""
    while True:
        kind = sample_choice(context.rng, _FLOOR_KINDS[subject])
        sample_action = (
            ACTIONS[kind][1] if kind in ACTIONS else UNSTAGED_RECIPES[kind].sample_action
        )
        pose = sample_action(context).clip.reverse_time().freeze_first_pose()
        labels = compute_labels(pose)
        if labels.on_floor[0] and labels.posture[0] == subject.split("_")[0]:
            return pose


def _place_beside_route(rng: Rng, clip: Clip) -> Clip:
    """Move `clip` to x = 0, clear of the x axis, with its furniture's front toward the robot."""
    side = sample_sign(rng)
    yaw = rng.uniform(0, 2 * np.pi) if np.ptp(clip.root[:, 0]) < 1 else 0.0
    if clip.seats:
        yaw = side * rng.uniform(1.1, 1.5) * np.pi - clip.seats[0].yaw
    clip = clip.transform_rigid(yaw, np.zeros(3))
    corners = [
        build_yaw_matrix(seat.yaw) @ (x, y, 0) + (seat.x, seat.y, 0)
        for seat in clip.seats
        for x in (0, -seat.depth)
        for y in (-seat.width / 2, seat.width / 2)
    ]
    lateral = side * np.vstack([clip.points.reshape(-1, 3), *corners])[:, 1]
    offset = -clip.root[:, 0].mean(), side * (rng.uniform(0.45, 1) - lateral.min()), 0
    return clip.transform_rigid(0, np.array(offset))
