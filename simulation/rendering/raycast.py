"""Ray casting, shading and soft shadows, compiled by Numba.

Everything here is in the camera's frame: x right, y down, z ahead. `intrinsics` is (f, cx, cy).
"""

import math

import numpy as np
from numba import njit

from simulation.common import Array
from simulation.rendering import shapes
from simulation.rendering.shapes import (
    AXES,
    BOX,
    COLOR,
    NOISE_AMPLITUDE,
    PATTERN,
    PATTERN_SIZE,
    PRIMITIVE,
    SECOND_COLOR,
    SIZE,
)

Point = tuple[float, float, float]
NEAR, FAR = 0.05, 1e3
_NOISE_LATTICE = np.random.default_rng(0).random((16, 16, 16))
_compile_cached = njit(cache=True, fastmath=True, error_model="numpy")
_compile_inline = njit(inline="always", fastmath=True, error_model="numpy")


@_compile_inline
def _invert_axes(solid: Array) -> Array:
    inverse = np.empty((3, 3))
    for axis in range(3):
        x, y, z = solid[AXES + axis], solid[AXES + 3 + axis], solid[AXES + 6 + axis]
        squared_norm = x * x + y * y + z * z
        inverse[axis, 0], inverse[axis, 1], inverse[axis, 2] = (
            x / squared_norm,
            y / squared_norm,
            z / squared_norm,
        )
    return inverse


@_compile_inline
def _transform_vector(matrix: Array, x: float, y: float, z: float) -> Point:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@_compile_inline
def _intersect_sphere(origin: Point, direction: Point, center: float, radius: float) -> float:
    z = origin[2] - center
    a = direction[0] * direction[0] + direction[1] * direction[1] + direction[2] * direction[2]
    b = origin[0] * direction[0] + origin[1] * direction[1] + z * direction[2]
    discriminant = b * b - a * (
        origin[0] * origin[0] + origin[1] * origin[1] + z * z - radius * radius
    )
    return (-b - math.sqrt(discriminant)) / a if discriminant > 0 else FAR


@_compile_inline
def _intersect_cone(
    origin: Point, direction: Point, start_radius: float, end_radius: float, length: float
) -> float:
    min_distance = min(
        _intersect_sphere(origin, direction, 0.0, start_radius),
        _intersect_sphere(origin, direction, length, end_radius),
    )
    slope = (end_radius - start_radius) / length
    radius = start_radius + slope * origin[2]
    a = direction[0] * direction[0] + direction[1] * direction[1] - (slope * direction[2]) ** 2
    b = origin[0] * direction[0] + origin[1] * direction[1] - radius * slope * direction[2]
    discriminant = b * b - a * (origin[0] * origin[0] + origin[1] * origin[1] - radius * radius)
    if discriminant > 0 and abs(a) > 1e-12:
        distance = (-b - math.sqrt(discriminant)) / a
        if 0 <= origin[2] + distance * direction[2] <= length:
            min_distance = min(min_distance, distance)
    return min_distance


@_compile_inline
def _intersect_slab(origin: float, direction: float, half_size: float) -> tuple[float, float]:
    inverse_direction = 1 / (direction if abs(direction) > 1e-9 else 1e-9)
    return -origin * inverse_direction - half_size * abs(
        inverse_direction
    ), -origin * inverse_direction + half_size * abs(inverse_direction)


@_compile_inline
def _intersect_box(origin: Point, direction: Point, x: float, y: float, z: float) -> float:
    a, b, c = (
        _intersect_slab(origin[0], direction[0], x),
        _intersect_slab(origin[1], direction[1], y),
        _intersect_slab(origin[2], direction[2], z),
    )
    entry = max(a[0], b[0], c[0])
    return entry if entry < min(a[1], b[1], c[1]) else FAR


@_compile_cached
def _compute_pixel_bounds(
    solid: Array, intrinsics: Array, width: int, height: int
) -> tuple[int, int, int, int]:
    """Return the columns and rows that a solid can cover."""
    left, right, top, bottom, clipped_count = 1e9, -1e9, 1e9, -1e9, 0
    axes = solid[AXES:SIZE].reshape(3, 3)
    a, b, c = solid[SIZE], solid[SIZE + 1], solid[SIZE + 2]
    for corner in range(8):
        i, j, k = (corner & 1) * 2 - 1, (corner & 2) - 1, (corner & 4) // 2 - 1
        if solid[PRIMITIVE] == BOX:
            x, y, z = _transform_vector(axes, i * a, j * b, k * c)
        else:
            x, y, z = _transform_vector(
                axes, i * max(a, b), j * max(a, b), max(c + b, a) if k > 0 else min(-a, c - b)
            )
        x, y, z = x + solid[0], y + solid[1], z + solid[2]
        if z < NEAR:
            clipped_count += 1
            continue
        u, v = intrinsics[0] * x / z + intrinsics[1], intrinsics[0] * y / z + intrinsics[2]
        left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    if clipped_count:
        return (0, 0, 0, 0) if clipped_count == 8 else (0, width, 0, height)
    return (
        max(int(left), 0),
        min(int(right) + 1, width),
        max(int(top), 0),
        min(int(bottom) + 1, height),
    )


@_compile_cached
def cast_rays(solids: Array, intrinsics: Array, depth: Array) -> Array:
    """Render solids (P, 25) into `depth` (H, W); return int16 solid indices, -1 for no hit."""
    height, width = depth.shape
    solid_indices = np.full((height, width), -1, np.int16)
    for index in range(len(solids)):
        solid = solids[index]
        inverse = _invert_axes(solid)
        ray_origin = _transform_vector(inverse, -solid[0], -solid[1], -solid[2])
        a, b, c, is_box = solid[SIZE], solid[SIZE + 1], solid[SIZE + 2], solid[PRIMITIVE] == BOX
        left, right, top, bottom = _compute_pixel_bounds(solid, intrinsics, width, height)
        for row in range(top, bottom):
            for column in range(left, right):
                ray = _transform_vector(
                    inverse,
                    (column - intrinsics[1]) / intrinsics[0],
                    (row - intrinsics[2]) / intrinsics[0],
                    1.0,
                )
                z = (
                    _intersect_box(ray_origin, ray, a, b, c)
                    if is_box
                    else _intersect_cone(ray_origin, ray, a, b, c)
                )
                if NEAR < z < depth[row, column]:
                    depth[row, column], solid_indices[row, column] = z, index
    return solid_indices


@_compile_inline
def _compute_value_noise(x: float, y: float, z: float) -> float:
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    total = 0.0
    for corner in range(8):
        a, b, c = corner & 1, corner >> 1 & 1, corner >> 2
        weight = (1 - abs(x - i - a)) * (1 - abs(y - j - b)) * (1 - abs(z - k - c))
        total += weight * _NOISE_LATTICE[(i + a) & 15, (j + b) & 15, (k + c) & 15]
    return total


@_compile_inline
def _evaluate_pattern(pattern: float, pattern_size: float, point: Point) -> float:
    """Return the blend weight of the material's second colour at a point of the solid."""
    x, y, z = (
        point[0] / pattern_size + 0.13,
        point[1] / pattern_size + 0.13,
        point[2] / pattern_size + 0.13,
    )
    if pattern == shapes.HOOPS:
        return float(math.floor(z) & 1)
    if pattern == shapes.STRIPES:
        return 0.5 + 0.5 * math.sin(3 * (x + y))
    if pattern == shapes.CHECKS:
        return ((math.floor(x) & 1) + (math.floor(y) & 1) + (math.floor(z) & 1)) / 3
    if pattern == shapes.BLOTCHES or pattern == shapes.GLOW:
        return min(max(6 * _compute_value_noise(x, y, z) - 2.8, 0.0), 1.0)
    if pattern == shapes.PLANKS:
        return float(
            _NOISE_LATTICE[math.floor(x) & 15, math.floor(y / 8 + 0.37 * math.floor(x)) & 15, 0]
        )
    if pattern == shapes.TILES:
        return 1.0 if min(x - math.floor(x), y - math.floor(y)) < 0.07 else 0.0
    if pattern == shapes.SPLIT:
        return 1.0 if point[2] > pattern_size else 0.0
    if pattern == shapes.HAIR:
        return 1.0 if point[2] - 0.9 * point[0] > pattern_size else 0.0
    return 0.0


@_compile_inline
def _compute_normal(is_box: bool, a: float, b: float, c: float, point: Point) -> Point:
    if not is_box:
        return point[0], point[1], point[2] - min(max(point[2], 0.0), c)
    x, y, z = abs(point[0]) - a, abs(point[1]) - b, abs(point[2]) - c
    if x > y and x > z:
        return point[0], 0.0, 0.0
    return (0.0, point[1], 0.0) if y > z else (0.0, 0.0, point[2])


@_compile_cached
def shade_pixels(
    solids: Array,
    intrinsics: Array,
    depth: Array,
    solid_indices: Array,
    lamp: Array,
    image: Array,
    opacity: float,
) -> None:
    """Shade the pixels that `cast_rays` assigned to solids. `lamp` is (x, y, z, ambient, power)."""
    inverses = np.empty((len(solids), 3, 3))
    for index in range(len(solids)):
        inverses[index] = _invert_axes(solids[index])
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            i = solid_indices[row, column]
            if i < 0:
                continue
            z = depth[row, column]
            x, y = (
                (column - intrinsics[1]) / intrinsics[0] * z,
                (row - intrinsics[2]) / intrinsics[0] * z,
            )
            matrix = inverses[i]
            point = _transform_vector(matrix, x - solids[i, 0], y - solids[i, 1], z - solids[i, 2])
            normal = _compute_normal(
                solids[i, PRIMITIVE] == BOX,
                solids[i, SIZE],
                solids[i, SIZE + 1],
                solids[i, SIZE + 2],
                point,
            )
            nx, ny, nz = _transform_vector(matrix.T, normal[0], normal[1], normal[2])
            lx, ly, lz = lamp[0] - x, lamp[1] - y, lamp[2] - z
            squared_norm = lx * lx + ly * ly + lz * lz
            cosine = (nx * lx + ny * ly + nz * lz) / math.sqrt(
                squared_norm * (nx * nx + ny * ny + nz * nz) + 1e-12
            )
            light = lamp[3] * (1 + 0.25 * cosine) + lamp[4] * max(cosine, 0.0) / (
                1 + squared_norm / 12
            )
            noise_frequency = 3.0 if solids[i, PRIMITIVE] == BOX else 16.0
            light *= 1 + 2 * solids[i, NOISE_AMPLITUDE] * (
                _compute_value_noise(
                    point[0] * noise_frequency + i,
                    point[1] * noise_frequency,
                    point[2] * noise_frequency * 0.6,
                )
                - 0.5
            )
            if solids[i, PATTERN] == shapes.GLOW:
                light = 1.2
            fraction = _evaluate_pattern(solids[i, PATTERN], solids[i, PATTERN_SIZE], point)
            for channel in range(3):
                color = (
                    solids[i, COLOR + channel] * (1 - fraction)
                    + solids[i, SECOND_COLOR + channel] * fraction
                )
                image[row, column, channel] += opacity * (
                    color * light - image[row, column, channel]
                )


@_compile_cached
def cast_shadows(
    capsules: Array, points: Array, strength: float, blur: float, fade: float, image: Array
) -> None:
    """Multiply `image` by the soft shadows of `capsules` (N, 7): two ends and a radius each.

    The capsules and `points` (H, W, 3) are in the light's frame, where z runs along the light. A
    shadow blurs by `blur`, and fades by `fade`, for each metre behind its capsule.
    """
    margin = capsules[:, 6].max() + 0.05 + 2 * blur
    left, right = capsules[:, 0:4:3].min() - margin, capsules[:, 0:4:3].max() + margin
    top, bottom = capsules[:, 1:5:3].min() - margin, capsules[:, 1:5:3].max() + margin
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            if not (left < x < right and top < y < bottom):
                continue
            occlusion = 0.0
            for i in range(len(capsules)):
                dx, dy = capsules[i, 3] - capsules[i, 0], capsules[i, 4] - capsules[i, 1]
                px, py = x - capsules[i, 0], y - capsules[i, 1]
                along = min(max((px * dx + py * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
                occluder_distance = z - capsules[i, 2] - along * (capsules[i, 5] - capsules[i, 2])
                penumbra = 0.04 + blur * min(occluder_distance, 2.0)
                squared_norm = (px - along * dx) ** 2 + (py - along * dy) ** 2
                if occluder_distance > 0 and squared_norm < (capsules[i, 6] + penumbra) ** 2:
                    inside = min(
                        (capsules[i, 6] + penumbra - math.sqrt(squared_norm)) / (2 * penumbra), 1.0
                    )
                    occlusion = max(occlusion, inside / (1 + fade * occluder_distance))
            for channel in range(3):
                image[row, column, channel] *= 1 - strength * occlusion
