"""A random furnished room, built around the action and the camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simulation.common import Array, Rng, build_yaw_matrix, sample_bernoulli, sample_choice
from simulation.motion.clip import Seat
from simulation.motion.furniture import sample_seat
from simulation.rendering import furnishings, shapes
from simulation.rendering.camera import Camera
from simulation.rendering.shapes import (
    build_box,
    build_material,
    sample_color,
    sample_fabric,
    sample_wood_color,
    transform_solids,
)


@dataclass(frozen=True)
class Room:
    """Solids (P, 25), of which the first is the floor, and their lighting.

    `lamp` is (x, y, z, ambient, power), and `light_direction` is the unit vector along which
    shadows are cast.
    """

    solids: Array
    lamp: Array
    light_direction: Array
    shadow_strength: float
    shadow_blur: float
    floor_reflectance: float

    @property
    def colors(self) -> list[Array]:
        """The colours of the floor, a wall, the first piece of furniture, and any rug."""
        return list(self.solids[[0, 2, 10, -1], shapes.COLOR : shapes.SECOND_COLOR])


def _sample_floor_material(rng: Rng) -> Array:
    pattern = sample_choice(
        rng,
        (shapes.PLANKS, shapes.TILES, shapes.PLAIN, shapes.CHECKS, shapes.BLOTCHES),
        (3, 2, 3, 1, 1),
    )
    color = (
        sample_wood_color(rng) if pattern == shapes.PLANKS else sample_color(rng, (0.2, 0.9), 0.5)
    )
    pattern_size = (
        rng.uniform(0.25, 0.6)
        if pattern in (shapes.TILES, shapes.CHECKS)
        else rng.uniform(0.08, 0.2)
    )
    return build_material(
        color, color * rng.uniform(0.55, 0.9), pattern, pattern_size, rng.uniform(0.03, 0.15)
    )


def _build_shell(rng: Rng, low: Array, high: Array, ceiling: float) -> list[Array]:
    """Return the floor, the ceiling, four walls and their skirting boards."""
    color = sample_color(rng, (0.55, 0.97), 0.5)
    wall = build_material(
        color,
        color * 0.85,
        sample_choice(rng, (shapes.PLAIN, shapes.STRIPES, shapes.BLOTCHES), (8, 1, 1)),
        0.12,
        0.05,
    )
    (x0, y0), (x1, y1) = low - 0.1, high + 0.1
    solids = [
        build_box((x0, y0, -0.1), (x1, y1, 0), _sample_floor_material(rng)),
        build_box(
            (x0, y0, ceiling),
            (x1, y1, ceiling + 0.1),
            build_material((225, 228, 230), noise_amplitude=0.02),
        ),
    ]
    for thickness, top, material in (
        (0.1, ceiling, wall),
        (0.115, 0.08, build_material(sample_wood_color(rng))),
    ):
        spans = (
            ((x0, y0), (x0 + thickness, y1)),
            ((x1 - thickness, y0), (x1, y1)),
            ((x0, y0), (x1, y0 + thickness)),
            ((x0, y1 - thickness), (x1, y1)),
        )
        solids += [build_box((*start, 0), (*end, top), material) for start, end in spans]
    return solids


def place_furniture(solids: list[Array], x: float, y: float, yaw: float) -> Array:
    """Return the solids (P, 25) of a piece of furniture, rotated by `yaw` and moved to (x, y)."""
    return transform_solids(np.array(solids), build_yaw_matrix(yaw), np.array([x, y, 0]))


def _sample_furniture(rng: Rng, furniture_type: str) -> tuple[list[Array], Seat]:
    """Return the solids of a piece of furniture, and its footprint."""
    if furniture_type in ("chair", "sofa", "bed"):
        seat = sample_seat(rng, furniture_type)
        return furnishings.build_seat(rng, seat), seat
    depth, width = rng.uniform(0.35, 0.8), rng.uniform(0.5, 1.4)
    if furniture_type == "table":
        return furnishings.build_table(rng, depth, width), Seat(furniture_type, 0.8, depth, width)
    height = rng.uniform(1.5, 2.1) if furniture_type == "wardrobe" else rng.uniform(0.4, 0.95)
    return furnishings.build_cupboard(rng, depth, width, height), Seat(
        furniture_type, height, depth, width
    )


def _build_support(rng: Rng, seat: Seat, wall: Array) -> list[Array]:
    """Return the solids of a seat, or of a "cupboard" or a "wall" with the material of `wall`."""
    if seat.seat_type == "cupboard":
        return furnishings.build_cupboard(rng, seat.depth, seat.width, seat.height)
    if seat.seat_type == "wall":
        low, high = (-seat.depth, -seat.width / 2, 0), (0, seat.width / 2, seat.height)
        return [build_box(low, high, wall[shapes.COLOR :])]
    return furnishings.build_seat(rng, seat)


def _sample_wall_pose(rng: Rng, low: Array, high: Array, depth: float) -> tuple[float, Array]:
    """Return a heading into the room, and a position at `depth` from a wall."""
    side, position = int(rng.integers(4)), np.append(rng.uniform(low, high), 0)
    position[side % 2] = low[side % 2] + depth if side < 2 else high[side % 2] - depth
    return side * np.pi / 2, position


def build_room(
    rng: Rng, camera: Camera, path: Array, seats: Sequence[Seat], *, occluded: bool = False
) -> Room:
    """Furnish a room that leaves the path (N, 3) free, and in view unless `occluded`."""
    yaw = seats[0].yaw if seats else rng.uniform(0, 2 * np.pi)
    rotation, zero = build_yaw_matrix(yaw), np.zeros(3)
    seats = [seat.transform_rigid(-yaw, zero) for seat in seats]
    path, camera_position = path @ rotation, camera.position @ rotation
    corners = [
        build_yaw_matrix(seat.yaw) @ (-seat.depth, side * seat.width / 2, 0) + (seat.x, seat.y, 0)
        for seat in seats
        for side in (1, -1)
    ]
    occupied_xy = np.vstack([path + 0.3, path - 0.3, camera_position, *corners])[:, :2]
    low, high = (
        occupied_xy.min(0) - 0.15 - 1.8 * rng.random(2) ** 1.5,
        occupied_xy.max(0) + 0.15 + 1.8 * rng.random(2) ** 1.5,
    )
    ceiling = max(rng.uniform(2.5, 3.1), camera.height + 0.1)
    groups = [np.array(_build_shell(rng, low, high, ceiling))]
    groups += [
        place_furniture(_build_support(rng, seat, groups[0][2]), seat.x, seat.y, seat.yaw)
        for seat in seats
    ]

    sight_lines = (
        camera_position
        + (path[:: max(len(path) // 60, 1), None] - camera_position)
        * np.linspace(0, 1, 14)[:, None]
    )
    occupied_points = np.vstack([path, camera_position, *corners])
    for attempt in range(rng.integers(6, 18)):
        is_occluder = occluded and attempt < 3
        furniture_types = ("chair", "table", "chest", "sofa", "bed", "wardrobe")
        solids, footprint = _sample_furniture(
            rng, sample_choice(rng, furniture_types[:4] if is_occluder else furniture_types)
        )
        heading, position = _sample_wall_pose(rng, low, high, footprint.depth)
        if is_occluder:
            position = (
                camera_position
                + (path.mean(0) - camera_position) * rng.uniform(0.45, 0.8)
                + rng.normal(0, 0.4, 3)
            ) * [1, 1, 0]
        elif footprint.seat_type in ("chair", "table") and sample_bernoulli(rng, 0.5):
            heading, position = rng.uniform(0, 2 * np.pi), np.append(rng.uniform(low, high), 0)
        footprint = footprint.transform_rigid(heading, position)
        occludes_path = (
            footprint.contains_points(sight_lines, 0.15)
            & (sight_lines[..., 2] < footprint.height + 0.4)
        ).any()
        if not footprint.contains_points(occupied_points, 0.3).any() and (
            is_occluder or not occludes_path
        ):
            groups.append(place_furniture(solids, footprint.x, footprint.y, footprint.yaw))
            occluded = occluded and not is_occluder
    for _ in range(rng.integers(3, 9)):
        heading, position = _sample_wall_pose(rng, low, high, 0)
        groups.append(
            place_furniture(furnishings.build_wall_item(rng), position[0], position[1], heading)
        )
    if sample_bernoulli(rng, 0.4):
        center, half_size = path.mean(0)[:2] + rng.normal(0, 0.6, 2), rng.uniform(0.5, 1.3, 2)
        groups.append(
            build_box(
                (*(center - half_size), 0),
                (*(center + half_size), 0.008),
                sample_fabric(rng, pattern_probability=0.8, pattern_size=0.15),
            )[None]
        )

    lamp = rotation @ [
        *rng.uniform(low + 0.3, high - 0.3),
        sample_choice(rng, (ceiling - 0.3, rng.uniform(1.2, 2)), (2, 1)),
    ]
    direction = rotation @ path.mean(0) * [1, 1, 0] + [0, 0, 0.6] - lamp
    return Room(
        transform_solids(np.vstack(groups), rotation, zero),
        np.array([*lamp, rng.uniform(0.4, 0.75), rng.uniform(0.3, 0.9)]),
        direction / np.linalg.norm(direction),
        shadow_strength=0.55 * rng.beta(1.4, 2),
        shadow_blur=rng.uniform(0.02, 0.16),
        floor_reflectance=rng.uniform(0.05, 0.22) if sample_bernoulli(rng, 0.2) else 0.0,
    )
