"""`voxtide fit`."""

import time
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from voxtide.cli.many import SPREAD_DEFAULTS, SpreadFlags, finish_batch, note_alone
from voxtide.cli.progress import progress_bar, tell
from voxtide.cli.reading import READ_DEFAULTS, ReadFlags
from voxtide.jobs.fit.options import FitOptions

_FIT_DEFAULTS = FitOptions()


def fit_command(
    log: Path,
    /,
    *more: Path,
    out: Path,
    options: Annotated[FitOptions, Parameter(name="*")] = _FIT_DEFAULTS,
    read: ReadFlags = READ_DEFAULTS,
    spread: SpreadFlags = SPREAD_DEFAULTS,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Label a log from its pictures and poses alone, with no LiDAR.

    Parameters
    ----------
    log
        A log with poses and a stereo pair, a ring of cameras or one moving camera.
    more
        More logs. Any path may also be a whole data set.
    out
        The output folder. Several logs get a folder each in it.
    threads
        Threads for each log. By default, the cores are shared out.
    overwrite
        Replace another result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    from voxtide.jobs.fit import fit_log, fit_logs
    from voxtide.jobs.many import find_many

    found = find_many([log, *more], read, out)
    common: dict[str, Any] = {
        "read": read,
        "threads": threads,
        "overwrite": overwrite,
        "tell": tell,
    }
    if found.alone:
        note_alone(found, spread)
        with progress_bar("Fitting") as progress:
            summary = fit_log(found.alone, out, options, progress=progress, **common)
        print(
            f"Fitted {summary.frame_count:,} frame{'s' * (summary.frame_count != 1)} at "
            f"{summary.grid.voxel_size_m:g} m in {time.perf_counter() - start_s:.1f} s: "
            f"{summary.occupied:,} voxels occupied and {summary.free:,} free in the mean frame. "
            f"Open {summary.page}"
        )
    else:
        with progress_bar("Fitting logs") as progress:
            batch = fit_logs(found, out, options, spread=spread, progress=progress, **common)
        finish_batch(batch, "Fitted", time.perf_counter() - start_s)
