"""`voxtide simulate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.cli.progress import progress_bar
from voxtide.cli.summary import counted, elapsed
from voxtide.jobs.options import GridOptions
from voxtide.sim.options import SimOptions
from voxtide.sim.world.names import SCENES

_DEFAULTS, _GRID = SimOptions(), GridOptions()


def simulate_command(
    *,
    out: Path,
    scene: Annotated[str, Parameter(help=f"One of: {', '.join(SCENES)}.")] = "street",
    seed: int = 0,
    frames: int = 40,
    options: Annotated[
        SimOptions, Parameter(name="*", negative_bool="no-", group="Sensors")
    ] = _DEFAULTS,
    grid: Annotated[GridOptions, Parameter(name="*", group="The truth's grid")] = _GRID,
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
    horizon_s
        Also write truth/future: the world this many seconds after each frame, on that frame's grid.
    overwrite
        Replace another simulated drive in the folder, or write beside other files.
    """
    with progress_bar("Simulating") as progress:
        from voxtide.jobs.simulate import simulate_to

        done = simulate_to(
            out,
            scene,
            seed=seed,
            frames=frames,
            options=options,
            **asdict(grid),
            horizon_s=horizon_s,
            overwrite=overwrite,
            progress=progress,
        )
    print(
        f"Simulated {counted(frames, 'frame')} of {done.log.scene.name} with seed "
        f"{seed} in {elapsed()}. The log is {out}, and its truth is "
        f"{done.truth}. Open {done.page}"
    )
