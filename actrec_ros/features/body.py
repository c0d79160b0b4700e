"""Shape and motion features of a body: the input of the posture and fall network."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from actrec_ros.data import Array, FeatureMatrix, FrameInfo, PersonCrop, Sensor
from actrec_ros.features.resampling import crop_and_resize

RATE_HZ = 10.0
SHAPE_SIDE = 16
MOTION_CELLS = 4
_FLOW_SIDE = 48

# Column layout. Image lengths are in units of the square root of the frame's area.
POSITION = slice(0, 7)  # Left, top, right, bottom, centroid x and y, square root of the area.
SECOND_MOMENTS = slice(7, 10)  # xx, xy, yy, relative to the longer side of the box.
FRAMING = slice(10, 16)
"""Proximity to the left, top, right and bottom border; log aspect ratio; `Track.seen`."""
FLOW = slice(16, 26)
"""Mean x and y; peak upward, downward and magnitude; curl; divergence; moving area; its center."""
EXTENT = slice(26, 34)  # With depth: `Extent` in body heights, a validity flag, the distance.
MOTION = slice(34, 34 + 3 * MOTION_CELLS**2)  # Per grid cell: changed fraction, flow x and y.
SHAPE = slice(MOTION.stop, MOTION.stop + SHAPE_SIDE**2)  # The size-normalized silhouette.
FEATURE_COUNT = SHAPE.stop


@dataclass(frozen=True)
class _BodyConfig:
    max_camera_shift_ratio: float = 0.5  # Of the frame.
    camera_shift_decay_px: float = 0.1  # Per step once the camera is still: too slow to be motion.
    flow_window_ratio: float = 1.3  # To the longer side of the box.
    min_change_gray_levels: int = 12
    min_changed_pixel_count: int = 6
    cell_weight_offset: float = 0.05  # Damps the mean flow of cells with little change.
    border_margin_ratio: float = 0.03


_CONFIG = _BodyConfig()
_Y, _X = (np.mgrid[:_FLOW_SIDE, :_FLOW_SIDE].astype(np.float32) + 0.5) / _FLOW_SIDE - 0.5
_KERNEL_5X5 = np.ones((5, 5), np.uint8)


class BodyDescriptorExtractor:
    """Computes one (1, FEATURE_COUNT) float32 row per step."""

    def __init__(self, subject_height_m: float = 1.7) -> None:
        self._height_m = subject_height_m
        self._previous: tuple[PersonCrop, float] | None = None
        self._camera_offset: tuple[float, float] | None = None
        self._camera_shift = np.zeros(2)
        self._descriptors = np.zeros((1, FEATURE_COUNT), np.float32)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(6)
        self._flow.setGradientDescentIterations(8)

    def compute_descriptors(self, person: PersonCrop, frame_info: FrameInfo) -> FeatureMatrix:
        if self._previous and self._previous[1] == frame_info.time:
            return self._descriptors
        person = self._remove_camera_motion(person, frame_info)
        row, track = np.zeros(FEATURE_COUNT, np.float32), person.track
        _fill_shape(row, person, frame_info)
        if track.extent:
            row[EXTENT][:7] = *(np.array(track.extent) / self._height_m), 1
        if track.position:
            row[EXTENT][7] = math.hypot(*track.position) / self._height_m
        if self._previous and track.seen:
            previous, previous_time = self._previous
            self._fill_motion(row, (previous, person), frame_info, frame_info.time - previous_time)
        self._previous = (person, frame_info.time) if track.seen else None
        self._descriptors = row[None]
        return self._descriptors

    def _remove_camera_motion(self, person: PersonCrop, frame_info: FrameInfo) -> PersonCrop:
        """Move `person` to where a still camera would have shown them."""
        previous, self._camera_offset = self._camera_offset, frame_info.camera_offset
        if previous and self._camera_offset:
            limit = np.multiply(frame_info.size, _CONFIG.max_camera_shift_ratio)
            shift = self._camera_shift + previous - self._camera_offset
            self._camera_shift = shift.clip(-limit, limit)
        elif not self._camera_shift.any():
            return person
        else:
            self._camera_shift -= self._camera_shift.clip(-1, 1) * _CONFIG.camera_shift_decay_px
        (dx, dy), box = np.rint(self._camera_shift).astype(int).tolist(), person.track.box
        x, y, width, height = person.patch_box
        track = replace(person.track, box=box._replace(x=box.x + dx, y=box.y + dy))
        return replace(person, track=track, patch_box=(x + dx, y + dy, width, height))

    def _fill_motion(
        self, row: Array, crops: tuple[PersonCrop, ...], frame_info: FrameInfo, elapsed_s: float
    ) -> None:
        left, top, width, height = crops[1].track.box.compute_union(crops[0].track.box)
        side = _CONFIG.flow_window_ratio * max(width, height, 1)
        window, size = (left + width / 2, top + height / 2, side, side), (_FLOW_SIDE, _FLOW_SIDE)
        first, second = (crop_and_resize(crop, crop.mask, window, size) for crop in crops)
        region = cv2.dilate(first | second, _KERNEL_5X5)
        if frame_info.sensor is not Sensor.DEPTH:
            first, second = (
                crop_and_resize(crop, crop.patch, window, size, cv2.BORDER_REPLICATE)
                for crop in crops
            )
        changed = (cv2.absdiff(first, second) > _CONFIG.min_change_gray_levels) & region
        pixels = np.flatnonzero(changed)
        if len(pixels) < _CONFIG.min_changed_pixel_count:
            return
        unit_px = math.sqrt(frame_info.size[0] * frame_info.size[1])
        flow = self._flow.calc(second, first, None) * np.float32(-1 / _FLOW_SIDE / elapsed_s)
        flow_x, flow_y = flow.reshape(-1, 2)[pixels].T
        x, y = _X.ravel()[pixels], _Y.ravel()[pixels]
        mean_x, mean_y, mean_flow_x, mean_flow_y = (
            float(values.sum()) / len(pixels) for values in (x, y, flow_x, flow_y)
        )
        x, y = x - mean_x, y - mean_y
        inertia = float(x @ x + y @ y) + 1e-3
        sorted_flow_y, speeds = np.sort(flow_y), np.sort(np.hypot(flow_x, flow_y))
        trim, scale = len(pixels) // 8, side / unit_px
        row[FLOW] = (
            mean_flow_x * scale,
            mean_flow_y * scale,
            sorted_flow_y[trim] * scale,
            sorted_flow_y[-1 - trim] * scale,
            speeds[-1 - trim] * scale,
            (x @ flow_y - y @ flow_x) / inertia,
            (x @ flow_x + y @ flow_y) / inertia,
            math.sqrt(len(pixels)) / _FLOW_SIDE * scale,
            (window[0] + mean_x * side - frame_info.size[0] / 2) / unit_px,
            (window[1] + mean_y * side - frame_info.size[1] / 2) / unit_px,
        )
        weight = changed.astype(np.float32)
        channels = cv2.merge([weight, flow[..., 0] * weight, flow[..., 1] * weight])
        cells = cv2.resize(channels, (MOTION_CELLS, MOTION_CELLS), interpolation=cv2.INTER_AREA)
        cells[..., 1:] = np.tanh(cells[..., 1:] / (cells[..., :1] + _CONFIG.cell_weight_offset))
        row[MOTION] = cells.ravel()


def _fill_shape(row: Array, person: PersonCrop, frame_info: FrameInfo) -> None:
    frame_width, frame_height = frame_info.size
    x, y, width, height = person.track.box
    side, unit_px = max(width, height, 1), math.sqrt(frame_width * frame_height)
    window, size = (x + width / 2, y + height / 2, side, side), 3 * SHAPE_SIDE
    silhouette = crop_and_resize(person, person.mask, window, (size, size))
    moments = cv2.moments(silhouette)
    mass = max(moments["m00"], 1)
    left, top = x - frame_width / 2, y - frame_height / 2
    position = (
        left,
        top,
        left + width,
        top + height,
        left + width / 2 + ((moments["m10"] / mass + 0.5) / size - 0.5) * side,
        top + height / 2 + ((moments["m01"] / mass + 0.5) / size - 0.5) * side,
        math.sqrt(mass / 255) / size * side,
    )
    row[POSITION] = [value / unit_px for value in position]
    row[SECOND_MOMENTS] = [moments[name] / mass / size**2 for name in ("mu20", "mu11", "mu02")]
    margins = x, y, frame_width - x - width, frame_height - y - height
    proximity = [max(1 - margin / (_CONFIG.border_margin_ratio * unit_px), 0) for margin in margins]
    row[FRAMING] = *proximity, math.log(frame_width / frame_height), person.track.seen
    coarse = cv2.resize(silhouette, (SHAPE_SIDE, SHAPE_SIDE), interpolation=cv2.INTER_AREA)
    row[SHAPE] = coarse.ravel() * np.float32(1 / 255)


class BodyFeatures:
    """The features of the built-in models. They have no fitted parameters."""

    name = "body"

    def create_extractor(self) -> BodyDescriptorExtractor:
        return BodyDescriptorExtractor()

    def transform(self, descriptors: FeatureMatrix) -> FeatureMatrix:
        return descriptors

    def to_arrays(self) -> dict[str, Array]:
        return {}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> BodyFeatures:
        return cls()
