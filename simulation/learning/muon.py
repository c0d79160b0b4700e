"""The Muon optimizer (Jordan et al., 2024), in single precision.

PyTorch's implementation uses bfloat16, which is eight times slower on CPUs without native support.
"""

from collections.abc import Sequence

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
_ADAM_UPDATE_RMS = 0.2


class Muon:
    """Updates weight matrices by their orthogonalized Nesterov momentum."""

    def __init__(self, matrices: Sequence[torch.Tensor], weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._momentum_buffers = {matrix: torch.zeros_like(matrix) for matrix in matrices}

    def step(self, learning_rate: float) -> None:
        for matrix, momentum in self._momentum_buffers.items():
            assert matrix.grad is not None
            nesterov = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            update = _ADAM_UPDATE_RMS * max(matrix.shape) ** 0.5 * _orthogonalize_matrix(nesterov)
            matrix.data -= learning_rate * (update + self._weight_decay * matrix.data)


def _orthogonalize_matrix(matrix: torch.Tensor) -> torch.Tensor:
    """Return a matrix with the same singular vectors, and singular values near 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
