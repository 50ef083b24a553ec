"""`voxtide simulate`."""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.cli.progress import progress_bar
from voxtide.jobs.options import MapOptions
from voxtide.sim.options import SimOptions
from voxtide.sim.world.names import SCENES

_DEFAULTS = SimOptions()


def simulate_command(
    *,
    out: Path,
    scene: Annotated[str, Parameter(help=f"One of: {', '.join(SCENES)}.")] = "street",
    seed: int = 0,
    frames: int = 40,
    options: Annotated[SimOptions, Parameter(name="*", negative_bool="no-")] = _DEFAULTS,
    voxel_size_m: float = MapOptions.voxel_size_m,
    half_width_m: float = MapOptions.half_width_m,
    height_m: float = MapOptions.height_m,
    horizon_s: float = 0.0,
    overwrite: bool = False,
) -> None:
    """Write a simulated drive as a log, with its exact occupancy.

    Parameters
    ----------
    out
        The log's folder. Its truth goes into the output folder truth inside it.
    seed
        The same seed and options give the same bytes.
    frames
        How many, at 10 Hz.
    voxel_size_m
        The edge of a voxel of the truth, in metres.
    half_width_m
        How far the truth reaches ahead, behind and to each side of the ego, in metres.
    height_m
        The truth's height, in metres, from 1 m below the road.
    horizon_s
        Also write truth/future: the world this many seconds after each frame, on that frame's grid.
    overwrite
        Replace another simulated drive in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    with progress_bar("Simulating") as progress:
        from voxtide.jobs.simulate import simulate_to

        done = simulate_to(
            out,
            scene,
            seed=seed,
            frames=frames,
            options=options,
            voxel_size_m=voxel_size_m,
            half_width_m=half_width_m,
            height_m=height_m,
            horizon_s=horizon_s,
            overwrite=overwrite,
            progress=progress,
        )
    print(
        f"Simulated {frames:,} frame{'s' * (frames != 1)} of {done.log.scene.name} with seed "
        f"{seed} in {time.perf_counter() - start_s:.1f} s. The log is {out}, and its truth is "
        f"{done.truth}. Open {done.page}"
    )
