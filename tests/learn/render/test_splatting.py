import math

import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

from voxtide.core.errors import VoxtideError
from voxtide.core.poses import make_pose
from voxtide.learn.render.gaussians import Gaussians
from voxtide.learn.render.pinhole import from_pose
from voxtide.learn.render.splatting import splat

SIZE = 13, 22
INTRINSICS = torch.tensor([[20.0, 0, 10], [0, 20, 6], [0, 0, 1]])


@pytest.fixture(params=["kernel", "plain"])
def draw(request, monkeypatch):
    monkeypatch.setenv("VOXTIDE_RENDER_KERNELS", str(int(request.param == "kernel")))
    device = "cuda" if request.param == "plain" and torch.cuda.is_available() else "cpu"

    def run(gaussians, cameras=None):
        cameras = from_pose(INTRINSICS, torch.eye(4))[None, None] if cameras is None else cameras
        moved = Gaussians(*(None if each is None else each.to(device) for each in gaussians))
        got = splat(moved, cameras.to(device), SIZE)
        return type(got)(*(each.cpu() for each in got))

    return run


def balls(means, scale, opacities):
    count = len(means)
    turns = torch.tensor([1.0, 0, 0, 0]).expand(1, count, 4)
    scales = torch.tensor(scale).expand(1, count, 3)
    return Gaussians(torch.tensor([means]), scales, turns, torch.tensor([opacities]))


def scene(count, opacity):
    torch.manual_seed(1)
    means = (torch.rand(2, count, 3) - 0.5) * torch.tensor([7, 4, 8]) + torch.tensor([0, 0, 3])
    fields = means, torch.rand(2, count, 3) * 0.6, torch.randn(2, count, 4)
    fields = *fields, (torch.rand(2, count) * opacity).clamp(max=1), torch.randn(2, count, 2)
    poses = [make_pose((0.2 * i, 0, 0.1), roll_rad=0.1 * i, yaw_rad=0.4 * i) for i in range(4)]
    cameras = torch.stack([from_pose(INTRINSICS, torch.tensor(pose)) for pose in poses])
    return Gaussians(*(each.requires_grad_() for each in fields)), cameras.view(2, 2, 3, 4)


def looped(gaussians, camera):
    """One picture, a Gaussian at a time, with no tiles and no culling."""
    pixels = torch.cartesian_prod(*map(torch.arange, SIZE)).flip(1).double()
    light, sums, extent = torch.ones(len(pixels)).double(), 0, torch.tensor(SIZE[::-1])
    means, scales, turns, opacities, values = (each.double() for each in gaussians)
    projected = means @ camera[:, :3].T + camera[:, 3]
    for i in projected[:, 2].argsort():
        if (depth := projected[i, 2]) <= 0.2:
            continue
        centre, (w, xyz) = projected[i, :2] / depth, (turns[i] / turns[i].norm()).split([1, 3])
        cross = torch.linalg.cross(torch.eye(3).double(), xyz[None])
        rotation = torch.eye(3) + 2 * w * cross + 2 * cross @ cross
        about = centre.clamp(-0.15 * extent, 1.15 * extent)
        axes = (camera[:2, :3] - about[:, None] * camera[2, :3]) / depth @ rotation * scales[i]
        sharp, offsets = axes @ axes.T, pixels - centre
        blurred = sharp + 0.1 * torch.eye(2)
        squared = (offsets @ blurred.inverse() * offsets).sum(1)
        peak = opacities[i] * (sharp.det() / blurred.det()).sqrt()
        alpha = (peak * torch.exp(-squared / 2) * (squared < 9)).clamp(max=0.99)
        sums = sums + (light * alpha * (light > 1e-4))[:, None] * torch.cat(
            [depth[None], values[i]]
        )
        light = light * (1 - alpha)
    return torch.cat([-light.clamp(min=1e-4).log()[:, None], sums], 1).view(*SIZE, -1)


def stacked(got):
    return torch.cat([got.optical_depth[..., None], got.depth[..., None], got.values], -1)


@pytest.mark.parametrize(("count", "opacity"), [(40, 0.3), (130, 5.0)])
def test_values_and_gradients_match_a_loop(draw, count, opacity):
    gaussians, cameras = scene(count, opacity)
    got = stacked(draw(gaussians, cameras))
    pictures = [
        looped([each[b] for each in gaussians], camera.double())
        for b in range(2)
        for camera in cameras[b]
    ]
    wanted, slopes = torch.stack(pictures).view_as(got).float(), torch.randn_like(got)
    assert (wanted[..., 0].max() > 9.2) == (opacity > 1)  # some pixels finish early
    assert_close(got, wanted, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(each, gaussians, slopes) for each in (got, wanted))
    for ours, theirs in zip(*gradients, strict=True):
        assert_close(ours, theirs, atol=2e-5 * theirs.abs().max().item(), rtol=0)


def test_a_ball_on_the_axis_is_a_bell_of_focal_length_times_width_over_depth(draw):
    got = draw(balls([[0.0, 0, 5]], 0.5, [0.8]))
    variance = (20 * 0.5 / 5) ** 2
    squared = (torch.arange(22) - 10) ** 2 + (torch.arange(13)[:, None] - 6) ** 2
    squared = squared / (variance + 0.1)
    wanted = 0.8 * variance / (variance + 0.1) * torch.exp(-squared / 2) * (squared < 9)
    assert_close(got.opacity[0, 0], wanted)
    assert_close(got.depth[0, 0], 5 * wanted)


def test_the_nearer_of_two_comes_first_whatever_their_order(draw):
    got = draw(balls([[0.0, 0, 8], [0, 0, 2]], 100.0, [0.9, 0.5]))
    assert got.depth[0, 0, 6, 10].item() == pytest.approx(0.5 * 2 + 0.5 * 0.9 * 8, rel=1e-4)


def test_a_needle_lies_along_its_turned_axis(draw):
    turn = Rotation.from_euler("z", 45, degrees=True).as_quat(scalar_first=True)
    needle = balls([[0.0, 0, 5]], [1.0, 0.1, 0.1], [1.0])
    got = draw(needle._replace(quaternions=torch.tensor(turn)[None, None] * 3)).opacity[0, 0]
    assert got[9, 13] > 0.4
    assert got[3, 13] == 0


def test_what_is_behind_broken_or_before_a_missing_camera_is_not_drawn(draw):
    unseen = balls([[0.0, 0, -5], [math.nan, 0, 5], [1e30, 0, 5]], 0.5, [1.0] * 3)
    assert not stacked(draw(unseen)).any()
    gaussians, cameras = scene(5, 1.0)
    got = stacked(draw(gaussians, cameras * 0))
    got.sum().backward()
    assert not (got.any() or gaussians.means_m.grad.any())


def test_threads_chunks_and_autocast_change_nothing(draw, monkeypatch):
    gaussians, cameras = scene(60, 1.0)

    def run():
        got = stacked(draw(gaussians, cameras))
        return got, *torch.autograd.grad(got.square().sum(), gaussians)

    wanted = run()
    monkeypatch.setattr("voxtide.learn.render.tiles_cpu.threads", lambda: 3)
    monkeypatch.setattr("voxtide.learn.render.tiles._CHUNK", {"cpu": 9000, "cuda": 9000})
    monkeypatch.setattr("voxtide.learn.render.tiles._SMALL_PX", 1)
    assert_close(run(), wanted, atol=1e-3, rtol=1e-4)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(stacked(draw(gaussians, cameras)), wanted[0])


def test_cameras_without_a_batch_are_refused():
    gaussians, cameras = scene(5, 1.0)
    with pytest.raises(VoxtideError, match=r"Give \(2, cameras, 3, 4\)"):
        splat(gaussians, cameras[0], SIZE)
