import numpy as np
import pytest
import torch

import voxtide as vt
from voxtide.learn.flow import FlowHead, decode_flow, flow_losses, tracked_planes
from voxtide.learn.outputs import Flow
from voxtide.runtime.voxels import MOVING, STANDING, UNKNOWN, column_flow


def test_a_column_gets_its_movers_mean_and_unknown_flow_is_not_standing():
    state, flow_mps = np.zeros((2, 1, 4), np.uint8), np.full((2, 1, 4, 2), np.nan, np.float32)
    state[0], flow_mps[0, 0, :3] = vt.State.OCCUPIED, [(0, 0), (2, 1), (4, -3)]
    grid = vt.GridSpec((0, 0, 0), 1.0, state.shape)
    moves, velocity = column_flow(vt.Occupancy(grid, state, flow_mps=flow_mps))
    assert moves[:, 0].tolist() == [[STANDING, MOVING, MOVING, UNKNOWN], [UNKNOWN] * 4]
    assert velocity[:, 0].tolist() == [[3, -1], [0, 0]]


@pytest.mark.parametrize(("code", "has_past"), [(UNKNOWN, True), (MOVING, False)])
def test_unknown_flow_and_first_frames_teach_nothing(code, has_past):
    velocity, moving = (torch.ones(1, n, 3, 3, requires_grad=True) for n in (2, 4))
    batch = {"moves": torch.full((1, 3, 3, 4), code), "flow_mps": torch.zeros(1, 3, 3, 2)}
    loss = sum(flow_losses(Flow(velocity, moving, torch.tensor([has_past])), batch).values())
    loss.backward()
    assert loss == 0
    assert not velocity.grad.any()
    assert not moving.grad.any()


def test_a_head_that_corrects_nothing_spreads_the_tracked_velocity_to_its_neighbours():
    head, flow_mps = FlowHead(4, 2, is_tracked=True), torch.zeros(2, 12, 9, 2)
    torch.nn.init.zeros_(head.layers[-1].weight)
    torch.nn.init.zeros_(head.layers[-1].bias)
    flow_mps[:, 2, 4] = torch.tensor([6.0, -2.0])
    flow = head(torch.randn(2, 4, 12, 9), torch.tensor([True, False]), tracked_planes(flow_mps, 1))
    layers = decode_flow(flow)
    assert layers["velocity"][0, 5, 7].tolist() == pytest.approx([6, -2])
    assert not layers["velocity"][0, 6:].any()
    assert layers["moves"][0, :, :, 0].eq(MOVING).nonzero().tolist() == [[2, 4]]
    assert (layers["moves"][1] == UNKNOWN).all()
