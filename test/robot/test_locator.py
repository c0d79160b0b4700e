import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.data import BoundingBox, FrameInfo, Intrinsics, Sensor, State, Track
from actrec_ros.errors import SettingError
from actrec_ros.messages import Origin
from actrec_ros.robot import standard_fields
from actrec_ros.robot.geometry import Transform, compute_approach_pose, project_box_to_floor
from actrec_ros.robot.locator import PersonLocator
from actrec_ros.segmentation.rotation import rotate_box
from actrec_ros.settings.robot import RobotSettings, parse_areas

INTRINSICS = Intrinsics(300, 300, 319.5, 239.5)
ORIGIN = Origin("robot", "/image", "optical", INTRINSICS)
SETTINGS = RobotSettings(areas="Anna's room: 2,-1 9,-1 9,4 2,4; Hall: -9,-9 9,-9 9,9 -9,9")
FORWARD = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
CAMERA = Transform((1, 2, 1), tuple(FORWARD.as_quat()))
BOX = BoundingBox(240, 310, 160, 35)


def build_state(stamp_s=1.0, box=BOX, size=(640, 480), **track):
    info = FrameInfo(round(stamp_s * 1e9), stamp_s, Sensor.COLOR, size)
    return State(info, Track(1, box, **track), posture="lying", on_floor=True)


def build_locator(frame_id="map"):
    return PersonLocator(SETTINGS, lambda target, *_: CAMERA if target == frame_id else None)


def measure_projection_error_m(seed):
    """Project a lying body of 1.7 m into a camera of random pose and roll, and back."""
    rng = np.random.default_rng(seed)
    yaw, roll, pitch = rng.uniform(-3, 3), rng.integers(4) * math.pi / 2, rng.uniform(0, 0.3)
    rotation = Rotation.from_euler("ZYX", [yaw, pitch, roll]) * FORWARD
    translation = np.array([*rng.uniform(-5, 5, 2), rng.uniform(0.4, 1.4)])
    center = translation * (1, 1, 0) + rng.uniform(2.5, 4) * np.array([np.cos(yaw), np.sin(yaw), 0])
    spine = Rotation.from_euler("z", rng.uniform(0, 3)).apply([0.85, 0, 0])
    points = [center + side * spine + (0, 0, z) for side in (-1, 1) for z in (0, 0.25)]
    optical = rotation.inv().apply(points - translation)
    pixels = optical[:, :2] / optical[:, 2:] * INTRINSICS[:2] + INTRINSICS[2:]
    box = BoundingBox(*pixels.min(axis=0).round(), *np.ptp(pixels, axis=0).round())
    camera = Transform(tuple(translation), tuple(rotation.as_quat()))
    return math.dist(project_box_to_floor(box, INTRINSICS, camera, 0)[:2], center[:2])


def test_project_box_to_floor_is_within_half_body_length():
    errors_m = [measure_projection_error_m(seed) for seed in range(100)]
    assert np.median(errors_m) < 0.5
    assert max(errors_m) < 0.85


def test_project_box_to_floor_rejects_box_above_horizon():
    assert project_box_to_floor(BoundingBox(300, 100, 50, 50), INTRINSICS, CAMERA, 0) is None


def test_depth_position_is_transformed_and_named():
    location = build_locator().locate_person(build_state(position=(0.5, 0.9, 3)), ORIGIN)
    assert location[:3] == pytest.approx((4, 1.5, 0.1))
    assert location[3:] == ("map", 10**9, True, "Anna's room", (1, 2))


def test_location_without_map_falls_back_or_is_none():
    locator = build_locator("base_link")
    depth = locator.locate_person(build_state(position=(0.5, 0.9, 3)), ORIGIN)
    assert depth[:6] == (0.5, 0.9, 3, "optical", 10**9, False)
    assert standard_fields.build_approach_fields(depth, SETTINGS, 0) is None
    assert locator.locate_person(build_state(), ORIGIN)[3:6] == ("base_link", 10**9, False)
    assert locator.locate_person(build_state(), ORIGIN._replace(intrinsics=None)) is None


def test_truncated_and_hidden_views_keep_location_of_whole_view():
    locator = build_locator()
    expected = locator.locate_person(build_state(), ORIGIN)
    assert locator.locate_person(build_state(2, BoundingBox(0, 400, 60, 80)), ORIGIN) == expected
    assert locator.locate_person(build_state(60, seen=False, ended=True), ORIGIN) == expected
    assert locator.locate_person(replace(build_state(61), on_floor=False), ORIGIN) is None


def test_rotated_image_gives_same_location_and_standard_fields():
    state, origin = build_state(), ORIGIN._replace(rotation_deg=90)
    rotated = build_state(box=rotate_box(BOX, (640, 480), 90), size=(480, 640))
    for convert in (
        lambda *arguments: build_locator().locate_person(*arguments),
        standard_fields.build_detection_fields,
        standard_fields.build_roi_fields,
    ):
        assert convert(rotated, origin) == convert(state, ORIGIN)
    assert standard_fields.build_roi_fields(state, ORIGIN)["xmax"] == 400 / 640


def test_approach_pose_faces_person_from_camera_side():
    assert compute_approach_pose((1, 5), (1, 1), 1.5) == pytest.approx((1, 3.5, math.pi / 2))


@pytest.mark.parametrize("corners", ["0,0 4,0 4,-3", "0, 0  4, 0 4, -3;", "[[0,0], [4,0], [4,-3]]"])
def test_parse_areas_accepts_common_notations(corners):
    assert parse_areas(f" Küche : {corners}") == [("Küche", [(0, 0), (4, 0), (4, -3)])]


@pytest.mark.parametrize(
    "text",
    ["0,0 1,0 1,1", "a: 0,0 1,0", "a: 0,0 1,0 1", "a: 0,0 1,0 nan,1", "a: 0,0 b: 1,0 1,1 0,1"],
)
def test_parse_areas_rejects_invalid_text(text):
    with pytest.raises(SettingError, match=r"robot\.areas"):
        RobotSettings(areas=text)
