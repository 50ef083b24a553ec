from dataclasses import replace

import pytest
import torch

from voxtide.learn.data.augment import augmented
from voxtide.learn.futures import FuturesHead, futures_losses
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.outputs import Flow, Outputs
from voxtide.runtime.agreement import made_up_stream
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import layer_shapes

CONFIG = ModelConfig(
    half_width_m=3.2, widths=(2,), flow=True, horizons_s=(1.0,), modes=2, plan=True
)


def forks(sides, told):
    """A box of 2 x 2 columns goes 2 m along x, and 1.2 m to a side that the plan may tell."""
    count = len(sides)
    spans, flow_mps = torch.zeros(count, 16, 16, 2, 2).byte(), torch.zeros(count, 16, 16, 2)
    shifts_m = torch.full((count, 16, 16, 1, 2), torch.nan)
    spans[:, 4:6, 7:9, 0], flow_mps[:, 4:6, 7:9, 0] = torch.tensor([2, 6]), 2.0
    for index, side in enumerate(sides):
        spans[index, 9:11, 7 + 3 * side : 9 + 3 * side, 1] = torch.tensor([2, 6])
        shifts_m[index, 4:6, 7:9] = torch.tensor([2, 1.2 * side])
    return {
        "target_spans": spans,
        "target_shifts_xy_m": shifts_m,
        "flow_mps": flow_mps,
        "plan_xy_m": torch.tensor([[[0, 3.0 * side]] for side in sides])
        * (1 if told else torch.nan),
        "curr_from_prev": torch.eye(4).expand(count, 4, 4),
        "dt_s": torch.full((count,), 0.1),
    }


def run(head, batch):
    velocity = batch["flow_mps"].permute(0, 3, 1, 2)
    outputs = Outputs(*[None] * 4, flow=Flow(velocity, None, batch["dt_s"] > 0))
    return head(velocity.norm(dim=1, keepdim=True).expand(-1, 2, -1, -1), outputs, batch)


@pytest.fixture(scope="module")
def trained():
    torch.manual_seed(0)
    head, batch = FuturesHead(CONFIG), forks([1, -1] * 4, told=True)
    optimiser = torch.optim.Adam(head.parameters(), fused=True)
    for step in range(160):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / 160)
        turned = augmented(batch, torch.randint(8, (4,)).repeat_interleave(2))
        optimiser.zero_grad()
        sum(futures_losses(run(head, turned), turned).values()).backward()
        optimiser.step()
    return head.eval().requires_grad_(False)


def branches(trained, batch):
    """Return the layers, and the (B, 1 + K, 2) mean probability on the left and on the right."""
    layers = trained.decode(run(trained, batch))
    ends = layers["future"][:, :, 0, 9:11]
    return layers, torch.stack([ends[..., 10:12], ends[..., 4:6]], 2).mean((3, 4))


def test_with_no_plan_each_mode_takes_one_branch_and_the_marginal_both(trained):
    layers, (found,) = branches(trained, forks([1], told=False))
    assert ((found[0] > 0.3) & (found[0] < 0.7)).all()
    assert sorted((found[1:] > 0.6).tolist()) == [[False, True], [True, False]]
    assert found[1:].amin(1).max() < 0.05
    assert ((layers["mode_probability"] - 0.5).abs() < 0.15).all()
    assert layers["future_span"][0, 0, 9, 10].tolist() == [2, 6]


def test_a_plan_that_tells_the_branch_settles_the_marginal(trained):
    _, found = branches(trained, forks([1, -1], told=True))
    assert (found[:, 0] - torch.eye(2)).abs().max() < 0.3


def test_what_is_unknown_teaches_nothing():
    batch, head = forks([1], told=False), FuturesHead(CONFIG)
    batch["target_spans"][:], batch["target_shifts_xy_m"][:] = 255, torch.nan
    sum(futures_losses(run(head, batch), batch).values()).backward()
    assert not any(parameter.grad.any() for parameter in head.parameters())


@pytest.mark.parametrize("options", [{}, {"modes": 0, "plan": False, "half_width_m": 3.0}])
def test_the_layers_have_their_declared_shapes_in_half_precision(options):
    config = replace(CONFIG, widths=(4, 4), horizons_s=(1.0, 2.0, 3.0), **options)
    network, (_, inputs) = OccupancyNetwork(config).eval(), made_up_stream(config, 2)
    batch = {name: torch.tensor(array)[None] for name, array in inputs.items()}
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        decoded = network.decode(network(batch, network.initial_state())[0], batch)
    shapes = {
        name: layer.shape[1:] for name, layer in decoded._asdict().items() if layer is not None
    }
    assert shapes == layer_shapes(config)
    assert decoded.future.dtype == torch.float32 and decoded.future.isfinite().all()
