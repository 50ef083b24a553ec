"""A sensor's rays, in an order that finds those aimed at an object without testing them all."""

import numpy as np

from voxtide.core.arrays import F32, F64, I64, Array

_MARGIN_RAD = 2e-3


class Rays:
    """Rays from a sensor that may move while it fires them.

    Its pose is given at K knots: one instant, or the start, middle and end of a sweep. Between
    knots it is a weighted sum, so a whole sweep is placed with one matrix product.
    """

    def __init__(self, directions: Array, phases: Array | None = None) -> None:
        """Take (3, N) unit vectors by rising azimuth, and their (N,) times from -1 to 1."""
        self.directions: F32 = np.ascontiguousarray(directions, np.float32)
        self._azimuths_rad = np.arctan2(directions[1], directions[0], dtype=np.float64)
        self._weights = np.ones((1, len(self)), np.float32)
        if phases is not None:
            self._weights = np.maximum([-phases, 1 - abs(phases), phases], 0).astype(np.float32)
        self._weighted = (self._weights[:, None] * self.directions).reshape(-1, len(self))

    def __len__(self) -> int:
        return int(self.directions.shape[1])

    def placed(self, target_from_sensor: F64, which: slice | I64) -> tuple[F32, F32]:
        """Return some rays' (3, n) origins and directions, given (K, 4, 4) poses."""
        poses = target_from_sensor[:, :3].astype(np.float32)
        turns = poses[:, :, :3].transpose(1, 0, 2).reshape(3, -1)
        origins = np.einsum("ki,kn->in", poses[:, :, 3] - poses[0, :, 3], self._weights[:, which])
        origins += poses[0, :, 3:]
        return origins, np.einsum("ij,jn->in", turns, self._weighted[:, which])

    def spans(self, corners: F64) -> I64:
        """Return (A, 2, 2) starts and stops of the rays whose azimuth may meet each convex hull.

        `corners` is (A, C, 3) in the sensor's frame. A hull behind the sensor needs two spans.
        """
        plane = corners[..., 0] + 1j * corners[..., 1]
        middle = plane.mean(axis=1, keepdims=True)
        offsets = np.angle(plane * middle.conj())
        limits = np.stack([offsets.min(axis=1), offsets.max(axis=1)], axis=1)
        around = (np.ptp(limits, axis=1) > 3) | (abs(middle[:, 0]) < 1e-6)
        limits += np.angle(middle) + np.array([-_MARGIN_RAD, _MARGIN_RAD])
        wrapped = limits - np.where(limits[:, 1:] > np.pi, 2 * np.pi, -2 * np.pi)
        limits[around], wrapped[around] = (-4, 4), 4
        return np.searchsorted(self._azimuths_rad, np.stack([limits, wrapped], axis=1))
