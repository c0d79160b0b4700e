"""Instance masks for a few frames of the clips, made by the teacher networks."""

import base64
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from actrec_ros.data import Array
from detector_training import sources
from detector_training.examples import paint_instances
from detector_training.teachers import TeacherBox, Teachers

Record = dict[str, Any]
"""One image: `file`, `frame`, `instances`, and `map`, a PNG of instance index + 1."""

_FALL_FRAME_COUNT, _ACTIVITY_FRAME_COUNT, _CROWD_FRAME_COUNT = 3, 3, 8
_MIN_SCORE, _CONFIDENT_SCORE = 0.6, 0.9


def label_clip(data_directory: Path, teachers: Teachers, clip: dict[str, str]) -> list[Record]:
    """DETR misses fallen people, so the actor's mask is propagated from a confident frame."""
    all_images, fps = sources.read_clip(data_directory / "rooms" / clip["file"])
    has_actor = clip["room"] in sources.SINGLE_ACTOR_ROOMS
    frames = _select_frames(clip, len(all_images), fps)
    images = [all_images[frame] for frame in frames]
    # Before a fixed camera, all but the actor keeps still, and is labelled in one frame.
    is_static = has_actor and clip["camera"] == "fixed"
    boxes: dict[int, list[TeacherBox]] = {}
    for index, image in enumerate(images):
        if not (is_static and _list_confident_people(boxes)):
            boxes[index] = teachers.detect_objects(image, _MIN_SCORE)
    actor_masks = {}
    if has_actor and (people := _list_confident_people(boxes)):
        index, box = max(people, key=lambda pair: _compute_anchor_quality(pair[1]))
        actor_masks = teachers.propagate_mask(images, index, box.corners)

    @cache
    def segment_others(index: int) -> list[tuple[Record, Array]]:
        is_alone = has_actor and sum(box.category == "person" for box in boxes[index]) <= 1
        selected = [
            box
            for box in boxes[index]
            if (not is_alone if box.category == "person" else box.score >= _CONFIDENT_SCORE)
        ]
        found = teachers.segment_boxes(images[index], [box.corners for box in selected])
        return [
            ({"category": box.category if box.score >= _CONFIDENT_SCORE else "ignore"}, mask)
            for box, mask in zip(selected, found, strict=True)
            if (mask & actor_masks.get(index, False)).sum() < 0.5 * mask.sum()
        ]

    records = []
    for index, image in enumerate(images):
        actor = actor_masks.get(index, np.zeros(image.shape[:2], bool))
        pairs = [
            ({"category": "person"}, actor),
            *segment_others(max(boxes) if is_static else index),
        ]
        encoded = _encode_instances(image, *zip(*pairs, strict=True))
        records.append({"file": clip["file"], "frame": frames[index], **encoded})
    return records


def _select_frames(clip: dict[str, str], frame_count: int, fps: float) -> list[int]:
    """Evenly spaced frame indices; of a fall, one before it and the others once it has ended."""
    last = frame_count - 1
    if clip["kind"] == "fall":
        start = float(clip["fall_start_s"]) * fps
        landing = min(start + sources.FALL_DURATIONS_S[clip["room"]] * fps + 1, last)
        frames = [start / 2, *np.linspace(landing, last, _FALL_FRAME_COUNT - 1)]
    else:
        has_actor = clip["room"] in sources.SINGLE_ACTOR_ROOMS
        count = _ACTIVITY_FRAME_COUNT if has_actor else _CROWD_FRAME_COUNT
        frames = list(np.linspace(0, last, 2 * count + 1)[1::2])
    return sorted({round(frame) for frame in frames})


def _list_confident_people(boxes: dict[int, list[TeacherBox]]) -> list[tuple[int, TeacherBox]]:
    return [
        (index, box)
        for index, found in boxes.items()
        for box in found
        if box.category == "person" and box.score >= _CONFIDENT_SCORE
    ]


def _compute_anchor_quality(box: TeacherBox) -> float:
    return float(box.score**20 * np.sqrt(np.prod(box.corners[2:] - box.corners[:2])))


def _encode_instances(image: Array, instances: Sequence[Record], masks: Sequence[Array]) -> Record:
    instance_map = paint_instances(image, [each["category"] for each in instances], list(masks))
    png = cv2.imencode(".png", instance_map, [cv2.IMWRITE_PNG_COMPRESSION, 9])[1]
    return {"instances": instances, "map": base64.b64encode(png.tobytes()).decode()}
