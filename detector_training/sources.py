"""The public stills and clips whose terms allow fitting a shipped model."""

import csv
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2

from actrec_ros.data import Array

SINGLE_ACTOR_ROOMS = ("gmdcsa_subject1", "gmdcsa_subject3", "tapaswi_classroom", "exercise")
OTHER_ROOMS = (
    *(f"intel_{name}" for name in ("classroom", "face", "people", "store", "worker")),
    "nao_head_camera",
)
HELD_OUT_ROOMS = {
    "fold_1": ("gmdcsa_subject1", "tapaswi_classroom"),
    "fold_2": ("gmdcsa_subject3", "exercise", *OTHER_ROOMS),
}
"""The rooms that each validation fit leaves out."""
FALL_DURATIONS_S = {"tapaswi_classroom": 1.3, "gmdcsa_subject1": 1.8, "gmdcsa_subject3": 2.4}
VALIDATION_STRIDE = 8
"""Every eighth still is never fitted."""
_MISLABELED_CLIPS = ("sitting_151454", "standing_152909")  # The teacher followed a bystander.


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_clip_postures() -> list[dict[str, str]]:
    """Model-labelled intervals that the authors' labels lack. An empty cell is not labelled."""
    return read_table(Path(__file__).with_name("clip_postures.csv"))


def list_clips(data_directory: Path) -> list[dict[str, str]]:
    rows = read_table(data_directory / "rooms/labels.csv")
    rows = [row for row in rows if Path(row["file"]).stem not in _MISLABELED_CLIPS]
    return [row for row in rows if row["room"] in SINGLE_ACTOR_ROOMS + OTHER_ROOMS]


def list_stills(data_directory: Path) -> list[dict[str, Any]]:
    """COCO image records, each with its `annotations`, which gain a `category` name."""
    coco = json.loads((data_directory / "stills/annotations.json").read_text(encoding="utf-8"))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    annotations = defaultdict(list)
    for annotation in coco["annotations"]:
        annotation["category"] = names[annotation["category_id"]]
        annotations[annotation["image_id"]].append(annotation)
    return [image | {"annotations": annotations[image["id"]]} for image in coco["images"]]


def read_still(data_directory: Path, still: dict[str, Any]) -> Array:
    return cv2.imread(str(data_directory / "stills/images" / still["file_name"]))


def read_clip(path: Path) -> tuple[list[Array], float]:
    """Every frame as BGR, and the frame rate."""
    capture = cv2.VideoCapture(str(path))
    images = []
    while (image := capture.read()[1]) is not None:
        images.append(image)
    return images, capture.get(cv2.CAP_PROP_FPS)
