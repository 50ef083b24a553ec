from dataclasses import replace

import numpy as np
import pytest

from tests.view.solid import NAMES, shares, solid_street
from voxtide.view import picture, top_view
from voxtide.view.packing import coarsen
from voxtide.view.scene import ROAD, Floor, make_scene


@pytest.mark.parametrize(("size_m", "factor"), [(0.4, 1), (0.2, 1), (0.25, 1), (0.2, 2)])
def test_the_road_is_found_on_solid_earth_and_a_solid_house_stands_on_it(size_m, factor):
    scene = make_scene(coarsen(solid_street(size_m), factor), NAMES)
    points_m = [(0, -8, -0.9), (-10, 12, 1.5), (6, -3, 0.9)]
    earth, house, car = map(tuple, scene.grid.locate(points_m)[0])
    assert scene.road.found
    assert np.abs(scene.road_z_m - 0.05).max() < 0.15
    assert (scene.floor[earth[:2]], scene.voxels[earth]) == (Floor.FREE_ROAD, ROAD)
    assert scene.obstacles()[house]
    assert not scene.obstacles()[earth[:2]].any()
    assert [NAMES[scene.classes.voxels[cell]] for cell in (house, car)] == ["manmade", "car"]


def test_each_class_covers_its_own_area_from_above():
    seen = shares(top_view(solid_street(), NAMES))
    assert seen["car"] * 1600 == pytest.approx(4.8 * 2.0, rel=0.02)
    assert seen["sidewalk"] * 1600 == pytest.approx(4.4 * 40, rel=0.02)
    assert seen["manmade"] * 1600 == pytest.approx(30.4 * 16, rel=0.04)  # less the scale


def test_the_legend_lists_the_classes_present_and_numbers_those_without_a_name():
    legend = make_scene(solid_street(), NAMES[:12]).legend()
    assert legend == {
        0: "others",
        4: "car",
        11: "driveable surface",
        13: "class 13",
        15: "class 15",
    }


def test_a_picture_keeps_its_size_however_many_classes_it_has():
    few = solid_street()
    many = replace(few, semantics=np.random.default_rng(0).integers(0, 256, few.grid.shape))
    sheets = [picture(o, class_names=NAMES, draft=True) for o in (few, many)]
    assert sheets[0].size == sheets[1].size
    legend = shares(sheets[0].crop((0, 680, *sheets[0].size)))
    assert legend["car"] > 0 == legend["bus"]
