import pytest
from PIL import Image

import voxtide as vt
from voxtide.core.poses import invert, transform
from voxtide.sim.street import POLE


def test_the_demo_shows_the_pole_the_block_and_the_vans_shadow_and_runs_twice(tmp_path):
    vt.run_demo(tmp_path)
    (tmp_path / "frames/000020.npz").write_text("as if from another version")
    vt.run_demo(tmp_path)
    occupancy = vt.open_output(tmp_path)[20]

    def at(layer, *point_m):
        cells, _ = occupancy.grid.locate(transform(invert(occupancy.world_from_grid), [point_m]))
        return getattr(occupancy, layer)[tuple(cells[0])]

    assert at("state", *POLE.centre_m, 1.5) == vt.State.OCCUPIED
    assert at("top_m", 16.11, -3.3, 0.25) == pytest.approx(0.3, abs=0.07)
    assert at("state", 20.0, 5.0, 1.0) == vt.State.UNOBSERVED
    assert at("state", 15.0, -1.5, 1.0) == vt.State.FREE
    assert Image.open(tmp_path / "demo.png").format == "PNG"
