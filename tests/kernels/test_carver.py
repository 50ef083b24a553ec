from itertools import product

import numpy as np
import pytest

from tests.mapping.scenes import as_set, is_crossed
from voxtide.kernels.carver import carve
from voxtide.kernels.window import CROSSED, PLANES
from voxtide.mapping.scratch import Scratch

REACH = 150  # voxels, so that a ray may cross three layers of tiles
ORIGINS = {
    "anywhere": (0.3125, 0.71875, 30.4375),
    "centre": (0.5, 0.5, 0.5),
    "face": (0.0, 0.25, 63.75),
    "corner": (0.0, 0.0, 0.0),
}


def fan(kind):
    rng = np.random.default_rng(1)
    if kind == "axes and diagonals":
        directions = np.array([d for d in product((-1, 0, 1), repeat=3) if any(d)] * 4, float)
    elif kind == "one narrow bundle":
        directions = rng.normal((-1, 0.4, 0), (0.01, 0.01, 0.4), (200, 3))
    else:
        directions = rng.normal(0, (1, 1, {"level": 0.1, "any": 1, "steep": 6}[kind]), (200, 3))
    lengths = rng.uniform(0, 1, (len(directions), 1)) ** 2 * REACH
    return np.float32(directions / np.linalg.norm(directions, axis=1, keepdims=True) * lengths)


def carved(offset, rays):
    """Return the origin in its window, and the set of voxels that the carver marks."""
    scratch = Scratch(1.0, REACH, 1, 0)
    origin = offset - scratch.corner_around(np.zeros(3, int)).astype(float)
    scratch.fill(lambda window: carve(window, 0, origin, np.ascontiguousarray(rays.T)))
    window, voxels = scratch.window, set()
    for entry in scratch.entries(1):
        assert entry % PLANES == CROSSED
        tile = np.unravel_index(entry // PLANES, (window.across, window.across, window.up))
        page = window.pages[0, window.directory[0, entry]]
        bits = np.unpackbits(page.view(np.uint8), bitorder="little").reshape(16, 16, 64)
        voxels |= as_set(np.argwhere(bits) + np.multiply(tile, bits.shape))
    return origin, voxels


def samples(origin, rays):
    """Return each ray's points in the middles of the slabs along its main axis, in float32."""
    points = []
    for ray in rays:
        main = max((2, 0, 1), key=lambda axis: abs(ray[axis]))
        lead = np.float32((0.5 - origin[main]) * np.sign(ray[main]) % 1)
        along = np.arange(lead, abs(ray[main]), dtype=np.float32)
        points.append(np.float32(origin) + along[:, None] * (ray / abs(ray[main])))
    return np.concatenate(points)


@pytest.mark.parametrize(
    "kind", ["level", "any", "steep", "axes and diagonals", "one narrow bundle"]
)
@pytest.mark.parametrize("start", ORIGINS)
def test_wedges_mark_what_sampling_each_ray_does_and_only_crossed_voxels(start, kind):
    rays = fan(kind)
    origin, voxels = carved(ORIGINS[start], rays)
    assert voxels == as_set(np.floor(samples(origin, rays)).astype(int))
    some = np.random.default_rng(0).permutation(sorted(voxels))[:1000]
    assert is_crossed(some, origin, origin + rays).all()


@pytest.mark.parametrize("start", ORIGINS)
@pytest.mark.parametrize("count", [0, 3])
def test_rays_of_no_length_mark_nothing(start, count):
    assert carved(ORIGINS[start], np.zeros((count, 3), np.float32))[1] == set()
