import numpy as np

from voxtide.kernels.traversal import first_hit


def nearest_cube(solid, origin, direction):
    """Meet the ray with every solid cube, and return the first one's index, distance and face."""
    cubes = np.argwhere(solid)
    with np.errstate(divide="ignore"):
        near, far = (cubes - origin) / direction, (cubes + 1 - origin) / direction
    enters = np.minimum(near, far)
    enter = np.maximum(enters.max(axis=1), 0)
    enter[enter > np.maximum(near, far).min(axis=1)] = np.inf
    first = enter.argmin()
    index = np.ravel_multi_index(cubes[first], solid.shape) if enter[first] < np.inf else -1
    return index, enter[first], enters[first].argmax()


def test_first_hit_is_the_nearest_solid_cube_from_inside_and_outside():
    rng = np.random.default_rng(0)
    solid = rng.random((7, 11, 5)) < 0.08
    origins = rng.uniform(-3, np.add(solid.shape, 3), (1500, 3))
    directions = rng.uniform(0, solid.shape, (1500, 3)) - origins
    directions[:500] *= rng.random((500, 3)) < 0.6  # parallel to a face or an axis
    origins, directions = origins[directions.any(axis=1)], directions[directions.any(axis=1)]

    cells, entries, axes = first_hit(solid, origins, directions)

    rays = zip(origins, directions, strict=True)
    slow = np.array([nearest_cube(solid, *ray) for ray in rays]).T
    assert 300 < (cells >= 0).sum() < 1200
    np.testing.assert_array_equal(cells, slow[0])
    np.testing.assert_allclose(entries, slow[1], atol=1e-9)
    through_a_face = (cells >= 0) & (entries > 0)
    np.testing.assert_array_equal(axes[through_a_face], slow[2][through_a_face])


def test_a_ray_through_a_corner_steps_in_z_then_y_then_x():
    solid, order = np.ones((2, 2, 2), bool), []
    solid[0, 0, 0] = False
    for _ in range(3):
        cell = first_hit(solid, np.full((1, 3), 0.5), np.ones((1, 3)))[0][0]
        order.append(np.unravel_index(cell, solid.shape))
        solid[order[-1]] = False
    assert order == [(0, 0, 1), (0, 1, 1), (1, 1, 1)]


def test_rays_that_are_not_finite_or_have_no_direction_hit_nothing():
    origins = np.array([[np.nan, 1, 1], [1, 1, 1], [1, 1, 1], [1e30, 1, 1]])
    directions = np.array([[1, 0, 0], [np.inf, 0, 0], [0, 0, 0], [1.0, 0, 0]])
    assert first_hit(np.ones((3, 3, 3), bool), origins, directions)[0].tolist() == [-1] * 4
