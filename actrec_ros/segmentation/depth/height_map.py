"""A top-down grid of the maximum height over each floor cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.depth.blobs import Blob

_SIDE_CELL_COUNT = 256
_EMPTY = -1.0


@dataclass(frozen=True)
class _SupportConfig:
    tolerance_bh: float = 0.03
    min_mapped_fraction: float = 0.2
    max_horizontal_span_bh: float = 0.35  # The vertical span of a lying body.
    unmapped_height_bh: tuple[float, float] = (0.12, 0.55)


_CONFIG = _SupportConfig()


class HeightMap:
    def __init__(self, points: Array, cell_size: float) -> None:
        """`points` is (3, n) in the floor frame; it and `cell_size` are in body heights."""
        self._cell_size = cell_size
        self.heights = np.full((_SIDE_CELL_COUNT, _SIDE_CELL_COUNT), _EMPTY, np.float32)
        ascending = points.take(np.argsort(points[2]), axis=1)
        self.heights.put(self.compute_cell_indices(ascending), ascending[2])

    def compute_cell_indices(self, points: Array) -> Array:
        """(n,) flat indices into `heights`. Points outside the grid wrap around."""
        x, y = np.floor(points[:2] / self._cell_size).astype(np.int32) + _SIDE_CELL_COUNT // 2
        return (y % _SIDE_CELL_COUNT) * _SIDE_CELL_COUNT + x % _SIDE_CELL_COUNT

    def estimate_support_height(self, blob: Blob) -> float:
        """The height of the surface under `blob`, in body heights."""
        points = blob.points[:, :: 1 + len(blob) // 100]
        below = self.heights.take(self.compute_cell_indices(points))
        below = np.sort(below[(below > _EMPTY) & (below < points[2] + _CONFIG.tolerance_bh)])
        if len(below) >= _CONFIG.min_mapped_fraction * points.shape[1]:
            return max(0.0, float(below[len(below) // 2]))
        # The surface is unmapped, but a horizontal body above the floor must have a support.
        span, (low, high) = blob.max_height - blob.min_height, _CONFIG.unmapped_height_bh
        is_horizontal = span < min(_CONFIG.max_horizontal_span_bh, blob.footprint[0])
        return blob.min_height if is_horizontal and low < blob.min_height < high else 0.0
