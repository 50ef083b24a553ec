from dataclasses import replace

import pytest
import torch

from benchmarks.flashocc import FlashOcc, Splat, TrainableFlashOcc
from benchmarks.network_speed import CONFIG, frame, ring
from voxtide.core.grid import GridSpec
from voxtide.learn.fast import FastNetwork
from voxtide.learn.heads.decoding import _best_at_once, _best_in_turn
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.objective import losses

SMALL = replace(CONFIG, image_size=(32, 64), half_width_m=4.8)
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
@torch.no_grad()
def test_the_fast_network_streams_as_the_plain_one_does_when_a_camera_drops_out(device):
    torch.manual_seed(0)
    network = OccupancyNetwork(SMALL)
    state, frames = network.initial_state(), [frame(network, index) for index in range(3)]
    for inputs in frames * 3:
        network(inputs, state)  # gives the batch norms something to fold
    frames[2] |= {name: frames[2][name][:, 1:] for name in ("images", "image_from_cell")}
    fast, plain_argmax = FastNetwork(network, device), FastNetwork(network, device).argmax
    assert not any(isinstance(m, torch.nn.BatchNorm2d) for m in fast.network.cameras.modules())
    for inputs in frames:
        outputs, state = network.eval()(inputs, state)
        wanted, tolerance = network.decode(outputs, inputs), 1e-5 if device == "cpu" else 5e-3
        assert (fast(inputs).probability.cpu() - wanted.probability).abs().max() < tolerance
        assert (plain_argmax(inputs).cpu() == wanted.argmax).float().mean() > 0.99


def test_the_gpus_way_to_decode_agrees_with_the_cpus_even_in_ties():
    logits = torch.randn(2, 17, 3, 4, 5, generator=torch.Generator().manual_seed(0)).round()
    torch.testing.assert_close(_best_at_once(logits), _best_in_turn(logits))


def test_flashocc_has_the_size_of_m0():
    with torch.device("meta"):
        assert sum(weight.numel() for weight in FlashOcc(CONFIG).parameters()) == 39_938_892


def test_flashocc_splats_a_pixel_into_the_cell_at_its_depth():
    grid = GridSpec.around_ego()
    shares = torch.zeros(6, 16, 44, 44)
    shares[0, 5, 21, 19] = shares[0, 5, 21, 43] = 1  # 20 m ahead, and past the grid
    matrices = ring(grid, CONFIG.image_size)[None]
    bev = Splat(grid.shape, CONFIG.image_size)(torch.ones(6, 16, 44, 64), shares, matrices)
    assert bev[0, 0].nonzero().tolist() == [[152, 100]]  # at (21.03, 0.36) m
    assert bev.sum() == 64


def test_flashocc_takes_voxtides_loss_and_decodes():
    network = TrainableFlashOcc(SMALL)
    voxels = torch.ones(1, *network.grid.shape, dtype=torch.uint8)
    batch = frame(network, 0) | dict.fromkeys(("target", "target_top", "live_map"), voxels)
    batch["depth_m"] = torch.full((1, 6, 4, 8), 3.0)
    outputs, _ = network(batch, network.initial_state())
    losses(outputs, batch, None)["depth"].backward()
    assert network.pixels[-1].bias.grad[2] < 0  # the bin at 3 m is to grow
    assert network.decode(outputs, batch).state.shape == voxels.shape
