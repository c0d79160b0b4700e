"""A `PersonDetector` that is given another node's vision_msgs/Detection2DArray messages."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

from actrec_ros.data import BoundingBox, DetectorStatus, Frame
from actrec_ros.messages import to_nanoseconds
from actrec_ros.segmentation.detection import Detection
from actrec_ros.segmentation.detector.base import Keyframe
from actrec_ros.segmentation.rotation import rotate_box

PERSON_CLASS_IDS = ("person", "0")
SILENCE_TIMEOUT_S = 3.0
MAX_PENDING_COUNT = 64
_MAX_DELAY_NS = 2 * 10**9
_STAMP_TOLERANCE_NS = 50 * 10**6
"""Matches the detections of a frame that this node dropped to a neighbouring frame."""
_MAX_FRAME_COUNT = 256
_MAX_DETECTION_COUNT = 32


class TopicDetector:
    """Call `add_frame` with each unrotated frame, before the segmenter processes it.

    Attributes:
        status: SILENT once no message has matched a frame for `SILENCE_TIMEOUT_S`.
        unmatched_count: Messages received since the last one that matched a frame.
    """

    def __init__(self, rotation_deg: int = 0) -> None:
        self.status = DetectorStatus.OK
        self.unmatched_count = 0
        self._rotation_deg = rotation_deg
        self._pending = deque[Any](maxlen=MAX_PENDING_COUNT)
        self._stamps_ns = deque[int](maxlen=_MAX_FRAME_COUNT)
        self._size = 0, 0
        self._matched_at: float | None = None

    def add_frame(self, frame: Frame, messages: Iterable[Any] = ()) -> None:
        """`messages` are those received since the previous frame, in any order."""
        height, width = frame.image.shape[:2]
        if (width, height) != self._size:
            self._size = width, height
            self._stamps_ns.clear()
        self._stamps_ns.append(frame.stamp_ns)
        while not 0 <= frame.stamp_ns - self._stamps_ns[0] <= _MAX_DELAY_NS:
            self._stamps_ns.popleft()
        for message in messages:
            self._pending.append(message)
            self.unmatched_count += 1

    def request_keyframe(self, frame: Frame, time: float) -> bool:
        """The other node selects its own frames."""
        return True

    def collect_keyframes(self, time: float) -> list[Keyframe]:
        """Return the newest result. One that precedes its frame's arrival stays pending."""
        matches = {}
        for _ in range(len(self._pending)):
            message = self._pending.popleft()
            stamp_ns = to_nanoseconds(message.header.stamp)
            if stamp_ns > self._stamps_ns[-1]:
                self._pending.append(message)
                continue
            nearest_ns = self._find_nearest_stamp(stamp_ns)
            if abs(nearest_ns - stamp_ns) <= _STAMP_TOLERANCE_NS:
                matches[nearest_ns] = message
        if matches or self._matched_at is None:
            self._matched_at = time
        is_silent = time - self._matched_at > SILENCE_TIMEOUT_S
        self.status = DetectorStatus.SILENT if is_silent else DetectorStatus.OK
        if not matches:
            return []
        self.unmatched_count = 0
        return [Keyframe(max(matches), self._decode_people(matches[max(matches)]))]

    def _find_nearest_stamp(self, stamp_ns: int) -> int:
        return min(self._stamps_ns, key=lambda each: abs(each - stamp_ns))

    def _decode_people(self, message: Any) -> list[Detection]:
        people = []
        for detection in message.detections:
            scores = [
                min(result.hypothesis.score, 1.0)
                for result in detection.results
                if result.hypothesis.class_id.lower() in PERSON_CLASS_IDS
                and result.hypothesis.score > 0
            ]
            if scores and (box := _decode_box(detection.bbox, self._size)):
                box = rotate_box(box, self._size, self._rotation_deg)
                people.append(Detection(box, score=max(scores)))
        return sorted(people, key=lambda person: -person.score)[:_MAX_DETECTION_COUNT]


def _decode_box(bbox: Any, size: tuple[int, int]) -> BoundingBox | None:
    """Clip a vision_msgs/BoundingBox2D to an image of `size`; None if nothing remains."""
    center = bbox.center.position
    spans = []
    for middle, length, limit in (center.x, bbox.size_x, size[0]), (center.y, bbox.size_y, size[1]):
        if not math.isfinite(middle + length):
            return None
        start, end = (round(min(max(middle + side * length, 0), limit)) for side in (-0.5, 0.5))
        spans.append((start, end - start))
    (x, width), (y, height) = spans
    return BoundingBox(x, y, width, height) if min(width, height) > 1 else None
