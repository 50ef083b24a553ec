import numpy as np
import pytest
from PIL import Image

import voxtide as vt
from voxtide.core.poses import invert, transform


def test_the_demo_shows_the_pole_the_block_and_the_vans_shadow_and_runs_twice(tmp_path):
    vt.run_demo(tmp_path)
    (tmp_path / "frames/000015.npz").write_text("as if from another version")
    vt.run_demo(tmp_path)
    occupancy, log = vt.open_output(tmp_path)[15], vt.simulate("demo", frames=30)
    truth = log.truth(15, occupancy.grid)
    pole, block = (truth.instance == log.scene.subjects[role] for role in ("pole", "block"))

    def state_at(role, *offset_m):
        point_m = np.add(log.scene.places_m[role], offset_m)
        cells, _ = occupancy.grid.locate(transform(invert(occupancy.world_from_grid), [point_m]))
        return occupancy.state[tuple(cells[0])]

    assert (pole & (occupancy.state == vt.State.OCCUPIED)).any(axis=(0, 1)).sum() >= 10
    tops_m = [np.nanmax(frame.top_m[block]) for frame in (occupancy, truth)]
    assert tops_m[0] == pytest.approx(tops_m[1], abs=0.05)
    assert state_at("van", 5, -0.5, 1) == vt.State.UNOBSERVED
    assert state_at("van", -5, 0, 1) == vt.State.FREE
    assert Image.open(tmp_path / "demo.png").format == "PNG"
