"""Keeps people in the foreground who are part of the background model, having never moved."""

from __future__ import annotations

from dataclasses import dataclass

import cv2

from actrec_ros.data import Array
from actrec_ros.segmentation.detection import Detection
from actrec_ros.segmentation.image_ops import KERNEL_3X3, threshold_image


@dataclass(frozen=True)
class StaticPersonThresholds:
    min_change_log: int = 8
    max_changed_fraction: float = (
        0.25  # Beyond it the person has moved, and subtraction takes over.
    )
    max_overlap_fraction: float = 0.3  # A detection that overlaps more is of the same person.
    max_sighting_count: int = 4


_THRESHOLDS = StaticPersonThresholds()


@dataclass(eq=False)
class _StaticPerson:
    detection: Detection
    reference: Array  # The log intensity within its box, when it was detected.
    sighting_count: int  # Keyframes that found the person, less those that did not.


class StaticPeople:
    """Images are (h, w) uint8 log intensities, aligned with the background model."""

    def __init__(self) -> None:
        self._people: list[_StaticPerson] = []

    def clear_people(self) -> None:
        self._people = []

    def replace_people(self, detections: list[Detection], log_gray: Array) -> None:
        """Apply a keyframe. Someone often found outlasts a few keyframes that miss them."""
        missed, found = self._people, []
        for detection in detections:
            matches = [
                person
                for person in missed
                if detection.compute_overlap(person.detection) > _THRESHOLDS.max_overlap_fraction
            ]
            missed = [person for person in missed if person not in matches]
            count = 1 + max((person.sighting_count for person in matches), default=0)
            reference = log_gray[detection.box.to_slices()].copy()
            found.append(
                _StaticPerson(detection, reference, min(count, _THRESHOLDS.max_sighting_count))
            )
        for person in missed:
            person.sighting_count -= 1
        self._people = found + [person for person in missed if person.sighting_count > 0]

    def add_to_foreground(self, foreground: Array, log_gray: Array) -> Array:
        """Return `foreground` with each person's unchanged pixels. Forget those who have moved."""
        foreground = foreground.copy()
        for person in self._people.copy():
            mask, slices = person.detection.mask, person.detection.box.to_slices()
            assert mask is not None
            difference = cv2.absdiff(log_gray[slices], person.reference)
            changed = threshold_image(difference, _THRESHOLDS.min_change_log) & mask
            if cv2.countNonZero(changed) > _THRESHOLDS.max_changed_fraction * cv2.countNonZero(
                mask
            ):
                self._people.remove(person)
            else:
                foreground[slices] |= mask & ~cv2.morphologyEx(changed, cv2.MORPH_OPEN, KERNEL_3X3)
        return foreground
