"""`voxtide trace`."""

import json as json_module
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from voxtide.cli.flags import (
    VEHICLE,
    Json,
    OutputFolder,
    VehicleFlags,
)
from voxtide.cli.progress import tell

if TYPE_CHECKING:
    from voxtide.planning.trace import Trace

_LISTED = 5


def trace_command(
    source: OutputFolder,
    /,
    *,
    frame: int,
    at: tuple[float, float],
    radius_m: float = 0.5,
    world: bool = False,
    log: Path | None = None,
    json: Json = False,
    vehicle: VehicleFlags = VEHICLE,
) -> None:
    """Say what each stage held at a place, and which of them lost an obstacle.

    Parameters
    ----------
    frame
        The frame's number; -1 is the last.
    at
        x and y in metres, in the grid's frame: ahead of the ego and to its left.
    radius_m
        How far around the place to look, in metres.
    world
        Take x and y in the world frame.
    log
        The source log, if it has moved since it was mapped.
    """
    from voxtide.jobs.trace import trace_output

    found = trace_output(
        source, frame, at, world=world, radius_m=radius_m, vehicle=vehicle, log=log, tell=tell
    )
    print(json_module.dumps(asdict(found), indent=2) if json else "\n".join(_lines(found)))


def _lines(found: "Trace") -> Iterator[str]:
    yield "Within {:g} m of ({:.2f}, {:.2f}) in the grid's frame".format(
        found.radius_m, *found.place_m
    )
    if (returns := found.returns) is None:
        yield "Returns  not known"
    elif returns.heights_m is None:
        yield "Returns  none"
    else:
        low_m, high_m = returns.heights_m
        yield f"Returns  {returns.count:,}, from {low_m:.2f} to {high_m:.2f} m over the ground"
        yield (
            f"         dropped: {returns.on_body} as the ego's body, {returns.beyond_range} out "
            f"of range, {returns.outside_grid} outside the grid"
        )
    yield f"Voxels   {_counts(found.states)}"
    for voxel in found.occupied[:_LISTED]:
        top = "no top_m" if voxel.top_m is None else f"top_m {voxel.top_m:.2f}"
        name = f", {voxel.class_name}" if voxel.class_name else ""
        yield f"         {voxel.index}: {top}, {voxel.height_m:.2f} m over the ground{name}"
    if len(found.occupied) > _LISTED:
        yield f"         and {len(found.occupied) - _LISTED} lower"
    ground = "not found" if found.ground_z_m is None else f"at z = {found.ground_z_m:.2f} m"
    yield (
        f"Ground   {ground}; the step limit is {found.step_m:g} m, and the smallest visible step "
        f"{found.smallest_step_m:g} m"
    )
    yield f"Costmap  {_counts(found.cells)}\n\n{found.verdict}"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"
