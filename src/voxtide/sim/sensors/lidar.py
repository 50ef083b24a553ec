"""A LiDAR's sweep, with its noise."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Bool
from voxtide.core.frame import Sweep
from voxtide.core.poses import invert, make_pose
from voxtide.sim.options import SimOptions
from voxtide.sim.scene import Dust
from voxtide.sim.sensors.beams import LIDARS
from voxtide.sim.sensors.caster import Hits
from voxtide.sim.sensors.noise import Stream, random
from voxtide.sim.sensors.rays import Rays
from voxtide.sim.sensors.surfaces import LOSS, NOISE, REFLECTIVITY, ROUGHNESS
from voxtide.sim.sensors.view import View

_AHEAD_OF_AXLE_M = 0.9
_HEIGHTS_M = (1.6, 2.1)
_BLIND_M = 0.5
_FULL_RANGE_REFLECTIVITY = 0.3  # half of such a wall's returns come back from the range limit
_BIAS_SHARE = 0.6  # of range noise, which is each beam's fixed miscalibration; the rest is fresh
_DUST_INTENSITY = 0.02


class Lidar:
    """One LiDAR on the roof. Its sweeps are centred on their timestamps, or else end at them."""

    def __init__(self, options: SimOptions, seed: int, *, causal: bool) -> None:
        self.model, self._options, self._seed = LIDARS[options.lidar], options, seed
        rng = random(seed, Stream.MOUNT)
        height_m = rng.uniform(*_HEIGHTS_M)
        self.ego_from_sensor = make_pose((_AHEAD_OF_AXLE_M, 0, options.lidar_height_m or height_m))
        self._biases, gains = rng.standard_normal((2, len(self.model.elevations_deg)), np.float32)
        self._gains = np.exp(0.1 * gains)
        knots = np.array([-0.5, 0.0, 0.5]) - 0.5 * causal if options.sweep_motion else np.zeros(1)
        self._knots_s = knots * self.model.sweep_s
        self._fixed = self._pattern(0.0) if self.model.spins else None

    def sweep(self, view: View, index: int, reported_from_ego: F64) -> Sweep:
        """Return the returns of one sweep, in the sensor's true frame at the view's time."""
        rays, beams = self._fixed or self._pattern(view.time_s)
        hits = view.cast(rays, self.ego_from_sensor, self.model.range_m, self._knots_s)
        sensor_from_world = invert(view.world_from_ego @ self.ego_from_sensor)
        now_from_then = sensor_from_world @ view.poses(self.ego_from_sensor, self._knots_s)
        origins, directions = rays.placed(now_from_then, slice(None))

        materials = hits.materials.astype(np.intp)
        reflectivity = REFLECTIVITY[materials] * _brightness(hits)
        kept = hits.owners >= 0
        if self._options.dropouts:
            kept &= self._survivors(hits, materials, reflectivity, index)
        range_m = hits.range_m + self._range_errors_m(materials, beams, index)
        intensity = self._intensity(hits, reflectivity, beams, index)
        classes, moving = hits.classes.copy(), hits.moving[hits.owners]
        for number, dust in enumerate(view.scene.dust if self._options.dust else ()):
            rng = random(self._seed, Stream.DUST, index, number)
            if centre_m := _centre_m(dust, view.time_s, sensor_from_world, self.model.range_m):
                rows, at_m = _dust_returns(
                    dust, np.array([centre_m], np.float32).T - origins, directions, rng
                )
                rows, at_m = rows[at_m < range_m[rows]], at_m[at_m < range_m[rows]]
                range_m[rows], intensity[rows], classes[rows] = at_m, _DUST_INTENSITY, NOISE
                kept[rows], moving[rows] = True, False

        rows = np.flatnonzero(kept & (range_m > _BLIND_M))
        points = np.stack([column[rows] for column in origins + directions * range_m], axis=1)
        return Sweep(
            points,
            reported_from_ego @ self.ego_from_sensor,
            view.timestamp_ns,
            intensity=intensity[rows],
            classes=classes[rows],
            moving=moving[rows],
        )

    def _pattern(self, time_s: float) -> tuple[Rays, I64]:
        steps = self._options.azimuth_steps or self.model.steps
        directions, phases, beams = self.model.pattern(steps, time_s)
        return Rays(directions, phases if self._options.sweep_motion else None), beams

    def _survivors(self, hits: Hits, materials: I64, reflectivity: F32, index: int) -> Bool:
        """An echo weakens with the square of its range, and is lost more often the weaker it is."""
        echo = reflectivity / _FULL_RANGE_REFLECTIVITY * np.cbrt(hits.facing)
        faintness = np.square(hits.range_m / self.model.range_m) / (echo + 1e-6)
        chance = (1 - LOSS[materials]) / (1 + np.square(np.square(faintness)))
        rng = random(self._seed, Stream.DROPOUTS, index)
        return np.asarray(rng.random(len(chance), np.float32) < chance)

    def _range_errors_m(self, materials: I64, beams: I64, index: int) -> F32:
        errors = random(self._seed, Stream.RANGE, index).standard_normal(len(beams), np.float32)
        errors *= (1 - _BIAS_SHARE**2) ** 0.5 * ROUGHNESS[materials]
        errors += _BIAS_SHARE * self._biases[beams]
        return errors * np.float32(self._options.range_noise_m)

    def _intensity(self, hits: Hits, reflectivity: F32, beams: I64, index: int) -> F32:
        """Return 0 to 1. Real sensors take out the range, and some of the angle."""
        speckle = 0.8 + 0.4 * random(self._seed, Stream.INTENSITY, index).random(len(beams), "f")
        intensity = reflectivity * (0.8 + 0.4 * hits.facing) * self._gains[beams] * speckle
        return np.asarray(np.minimum(intensity, 1), np.float32)


def _brightness(hits: Hits) -> F32:
    """Return 0.3 for black to 1.7 for white. Dark paint is dark in the infrared too."""
    red, green, blue = hits.colours.T
    return np.asarray(0.3 + np.maximum(np.maximum(red, green), blue) * np.float32(1.4 / 255))


def _centre_m(dust: Dust, time_s: float, sensor_from_world: F64, limit_m: float) -> list[float]:
    """Return a cloud's centre in the sensor's frame, or nothing if it is gone or out of range."""
    centre_m = np.add(dust.centre_m, np.multiply(dust.velocity_mps, time_s - dust.start_s))
    centre_m = sensor_from_world[:3] @ np.append(centre_m, 1)
    seen = dust.start_s <= time_s < dust.stop_s and np.linalg.norm(centre_m) < limit_m
    return list(centre_m) if seen else []


def _dust_returns(
    dust: Dust, to_centre_m: F32, directions: F32, rng: np.random.Generator
) -> tuple[I64, F32]:
    """Return the rays that a cloud would stop and their ranges: free paths are exponential."""
    along_m = np.einsum("in,in->n", to_centre_m, directions)
    room = dust.radius_m**2 - np.einsum("in,in->n", to_centre_m, to_centre_m) + along_m**2
    rows = np.flatnonzero(room > 0)
    along_m, half_m = along_m[rows], np.sqrt(room[rows])
    paths_m = rng.standard_exponential(len(rows), np.float32) / max(dust.returns_per_m, 1e-9)
    at_m = np.maximum(along_m - half_m, _BLIND_M) + paths_m
    inside = at_m < along_m + half_m
    return rows[inside], at_m[inside]
