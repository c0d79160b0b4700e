"""Fits the heads on the frozen backbone's stored tokens."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import torch
from tqdm import tqdm

from actrec_ros.data import Array
from actrec_ros.segmentation.detector import heads
from actrec_ros.segmentation.detector.backbone import Backbone, resize_to_grid
from detector_training.examples import Example
from detector_training.network import HeadNetwork, compute_loss

_LEARNING_RATE, _WEIGHT_DECAY = 3e-3, 0.1
_FLOOR_PATCH_COUNT = 120


def fit_heads(
    batches: Sequence[dict[str, Array]],
    epoch_count: int,
    seed: int,
    excluded_sources: Collection[str] = (),
) -> HeadNetwork:
    """Samples with any pixel from `excluded_sources` are left out."""
    torch.manual_seed(seed)
    network, step_count = HeadNetwork(), epoch_count * len(batches)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, step_count, pct_start=0.1
    )
    order = torch.cat([torch.randperm(len(batches)) for _ in range(epoch_count)])
    for index in tqdm(order.tolist(), "Fitting", mininterval=20):
        arrays = dict(batches[index])
        keep = [set(text.split()).isdisjoint(excluded_sources) for text in arrays.pop("sources")]
        if any(keep):
            batch = {name: torch.from_numpy(values[keep]) for name, values in arrays.items()}
            optimizer.zero_grad()
            outputs = network(batch["class_token"].float(), batch["tokens"].float())
            compute_loss(outputs, batch).backward()
            optimizer.step()
        schedule.step()
    return network.eval()


@torch.no_grad()
def predict_floors(network: HeadNetwork, backbone: Backbone, examples: Iterable[Example]) -> None:
    """Set each example's `predicted_floor`."""
    for example in examples:
        tokens = backbone.compute_tokens(resize_to_grid(example.image, _FLOOR_PATCH_COUNT))
        outputs = network(*(torch.from_numpy(np.array([values])) for values in tokens))
        example.predicted_floor = outputs[0, ..., heads.REGIONS.start].sigmoid().numpy()
