"""A dense box of voxels."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64, Bool, as_points
from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory

_BYTES_PER_VOXEL = 9  # state, top_m and probability
_SAME_M = 1e-4


@dataclass(frozen=True)
class GridSpec:
    """`shape` (X, Y, Z) half-open cubes of edge `voxel_size_m`, from the corner `lower_m`."""

    lower_m: tuple[float, float, float]
    voxel_size_m: float
    shape: tuple[int, int, int]

    def __post_init__(self) -> None:
        if len(self.lower_m) != 3 or not all(map(math.isfinite, self.lower_m)):
            raise VoxtideError(f"lower_m is {self.lower_m}. Give three finite numbers, in metres.")
        _check_voxel_size(self.voxel_size_m)
        if len(self.shape) != 3 or not all(n >= 1 and n % 1 == 0 for n in self.shape):
            raise VoxtideError(f"shape is {self.shape}. Give three whole numbers above zero.")
        object.__setattr__(self, "lower_m", tuple(map(float, self.lower_m)))
        object.__setattr__(self, "voxel_size_m", float(self.voxel_size_m))
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))

    @classmethod
    def around_ego(
        cls,
        voxel_size_m: float = 0.4,
        ground_z_m: float = 0.0,
        half_width_m: float = 40.0,
        height_m: float = 6.4,
    ) -> "GridSpec":
        """Return a grid centred on the ego whose floor is 1 m below the road at `ground_z_m`.

        The defaults give Occ3D's grid.
        """
        _check_voxel_size(voxel_size_m)
        if not (0 < half_width_m < 1e9 and 0 < height_m < 1e9):
            raise VoxtideError(
                f"The grid's half-width is {half_width_m} m and its height {height_m} m. "
                "Give finite lengths above zero, in metres."
            )
        across, up = (math.ceil(m / voxel_size_m - 1e-6) for m in (2 * half_width_m, height_m))
        corner = round(-across * voxel_size_m / 2, 9)
        return cls((corner, corner, round(ground_z_m - 1.0, 9)), voxel_size_m, (across, across, up))

    @property
    def upper_m(self) -> tuple[float, float, float]:
        """The far corner, which belongs to no cell."""
        x, y, z = np.add(self.lower_m, np.multiply(self.shape, self.voxel_size_m)).tolist()
        return x, y, z

    @property
    def corners_m(self) -> F64:
        """The (8, 3) corners of the whole box."""
        return np.array(list(product(*zip(self.lower_m, self.upper_m, strict=True))))

    @property
    def grid_from_cell(self) -> F64:
        """The 4x4 matrix that takes a position in cells to metres in the grid's frame."""
        matrix = np.diag([self.voxel_size_m] * 3 + [1.0])
        matrix[:3, 3] = self.lower_m
        return matrix

    def matches(self, other: "GridSpec") -> bool:
        """Return whether another grid has the same voxels, but for rounding."""
        ends_m = zip(self.lower_m + self.upper_m, other.lower_m + other.upper_m, strict=True)
        return self.shape == other.shape and all(abs(a - b) <= _SAME_M for a, b in ends_m)

    def require_memory(self, copies: int = 1) -> None:
        """Raise unless `copies` occupancies on this grid fit in memory."""
        require_memory(
            math.prod(self.shape) * _BYTES_PER_VOXEL * copies,
            "A grid of {:,} x {:,} x {:,} voxels".format(*self.shape),
            "Use larger voxels or a smaller grid.",
        )

    def locate(self, points_m: ArrayLike) -> tuple[I64, Bool]:
        """Return the (M, 3) cells of those (N, 3) points that are inside, and the (N,) mask."""
        points = np.asarray(points_m, np.float64)
        points = points if points.shape[-1:] == (3,) else as_points(points, "points_m")
        cells = np.floor((points - self.lower_m) / self.voxel_size_m)
        inside = np.asarray(np.all((cells >= 0) & (cells < self.shape), axis=-1))
        return cells[inside].astype(np.int64), inside

    def centres_m(self, cells: ArrayLike) -> F64:
        """Return the centres of (N, 3) cells."""
        return np.asarray((np.asarray(cells) + 0.5) * self.voxel_size_m + self.lower_m, np.float64)


def _check_voxel_size(voxel_size_m: float) -> None:
    if not 1e-6 <= voxel_size_m < math.inf:
        raise VoxtideError(f"The voxel size is {voxel_size_m}. Give a length above 0, in metres.")
