"""Encodes and decodes the frames of clips."""

from __future__ import annotations

import cv2
import numpy as np

from actrec_ros.data import FULL_FRAME_TRACK_ID, Array, Scene

LONGEST_SIDE_PX = 320
_JPEG_QUALITY = 85
_MAX_DISPLAY_DEPTH_MM = 8000


def encode_camera_frame(image: Array) -> tuple[str, bytes]:
    """Return the clip kind and the reduced image: JPEG for colour, 16-bit PNG for depth."""
    size = _compute_clip_size(image.shape[1], image.shape[0])
    if image.dtype == np.uint16:
        image = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
        return "depth", cv2.imencode(".png", image)[1].tobytes()
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return "color", cv2.imencode(".jpg", image, options)[1].tobytes()


def encode_silhouette_frame(scene: Scene) -> tuple[str, bytes]:
    """Return the clip kind and a PNG of the people's masks, black on white."""
    size = _compute_clip_size(*scene.moment.size)
    scale, canvas = size[0] / scene.moment.size[0], np.zeros(size[::-1], np.uint8)
    for person in scene.people:
        if person.track.id != FULL_FRAME_TRACK_ID and person.track.seen:
            x, y, width, height = (value * scale for value in person.patch_box)
            rows, columns = person.mask.shape
            transform = np.array([[width / columns, 0, x], [0, height / rows, y]])
            canvas = np.maximum(canvas, cv2.warpAffine(person.mask, transform, size))
    return "silhouette", cv2.imencode(".png", 255 - canvas)[1].tobytes()


def decode_frame(data: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), flags))


def render_depth_frame(data: bytes) -> bytes:
    """Convert a 16-bit PNG to a grey JPEG, in which nearer is brighter."""
    depth = decode_frame(data)
    grey = 255 - cv2.convertScaleAbs(depth, alpha=255 / _MAX_DISPLAY_DEPTH_MM)
    return cv2.imencode(".jpg", np.where(depth, grey, 0).astype(np.uint8))[1].tobytes()


def _compute_clip_size(width: int, height: int) -> tuple[int, int]:
    """The sides are even, as H.264 requires on export."""
    scale = min(LONGEST_SIDE_PX / max(width, height), 1.0)
    return 2 * max(round(width * scale / 2), 1), 2 * max(round(height * scale / 2), 1)
