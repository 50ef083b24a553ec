import torch
from torch.testing import assert_close

from voxtide.learn.training.muon import Muon, orthogonalised


def test_singular_vectors_stay_and_their_values_come_near_one():
    torch.manual_seed(0)
    matrices = [torch.randn(shape) for shape in ((16, 90), (40, 16), (24, 70))]
    for matrix, result in zip(matrices, orthogonalised(matrices), strict=True):
        left, _, right = torch.linalg.svd(matrix, full_matrices=False)
        middle = left.T @ result @ right.T
        assert_close(middle, torch.diag(middle.diag()), atol=1e-3, rtol=0)
        assert 0.6 < middle.diag().min() < middle.diag().max() < 1.25


def test_it_steps_as_pytorchs_own_muon_and_adamw_do():
    torch.manual_seed(0)
    kernel, bias = torch.randn(16, 4, 3, 3), torch.randn(16)
    flat, other = kernel.flatten(1).clone(), bias.clone()
    before, plan = flat.clone(), {"lr": 0.1, "weight_decay": 0.05}
    groups = [{"params": [kernel], "orthogonal": True}, {"params": [bias], "orthogonal": False}]
    peer = torch.optim.Muon([flat], adjust_lr_fn="match_rms_adamw", **plan)
    optimisers = Muon(groups, **plan), peer, torch.optim.AdamW([other], **plan)
    for _ in range(3):
        kernel.grad, bias.grad = torch.randn_like(kernel), torch.randn_like(bias)
        flat.grad, other.grad = kernel.grad.flatten(1).clone(), bias.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (kernel.flatten(1) - flat).norm() < 0.03 * (before - flat).norm()  # its are bfloat16
    assert_close(bias, other)
