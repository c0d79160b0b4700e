"""Our own small network on the backbone's tokens, and the layout of its outputs."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from actrec_ros.data import Array
from actrec_ros.errors import ModelError

BUILTIN_PATH = Path(__file__).parents[2] / "models/detector_heads.npz"
FORMAT_VERSION = 1

MASK_UPSAMPLING = 4
BOX_OFFSET = 0.5  # In patches: lets a box end short of the patch's centre.
# The output columns of each patch. All but BOX are logits.
MASK = slice(0, 16)  # Person, on a MASK_UPSAMPLING² grid within the patch.
REGIONS = slice(16, 18)  # Floor; furniture to sit or lie on.
BOX = slice(18, 22)  # log(BOX_OFFSET + distance) to the person's left, top, right and bottom.
SCORE = 22  # The expected IoU of that box.
ON_FLOOR = 23
POSTURE = slice(24, 28)  # In the order of POSTURES.
VIEW = slice(28, 31)  # In the order of VIEWS.
OUTPUT_COUNT = 31


def save_heads(path: Path, parameters: Mapping[str, Array]) -> None:
    arrays = {name: value.astype(np.float16) for name, value in parameters.items()}
    np.savez_compressed(path, version=FORMAT_VERSION, **arrays)


class Heads:
    def __init__(self, path: Path = BUILTIN_PATH) -> None:
        with np.load(path) as file:
            self._parameters = {name: file[name].astype(np.float32) for name in file.files}
        if (version := self._parameters["version"]) != FORMAT_VERSION:
            raise ModelError(f"{path} has format version {version:g}, expected {FORMAT_VERSION}")
        self._block_count = sum(name.startswith("mix.") for name in self._parameters) // 2

    def compute_outputs(self, class_token: Array, tokens: Array) -> Array:
        """From (384,) and (rows, columns, 384) float32 tokens to (rows, columns, OUTPUT_COUNT)."""
        hidden = self._apply_linear("patch", tokens) + self._apply_linear("context", class_token)
        for index in range(self._block_count):
            kernel = self._parameters[f"mix.{index}.weight"][:, 0].transpose(1, 2, 0).copy()
            radius = len(kernel) // 2
            padded = np.pad(hidden, ((radius, radius), (radius, radius), (0, 0)))
            windows = sliding_window_view(padded, kernel.shape)[:, :, 0]
            mixed = np.einsum("yxijc,ijc->yxc", windows, kernel)
            mixed = _normalize_channels(mixed + self._parameters[f"mix.{index}.bias"])
            expanded = np.maximum(self._apply_linear(f"expand.{index}", mixed), 0)
            hidden += self._apply_linear(f"reduce.{index}", expanded)
        return self._apply_linear("output", _normalize_channels(hidden))

    def _apply_linear(self, name: str, values: Array) -> Array:
        product = values.reshape(-1, values.shape[-1]) @ self._parameters[f"{name}.weight"].T
        return (product + self._parameters[f"{name}.bias"]).reshape(*values.shape[:-1], -1)


def _normalize_channels(values: Array) -> Array:
    centered = values - values.mean(axis=-1, keepdims=True)
    return centered / np.sqrt((centered**2).mean(axis=-1, keepdims=True) + np.float32(1e-5))
