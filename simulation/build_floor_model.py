"""Fits the network that finds people on the floor: `python -m simulation.build_floor_model`."""

import argparse

import numpy as np
import torch
from torch import nn

from actrec_ros.segmentation.depth.floor_people import LAYERS, OUTPUT_STRIDE, WEIGHTS_PATH
from actrec_ros.workers import WorkerPool, get_core_count
from simulation.common import Array, Rng
from simulation.learning.floor_examples import (
    IGNORED_LABEL,
    INPUT_QUANTIZATION,
    generate_floor_examples,
)

SCENE_COUNT, UPDATE_COUNT = 1300, 4000
_CHANNEL_COUNTS = (8, 16, *[24] * (len(LAYERS) - 1))
_BATCH_SIZE = 16
_CROP_HEIGHT, _CROP_WIDTH = 64, 96
_LEARNING_RATE = 6e-3
_HEIGHT_CHANNEL, _LATERAL_SLOPE_CHANNEL = 1, 6
_MIN_OBJECT_HEIGHT = 4  # Quantized; the floor itself is left out of the loss.


class FloorNetwork(nn.Module):
    """The trainable form of `floor_people.compute_probabilities`."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
            for inputs, outputs, (stride, dilation) in zip(
                _CHANNEL_COUNTS, _CHANNEL_COUNTS[1:], LAYERS, strict=False
            )
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(count) for count in _CHANNEL_COUNTS[1:])
        self.output = nn.Conv2d(_CHANNEL_COUNTS[-1], 1, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return logits (N, h / 4, w / 4) for inputs (N, 8, h, w)."""
        for convolution, norm, (stride, _) in zip(
            self.convolutions, self.norms, LAYERS, strict=True
        ):
            outputs = torch.relu(norm(convolution(features)))
            features = outputs + features if stride == 1 else outputs
        logits: torch.Tensor = self.output(features)[:, 0]
        return logits

    def to_arrays(self) -> dict[str, Array]:
        """Return the weights, with each batch normalization folded into its convolution."""
        state = {name: value.numpy() for name, value in self.state_dict().items()}
        arrays = {
            "output_kernel": state["output.weight"].ravel(),
            "output_bias": state["output.bias"],
        }
        for index in range(len(LAYERS)):
            weight, bias, mean, variance = (
                state[f"norms.{index}.{name}"]
                for name in ("weight", "bias", "running_mean", "running_var")
            )
            scale = weight / np.sqrt(variance + 1e-5)
            kernel = state[f"convolutions.{index}.weight"].transpose(2, 3, 1, 0)
            arrays |= {f"kernel_{index}": kernel * scale, f"bias_{index}": bias - mean * scale}
        return arrays


def _sample_crop(rng: Rng, inputs: Array, labels: Array) -> tuple[Array, Array]:
    """Return a randomly mirrored crop around a random pixel of a low object."""
    heights = inputs[::4, ::4, _HEIGHT_CHANNEL]
    low_pixels = np.argwhere((heights > _MIN_OBJECT_HEIGHT) & (heights < INPUT_QUANTIZATION / 4))
    center = 4 * rng.choice(low_pixels) if len(low_pixels) else np.zeros(2)
    size = np.array([_CROP_HEIGHT, _CROP_WIDTH])
    top, left = np.clip(center - size * rng.uniform(0.3, 0.8, 2), 0, labels.shape - size).astype(
        int
    )
    window = np.s_[top : top + _CROP_HEIGHT, left : left + _CROP_WIDTH]
    inputs, labels = inputs[window], labels[window]
    if rng.random() < 0.5:
        inputs, labels = inputs[:, ::-1].copy(), labels[:, ::-1]
        inputs[..., _LATERAL_SLOPE_CHANNEL] *= -1
    return inputs, labels


def fit_floor_network(
    examples: list[tuple[Array, Array]], seed: int, update_count: int
) -> FloorNetwork:
    """Minimize the cross-entropy of the pixels above the floor."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), FloorNetwork()
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, update_count, pct_start=0.1
    )
    for _ in range(update_count):
        indices = rng.integers(len(examples), size=_BATCH_SIZE)
        crops = [_sample_crop(rng, *examples[index]) for index in indices]
        inputs, labels = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        grid = np.s_[:, ::OUTPUT_STRIDE, ::OUTPUT_STRIDE]
        is_scored = inputs[grid][..., _HEIGHT_CHANNEL] >= _MIN_OBJECT_HEIGHT
        is_scored &= labels[grid] != IGNORED_LABEL
        logits = network(inputs.permute(0, 3, 1, 2) / INPUT_QUANTIZATION)
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, (labels[grid] > 0).float(), is_scored.float()
        )
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", type=int, default=SCENE_COUNT)
    parser.add_argument("--updates", type=int, default=UPDATE_COUNT)
    parser.add_argument("--jobs", type=int, default=get_core_count(), help="rendering processes")
    args = parser.parse_args()
    scenes = WorkerPool(args.jobs, show_progress=True).map(
        generate_floor_examples, range(args.seed, args.seed + args.scenes), "Rendering scenes"
    )
    examples = [example for views in scenes for example in views]
    arrays = fit_floor_network(examples, args.seed, args.updates).to_arrays()
    np.savez(WEIGHTS_PATH, **{name: array.astype(np.float16) for name, array in arrays.items()})


if __name__ == "__main__":
    main()
