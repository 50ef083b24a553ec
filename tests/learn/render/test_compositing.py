import math

import torch
from torch.testing import assert_close

from voxtide.learn.render.compositing import render_depth, render_values, render_weights


def test_depth_is_the_plain_sum_with_no_normalising():
    density = torch.tensor([[math.log(2), math.log(2), 0], [0, 0, 0], [0.1, math.inf, 5]])
    depths, steps = torch.tensor([1.0, 3, 9]).expand(3, 3), torch.tensor([1.0, 2, 1]).expand(3, 3)
    wanted = [0.5 * 1 + 0.5 * 0.75 * 3, 0, 1 + 2 * math.exp(-0.1)]
    assert_close(render_depth(density, depths, steps), torch.tensor(wanted))


def test_values_and_gradients_match_a_loop():
    torch.manual_seed(0)
    density, steps, values = (
        torch.rand(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((3, 6), (3, 6), (3, 6, 2))
    )
    light, wanted = 1, 0
    for i in range(6):
        passed = torch.exp(-density[:, i] * steps[:, i])[:, None]
        light, wanted = light * passed, wanted + light * (1 - passed) * values[:, i]
    got, inputs = render_values(density, values, steps), (density, steps, values)
    assert_close(got, wanted)
    assert_close(render_weights(density, steps).sum(1), 1 - light[:, 0])
    assert_close(*(torch.autograd.grad(each.square().sum(), inputs) for each in (got, wanted)))
