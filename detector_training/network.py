"""The heads in PyTorch, and their loss. `heads.Heads` computes the same in NumPy."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from actrec_ros.data import POSTURES
from actrec_ros.segmentation.detector import heads

_WIDTH, _BLOCK_COUNT, _KERNEL_SIDE = 96, 3, 5


class HeadNetwork(nn.Module):
    def __init__(self, token_size: int = 384) -> None:
        super().__init__()
        self.patch = nn.Linear(token_size, _WIDTH)
        self.context = nn.Linear(token_size, _WIDTH)
        blocks = range(_BLOCK_COUNT)
        self.mix = nn.ModuleList(
            nn.Conv2d(_WIDTH, _WIDTH, _KERNEL_SIDE, padding="same", groups=_WIDTH) for _ in blocks
        )
        self.expand = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in blocks)
        self.reduce = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in blocks)
        self.output = nn.Linear(_WIDTH, heads.OUTPUT_COUNT)

    def forward(self, class_tokens: Tensor, tokens: Tensor) -> Tensor:
        """From (n, 384) and (n, rows, columns, 384) to (n, rows, columns, OUTPUT_COUNT)."""
        # The class token identifies a training room at once, so most of it is dropped.
        context = self.context(functional.dropout(class_tokens, 0.6, self.training))
        channel_mask = functional.dropout(torch.ones_like(class_tokens), 0.1, self.training)
        hidden = self.patch(tokens * channel_mask[:, None, None]) + context[:, None, None]
        for mix, expand, reduce in zip(self.mix, self.expand, self.reduce, strict=True):
            mixed = mix(hidden.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            hidden = hidden + reduce(expand(functional.layer_norm(mixed, (_WIDTH,))).relu())
        return self.output(functional.layer_norm(hidden, (_WIDTH,)))


def compute_loss(outputs: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
    """`batch` comes from `generate_batches`."""
    weight = batch["weight"]
    mask_logits = functional.pixel_shuffle(
        outputs[..., heads.MASK].permute(0, 3, 1, 2), heads.MASK_UPSAMPLING
    )[:, 0]
    loss = 6 * _compute_binary_loss(mask_logits, batch["mask"], 1 + batch["mask"])
    loss += _compute_binary_loss(outputs[..., heads.REGIONS], batch["regions"], 1)

    overlap = _compute_box_iou(outputs[..., heads.BOX], batch["boxes"])
    loss += 2 * _average(1 - overlap, weight)
    coverage = functional.avg_pool2d(batch["mask"], heads.MASK_UPSAMPLING)
    is_background = coverage == 0
    quality = overlap.detach() * (weight > 0)
    loss += 6 * _compute_binary_loss(
        outputs[..., heads.SCORE], quality, is_background + 15 * weight
    )

    posture, on_floor, view = batch["attributes"].unbind(-1)
    # Posture predicts the floor well enough to hide the cases that matter: beds, and floor sitting.
    is_lying, is_sitting = (posture == POSTURES.index(name) for name in ("lying", "sitting"))
    is_exception = (is_lying & (on_floor == 0)) | (is_sitting & (on_floor == 1))
    floor_weight = weight * (1 + is_exception)
    loss += 2 * _compute_binary_loss(outputs[..., heads.ON_FLOOR], on_floor.float(), floor_weight)
    for columns, labels, factor in ((heads.POSTURE, posture, 1), (heads.VIEW, view, 0.5)):
        errors = functional.cross_entropy(
            outputs[..., columns].movedim(-1, 1), labels.clamp(0), reduction="none"
        )
        loss += factor * _average(errors, weight * (labels >= 0))
    return loss


def _average(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / (weight.sum() + 1e-3)


def _compute_binary_loss(logits: Tensor, targets: Tensor, weight: Tensor | int) -> Tensor:
    errors = functional.binary_cross_entropy_with_logits(logits, targets.clamp(0), reduction="none")
    return _average(errors, weight * (targets >= 0))


def _compute_box_iou(log_distances: Tensor, boxes: Tensor) -> Tensor:
    rows, columns = (torch.arange(n, device=boxes.device) + 0.5 for n in boxes.shape[1:3])
    centers = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
    distances = log_distances.clamp(max=4).exp() - heads.BOX_OFFSET
    start, end = centers - distances[..., :2], centers + distances[..., 2:]
    common = (end.minimum(boxes[..., 2:]) - start.maximum(boxes[..., :2])).clamp(0).prod(-1)
    areas = (end - start).clamp(0).prod(-1) + (boxes[..., 2:] - boxes[..., :2]).prod(-1)
    return common / (areas - common + 1e-6)
