import math
from itertools import product

import numpy as np
import pytest

import voxtide as vt
from tests.mapping.scenes import FREE, OCCUPIED, UNOBSERVED, as_set, centres, grid_around, voxels_of

HIT, MISS, LOWEST, HIGHEST = (np.float32(math.log(p / (1 - p))) for p in (0.7, 0.4, 0.1192, 0.971))
RANGE_M = 3.0


def crossed(origin, end, size_m):
    """Walk from the origin's voxel up to the end's, as OctoMap does."""
    voxel, last = voxels_of([origin, end], size_m).tolist()
    length = np.sqrt(sum((end - origin) * (end - origin)))
    direction = ((end - origin) / length).tolist()
    steps = np.sign(direction).astype(int).tolist()
    faces = (np.add(voxel, 0.5)) * size_m + np.float32(np.multiply(steps, size_m / 2))
    rays = zip(faces - origin, direction, strict=True)
    times = [gap / d if d else math.inf for gap, d in rays]
    while voxel != last and min(times) <= length:
        yield tuple(voxel)
        axis = min((2, 1, 0), key=times.__getitem__)
        voxel[axis] += steps[axis]
        times[axis] += size_m / abs(direction[axis])


def plain_log_odds(sweeps, size_m):
    values = {}
    for points, origin in sweeps:
        ranges = np.linalg.norm(points - origin, axis=1, keepdims=True)
        ends = np.where(ranges <= RANGE_M, points, origin + (points - origin) / ranges * RANGE_M)
        changes = {voxel: MISS for end in ends for voxel in crossed(origin, end, size_m)}
        changes |= dict.fromkeys(as_set(voxels_of(points[ranges[:, 0] <= RANGE_M], size_m)), HIT)
        for voxel, change in changes.items():
            values[voxel] = min(max(values.get(voxel, np.float32(0)) + change, LOWEST), HIGHEST)
    return values


def random_sweeps(size_m):
    """A third of the points are beyond the range. The repeats reach both clamps."""
    rng = np.random.default_rng(0)
    sweeps = [(rng.normal(0, 1.6, (120, 3)), rng.uniform(-0.5, 0.5, 3)) for _ in range(4)]
    return [(np.float32(points), np.float32(origin)) for points, origin in sweeps + sweeps[:1] * 6]


def lattice_sweeps(size_m):
    """Rays between corners and centres of voxels, which are full of ties."""
    offsets = np.array([cell for cell in product(range(-4, 5, 2), repeat=3) if any(cell)])
    starts = [(0, 0, 0), (0.5, 0.5, 0.5), (-3, 2, 0.5), (1.5, -2.5, -1.5)]
    return [
        (np.float32((offsets + s) * size_m), np.float32(np.multiply(s, size_m))) for s in starts
    ]


def mapped(sweeps, size_m, range_m=RANGE_M):
    mapper = vt.Mapper(size_m, range_m, "octomap")
    for points, origin in sweeps:
        mapper.insert(points, origin, 0)
    return mapper


def octomap_states(sweeps, size_m, queries, range_m=RANGE_M):
    tree = pytest.importorskip("octomap").OcTree(size_m)
    for points, origin in sweeps:
        tree.insertPointCloud(np.float64(points), np.float64(origin), range_m)
    return tree.getLabels(queries) + 1


CASES = [(random_sweeps, size_m) for size_m in (0.1, 0.25, 0.4)]
CASES += [(lattice_sweeps, size_m) for size_m in (0.1, 0.2, 0.25, 0.4)]


@pytest.mark.parametrize(("make", "size_m"), CASES)
def test_states_and_probabilities_follow_the_plain_rule(make, size_m):
    sweeps = make(size_m)
    values = plain_log_odds(sweeps, size_m)
    grid, low = grid_around([[-4] * 3, [4] * 3], size_m)
    expected = np.full(grid.shape, np.nan)
    expected[tuple((list(values) - low).T)] = list(values.values())
    mapper = mapped(sweeps, size_m)

    occupancy = mapper.occupancy(grid)

    states = np.select([expected >= 0, expected < 0], [OCCUPIED, FREE], UNOBSERVED)
    np.testing.assert_array_equal(occupancy.state, states)
    np.testing.assert_allclose(occupancy.probability, 1 / (1 + np.exp(-expected)), atol=1e-6)
    np.testing.assert_array_equal(mapper.probability_at(centres(grid)), occupancy.probability.flat)


@pytest.mark.parametrize(("make", "size_m"), CASES)
def test_every_voxel_equals_octomaps(make, size_m):
    sweeps, queries = make(size_m), centres(grid_around([[-3.5] * 3, [3.5] * 3], size_m)[0])
    expected = octomap_states(sweeps, size_m, queries)
    np.testing.assert_array_equal(mapped(sweeps, size_m).state_at(queries), expected)


def test_real_sweeps_differ_from_octomap_in_under_one_voxel_of_10000(data):
    log = vt.open_log(data("semantickitti/sequences/08"))
    sweeps = [log[i].sweeps[0] for i in range(3)]
    sweeps = [(np.float32(s.points_world()), np.float32(s.origin_world())) for s in sweeps]
    queries = centres(vt.GridSpec((-52, -52, -4), 0.4, (260, 260, 18)))
    expected = octomap_states(sweeps, 0.4, queries, 50.0)
    different = mapped(sweeps, 0.4, 50.0).state_at(queries) != expected
    assert different.sum() < 1e-4 * np.count_nonzero(expected)


def test_a_return_outranks_the_rays_of_its_sweep_that_cross_its_voxel():
    mapper = mapped([([[1.1, 0.1, 0.1]] + [[2.1, 0.1, 0.1]] * 50, [0.1, 0.1, 0.1])], 0.2)
    along = [[x, 0.1, 0.1] for x in (0.1, 1.1, 1.5, 2.1, 2.3)]
    np.testing.assert_allclose(mapper.probability_at(along), [0.4, 0.7, 0.4, 0.7, np.nan], 1e-6)
