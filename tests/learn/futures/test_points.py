import torch

from voxtide.learn.futures.points import binned, sampled, splat


def test_a_splat_is_the_transpose_of_bilinear_sampling():
    torch.manual_seed(0)
    x, y, weights = torch.rand(3, 2, 1, 200) * 14 - 3
    maps = torch.rand(2, 1, 7, 9)
    places = torch.stack([(y + 0.5) / 9, (x + 0.5) / 7], 3) * 2 - 1
    values = torch.nn.functional.grid_sample(maps, places, align_corners=False)[:, 0]
    found = (splat(x, y, weights, (7, 9)) * maps).sum((2, 3))
    assert torch.allclose(found, (values * weights).sum(2), atol=1e-3)


def test_the_nearest_cell_is_read_and_written_and_nothing_outside():
    maps = torch.arange(24.0).reshape(2, 1, 3, 4)
    x, y = torch.tensor([[0.6, -0.6, 2.4]] * 2), torch.tensor([[1.4, 1.0, 3.4]] * 2)
    assert sampled(maps, x, y)[..., 0].tolist() == [[5, 0, 11], [17, 0, 23]]
    sums = binned(x[:, None], y[:, None], torch.ones(2, 1, 1, 3), (3, 4))
    assert sums[1, 0, 0].nonzero().tolist() == [[1, 1], [2, 3]]
