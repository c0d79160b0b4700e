import numpy as np
import pytest

from simulation.rendering import shapes

raycast = pytest.importorskip("simulation.rendering.raycast", exc_type=ImportError)

INTRINSICS = np.array([40.0, 23.5, 17.5])
GRAY = shapes.build_material((128, 128, 128))


def render_depth(*solids):
    depth = np.full((36, 48), raycast.FAR, np.float32)
    return depth, raycast.cast_rays(np.array(solids), INTRINSICS, depth)


@pytest.mark.parametrize("seed", range(4))
def test_cast_rays_on_capsule_matches_ray_marching(seed):
    start, end = np.random.default_rng(seed).uniform((-0.6, -0.5, 1.5), (0.6, 0.5, 2.5), (2, 3))
    depth, solid_indices = render_depth(shapes.build_cone(start, end, (0.25, 0.25), GRAY))

    rows, columns = np.indices(depth.shape)
    rays = np.dstack(
        [
            (columns - INTRINSICS[1]) / INTRINSICS[0],
            (rows - INTRINSICS[2]) / INTRINSICS[0],
            0 * rows + 1,
        ]
    )
    steps = np.arange(1, 3, 0.005)
    points, axis = rays[:, :, None] * steps[:, None] - start, end - start
    along = np.clip(points @ axis / (axis @ axis), 0, 1)
    inside = np.linalg.norm(points - along[..., None] * axis, axis=-1) < 0.25
    hit = inside.any(axis=-1)
    assert hit.sum() > 30
    assert (hit != (solid_indices == 0)).sum() <= 1
    np.testing.assert_allclose(depth[hit], steps[inside.argmax(axis=-1)][hit], atol=0.006)


def test_cast_rays_keeps_nearest_box_in_front_of_camera():
    near = shapes.build_box((-0.2, -0.2, 1), (0.2, 0.2, 1.5), GRAY)
    far = shapes.build_box((-9, -9, 3), (9, 9, 4), GRAY)
    behind = shapes.build_box((-9, -9, -2), (9, 9, -1), GRAY)
    depth, solid_indices = render_depth(near, far, behind)
    assert (solid_indices == 0).sum() == 16 * 16
    np.testing.assert_allclose(depth, np.where(solid_indices == 0, 1, 3), atol=1e-5)
