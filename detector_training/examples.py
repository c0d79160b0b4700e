"""Labelled training images, from the teachers' masks and each source's own annotations."""

import base64
import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from actrec_ros.data import Array
from detector_training import sources

STILLS, RENDERED = "stills", "rendered"
UNLABELED = -1.0
FURNITURE = ("bed", "couch", "chair")

_DIRECTORY = Path(__file__).parent
ACTIVITY_POSTURES = {
    "sitting": "sitting",
    "sleeping": "lying",
    "standing": "upright",
    "walking": "upright",
}
_WALKING_ROOMS = ("intel_face", "intel_people", "intel_worker")
INTERVAL_MARGIN_S = 0.3
_VIEW_RANGES = {"side": (0, 0.25), "half_profile": (0.35, 0.55), "frontal": (0.62, 1.2)}
"""Shoulder width in the image, as a fraction of the trunk's length. Between ranges: no label."""


@dataclass
class Instance:
    """An object in an image. None means not labelled. Category `ignore` is an uncertain person."""

    category: str
    posture: str | None = None
    on_floor: bool | None = None
    view: str | None = None


@dataclass
class Example:
    source: str  # A room, STILLS or RENDERED.
    image: Array  # (h, w, 3) uint8 BGR.
    instance_map: Array  # (h, w) uint8: index in `instances` + 1, or 0.
    instances: list[Instance]
    floor: Array  # (h, w) int8: 1, 0 or UNLABELED.
    is_validation: bool = False
    predicted_floor: Array | None = None  # Coarse probabilities, to choose where to paste.

    def get_mask(self, *categories: str) -> Array:
        is_selected = [False, *(instance.category in categories for instance in self.instances)]
        return np.array(is_selected)[self.instance_map]


def load_stills(data_directory: Path) -> list[Example]:
    low_postures = {
        still_id: row
        for row in sources.read_table(_DIRECTORY / "still_postures.csv")
        for still_id in map(int, row["still_ids"].split())
    }
    examples = []
    for still in sources.list_stills(data_directory):
        annotations = still["annotations"]
        instances = [_label_annotation(annotation, still["kind"]) for annotation in annotations]
        if row := low_postures.get(still["id"]):
            areas = [a["area"] * (a["category"] == "person") for a in annotations]
            largest = instances[int(np.argmax(areas))]
            largest.posture, largest.on_floor = row["posture"], row["on_floor"] == "yes"
        image = sources.read_still(data_directory, still)
        masks = np.zeros((len(annotations), *image.shape[:2]), np.uint8)
        for mask, annotation in zip(masks, annotations, strict=True):
            polygons = [] if annotation["iscrowd"] else annotation["segmentation"]
            cv2.fillPoly(mask, [np.int32(p).reshape(-1, 2) for p in polygons], (1,))
        categories = [instance.category for instance in instances]
        instance_map = paint_instances(image, categories, list(masks > 0))
        is_validation = still["id"] % sources.VALIDATION_STRIDE == 0
        floor = _infer_floor(instance_map, instances)
        examples.append(Example(STILLS, image, instance_map, instances, floor, is_validation))
    return examples


def _label_annotation(annotation: dict[str, Any], kind: str) -> Instance:
    if annotation["category"] != "person":
        return Instance(annotation["category"])
    if annotation["iscrowd"]:
        return Instance("ignore")
    on_floor = None if kind in ("person_lying", "person_sitting_low") else False
    keypoints = np.reshape(annotation.get("keypoints", [0] * 51), (17, 3)).astype(float)
    points = np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan)
    shoulders, hips, knees = (points[index : index + 2].mean(axis=0) for index in (5, 11, 13))
    trunk_length = math.dist(shoulders, hips) + 1e-6
    tilt_deg = math.degrees(math.atan2(abs(hips[0] - shoulders[0]), hips[1] - shoulders[1]))
    knee_drop = (knees[1] - hips[1]) / trunk_length
    # A missing keypoint is NaN, which fails every comparison.
    is_standing = knee_drop > 0.55
    postures = {
        "upright": tilt_deg < 20 and is_standing,
        "sitting": tilt_deg < 35 and knee_drop < 0.3,
        "bending": 45 < tilt_deg < 110 and is_standing and on_floor is not None,
    }
    shoulder_ratio = abs(points[5, 0] - points[6, 0]) / trunk_length if tilt_deg < 30 else math.nan
    views = [name for name, (low, high) in _VIEW_RANGES.items() if low <= shoulder_ratio < high]
    posture = next((name for name, matches in postures.items() if matches), None)
    return Instance("person", posture, on_floor, next(iter(views), None))


def load_clips(data_directory: Path, labels_path: Path) -> list[Example]:
    """`labels_path` has one JSON record of `labeling.label_clip` per line."""
    records = defaultdict(list)
    for line in labels_path.read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        png = np.frombuffer(base64.b64decode(record["map"]), np.uint8)
        records[record["file"]].append(record | {"map": cv2.imdecode(png, cv2.IMREAD_UNCHANGED)})
    intervals = defaultdict(list)
    activities = sources.read_table(data_directory / "rooms/activities.csv")
    for row in activities + sources.read_clip_postures():
        intervals[row["file"]].append(row)
    examples = []
    for clip in sources.list_clips(data_directory):
        images, fps = sources.read_clip(data_directory / "rooms" / clip["file"])
        for record in records[clip["file"]]:
            instances = [Instance(instance["category"]) for instance in record["instances"]]
            if clip["room"] in sources.SINGLE_ACTOR_ROOMS:
                box = cv2.boundingRect((record["map"] == 1).view(np.uint8))
                if not box[2]:  # The teacher may have lost the actor.
                    continue
                _remove_teacher_errors(record["map"], instances, clip["camera"] == "fixed")
                time = record["frame"] / fps
                instances[0] = _label_actor(clip, intervals[clip["file"]], time, box[2] / box[3])
            elif clip["room"].startswith("intel"):
                for instance in instances:
                    instance.on_floor = False
                    instance.posture = "upright" if clip["room"] in _WALKING_ROOMS else None
            image, floor = images[record["frame"]], _infer_floor(record["map"], instances)
            examples.append(Example(clip["room"], image, record["map"], instances, floor))
    return examples


def _remove_teacher_errors(instance_map: Array, instances: list[Instance], is_alone: bool) -> None:
    """DETR takes the carpet around a fallen person for a bed, and a limb for a second person."""
    for index, instance in enumerate(instances[1:], 2):
        is_carpet = instance.category == "bed" and index in instance_map[-3]
        if is_carpet or (is_alone and instance.category == "person"):
            instance_map[instance_map == index] = 0


def _label_actor(
    clip: dict[str, str], intervals: list[dict[str, str]], time: float, aspect_ratio: float
) -> Instance:
    """The authors' activities and fall start; a row of clip_postures.csv overrides them."""
    actor = Instance("person", on_floor=False)
    fall_start_s = float(clip["fall_start_s"] or math.inf)
    if time > fall_start_s + sources.FALL_DURATIONS_S.get(clip["room"], 0):
        actor = Instance("person", "lying" if aspect_ratio > 1.6 else None, True)
    elif time > fall_start_s:
        actor.on_floor = None
    elif "/standing_" in clip["file"]:
        actor.posture = "upright"
    for row in intervals:
        start_s, end_s = float(row["start_s"]), float(row["end_s"])
        if "posture" in row and start_s <= time <= end_s:
            actor = Instance("person", row["posture"] or None, _parse_flag(row["on_floor"]))
        elif start_s + INTERVAL_MARGIN_S * (start_s > 0) <= time <= end_s - INTERVAL_MARGIN_S:
            actor.posture = ACTIVITY_POSTURES.get(row.get("activity", ""), actor.posture)
    return actor


def _parse_flag(text: str) -> bool | None:
    return {"yes": True, "no": False}.get(text)


def paint_instances(image: Array, categories: list[str], masks: list[Array]) -> Array:
    """Return an instance map: people over other objects, and small instances over large ones."""
    instance_map = np.zeros(image.shape[:2], np.uint8)
    order = sorted(range(len(masks)), key=lambda i: (categories[i] == "person", -masks[i].sum()))
    for index in order:
        instance_map[masks[index]] = index + 1
    return instance_map


def _infer_floor(instance_map: Array, instances: list[Instance]) -> Array:
    """Floor is what lies under a standing or fallen person. Objects and the top rows are not."""
    floor = np.full(instance_map.shape, UNLABELED, np.int8)
    floor[: len(floor) // 5] = 0
    for index, instance in enumerate(instances, 1):
        if instance.on_floor or instance.posture == "upright":
            x, y, width, height = cv2.boundingRect((instance_map == index).view(np.uint8))
            margin = max(width, height) // 10
            if instance.on_floor or (height > 2 * width and y + height + margin < len(floor)):
                rows = slice(y + height - margin // 2, y + height + margin)
                floor[rows, max(x - margin, 0) : x + width + margin] = 1
    floor[instance_map > 0] = 0
    return floor
