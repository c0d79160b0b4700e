"""Depth filtering, floor estimation and blobs, against known geometry and references."""

import numpy as np
import pytest
from scipy import ndimage

from actrec_ros.data import Frame
from actrec_ros.segmentation.depth.blobs import MIN_BLOB_PIXEL_COUNT, DepthFrame
from actrec_ros.segmentation.depth.camera import DepthCamera
from actrec_ros.segmentation.depth.floor import LEVEL_CAMERA_UP, Floor
from actrec_ros.segmentation.depth.floor_validation import estimate_initial_floor
from actrec_ros.segmentation.depth.height_map import HeightMap
from actrec_ros.segmentation.depth.planes import Plane
from actrec_ros.settings import Settings

SUBJECT_HEIGHT_M = Settings().subject_height_m
BED = ("box", (0, 2.4, 0.25), (1, 0.9, 0.25))


def filter_image(image, intrinsics=None):
    depth_camera = DepthCamera(Frame(image, 0, intrinsics), Settings())
    return depth_camera, depth_camera.filter_depth(depth_camera.convert_image(image))


def render_depth_frame(camera, solids=()):
    depth_camera, depth = filter_image(camera.render_depth(solids), camera.intrinsics)
    return DepthFrame(depth_camera, estimate_initial_floor(depth_camera, depth), depth, 0.0)


@pytest.mark.parametrize("seed", range(20))
def test_initial_floor_is_accurate_for_random_camera_poses(camera, seed):
    rng = np.random.default_rng(seed)
    height = rng.uniform(0.4, 2.8)
    pitch = np.arctan2(height, rng.uniform(2, 5))
    size = [(160, 120), (180, 100), (120, 160)][seed % 3]
    camera = camera.replace_fields(
        height=height, pitch=pitch, yaw=rng.uniform(-0.5, 0.5), roll=rng.normal(0, 0.04), size=size
    )
    floor = render_depth_frame(camera, [("box", (1.2, 3, 0.37), (0.5, 0.4, 0.37))]).floor
    assert floor.is_observed
    assert floor.plane.distance * SUBJECT_HEIGHT_M == pytest.approx(height, abs=0.03)
    assert floor.plane.normal @ camera.axes[:, 2] > np.cos(np.radians(1))


def test_initial_floor_is_found_from_ceiling_camera(camera):
    floor = render_depth_frame(camera.replace_fields(height=2.7, pitch=np.pi / 2)).floor
    assert floor.plane.distance * SUBJECT_HEIGHT_M == pytest.approx(2.7, abs=0.03)


def test_initial_floor_ignores_bed_that_fills_view(camera):
    floor = render_depth_frame(camera.replace_fields(height=2, pitch=0.65), [BED]).floor
    assert floor.plane.distance * SUBJECT_HEIGHT_M == pytest.approx(2, abs=0.03)


def test_initial_floor_is_unobserved_when_only_walls_are_visible(camera):
    assert not render_depth_frame(camera.replace_fields(pitch=-0.2)).floor.is_observed


@pytest.mark.parametrize("seed", range(5))
def test_floor_transform_is_rigid_and_invertible(seed):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=3)
    plane = Plane(normal / np.linalg.norm(normal), rng.uniform(0.2, 2))
    points = rng.normal(size=(3, 20))
    floor_points = Floor(plane).transform_to_floor(points)
    assert np.allclose(floor_points[2], plane.compute_heights(points.T), atol=1e-5)
    assert np.allclose(
        *(np.linalg.norm(np.diff(cloud), axis=0) for cloud in (points, floor_points)), atol=1e-5
    )
    assert np.allclose(Floor(plane).transform_to_camera(floor_points.T), points.T, atol=1e-5)


@pytest.mark.parametrize("shape", [(120, 160), (240, 320), (480, 640), (720, 1280)])
def test_filter_depth_fills_pinholes_and_removes_speckle(shape):
    uniform = np.random.default_rng(0).random(shape)
    image = np.select([uniform < 0.1, uniform > 0.995], [0, 600], 3000).astype(np.uint16)
    depth = filter_image(image)[1] * SUBJECT_HEIGHT_M
    assert depth.size == pytest.approx(160 * 120, rel=0.01)
    assert np.isclose(depth, 3).mean() > 0.999


def test_filter_depth_removes_flying_pixels():
    image = np.full((120, 160), 4000, np.uint16)
    image[:, :80], image[:, 80] = 2000, 3000
    depth = filter_image(image)[1] * SUBJECT_HEIGHT_M
    assert np.allclose(depth[:, 79:82], [2, 0, 4])


@pytest.mark.parametrize("seed", range(10))
def test_extract_blobs_on_one_surface_matches_connected_components(seed):
    depth_camera, depth = filter_image(np.full((120, 160), 3000, np.uint16))
    frame = DepthFrame(depth_camera, Floor(Plane(LEVEL_CAMERA_UP, 1.0)), depth, 0.0)
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=depth.shape), 2) > 0.1
    labels, count = ndimage.label(mask)
    components = [np.flatnonzero(labels == label).tolist() for label in range(1, count + 1)]
    actual = [
        blob.pixels.tolist() for blob in frame.extract_blobs(mask, max_depth_gap=0.15, min_area=0)
    ]
    assert sorted(actual) == sorted(
        component for component in components if len(component) >= MIN_BLOB_PIXEL_COUNT
    )


def test_extract_blobs_splits_at_depth_discontinuity():
    image = np.full((120, 160), 3000, np.uint16)
    image[:, :80] = 2000
    depth_camera, depth = filter_image(image)
    blobs = DepthFrame(depth_camera, Floor(Plane(LEVEL_CAMERA_UP, 1.0)), depth, 0.0).extract_blobs(
        depth > 0, max_depth_gap=0.15
    )
    assert sorted(round(float(blob.depths.mean()) * SUBJECT_HEIGHT_M, 2) for blob in blobs) == [
        2,
        3,
    ]


@pytest.mark.parametrize(("furniture", "support_height_m"), [([], 0), ([BED], 0.5)])
def test_height_map_estimates_support_height_of_lying_body(camera, furniture, support_height_m):
    camera = camera.replace_fields(height=2.2, pitch=0.6)
    body = [
        (solid_type, np.add(center, (0, 0, support_height_m)), half_size)
        for solid_type, center, half_size in camera.make_lying_person(0, 2.4)
    ]
    empty, frame = (
        render_depth_frame(camera, furniture),
        render_depth_frame(camera, furniture + body),
    )
    height_map = HeightMap(empty.create_blob(np.flatnonzero(empty.depth)).points, cell_size=0.07)
    blob = max(
        frame.extract_blobs((frame.depth > 0) & (frame.depth < empty.depth - 0.05), 0.15), key=len
    )
    assert height_map.estimate_support_height(blob) * SUBJECT_HEIGHT_M == pytest.approx(
        support_height_m, abs=0.05
    )
