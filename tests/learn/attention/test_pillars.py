import pytest
import torch
from torch.testing import assert_close

import voxtide as vt
from benchmarks.network_speed import ring
from tests.jobs.predict.test_export import assert_agrees_over_fifty_frames
from tests.runtime.networks import lively
from voxtide.core.poses import make_pose
from voxtide.learn.attention.pillars import PillarAttention

GRID, SIZE = vt.GridSpec((-8, -8, -1), 0.4, (40, 40, 16)), (64, 96)
FRONT = ring(GRID, SIZE)[None, :1]


@torch.no_grad()
def gathered(matrices, depth_m):
    """Return (heads, F + 3, heights, X, Y). Camera n's features are n + 1, at one depth each."""
    torch.manual_seed(0)
    count = matrices.shape[1]
    features = torch.arange(1.0, count + 1).view(1, -1, 1, 1, 1).expand(-1, -1, 12, 8, 12)
    depth = torch.stack([torch.tensor(depth_m).log(), torch.full((count,), 0.01)], 1)
    depth = depth.view(1, -1, 2, 1, 1).expand(-1, -1, -1, 8, 12)
    found = PillarAttention(GRID.shape, 0.4, SIZE)(features, depth, matrices)
    return found[0].unflatten(0, (2, -1))


def test_features_land_at_their_depth_with_free_space_before_and_nothing_out_of_view():
    found = gathered(FRONT, [5.17])  # the camera is at x = 1.03 m, and cell 35 at 6.2 m
    feature, *_, surface, in_front, in_view = found[0, :, 2, :, 20]
    assert feature.argmax() == surface.argmax() == 35
    assert feature[35] == pytest.approx(1, abs=0.01)
    assert in_front[32] > 0.95 and in_front[38] < 0.05
    assert_close(in_view[26:], torch.ones(14))
    assert not found[..., :22, :].any()


def test_the_camera_whose_depth_suits_a_point_counts_for_more():
    feature, *_, surface, _, _ = gathered(FRONT.repeat(1, 2, 1, 1), [3.17, 5.17])[0, :, 2, :, 20]
    assert (feature / surface)[[30, 35]].tolist() == pytest.approx([1, 2], abs=0.02)
    assert surface[[30, 35]].min() > 0.7  # a plain mean would give a half


def test_a_column_is_seen_through_both_of_two_cameras_that_look_up_and_down():
    lowered = FRONT @ torch.tensor(make_pose((0, 0, -7))).float()
    one, other, both = (
        gathered(rig, [5.0] * rig.shape[1])[0, -1, :, 35, 20] > 0.5
        for rig in (FRONT, lowered, torch.cat([FRONT, lowered], 1))
    )
    assert torch.equal(both, one | other)
    assert both.sum() > max(one.sum(), other.sum())


def test_a_network_of_both_attentions_agrees_with_its_export_over_fifty_frames(tmp_path):
    choices = {"lifting": "attention", "temporal": "attention"}
    network = lively(cameras=True, image_size=(32, 48), **choices)
    network.cameras.mix.weight *= 5  # so that the pictures count as much as the sweep
    for name, weight in network.named_parameters():
        if name.endswith("aim.weight"):
            weight *= 10
    assert_agrees_over_fifty_frames(network, vt.export_model(network, tmp_path / "m.onnx").path)
