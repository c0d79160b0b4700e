"""The CMU motion-capture clips under $ACTREC_DATA/cmu_mocap, retargeted to our skeleton."""

import csv
import gzip
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from simulation.common import MOTION_RATE_HZ, Array, Rng, Split, sample_bernoulli, sample_choice
from simulation.motion import skeleton
from simulation.motion.clip import Clip

TEST_SUBJECTS = frozenset({16, 18, 19, 26, 38, 75, 80, 137, 143})

_BVH_JOINT_NAMES = (
    *("hip", "abdomen", "chest", "head", "lShldr", "lForeArm", "rShldr", "rForeArm"),
    *("lThigh", "lShin", "lFoot", "rThigh", "rShin", "rFoot"),
)


def get_mocap_directory() -> Path:
    """Return the directory of the clips, or raise FileNotFoundError."""
    path = Path(os.environ.get("ACTREC_DATA", "data")) / "cmu_mocap"
    if not (path / "labels.csv").is_file():
        raise FileNotFoundError(
            f"{path}/labels.csv is missing: set ACTREC_DATA to the directory that holds cmu_mocap"
        )
    return path


@cache
def list_clip_names(category: str, split: Split) -> tuple[str, ...]:
    """Return the undistorted clips of one `category` in labels.csv, such as "walk" or "bend"."""
    with (get_mocap_directory() / "labels.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if (row["kind"], row["quality"]) == (category, "ok")
        ]
    stems = (row["file"].removesuffix(".bvh.gz") for row in rows)
    return tuple(
        stem for stem in stems if (int(stem.split("_")[0]) in TEST_SUBJECTS) == (split == "test")
    )


@cache
def load_clip(name: str) -> Clip:
    """Return a whole clip by its name, such as "02_01"."""
    text = gzip.decompress((get_mocap_directory() / f"{name}.bvh.gz").read_bytes()).decode()
    header, motion = text.split("MOTION")
    values = np.array(motion.split()[5:], dtype=float).reshape(int(motion.split(None, 2)[1]), -1)
    global_rotations = _compute_world_rotations(header, np.radians(values[:, 3:]))
    global_rotations["head"] = skeleton.interpolate_quaternions(
        global_rotations["head"], global_rotations["neck"], np.array([0.5])
    )
    world = np.stack([global_rotations[source] for source in _BVH_JOINT_NAMES], axis=1)[
        ..., [2, 0, 1, 3]
    ]
    for arms, side in ((slice(4, 6), 1), (slice(6, 8), -1)):  # The source rests in a T-pose.
        world[:, arms] = skeleton.multiply_quaternions(
            world[:, arms], skeleton.build_axis_rotation(0, side * np.pi / 2)
        )
    rotations = world.copy()
    parents = skeleton.PARENTS[1 : skeleton.JOINT_COUNT]
    rotations[:, 1:] = skeleton.multiply_quaternions(
        skeleton.invert_quaternions(world[:, parents]), world[:, 1:]
    )
    _straighten_knees(rotations)
    root = values[:, [2, 0, 1]] / 100
    clearance = skeleton.compute_clearance(skeleton.compute_forward_kinematics(root, rotations)[0])
    airborne = np.maximum(clearance - np.median(clearance) - 0.03, 0)
    root[:, 2] += uniform_filter1d(airborne - clearance, 3)
    return Clip(root, rotations)


def _straighten_knees(rotations: Array) -> None:
    """Reduce the flexion of supporting legs: retargeted subjects all walk slightly crouched."""
    knees = rotations[:, skeleton.KNEES]
    bend = np.degrees(2 * np.arcsin(knees[..., 1] * np.sign(knees[..., 3])))
    excess = np.radians(np.interp(bend, (2, 25, 45, 85), (0, 13, 13, 0)))
    for joints, fraction in ((skeleton.HIPS, 0.5), (skeleton.KNEES, -1), (skeleton.ANKLES, 0.5)):
        rotations[:, joints] = skeleton.multiply_quaternions(
            rotations[:, joints], skeleton.build_axis_rotation(1, fraction * excess)
        )


def _compute_world_rotations(header: str, angles: Array) -> dict[str, Array]:
    """Return each BVH joint's rotations in the file's axes."""
    local = Rotation.from_euler("ZXY", angles.reshape(-1, 3)).as_quat().reshape(len(angles), -1, 4)
    global_rotations: dict[str, Array] = {}
    stack: list[str] = []
    for name in re.findall(r"(\w+)\s*\{|\}", header):
        if not name:
            stack.pop()
            continue
        if name != "Site":
            joint_rotations = local[:, len(global_rotations)]
            global_rotations[name] = (
                skeleton.multiply_quaternions(global_rotations[stack[-1]], joint_rotations)
                if stack
                else joint_rotations
            )
        stack.append(name)
    return global_rotations


def sample_excerpt(rng: Rng, name: str, duration_s: float, center_s: float | None = None) -> Clip:
    """Return up to `duration_s` of a clip, at a random speed and randomly mirrored."""
    clip, speed = load_clip(name), rng.uniform(0.8, 1.2)
    source_duration_s = min(duration_s * speed, clip.duration_s)
    max_start_s = clip.duration_s - source_duration_s
    start = (
        rng.uniform(0, max_start_s)
        if center_s is None
        else center_s - source_duration_s * rng.uniform(0.3, 0.7)
    )
    start = min(max(start, 0), max_start_s)
    excerpt = clip.slice_time(start, start + source_duration_s, speed)
    return excerpt.mirror_sides() if sample_bernoulli(rng, 0.5) else excerpt


@cache
def _extract_strides(name: str) -> Clip | None:
    """Return a clip's longest segment of steady, upright locomotion, straightened along x."""
    clip = load_clip(name)
    yaw = uniform_filter1d(
        np.unwrap(skeleton.compute_yaw(clip.rotations[:, 0])), 21, mode="nearest"
    )
    velocity = np.gradient(clip.root, axis=0)
    forward = velocity[:, 0] * np.cos(yaw) + velocity[:, 1] * np.sin(yaw)
    moving = uniform_filter1d(forward, 15) * MOTION_RATE_HZ > 0.25
    edges = np.flatnonzero(np.diff(np.concatenate([[0], moving, [0]]))).reshape(-1, 2)
    start, end = max(edges.tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    if end - start < 33 or clip.points[start:end, skeleton.HEAD, 2].mean() < 1.3:
        return None
    rotations = clip.rotations.copy()
    rotations[:, 0] = skeleton.multiply_quaternions(
        skeleton.build_axis_rotation(2, -yaw), rotations[:, 0]
    )
    root = np.column_stack([np.cumsum(np.maximum(forward, 1e-3)), 0 * yaw, clip.root[:, 2]])
    return Clip(root[start:end] - [root[start, 0], 0, 0], rotations[start:end])


def sample_gait(rng: Rng, split: Split, duration_s: float, category: str = "walk") -> Clip:
    """Return one person's walk or run along x from the origin, looped to any length."""
    strides = None
    while strides is None:
        strides = _extract_strides(sample_choice(rng, list_clip_names(category, split)))
    legs = strides.rotations[:, skeleton.HIPS + skeleton.KNEES]
    candidate_count = min(len(legs) - 15, 45)
    similarity = np.abs((legs[:candidate_count] * legs[-1]).sum(-1)) + np.abs(
        (np.roll(legs, 2, axis=0)[:candidate_count] * legs[-3]).sum(-1)
    )
    loop = strides.slice_time(int(similarity.sum(1).argmax()) / MOTION_RATE_HZ, strides.duration_s)
    start, speed = rng.uniform(0, strides.duration_s / 2), rng.uniform(0.8, 1.2)
    clip = strides
    while clip.duration_s < start + duration_s * speed:
        clip = clip.append_clip(
            loop.transform_rigid(0, (clip.root[-1] - loop.root[0]) * [1, 1, 0]), 0.3, align=False
        )
    clip = clip.slice_time(start, start + duration_s * speed, speed)
    clip = replace(clip, root=clip.root - clip.root[0] * [1, 1, 0])
    return clip.mirror_sides() if sample_bernoulli(rng, 0.5) else clip
