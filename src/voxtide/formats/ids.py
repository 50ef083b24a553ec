"""Dense grids of a benchmark's ids, to and from `Occupancy`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxtide.core.arrays import F32, U8, Array, Bool
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy, State

IGNORE = 255
_RARE_SHARE = 0.05
_FASTEST_MPS = 1e4


@dataclass(frozen=True)
class Ids:
    """How a benchmark's files number its classes and free space."""

    benchmark: Benchmark
    free: int
    first: int = 0
    """The id of the first class."""

    @property
    def grid(self) -> GridSpec:
        assert self.benchmark.grid is not None
        return self.benchmark.grid

    @property
    def last(self) -> int:
        """The id of the last class."""
        return self.first + len(self.benchmark.class_names) - 1

    def decode(self, ids: U8, mask_lidar: Bool | None = None, **layers: Any) -> Occupancy:
        """Return the occupancy of checked ids. Free space outside `mask_lidar` is unobserved."""
        occupied = ids != self.free
        seen = None if mask_lidar is None else mask_lidar | occupied
        ignored = ids == IGNORE if ids.max() == IGNORE else None
        if ignored is not None:
            occupied &= ~ignored
            seen = ~ignored if seen is None else seen & ~ignored
        state = occupied.view(np.uint8) + (np.uint8(1) if seen is None else seen.view(np.uint8))
        semantics = (ids - np.uint8(self.first)) * occupied.view(np.uint8)
        return Occupancy(
            self.grid, state, semantics=semantics, mask_lidar=mask_lidar, ignored=ignored, **layers
        )

    def encode(self, occupancy: Occupancy, *, ignore: bool = True) -> U8:
        """Return the ids of an occupancy that has the benchmark's grid and classes."""
        if occupancy.semantics is None:
            raise VoxtideError(
                f"{self.benchmark.title} needs a class for every occupied voxel, and the source "
                "has none. Write the occ3d or voxtide format."
            )
        occupied = occupancy.state == State.OCCUPIED.value
        ids = np.where(occupied, occupancy.semantics + self.first, self.free).astype(np.uint8)
        if ignore and occupancy.ignored is not None:
            ids[occupancy.ignored] = IGNORE
        return ids

    def shaped(self, array: Array, name: str, path: Path, tail: tuple[int, ...] = ()) -> Array:
        """Return `array` with no batch axis, or say how its shape is wrong."""
        shape = self.grid.shape + tail
        if array.shape in (shape, (1, *shape)):
            return array.reshape(shape)
        sides = [n for n in array.shape if n != 1]
        remedy = "Check that it was made for this benchmark's grid."
        if sorted(sides) == sorted(shape):
            remedy = "Transpose it to (X, Y, Z); from (Z, X, Y) that is transpose(1, 2, 0)."
        elif len(sides) == len(shape) + 1:
            remedy = "Save one frame in a file, and for logits their argmax over the classes."
        raise VoxtideError(
            f"{path}: {name} has shape {array.shape}, but {self.benchmark.title} has {shape}. "
            f"{remedy}"
        )

    def mask(self, arrays: dict[str, Array], name: str, path: Path) -> Bool:
        """Return one of a label file's masks."""
        return np.asarray(self.shaped(self.needed(arrays, name, path), name, path) != 0)

    def flow(self, arrays: dict[str, Array], path: Path) -> F32 | None:
        """Return a file's flow, if it has any. NaN is unknown."""
        if "flow" not in arrays:
            return None
        flow = self.shaped(arrays["flow"], "flow", path, (2,))
        least, most = (float(end.reduce(flow, axis=None)) for end in (np.fmin, np.fmax))
        if max(-least, most) > _FASTEST_MPS:
            raise VoxtideError(
                f"{path}: flow is infinite or over {_FASTEST_MPS:,.0f} m/s. Save metres a second, "
                "with NaN where it is unknown."
            )
        return flow.astype(np.float32, copy=False)

    def needed(self, arrays: dict[str, Array], name: str, path: Path) -> Array:
        """Return an array that every file of the format has."""
        if name not in arrays:
            raise VoxtideError(
                f"{path} has no array named {name}, as {self.benchmark.title} labels do. "
                "Keep one format in a folder."
            )
        return arrays[name]

    def checked(self, array: Array, path: Path, *, ignore: bool = True) -> U8:
        """Return a file's dense ids as uint8, once they are plainly this benchmark's."""
        array = self.shaped(array, "the array of classes", path)
        ids = whole(array, path)
        if ids.min() < 0 or ids.max() > IGNORE:
            raise self._out_of_range(ids[(ids < 0) | (ids > IGNORE)][0], path)
        ids = ids.astype(np.uint8, copy=False)
        stray = (ids > self.last) & (ids != self.free)
        if stray.any() and (not ignore or (stray := stray & (ids != IGNORE)).any()):
            raise self._out_of_range(ids[stray][0], path)
        self._check_free(ids, path)
        return ids

    def _check_free(self, ids: U8, path: Path) -> None:
        """Most of a street is air, so a class that fills it is another numbering's free.

        But a network trained inside a mask may fill what is hidden with anything, so only the
        ends of the range are suspect while there is free space too.
        """
        free_share = np.count_nonzero(ids == self.free) / ids.size
        if free_share >= 0.5:
            return
        counts = np.bincount(ids.ravel())
        commonest = int(counts.argmax())
        share = counts[commonest] / ids.size
        is_suspect = commonest == 0 or free_share <= (_RARE_SHARE if commonest == self.last else 0)
        if 0.5 < share < 1 and is_suspect and commonest != IGNORE:
            name = self.benchmark.class_names[commonest - self.first]
            raise VoxtideError(
                f"{path}: {share:.0%} of the voxels hold {commonest}, so that seems to be its id "
                f"for free, but in {self.benchmark.title} it is {name}. {self._numbering()}"
            )

    def _out_of_range(self, value: int, path: Path) -> VoxtideError:
        return VoxtideError(
            f"{path} holds the id {value}, which is no class of {self.benchmark.title}. "
            f"{self._numbering()}"
        )

    def _numbering(self) -> str:
        names = self.benchmark.class_names
        return (
            f"Write it with {self.first} ({names[0]}) to {self.last} ({names[-1]}), "
            f"and {self.free} for free."
        )


def whole(array: Array, path: Path) -> Array:
    """Return `array`, once its values are whole numbers."""
    is_fractional = array.dtype.kind == "f" and not (
        (np.abs(array) < np.float32(2**31)).all() and (array == np.floor(array)).all()
    )
    if is_fractional or array.dtype.kind == "b":
        raise VoxtideError(
            f"{path} holds {array.dtype} values that are not class ids. Save whole numbers, such "
            "as the argmax of the logits."
        )
    return array


def observed(occupancy: Occupancy, mask: Bool | None) -> U8:
    """Return a mask as files hold it; without one, what is not unobserved."""
    return (occupancy.state != State.UNOBSERVED.value if mask is None else mask).astype(np.uint8)
