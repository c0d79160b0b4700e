import numpy as np
import pytest

from simulation.labels import classify_views, compute_labels
from simulation.motion import falls, floor, furniture, mocap, skeleton, upright


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_mirror_sides_exchanges_wrists(rng):
    clip = floor.lie_down(rng, 3)
    left, right = skeleton.WRISTS
    expected = clip.points[:, right] * [1, -1, 1]
    np.testing.assert_allclose(clip.mirror_sides().points[:, left], expected, atol=1e-9)


def test_clip_keeps_landing_time_after_append_hold_and_slice(rng):
    fall = floor.sample_keyframed_fall(rng)
    clip = (
        upright.sample_bend(rng, 1).append_clip(fall).hold_first_pose(rng, 2).hold_last_pose(rng, 1)
    )
    clip = clip.slice_time(1, clip.duration_s, speed=1.5)
    heights = [
        variant.sample_poses(np.array(variant.falls[0][1:]))[0][0, 2] for variant in (fall, clip)
    ]
    assert heights[0] == pytest.approx(heights[1], abs=0.05)


def test_lie_down_and_get_up_are_labeled_and_continuous(rng):
    descent = floor.lie_down(rng, 3).hold_last_pose(rng, 1)
    clip = floor.get_up(rng, descent, 3)
    labels, lying_index = compute_labels(clip), len(descent.root) - 1
    assert labels.posture[[0, lying_index, -1]].tolist() == ["upright", "lying", "upright"]
    assert labels.on_floor[[0, lying_index, -1]].tolist() == [False, True, False]
    assert "falling" not in labels.activity
    assert np.linalg.norm(np.diff(clip.root, axis=0), axis=1).max() < 0.12


def test_labels_on_bed_are_not_on_floor(rng):
    bed = furniture.sample_seat(rng, "bed")
    sitting = furniture.sit_down(rng, bed, 1.2)
    labels = compute_labels(sitting.append_clip(furniture.lie_down(rng, bed, 2), align=False))
    assert labels.activity[[len(sitting.root) - 1, -1]].tolist() == ["sitting", "lying"]
    assert not labels.on_floor.any()


def test_labels_of_wave_and_squat_match_activity(rng):
    for clip, activity in (
        (upright.sample_wave(rng, 4, "overhead"), "arms_moving"),
        (upright.sample_crouch(rng, 3, "squat"), "bending"),
    ):
        assert compute_labels(clip).activity[len(clip.root) // 2] == activity


def test_classify_views_from_behind_returns_frontal():
    axes = skeleton.to_matrices(skeleton.build_axis_rotation(2, np.radians([0, 45, 90, 180])))
    view_directions = np.tile([3.0, 0, -1], (4, 1))
    assert classify_views(axes, view_directions).tolist() == [
        "frontal",
        "half_profile",
        "side",
        "frontal",
    ]


@pytest.mark.parametrize("style", falls.STYLES)
def test_load_fall_ends_on_floor(style):
    pytest.importorskip("mujoco")
    clip = falls.load_fall(style, "train", 0)
    [(start, landing)] = clip.falls
    assert 0.3 < landing - start <= 1.7
    assert compute_labels(clip).on_floor[[0, -1]].tolist() == [False, True]
    assert not np.array_equal(clip.root, falls.load_fall(style, "test", 0).root)


def test_mocap_splits_have_disjoint_subjects(data_dir):
    train, test = (
        {
            name.split("_")[0]
            for category in ("walk", "bend", "sit")
            for name in mocap.list_clip_names(category, split)
        }
        for split in ("train", "test")
    )
    assert train
    assert test
    assert not train & test


def test_mocap_directory_missing_raises_with_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("ACTREC_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="set ACTREC_DATA"):
        mocap.get_mocap_directory()
