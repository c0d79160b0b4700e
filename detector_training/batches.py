"""Random augmented batches, with a target for every output of the heads."""

from collections import Counter
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from actrec_ros.data import POSTURES, VIEWS, Array
from actrec_ros.segmentation.detector.backbone import PATCH_SIZE_PX, Backbone
from actrec_ros.segmentation.detector.heads import MASK_UPSAMPLING
from detector_training.augmentation import degrade_image, warp_example
from detector_training.examples import FURNITURE, RENDERED, STILLS, UNLABELED, Example
from detector_training.pasting import Paster, has_support

BATCH_SIZE = 16
_GRIDS = (
    (16, 12),
    (16, 12),
    (16, 12),
    (18, 10),
    (18, 10),
    (13, 12),
    (11, 15),
    (20, 15),
)  # Columns, rows.
_SOURCE_WEIGHTS = {
    STILLS: 0.46,
    RENDERED: 0.16,
    "gmdcsa_subject1": 0.06,
    "gmdcsa_subject3": 0.08,
    "tapaswi_classroom": 0.06,
    "nao_head_camera": 0.03,
}
_OTHER_SOURCE_WEIGHT = 0.018
_PASTE_PROBABILITIES = {STILLS: 0.95}
_MIN_PERSON_AREA_PX = 60


def generate_batches(
    examples: Sequence[Example], backbone: Backbone, batch_count: int, paste: bool, seed: int
) -> Iterator[dict[str, Array]]:
    """Yield `build_targets` stacked over one patch grid, with tokens in place of the images.

    `sources` names, for each sample, the rooms that any of its pixels come from.
    """
    examples = [example for example in examples if not example.is_validation]
    paster = Paster(examples) if paste else None
    counts = Counter(example.source for example in examples)
    weights = np.array(
        [_SOURCE_WEIGHTS.get(e.source, _OTHER_SOURCE_WEIGHT) / counts[e.source] for e in examples]
    )
    if paste:  # The variety of rooms with a fallen person comes from these stills.
        weights *= [1 if e.source != STILLS else 2.5 if has_support(e) else 0.5 for e in examples]
    rng = np.random.default_rng(seed)
    for _ in range(batch_count):
        columns, rows = _GRIDS[rng.integers(len(_GRIDS))]
        samples = []
        for index in rng.choice(len(examples), BATCH_SIZE, p=weights / weights.sum()):
            size = columns * PATCH_SIZE_PX, rows * PATCH_SIZE_PX
            example = warp_example(examples[index], size, rng)
            used_sources = {example.source}
            if paster and rng.random() < _PASTE_PROBABILITIES.get(example.source, 0.5):
                used_sources |= paster.paste_cutouts(example, rng)
            class_token, tokens = backbone.compute_tokens(degrade_image(example.image, rng))
            inputs = {
                "class_token": class_token.astype(np.float16),
                "tokens": tokens.astype(np.float16),
                "sources": np.array(" ".join(sorted(used_sources))),
            }
            samples.append(inputs | build_targets(example))
        yield {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def build_targets(example: Example) -> dict[str, Array]:
    """All targets but `mask` are per patch; negative values are not labelled."""
    rows, columns = (side // PATCH_SIZE_PX for side in example.instance_map.shape)

    def compute_coverage(mask: Array, upsampling: int = 1) -> Array:
        size = columns * upsampling, rows * upsampling
        return cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    boxes = np.zeros((rows, columns, 4), np.float32)
    attributes = np.full((rows, columns, 3), UNLABELED, np.int64)
    weight, best_coverage = np.zeros((2, rows, columns), np.float32)
    ignored = example.get_mask("ignore")
    for index, instance in enumerate(example.instances, 1):
        if instance.category != "person":
            continue
        mask = example.instance_map == index
        if (area := np.count_nonzero(mask)) < _MIN_PERSON_AREA_PX:
            ignored |= mask
            continue
        coverage = compute_coverage(mask)
        is_owner = (coverage > best_coverage) & (coverage >= min(0.25, coverage.max()))
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        boxes[is_owner] = np.array([x, y, x + width, y + height]) / PATCH_SIZE_PX
        attributes[is_owner] = (
            POSTURES.index(instance.posture) if instance.posture else UNLABELED,
            UNLABELED if instance.on_floor is None else instance.on_floor,
            VIEWS.index(instance.view) if instance.view else UNLABELED,
        )
        # Small people count nearly as much as large ones.
        weight[is_owner] = coverage[is_owner] * (area / PATCH_SIZE_PX**2 + 2) ** -0.75
        best_coverage[is_owner] = coverage[is_owner]

    mask = compute_coverage(example.get_mask("person"), MASK_UPSAMPLING)
    mask[compute_coverage(ignored, MASK_UPSAMPLING) > 0] = UNLABELED
    floor, is_labeled = compute_coverage(example.floor == 1), compute_coverage(example.floor >= 0)
    floor = np.where(is_labeled > 0.4, floor / np.maximum(is_labeled, 0.4), UNLABELED)
    furniture = compute_coverage(example.get_mask(*FURNITURE))
    if example.source == RENDERED:  # Rendered furniture has no masks.
        furniture[floor < 0.9] = UNLABELED
    return {
        "mask": mask,
        "regions": np.dstack([floor, furniture]).astype(np.float32),
        "boxes": boxes,
        "attributes": attributes,
        "weight": weight,
    }
