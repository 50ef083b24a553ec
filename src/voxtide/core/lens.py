"""OpenCV's lens models, between directions and the normalised image plane (K^-1 of a pixel)."""

from collections.abc import Callable

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError

_MAX_COEFFICIENTS = 12  # the last two of OpenCV's 14 tilt the sensor
_NEWTON_STEPS = 12
_TOLERANCE = 1e-7
_ANGLES_RAD = np.linspace(0, np.pi, 4096, endpoint=False)


class Lens:
    """A pinhole with radial, tangential and thin prism distortion, or an equidistant fisheye.

    Far from the axis the polynomials fold back, and would put things that are out of view inside
    the picture. Everything past the fold is NaN.
    """

    def __init__(self, distortion: F64 | None, fisheye: bool) -> None:
        given = np.trim_zeros(np.ravel([] if distortion is None else distortion), "b")
        if len(given) > (most := 4 if fisheye else _MAX_COEFFICIENTS):
            raise VoxtideError(
                f"A lens has {len(given)} distortion coefficients. Give at most {most}, in "
                "OpenCV's order."
            )
        self._k = np.append(given, np.zeros(_MAX_COEFFICIENTS - len(given)))
        self._fisheye = fisheye
        angles_rad = _ANGLES_RAD if fisheye else _ANGLES_RAD / 2
        radii = self._radius(angles_rad)
        end = np.append(np.diff(radii) > 0, False).argmin() + 1
        self._angles_rad, self._radii = angles_rad[:end], radii[:end]

    def to_plane(self, directions: F64) -> F64:
        """Return the (N, 2) places on the plane of (N, 3) camera-frame directions."""
        aside = np.hypot(directions[:, 0], directions[:, 1])
        angles_rad = np.arctan2(aside, directions[:, 2])
        with np.errstate(all="ignore"):
            if self._fisheye:
                scale = self._radius(angles_rad) / np.where(aside > 0, aside, directions[:, 2])
                plane = directions[:, :2] * scale[:, None]
            else:
                plane = self._distort(directions[:, :2] / directions[:, 2:])
        plane[~(angles_rad <= self._angles_rad[-1])] = np.nan
        return plane

    def to_directions(self, plane: F64) -> F64:
        """Return the (N, 3) unit directions of (N, 2) places on the plane."""
        radii = np.hypot(plane[:, 0], plane[:, 1])
        outward = plane / np.where(radii > 0, radii, 1)[:, None]
        angles_rad = np.interp(radii, self._radii, self._angles_rad, right=np.nan)
        if self._fisheye:
            aside = outward * np.sin(angles_rad)[:, None]
            return np.column_stack([aside, np.cos(angles_rad)])
        if self._k.any():
            guess = outward * np.tan(angles_rad)[:, None]
            plane = _solve(self._distort, plane, guess)
        directions = np.column_stack([plane, np.ones(len(plane))])
        return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))

    def _radius(self, angles_rad: F64) -> F64:
        """Return how far from the plane's centre the radial terms put these angles off the axis."""
        if self._fisheye:
            return np.asarray(angles_rad * np.polyval([*self._k[3::-1], 1], angles_rad**2))
        tangents = np.tan(angles_rad)
        return tangents * self._gain(tangents**2)

    def _gain(self, r2: F64) -> F64:
        k1, k2, _, _, k3, k4, k5, k6 = self._k[:8]
        return np.asarray(np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2))

    def _distort(self, ideal: F64) -> F64:
        (x, y), (p1, p2), (s1, s2, s3, s4) = ideal.T, self._k[2:4], self._k[8:]
        r2 = x * x + y * y
        gain = self._gain(r2)
        u = x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + s2 * r2)
        v = y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + s4 * r2)
        return np.column_stack([u, v])


def _solve(function: Callable[[F64], F64], wanted: F64, guess: F64) -> F64:
    """Return the (N, 2) arguments that give `wanted`, by Newton's method, or NaN."""
    step = 1e-6
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            value = function(guess)
            du, dv = (wanted - value).T
            unsolved = np.hypot(du, dv) > _TOLERANCE
            if not unsolved.any():
                break
            (a, c), (b, d) = (((function(guess + e) - value) / step).T for e in step * np.eye(2))
            change = np.column_stack([d * du - b * dv, a * dv - c * du])
            guess = guess + change / (a * d - b * c)[:, None]
    guess[unsolved] = np.nan
    return guess
