"""Estimates the location of each person who is down, from their states and the camera's poses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from actrec_ros.alerts.incidents.incident import Location
from actrec_ros.data import Array, State
from actrec_ros.messages import Origin
from actrec_ros.robot.geometry import (
    Transform,
    find_area_name,
    get_camera_box,
    project_box_to_floor,
)
from actrec_ros.settings.robot import RobotSettings, parse_areas

TransformLookup = Callable[[str, str, int], Transform | None]
"""(target frame, source frame, stamp in nanoseconds) to the transform, if it is available."""

_BASE_FRAMES = ("base_footprint", "base_link")
_WINDOW_NS = 8 * 10**9
_MAX_SAMPLE_COUNT = 240
_MEDIAN_SAMPLE_COUNT = 15
_MAX_TRACK_COUNT = 256
_BORDER_FRACTION = 0.01


class _Sample(NamedTuple):
    point: Array
    stamp_ns: int
    camera_xy: tuple[float, float]
    is_truncated: bool


class PersonLocator:
    """A passing robot's last views show only part of a body, so whole views take precedence."""

    def __init__(self, settings: RobotSettings, lookup_transform: TransformLookup) -> None:
        self.settings = settings
        self._lookup_transform = lookup_transform
        self._samples: dict[tuple[str, int], deque[_Sample]] = {}

    def locate_person(self, state: State, origin: Origin) -> Location | None:
        """Call for every state. None if the person is not down, or cannot be located."""
        key = origin.source, state.track.id
        samples = self._samples.pop(key, None) or deque(maxlen=_MAX_SAMPLE_COUNT)
        if not (state.on_floor or state.fall):
            return None
        # The box and position of a hidden track are older than its stamp.
        is_current = state.track.seen
        if is_current and (sample := self._measure(state, origin, self.settings.fixed_frame)):
            samples.append(sample)
        if not samples:
            return self._locate_without_map(state, origin) if is_current else None
        if not state.track.ended:
            self._samples[key] = samples
            if len(self._samples) > _MAX_TRACK_COUNT:
                del self._samples[next(iter(self._samples))]
        return self._combine_samples(samples)

    def _measure(self, state: State, origin: Origin, frame_id: str) -> _Sample | None:
        stamp_ns, position = state.moment.stamp_ns, state.track.position
        if not (origin.frame_id and (position or origin.intrinsics)):
            return None
        camera = self._lookup_transform(frame_id, origin.frame_id, stamp_ns)
        if camera is None:
            return None
        point = camera.transform_point(position) if position else None
        if point is None and origin.intrinsics:
            box = get_camera_box(state, origin)
            point = project_box_to_floor(
                box, origin.intrinsics, camera, self.settings.floor_height_m
            )
        if point is None or not np.isfinite(point).all():
            return None
        return _Sample(point, stamp_ns, camera.translation[:2], _is_truncated(state))

    def _combine_samples(self, samples: deque[_Sample]) -> Location:
        recent = [s for s in samples if 0 <= samples[-1].stamp_ns - s.stamp_ns <= _WINDOW_NS]
        selected = ([s for s in recent if not s.is_truncated] or recent)[-_MEDIAN_SAMPLE_COUNT:]
        x, y, z = np.median([sample.point for sample in selected], axis=0).tolist()
        area = find_area_name(parse_areas(self.settings.areas), x, y)
        last = selected[-1]
        frame_id = self.settings.fixed_frame
        return Location(x, y, z, frame_id, last.stamp_ns, True, area, last.camera_xy)

    def _locate_without_map(self, state: State, origin: Origin) -> Location | None:
        stamp_ns = state.moment.stamp_ns
        if state.track.position:
            return Location(*state.track.position, origin.frame_id, stamp_ns, False)
        for frame_id in _BASE_FRAMES:
            if sample := self._measure(state, origin, frame_id):
                x, y, z = sample.point.tolist()
                return Location(x, y, z, frame_id, stamp_ns, False)
        return None


def _is_truncated(state: State) -> bool:
    (x, y, width, height), (image_width, image_height) = state.track.box, state.moment.size
    margin_px = min(x, y, image_width - x - width, image_height - y - height)
    return margin_px < _BORDER_FRACTION * image_width
