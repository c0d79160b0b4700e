"""The optional image attached to an alert."""

from __future__ import annotations

import cv2
import numpy as np

from actrec_ros.data import PersonCrop

LONGEST_SIDE_PX = 320


def encode_attachment(person: PersonCrop, attachment_type: str) -> bytes:
    """Return PNG bytes of the silhouette, or of the crop if `attachment_type` is `camera`."""
    image = person.patch if attachment_type == "camera" else 255 - person.mask
    if image.dtype != np.uint8:
        image = (image * (255 / max(int(image.max()), 1))).astype(np.uint8)
    width, height = person.patch_box[2:]
    scale = LONGEST_SIDE_PX / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.imencode(".png", cv2.resize(image, size))[1].tobytes()
