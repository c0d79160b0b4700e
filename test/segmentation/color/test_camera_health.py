"""Camera faults: simulated on drawn 10 Hz sequences, and on the clips in ACTREC_DATA."""

import os
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.data import BoundingBox, Frame, Intrinsics, Monitoring
from actrec_ros.errors import SettingError
from actrec_ros.pipeline import Pipeline
from actrec_ros.recordings import open_recording
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.rotation import rotate_box, rotate_frame, rotate_image, rotate_point
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides
from benchmarks import camera_faults as faults

OK, CANNOT_SEE, FROZEN = Monitoring.OK, Monitoring.CANNOT_SEE, Monitoring.FROZEN


def make_settings(**values):
    overrides = {f"segmentation.{name}": value for name, value in values.items()}
    return apply_overrides(Settings(), {"detector.source": "none", **overrides})


def segment_images(images, *image_faults, fps=10, **settings):
    frames = (Frame(image, round(n * 1e9 / fps)) for n, image in enumerate(images))
    segmenter = Segmenter(make_settings(**settings))
    return [segmenter.process(frame) for frame in faults.apply_faults(frames, *image_faults)]


def get_statuses(scenes):
    return {scene.moment.monitoring for scene in scenes}


def get_boxes(scene):
    return {p.track.id: p.track.box for p in scene.people if p.track.seen}


@pytest.fixture
def walk_images(render_image):
    return [render_image(), *(render_image(x) for x in range(10, 71, 4))]


@pytest.mark.parametrize("overlays", [(), (faults.draw_clock,), (faults.draw_lamp,)])
@pytest.mark.parametrize(("gain", "expected"), [(0, CANNOT_SEE), (0.1, CANNOT_SEE), (0.4, OK)])
def test_visibility_ignores_bright_overlay(render_image, overlays, gain, expected):
    images = [render_image()] * 5
    assert get_statuses(segment_images(images, faults.create_dimmer(gain), *overlays)) == {expected}


def test_amplified_sensor_noise_is_cannot_see():
    images = [np.full((120, 160, 3), 60, np.uint8)] * 5
    assert get_statuses(segment_images(images, faults.create_dimmer(1, 15))) == {CANNOT_SEE}


def test_static_white_shape_in_darkness_is_cannot_see(caplog):
    image = np.zeros((120, 160), np.uint8)
    image[20:70, 30:55] = 255
    assert get_statuses(segment_images([image] * 20)[12:]) == {CANNOT_SEE}
    assert "segmentation.input_mode" in caplog.text
    assert get_statuses(segment_images([image] * 20, input_mode="scene")) == {CANNOT_SEE}
    assert get_statuses(segment_images([image] * 20, input_mode="presegmented")) == {OK}


def test_camera_never_becomes_mask_input(render_image):
    masks = [np.zeros((120, 160, 3), np.uint8) for _ in range(4)]
    for index, mask in enumerate(masks):
        mask[20:90, 20 * index : 20 * index + 20] = 255
    assert get_statuses(segment_images([render_image(), *masks])[1:]) == {CANNOT_SEE}


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("gray_level", [5, 190])
def test_sliding_cover_is_cannot_see(render_image, gray_level, quarter_turns):
    cover = faults.limit_to_interval(faults.create_cover(gray_level, 2, quarter_turns), 0.5)
    scenes = segment_images([render_image() for _ in range(50)], cover)
    assert (get_statuses(scenes[:5]), get_statuses(scenes[12:])) == ({OK}, {CANNOT_SEE})


@pytest.mark.parametrize("start_fraction", [0.2, 0.5, 0.8])
def test_streaks_are_cannot_see_and_keep_track(render_image, walk_images, start_fraction):
    smear = faults.limit_to_interval(faults.create_smear(start_fraction), 2, 4)
    scenes = segment_images(walk_images + [render_image(70) for _ in range(25)], smear)
    assert get_statuses(scenes[20:40]) == {CANNOT_SEE}
    assert get_boxes(scenes[40]) == {1: (70, 40, 16, 60)}


@pytest.mark.parametrize("position", [(0.45, 0.07), (0.2, 0.5), (0.02, 0.97)])
@pytest.mark.parametrize("is_card", [False, True])
def test_frozen_image_under_clock_is_frozen(render_image, position, is_card):
    still = np.full((120, 160, 3), 128, np.uint8) if is_card else render_image()
    images = [render_image() for _ in range(10)] + [still] * 60 + [render_image() for _ in range(5)]
    scenes = segment_images(images, lambda i, t: faults.draw_clock(i, t, position), fps=5)
    assert get_statuses(scenes[63:70]) == {FROZEN}
    assert get_statuses([scenes[9], scenes[-1]]) == {OK}


@pytest.mark.parametrize("interval_s", [4, 17])
def test_still_room_that_changes_only_at_keyframes_is_ok(render_image, interval_s):
    add_noise = faults.create_dimmer(1, 2)
    keyframes = [add_noise(render_image(), 0) for _ in range(4)]
    images = [image for image in keyframes for _ in range(3 * interval_s)]
    assert get_statuses(segment_images(images, faults.draw_clock, fps=3)) == {OK}


@pytest.mark.parametrize(
    ("intervals_s", "is_low"),
    [([1 / 1.5] * 3, True), ([0.05, 0.05, 2] * 4, True), ([0.2] * 9 + [20], False)],
    ids=["slow", "bursts", "one stall"],
)
def test_monitor_reports_low_frame_rate(render_image, intervals_s, is_low):
    monitor = CameraMonitor()
    for time in np.cumsum([0, *intervals_s]):
        frame = Frame(render_image(), round(time * 1e9))
        monitor.start_frame(frame)
        status = monitor.get_frame_info(frame, 10).monitoring
    assert status == (Monitoring.LOW_FRAME_RATE if is_low else OK)


def test_night_mode_keeps_view_and_track(render_image, walk_images):
    night = faults.limit_to_interval(faults.convert_to_night_mode, 2, 5)
    images = walk_images + [render_image(70) for _ in range(60)]
    # Blue clothes are dark in the simulated infrared; red ones would match the walls.
    scenes = segment_images([image[..., ::-1].copy() for image in images], night)
    assert not any(scene.moment.view_changed for scene in scenes)
    assert [list(get_boxes(scenes[index])) for index in (45, -1)] == [[1], [1]]


def test_blind_time_does_not_count_as_lost_time(render_image, walk_images):
    dark = [render_image(gain=0)] * 30
    scenes = segment_images([*walk_images, *dark, render_image(), render_image(70)])
    assert list(get_boxes(scenes[-1])) == [1]


def test_larger_person_evicts_smaller_track(render_image, walk_images):
    image = render_image(70)
    image[10:110, 120:150] = 20
    scenes = segment_images([*walk_images, image], max_people=1)
    assert get_boxes(scenes[-1]) == {2: (120, 10, 30, 100)}


def test_sideways_walker_is_reported_until_rotation_is_set(render_image, caplog):
    path = [*range(10, 130, 4), *range(130, 10, -4)] * 2
    images = [rotate_image(image, 270) for image in (render_image(), *map(render_image, path))]
    scenes = segment_images(images, rotation_deg=90)
    assert (get_statuses(scenes), get_boxes(scenes[-1])) == ({OK}, {1: (14, 40, 16, 60)})
    assert not caplog.text
    assert segment_images(images)[-1].moment.monitoring == Monitoring.WRONG_ROTATION
    assert "segmentation.rotation_deg" in caplog.text


@pytest.mark.parametrize("rotation_deg", [0, 90, 180, 270])
def test_rotation_of_image_box_and_point_agree(rotation_deg):
    image = np.zeros((40, 60), np.uint16)
    image[7, 45] = 1
    rotated = rotate_frame(Frame(image, 0, Intrinsics(50, 70, 25, 22)), rotation_deg)
    ((row, column),) = np.argwhere(rotated.image)
    assert rotate_box(BoundingBox(45, 7, 1, 1), (60, 40), rotation_deg) == (column, row, 1, 1)
    fx, fy, cx, cy = rotated.intrinsics
    ray = (column - cx) / fx, (row - cy) / fy, 1
    assert rotate_point(ray, -rotation_deg) == pytest.approx((20 / 50, -15 / 70, 1))


def test_rotation_must_be_multiple_of_90():
    with pytest.raises(SettingError, match="0, 90, 180 or 270"):
        make_settings(rotation_deg=45)


@pytest.mark.skipif("ACTREC_DATA" not in os.environ, reason="ACTREC_DATA is not set")
@pytest.mark.parametrize(
    ("name", "rotation_deg", "last_status", "has_fall"),
    [
        ("dim", 0, CANNOT_SEE, False),
        ("dark_with_clock", 0, CANNOT_SEE, False),
        ("covered_black", 0, CANNOT_SEE, False),
        ("covered_pale", 0, CANNOT_SEE, False),
        ("frozen_with_clock", 0, FROZEN, False),
        ("packet_loss_smear", 0, OK, False),
        ("spider_web", 0, OK, True),
        ("night_mode_switch", 0, OK, True),
        ("rotated_90", 270, OK, True),
    ],
)
def test_fault_clip(name, rotation_deg, last_status, has_fall):
    pipeline = Pipeline(make_settings(rotation_deg=rotation_deg))
    frames = open_recording(Path(os.environ["ACTREC_DATA"]) / f"faults/{name}.mp4")
    states = [pipeline.process(frame).states for frame in frames]
    has_falls = [any(state.fall for state in frame_states) for frame_states in states]
    assert (any(has_falls), has_falls[-1]) == (has_fall, has_fall)
    assert (states[-1][0].moment.monitoring, states[-1][0].moment.view_changed) == (last_status, 0)
