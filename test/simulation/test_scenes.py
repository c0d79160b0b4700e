from dataclasses import replace

import numpy as np
import pytest

from simulation.common import MOTION_RATE_HZ
from simulation.motion import skeleton

pytest.importorskip("mujoco")
scenes = pytest.importorskip("simulation.scenes", exc_type=ImportError)
pytestmark = pytest.mark.usefixtures("data_dir")


@pytest.mark.parametrize("kind", [*scenes.KINDS, *scenes.UNSTAGED_KINDS])
def test_random_scene_renders_and_has_fall_only_for_fall_kinds(kind):
    scene = scenes.random_scene(0, kind=kind, split="test")
    assert 3.95 <= scene.duration_s <= 8.05
    assert len(scene.falls) == kind.startswith("fall_")
    for frame in scene.render("color", 3, (64, 48)):
        assert (frame.image.shape, frame.image.dtype) == ((48, 64, 3), np.uint8)
        for index, ground_truth in enumerate(frame.actors):
            assert (ground_truth.box is not None) == (frame.instance_map == index + 1).any()
            if ground_truth.activity == "falling":
                assert scene.falls[0].start - 0.02 <= frame.stamp <= scene.falls[0].landing + 0.02


@pytest.mark.parametrize("sensor", ["color", "depth"])
def test_render_with_same_seed_is_deterministic(sensor):
    first, repeated, other = (
        np.array([frame.image for frame in scenes.random_scene(5, split=split).render(sensor, 2)])
        for split in ("train", "train", "test")
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("world_scale", [1, 0.35])
def test_backprojected_depth_matches_head_height(world_scale):
    scene = replace(scenes.field_case("seated-leaves"), world_scale=world_scale)
    frame = next(scene.render("depth"))
    fx, fy, cx, cy = scene.camera.intrinsics()
    rows, columns = np.nonzero((frame.instance_map == 1) & (frame.image > 0))
    rays = np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))])
    points = rays * frame.image[rows, columns, None] / 1000
    heights = (points @ scene.camera.axes)[:, 2] + scene.camera.height
    assert np.quantile(heights, 0.97) == pytest.approx(
        frame.actors[0].head_height_m, abs=0.12 * world_scale
    )


def test_random_scene_with_robot_has_robot_height():
    scene = scenes.random_scene(1, kind="wave", robot=True)
    assert scene.body_height_m == pytest.approx(0.6)
    assert 0.5 < list(scene.render("color", 1))[2].actors[0].head_height_m < 0.6


def test_everyday_life_is_continuous_without_falls():
    scene = scenes.everyday_life(0, 180)
    [person] = scene.actors
    steps = np.diff(person.clip.points[:, [skeleton.PELVIS, skeleton.HEAD]], axis=0)
    assert np.linalg.norm(steps, axis=-1).max() < 0.2
    assert {"walking", "sitting", "bending", "standing"} <= set(person.labels.activity)
    assert not scene.falls


@pytest.mark.parametrize("name", scenes.FIELD_CASES)
def test_field_case_shows_actors_and_falls(name):
    scene = scenes.field_case(name)
    frames = list(
        replace(scene, duration_s=min(scene.duration_s, 60)).render("color", 0.5, (64, 48))
    )
    for index in range(len(scene.actors)):
        assert any(frame.actors[index].box for frame in frames)
    for fall in scene.falls:
        fallen = next(frame for frame in frames if frame.stamp > fall.landing + 1).actors[
            fall.actor
        ]
        assert fallen.on_floor
        assert fallen.visible_fraction > 0.5


def test_unknown_scene_name_error_lists_valid_names():
    with pytest.raises(ValueError, match="fall_chair"):
        scenes.random_scene(0, kind="tumble")
    with pytest.raises(ValueError, match="long-lie"):
        scenes.field_case("tumble")


@pytest.mark.parametrize("seed", [0, 1, 7, 11])
def test_multi_activity_scene_is_continuous_and_fall_ends_on_floor(seed):
    from simulation.learning.multi_activity_scenes import sample_multi_activity_scene

    scene = sample_multi_activity_scene(seed, robot=False)
    for person in scene.actors:
        assert np.linalg.norm(np.diff(person.clip.root, axis=0), axis=-1).max() < 0.2
    for fall in scene.falls:
        assert scene.actors[fall.actor].labels.on_floor[round((fall.landing + 2) * MOTION_RATE_HZ)]


@pytest.mark.parametrize("kind", ["fall_wall_slide", "fall_to_sitting"])
def test_slow_fall_ends_on_floor_with_trunk_raised(kind):
    scene = scenes.random_scene(1, kind=kind)
    [person, *_] = scene.actors
    index = round((scene.falls[0].landing + 0.5) * MOTION_RATE_HZ)
    assert person.labels.on_floor[index]
    assert person.clip.points[index, skeleton.HEAD, 2] > 0.5


def test_patrol_poses_transform_depth_to_true_person_position():
    from scipy.spatial.transform import Rotation

    from simulation.patrol import patrol_pass

    patrol = patrol_pass(0, speed_mps=0.5, round_count=2)
    fx, fy, cx, cy = patrol.scene.camera.intrinsics()
    translation, quaternion = patrol.mount
    yaws = set()
    for frame in patrol.scene.render("depth", 0.5):
        rows, columns = np.nonzero((frame.instance_map == 1) & (frame.image > 0))
        if frame.actors[0].visible_fraction < 0.9 or len(rows) < 50:
            continue
        rays = np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))])
        center = (rays * frame.image[rows, columns, None] / 1000).mean(axis=0)
        x, y, yaw = patrol.get_base_pose(frame.stamp)
        in_base = Rotation.from_quat(quaternion).apply(center) + translation
        actual = Rotation.from_euler("z", yaw).apply(in_base) + np.array([x, y, 0])
        assert np.linalg.norm(actual - patrol.get_person_position(frame.stamp)) < 0.35
        yaws.add(yaw)
    assert {0, np.pi} <= yaws
