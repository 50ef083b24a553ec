import numpy as np
import torch

import voxtide as vt
from tests.learn.fit.yard import STEREO, Yard
from voxtide.learn.fit.field import Field
from voxtide.learn.fit.refining import targets_of
from voxtide.learn.fit.surveying import survey
from voxtide.learn.render.volume import render_volume

GRID = vt.GridSpec((0, -7, -0.4), 0.2, (55, 70, 16))


def test_descent_moves_a_misplaced_wall_to_where_the_pictures_put_it():
    stretch = list(survey(Yard(STEREO, 1), np.zeros(256, np.uint8), 0.4, 1))
    targets = [t._replace(still=np.isfinite(t.depth.inverse)) for t in targets_of(stretch)]
    surfaces = np.zeros(GRID.shape, bool)
    surfaces[..., 1] = surfaces[41:47, :, :14] = True  # the wall's face is at cell 45
    field = Field(GRID, np.eye(4), surfaces)

    def error_m():
        starts = torch.tensor([[[0, y, 1.5] for y in np.linspace(-2, 2, 9)]])
        met = render_volume(field.density(), GRID, starts, torch.tensor([[[1.0, 0, 0]] * 9]))
        return (met.depth / met.opacity - 9).abs().mean().item()

    assert error_m() > 0.6
    field.refine(targets, 40)
    assert error_m() < 0.35
