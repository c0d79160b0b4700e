from dataclasses import replace

import numpy as np
import pytest

from actrec_ros import data
from actrec_ros.features.stip import layout
from actrec_ros.overlay import Overlay
from actrec_ros.overlay.canvas import Canvas
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

# The overlay of these frames is twice their size.
IMAGE = np.full((240, 320, 3), 100, np.uint8)
FRAME_INFO = data.FrameInfo(0, 0.0, data.Sensor.COLOR, (320, 240))
TRACK = data.Track(1, data.BoundingBox(100, 100, 40, 100))
MASK = np.pad(np.full((50, 20), 255, np.uint8), 10)
PERSON = data.PersonCrop(TRACK, MASK, MASK, (80, 80, 80, 140))
SCENE = data.Scene(FRAME_INFO, (PERSON,))
STATE = data.State(FRAME_INFO, TRACK, "walking", 0.9, view="side")


def draw_overlay(scene=SCENE, state=STATE, values=None, **options):
    return Overlay(apply_overrides(Settings(), values or {})).draw(IMAGE, scene, [state], **options)


def find_changed_box(image):
    """Left, top, right and bottom of what differs from the plain overlay, in frame pixels."""
    rows, columns = np.nonzero((image != draw_overlay()).any(axis=2))
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / 2


def test_overlay_tints_mask_without_modifying_frame():
    image = draw_overlay()
    assert (image[210:390, 210:270] != 100).any(axis=2).all()
    assert (image[210:390, 170:195] == 100).all()
    assert (IMAGE == 100).all()


@pytest.mark.parametrize(
    "change", [{"activity": "grüßen"}, {"confidence": 0.4}, {"view": "frontal"}, {"on_floor": True}]
)
def test_overlay_caption_follows_state(change):
    left, top, _, bottom = find_changed_box(draw_overlay(state=replace(STATE, **change)))
    assert left >= 100
    assert 70 < top < bottom <= 101


def test_overlay_positions_points_floor_and_zones():
    rows = np.zeros((1, layout.REDUCED[-1].stop), np.float32)
    rows[0, :3] = 200, 150, 30
    features = data.SceneFeatures(FRAME_INFO, (data.PersonFeatures(TRACK, rows[:0], (rows,)),))
    assert find_changed_box(draw_overlay(features=features)) == pytest.approx(
        [195, 145, 205, 155], abs=1
    )
    floor = np.zeros((24, 32), np.uint8)
    floor[18:, 16:] = 1
    assert find_changed_box(draw_overlay(floor=floor)) == pytest.approx([160, 180, 320, 240], abs=1)
    zone = {"zones.rest": "0.6,0.5 0.9,0.5 0.9,0.8"}
    assert find_changed_box(draw_overlay(values=zone)) == pytest.approx([192, 112, 288, 192], abs=3)
    moved = replace(SCENE, moment=replace(FRAME_INFO, view_changed=True))
    assert np.ptp(draw_overlay(moved, values=zone)[300, 576]) == 0, "a stale zone is gray"


def test_overlay_draws_distinct_banner_for_each_status():
    images = [draw_overlay(alerts={1: status}) for status in ("detected", "confirmed", "recovered")]
    for monitoring in data.Monitoring:
        images.append(
            draw_overlay(replace(SCENE, moment=replace(FRAME_INFO, monitoring=monitoring)))
        )
    assert len({image[:30, :300].tobytes() for image in images}) == len(images)
    assert np.array_equal(draw_overlay(state=replace(STATE, fall=data.Fall("a", 0))), images[0])


def test_overlay_expires_recovered_banner_but_not_confirmed():
    for status, persists in [("recovered", False), ("confirmed", True)]:
        overlay = Overlay()
        for time in (0.0, 60.0):
            image = overlay.draw(
                IMAGE, data.Scene(replace(FRAME_INFO, time=time)), alerts={1: status}
            )
        assert (image[:30] != 100).any() == persists


def test_overlay_shades_depth_by_distance():
    depth = np.tile(np.repeat(np.array([0, 1000, 3000, 6000], np.uint16), 80), (240, 1))
    hole, near, middle, far = Overlay().draw(depth, data.Scene(FRAME_INFO))[100, 80::160, 0]
    assert hole == 0 < far < middle < near
    assert not Overlay().draw(depth * 0, data.Scene(FRAME_INFO))[:400].any()


@pytest.mark.parametrize("size", [(181, 143), (1920, 1080), (720, 1280), (16, 4000)])
def test_overlay_size_is_even_and_bounded(size):
    scene = replace(SCENE, moment=replace(FRAME_INFO, size=size))
    image = Overlay().draw(np.zeros(size[::-1], np.uint8), scene, [STATE])
    assert 640 <= max(image.shape) <= 1280
    assert image.shape[0] % 2 == image.shape[1] % 2 == 0


def test_canvas_labels_stay_inside_without_overlap():
    def count_covered_pixels(positions):
        canvas = Canvas(np.zeros((480, 640, 3), np.uint8), (640, 480))
        for position in positions:
            canvas.draw_label(["#1 walking 90%"], *position, (200, 0, 0))
        return np.count_nonzero(canvas.image.any(axis=2))

    assert count_covered_pixels(
        [(630, 0), (620, 5), (600, 9), (-20, 900)]
    ) == 4 * count_covered_pixels([(100, 100)])


def test_overlay_draws_named_zone():
    zone = {"zones.named": "bed: 0.6,0.5 0.9,0.5 0.9,0.8"}
    assert find_changed_box(draw_overlay(values=zone)) == pytest.approx([192, 112, 288, 192], abs=3)


def test_overlay_rotates_frame_upright():
    image = np.zeros((320, 240, 3), np.uint8)
    image[:160] = 200
    overlay = Overlay(apply_overrides(Settings(), {"segmentation.rotation_deg": 90}))
    result = overlay.draw(image, data.Scene(FRAME_INFO, ()))
    assert (result[100, 100, 0], result[100, 540, 0]) == (0, 200)
