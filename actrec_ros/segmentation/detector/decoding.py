"""Groups the heads' per-patch outputs into people."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import POSTURES, VIEWS, Array
from actrec_ros.segmentation.detection import Detection
from actrec_ros.segmentation.detector import heads


@dataclass(frozen=True)
class DecodingThresholds:
    min_patch_coverage: float = 0.15
    min_score: float = 0.25
    min_member_iou: float = 0.35  # Between the boxes that two patches of one person predict.
    max_contained_fraction: float = 0.75  # A box further inside a better one is a part of it.
    max_lying_contained_fraction: float = 0.1  # The ends of one lying body predict different boxes.
    small_side_patches: float = 3.0  # At this size, pets and clothes resemble people.
    small_score_ratio: float = 0.85
    max_person_count: int = 16


_THRESHOLDS = DecodingThresholds()


def compute_sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def decode_people(outputs: Array, size: tuple[int, int]) -> list[Detection]:
    """From (rows, columns, OUTPUT_COUNT) to detections in an image of `size`, best first.

    Each patch on a person predicts that person's box; patches that agree form one detection.
    """
    rows, columns, side = *outputs.shape[:2], heads.MASK_UPSAMPLING
    coverage = compute_sigmoid(outputs[..., heads.MASK]).mean(axis=-1)
    y, x = np.nonzero(coverage >= _THRESHOLDS.min_patch_coverage)
    votes, centers = outputs[y, x], np.column_stack([x, y]) + 0.5
    distances = np.exp(np.minimum(votes[:, heads.BOX], 4)) - heads.BOX_OFFSET
    boxes = np.hstack([centers - distances[:, :2], centers + distances[:, 2:]])
    scores = compute_sigmoid(votes[:, heads.SCORE])
    is_lying = (votes[:, heads.POSTURE].argmax(axis=1) == POSTURES.index("lying")) | (
        votes[:, heads.ON_FLOOR] > 0
    )
    seeds, overlaps = _select_seeds(boxes, scores, is_lying)
    if not seeds:
        return []
    owners = np.where(overlaps.max(axis=0) > 0, overlaps.argmax(axis=0), -1)

    mask_logits = outputs[..., heads.MASK].reshape(rows, columns, side, side).swapaxes(1, 2)
    is_person = cv2.resize(mask_logits.reshape(rows * side, -1), size) > 0
    owner_grid = np.zeros((rows, columns), np.uint8)
    owner_grid[y, x] = owners + 1
    owner_grid = np.where(owner_grid, owner_grid, cv2.dilate(owner_grid, np.ones((3, 3), np.uint8)))
    owner_map = cv2.resize(owner_grid, size, interpolation=cv2.INTER_NEAREST_EXACT) * is_person
    detections = []
    for index, seed in enumerate(seeds):
        mask = cv2.compare(owner_map, np.array([index + 1.0]), cv2.CMP_EQ)
        if region := Detection.from_mask(mask):
            box = region.box
            weights = (owners == index) * coverage[y, x] * scores
            mean = weights @ votes / weights.sum()
            is_small = (
                max(box.width, box.height) * columns / size[0] < _THRESHOLDS.small_side_patches
            )
            detection = Detection(
                box,
                region.mask,
                float(scores[seed]) * (_THRESHOLDS.small_score_ratio if is_small else 1),
                _name_probabilities(POSTURES, mean[heads.POSTURE]),
                view_probabilities=_name_probabilities(VIEWS, mean[heads.VIEW]),
                floor_probability=float(compute_sigmoid(mean[heads.ON_FLOOR])),
            )
            detections.append(detection)
    return detections


def _select_seeds(boxes: Array, scores: Array, is_lying: Array) -> tuple[list[int], Array]:
    """Non-maximum suppression. Return the kept indices, and each one's IoU with all `boxes`."""
    areas = np.maximum(boxes[:, 2:] - boxes[:, :2], 0.01).prod(axis=1)
    seeds: list[int] = []
    overlaps, remaining = [], scores.copy()
    while len(seeds) < _THRESHOLDS.max_person_count and (remaining >= _THRESHOLDS.min_score).any():
        seed = int(remaining.argmax())
        sides = np.minimum(boxes[:, 2:], boxes[seed, 2:]) - np.maximum(
            boxes[:, :2], boxes[seed, :2]
        )
        common = np.maximum(sides, 0).prod(axis=1)
        iou = common / (areas + areas[seed] - common)
        is_part = common > _THRESHOLDS.max_contained_fraction * areas
        is_part |= (
            is_lying[seed] & is_lying & (common > _THRESHOLDS.max_lying_contained_fraction * areas)
        )
        remaining[is_part | (iou > _THRESHOLDS.min_member_iou)] = remaining[seed] = 0
        seeds.append(seed)
        overlaps.append(iou)
    return seeds, np.array(overlaps)


def _name_probabilities(names: tuple[str, ...], logits: Array) -> dict[str, float]:
    values = np.exp(logits - logits.max())
    return dict(zip(names, (values / values.sum()).tolist(), strict=True))
