"""Copy-paste augmentation: people and objects cut from one image, placed in another room."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from actrec_ros.data import Array
from detector_training.examples import RENDERED, Example, Instance

_MIN_CUTOUT_AREA_PX = 900
_MIN_FLOOR_PROBABILITY = 0.55
_MIN_SUPPORT_FRACTION = 0.08
_DISTRACTORS = ("cat", "dog", "chair", "teddy bear", "prop")
_GROUP_WEIGHTS = {"lying": 0.36, "floor": 0.16, "upright": 0.2, "sitting": 0.08, "object": 0.2}
_LENGTH_FRACTIONS = {"lying": 0.5, "floor": 0.3, "upright": 0.55, "sitting": 0.38, "object": 0.25}
"""The typical longer side of each group, relative to the square root of the image's area."""


@dataclass(frozen=True)
class Cutout:
    source: str
    pixels: Array  # (h, w, 4) uint8 BGRA.
    instance: Instance


class Paster:
    """The same lying body is pasted on floors and on beds, so only its support tells them apart."""

    def __init__(self, examples: Sequence[Example]) -> None:
        groups: dict[str, dict[str, list[Cutout]]] = defaultdict(lambda: defaultdict(list))
        self._textures = []
        for example in examples:
            for index, instance in enumerate(example.instances, 1):
                group = _get_group(instance)
                if group and (pixels := _cut_instance(example, index, group)) is not None:
                    cutout = Cutout(example.source, pixels, instance)
                    if group == "bed":
                        self._textures.append(cutout)
                    else:
                        groups[group][example.source].append(cutout)
        self._groups = {name: list(by_source.values()) for name, by_source in groups.items()}

    def paste_cutouts(self, example: Example, rng: np.random.Generator) -> set[str]:
        """Modify `example` in place, and return the sources of what was pasted."""
        names = rng.choice(list(_GROUP_WEIGHTS), rng.integers(1, 4), p=[*_GROUP_WEIGHTS.values()])
        bed, floor = example.get_mask("bed", "couch"), _get_floor_mask(example)
        placements = []
        for group in names:
            on_bed = (
                group in ("lying", "floor", "object") and bool(bed.any()) and rng.random() < 0.55
            )
            support = bed if on_bed else floor
            is_free = np.ones_like(bed) if group == "object" else ~example.get_mask("person")
            if (position := _sample_position(support & is_free, rng, on_bed)) is not None:
                placements.append((position, group, on_bed))
        used_sources = set()
        for (y, x), group, on_bed in sorted(placements):
            cutout = self._sample_cutout(group, rng)
            perspective = 0.55 + 0.65 * y / bed.shape[0]
            length = _LENGTH_FRACTIONS[group] * perspective * math.exp(rng.normal(0, 0.25))
            length_px = min(length, 0.9) * math.sqrt(bed.size)
            if on_bed:
                length_px = min(length_px, 0.9 * cv2.boundingRect(bed.view(np.uint8))[2])
            pixels = _transform_cutout(cutout, group, max(length_px, 16), rng)
            # The position is where the body rests: its feet, or its middle when it lies.
            top = y - round(len(pixels) * (0.7 if group == "lying" else 0.97))
            instance = replace(cutout.instance)
            if group in ("lying", "floor"):
                instance.on_floor = not on_bed
            if group == "lying":
                instance.posture, instance.view = "lying", None
                if not on_bed and self._textures and rng.random() < 0.25:
                    mat = self._textures[rng.integers(len(self._textures))]
                    mat_pixels = _build_mat(mat, pixels.shape, rng)
                    _blend_pixels(example, mat_pixels, x, y - len(mat_pixels) // 2, None, rng)
                    used_sources.add(mat.source)
            _blend_pixels(example, pixels, x, top, instance, rng)
            used_sources.add(cutout.source)
        return used_sources

    def _sample_cutout(self, group: str, rng: np.random.Generator) -> Cutout:
        """Sources are equally likely. An upright person, once rotated, also serves as lying."""
        by_source = self._groups["upright" if group == "lying" and rng.random() < 0.25 else group]
        cutouts = by_source[rng.integers(len(by_source))]
        return cutouts[rng.integers(len(cutouts))]


def has_support(example: Example) -> bool:
    """Whether the image shows enough floor or bed to paste a person on."""
    support = _get_floor_mask(example) | example.get_mask("bed", "couch")
    return bool(support.mean() >= _MIN_SUPPORT_FRACTION)


def _get_group(instance: Instance) -> str | None:
    if instance.category != "person":
        return (
            "object" if instance.category in _DISTRACTORS else {"bed": "bed"}.get(instance.category)
        )
    if instance.posture == "lying":
        return "lying"
    if instance.on_floor:
        return "floor"
    if instance.posture in ("upright", "bending"):
        return "upright"
    return "sitting" if instance.posture == "sitting" and instance.on_floor is False else None


def _cut_instance(example: Example, index: int, group: str) -> Array | None:
    """None for an instance that is small, or that the image border truncates."""
    mask = (example.instance_map == index).view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    border_px = sum(edge.sum() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    is_truncated = group != "bed" and border_px > 0.15 * max(width, height)
    min_area = _MIN_CUTOUT_AREA_PX / (1 + (example.source == RENDERED))
    if is_truncated or cv2.countNonZero(mask) < min_area:
        return None
    return np.dstack([example.image, mask * 255])[y : y + height, x : x + width].copy()


def _get_floor_mask(example: Example) -> Array:
    if example.predicted_floor is None or example.source == RENDERED:
        return example.floor == 1
    probability = cv2.resize(example.predicted_floor, example.floor.shape[::-1])
    return (probability > _MIN_FLOOR_PROBABILITY) & (example.floor != 0)


def _sample_position(mask: Array, rng: np.random.Generator, on_bed: bool) -> tuple[int, int] | None:
    """A point well inside `mask`; on a bed, in its upper part, since the lower is its side."""
    distance = cv2.distanceTransform(np.pad(mask[::4, ::4], 1).view(np.uint8), cv2.DIST_L1, 3)
    rows, columns = np.nonzero(distance > max(1.5, distance.max() * (0.6 if on_bed else 0.3)))
    if not len(rows):
        return None
    index = rng.integers(max(len(rows) // 2, 1) if on_bed else len(rows))
    return 4 * int(rows[index] - 1), 4 * int(columns[index] - 1)


def _transform_cutout(
    cutout: Cutout, group: str, length_px: float, rng: np.random.Generator
) -> Array:
    pixels = cutout.pixels[:, :: rng.choice([1, -1])]
    scale = length_px / max(pixels.shape[:2])
    size = [max(round(scale * side), 2) for side in pixels.shape[1::-1]]
    pixels = cv2.resize(np.ascontiguousarray(pixels), size, interpolation=cv2.INTER_AREA)
    angle_deg, squash = rng.normal(0, 3), 1.0
    if group == "lying":  # Seen from above, a body lies in any direction, foreshortened.
        angle_deg = rng.normal(0, 25 if rng.random() < 0.5 else 6)
        if cutout.instance.posture != "lying":
            angle_deg, squash = angle_deg + rng.choice([90, -90]), rng.uniform(0.6, 1)
    matrix = cv2.getRotationMatrix2D((0, 0), angle_deg, 1) * [[1], [squash]]
    corners = matrix[:, :2] @ (np.array([[0, 1, 0, 1], [0, 0, 1, 1]]).T * size).T
    matrix[:, 2] = -corners.min(axis=1)
    pixels = cv2.warpAffine(pixels, matrix, np.ceil(np.ptp(corners, axis=1)).astype(int).tolist())
    if rng.random() < 0.3:  # Other clothes.
        pixels = pixels[..., [*rng.permutation(3), 3]]
    return pixels


def _build_mat(texture: Cutout, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """A mat or rug under a body: bedding, mapped onto a quadrilateral that lies flat."""
    width, height = round(shape[1] * rng.uniform(0.9, 1.5)), round(shape[0] * rng.uniform(0.8, 1.4))
    rows, columns = texture.pixels.shape[:2]
    middle = texture.pixels[rows // 4 : -rows // 4, columns // 4 : -columns // 4]
    pixels = cv2.resize(np.ascontiguousarray(middle), (width, height))
    corners = np.abs(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - rng.uniform(0, 0.25, (4, 2)))
    alpha = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(alpha, (corners * (width, height)).astype(np.int32), (255,))
    pixels[..., 3] = alpha
    return pixels


def _blend_pixels(
    example: Example,
    pixels: Array,
    center_x: int,
    top: int,
    instance: Instance | None,
    rng: np.random.Generator,
) -> None:
    """Paint BGRA `pixels` with a shadow, in the room's light, and update the labels."""
    size = example.image.shape[1::-1]
    shift = np.array([[1, 0, center_x - pixels.shape[1] // 2], [0, 1, top]], np.float32)
    layer = cv2.warpAffine(np.ascontiguousarray(pixels), shift, size, flags=cv2.INTER_NEAREST)
    alpha = cv2.blur(layer[..., 3], (2, 2)).astype(np.float32) / 255
    shadow = cv2.blur(np.roll(alpha, 3, axis=0), (9, 9)) * np.float32(rng.uniform(0, 0.6))
    room_light = np.array(cv2.mean(example.image)[:3]) / 115
    gain = room_light ** rng.uniform(0.1, 0.7) * math.exp(rng.normal(0, 0.2))
    foreground = cv2.transform(layer, np.eye(3, 4) * gain[:, None])
    darkened = cv2.blendLinear(example.image, np.zeros_like(foreground), 1 - shadow, shadow)
    example.image = cv2.blendLinear(foreground, darkened, alpha, 1 - alpha)
    mask = alpha > 0.5
    example.floor[mask] = 0 if instance else -1
    example.instance_map[mask] = len(example.instances) + 1 if instance else 0
    if instance:
        example.instances.append(instance)
