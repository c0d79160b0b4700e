"""Renders noise-free images of moving solids in a room, cached for each camera pose."""

from functools import cached_property

import numpy as np

from simulation.common import Array
from simulation.rendering import raycast
from simulation.rendering.camera import Camera
from simulation.rendering.room import Room
from simulation.rendering.shapes import AXES, BOX, PRIMITIVE, SIZE, transform_solids

_MIRROR = np.diag([1.0, 1.0, -1.0])
_CONTACT_SHADOW = (0.3, 0.3, 5.0)
"""Strength, blur and fade of the dimming under a body that is close to a surface."""


def _build_light_frame(direction: Array) -> Array:
    x_axis = np.cross(direction, [0.8, 0.6, 0.01])
    x_axis /= np.linalg.norm(x_axis)
    return np.array([x_axis, np.cross(direction, x_axis), direction])


class Renderer:
    """Renders one room from one camera pose."""

    def __init__(self, room: Room, camera: Camera, size: tuple[int, int]) -> None:
        """Cast the empty room."""
        self.room, self.camera = room, camera
        self._axes = camera.axes
        self._translation = -self._axes @ camera.position
        self._intrinsics = np.array(camera.intrinsics(size)[1:])
        self._lamp = np.concatenate([self._axes @ room.lamp[:3] + self._translation, room.lamp[3:]])
        self.depth = np.full(size[::-1], raycast.FAR, np.float32)
        self.surface_indices = raycast.cast_rays(
            self._transform_to_camera(room.solids), self._intrinsics, self.depth
        )

    def _transform_to_camera(self, solids: Array) -> Array:
        return transform_solids(solids, self._axes, self._translation)

    @cached_property
    def _background(self) -> Array:
        image = np.zeros((*self.depth.shape, 3), np.float32)
        raycast.shade_pixels(
            self._transform_to_camera(self.room.solids),
            self._intrinsics,
            self.depth,
            self.surface_indices,
            self._lamp,
            image,
            1.0,
        )
        return image

    @cached_property
    def _shadow_maps(self) -> list[tuple[Array, Array, tuple[float, float, float]]]:
        """For each shadow: the light's frame, the pixels' points in it, and its parameters."""
        rows, columns = np.indices(self.depth.shape)
        focal, cx, cy = self._intrinsics
        rays = np.dstack([(columns - cx) / focal, (rows - cy) / focal, np.ones(rows.shape)])
        points = (rays * self.depth[..., None]).reshape(-1, 3) @ self._axes + self.camera.position
        shadow_params = ((self.room.shadow_strength, self.room.shadow_blur, 0.15), _CONTACT_SHADOW)
        light_frames = (_build_light_frame(self.room.light_direction), _MIRROR)
        return [
            (light_frame, (points @ light_frame.T).astype(np.float32).reshape(rays.shape), params)
            for light_frame, params in zip(light_frames, shadow_params, strict=True)
        ]

    def cast_rays(self, solids: Array) -> tuple[Array, Array]:
        """Return the float32 depth (H, W) with `solids` in the room, and their int16 indices."""
        depth = self.depth.copy()
        return depth, raycast.cast_rays(self._transform_to_camera(solids), self._intrinsics, depth)

    def render_color(self, solids: Array, depth: Array, solid_indices: Array) -> Array:
        """Return the float32 BGR image (H, W, 3) for a result of `cast_rays`."""
        image = self._background.copy()
        if self.room.floor_reflectance:
            mirrored = self._transform_to_camera(transform_solids(solids, _MIRROR, np.zeros(3)))
            reflection_depth = (self.surface_indices == 0) * np.float32(raycast.FAR)
            reflected = raycast.cast_rays(mirrored, self._intrinsics, reflection_depth)
            raycast.shade_pixels(
                mirrored,
                self._intrinsics,
                reflection_depth,
                reflected,
                self._lamp,
                image,
                self.room.floor_reflectance,
            )
        ends, radii = _approximate_capsules(solids)
        for light_frame, points, params in self._shadow_maps if len(radii) else ():
            capsules = np.column_stack([(ends @ light_frame.T).reshape(-1, 6), radii])
            raycast.cast_shadows(capsules, points, *params, image)
        raycast.shade_pixels(
            self._transform_to_camera(solids),
            self._intrinsics,
            depth,
            solid_indices,
            self._lamp,
            image,
            1.0,
        )
        return image


def _approximate_capsules(solids: Array) -> tuple[Array, Array]:
    """Return the ends (N, 2, 3) and radii (N,) of capsules that approximate the larger solids."""
    is_box, (a, b, length) = solids[:, PRIMITIVE] == BOX, solids[:, SIZE:PRIMITIVE].T
    radii = np.where(is_box, np.minimum(a, b), (a + b) / 2)
    axes = solids[:, AXES + 2 : SIZE : 3] * length[:, None]
    ends = np.stack([solids[:, :AXES] - axes * is_box[:, None], solids[:, :AXES] + axes], axis=1)
    casts_shadow = radii > 0.043
    return ends[casts_shadow], radii[casts_shadow]
