"""Histogram descriptors of a point's space-time neighborhood.

A cell is 4 × 4 pixels by 2 steps. All but the history have 2 × 3 × 3 cells in time, y and x.

| Name | Bins of a cell | Size |
|---|---|---|
| HOG | the gradient to the right, left, down and up | 72 |
| HOF | the flow in those directions, and no flow | 90 |
| depth flow | motion toward and away from the camera, on the scale of HOF | 36 |
| change | silhouette increase and decrease; relief increase and decrease | 72 |
| history | motion in all six directions, over four cells in time and one of 12 × 12 pixels | 24 |
"""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.features.stip.harris import compute_gradients
from actrec_ros.features.stip.normalization import BODY_PX, NormalizedCrop

CELL_PX = 4
_HISTORY_STEP_COUNT = 8
_CELL_KERNEL = np.full(CELL_PX // 2, 2 / CELL_PX, np.float32)
_CELL_OFFSETS = np.array([-1, 0, 1]) * (CELL_PX // 2)  # From a point, at half resolution.
_MIN_FLOW_PX, _MAX_DEPTH_FLOW_PX = 0.1, 4.0
_CHANGE_GAIN = 20  # Flow has full weight where the image changes by the reciprocal.
_GRAY_LEVEL_GAIN = 170  # Farneback flow expects the range of 8-bit images.
_FARNEBACK = (0.5, 3, 9, 3, 5, 1.1, 0)
"""Pyramid scale and levels, window, iterations, polynomial size and sigma, flags."""
_GRADIENT, _FLOW, _DEPTH_FLOW, _CHANGE = slice(0, 4), slice(4, 9), slice(9, 11), slice(11, 15)
_DIRECTION_BINS = [4, 5, 6, 7, 9, 10]


class HistogramBuffer:
    """Buffers the cell histograms of recent steps, so that a descriptor is only a lookup."""

    def __init__(self) -> None:
        self._cells: deque[Array] = deque(maxlen=_HISTORY_STEP_COUNT - 1)  # Each sums two steps.
        self._previous: tuple[NormalizedCrop, Array] | None = None

    def append_crop(self, crop: NormalizedCrop) -> NormalizedCrop:
        """Returns `crop` with `relative_depth` dilated by 1 px, as points often lie on edges."""
        crop = crop._replace(relative_depth=cv2.dilate(crop.relative_depth, None))
        bins = _compute_bins(crop, self._previous[0] if self._previous else crop)
        count, height, width = bins.shape
        half_size = width // 2, count * height // 2
        half = cv2.resize(bins.reshape(-1, width), half_size, interpolation=cv2.INTER_AREA)
        half = cv2.transpose(half.reshape(count, -1)).reshape(height // 2, width // 2, count)
        summed = half + (self._previous[1] if self._previous else half)
        self._previous = crop, half
        cells = cv2.sepFilter2D(summed, -1, _CELL_KERNEL, _CELL_KERNEL)
        self._cells.extend([cells] * (1 if self._cells else _HISTORY_STEP_COUNT))
        return crop

    def compute_descriptors(self, y: Array, x: Array) -> list[Array]:
        """The five (n, size) descriptors of the table, for (n,) integer crop coordinates."""
        height, width, count = self._cells[-1].shape
        rows = np.minimum(np.maximum((y[:, None] + 1) // 2 + _CELL_OFFSETS, 0), height - 1)
        columns = np.minimum(np.maximum((x[:, None] + 1) // 2 + _CELL_OFFSETS, 0), width - 1)
        indices = (rows[:, :, None] * width + columns[:, None, :]).reshape(-1, 9)
        steps = list(self._cells)[::2]
        cells = np.stack([step.reshape(-1, count).take(indices, axis=0) for step in steps], axis=1)
        hog, hof, depth_flow, change = (
            cells[:, -2:, :, bins].reshape(len(y), -1)
            for bins in (_GRADIENT, _FLOW, _DEPTH_FLOW, _CHANGE)
        )
        history = (np.ones(9, np.float32) @ cells)[..., _DIRECTION_BINS].reshape(len(y), -1)
        pairs = (hog, hog), (hof, hof), (depth_flow, hof), (change, change), (history, history)
        # L1-sqrt normalization gives unit length and limits the weight of one dominant bin.
        return [np.sqrt(bins / (norm.sum(axis=1, keepdims=True) + 1e-6)) for bins, norm in pairs]


def _compute_bins(crop: NormalizedCrop, previous: NormalizedCrop) -> Array:
    """(15, h, w): each pixel's contribution to each bin."""
    change = crop.image - previous.image
    # Flow in unchanged regions is only interpolated from elsewhere, so it is masked out.
    weight = np.minimum(cv2.blur(np.abs(change), (3, 3)) * _CHANGE_GAIN, 1)
    images = crop.image * _GRAY_LEVEL_GAIN, previous.image * _GRAY_LEVEL_GAIN
    backward_flow = cv2.calcOpticalFlowFarneback(*images, None, *_FARNEBACK)
    flow_x, flow_y = -backward_flow[..., 0] * weight, -backward_flow[..., 1] * weight
    rows, columns = np.indices(change.shape, np.float32, sparse=True)
    maps = columns - flow_x, rows - flow_y
    warped = cv2.remap(previous.relative_depth, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    flow_z = (crop.relative_depth - warped) * BODY_PX
    flow_z = np.clip(flow_z, -_MAX_DEPTH_FLOW_PX, _MAX_DEPTH_FLOW_PX) * (weight * crop.mask)
    no_flow = _MIN_FLOW_PX - cv2.magnitude(flow_x, flow_y)
    dx, dy = compute_gradients(crop.image)
    mask_change = (crop.mask - previous.mask) / 2
    relief_change = change - mask_change
    flow = [flow_x, -flow_x, flow_y, -flow_y, no_flow, flow_z, -flow_z]
    changes = [mask_change, -mask_change, relief_change, -relief_change]
    bins = np.array([dx, -dx, dy, -dy, *flow, *changes])
    _, positive = cv2.threshold(bins.reshape(len(bins), -1), 0, 0, cv2.THRESH_TOZERO)
    return positive.reshape(bins.shape)
