"""What the futures are trained by. No term is weighted by class, so each stays a probability."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from voxtide.learn.data.examples import IGNORE
from voxtide.learn.futures.head import Futures, enlarged
from voxtide.learn.futures.points import picked

_SOFT_M = 0.2  # below this, an error counts as its square
_LOSERS = 0.04  # the share of the modes that lose, which keeps them alive


def futures_losses(futures: Futures, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the terms, already weighted. What is unknown gives none."""
    spans = batch["target_spans"].permute(0, 3, 1, 2, 4).float()
    known = (spans[..., 1] != IGNORE).float()
    filled = known * (spans[..., 1] > 0)
    has_past = futures.has_past.float()[:, None, None]
    said = enlarged(futures.spans.permute(0, 1, 3, 4, 2), (spans.shape[2], spans.shape[3]))
    return {
        "movers": 10 * _entropy(futures.source, filled[:, 0], known[:, 0] * has_past),
        "marginal": 10 * _entropy(futures.marginal, filled[:, 1:], known[:, 1:]),
        "spans": 0.05 * _mean((said - spans[:, 1:]).abs().mean(4), filled[:, 1:]),
        **_winner_takes_all(futures, batch["target_shifts_xy_m"]),
    }


def _winner_takes_all(futures: Futures, shifts_xy_m: Tensor) -> dict[str, Tensor]:
    """One mode wins a whole scene at all horizons. Each scene counts once, however full."""
    true_m = picked(shifts_xy_m.flatten(1, 2).flatten(2), futures.columns)
    true_m = torch.unflatten(true_m, 2, (-1, 2)).permute(0, 3, 2, 1)[:, :, None]
    known = true_m.isfinite().all(1).float() * futures.has_past.float()[:, None, None, None]
    misses_m = futures.shifts_m - true_m.nan_to_num(0, 0, 0)
    errors_m = (misses_m.square().sum(1) + _SOFT_M**2).sqrt() - _SOFT_M
    counts = known.sum((2, 3))
    errors_m = (errors_m * known).sum((2, 3)) / counts.clamp(min=1)
    modes, counted = errors_m.shape[1], (counts[:, 0] > 0).float()
    wins = (errors_m.argmin(1, keepdim=True) == torch.arange(modes, device=known.device)).float()
    shares = wins * (1 - _LOSERS) + _LOSERS / modes
    return {
        "shifts": 0.3 * _mean((errors_m * shares).sum(1), counted),
        "modes": 0.1 * _mean(-(futures.mode_logits.log_softmax(1) * wins).sum(1), counted),
    }


def _entropy(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    wrong = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return _mean(wrong, known)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
