"""The interface between the segmentation stage and any person detector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from actrec_ros.data import Array, DetectorStatus, Frame
from actrec_ros.segmentation.detection import Detection


@dataclass(frozen=True)
class Keyframe:
    """All the people found in the frame with `stamp_ns`, in pixels of that frame."""

    stamp_ns: int
    detections: Sequence[Detection]
    floor_mask: Array | None = None
    """Coarse (h, w) uint8 mask over the whole frame."""
    min_person_score: float = 0.0
    """A weaker detection may be an object, and only updates a person who was found before."""


class PersonDetector(Protocol):
    """`time` is the current frame's `FrameInfo.time`, in seconds."""

    @property
    def status(self) -> DetectorStatus: ...

    def request_keyframe(self, frame: Frame, time: float) -> bool:
        """Ask for `frame` to be analyzed, without blocking. False if the detector is busy."""

    def collect_keyframes(self, time: float) -> list[Keyframe]:
        """Return each new result once. Called for every frame.

        Results need not have been requested. The caller drops those that are out of order, or
        whose stamp matches no frame of the last two seconds.
        """
