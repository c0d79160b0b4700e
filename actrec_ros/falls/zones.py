"""Overlap of a track with the floor, rest and named zones."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox
from actrec_ros.settings.zones import Polygon, parse_named_zones, parse_polygons

_RASTER_SIDE_PX = 200
_MIN_ENTER_FRACTION = 0.5
_MIN_STAY_FRACTION = 0.3  # Hysteresis, so that a person at a zone's edge does not alternate.


def compute_zone_fraction(zones: str, box: BoundingBox, image_size: tuple[int, int]) -> float:
    """Return the fraction of the lower half of `box`, where a body is supported, inside `zones`."""
    return _compute_fraction(_rasterize_zones(zones), box, image_size) if zones else 0.0


def find_named_zone(
    zones: str, box: BoundingBox, image_size: tuple[int, int], previous: str = ""
) -> str:
    """Return the name of the smallest of the named `zones` that `box` is in, or "" if none.

    `previous` is this function's last result for the same track.
    """
    for name, raster in _rasterize_named_zones(zones):
        min_fraction = _MIN_STAY_FRACTION if name == previous else _MIN_ENTER_FRACTION
        if _compute_fraction(raster, box, image_size) >= min_fraction:
            return name
    return ""


def _compute_fraction(raster: Array, box: BoundingBox, image_size: tuple[int, int]) -> float:
    scale_x, scale_y = _RASTER_SIDE_PX / image_size[0], _RASTER_SIDE_PX / image_size[1]
    region = raster[
        int((box.y + box.height / 2) * scale_y) : int((box.y + box.height) * scale_y) + 1,
        int(box.x * scale_x) : int((box.x + box.width) * scale_x) + 1,
    ]
    return float(region.mean()) if region.size else 0.0


@lru_cache(maxsize=4)
def _rasterize_zones(zones: str) -> Array:
    return _rasterize_polygons(parse_polygons(zones))


@lru_cache(maxsize=4)
def _rasterize_named_zones(zones: str) -> list[tuple[str, Array]]:
    """Return (name, raster) for each name, by ascending area."""
    polygons: dict[str, list[Polygon]] = {}
    for name, polygon in parse_named_zones(zones):
        polygons.setdefault(name, []).append(polygon)
    rasters = [(name, _rasterize_polygons(members)) for name, members in polygons.items()]
    return sorted(rasters, key=lambda item: int(item[1].sum()))


def _rasterize_polygons(polygons: list[Polygon]) -> Array:
    raster = np.zeros((_RASTER_SIDE_PX, _RASTER_SIDE_PX), np.uint8)
    for vertices in polygons:
        cv2.fillPoly(raster, [np.rint(np.array(vertices) * _RASTER_SIDE_PX).astype(np.int32)], (1,))
    return raster
