"""What a grid costs, and how fine it must be. This imports nothing heavy."""

import math
from dataclasses import dataclass
from typing import Literal

from voxtide.core.errors import VoxtideError
from voxtide.core.vehicle import least_margin_m, margin_for

_OCCUPANCY_BYTES = 5  # state and top_m
_LOGIT_BYTES = 2
_VOXELS_ACROSS = 2  # then one of them lies wholly within the object's width, at any offset
_USUAL_VOXEL_M = 0.4

Bound = Literal["object", "margin"]


@dataclass(frozen=True)
class Budget:
    voxel_size_m: float
    shape: tuple[int, int, int]
    voxels: int
    classes: int
    occupancy_bytes: int
    """Of one frame's `state` and `top_m`, uncompressed."""
    logits_bytes: int
    """Of one frame's dense fp16 logits."""
    least_margin_m: float
    """A margin must exceed this."""
    default_margin_m: float
    recommended_voxel_size_m: float | None
    """The coarsest that suits the smallest object and the margin, if either was given."""
    bound_by: Bound | None


def budget(
    voxel_size_m: float | None = None,
    *,
    half_width_m: float = 40.0,
    height_m: float = 6.4,
    classes: int = 16,
    smallest_object_m: float | None = None,
    margin_m: float | None = None,
) -> Budget:
    """Return a grid's cost. Its voxels are by default the recommended ones, or else 0.4 m."""
    _require_lengths(
        voxel_size=voxel_size_m,
        half_width=half_width_m,
        height=height_m,
        smallest_object=smallest_object_m,
        margin=margin_m,
    )
    if not (1 <= classes <= 1e6 and classes % 1 == 0):
        raise VoxtideError(f"classes is {classes}. Give a whole number from 1 to a million.")
    bounds_m: dict[Bound, float] = {}
    if smallest_object_m is not None:
        bounds_m["object"] = smallest_object_m / _VOXELS_ACROSS
    if margin_m is not None:
        bounds_m["margin"] = margin_m / least_margin_m(1.0) * (1 - 1e-6)  # it must be exceeded
    bound_by = min(bounds_m, key=bounds_m.__getitem__, default=None)
    recommended_m = None if bound_by is None else _rounded_down(bounds_m[bound_by])
    size_m = voxel_size_m or recommended_m or _USUAL_VOXEL_M
    across, up = (max(math.ceil(m / size_m - 1e-6), 1) for m in (2 * half_width_m, height_m))
    voxels = across * across * up
    return Budget(
        voxel_size_m=size_m,
        shape=(across, across, up),
        voxels=voxels,
        classes=int(classes),
        occupancy_bytes=voxels * _OCCUPANCY_BYTES,
        logits_bytes=voxels * int(classes) * _LOGIT_BYTES,
        least_margin_m=least_margin_m(size_m),
        default_margin_m=margin_for(size_m, None),
        recommended_voxel_size_m=recommended_m,
        bound_by=bound_by,
    )


def _require_lengths(**lengths_m: float | None) -> None:
    for name, length_m in lengths_m.items():
        if length_m is not None and not 1e-6 <= length_m <= 1e6:
            raise VoxtideError(
                f"The {name.replace('_', ' ')} is {length_m}. Give metres, from 1e-6 to 1e6."
            )


def _rounded_down(length_m: float) -> float:
    """To two significant digits."""
    digits = 1 - math.floor(math.log10(length_m))
    return round(math.floor(length_m * 10.0**digits + 1e-9) / 10.0**digits, digits)
