from dataclasses import replace

import numpy as np
import pytest
import torch

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import State
from voxtide.learn.export import to_onnx
from voxtide.learn.heads import make_head, octree
from voxtide.learn.heads.decoding import decode
from voxtide.learn.heads.losses import voxel_losses
from voxtide.learn.lidar import halved
from voxtide.learn.losses import class_weights
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.streaming import TorchEngine
from voxtide.runtime.agreement import disagreement, made_up_stream
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid, trunk_grid
from voxtide.runtime.session import OnnxEngine

HEADS = "channels", "conv3d", "coarse_to_fine"
SMALL = ModelConfig(
    voxel_size_m=0.2,
    half_width_m=1.6,
    height_m=2.4,
    class_names=("ground", "manmade", "pedestrian"),
    widths=(8, 8),
    head="coarse_to_fine",
    kept_share=0.5,
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def features(config, batch=2):
    return torch.randn(batch, config.widths[0], *trunk_grid(config).shape[:2])


def scene(config):
    """Return a batch of a road and a pole, each with the pole elsewhere."""
    target = torch.zeros(2, *model_grid(config).shape, dtype=torch.uint8)
    target[..., 0], target[..., 1] = 255, 1
    target[0, 1, 6, 1:5], target[1, 5, 2, 1:5] = 3, 3
    codes = torch.where(target == 0, 1, 130 * (target != 255)).byte()
    return {"target": target, "target_top": codes, "sweep": codes, "live_map": codes}


def refined(outputs, like):
    kept = torch.zeros(like.shape, dtype=torch.bool).flatten(1)
    return kept.scatter_(1, outputs.fine[-1].cells, True).view(like.shape)


def stubborn(config, free_logit):
    """Return a head that says the same of every cell, and that all of it was seen."""
    head = make_head(config).eval().requires_grad_(False)
    for readout in head.readouts:
        for weights in readout.parameters():
            weights.zero_()
        readout.linear.bias[:: readout.channels] = free_logit
        readout.linear.bias[readout.channels - 3 :: readout.channels] = 9
    return head


@pytest.mark.parametrize("size_m", [0.4, 0.2, 0.1])
@pytest.mark.parametrize("head", HEADS)
def test_every_weight_gets_a_finite_gradient_in_half_precision(head, size_m):
    config = replace(SMALL, head=head, voxel_size_m=size_m, live_map=True)
    module, batch = make_head(config), scene(config)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = module(features(config), batch, None)
    sum(voxel_losses(outputs, batch, class_weights([90, 9, 0, 1]), 1, 1).values()).backward()
    assert all(w.grad.isfinite().all() and w.grad.any() for w in module.parameters())
    assert {layer.shape for layer in decode(outputs, batch, config)[:5]} == {batch["sweep"].shape}


@pytest.mark.parametrize("head", HEADS)
def test_a_head_answers_where_its_features_change(head):
    config = replace(SMALL, head=head, half_width_m=3.2, kept_share=1.0)
    module, bev, batch = make_head(config).eval(), features(config), scene(config)
    changed = bev.clone()
    changed[1, :, 2, 13] += 5
    before, after = (module(each, batch, None).logits for each in (bev, changed))
    example, x, y = (before != after).any(1).any(1).nonzero().float().mean(0)
    side_m = 2 * config.half_width_m / before.shape[-1]
    assert example == 1
    assert [(x + 0.5) * side_m, (y + 0.5) * side_m] == pytest.approx([1.0, 5.4], abs=0.25)


def test_coarse_to_fine_learns_a_scene_down_to_its_voxels():
    head, bev, batch = make_head(SMALL), features(SMALL), scene(SMALL)
    optimiser = torch.optim.Adam(head.parameters(), 0.02)
    for _ in range(60):
        optimiser.zero_grad()
        sum(voxel_losses(head(bev, batch, None), batch, None).values()).backward()
        optimiser.step()
    decoded, target = decode(head.eval()(bev, batch, None), batch, SMALL), batch["target"]
    named = (target != 255) & (torch.arange(target.shape[3]) != 1)  # the pole's foot is on the road
    assert torch.equal(decoded.argmax[named], target[named])
    assert (decoded.state[..., 1] == State.OCCUPIED).all()
    assert (decoded.state[target == 0] == State.FREE).all()
    assert not (decoded.state[target == 255] == State.FREE).any()


def test_a_cell_is_taught_free_only_if_all_of_it_was_seen():
    batch = scene(SMALL)
    batch["live_map"] = batch["live_map"].clone()
    batch["live_map"][0, 5, 14, 9] = 0
    outputs = make_head(SMALL)(features(SMALL), batch, None)
    evidence = outputs.fine[0].outputs.evidence
    (slope,) = torch.autograd.grad(voxel_losses(outputs, batch, None)["whole"], evidence)
    raised = slope.view(2, 4, 4, 3)[..., 2] < 0
    assert (~raised).nonzero().tolist() == [[0, 1, 3]]


@pytest.mark.parametrize("size_m", [0.4, 0.2, 0.1])
def test_a_return_over_the_budget_is_never_free(size_m):
    config = replace(SMALL, voxel_size_m=size_m, kept_share=0.05)
    sweep = torch.where(torch.rand(2, *model_grid(config).shape) < size_m**3, 99, 1).byte()
    outputs = stubborn(config, 20)(features(config), {"sweep": sweep}, None)
    state, kept = decode(outputs, {"sweep": sweep}, config).state, refined(outputs, sweep)
    assert (state == State.FREE).any()
    assert not (state[sweep > 1] == State.FREE).any()
    assert state[(sweep > 1) & ~kept].unique().tolist() == [State.OCCUPIED]


def test_what_may_hold_a_surface_over_the_budget_is_an_obstacle_of_full_height():
    inputs = {"sweep": torch.ones(2, *model_grid(SMALL).shape, dtype=torch.uint8)}
    outputs = stubborn(SMALL, 0.5)(features(SMALL), inputs, None)
    decoded, kept = decode(outputs, inputs, SMALL), refined(outputs, inputs["sweep"])
    assert kept.float().mean() == SMALL.kept_share / 2
    assert (decoded.state[~kept] == State.OCCUPIED).all()
    assert (decoded.top[~kept] > 0.99).all()


@pytest.mark.parametrize("name", ["sweep", "target"])
def test_returns_are_refined_first_and_in_training_true_surfaces(name):
    truth = scene(SMALL)["target"]
    inputs = {"sweep": torch.zeros_like(truth)} | {name: scene(SMALL)[name]}
    head, surface = stubborn(SMALL, 20), (truth != 0) & (truth != 255)
    for training in (True, False):
        kept = refined(head.train(training)(features(SMALL), inputs, None), truth)
        assert kept[surface].all() == (training or name == "sweep")


def test_a_grid_of_broken_cells_is_refused():
    with pytest.raises(VoxtideError, match=r"whole 0\.8 m cells"):
        make_head(replace(SMALL, height_m=2.0))


def test_children_lie_in_their_parent_and_paint_over_it():
    shape, parent = (3, 5, 2), np.ravel_multi_index((2, 3, 1), (3, 5, 2))
    cells = octree.children(torch.tensor([[parent]]), shape)
    assert octree.centres(cells, (6, 10, 4)).mean(1).tolist() == [[5, 7, 3]]
    coarse = torch.arange(30)[None]
    wanted = np.kron(np.arange(30).reshape(shape), np.ones((2, 2, 2), int))
    wanted[4:6, 6:8, 2:4] = 100 + np.arange(8).reshape(2, 2, 2)
    grid = octree.painted([coarse, 100 + coarse[:, :8]], [coarse, cells], shape)
    assert np.array_equal(grid[0], wanted)


def test_halved_voxels_are_free_only_if_whole_and_keep_the_highest_top():
    codes = torch.tensor([0, 1, 2, 90, 255])[
        torch.multinomial(torch.tensor([2.0, 30, 1, 1, 1]), 960, True)
    ].view(1, 8, 12, 10)
    cells = halved(codes.byte())[0]
    assert {0, 1, 2, 255} <= set(cells.flatten().tolist())
    for x, y, z in np.ndindex(cells.shape):
        block = codes[0, 2 * x : 2 * x + 2, 2 * y : 2 * y + 2, 2 * z : 2 * z + 2]
        tops = [(code - 2 + 254 * at[2]) // 2 for at, code in np.ndenumerate(block) if code > 1]
        assert cells[x, y, z] == (2 + max(tops) if tops else block.min())


def test_refined_cells_read_the_pictures_where_they_appear():
    config = replace(SMALL, cameras=True, image_size=(64, 64), kept_share=1.0)
    head, batch = make_head(config), scene(config)
    from_above = torch.tensor([[4.0, 0, 0, 0], [0, 4, 0, 0], [0, 0, 0, 1]])  # 4 pixels a voxel
    batch["image_from_cell"] = from_above.expand(2, 1, 3, 4)
    pictures = torch.randn(2, 1, 64, 8, 8, requires_grad=True)
    finest = head(features(config), batch, pictures).fine[-1]
    pole = finest.cells[1] == np.ravel_multi_index((5, 2, 3), model_grid(config).shape)
    finest.outputs.logits[1, 0, 0, pole].sum().backward()
    read = pictures.grad[1, 0].abs().sum(0)
    assert read[:3, 1:5].sum() == pytest.approx(read.sum())
    assert read.sum() > 0


@pytest.mark.parametrize(("head", "size_m"), [("coarse_to_fine", 0.2), ("conv3d", 0.2)])
def test_an_exported_head_agrees_over_frames_even_where_cells_tie(head, size_m, tmp_path):
    config = replace(SMALL, head=head, voxel_size_m=size_m, widths=(4,), memory=head != "conv3d")
    network, stream = OccupancyNetwork(config).eval(), list(made_up_stream(config, 8))
    if head == "coarse_to_fine":
        network.head.readouts[0].linear.weight.data.zero_()
    stream[3]["sweep"][:] = 0
    exported = OnnxEngine(tmp_path / "model.onnx", 1, to_onnx(network, stream[0]))
    original = TorchEngine(network)
    assert max(disagreement(original(inputs), exported(inputs)) for inputs in stream) < 1e-3
