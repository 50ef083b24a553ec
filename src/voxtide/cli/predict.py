"""`voxtide predict`."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from voxtide.cli.many import SPREAD_DEFAULTS, SpreadFlags, finish_batch, note_alone
from voxtide.cli.progress import progress_bar, tell
from voxtide.cli.reading import READ_DEFAULTS, ReadFlags


def predict_command(
    log: Path,
    /,
    *more: Path,
    out: Path,
    model: Path | None = None,
    format: Literal["voxtide", "occ3d"] = "voxtide",
    device: str | None = None,
    plan_from_log: bool = False,
    read: ReadFlags = READ_DEFAULTS,
    spread: SpreadFlags = SPREAD_DEFAULTS,
    check: Annotated[bool, Parameter(negative_bool="no-")] = True,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Run a temporal occupancy network on a log.

    Parameters
    ----------
    log
        A folder of scans, a ROS bag or MCAP, or a KITTI, nuScenes or Argoverse 2 log.
    more
        More logs. Any path may also be a whole data set.
    out
        The output folder. Several logs get a folder each in it, or share it for a challenge.
    model
        An .onnx file, a .safetensors file or a training folder. By default, the shipped model.
    format
        Our own output folder, or Occ3D's challenge files, which call unseen space free.
    device
        Where PyTorch runs the model, such as cuda. By default, the CPU.
    plan_from_log
        Tell a model that takes a plan where the ego really went. By default it gets no plan.
    check
        Check a sample of the frames first, and stop if the result would be wrong.
    threads
        Threads for each log. By default, its share of the cores.
    overwrite
        Replace another result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    from voxtide.jobs.many import find_many
    from voxtide.jobs.predict import predict_log, predict_logs

    found = find_many([log, *more], read, out)
    shared: dict[str, Any] = {"format": format, "device": device, "read": read, "check": check}
    shared |= {"threads": threads, "overwrite": overwrite, "tell": tell}
    shared["plan_from_log"] = plan_from_log
    if found.alone:
        note_alone(found, spread)
        with progress_bar("Predicting") as progress:
            summary = predict_log(found.alone, out, model, progress=progress, **shared)
        print(
            f"Predicted {summary.frame_count:,} frame{'s' * (summary.frame_count != 1)} at "
            f"{summary.grid.voxel_size_m:g} m in {time.perf_counter() - start_s:.1f} s. "
            + (f"Open {summary.page}" if summary.page else f"The files are in {out}")
        )
        return
    with progress_bar("Predicting logs") as progress:
        batch = predict_logs(found, out, model, spread=spread, progress=progress, **shared)
    finish_batch(batch, "Predicted", time.perf_counter() - start_s)
