"""Where road coordinates lie in the world."""

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, Bool
from voxtide.sim.world.chance import Rng
from voxtide.sim.world.layout import FIRST_M, LEAST_RADIUS_M, SIDES, Layout
from voxtide.sim.world.shape import Span

REACH_M = 160.0
"""How far the ground extends from the ego's route."""


class Road:
    """A layout built around the ego's route. The world's origin is where that route begins."""

    def __init__(self, layout: Layout, route_m: Span, rng: Rng) -> None:
        self.layout, self.route_m = layout, route_m
        # The far ground is sheared on bends, so it needs more length to reach as far.
        ends_m = REACH_M * (1.5 if len(set(np.array(layout.headings)[:, 1])) > 1 else 1.0)
        self.span_m = (route_m[0] - ends_m, route_m[1] + ends_m)
        self._s_m = np.arange(min(FIRST_M, self.span_m[0] // 1), self.span_m[1] + 2, 0.5)
        self._heading = np.interp(self._s_m, *np.array(layout.headings).T)
        self._centre = np.cumsum(np.exp(1j * self._heading)) * 0.5
        self._heights = np.array(layout.heights).T.copy()
        self._bump_m = np.zeros(len(self._s_m))
        for s_m, length_m, size_m, _ in layout.bumps:
            self._bump_m += size_m * np.maximum(1 - (2 * (self._s_m - s_m) / length_m) ** 2, 0)
        self._mouths = [self._mouth_distances(side) for side in SIDES]
        self._waves = rng.normal(size=(2, 5)) * (0.04, 0.08, 0.12, 0.2, 0.3)
        self._phases, self._bank = rng.uniform(0, 2 * np.pi, 5), rng.uniform(-1.5, 1.5)
        self._origin = np.zeros(3)
        self._origin = self.point(route_m[0], layout.ego_d_m)

    def _mouth_distances(self, side: int) -> F64:
        """Return knots (2, N) of the distance in s from a side street, negative within one."""
        knots = [(-1e9, 25.0)]
        for s_m, half_m, sides in self.layout.junctions:
            if side in sides:
                knots += [(s_m - half_m - 20, 20.0), (s_m, -half_m), (s_m + half_m + 20, 20.0)]
        return np.array(knots).T.copy()

    def from_side_street_m(self, s_m: F64, d_m: F64) -> F64:
        """Return the distance to the nearest side street on that side, up to about 20 m."""
        right, left = (np.interp(s_m, *knots) for knots in self._mouths)
        return np.where(d_m > 0, left, right)

    def past_kerb_m(self, d_m: F64) -> F64:
        """Return the distance outwards from the main road's kerb."""
        return np.where(d_m > 0, d_m - self.layout.edge_m(1), -d_m - self.layout.edge_m(-1))

    def raised(self, s_m: F64, d_m: F64) -> Bool:
        """Return which places are a kerb's height above the carriageway."""
        return (self.past_kerb_m(d_m) > 0) & (self.from_side_street_m(s_m, d_m) > 0)

    def point(self, s: ArrayLike, d: ArrayLike, kerbs: bool = True) -> F64:
        """Return (..., 3) points on the ground, ignoring potholes. `s` and `d` have one shape."""
        s_m, d_m = np.asarray(s, np.float64), np.asarray(d, np.float64)
        # Far from the road, d runs one fixed way: normals would cross inside a bend.
        near_m = np.minimum(np.maximum(d_m, -LEAST_RADIUS_M / 2), LEAST_RADIUS_M / 2)
        across = near_m * np.exp(1j * np.interp(s_m, self._s_m, self._heading))
        across += (d_m - near_m) * np.exp(1j * self._heading[0])
        xy = np.interp(s_m, self._s_m, self._centre) + 1j * across
        z_m = self._height_m(s_m, d_m) + kerbs * self.layout.kerb_m * self.raised(s_m, d_m)
        return np.asarray(np.stack([xy.real, xy.imag, z_m], axis=-1) - self._origin)

    def _height_m(self, s_m: F64, d_m: F64) -> F64:
        layout, past_m = self.layout, self.past_kerb_m(d_m)
        z_m = np.interp(s_m, *self._heights) - layout.camber * (abs(d_m) - np.maximum(past_m, 0))
        z_m += np.interp(s_m, self._s_m, self._bump_m) * (past_m < -0.01)
        behind_m = past_m - (layout.back_m(1) - layout.edge_m(1))
        if behind_m.max() <= 0:
            return np.asarray(z_m)
        wild = np.clip(np.minimum(behind_m, self.from_side_street_m(s_m, d_m) - 3) / 12, 0, 1)
        waves = np.sin(np.stack([s_m, d_m], axis=-1) @ self._waves + self._phases)
        hills = waves @ (0.8, 0.5, 0.3, 0.15, 0.1) + self._bank * np.sign(d_m)
        return np.asarray(z_m + wild * layout.hills_m * hills)

    def states(self, back: F64, front: F64) -> F64:
        """Return (N, 6) states midway between axles, each given as (N, 2) road coordinates."""
        middle, along = (back + front) / 2, front - back
        left = along[:, ::-1] * (-0.5, 0.5) / np.hypot(*along.T)[:, None]
        s_m, d_m = np.moveaxis(np.stack([back, front, middle + left, middle - left]), -1, 0)
        behind, ahead, port, starboard = self.point(s_m, d_m)
        x, y, z = (ahead - behind).T
        roll, pitch = np.arctan(port[:, 2] - starboard[:, 2]), np.arctan2(-z, np.hypot(x, y))
        yaw = np.arctan2(y, x)
        return np.column_stack(
            [(behind + ahead) / 2, roll, pitch, np.unwrap(yaw) if len(yaw) > 1 else yaw]
        )
