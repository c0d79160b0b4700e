"""Accumulates measurements of a camera's view while someone walks about in it."""

from __future__ import annotations

import math
from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox, Frame, FrameInfo, Monitoring, PersonCrop, Sensor
from actrec_ros.placement.orientation import measure_end_widths
from actrec_ros.segmentation.image_ops import convert_to_gray, downscale_image
from actrec_ros.segmentation.rotation import rotate_image
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides


@dataclass(frozen=True)
class SurveyConfig:
    walk_window_s: float = 1.5
    min_walk_distance: float = 0.15  # Of both opposite edges within the window, in body lengths.
    snapshot_interval_s: float = 0.5
    max_snapshot_count: int = 24
    snapshot_side_px: int = 640
    grid_size: tuple[int, int] = (64, 48)  # Of the floor and change maps.
    min_change_gray_level: int = 10
    person_margin: float = 0.25  # Excluded from the change map with a person: their shadow.


CONFIG = SurveyConfig()


class PersonSample(NamedTuple):
    """One person in one frame."""

    track_id: int
    box: BoundingBox
    is_walking: bool
    end_widths: tuple[float, float]  # See `measure_end_widths`.


class Survey:
    """Call `add_frame` for each frame. All results refer to the image after `rotation_deg`."""

    frame_info: FrameInfo  # Of the last frame.
    _format: tuple[tuple[int, int], Sensor]
    _floor_sum: Array
    _floor_count: int
    _snapshot_time: float

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._segmenter = Segmenter(apply_overrides(settings, {"segmentation.whole_frame": False}))
        self._start_measurements()

    @property
    def frame_count(self) -> int:
        return self.status_counts.total()

    @property
    def duration_s(self) -> float:
        return self.frame_info.time - self._start_time if self.frame_count else 0.0

    @property
    def rate_hz(self) -> float:
        return (self.frame_count - 1) / self.duration_s if self.duration_s else 0.0

    def add_frame(self, frame: Frame) -> None:
        scene = self._segmenter.process(frame)
        info = scene.moment
        if self.frame_count and (info.size, info.sensor) != self._format:
            self._start_measurements()
        if not self.frame_count:
            self._start_time, self._format = info.time, (info.size, info.sensor)
        self.frame_info = info
        self.status_counts[info.monitoring] += 1
        people = [person for person in scene.people if person.track.seen]
        for person in people:
            self._add_person(person, info.time)
        if (floor_mask := self._segmenter.floor_mask) is not None:
            self._floor_sum += cv2.resize(floor_mask, CONFIG.grid_size) > 0
            self._floor_count += 1
        if info.time - self._snapshot_time >= CONFIG.snapshot_interval_s:
            self._snapshot_time = info.time
            image = rotate_image(frame.image, self.settings.segmentation.rotation_deg)
            self._add_snapshot(downscale_image(image, CONFIG.snapshot_side_px))
            if info.sensor is Sensor.COLOR:
                walkers = [p.track.box for p in people if p.track.id in self._walker_ids]
                self._add_changes(image, walkers)

    def list_walker_samples(self) -> list[PersonSample]:
        """Return every sample of the tracks that walked at some time, unlike a screen or a door."""
        return [sample for sample in self._samples if sample.track_id in self._walker_ids]

    def compute_background(self) -> Array:
        """Return the median image, from which people who move are absent."""
        return np.sort(self._snapshots, axis=0)[len(self._snapshots) // 2]

    def compute_floor_mask(self) -> Array | None:
        """Return a coarse bool mask, or None if the segmenter never reported a floor."""
        return self._floor_sum > self._floor_count / 2 if self._floor_count else None

    def compute_change_rates(self) -> Array:
        """Return the fraction of intervals in which each cell changed with nobody walking in it."""
        return self._change_sum / max(self._change_count, 1)

    def _start_measurements(self) -> None:
        self.status_counts: Counter[Monitoring] = Counter()
        self._samples: list[PersonSample] = []
        self._recent_boxes: dict[int, deque[tuple[float, BoundingBox]]] = {}
        self._walker_ids: set[int] = set()
        self._snapshots: list[Array] = []
        self._snapshot_time, self._snapshot_count, self._snapshot_stride = -math.inf, 0, 1
        self._floor_sum, self._change_sum = np.zeros((2, *CONFIG.grid_size[::-1]))
        self._floor_count = self._change_count = 0
        self._previous: tuple[Array, list[BoundingBox]] | None = None

    def _add_person(self, person: PersonCrop, time: float) -> None:
        track, box = person.track, person.track.box
        recent = self._recent_boxes.setdefault(track.id, deque())
        recent.append((time, box))
        while time - recent[0][0] > CONFIG.walk_window_s:
            recent.popleft()
        is_walking = _is_translation(recent[0][1], box)
        self._samples.append(
            PersonSample(track.id, box, is_walking, measure_end_widths(person.mask))
        )
        if is_walking:
            self._walker_ids.add(track.id)

    def _add_snapshot(self, image: Array) -> None:
        """Keep a bounded number, evenly spaced over the whole survey."""
        if self._snapshot_count % self._snapshot_stride == 0:
            self._snapshots.append(image.copy())
        self._snapshot_count += 1
        if len(self._snapshots) > CONFIG.max_snapshot_count:
            self._snapshots, self._snapshot_stride = self._snapshots[::2], 2 * self._snapshot_stride

    def _add_changes(self, image: Array, boxes: list[BoundingBox]) -> None:
        small = cv2.resize(image, CONFIG.grid_size, interpolation=cv2.INTER_AREA)
        gray = convert_to_gray(small).astype(np.int16)
        if self._previous:
            previous_gray, previous_boxes = self._previous
            difference = gray - previous_gray
            # Subtracting the median removes a change of exposure.
            changed = np.abs(difference - np.median(difference)) >= CONFIG.min_change_gray_level
            scale = np.tile(np.divide(CONFIG.grid_size, self.frame_info.size), 2)
            for box in boxes + previous_boxes:
                cells = BoundingBox(*map(round, scale * box))
                changed[cells.to_slices(math.ceil(CONFIG.person_margin * max(cells[2:])))] = False
            self._change_sum += changed
            self._change_count += 1
        self._previous = gray, boxes


def _is_translation(earlier: BoundingBox, later: BoundingBox) -> bool:
    """Bending and waving move one edge of a box; walking moves opposite edges the same way."""
    min_distance_px = CONFIG.min_walk_distance * max(later.width, later.height)
    for axis in (0, 1):
        start_shift = later[axis] - earlier[axis]
        end_shift = start_shift + later[axis + 2] - earlier[axis + 2]
        if start_shift * end_shift > 0 and min(abs(start_shift), abs(end_shift)) >= min_distance_px:
            return True
    return False
