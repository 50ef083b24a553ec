"""Muon (Jordan et al., 2024), which learns these networks much sooner than AdamW alone.

PyTorch's own takes only 2D weights, and one at a time, which keeps a GPU waiting for the host.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

_THINNEST = 16
_MOMENTUM = 0.95
_ITERATIONS, _QUINTIC = 5, (3.4445, -4.775, 2.0315)
_ADAMS_STEP = 0.2  # the usual root mean square of AdamW's, so that one rate suits both


def is_matrix(weights: Tensor) -> bool:
    """Return whether weights map enough inputs to enough outputs to be worth orthogonalising."""
    return weights.ndim > 1 and min(len(weights), weights.shape[1:].numel()) >= _THINNEST


class Muon(torch.optim.AdamW):
    """AdamW, except that groups marked `orthogonal` step along their orthogonalised momentum."""

    half = False
    """Whether to orthogonalise in bfloat16, which is enough, and faster where the device has it."""

    def step(self, closure: Any = None) -> Any:
        groups = self.param_groups
        self.param_groups = [group for group in groups if not group["orthogonal"]]
        super().step(closure)
        self.param_groups = groups
        for group in groups:
            used = [weights for weights in group["params"] if weights.grad is not None]
            if group["orthogonal"] and used:
                self._step_orthogonally(used, group["lr"], group["weight_decay"])

    @torch.no_grad()
    def _step_orthogonally(self, used: list[nn.Parameter], rate: float, decay: float) -> None:
        for weights in used:
            if not self.state[weights]:
                self.state[weights]["exp_avg"] = torch.zeros_like(weights)
        layers: list[Tensor] = list(used)
        gradients = [weights.grad for weights in used if weights.grad is not None]
        momenta = [self.state[weights]["exp_avg"] for weights in used]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        ahead = torch._foreach_lerp(gradients, momenta, _MOMENTUM)  # Nesterov's
        torch._foreach_mul_(layers, 1 - rate * decay)
        matrices = orthogonalised([direction.flatten(1) for direction in ahead], self.half)
        for weights, matrix in zip(used, matrices, strict=True):
            size = rate * _ADAMS_STEP * max(matrix.shape) ** 0.5
            weights.sub_(torch.unflatten(matrix, 1, weights.shape[1:]), alpha=size)


def orthogonalised(matrices: list[Tensor], half: bool = False) -> list[Tensor]:
    """Return the matrices with their singular values brought near 1, by Newton and Schulz.

    Those with the same shorter side go as one batch, since rows of zeros change nothing.
    """
    talls = [matrix.T if len(matrix) < matrix.shape[1] else matrix for matrix in matrices]
    by_width, results = defaultdict(list), list(matrices)
    for index, tall in enumerate(talls):
        by_width[tall.shape[1]].append(index)
    for indices in by_width.values():
        batch = pad_sequence([talls[index] for index in indices], batch_first=True)
        batch = batch / (torch.linalg.matrix_norm(batch, keepdim=True) + 1e-12)
        batch = batch.bfloat16() if half else batch
        for _ in range(_ITERATIONS):
            gram = batch.mT @ batch
            powers = torch.baddbmm(gram, gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2])
            batch = torch.baddbmm(batch, batch, powers, beta=_QUINTIC[0])
        for index, padded in zip(indices, batch, strict=True):
            tall = padded[: len(talls[index])]
            results[index] = tall if tall.shape == matrices[index].shape else tall.T
    return results
