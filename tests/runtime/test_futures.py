from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.errors import VoxtideError
from voxtide.runtime.agreement import disagreement
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import layer_shapes, model_grid
from voxtide.runtime.engine import to_occupancy
from voxtide.runtime.inputs import Feeder

CONFIG = ModelConfig(half_width_m=2, flow=True, horizons_s=(1.0, 2.0), modes=2, plan=True)
GRID, FRAME = model_grid(CONFIG), vt.Frame(0, np.eye(4), ())


def layers():
    made = {name: np.ones(shape, np.uint8) for name, shape in layer_shapes(CONFIG).items()}
    future = made["future"] * np.float32([0.25, 1, 0])[:, None, None, None]
    return made | {"future": future, "mode_probability": np.float32([0.25, 0.75])}


def test_a_plan_is_passed_on_and_none_is_nan():
    feeder = Feeder(CONFIG, GRID, 1)
    assert feeder(FRAME, [[1, 2], [3, 4]])["plan_xy_m"].tolist() == [[1, 2], [3, 4]]
    assert np.isnan(feeder(FRAME)["plan_xy_m"]).all()


@pytest.mark.parametrize(
    ("takes", "plan"), [(True, [1, 2]), (True, [[4e5, 5e6]] * 2), (False, [[1, 2]] * 2)]
)
def test_a_plan_that_cannot_be_used_is_refused(takes, plan):
    with pytest.raises(VoxtideError, match="plan"):
        Feeder(replace(CONFIG, plan=takes), GRID, 1)(FRAME, plan)


def test_the_first_future_is_the_marginal_and_a_blind_network_forecasts_nothing():
    seen, blind = (to_occupancy(layers(), GRID, FRAME, b, (1, 2)).forecast for b in (False, True))
    assert (seen.marginal == 0.25).all() and seen.modes.mean((1, 2, 3)).tolist() == [1, 0]
    assert not blind.marginal.any() and not blind.modes.any()


def test_engines_disagree_if_only_their_futures_do():
    assert disagreement(layers(), layers()) == 0
    assert disagreement(layers(), layers() | {"mode_probability": np.float32([0.75, 0.25])}) == 1
