"""People who stand, stroll, pause, turn back and cross."""

from collections.abc import Sequence

import numpy as np

from voxtide.sim.world.chance import Rng, pick, spaced
from voxtide.sim.world.layout import SIDES, STRIP_M
from voxtide.sim.world.paths import TICK_S, Path, eased
from voxtide.sim.world.people import pedestrian
from voxtide.sim.world.site import Site
from voxtide.sim.world.traffic import Red


def walkers(site: Site, reds: Sequence[Red]) -> None:
    """Add people to both pavements, and to the crossings at which traffic waits."""
    rng, layout = site.rng("crossers"), site.layout
    for red in reds:
        for _ in range(rng.integers(1, 4)):
            _cross(site, rng, red)
    gap_m = pick(site.rng("crowd"), ((3, 18), (6, 40), (15, 80)))
    for side in SIDES:
        rng = site.rng(f"walkers {side}")
        for s_m in spaced(rng, (site.built_m[0] + 30, site.built_m[1] - 30), gap_m):
            d_m = side * (layout.edge_m(side) + STRIP_M + rng.uniform(0.35, layout.walk_m - 0.35))
            if rng.random() > 0.25:
                _stroll(site, rng, s_m, d_m)
            elif site.road.from_side_street_m(np.array(s_m), np.array(d_m)) > 0.5:
                site.park(pedestrian(rng, False), s_m, d_m, rng.uniform(0, 7))


def _stroll(site: Site, rng: Rng, s_m: float, d_m: float) -> None:
    far_m, side = s_m + pick(rng, SIDES) * rng.uniform(15, 50), 1 if d_m > 0 else -1
    corners = [(s_m, d_m), (far_m, d_m)]
    if rng.random() < 0.4:
        middle_m = side * (site.layout.back_m(side) - site.layout.walk_m / 2)
        back_m = d_m + 0.8 * np.sign(middle_m - d_m)
        corners += [(far_m, back_m), (s_m, back_m)]
    path = Path(corners, 0.35)
    pausing = np.sin(site.times_s / rng.uniform(2, 5) + rng.uniform(0, 7)) > rng.uniform(0.5, 1.4)
    speeds_mps = ((site.ego_s_m > s_m - 90) & ~pausing) * rng.uniform(0.9, 1.8)
    along_m = eased(np.minimum(np.cumsum(speeds_mps) * TICK_S, path.length_m), 1.0)
    site.move([pedestrian(rng, True)], path, along_m)


def _cross(site: Site, rng: Rng, red: Red) -> None:
    side, s_m = pick(rng, SIDES), rng.uniform(*red.junction.zebra_m)
    near_m = side * (site.layout.edge_m(side) + rng.uniform(0.5, 1.5))
    far_m = -side * (site.layout.edge_m(-side) + STRIP_M + rng.uniform(0.4, 1.4))
    path = Path([(s_m, near_m), (s_m, far_m), (s_m - rng.uniform(5, 25), far_m)])
    walked_m = (site.times_s - red.start_s - rng.uniform(2, 7)) * rng.uniform(1.2, 1.9)
    site.move([pedestrian(rng, True)], path, eased(np.clip(walked_m, 0, path.length_m), 1.0))
