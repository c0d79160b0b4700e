"""Every track's raw features over a recording, and the track that a label refers to."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array, BoundingBox, FeatureMatrix, Frame, FrameInfo, PersonCrop
from actrec_ros.features.base import Features
from actrec_ros.features.resampling import FixedRateSampler, crop_and_resize
from actrec_ros.segmentation.image_ops import compute_morphological_gradient
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings

_THUMBNAIL_SIZE_PX = (96, 96)
_THUMBNAIL_STRIDE = 3


@dataclass(frozen=True)
class _TrackConfig:
    static_pixel_weight: float = 0.01  # In saliency, relative to a moving pixel.
    max_link_overlap_s: float = 0.5
    link_distance_boxes: float = 0.5  # In box sides; it grows by one for each second of the gap.
    thumbnail_margin_ratio: float = 1.15
    thumbnail_background_gain: float = 0.4


_CONFIG = _TrackConfig()


class TrackStep(NamedTuple):
    time: float  # Seconds from the recording's first frame.
    box: BoundingBox
    features: FeatureMatrix
    mirrored: FeatureMatrix | None
    saliency: float
    """High for a near, moving person; low for a distant one, a static blob, or foliage."""
    thumbnail: Array | None


def extract_tracks(
    frames: Iterable[Frame],
    features: Features,
    rate_hz: float,
    settings: Settings,
    *,
    mirror: bool = False,
    thumbnails: bool = False,
    is_labeled: Callable[[float], bool] = lambda _: True,
    end_time_s: float = math.inf,
) -> dict[int, list[TrackStep]]:
    """Return the steps by track ID, computed by the same stages as the live path."""
    segmenter = Segmenter(settings, find_people=not settings.segmentation.whole_frame)
    extractors: dict[int, _TrackExtractor] = {}
    tracks: dict[int, list[TrackStep]] = {}
    for frame in frames:
        scene = segmenter.process(frame)
        if scene.moment.time >= end_time_s:
            break
        for person in scene.people:
            track = person.track
            if track.ended:
                extractors.pop(track.id, None)
                continue
            if track.id not in extractors:
                extractors[track.id] = _TrackExtractor(features, rate_hz, mirror, thumbnails)
            steps = extractors[track.id].extract_steps(person, scene.moment)
            if steps and is_labeled(scene.moment.time):
                tracks.setdefault(track.id, []).extend(steps)
    return tracks


def select_main_track(tracks: Iterable[Sequence[TrackStep]]) -> list[TrackStep]:
    """Select the most salient track, extended by the tracks that continue it where it breaks."""
    others = sorted(filter(None, tracks), key=lambda steps: -sum(s.saliency for s in steps))
    chain = list(others.pop(0)) if others else []
    while True:
        for index, track in enumerate(others):
            if _is_continuation(chain[-1], track[0]) and track[-1].time > chain[-1].time:
                chain += [step for step in track if step.time > chain[-1].time]
            elif _is_continuation(track[-1], chain[0]) and track[0].time < chain[0].time:
                chain[:0] = [step for step in track if step.time < chain[0].time]
            else:
                continue
            del others[index]
            break
        else:
            return chain


def _is_continuation(last: TrackStep, first: TrackStep) -> bool:
    """Whether a track begins about when another ends, and within walking distance of it."""
    gap_s = first.time - last.time
    distance_px = math.dist(_compute_center(last.box), _compute_center(first.box))
    max_px = max(*last.box[2:], *first.box[2:]) * (_CONFIG.link_distance_boxes + max(gap_s, 0))
    return gap_s >= -_CONFIG.max_link_overlap_s and distance_px <= max_px


def _compute_center(box: BoundingBox) -> tuple[float, float]:
    return box.x + box.width / 2, box.y + box.height / 2


class _TrackExtractor:
    def __init__(self, features: Features, rate_hz: float, mirror: bool, thumbnails: bool) -> None:
        self._sampler = FixedRateSampler(rate_hz)
        self._extractor = features.create_extractor()
        self._mirror_extractor = features.create_extractor() if mirror else None
        self._thumbnails = thumbnails
        self._previous: PersonCrop | None = None
        self._step_count = 0

    def extract_steps(self, person: PersonCrop, frame_info: FrameInfo) -> list[TrackStep]:
        """A hidden person updates the extractor, as in the live path, but yields no steps."""
        due_count = self._sampler.count_due_steps(frame_info.time)
        steps = [self._extract_step(person, frame_info) for _ in range(due_count)]
        return steps if person.track.seen else []

    def _extract_step(self, person: PersonCrop, frame_info: FrameInfo) -> TrackStep:
        features, mirrored = self._extractor.compute_descriptors(person, frame_info), None
        if self._mirror_extractor:
            flipped = _mirror_crop(person, frame_info.size[0])
            mirrored = self._mirror_extractor.compute_descriptors(flipped, frame_info)
        saliency = _compute_saliency(person, self._previous or person)
        has_thumbnail = self._thumbnails and self._step_count % _THUMBNAIL_STRIDE == 0
        self._previous, self._step_count = person, self._step_count + 1
        thumbnail = _render_thumbnail(person) if has_thumbnail else None
        return TrackStep(frame_info.time, person.track.box, features, mirrored, saliency, thumbnail)


def _mirror_crop(person: PersonCrop, frame_width: int) -> PersonCrop:
    box, (left, top, width, height) = person.track.box, person.patch_box
    track = replace(person.track, box=box._replace(x=frame_width - box.x - box.width))
    patch_box = frame_width - left - width, top, width, height
    return PersonCrop(track, cv2.flip(person.patch, 1), cv2.flip(person.mask, 1), patch_box)


def _compute_saliency(person: PersonCrop, previous: PersonCrop) -> float:
    box = person.track.box
    window = *_compute_center(box), box.width, box.height
    mask, previous_mask = (crop_and_resize(p, p.mask, window, (24, 24)) for p in (person, previous))
    area, outline = (cv2.norm(m, cv2.NORM_L1) for m in (mask, compute_morphological_gradient(mask)))
    motion = cv2.norm(mask, previous_mask, cv2.NORM_L1) + _CONFIG.static_pixel_weight * area
    solidity = area / (outline + area / 4 + 1)
    return motion * solidity**2 * box.width * box.height


def _render_thumbnail(person: PersonCrop) -> Array:
    """Gray, with the surroundings dimmed so that the silhouette shows."""
    side = _CONFIG.thumbnail_margin_ratio * max(person.track.box[2:])
    window, size = (*_compute_center(person.track.box), side, side), _THUMBNAIL_SIZE_PX
    image = crop_and_resize(person, person.patch, window, size, interpolation=cv2.INTER_NEAREST)
    inside = crop_and_resize(person, person.mask, window, size) > 127
    if image.dtype == np.uint16:
        valid = image > 0
        median = np.median(image[valid & inside]) if (valid & inside).any() else 0.0
        image = np.clip(170 + (median - image.astype(np.float32)) / 5, 60, 255) * valid
    return np.where(inside, image, _CONFIG.thumbnail_background_gain * image).astype(np.uint8)
