"""Builds an int8 ONNX graph of DINOv2 from its published safetensors, without PyTorch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from actrec_ros.data import Array

_HEAD_SIZE = 64
_MAX_WEIGHT = 63
"""Seven bits: with eight, the int16 sums of AVX2's multiply-add instruction saturate."""
_IMAGE_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGE_STD = np.array([0.229, 0.224, 0.225], np.float32)


def convert_backbone(weights: Mapping[str, Array]) -> bytes:
    """Return a serialized ONNX model.

    Its inputs are `patches`, (n, 588) float32 BGR values from 0 to 255 in (y, x, channel) order,
    and `row_weights` (rows, 37) and `column_weights` (columns, 37), which interpolate the position
    embeddings to a grid of n = rows × columns. Its output `tokens` is (1 + n, 384), class first.
    """
    graph = _GraphBuilder(weights)
    tokens = graph.add_embedding()
    for index in range(sum(name.endswith("norm1.weight") for name in weights)):
        tokens = graph.add_block(tokens, f"encoder.layer.{index}")
    graph.nodes.append(
        helper.make_node("Identity", [graph.add_norm(tokens, "layernorm")], ["tokens"])
    )
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
        for name in ("patches", "row_weights", "column_weights", "tokens")
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


class _GraphBuilder:
    """Each `add_` method returns the name of the tensor that it computes."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._weights = weights
        self._width = len(weights["layernorm.weight"])

    def add_node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_reshape(self, tensor: str, *shape: int) -> str:
        return self.add_node("Reshape", tensor, np.array(shape, np.int64))

    def add_norm(self, tensor: str, name: str) -> str:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.add_node("LayerNormalization", tensor, scale, bias, epsilon=1e-6)

    def add_linear(self, tensor: str, name: str, gain: Array | float = 1.0) -> str:
        matrix = self._weights[f"{name}.weight"].T * gain
        scale = np.abs(matrix).max(axis=0) / _MAX_WEIGHT + np.float32(1e-12)
        quantized = np.rint(matrix / scale).astype(np.int8)
        inputs = tensor, quantized, scale, "", self._weights[f"{name}.bias"] * gain
        return self.add_node("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def add_embedding(self) -> str:
        # Input normalization and the BGR order are folded into the patch projection.
        kernel = self._weights["embeddings.patch_embeddings.projection.weight"].transpose(
            2, 3, 1, 0
        )
        kernel = kernel / _IMAGE_STD[:, None]
        bias = self._weights["embeddings.patch_embeddings.projection.bias"]
        bias = bias - (kernel * _IMAGE_MEAN[:, None]).sum(axis=(0, 1, 2))
        tokens = self.add_node(
            "MatMul", "patches", kernel[:, :, ::-1].reshape(-1, self._width) / 255
        )

        class_position, *_ = positions = self._weights["embeddings.position_embeddings"][0]
        side = round((len(positions) - 1) ** 0.5)
        grid = self.add_node("MatMul", "row_weights", (positions[1:] + bias).reshape(side, -1))
        grid = self.add_node(
            "MatMul", "column_weights", self.add_reshape(grid, -1, side, self._width)
        )
        tokens = self.add_node("Add", tokens, self.add_reshape(grid, -1, self._width))
        class_token = self._weights["embeddings.cls_token"][0] + class_position
        return self.add_node("Concat", class_token, tokens, axis=0)

    def add_block(self, tokens: str, name: str) -> str:
        normalized = self.add_norm(tokens, f"{name}.norm1")

        def project(part: str, order: list[int], gain: float = 1.0) -> str:
            projected = self.add_linear(normalized, f"{name}.attention.attention.{part}", gain)
            heads = self.add_reshape(projected, 0, -1, _HEAD_SIZE)
            return self.add_node("Transpose", heads, perm=order)

        query, key = project("query", [1, 0, 2], _HEAD_SIZE**-0.5), project("key", [1, 2, 0])
        attention = self.add_node("Softmax", self.add_node("MatMul", query, key))
        mixed = self.add_node("MatMul", attention, project("value", [1, 0, 2]))
        mixed = self.add_reshape(self.add_node("Transpose", mixed, perm=[1, 0, 2]), 0, -1)
        gains = [self._weights[f"{name}.layer_scale{index}.lambda1"] for index in (1, 2)]
        mixed = self.add_linear(mixed, f"{name}.attention.output.dense", gains[0])
        tokens = self.add_node("Add", tokens, mixed)
        hidden = self.add_linear(self.add_norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self.add_node("Gelu", hidden, domain="com.microsoft")
        return self.add_node("Add", tokens, self.add_linear(hidden, f"{name}.mlp.fc2", gains[1]))
