from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from tests.planning.forecasts import GRID, junction
from tests.view.test_browser import browser, show  # noqa: F401
from voxtide.view import motion
from voxtide.view.packing import fit
from voxtide.view.scene import OBSTACLE

NOW = junction()
IN_PAGE = """() => {
  const [nx, ny] = frame.shape, found = [];
  frame.voxels.forEach((code, i) => code >= look.obstacle && found.push(
    [Math.floor(i / ny) % nx, i % ny, Math.floor(i / ny / nx), frame.classes[i]]));
  return found;
}"""


def obstacles(flow=False, horizon_s=None, mode=None):
    scene, _ = motion.scene_at(NOW, (), flow, horizon_s, mode)
    solid = scene.voxels >= OBSTACLE
    return np.column_stack([np.argwhere(solid), scene.classes.voxels[solid]])


@pytest.mark.parametrize(
    ("options", "place_m", "name"),
    [
        ({"flow": True}, (28, 0), "Moving back"),
        ({"flow": True, "horizon_s": 1.5}, (16, 0), "Moving back"),
        ({"mode": 0}, (16, 12), "Mover, 80% to 100%"),
        ({"mode": 1, "horizon_s": 2}, (16, -4), "Mover, 80% to 100%"),
    ],
)
def test_the_car_is_drawn_where_and_as_it_is_asked_for(options, place_m, name):
    found = obstacles(**options)
    assert GRID.centres_m(found[:, :3]).mean(axis=0)[:2] == pytest.approx(place_m, abs=0.01)
    assert {motion.NAMES[k] for k in found[:, 3]} == {name}


def test_the_page_shows_the_same_voxels_as_the_pictures(show):  # noqa: F811
    tab = show(NOW)

    def assert_shows(**options):
        tab.wait_for_selector("canvas[aria-busy=false]")
        drawn = sorted(row for row in tab.evaluate(IN_PAGE) if row[2] > 2)  # over the road's layer
        assert drawn == [row for row in obstacles(**options).tolist() if row[2] > 2]

    tab.fill("#horizon", "2")
    assert_shows(horizon_s=2)
    assert "Mover, 40% to 60%" in tab.inner_text("#legend")
    tab.get_by_label("Mode 1: 60%").check()
    assert_shows(horizon_s=2, mode=1)
    tab.get_by_label("Along the flow").check()
    tab.check("#by-motion")
    assert_shows(horizon_s=2, flow=True)
    tab.fill("#horizon", "0.7")
    assert_shows(horizon_s=0.7, flow=True)
    assert not show(replace(NOW, flow_mps=None, forecast=None)).is_visible("#horizon")


def test_merged_voxels_keep_their_movers_and_their_forecast():
    _, record = fit(NOW, 20_000, 10**6)
    assert record["voxel_size_m"] == pytest.approx(0.8)
    assert record["motion"]["movers"] == record["motion"]["obstacles"] == 8
    assert record["motion"]["modes"] == pytest.approx([0.4, 0.6])


def test_view_draws_a_stored_mode_and_names_what_it_cannot_draw(tmp_path):
    vt.save_occupancy(NOW, stored := tmp_path / "a.npz")
    vt.view_output(stored, out := tmp_path / "a.png", mode=1)
    above = np.asarray(Image.open(out))[76:676, 976:1576]
    _, columns = np.nonzero((above == motion.COLOURS[motion.LIKELY + 3]).all(axis=2))
    assert columns.mean() == pytest.approx(450, abs=3)  # 12 m to the right, of 24
    for options, cause in [({"horizon_s": 1.5}, "Choose from 1, 2, 3"), ({"mode": 2}, "no mode")]:
        with pytest.raises(vt.VoxtideError, match=cause):
            vt.view_output(stored, out, **options)
    vt.save_occupancy(replace(NOW, flow_mps=None, forecast=None), stored)
    for options, cause in [({"horizon_s": 1}, "no flow"), ({"mode": 0}, "needs a frame with a")]:
        with pytest.raises(vt.VoxtideError, match=cause):
            vt.view_output(stored, out, **options)
