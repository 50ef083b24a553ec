"""`voxtide budget`."""

import json as json_module
from collections.abc import Iterator
from dataclasses import asdict

from voxtide.cli.flags import (
    Json,
)
from voxtide.jobs.options import GridOptions
from voxtide.planning.budget import Budget, budget

_WHY = {
    "object": "the smallest object binds: it must span two voxels",
    "margin": "the margin binds: it must exceed half a voxel's diagonal",
}


def budget_command(
    *,
    voxel_size_m: float | None = None,
    half_width_m: float = GridOptions.half_width_m,
    height_m: float = GridOptions.height_m,
    classes: int = 16,
    smallest_object_m: float | None = None,
    margin_m: float | None = None,
    json: Json = False,
) -> None:
    """Print a grid's voxels, memory and least margin, and recommend a voxel size.

    Parameters
    ----------
    voxel_size_m
        A voxel's edge, in metres. By default the recommended size, or else 0.4.
    half_width_m
        How far the grid reaches from the vehicle, in metres.
    height_m
        The grid's height, in metres.
    classes
        How many logits a network gives for each voxel.
    smallest_object_m
        The width of the smallest object that matters, in metres.
    margin_m
        The distance that the planner keeps from voxels' centres, in metres.
    """
    result = budget(
        voxel_size_m,
        half_width_m=half_width_m,
        height_m=height_m,
        classes=classes,
        smallest_object_m=smallest_object_m,
        margin_m=margin_m,
    )
    lines = (f"{label:<13}{text}" for label, text in _rows(result))
    print(json_module.dumps(asdict(result), indent=2) if json else "\n".join(lines))


def _rows(b: Budget) -> Iterator[tuple[str, str]]:
    yield "voxels", "{:,} ({:,} x {:,} x {:,} of {:g} m)".format(b.voxels, *b.shape, b.voxel_size_m)
    yield "occupancy", f"{_size(b.occupancy_bytes)} a frame, for state and top_m, uncompressed"
    yield "logits", f"{_size(b.logits_bytes)} a frame, for {b.classes} classes in fp16"
    yield "margin", f"more than {b.least_margin_m:.3g} m; {b.default_margin_m:g} m by default"
    if b.bound_by and b.recommended_voxel_size_m:
        yield "recommended", f"{b.recommended_voxel_size_m:g} m or finer; {_WHY[b.bound_by]}"
        if b.voxel_size_m > b.recommended_voxel_size_m:
            yield "", f"{b.voxel_size_m:g} m is coarser than that"


def _size(count: int) -> str:
    power = min(max((len(str(count)) - 1) // 3, 1), 4)
    value = count / 1000**power
    return f"{value:,.{int(value < 100)}f} {' kMGT'[power]}B"
