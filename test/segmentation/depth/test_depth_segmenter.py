"""DepthSegmenter and its associator, through the segmentation stage."""

import math
from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.data import Frame, Intrinsics, Monitoring
from actrec_ros.settings.depth import DepthSettings


def get_live_tracks(scene):
    return [person.track for person in scene.people if not person.track.ended]


def get_track_ids(scenes):
    return {person.track.id for scene in scenes for person in scene.people}


def make_entering_person(camera):
    """Return the solids, by time, of a person who enters from the left and stops at 3 s."""
    return lambda time: camera.make_standing_person(min(time - 3, 0), 3)


@pytest.mark.parametrize("size", [(160, 120), (320, 240), (320, 180), (180, 240)])
def test_segmenter_measures_person_in_meters(camera, segment_frames, size):
    camera = camera.replace_fields(size=size, pitch=0.18)
    scenes = segment_frames(camera.render_frames(make_entering_person(camera), 4, fps=5))
    (track,) = get_live_tracks(scenes[-1])
    assert get_track_ids(scenes) == {1}
    assert track.extent.max_height == pytest.approx(1.7, abs=0.08)
    assert track.extent.support_height < 0.05
    position = np.array(track.position) @ camera.axes + (0, 0, camera.height)
    assert position == pytest.approx((0, 2.9, 0.9), abs=0.12)


def test_segmenter_scales_with_subject_height(camera, segment_frames):
    small = camera.replace_fields(scale=0.6 / 1.7)
    (track,) = get_live_tracks(
        segment_frames(small.render_frames(make_entering_person(camera), 4), subject_height_m=0.6)[
            -1
        ]
    )
    assert track.extent.max_height == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(
    "intrinsics", [None, Intrinsics(0, 0, 0, 0), Intrinsics(math.nan, 1, 1, 1)]
)
def test_segmenter_uses_field_of_view_without_valid_intrinsics(camera, segment_frames, intrinsics):
    frames = (
        replace(f, intrinsics=intrinsics)
        for f in camera.render_frames(lambda _: camera.make_standing_person(0, 3), 0.2)
    )
    settings = DepthSettings(field_of_view_deg=math.degrees(2 * math.atan(0.5 / 0.8)))
    (track,) = get_live_tracks(segment_frames(frames, depth=settings)[-1])
    assert track.extent.max_height == pytest.approx(1.7, abs=0.08)


def test_segmenter_applies_late_intrinsics(camera, segment_frames):
    frames = list(camera.render_frames(lambda _: camera.make_standing_person(0, 3), 1))
    frames[:3] = [replace(frame, intrinsics=None) for frame in frames[:3]]
    (track,) = get_live_tracks(
        segment_frames(frames, depth=DepthSettings(field_of_view_deg=52))[-1]
    )
    assert track.extent.max_height == pytest.approx(1.7, abs=0.08)


@pytest.mark.parametrize("factory_name", ["make_standing_person", "make_lying_person"])
def test_segmenter_detects_motionless_person_in_first_frame(camera, segment_frames, factory_name):
    scenes = segment_frames(
        camera.render_frames(lambda _: getattr(camera, factory_name)(0, 3), 4, fps=5)
    )
    assert all([track.id for track in get_live_tracks(scene)] == [1] for scene in scenes)


def test_segmenter_detects_person_before_out_of_range_wall(camera, segment_frames):
    frames = camera.render_frames(lambda _: camera.make_standing_person(0, 3), 0.1)
    (scene,) = segment_frames(replace(f, image=f.image * (f.image < 4200)) for f in frames)
    assert len(get_live_tracks(scene)) == 1


def test_segmenter_leaves_no_ghost_of_initial_person(camera, segment_frames):
    scenes = segment_frames(
        camera.render_frames(lambda time: camera.make_standing_person(min(1 - time, 0), 3), 6)
    )
    assert get_track_ids(scenes) == {1}
    assert not scenes[-1].people


def test_segmenter_keeps_ids_when_people_cross(camera, segment_frames):
    scenes = segment_frames(
        camera.render_frames(
            lambda time: (
                camera.make_standing_person(time - 1.2, 3)
                + camera.make_standing_person(1.2 - time, 3.8)
            ),
            2.4,
        )
    )
    first, last = (
        [track.id for track in sorted(get_live_tracks(scene), key=lambda track: track.position[2])]
        for scene in (scenes[0], scenes[-1])
    )
    assert len(first) == 2
    assert first == last


def test_segmenter_keeps_slowly_sinking_person_out_of_background(camera, segment_frames):
    def get_solids(time):
        drop = np.clip(time - 2, 0, 2) * 0.4
        return [
            (solid_type, np.subtract(center, (0, 0, drop)), half_size)
            for solid_type, center, half_size in camera.make_standing_person(0, 4)
        ]

    scenes = segment_frames(
        camera.render_frames(lambda time: get_solids(time) if time > 0.5 else [], 7)
    )
    (track,) = get_live_tracks(scenes[-1])
    assert track.seen
    assert track.extent.max_height == pytest.approx(0.9, abs=0.1)


def test_segmenter_tracks_person_rolling_off_bed_before_impact(camera, segment_frames):
    bed = ("box", (0, 3.6, 0.25), (1.1, 0.5, 0.25))

    def get_solids(time):
        shift = 0, -np.clip(time - 1, 0, 0.6) * 1.3, 0.5 - np.clip(time - 1.4, 0, 0.4) * 1.25
        return [
            bed,
            *(
                (solid_type, np.add(center, shift), half_size)
                for solid_type, center, half_size in camera.make_lying_person(0, 3.5)
            ),
        ]

    scenes = segment_frames(camera.render_frames(get_solids, 3))
    assert get_live_tracks(scenes[15])[0].extent.median_height > 0.4
    assert get_live_tracks(scenes[-1])[0].extent.median_height < 0.25
    assert get_track_ids(scenes) == {1}


def test_segmenter_tracks_person_without_visible_floor(camera, segment_frames):
    level = camera.replace_fields(height=1.6, pitch=-0.15)
    scenes = segment_frames(level.render_frames(make_entering_person(camera), 4))
    assert [track.seen for track in get_live_tracks(scenes[-1])] == [True]


def test_segmenter_returns_full_mask_for_presegmented_input(camera, segment_frames):
    image = camera.render_depth(camera.make_standing_person(0, 3))
    image *= image < camera.render_depth() - 300
    (person,) = segment_frames([Frame(image, 0, camera.intrinsics)])[0].people
    assert np.count_nonzero(person.mask) == np.count_nonzero(image)


def test_segmenter_reports_rotation_and_keeps_track(camera, segment_frames):
    def render_frame(index):
        turned = camera.replace_fields(yaw=0.02 * np.clip(index - 10, 0, 15))
        return Frame(
            turned.render_depth(camera.make_standing_person(-0.3, 3), index),
            index * 10**8,
            camera.intrinsics,
        )

    scenes = segment_frames(map(render_frame, range(45)))
    states = [scene.moment.monitoring for scene in scenes]
    assert set(states[:10] + states[35:]) == {Monitoring.OK}
    assert set(states[16:25]) == {Monitoring.CAMERA_MOVING}
    assert all([track.id for track in get_live_tracks(scene)] == [1] for scene in scenes)
    assert scenes[-1].moment.view_changed


def test_segmenter_reports_camera_motion_from_odometry(camera, segment_frames):
    frames = (
        replace(frame, robot_moving=True)
        for frame in camera.render_frames(lambda _: [], 0.5, fps=30)
    )
    assert {scene.moment.monitoring for scene in segment_frames(frames)} == {
        Monitoring.CAMERA_MOVING
    }


def test_segmenter_keeps_tracks_without_visibility(camera, segment_frames):
    frames = list(camera.render_frames(lambda _: camera.make_lying_person(0, 3), 8, fps=5))
    frames[5:35] = [replace(frame, image=frame.image * 0) for frame in frames[5:35]]
    scenes = segment_frames(frames)
    assert {scene.moment.monitoring for scene in scenes[5:35]} == {Monitoring.CANNOT_SEE}
    assert [(track.id, track.seen) for track in get_live_tracks(scenes[34])] == [(1, False)]
    assert [(track.id, track.seen) for track in get_live_tracks(scenes[-1])] == [(1, True)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_segmenter_returns_finite_results_for_random_input(camera, segment_frames, seed):
    rng = np.random.default_rng(seed)
    camera = camera.replace_fields(
        size=[(16, 16), (17, 33), (400, 16), (161, 121), (331, 243)][seed % 5]
    )
    room = camera.render_depth(camera.make_standing_person(0, rng.uniform(0.4, 4)))
    image_generators = (
        lambda: room,
        lambda: room * (room < rng.integers(5000)),
        lambda: room * (rng.random(room.shape) < rng.random()),
        lambda: np.roll(room, rng.integers(99), rng.integers(2)),
        lambda: room * rng.uniform(0, 10),
        lambda: rng.integers(2**16, size=room.shape),
        lambda: np.full(room.shape, rng.choice([0, 1, 2000, 65535])),
    )
    stamps = np.cumsum(rng.choice([1, 3 * 10**7, 2 * 10**8, 3 * 10**9], 12))
    frames = [
        Frame(image_generators[rng.integers(7)]().astype(np.uint16), int(stamp)) for stamp in stamps
    ]
    scenes = segment_frames(frames)
    assert len(scenes) == len(frames)
    for person in (person for scene in scenes for person in scene.people):
        assert np.isfinite([*(person.track.position or ()), *(person.track.extent or ())]).all()
        assert person.mask.any()


def test_segmenter_leaves_no_ghost_before_out_of_range_wall(camera, segment_frames):
    def get_solids(time):
        """A suspended box disappears at 1 s, and a person then walks behind its position."""
        return (
            [("box", (0, 2.6, 1.4), (0.3, 0.01, 0.4))]
            if time < 1
            else make_entering_person(camera)(time - 3)
        )

    frames = (
        replace(f, image=f.image * (f.image < 3800))
        for f in camera.render_frames(get_solids, 7, fps=5)
    )
    (track,) = get_live_tracks(segment_frames(frames)[-1])
    assert track.seen
    assert track.extent.max_height == pytest.approx(1.7, abs=0.08)


def test_segmenter_detects_lying_person_at_image_border(camera, segment_frames):
    (scene,) = segment_frames(
        camera.render_frames(lambda _: camera.make_lying_person(1.35, 3), 0.1)
    )
    (track,) = get_live_tracks(scene)
    assert track.box.x + track.box.width >= 159
