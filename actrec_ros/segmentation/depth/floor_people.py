"""Finds people who lie or sit on the floor in one depth frame, with a small convolutional network.

`python -m simulation.build_floor_model` fits the weights.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from actrec_ros import models
from actrec_ros.data import POSTURES, VIEWS, Appearance, Array
from actrec_ros.segmentation.depth.blobs import Blob, DepthFrame
from actrec_ros.segmentation.depth.height_map import HeightMap
from actrec_ros.segmentation.depth.track_model import (
    MAX_DEPTH_GAP_BH,
    DepthTrack,
    compute_horizontal_distance,
)

WEIGHTS_PATH = Path(models.__file__).with_name("floor_people.npz")
LAYERS = ((2, 1), (2, 1), (1, 1), (1, 2), (1, 4), (1, 8), (1, 1))
"""The stride and dilation of each 3×3 convolution. Those with stride 1 are residual."""
OUTPUT_STRIDE = 4


@dataclass(frozen=True)
class _InputScales:
    low_height_bh: float = 0.15
    max_height_bh: float = 1.0
    convexity_bh: float = 0.025
    slope: float = 3.0
    column_size_bh: float = 0.06
    pixel_size_bh: float = 0.015


@dataclass(frozen=True)
class FloorPersonThresholds:
    min_pixel_probability: float = 0.5
    min_mean_probability: float = 0.74
    height_bh: tuple[float, float] = (0.03, 0.62)
    max_part_distance_bh: float = 0.55  # From the largest part's centroid.
    min_area_bh2: float = 0.03
    min_pixel_count: int = 60
    scan_interval_s: float = 0.19
    scan_count: int = 15
    min_detection_count: int = 5
    max_track_distance_bh: float = 0.25
    max_height_change_bh: float = 0.12
    min_sitting_height_bh: float = 0.36


_SCALES, _THRESHOLDS = _InputScales(), FloorPersonThresholds()


class FloorPersonScanner:
    """Searches the first seconds of a stationary view, whose background may contain a person."""

    def __init__(self, start_time: float) -> None:
        self._scanned_at, self._scan_count = start_time, 0
        self._detections: list[Blob] = []

    def scan_frame(self, frame: DepthFrame) -> list[Blob]:
        """Return the people in `frame` who have been found at that position often enough."""
        limits = _THRESHOLDS
        is_due = frame.time >= self._scanned_at + limits.scan_interval_s
        if not is_due or self._scan_count >= limits.scan_count:
            return []
        self._scanned_at, self._scan_count = frame.time, self._scan_count + 1
        people = find_floor_people(frame)
        self._detections += people
        return [body for body in people if self._count_nearby(body) == limits.min_detection_count]

    def _count_nearby(self, body: Blob) -> int:
        distances = (compute_horizontal_distance(body, other) for other in self._detections)
        return sum(distance < _THRESHOLDS.max_part_distance_bh for distance in distances)


def update_appearance(track: DepthTrack, people: Sequence[Blob], is_camera_moving: bool) -> None:
    """Give `track` an `Appearance` while it has the shape in which it was found on the floor.

    `people` are from `find_floor_people` while the camera moves, else from `FloorPersonScanner`.
    The activity network, which relies on motion, often rejects such a track or calls it bending.
    """
    limits, model, height = _THRESHOLDS, track.model, track.model.blob.max_height
    distances = (compute_horizontal_distance(model.blob, person) for person in people)
    if min(distances, default=math.inf) < limits.max_track_distance_bh:
        model.floor_detection_count += 1 if is_camera_moving else limits.min_detection_count
        model.floor_detection_height = height
    elif abs(height - model.floor_detection_height) > limits.max_height_change_bh:
        model.floor_detection_count = 0
    track.appearance = None
    if model.floor_detection_count >= limits.min_detection_count:
        posture = "sitting" if height > limits.min_sitting_height_bh else "lying"
        postures = tuple(float(name == posture) for name in POSTURES)
        # No floor probability: as evidence, it would report a fall that nobody observed.
        track.appearance = Appearance(
            model.time, True, math.nan, postures, (1 / len(VIEWS),) * len(VIEWS)
        )
        track.is_person = True


def find_floor_people(frame: DepthFrame) -> list[Blob]:
    """Return one blob for each person on the floor; none if the floor is not observed."""
    if not frame.floor.is_observed:
        return []
    limits, inputs = _THRESHOLDS, compute_inputs(frame)
    probabilities = compute_probabilities(inputs, _load_weights())
    heights, (low, high) = inputs[..., 1] * _SCALES.max_height_bh, limits.height_bh
    mask = (probabilities > limits.min_pixel_probability) & (heights > low) & (heights < high)
    return [
        body
        for body in Blob.merge_nearby(
            frame.extract_blobs(mask, MAX_DEPTH_GAP_BH), limits.max_part_distance_bh
        )
        if body.area > limits.min_area_bh2
        and len(body) >= limits.min_pixel_count
        and probabilities.take(body.pixels).mean() > limits.min_mean_probability
    ]


def compute_inputs(frame: DepthFrame) -> Array:
    """Return the network's (h, w, 8) float32 input: in [-1, 1], and 0 where depth is missing."""
    scales, depth = _SCALES, frame.depth
    valid = (depth > 0).astype(np.float32)
    points = frame.create_blob(np.arange(depth.size)).points
    heights = points[2].reshape(depth.shape)
    is_mapped = (depth > 0) & (heights < scales.max_height_bh)
    height_map = HeightMap(points.compress(is_mapped.ravel(), axis=1), scales.column_size_bh)
    column_heights = height_map.heights.take(height_map.compute_cell_indices(points))
    pixel_sizes = np.maximum(depth, 0.1) * np.float32(frame.camera.pixel_angular_size)

    def smooth_image(image: Array, size: int) -> Array:
        weights = np.maximum(cv2.blur(valid, (size, size)), 1e-3)
        return cv2.blur(image * valid, (size, size)) / weights

    def compute_slope(image: Array, dx: int, dy: int) -> Array:
        return cv2.Sobel(smooth_image(image, 3), -1, dx, dy, ksize=1, scale=1 / 2) / pixel_sizes

    channels = [
        valid,
        heights / scales.max_height_bh,
        heights / scales.low_height_bh,
        column_heights.reshape(depth.shape) / scales.max_height_bh,
        np.log(pixel_sizes / scales.pixel_size_bh) / 2,
        (smooth_image(depth, 7) - depth) / (2 * scales.convexity_bh),
        compute_slope(depth, 1, 0) / scales.slope,
        compute_slope(heights, 0, 1) / 2,
    ]
    return np.clip(cv2.merge([channel * valid for channel in channels]), -1, 1)


def compute_probabilities(inputs: Array, weights: dict[str, Array]) -> Array:
    """Return the (h, w) float32 probability that each pixel shows a person on the floor."""
    features = inputs
    for index, (stride, dilation) in enumerate(LAYERS):
        outputs = _convolve_features(features, weights[f"kernel_{index}"], stride, dilation)
        outputs = np.maximum(outputs + weights[f"bias_{index}"], 0)
        features = outputs + features if stride == 1 else outputs
    logits = features @ weights["output_kernel"] + weights["output_bias"]
    logits = cv2.warpAffine(
        logits,
        np.eye(2, 3) * OUTPUT_STRIDE,
        inputs.shape[1::-1],
        borderMode=cv2.BORDER_REPLICATE,
    )
    return (1 + np.tanh(logits / 2)) / 2


def _convolve_features(features: Array, kernel: Array, stride: int, dilation: int) -> Array:
    """Apply a (3, 3, inputs, outputs) kernel to (h, w, inputs) features, with zero padding."""
    padded = np.pad(features, ((dilation, dilation), (dilation, dilation), (0, 0)))
    side = 2 * dilation + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side, 1))[..., 0]
    windows = windows[::stride, ::stride, :, ::dilation, ::dilation]
    return np.tensordot(windows.transpose(0, 1, 3, 4, 2), kernel, 3)


@cache
def _load_weights() -> dict[str, Array]:
    with np.load(WEIGHTS_PATH) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}
