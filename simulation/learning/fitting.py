"""Fits one network with PyTorch, which the product itself never needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import trange

from actrec_ros.classification.network import DILATIONS, OUTPUT_COUNT, split_outputs
from actrec_ros.data import Array
from simulation.learning.batches import Batch, BatchSampler
from simulation.learning.examples import NO_LABEL
from simulation.learning.muon import Muon


@dataclass(frozen=True)
class _Hyperparameters:
    hidden_size: int = 128
    steps_per_batch: int = 2048
    normalization_batch_count: int = 20
    input_std_offset: float = 0.05
    input_dropout_rate: float = 0.1
    hidden_dropout_rate: float = 0.15
    head_weights: tuple[float, ...] = (1.0, 0.6, 0.6, 1.2, 1.0, 4.0)  # As in `NetworkOutputs`.
    class_weight_exponent: float = -0.25  # Of the class counts, in heads with over two classes.
    learning_rate: float = 6e-3
    warmup_update_count: int = 50
    weight_decay: float = 0.1
    max_gradient_norm: float = 1.0


_CONFIG = _Hyperparameters()


class Network(nn.Module):
    """The batched equivalent of `NetworkScorer.compute_outputs`.

    Inputs are standardized by the statistics of `sample_inputs`, float32 (steps, D).
    """

    def __init__(self, sample_inputs: Array) -> None:
        super().__init__()
        values, size = torch.from_numpy(sample_inputs), _CONFIG.hidden_size
        self.input_mean, self.input_std = values.mean(0), values.std(0) + _CONFIG.input_std_offset
        self.input = nn.Linear(sample_inputs.shape[1], size)
        self.temporal = nn.ModuleList(nn.Linear(2 * size, size) for _ in DILATIONS)
        self.hidden = nn.Linear(size, size)
        self.output = nn.Linear(size, OUTPUT_COUNT)

    def forward(self, batch: Batch) -> torch.Tensor:
        """Return the logits (steps, `OUTPUT_COUNT`)."""
        step_indices = torch.from_numpy(batch.step_indices)[:, None]
        sequence_indices = (step_indices[:, 0] == 0).cumsum(0) - 1

        def apply_dropout(values: torch.Tensor, rate: float) -> torch.Tensor:
            """Drop channels for whole sequences, so that no simulation-only feature is needed."""
            ones = torch.ones(int(sequence_indices[-1]) + 1, values.shape[1])
            return values * functional.dropout(ones, rate, self.training)[sequence_indices]

        values = (torch.from_numpy(batch.inputs) - self.input_mean) / self.input_std
        values = self.input(apply_dropout(values, _CONFIG.input_dropout_rate)).relu()
        for dilation, layer in zip(DILATIONS, self.temporal, strict=True):
            delayed = values.roll(dilation, 0) * (step_indices >= dilation)
            values = values + layer(torch.cat([values, delayed], 1)).relu()
        return self.output(self.hidden(apply_dropout(values, _CONFIG.hidden_dropout_rate)).relu())

    def to_arrays(self) -> dict[str, Array]:
        """Return the model file's arrays, with the standardization folded into the first layer."""
        arrays = {}
        for index, layer in enumerate([self.input, *self.temporal, self.hidden, self.output]):
            weight, bias = layer.weight.detach().T, layer.bias.detach()
            if index == 0:
                weight = weight / self.input_std[:, None]
                bias = bias - self.input_mean @ weight
            arrays[f"weight{index}"], arrays[f"bias{index}"] = weight.numpy(), bias.numpy()[None]
        return arrays


def fit_network(sampler: BatchSampler, seed: int, update_count: int) -> Network:
    """Return a network after `update_count` gradient updates, in evaluation mode."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    sample_step_count = _CONFIG.normalization_batch_count * _CONFIG.steps_per_batch
    network = Network(sampler.sample_batch(rng, sample_step_count).inputs)
    matrices = [layer.weight for layer in (network.input, *network.temporal, network.hidden)]
    others = [value for value in network.parameters() if all(value is not m for m in matrices)]
    muon, adam = Muon(matrices, _CONFIG.weight_decay), torch.optim.AdamW(others, fused=True)
    class_weights = [_compute_class_weights(column) for column in sampler.labels.T]
    for update in trange(update_count, desc="fitting", disable=None):
        batch = sampler.sample_batch(rng, _CONFIG.steps_per_batch)
        labels = torch.from_numpy(batch.labels.astype(np.int64)).T
        logits: Any = split_outputs(network(batch))
        head_losses = map(_compute_loss, logits, labels, class_weights)
        heads = zip(_CONFIG.head_weights, head_losses, strict=True)
        losses = torch.stack([weight * loss for weight, loss in heads]).sum(0)
        network.zero_grad()
        (losses @ torch.from_numpy(batch.weights / batch.weights.sum())).backward()
        nn.utils.clip_grad_norm_(network.parameters(), _CONFIG.max_gradient_norm)
        schedule = min((update + 1) / _CONFIG.warmup_update_count, 1 - update / update_count)
        learning_rate = adam.param_groups[0]["lr"] = _CONFIG.learning_rate * schedule
        muon.step(learning_rate)
        adam.step()
    return network.eval()


def _compute_class_weights(labels: Array) -> torch.Tensor:
    """Upweight rare classes, but less than inverse frequency, which would overpredict them."""
    counts = np.bincount(labels[labels != NO_LABEL], minlength=2) + 1
    weights = counts ** (_CONFIG.class_weight_exponent if len(counts) > 2 else 0.0)
    return torch.from_numpy(weights * counts.sum() / (weights @ counts)).float()


def _compute_loss(
    logits: torch.Tensor, labels: torch.Tensor, class_weights: torch.Tensor
) -> torch.Tensor:
    if logits.shape[1] == 1:
        logits = functional.pad(logits, (1, 0))
    return functional.cross_entropy(
        logits, labels, class_weights, ignore_index=NO_LABEL, reduction="none"
    )
