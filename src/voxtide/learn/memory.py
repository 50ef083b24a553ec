"""The network's two memories: of what was sensed, before the trunk, and of what it believed."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtide.learn.fusion import TemporalOccupancyFusion
from voxtide.runtime.config import ModelConfig

_IN_SERIES = 2.5  # one memory feeds the other, so both must be this much quicker to halve in time
_WATCHED = 8  # channels whose slip is worked out
_USUAL_S, _SHORTEST_S = 0.1, 0.01


class Memories(nn.Module):
    """The first shows the trunk what has changed and what is hidden. The second steadies it.

    Neither feeds itself through the trunk, so nothing can latch or grow.
    """

    def __init__(self, config: ModelConfig, bev_extent: Sequence[float]) -> None:
        super().__init__()
        kind = TemporalOccupancyFusion
        if config.temporal == "attention":
            from voxtide.learn.attention.temporal import TemporalAttention

            kind = TemporalAttention
        self._width = config.widths[0]
        ages = config.half_life_s / _IN_SERIES, config.max_age_s
        self.sensed, self.believed = (kind(self._width, bev_extent, *ages) for _ in range(2))
        slow = torch.linspace(-2, 0, self._width)  # so that movers leave trails from the start
        self.sensed.gate.load_state_dict({"bias": slow}, strict=False)
        watched = min(_WATCHED, self._width)
        self.slip = nn.Conv2d(2 * watched, self._width, 1, bias=False) if config.flow else None
        self.pace = nn.Parameter(torch.zeros(3, self._width, 1, 1))
        """What a first frame and the time step add to the change, and the latter's gain on it."""

    def forward(
        self,
        present: Tensor,
        state: Tensor,
        inputs: Mapping[str, Tensor],
        trunk: Callable[[Tensor], Tensor],
    ) -> tuple[Tensor, Tensor]:
        """Return the belief and the next state. `trunk` takes the present and the past's change."""
        motion = inputs["curr_from_prev"], inputs["dt_s"]
        sensed, sensed_s, believed, believed_s = torch.split(state, [self._width, 1] * 2, 1)
        sensed, sensed_s = self.sensed.step(present, sensed, sensed_s, *motion)
        change = (sensed - present).to(present.dtype)
        if self.slip is not None:
            change = change + self.slip(_slips(present[:, -_WATCHED:], change[:, -_WATCHED:]))
        change = self._paced(change, inputs["dt_s"]).to(present.dtype)
        bev = trunk(torch.cat([present, change], 1))
        believed, believed_s = self.believed.step(bev, believed, believed_s, *motion)
        return believed, torch.cat([sensed, sensed_s, believed, believed_s], 1)

    def _paced(self, change: Tensor, dt_s: Tensor) -> Tensor:
        """The same change means another speed at another frame rate."""
        dt_s = dt_s.float().reshape(-1, 1, 1, 1)
        goes_on = self.sensed.goes_on(dt_s)
        slowness = (torch.where(goes_on, dt_s, _USUAL_S).clamp(min=_SHORTEST_S) / _USUAL_S).log()
        first, shift, gain = self.pace
        paced: Tensor = change * (1 + gain * slowness) + (first * ~goes_on + shift * slowness)
        return paced


def _slips(present: Tensor, change: Tensor) -> Tensor:
    """Return the change times the slope along x and along y, as in Lucas and Kanade's flow.

    Their signs tell which way a thing moves, which convolutions are slow to find for themselves.
    """
    padded = functional.pad(present, (1, 1, 1, 1))
    slopes = (
        padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1],
        padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2],
    )
    return torch.cat([4 * change * slope for slope in slopes], 1)
