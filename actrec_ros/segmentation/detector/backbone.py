"""Runs the pretrained backbone, DINOv2-small, with ONNX Runtime."""

from __future__ import annotations

import math
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.data import Array

PATCH_SIZE_PX = 14
_POSITION_GRID_SIDE = 37


def resize_to_grid(image: Array, patch_count: int) -> Array:
    """Return a BGR copy of a uint8 BGR or grey image that is about `patch_count` whole patches."""
    height, width = image.shape[:2]
    rows = min(max(round(math.sqrt(patch_count * height / width)), 1), patch_count)
    size = round(patch_count / rows) * PATCH_SIZE_PX, rows * PATCH_SIZE_PX
    interpolation = cv2.INTER_AREA if size[0] < width else cv2.INTER_LINEAR
    resized = cv2.resize(image, size, interpolation=interpolation)
    return resized if resized.ndim == 3 else cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR)


class Backbone:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])

    def compute_tokens(self, image: Array) -> tuple[Array, Array]:
        """From `resize_to_grid`'s image, the (384,) class and (rows, columns, 384) patch tokens."""
        rows, columns = (side // PATCH_SIZE_PX for side in image.shape[:2])
        patches = image.reshape(rows, PATCH_SIZE_PX, columns, -1).swapaxes(1, 2)
        inputs = {
            "patches": patches.reshape(rows * columns, -1).astype(np.float32),
            "row_weights": _compute_bicubic_weights(rows),
            "column_weights": _compute_bicubic_weights(columns),
        }
        (tokens,) = self._session.run(None, inputs)
        return tokens[0], tokens[1:].reshape(rows, columns, -1)


def _compute_bicubic_weights(count: int) -> Array:
    identity = np.eye(_POSITION_GRID_SIDE, dtype=np.float32)
    return cv2.resize(identity, (_POSITION_GRID_SIDE, count), interpolation=cv2.INTER_CUBIC)
