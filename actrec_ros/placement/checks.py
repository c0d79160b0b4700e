"""Turns a survey into findings, each with what to change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox, Monitoring, Sensor
from actrec_ros.placement.orientation import find_foot_end, select_angles_by_floor
from actrec_ros.placement.survey import PersonSample, Survey
from actrec_ros.segmentation.detector.builtin import BuiltinDetector
from actrec_ros.segmentation.image_ops import convert_to_gray

OK, NOTE, FAULT = "ok", "note", "fault"


@dataclass(frozen=True)
class PlacementThresholds:
    brightness_percentile: float = 90.0  # Low enough that one lamp or clock does not count.
    min_gray_level: float = 40.0
    good_gray_level: float = 70.0
    max_unmonitored_fraction: float = 0.25
    good_rate_hz: float = 9.0
    min_walk_s: float = 1.0
    good_walk_s: float = 10.0
    min_person_fraction: float = 0.2  # Of the image's shorter side.
    min_person_px: int = 40
    border_fraction: float = 0.02
    max_cut_off_fraction: float = 0.6
    good_cut_off_fraction: float = 0.3
    min_floor_fraction: float = 0.05
    min_aspect_ratio: float = 1.3  # Of a box that counts as tall, or as wide.
    min_sideways_fraction: float = 0.7  # Of the boxes that are tall or wide.
    min_gait_s: float = 1.5  # Of walking wholly in view, to tell head from feet.
    min_change_rate: float = 0.4
    min_restless_fraction: float = 0.003  # Of the image, for one region.
    max_restless_fraction: float = 0.1


THRESHOLDS = PlacementThresholds()
_STATUS_REMEDIES = {
    Monitoring.CAMERA_MOVING: ("mounting", "the camera moves", "fix it to a wall"),
    Monitoring.FROZEN: ("stream", "the image is frozen", "restart the camera"),
    Monitoring.WRONG_DEPTH_SCALE: ("depth", "the distances are implausible", "set depth.unit_m"),
}


class Finding(NamedTuple):
    level: str
    topic: str
    text: str
    regions: tuple[BoundingBox, ...] = ()
    """In pixels of the upright frame."""


def check_placement(survey: Survey) -> list[Finding]:
    findings = [_check_light(survey), _check_rate(survey), *_check_statuses(survey)]
    samples = survey.list_walker_samples()
    findings.append(walk := _check_walk(survey, samples))
    has_walk = walk.level != FAULT
    rotation = _check_rotation(survey, samples if has_walk else [])
    findings += [rotation] if rotation else []
    if has_walk and rotation and rotation.level != FAULT:
        findings += [_check_size(survey, samples), *_check_borders(survey, samples)]
        findings.append(_check_floor(survey, samples))
    if survey.frame_info.sensor is Sensor.COLOR:
        findings.append(_check_restless_regions(survey))
    return findings


def find_cut_off(survey: Survey, samples: list[PersonSample], axis: int = 1) -> tuple[Array, Array]:
    """Return which samples touch the image's bottom and top; with `axis` 0, its right and left."""
    starts, lengths = np.reshape([sample.box for sample in samples], (-1, 4)).T[axis::2]
    side_px = survey.frame_info.size[axis]
    border_px = THRESHOLDS.border_fraction * side_px
    return starts + lengths >= side_px - border_px, starts <= border_px


def locate_feet(samples: list[PersonSample]) -> Array:
    """Return (n, 2) int32 pixels."""
    points = [(box.x + box.width // 2, box.y + box.height) for _, box, *_ in samples]
    return np.array(points, np.int32).reshape(-1, 2)


def _get_status_fraction(survey: Survey, status: Monitoring) -> float:
    return survey.status_counts[status] / survey.frame_count


def _check_light(survey: Survey) -> Finding:
    is_depth = survey.frame_info.sensor is Sensor.DEPTH
    remedy = "add light, use the camera's night mode or a depth camera, or uncover the lens"
    if is_depth:
        remedy = "uncover the lens, and keep sunlight out of the view"
    blind_fraction = _get_status_fraction(survey, Monitoring.CANNOT_SEE)
    if blind_fraction > THRESHOLDS.max_unmonitored_fraction:
        text = f"the camera cannot see in {blind_fraction:.0%} of the frames: {remedy}"
        return Finding(FAULT, "light", text)
    if is_depth:
        return Finding(OK, "light", "a depth camera needs none")
    gray = convert_to_gray(survey.compute_background())
    level = np.percentile(gray, THRESHOLDS.brightness_percentile)
    text = f"the bright parts of the room reach {level:.0f} of 255"
    if level < THRESHOLDS.good_gray_level:
        severity = FAULT if level < THRESHOLDS.min_gray_level else NOTE
        return Finding(severity, "light", f"dim; {text}: {remedy}")
    return Finding(OK, "light", f"{text}; check again at night")


def _check_rate(survey: Survey) -> Finding:
    text = f"{survey.rate_hz:.1f} frames a second"
    if survey.rate_hz >= THRESHOLDS.good_rate_hz:
        return Finding(OK, "frame rate", text)
    level = FAULT if survey.settings.camera.is_rate_too_low(survey.rate_hz) else NOTE
    remedy = "set the camera to 10 or more, at a lower resolution if need be"
    return Finding(level, "frame rate", f"only {text}: {remedy}")


def _check_statuses(survey: Survey) -> Iterator[Finding]:
    for status, (topic, cause, remedy) in _STATUS_REMEDIES.items():
        fraction = _get_status_fraction(survey, status)
        if fraction > THRESHOLDS.max_unmonitored_fraction:
            yield Finding(FAULT, topic, f"{cause} in {fraction:.0%} of the frames: {remedy}")


def _check_walk(survey: Survey, samples: list[PersonSample]) -> Finding:
    walk_s = sum(sample.is_walking for sample in samples) / survey.rate_hz if samples else 0.0
    remedy = "walk about the whole room during the check"
    if walk_s < THRESHOLDS.min_walk_s:
        text = (
            "nobody was seen walking, so rotation, size, feet and floor are not checked: "
            f"{remedy}. If someone did, they are too small or too dark in the image"
        )
        return Finding(FAULT, "walk", text)
    text = f"people were seen walking for {walk_s:.0f} s"
    if walk_s < THRESHOLDS.good_walk_s:
        return Finding(NOTE, "walk", f"{text}, which is little evidence: {remedy}")
    return Finding(OK, "walk", text)


def _check_rotation(survey: Survey, samples: list[PersonSample]) -> Finding | None:
    """Return None if there is no evidence. Depth is judged by its segmenter, from the floor."""
    is_depth = survey.frame_info.sensor is Sensor.DEPTH
    angles = _estimate_rotation(survey, samples) if samples and not is_depth else None
    reported_fraction = _get_status_fraction(survey, Monitoring.WRONG_ROTATION)
    if reported_fraction > THRESHOLDS.max_unmonitored_fraction and angles in (None, [0], [0, 180]):
        angles = [90, 180, 270]
    if angles == [0] or (angles is None and samples):
        return Finding(OK, "rotation", "people walk upright")
    if angles is None:
        return None
    if 0 in angles:
        text = "people are not sideways; see in the annotated image that it is not upside down"
        return Finding(NOTE, "rotation", text)
    causes = sorted({"upside down" if angle == 180 else "on its side" for angle in angles})
    current_deg = survey.settings.segmentation.rotation_deg
    values = " or ".join(str((current_deg + angle) % 360) for angle in angles)
    remedy = f"turn the camera, or set segmentation.rotation_deg to {values}; then check again"
    return Finding(FAULT, "rotation", f"the image is {' or '.join(causes)}: {remedy}")


def _estimate_rotation(survey: Survey, samples: list[PersonSample]) -> list[int]:
    """Return the one or two clockwise angles that may make the walking people upright."""
    walking = [sample for sample in samples if sample.is_walking]
    boxes = np.array([sample.box for sample in walking])
    is_wide = boxes[:, 2] > THRESHOLDS.min_aspect_ratio * boxes[:, 3]
    is_tall = boxes[:, 3] > THRESHOLDS.min_aspect_ratio * boxes[:, 2]
    is_sideways = is_wide.sum() > THRESHOLDS.min_sideways_fraction * (is_wide | is_tall).sum()
    is_cut_off = np.logical_or(*find_cut_off(survey, walking, axis=0 if is_sideways else 1))
    is_usable = (is_wide if is_sideways else is_tall) & ~is_cut_off
    foot_end = None
    if is_usable.sum() >= THRESHOLDS.min_gait_s * survey.rate_hz:
        foot_end = find_foot_end(np.array([sample.end_widths for sample in walking])[is_usable])
    angles = [270, 90] if is_sideways else [180, 0]  # With the feet at the start, or at the end.
    if foot_end is not None:
        return [angles[foot_end]]
    if survey.compute_floor_mask() is None:
        return sorted(angles)
    detector = BuiltinDetector(survey.settings.detector)
    return select_angles_by_floor(survey.compute_background(), sorted(angles), detector)


def _check_size(survey: Survey, samples: list[PersonSample]) -> Finding:
    # The upper quartile, because people also sit, and furniture hides parts of them.
    height_px = np.percentile([sample.box.height for sample in samples], 75)
    fraction = height_px / survey.frame_info.size[1]
    text = f"people are {height_px:.0f} pixels tall, {fraction:.0%} of the image's height"
    if height_px < THRESHOLDS.min_person_fraction * min(survey.frame_info.size):
        remedy = "move the camera closer, or use a narrower lens"
        return Finding(FAULT, "size", f"too small; {text}: {remedy}")
    if height_px < THRESHOLDS.min_person_px:
        return Finding(FAULT, "size", f"too small; {text}: use a stream of higher resolution")
    return Finding(OK, "size", text)


def _check_borders(survey: Survey, samples: list[PersonSample]) -> Iterator[Finding]:
    cut_off = find_cut_off(survey, samples)
    for topic, direction, flags in zip(("feet", "heads"), ("down", "up"), cut_off, strict=True):
        fraction = flags.mean()
        text = f"cut off by the image's edge {fraction:.0%} of the time"
        if fraction > THRESHOLDS.good_cut_off_fraction:
            # A fall ends on the floor, so it stays in view where only heads are cut off.
            is_fault = topic == "feet" and fraction > THRESHOLDS.max_cut_off_fraction
            level = FAULT if is_fault else NOTE
            remedy = f"tilt the camera {direction}, move it back, or use a wider lens"
            yield Finding(level, topic, f"{text}: {remedy}")
        else:
            yield Finding(OK, topic, text)


def _check_floor(survey: Survey, samples: list[PersonSample]) -> Finding:
    remedy = "mount the camera higher, tilt it down, or clear its view of the floor"
    width, height = survey.frame_info.size
    feet = locate_feet([sample for sample in samples if sample.is_walking])
    walked_fraction = cv2.contourArea(cv2.convexHull(feet)) / (width * height)
    floor_mask = survey.compute_floor_mask()
    if floor_mask is not None or survey.frame_info.sensor is Sensor.DEPTH:
        fraction, level = 0.0 if floor_mask is None else floor_mask.mean(), FAULT
        text = f"it fills {fraction:.0%} of the image"
    else:
        # A short walk gives the same result as a hidden floor, so this is never a fault.
        fraction, level = walked_fraction, NOTE
        text = f"feet covered {fraction:.0%} of the image"
        remedy = f"if that was the whole room, {remedy}"
    if fraction < THRESHOLDS.min_floor_fraction:
        return Finding(level, "floor", f"little is visible; {text}: {remedy}")
    return Finding(OK, "floor", text)


def _check_restless_regions(survey: Survey) -> Finding:
    mask = (survey.compute_change_rates() >= THRESHOLDS.min_change_rate).astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    statistics = cv2.connectedComponentsWithStats(mask)[2][1:]
    statistics = statistics[statistics[:, 4] >= THRESHOLDS.min_restless_fraction * mask.size]
    if not len(statistics):
        return Finding(OK, "restless regions", "none")
    scale = np.tile(np.divide(survey.frame_info.size, mask.shape[::-1]), 2)
    regions = tuple(BoundingBox(*map(round, scale * row[:4])) for row in statistics)
    fraction = statistics[:, 4].sum() / mask.size
    text = (
        f"{fraction:.1%} of the image keeps changing, like a screen, a window or a curtain, and "
        "may pass for a person: turn the camera away from it, or draw a rest zone over it"
    )
    level = FAULT if fraction > THRESHOLDS.max_restless_fraction else NOTE
    return Finding(level, "restless regions", text, regions)
