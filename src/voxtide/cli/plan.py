"""`voxtide plan`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.cli.flags import (
    VEHICLE,
    OutputFolder,
    VehicleFlags,
)
from voxtide.cli.progress import progress_bar
from voxtide.core.vehicle import Caution

_CAUTION = Caution()


def plan_command(
    source: OutputFolder,
    /,
    *,
    out: Path,
    path: Path | None = None,
    vehicle: VehicleFlags = VEHICLE,
    caution: Annotated[Caution, Parameter(name="*", group="Caution")] = _CAUTION,
    margin_m: float | None = None,
    mcap: bool = False,
    overwrite: bool = False,
) -> None:
    """Replay a result along a path, and write each frame's speed limit and its reason.

    Parameters
    ----------
    out
        The folder for limits.csv and index.html.
    path
        A text file of x, y rows in the world frame. By default, the path that was driven.
    margin_m
        The metres to keep from voxels' centres. By default, one voxel.
    mcap
        Also write the costmaps for ROS, as costmaps.mcap.
    overwrite
        Replace the plan of another result, or write beside other files.
    """
    with progress_bar("Planning") as progress:
        from voxtide.jobs.plan import plan_output

        summary = plan_output(
            source,
            out,
            path=path,
            vehicle=vehicle,
            caution=caution,
            margin_m=margin_m,
            mcap=mcap,
            overwrite=overwrite,
            progress=progress,
        )
    speeds_mps = [row.speed_mps for row in summary.rows]
    print(
        f"Frames: {len(speeds_mps):,}. Limits: {min(speeds_mps):.1f} to {max(speeds_mps):.1f} m/s."
    )
    if summary.share is not None:
        print(
            f"The limit is at least 70% of the driver's speed (or the cap) in {summary.share:.0%} "
            f"of {sum(row.moving for row in summary.rows):,} moving frames."
        )
    for row in summary.worst[:1]:
        print(f"The worst is frame {row.frame}: {row.describe()}. {row.why}")
    print(f"The limits are in {summary.limits}\nOpen {summary.page}")
